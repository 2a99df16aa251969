"""Propositions, on given trees in Penn Treebank style, and then from text."""

import json
import re
import sys
from dataclasses import replace

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_npc import NpcError
from spacy_npc.doc.building import doc_from_trees
from spacy_npc.trees.functions import split_functions
from spacy_npc.trees.reading import parse_tree
from tests.helpers import BLANK, gold_doc
from tests.strategies import trees

_TAGS = {
    "PRP": "I she She him He he it It We they me her you",
    "DT": "a A the The",
    "NN": "woman cake window book soup man house day fact cat silence rice file dog saw time",
    "NNS": "bees cars",
    "JJ": "cold easy able",
    "RB": "not n't never only",
    "CC": "and but or neither nor",
    "IN": "on by about in without from as",
    "TO": "to",
    "WP": "who Who What what",
    "WDT": "which",
    "EX": "There",
    "VB": "call eat say meet read leave persuade swim go get sleep save",
    "VBD": "met ate did broke promised persuaded wanted was left cooked sang danced followed gave "
    "asked said stopped lost annoyed",
    "VBZ": "keeps relies is lives seems has",
    "VBP": "think",
    "VBG": "talking sleeping paying calling",
    "VBN": "eaten given written cut Attached noted",
    ",": ",",
}
_TAG_OF = {word: tag for tag, words in _TAGS.items() for word in words.split()}


def tagged(text):
    """Write `[NP the cake]` as `(NP (DT the) (NN cake))`. Other words are given as `that/IN`."""

    def leaf(found):
        word, _, tag = found[0].partition("/")
        return f"({tag or _TAG_OF[word]} {word})"

    return re.sub(r"(?<= )[^\[\] ]+", leaf, text).replace("[", "(").replace("]", ")")


def summary(proposition):
    """Write `subject VERB o:object p:predicate c:complement preposition:object`."""
    p = proposition
    flags = "not " * p.is_negated + "passive " * p.is_passive
    verb = " ".join(each.text.upper() for each in (p.verb, p.particle) if each is not None)
    roles = [
        *(f"o:{each}" for each in p.objects),
        *([f"p:{p.predicate}"] if p.predicate is not None else []),
        *(f"c:{each}" for each in p.complements),
        *(f"{word}:{each}" for word, each in p.prepositional),
    ]
    return " ".join([str(p.subject or "-"), flags + verb, *roles])


def propositions(text):
    """The function tags are beside the labels, where the tagger puts them."""
    tree = split_functions(parse_tree(tagged(text), keep_function_tags=True))
    return doc_from_trees(BLANK.vocab, [tree])._.parse.propositions


def summaries(text):
    return [summary(each) for each in propositions(text)]


LIST = "[LST -LRB-/-LRB- {}/LS -RRB-/-RRB-]".format
NEAR = {
    "[S [NP-SBJ She] [VP gave [NP him] [NP a book] [NP-TMP the day]]]": ["She GAVE o:him o:a book"],
    "[S [NP-SBJ She] [VP relies [PP-CLR on [NP him]]]]": ["She RELIES on:him"],
    "[S [NP-SBJ The soup] [VP is not [ADJP-PRD cold]]]": ["The soup not IS p:cold"],
    "[SQ is n't [NP-SBJ it] [NP-PRD a cake]]": ["it not IS p:a cake"],
    "[S [NP-SBJ It] [VP seems [S [ADJP-PRD cold]]]]": ["It SEEMS p:cold"],
    "[S [NP-SBJ It] [VP seems [NP a cake]]]": ["It SEEMS p:a cake"],
    "[S [NP-SBJ She] [VP gave [PRT up/RP]]]": ["She GAVE UP"],
    "[S [NP-SBJ It] [VP has [ADVP-TMP never] [VP been/VBN [VP eaten [PP by [NP-LGS bees]]]]]]": [
        "It not passive EATEN by:bees"
    ],
    "[S [NP-SBJ She] [VP has [VP eaten]]]": ["She EATEN"],
    "[S [NP-SBJ She] [VP did]]": [],
    "[S-IMP [NP-VOC man] [VP eat [NP it]]]": ["- EAT o:it"],
    "[S [NP-SBJ There] [VP followed [NP a silence]]]": ["There FOLLOWED p:a silence"],
    "[SINV [VP Attached] [VP is] [NP-SBJ the file]]": ["the file passive ATTACHED"],
    "[S [NP-SBJ We] [VP lost] [NP #sad/ADD]]": ["We LOST"],
    "[S [S-TPC [NP-SBJ I] [VP left]] , [NP-SBJ she] [VP said]]": ["I LEFT", "she SAID c:I left"],
    "[S-IMP [VP go [VP get [NP it]]]]": ["- GO c:get it", "- GET o:it"],
}
COORDINATED = {
    "[S [NP-SBJ She] [VP cooked and ate [NP rice]]]": ["She COOKED o:rice", "She ATE o:rice"],
    "[S [NP-SBJ She] [VP [VP cooked] and [VP ate] [NP rice]]]": [
        "She COOKED o:rice",
        "She ATE o:rice",
    ],
    "[S [NP-SBJ She] [VP [VP sang] and [VP ate [NP rice]]]]": ["She SANG", "She ATE o:rice"],
    "[S-IMP [VP go and get [NP it]]]": ["- GO", "- GET o:it"],
    "[S [NP-SBJ She] [VP did not [VP [VP eat] or [VP sleep]]]]": ["She not EAT", "She not SLEEP"],
    "[S [NP-SBJ She] [VP neither sang nor danced]]": ["She not SANG", "She not DANCED"],
    "[S [NP-SBJ She] [VP [CONJP not only] [VP sang] but [VP danced]]]": ["She SANG", "She DANCED"],
    "[S [NP-SBJ She] [VP [VP did not [VP eat]] but [VP sang]]]": ["She not EAT", "She SANG"],
    f"[S [SBAR-ADV if/IN [S [NP the man] [S {LIST('1')} [VP left]]]] [NP-SBJ I] [VP sang]]": [
        "the man LEFT",
        "I SANG",
    ],
}
MOVED = {
    "[NP [NP a woman] [SBAR [WHNP who] [S [VP keeps [NP bees]]]]]": ["a woman KEEPS o:bees"],
    "[NP [NP the cake] [SBAR [WHNP that/WDT] [S [NP-SBJ she] [VP ate]]]]": ["she ATE o:the cake"],
    "[NP [NP the book] [SBAR [S [NP-SBJ I] [VP gave [NP her]]]]]": ["I GAVE o:her o:the book"],
    "[NP [NP a woman] [PRN -LRB-/-LRB- [SBAR [WHNP who] [S [VP left]]] -RRB-/-RRB-]]": [
        "a woman LEFT"
    ],
    "[NP [NP a man] [PP-LOC in [NP the house]] [SBAR [WHNP who] [S [VP sang]]]]": [
        "a man in the house SANG"
    ],
    "[NP [NP the house] [SBAR [WHPP in [WHNP which]] [S [NP-SBJ she] [VP lives]]]]": [
        "she LIVES in:the house"
    ],
    "[NP [NP a man] [SBAR [WHNP whose/WP$ dog] [S [VP ate [NP it]]]]]": ["whose dog ATE o:it"],
    "[NP [NP a man] [SBAR [S [NP-SBJ I] [VP wanted [S [VP to [VP read [NP it]]]]]]]]": [
        "I WANTED o:a man c:to read it",
        "a man READ o:it",
    ],
    "[NP [NP the day] [SBAR [S [NP-SBJ she] [VP left]]]]": ["she LEFT"],
    "[NP the fact [SBAR that/IN [S [NP-SBJ she] [VP left]]]]": ["she LEFT"],
    "[NP [NP the fact] [SBAR [WHNP that/WDT] [S [NP-SBJ she] [VP left]]]]": ["she LEFT"],
    "[NP [NP a book] [VP written [PP by [NP-LGS me]]]]": ["a book passive WRITTEN by:me"],
    "[NP [NP a book] [SBAR [S [VP to [VP read]]]]]": ["- READ o:a book"],
    "[SBARQ [WHNP What] [SQ did [NP-SBJ she] [VP eat]]]": ["she EAT o:What"],
    "[SBARQ [WHNP Who] [SQ [VP broke [NP the window]]]]": ["Who BROKE o:the window"],
    "[SBARQ [WHNP Who] [SQ broke [NP-SBJ the window]]]": ["Who BROKE o:the window"],
    "[SBARQ [WHNP What] [SQ is [NP-SBJ it]]]": ["it IS p:What"],
    "[SBARQ [WHNP What] [SQ is [NP-SBJ she] [VP talking [PP about]]]]": ["she TALKING about:What"],
    "[SBARQ [WHNP Who] [SQ did [NP-SBJ she] [VP say [SBAR [S [NP-SBJ he] [VP met]]]]]]": [
        "she SAY c:he met",
        "he MET o:Who",
    ],
    "[SBARQ [WHNP Who] [SQ did [NP-SBJ she] [VP say [SBAR [S [VP left]]]]]]": [
        "she SAY c:left",
        "Who LEFT",
    ],
    "[SBARQ [WHNP Who] [SQ did [NP-SBJ she] [VP persuade [S [VP to [VP call]]]]]]": [
        "she PERSUADE o:Who c:to call",
        "Who CALL",
    ],
    "[S [NP-SBJ He] [VP lost , [SBAR [WHNP which] [S [VP annoyed [NP her]]]]]]": [
        "He LOST",
        "which ANNOYED o:her",
    ],
}
# What follows the subject "She", and the last verb's proposition.
CONTROLLED = {
    "[VP promised [S [VP to [VP call]]]]": "She CALL",
    "[VP promised [NP him] [S [VP to [VP call]]]]": "She CALL",
    "[VP persuaded [NP him] [S [VP to [VP call]]]]": "him CALL",
    "[VP wanted [S [NP-SBJ him] [VP to [VP call]]]]": "him CALL",
    "[VP asked [NP me] [SBAR [WHNP what] [S [VP to [VP eat]]]]]": "She EAT o:what",
    "[VP said [S [VP to [VP call]]]]": "- CALL",
    "[VP left [PP without [S-NOM [VP paying]]]]": "She PAYING",
    "[VP stopped [NP him] [PP-CLR from [S-NOM [VP calling]]]]": "him CALLING",
    "[VP left [NP him] [S-PRP [VP to [VP swim]]]]": "She SWIM",
    "[VP is [ADJP-PRD able [S [VP to [VP swim]]]]]": "She SWIM",
    "[VP is [ADJP-PRD [ADJP able] [S [VP to [VP swim]]]]]": "She SWIM",
    "[VP is [ADJP-PRD easy [SBAR [S [VP to [VP meet]]]]]]": "- MEET o:She",
    "[VP is [ADJP-PRD [ADJP easy] [SBAR [S [VP to [VP meet]]]]]]": "- MEET o:She",
    "[VP was [VP cut [S-PRP [VP to [VP save [NP time]]]]]]": "- SAVE o:time",
    "[VP left [PP-PRP in [NP order/NN [S [VP to [VP swim]]]]]]": "She SWIM",
    "[VP has [NP time [S [VP to [VP swim]]]]]": "She SWIM",
    "[VP gave [NP him] [NP time [S [VP to [VP swim]]]]]": "him SWIM",
    "[VP took/VBD [NP time] [S [VP to [VP swim]]]]": "- SWIM",
    "[VP wanted [S [NP-SBJ it] [VP cut]]]": "it passive CUT",
    "[VP left [SBAR-ADV as [S [VP noted]]]]": "- passive NOTED",
}


@pytest.mark.parametrize("text, expected", {**NEAR, **COORDINATED, **MOVED}.items())
def test_each_verb_has_its_roles(text, expected):
    assert summaries(text) == expected


@pytest.mark.parametrize("rest, expected", CONTROLLED.items())
def test_an_infinitive_or_participle_has_the_subject_that_controls_it(rest, expected):
    assert summaries(f"[S [NP-SBJ She] {rest}]")[-1] == expected


def details(p):
    """Write `VERB modal negation [adverbial]`."""
    words = [p.verb.text.upper(), *(each.text for each in (p.modal, p.negation) if each)]
    assert p.is_negated == (p.negation is not None)
    return " ".join([*words, *(f"[{each}]" for each in p.adverbials)])


DETAILS = {
    "[S [NP-SBJ She] [VP must/MD not [VP have/VB [VP eaten]]]]": ["EATEN must not"],
    "[S [NP-SBJ She] [VP may/MD [VP [VP eat] or [VP sleep]]]]": ["EAT may", "SLEEP may"],
    "[S [NP-SBJ She] [VP [VP sang] and [VP will/MD [VP eat]]]]": ["SANG", "EAT will"],
    "[S [NP-SBJ She] [VP [VP may/MD not [VP eat]] ;/: or [VP swim]]]": [
        "EAT may not",
        "SWIM may not",
    ],
    "[S [NP-SBJ She] [VP did not [VP [VP eat] but [VP sleep]]]]": ["EAT not", "SLEEP"],
    f"[S [S [NP-SBJ She] [VP may/MD not [VP eat]]] ;/: [S-IMP {LIST('b')} [VP swim]]]": [
        "EAT may not",
        "SWIM may not",
    ],
    "[S [S [NP-SBJ She] [VP may/MD not [VP eat]]] ;/: [S-IMP [VP swim]]]": ["EAT may not", "SWIM"],
    "[S [NP-SBJ She] [VP ought/MD not [S [VP to [VP swim]]]]]": ["SWIM ought not"],
    "[S [NP-SBJ She] [VP promised not [S [VP to [VP swim]]]]]": ["PROMISED", "SWIM not"],
    "[S [NP-SBJ She] [ADVP-TMP no/RB longer/RBR] [VP lives]]": ["LIVES no"],
    "[S [NP-SBJ No/DT man] [VP sang and danced]]": ["SANG No", "DANCED No"],
    "[S [NP-SBJ [NP Nobody/NN] [SBAR [WHNP who] [S [VP ate]]]] [VP left]]": ["ATE", "LEFT Nobody"],
    "[S [NP-SBJ [QP No/DT fewer/JJR than/IN ten/CD] bees] [VP left]]": ["LEFT"],
    "[SINV [PP on [NP no/DT day]] did [NP-SBJ she] [VP swim]]": ["SWIM no"],
    "[S [PP in [NP no/DT time]] [NP-SBJ she] [VP left]]": ["LEFT"],
    "[S [S [NP-SBJ I] [VP left]] nor [SINV did [NP-SBJ she] [VP eat]]]": ["LEFT", "EAT nor"],
    "[S [NP-TMP a day] [NP-SBJ She] [VP sang and [ADVP then/RB] danced]]": [
        "SANG [a day]",
        "DANCED [a day] [then]",
    ],
    "[S [SBAR if/IN [S [NP-SBJ I] [VP ate]]] [NP-SBJ she] [VP left]]": ["ATE", "LEFT [if I ate]"],
    "[S [ADVP Then/RB] [S [NP-SBJ I] [VP ate]] and [S [NP-SBJ she] [VP left]]]": [
        "ATE [Then]",
        "LEFT [Then]",
    ],
    "[SBARQ [WHADVP Why/WRB] [SQ did [NP-SBJ she] [VP leave]]]": ["LEAVE [Why]"],
}


@pytest.mark.parametrize("text, expected", DETAILS.items())
def test_modals_negations_and_adverbials(text, expected):
    assert [details(each) for each in propositions(text)] == expected


SHARED_AND_SET_ASIDE = {
    "[VP gave [NP it] [ADVP-DIR back/RB]]": ["She GAVE BACK o:it"],
    "[VP left [PP from [PP behind/IN [NP it]]]]": ["She LEFT from:it"],
    "[VP lives [PP [PP in [NP it]] and not [PP on [NP me]]]]": ["She LIVES in:it"],
    "[VP lives [PP [PP in [NP it]] , [PP not on [NP me]]]]": ["She LIVES in:it"],
    "[VP lives [PP in or near/IN [NP it]]]": ["She LIVES in:it near:it"],
    "[VP [VP has [VP written]] and [VP will/MD [VP read [NP it]]]]": [
        "She WRITTEN o:it",
        "She READ o:it",
    ],
    "[VP [VP has [VP eaten]] and [VP will/MD [VP read [NP it]]]]": ["She EATEN", "She READ o:it"],
    "[VP [VP relies [PP on]] and [VP lives [PP by [NP it]]]]": [
        "She RELIES on:it",
        "She LIVES by:it",
    ],
    f"[VP may/MD not [VP {LIST('a')} read [NP it] , [VP {LIST('b')} save [NP me]]]]": [
        "She not READ o:it",
        "She not SAVE o:me",
    ],
    ", [PRN [S [NP-SBJ I] [VP think]]] , [VP left] ./.": [
        "I THINK c:She , I think , left",
        "She LEFT",
    ],
}


@pytest.mark.parametrize("rest, expected", SHARED_AND_SET_ASIDE.items())
def test_particles_prepositions_lists_and_asides(rest, expected):
    assert summaries(f"[S [NP-SBJ She] {rest}]") == expected


def test_a_reference_to_a_paragraph_is_no_list_marker():
    a, b = (f"-LRB-/-LRB- {each}/NN -RRB-/-RRB-" for each in "ab")
    assert summaries(f"[S [NP-SBJ file {a} and {b}] [VP left]]") == ["file ( a ) and ( b ) LEFT"]


def test_to_json_is_plain_data_with_offsets():
    (p,) = propositions("[S [NP-SBJ The man] [VP may/MD [VP eat [PP in [NP it]]]]]")
    data = p.to_json()
    assert json.loads(json.dumps(data)) == data
    extent = {"start": 0, "end": 7, "start_token": 0, "end_token": 2}
    assert data["subject"] == {"text": "The man", **extent}
    assert (data["modal"]["start"], data["negation"], data["objects"]) == (8, None, [])
    (pair,) = data["prepositional"]
    assert (pair["preposition"]["text"], pair["object"]["text"]) == ("in", "it")


def test_an_empty_subject_controls_nothing():
    assert summaries("[S [NP-SBJ It] [VP is [ADJP-PRD easy] [S [VP to [VP swim]]]]]") == [
        "It IS p:easy c:to swim",
        "- SWIM",
    ]
    there = "[S [NP-SBJ There] [VP is [NP-PRD a cat] [S-ADV [VP sleeping]]]]"
    assert summaries(there) == ["There IS p:a cat", "a cat SLEEPING"]


def test_a_constituent_has_its_own_verbs_with_roles_from_anywhere():
    text = "[S [NP-SBJ I] [VP met [NP [NP a woman] [SBAR [WHNP who] [S [VP keeps [NP bees]]]]]]]"
    clause = gold_doc(tagged(text))._.parse.clauses[1]
    assert [summary(each) for each in clause.propositions] == ["a woman KEEPS o:bees"]
    assert (clause.subject.span.text, clause.subject.label) == ("a woman", "NP")


def test_roles_index_the_doc_past_whitespace_and_earlier_sentences():
    doc = Doc(BLANK.vocab, words=["We", "left", "\n", "The", " ", "cat", "ate"])
    doc._.parse = map(tagged, ["[S [NP-SBJ We] [VP left]]", "[S [NP-SBJ The cat] [VP ate]]"])
    last = doc._.parse.propositions[1]
    assert (last.subject.start, last.subject.end, last.verb.i) == (3, 6, 6)


def test_a_tagged_tree_in_which_no_phrase_has_a_tag_stays_tagged():
    tree = split_functions(parse_tree(tagged("[SBARQ [WHNP Who] [SQ [VP ate [NP the cake]]]]")))
    doc = Doc(BLANK.vocab).from_bytes(doc_from_trees(BLANK.vocab, [tree]).to_bytes())
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:])
    assert summary(*doc._.parse.propositions) == "Who ATE o:the cake"


def test_what_is_missing_is_named():
    bare = tagged("[S [NP We] [VP left]]")
    with pytest.raises(NpcError, match=r"add_pipe\('npc_functions'\)"):
        gold_doc(bare)._.parse.propositions  # noqa: B018
    with pytest.raises(NpcError, match=r"English.*'de'"):
        doc_from_trees(spacy.blank("de").vocab, [parse_tree(bare)])._.parse.propositions  # noqa: B018


def test_an_assigned_tree_may_have_no_phrase_to_tag():
    doc = gold_doc(tagged("[S [VP eat]]"), tagged("[S [NP-SBJ We] [VP left]]"))
    assert [summary(each) for each in doc._.parse.propositions] == ["- EAT", "We LEFT"]


LABELS = "S S SBAR SBARQ SQ SINV VP VP VP NP NP-SBJ WHNP WHPP WHADVP PP ADJP-PRD S-ADV CONJP PRN"
LABELS += " LST ADVP"


@settings(max_examples=200)
@given(trees(), st.randoms(use_true_random=False))
def test_any_tree_gives_roles_that_leave_out_their_verb(tree, random):
    words = tuple(random.choices(list(_TAG_OF), k=len(tree)))
    brackets = tuple((random.choice(LABELS.split()), *each[1:]) for each in tree.brackets)
    tree = replace(tree, words=words, tags=tuple(map(_TAG_OF.get, words)), brackets=brackets)
    tree = replace(tree, functions=((),) * len(brackets))
    doc = doc_from_trees(BLANK.vocab, [tree])
    for each in doc._.parse.propositions:
        assert all(each.verb not in role for role in filter(None, [each.subject, *each.objects]))
    for node in doc._.parse[0].walk():
        assert all(span.start >= node.span.start and len(span) for span in node.conjuncts)


def calls_made(work):
    """Count function calls, which measures work without a clock."""
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


LONG = {
    "verb phrases": lambda n: f"[S [NP-SBJ We] [VP {'[VP ate [NP it]] and ' * n}[VP left]]]",
    "verbs": lambda n: f"[S [NP-SBJ We] [VP {'did and ' * n}ate [NP it]]]",
    "relatives": lambda n: f"[NP-SBJ [NP a man]{' [SBAR [WHNP who] [S [VP sang]]]' * n}]",
    "infinitives": lambda n: (
        f"[SBARQ [WHNP What] [SQ did [NP-SBJ she] {'[VP go [S [VP to ' * n}[VP eat]{']]]' * n}]]"
    ),
}


@pytest.mark.parametrize("shape", LONG)
def test_the_work_is_linear_in_the_length_of_a_sentence(shape):
    def work(size):
        root = gold_doc(tagged(LONG[shape](size)))._.parse[0]
        return calls_made(lambda: (root.propositions, [each.subject for each in root.find("VP")]))

    assert work(500) < 11 * work(50)


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_combiner")
    nlp.add_pipe("npc_functions")
    return nlp


@pytest.mark.parametrize(
    "text, expected",
    [
        ("I met a woman who keeps bees.", "a woman KEEPS o:bees"),
        ("What did she eat?", "she EAT o:What"),
        ("the cake that she ate", "she ATE o:the cake"),
        ("Who broke the window?", "Who BROKE o:the window"),
        ("She relies on her brother.", "She RELIES on:her brother"),
        ("The soup is cold.", "The soup IS p:cold"),
        ("There followed a long silence.", "There FOLLOWED p:a long silence"),
        ("We waited two hours.", "We WAITED"),
        ("We slept ten hours.", "We SLEPT"),
        ("They danced all night.", "They DANCED"),
        ("You ruined the whole evening.", "You RUINED o:the whole evening"),
        ("She described that summer.", "She DESCRIBED o:that summer"),
        ("Sit down.", "- SIT DOWN"),
        ("We threw away the old carpet.", "We THREW AWAY o:the old carpet"),
        ("I paid back the loan.", "I PAID BACK o:the loan"),
        ("We took it out of the box.", "We TOOK o:it out:the box"),
    ],
)
def test_from_text(nlp, text, expected):
    doc = Doc(nlp.vocab).from_bytes(nlp(text).to_bytes())
    assert summary(doc._.parse.propositions[-1]) == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("We repair car and truck engines.", ["car", "truck"]),
        ("We study bird and insect migration.", ["bird", "insect"]),
        ("the pre- and post-war years", ["pre-", "post-war"]),
        (
            "We bought the house but, sadly, lost the garden.",
            ["bought the house", "lost the garden"],
        ),
        ("It was cheap but not good.", ["cheap", "not good"]),
    ],
)
def test_conjuncts_from_text(nlp, text, expected):
    found = [span.text for node in nlp(text)._.parse[0].walk() for span in node.conjuncts]
    assert found == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Customer may pay the fees.", "PAY may"),
        ("Customer must pay the fees.", "PAY must"),
        ("Neither party may assign the contract.", "ASSIGN may Neither"),
        ("Under no circumstances will the seller be liable.", "BE will no"),
        ("Nobody came.", "CAME Nobody"),
        ("The bank raised rates Friday.", "RAISED [Friday]"),
        ("If it rains, we stay.", "STAY [If it rains]"),
    ],
)
def test_details_from_text(nlp, text, expected):
    assert details(nlp(text)._.parse.propositions[-1]) == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("The plan, she said, is dead.", ["she SAID c:The plan, she said, is dead"]),
        ("We have repaired and will repaint the fence.", ["We REPAIRED o:the fence"]),
        (
            "Provider may obtain the right for Customer to continue using the Product.",
            ["Customer CONTINUE c:using the Product", "Customer USING o:the Product"],
        ),
        (
            "The claims arising out of or relating to this Agreement are barred.",
            ["The claims ARISING out:this Agreement", "The claims RELATING to:this Agreement"],
        ),
        (
            "If Customer (a) has paid; or (b) breaches the terms, we stop.",
            ["Customer PAID", "Customer BREACHES o:the terms"],
        ),
    ],
)
def test_contracts_and_news(nlp, text, expected):
    assert set(expected) <= set(map(summary, nlp(text)._.parse.propositions))
