"""Score `propositions`, and time them. Prints JSON.

python benchmarks/roles.py en_ewt-ud-dev.conllu [--pretrained fast|balanced|accurate]
python benchmarks/roles.py en_ewt-ud-dev.conllu --spacy en_core_web_sm
python benchmarks/roles.py masc/*.mrg [--gold-trees]

The gold is a Universal Dependencies file with enhanced edges, or Penn Treebank files with their
traces. The words are the gold's. A role is right if it holds a gold head word and not the verb. It
is distant if only a trace or an enhanced edge gives it, or if a wh-word fills it.

From Universal Dependencies, modals, negations and `token.pos_` are scored too. A modal is an `aux`
tagged MD, and a verbal negation is "not", "never" or "no longer" as an `advmod` of the verb, or of
the predicate whose copula it is. Each is scored for the verb that it depends on in the gold.
"""

import argparse
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import spacy
import torch
from spacy.tokens import Doc

from spacy_npc.corpora.repairs import repair
from spacy_npc.doc.building import doc_from_trees, doc_from_words
from spacy_npc.queries.roles.nodes import LinkedTree, Node
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.functions import split_functions
from spacy_npc.trees.heads import find_heads, rules_for_language
from spacy_npc.trees.reading import read_tree_text, scan_trees
from spacy_npc.trees.tree import Tree

KINDS = ("subject", "objects")
MARKUP = ("CODE", "SU")
NOT_CLAUSAL = ("amod", "case", "compound", "fixed", "flat", "mark", "reparandum")
SLOTS = {"nsubj": "subject", "csubj": "subject", "obj": "direct", "iobj": "indirect"}
VERBAL = re.compile(r"(?:not|n['’]?t|never|no longer)\b", re.IGNORECASE)
INDEX = re.compile(r"-(\d+)(?:=\d+)?$")


class GoldRole(NamedTuple):
    heads: set[int]
    is_distant: bool


@dataclass
class Gold:
    """A sentence, with the roles of each verb and kind that is scored."""

    words: list[str]
    roles: dict[tuple[int, str], list[GoldRole]] = field(default_factory=dict)
    tree: Tree | None = None
    coarse_tags: list[str] = field(default_factory=list)
    # For each verb or copula and for "modal" and "negation", the words that would be right.
    operators: dict[tuple[int, str], set[int]] = field(default_factory=dict)


def read_dependencies(path: Path) -> Iterator[Gold]:
    """Read CoNLL-U, leaving out what the two schemes analyse differently.

    That is verbs with an expletive, objects beside an open complement ("want him to go"), and the
    subjects of non-finite verbs to which the gold gives none.
    """
    for block in path.read_text("utf-8").strip().split("\n\n"):
        rows = [line.split("\t") for line in block.splitlines() if re.match(r"\d+\t", line)]
        below: dict[int, list[tuple[str, int, bool]]] = defaultdict(list)
        for word, (_, _, _, _, tag, _, head, relation, enhanced, _) in enumerate(rows):
            for edge in {f"{head}:{relation}", *enhanced.split("|")}:
                if found := re.match(r"(\d+):([a-z]+)", edge):
                    is_near = edge == f"{head}:{relation}" and tag[0] != "W"
                    below[int(found[1]) - 1].append((found[2], word, is_near))
        gold = Gold([row[1] for row in rows], coarse_tags=[row[3] for row in rows])
        gold.operators = operators_of(rows)
        for verb, row in enumerate(rows):
            relations = {relation for relation, _, _ in below[verb]}
            if row[3] != "VERB" or row[7].split(":")[0] in NOT_CLAUSAL or "expl" in relations:
                continue
            slots = {}
            for slot in {SLOTS[each] for each in relations & SLOTS.keys()}:
                edges = [edge for edge in below[verb] if SLOTS.get(edge[0]) == slot]
                slots[slot] = GoldRole({e[1] for e in edges}, not any(e[2] for e in edges))
            if "subject" in slots or "VerbForm=Fin" in row[5]:
                gold.roles[verb, "subject"] = [slots.pop("subject")] if "subject" in slots else []
            if "xcomp" not in relations:
                gold.roles[verb, "objects"] = list(slots.values())
        yield gold


def operators_of(rows: list[list[str]]) -> dict[tuple[int, str], set[int]]:
    """Give the modals and negations of each verb. A copula has those of its predicate.

    The gold does not say whether a conjoined verb shares them, so one without its own is left out.
    """
    below = defaultdict(list)
    for word, row in enumerate(rows):
        below[int(row[6]) - 1].append((word, row[7].split(":")[0]))
    found = {}
    for head, row in enumerate(rows):
        copulas = [word for word, relation in below[head] if relation == "cop"]
        # In "The idea is that we can go", the gold makes "is" a copula of "go".
        verb = copulas[-1] if copulas and row[3] != "VERB" else head
        if verb == head and (row[3] != "VERB" or row[7].split(":")[0] in NOT_CLAUSAL):
            continue
        adverbs = [word for word, relation in below[head] if relation == "advmod"]
        phrases = [
            each for word in adverbs for each, _ in below[word] if rows[word][1].lower() == "longer"
        ]
        own = {
            "modal": {w for w, relation in below[head] if relation == "aux" and rows[w][4] == "MD"},
            "negation": {w for w in adverbs + phrases if rows[w][2] in ("not", "never", "no")},
        }
        for kind, words in own.items():
            if words or row[7] != "conj":
                found[verb, kind] = words
    return found


def score_operators(golds: list[Gold], docs: list[Doc]) -> dict[str, float]:
    """Negations that are not verbal, such as "nobody" and "nor", are not counted as given."""
    right, total = Counter(), Counter()
    for gold, doc in zip(golds, docs):
        found = {each.verb.i: each for each in doc._.parse.propositions}
        for (verb, kind), words in gold.operators.items():
            token = getattr(found.get(verb), kind, None)
            if token is not None and kind == "negation" and not VERBAL.match(doc[token.i :].text):
                token = None
            total[kind] += bool(words) + (token is not None)
            right[kind] += token is not None and token.i in words
    figures = {f"{kind}_f1": 200 * right[kind] / total[kind] for kind in total}
    tags = [a == b.pos_ for gold, doc in zip(golds, docs) for a, b in zip(gold.coarse_tags, doc)]
    figures |= {"pos_accuracy": 100 * sum(tags) / len(tags)} if tags else {}
    return {name: round(figure, 1) for name, figure in figures.items()}


class Traces:
    """Reads the roles off a Penn Treebank tree by following its traces."""

    def __init__(self, raw: Tree) -> None:
        self.linked = LinkedTree(raw)
        self.tree = clean(raw, keep_function_tags=True, delete_tags=MARKUP, splice_labels={"NML"})
        self.place = [0, *accumulate(tag not in (*MARKUP, "-NONE-") for tag in raw.tags)]
        heads = find_heads(split_functions(self.tree), rules_for_language("en"))
        self.heads = {bracket[1:]: head for bracket, head in zip(self.tree.brackets, heads)}
        self.indices = {
            node: found[1]
            for node, bracket in zip(self.linked.phrases, raw.brackets)
            if (found := INDEX.search(bracket[0]))
        }

    def extent(self, node: Node) -> tuple[int, int]:
        return self.place[node.start], self.place[node.end]

    def is_empty(self, node: Node) -> bool:
        return self.place[node.start] == self.place[node.end]

    def modified_by(self, clause: Node) -> Node | None:
        parent = clause.parent
        while parent and parent.label in (clause.label, "RRC"):
            parent = parent.parent
        noun = parent.child("NP") if parent and parent.label == "NP" else None
        return noun if noun and noun.end <= clause.start else None

    def role(self, node: Node | None, is_distant: bool = False) -> list[GoldRole]:
        seen = set()
        while node is not None and node not in seen:
            seen.add(node)
            start, end = self.extent(node)
            if node.label == "WHNP" and end - start < 2 and (noun := self.modified_by(node.parent)):
                node = noun
            elif start < end:
                head = self.heads.get((start, end), end - 1)
                return [GoldRole({head}, is_distant or len(seen) > 1)]
            else:
                # MASC writes the index on the trace, and CRAFT on its phrase.
                found = INDEX.search(self.linked.leaves[node.start].word)
                index = found[1] if found else self.indices.get(node)
                same = [each for each, own in self.indices.items() if own == index]
                same.sort(key=lambda each: self.is_empty(each) and each.label != "WHNP")
                node = next((each for each in same if each not in seen), None)
        return []

    def gold(self) -> Gold:
        repaired = repair(self.tree)
        gold = Gold(list(repaired.words), tree=repaired)
        for phrase in self.linked.phrases:
            verb = next((each for each in phrase.children if each.label.startswith("VB")), None)
            if phrase.label != "VP" or verb is None or phrase.child("VP"):
                continue
            top = phrase
            while top.parent.label == "VP":
                top = top.parent
            subjects = [each for each in top.parent.children if "SBJ" in each.functions]
            subject = (
                self.role(subjects[-1]) if subjects else self.role(self.modified_by(top), True)
            )
            gold.roles[self.place[verb.start], "subject"] = subject
            gold.roles[self.place[verb.start], "objects"] = [
                role for each in phrase.children if self.is_object(each) for role in self.role(each)
            ]
        return gold

    def is_object(self, node: Node) -> bool:
        """A passive's trace is no object, since what it stands for is the subject."""
        if self.is_empty(node) and not re.match(
            r"\*(t|rnr)\*", self.linked.leaves[node.start].word
        ):
            return False
        is_nominal = node.label == "NP" or "NOM" in node.functions
        return is_nominal and {"NOM", "CLR", "TTL"}.issuperset(node.functions)


def read_gold(path: Path) -> Iterator[Gold]:
    if path.suffix == ".conllu":
        return read_dependencies(path)
    found = scan_trees(read_tree_text(path), str(path), on_broken=lambda _: None)
    trees = (each.tree for each in found if set(each.tree.tags) - {*MARKUP, "-NONE-"})
    return (Traces(tree).gold() for tree in trees)


def from_propositions(doc: Doc) -> dict[tuple[int, str], list[range]]:
    return {
        (each.verb.i, kind): [range(span.start, span.end) for span in spans if span is not None]
        for each in doc._.parse.propositions
        for kind, spans in zip(KINDS, ([each.subject], each.objects))
    }


def from_dependencies(doc: Doc) -> dict[tuple[int, str], list[range]]:
    """Take a spaCy pipeline's roles as they come, with no rules added for distant ones."""
    relations = (("nsubj", "nsubjpass", "csubj"), ("dobj", "dative"))
    return {
        (verb.i, kind): [range(each.i, each.i + 1) for each in verb.children if each.dep_ in names]
        for verb in doc
        for kind, names in zip(KINDS, relations)
    }


def score(golds: list[Gold], found: list[dict[tuple[int, str], list[range]]]) -> dict[str, float]:
    wanted, right, given, exact = Counter(), Counter(), Counter(), 0
    for gold, roles in zip(golds, found):
        is_exact = True
        for (verb, kind), gold_roles in gold.roles.items():
            spans = list(roles.get((verb, kind), ()))
            given[kind] += len(spans)
            for heads, is_distant in gold_roles:
                groups = [kind, "distant" if is_distant else "near"]
                wanted.update(groups)
                hits = [span for span in spans if heads.intersection(span) and verb not in span]
                if hits:
                    spans.remove(hits[0])
                    right.update(groups)
                is_exact &= bool(hits)
            is_exact &= not spans
        exact += is_exact
    figures = {f"{kind}_f1": 200 * right[kind] / (wanted[kind] + given[kind]) for kind in KINDS}
    for group in ("near", "distant"):
        figures[f"{group}_recall"] = 100 * right[group] / max(wanted[group], 1)
    figures["exact_sentences"] = 100 * exact / len(golds)
    return {name: round(figure, 1) for name, figure in figures.items()}


def run_ours(golds: list[Gold], pretrained: str | None) -> dict[str, float]:
    nlp = spacy.blank("en")
    parser = nlp.add_pipe("npc_combiner", config={"pretrained": pretrained})
    tagger = nlp.add_pipe("npc_functions")
    from_propositions(nlp("The weights are loaded now."))
    parsed, seconds = [], Counter()
    # In turns, so that a busy machine slows all three alike.
    for first in range(0, len(golds), 256):
        docs = [doc_from_words(nlp.vocab, [gold.words]) for gold in golds[first : first + 256]]
        steps = {"parsing": parser.pipe(docs), "tagging": tagger.pipe(docs)}
        steps["propositions"] = (doc._.parse.propositions for doc in docs)
        for name, step in steps.items():
            start = time.process_time()
            list(step)
            seconds[name] += time.process_time() - start
        parsed += docs
    parsing = seconds.pop("parsing")
    costs = {
        f"{name}_added_percent": round(100 * own / parsing, 1) for name, own in seconds.items()
    }
    return (
        score(golds, list(map(from_propositions, parsed))) | score_operators(golds, parsed) | costs
    )


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("gold", type=Path, nargs="+")
    options.add_argument("--pretrained", help="a bundled parser")
    options.add_argument("--spacy", help="score this spaCy pipeline's dependencies instead")
    options.add_argument("--gold-trees", action="store_true", help="score the rules alone")
    given = options.parse_args()
    torch.set_num_threads(1)
    golds = [gold for path in given.gold for gold in read_gold(path)]
    if given.spacy:
        nlp = spacy.load(given.spacy)
        docs = nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds)
        figures = score(golds, list(map(from_dependencies, docs)))
    elif given.gold_trees:
        vocab = spacy.blank("en").vocab
        docs = (doc_from_trees(vocab, [split_functions(gold.tree)]) for gold in golds)
        figures = score(golds, list(map(from_propositions, docs)))
    else:
        figures = run_ours(golds, given.pretrained)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
