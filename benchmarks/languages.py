"""Score a language's bundled parser from gold words and from raw text. See docs/results.md.

    python benchmarks/languages.py zh corpus/mctb-zh/test.trees --pipeline zh_core_web_sm
    python benchmarks/languages.py id corpus/icon/test.trees
    python benchmarks/languages.py es corpus/ancora/test.trees
    python benchmarks/languages.py fr corpus/sequoia/test.trees

Punctuation is not scored. From raw text, a phrase counts if it has a gold one's label and
characters. `--english TREES` adds the speed of the English `accurate`, to compare with.
"""

import argparse
import resource
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from spacy_npc.components.evaluation import score_parses
from spacy_npc.components.loading import load_pipeline
from spacy_npc.doc.building import doc_from_trees, doc_from_words
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import Tree

PUNCTUATION_TAGS = ("PU", "PUN", ",", ".", ":", "``", "''", "-LRB-", "-RRB-")
CLINGS_LEFT = {
    # ICON splits off clitics and the hyphens in doubled words, which are written without spaces.
    "id": {*".,;:!?)]%-/", "...", "nya", "ku", "mu", "lah", "kah"},
    "es": {*".,;:!?)]%", "..."},
    "fr": {*".,)]", "..."},
}
CLINGS_RIGHT = {"id": {*"([-/"}, "es": {*"([¿¡—"}, "fr": {*"([°"}}


def as_written(tree: Tree) -> Tree:
    """Undo the treebank's escapes."""
    return replace(tree, words=tuple(plain_spelling(w) if w.isascii() else w for w in tree.words))


def as_scored(tree: Tree) -> Tree:
    """Give all punctuation a tag that scores leave out."""
    return replace(tree, tags=tuple("." if tag in PUNCTUATION_TAGS else tag for tag in tree.tags))


def text_of(tree: Tree, lang: str) -> str:
    """Rebuild a sentence's text, since treebanks have lost their spaces."""
    text, dashes = tree.words[0], int(tree.words[0] == "-")
    for (before, tag_before), (word, tag) in pairwise(zip(tree.words, tree.tags)):
        if lang == "zh":
            edge = before[-1] + word[0]
            clings = not (edge.isascii() and edge.isalpha())
        else:
            clings = word in CLINGS_LEFT[lang] or before in CLINGS_RIGHT[lang]
            clings |= tag_before == "``" or tag == "''"
        if lang == "id":
            clings |= '"' in (before, word) and text.count('"') % 2 == 1
        elif lang == "fr":  # as in l'a-t-il
            clings |= (before[-1] == "'" and before != "'") or (word[0] == "-" and tag[:2] == "CL")
        elif lang == "es":  # a pair of dashes touches the words within it
            clings |= "-" in (before, word) and dashes % 2 == 1
            dashes += word == "-"
        text += word if clings else f" {word}"
    return text


def word_f1(examples: Sequence[Example]) -> float:
    def extents(doc: Doc) -> set[tuple[int, int]]:
        edges = [0]
        for token in doc:
            edges.append(edges[-1] + len(token.text.strip()))
        return set(pairwise(edges))

    pairs = [(extents(each.predicted), extents(each.reference)) for each in examples]
    return 200 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def report(name: str, nlp: Language, golds: Sequence[Tree], *, is_raw: bool) -> None:
    def inputs(trees: Sequence[Tree]) -> list[str | Doc]:
        if is_raw:
            return [text_of(tree, nlp.lang or "") for tree in trees]
        return [doc_from_words(nlp.vocab, [tree.words]) for tree in trees]

    list(nlp.pipe(inputs(golds[:3])))  # loading is not timed
    given, start = inputs(golds), time.process_time()
    docs = list(nlp.pipe(given))
    rate = sum(map(len, golds)) / (time.process_time() - start)
    references = (doc_from_trees(nlp.vocab, [as_scored(gold)]) for gold in golds)
    examples = list(map(Example, docs, references))
    scores = score_parses(examples)
    cell = f"{100 * scores['parse_f']:.2f}, {100 * scores['parse_exact']:.1f}"
    words = f"{word_f1(examples):.1f}" if is_raw else ""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"| {name} | {cell} | {words} | {rate:,.0f} | {peak:,.0f} |", flush=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("lang")
    options.add_argument("trees")
    options.add_argument("--pipeline", help="An installed pipeline, whose segmenter is tried too.")
    options.add_argument("--english", metavar="TREES")
    arguments = options.parse_args()
    golds = list(map(as_written, read_trees(arguments.trees)))
    print("| | F1, exact | Word F1 | Words/s | Peak MB so far |\n|---|--:|--:|--:|--:|")

    nlp = spacy.blank(arguments.lang)
    nlp.add_pipe("npc_parser")
    report("Gold words, the parser alone", nlp, golds, is_raw=False)
    nlp.add_pipe("npc_combiner")
    report("Gold words, with the combiner", nlp, golds, is_raw=False)
    report("Raw text", nlp, golds, is_raw=True)
    if arguments.pipeline:
        nlp = spacy.load(arguments.pipeline)
        nlp.add_pipe("npc_combiner")
        report(f"Raw text, after {arguments.pipeline}", nlp, golds, is_raw=True)
    if arguments.english:
        english = read_trees(arguments.english)[:500]
        report("English `accurate`", load_pipeline(None, "accurate"), english, is_raw=False)


if __name__ == "__main__":
    main()
