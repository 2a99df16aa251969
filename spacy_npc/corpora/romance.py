"""AnCora (Spanish) and Sequoia (French), converted to the words and phrases that users expect.

Both get the Penn Treebank's tags for punctuation, which scores, combiners and queries already know.
docs/treebanks.md gives the conversion in full.
"""

import json
import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import accumulate, count
from pathlib import Path
from xml.etree import ElementTree

from spacy_npc.corpora.repairs.draft import Draft
from spacy_npc.corpora.repairs.punctuation import punctuation_places
from spacy_npc.corpora.treebanks import Document, Parts
from spacy_npc.errors import NpcError
from spacy_npc.trees.cleaning import keep_words
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import Bracket, Tree

_MARK = "PONCT"
# It becomes PRN once the commas are outside it, since the repair leaves a PRN its own.
_ASIDE = "INC"
_MARK_TAGS = {
    ",": ",",
    **dict.fromkeys(".?!¿¡", "."),
    **dict.fromkeys([":", ";", "-", "--", "..", "..."], ":"),
    **dict.fromkeys("([", "-LRB-"),
    **dict.fromkeys(")]", "-RRB-"),
}
_VERB_GROUPS = ("grup.verb", "infinitiu", "gerundi", "participi")
_ANCORA_LABELS = {
    **{"sentence": "S", "S": "S", "sn": "NP", "grup.nom": "NP", "sp": "PP", "sadv": "ADVP"},
    **{"s.a": "ADJP", "sa": "ADJP", "inc": _ASIDE, "interjeccio": "INTJ"},
    **dict.fromkeys(_VERB_GROUPS, "VN"),
}
# By the longest start of AnCora's own tag.
_ANCORA_TAGS = {
    **{"a": "ADJ", "c": "SCONJ", "cc": "CCONJ", "d": "DET", "dn": "NUM", "f": _MARK, "i": "INTJ"},
    **{"n": "NOUN", "np": "PROPN", "p": "PRON", "pn": "NUM", "pr": "PROREL", "pt": "PROWH"},
    **{"r": "ADV", "s": "ADP", "v": "VERB", "va": "AUX", "vs": "AUX", "vmg": "VGER", "vmn": "VINF"},
    **{"vmp": "VPP", "w": "NOUN", "z": "NUM", "zm": "NOUN"},
}
# Where a word is divided: at the treebanks' `_`, and where spaCy divides `-t-il` and `°C`.
_JOINT = re.compile(r"(?<!aujourd')[_ ]+|(?<=^-t)(?=-)|(?<=°)(?=C)", re.IGNORECASE)
# A part keeps its expression's tag if it has that tag this often as a word, as `que` in `ya_que`.
_LEAST_SHARE = 0.02


def ancora_trees(file: Path) -> Document:
    """Read one of AnCora's XML files, in familiar labels and without its unspoken words."""
    try:
        sentences = ElementTree.parse(file).iter("sentence")
    except ElementTree.ParseError as error:
        raise NpcError(f"{file} is damaged: {error}. Use AnCora's files unchanged.") from None
    return [tree for tree in map(_ancora_tree, sentences) if tree.words]


def _ancora_tree(sentence: ElementTree.Element) -> Tree:
    words: list[str] = []
    tags: list[str] = []

    def read(node: ElementTree.Element, parent: str) -> list[Bracket]:
        word = "" if len(node) else node.get("wd")
        if [*words[-1:], word] == ["-", "-"]:
            words[-1] = "—"
        elif word:
            words.append(word)
            tags.append(_ancora_tag(node.get("pos", node.tag), word))
        start = len(words)
        below = [bracket for child in node for bracket in read(child, node.tag)]
        label = _ANCORA_LABELS.get(node.tag)
        # A noun's group is the body of its `sn`, and only the outermost verb group is a phrase.
        is_inner = (parent, node.tag) == ("sn", "grup.nom") or {parent, node.tag} <= {*_VERB_GROUPS}
        if not label or is_inner or start == len(words):
            return below
        # AnCora makes a clause even of the lone participle in `un coche muy usado`.
        kinds = {child.tag for child in node} - {"sadv", "spec", "f"}
        if node.tag == "S" and kinds == {"participi"}:
            label, below = "ADJP", [each for each in below if each[0] != "VN"]
        return [(label, start, len(words)), *below]

    brackets = read(sentence, "")
    return Tree(tuple(words), tuple(tags), tuple(brackets))


def _ancora_tag(pos: str, word: str) -> str:
    if pos == "w" and word[0].isdigit():  # dates and times
        return "NUM"
    return next(_ANCORA_TAGS[pos[:size]] for size in (3, 2, 1) if pos[:size] in _ANCORA_TAGS)


def finish_ancora(parts: Parts) -> Parts:
    """Divide the joined words, and put the punctuation in its place."""
    return _finished(parts, name_tag="PROPN")


def finish_sequoia(published: Parts) -> Parts:
    """Do the same for Sequoia, which is first split by the lines that its manifest lists."""
    manifest = json.loads(Path(__file__).with_name("sequoia.json").read_bytes())
    lines = manifest["sequoia"]["lines"]
    splits = {int(line): split for split in lines for line in " ".join(lines[split]).split()}
    parts: Parts = {"train": [[]], "dev": [[]], "test": [[]]}
    for line, tree in zip(count(1), published["all"][0]):
        parts[splits.get(line, "train")][0].append(_with_whole_words(tree))
    return _finished(parts, name_tag="NPP")


def _with_whole_words(tree: Tree) -> Tree:
    """Join `ex-` to `ministre`, as spaCy does, and make a phrase of an adverb like `en_effet`."""
    draft, keep = Draft(tree), [True] * len(tree)
    for phrase in draft.phrases:
        for label, at, end, _ in phrase.children:
            if label == "PREF" and end < phrase.end and tree.words[at].endswith("-"):
                if tree.words[end][0].isalpha() and tree.tags[end] != "CC":
                    draft.spellings[end], keep[at] = draft.spellings[at] + tree.words[end], False
            elif label == "ADV" and phrase.label != "AdP" and _JOINT.search(tree.words[at]):
                draft.add("AdP", at, end, above=False)
    draft.commit()
    return keep_words(draft.tree, keep)


def _finished(parts: Parts, name_tag: str) -> Parts:
    lexicon = defaultdict[str, Counter[str]](Counter)
    for tree in (tree for document in parts["train"] for tree in document):
        for word, tag in zip(tree.words, tree.tags):
            lexicon[word.lower()][tag] += 1

    def tag_of(part: str, whole_tag: str) -> str:
        seen = lexicon[part.lower()]
        is_name = whole_tag == name_tag and part[0].isupper()
        is_kept = is_name or seen[whole_tag] >= _LEAST_SHARE * seen.total()
        return whole_tag if is_kept else seen.most_common(1)[0][0]

    def divided(tree: Tree) -> Tree:
        cuts = [[part for part in _JOINT.split(word) if part] or [word] for word in tree.words]
        edges = [0, *accumulate(map(len, cuts))]
        tags = (
            tag_of(part, tag) if len(cut) > 1 else tag
            for cut, tag in zip(cuts, tree.tags)
            for part in cut
        )
        return Tree(
            tuple(part.replace("'_", "'") for cut in cuts for part in cut),
            tuple(tags),
            tuple((label, edges[start], edges[end]) for label, start, end in tree.brackets),
        )

    return {
        name: [[_punctuated(divided(tree)) for tree in document] for document in part]
        for name, part in parts.items()
    }


def _punctuated(tree: Tree) -> Tree:
    """Tag the marks, move them out of the edges of phrases, and drop phrases that then repeat."""
    draft, is_quoted = Draft(tree), False
    words = [*map(plain_spelling, tree.words), "."]
    for at in (at for at, tag in enumerate(tree.tags) if tag == _MARK):
        if words[at] in ('"', "'"):
            # A quotation may have begun in an earlier sentence.
            is_quoted = not (is_quoted or (at and words[at + 1] in (",", ".", ";", ":", ")")))
            draft.tags[at] = "``" if is_quoted else "''"
        else:
            draft.tags[at] = _MARK_TAGS.get(words[at], "SYM")
    draft.commit()
    punctuation_places(draft)
    draft.commit()
    for aside in draft.labelled(_ASIDE):
        if ("PRN", aside.start - 1, aside.end + 1) in draft.tree.brackets:
            draft.remove(aside.bracket)
        else:
            draft.rename(aside.bracket, "PRN")
    draft.commit()
    return replace(draft.tree, brackets=tuple(dict.fromkeys(draft.tree.brackets)))
