"""Score and time `npc_functions` after a parser, on gold tokens. Prints JSON.

python benchmarks/function_tags.py GOLD.trees [fast|balanced|accurate]
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import spacy
import torch
from spacy.tokens import Doc

from spacy_npc.doc.building import doc_from_trees, doc_from_words
from spacy_npc.scoring.brackets import Counts, score_functions, score_trees
from spacy_npc.trees.functions import split_functions
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree


def timed(pipe: Callable[[list[Doc]], Iterable[Doc]], docs: list[Doc]) -> float:
    start = time.process_time()
    list(pipe(docs))
    return time.process_time() - start


def score_subjects(golds: Sequence[Tree], docs: Sequence[Doc]) -> dict[str, float]:
    """Each clause's `subject` against every gold phrase tagged SBJ, by their exact tokens."""
    total = Counts()
    for gold, doc in zip(golds, docs):
        phrases = zip(gold.brackets, gold.functions or ())
        wanted = Counter((start, end) for (_, start, end), tags in phrases if "SBJ" in tags)
        spans = [each.subject.span for each in doc._.parse.clauses if each.subject]
        found = Counter((span.start, span.end) for span in spans)
        total += Counts.of_sentence(
            (wanted & found).total(), wanted.total(), found.total(), 0, 0, 0
        )
    return {name: getattr(total, name) for name in ("precision", "recall", "f1", "exact_match")}


def best_trees(docs: Sequence[Doc]) -> list[Tree]:
    return [doc._.parse.analyses[0].best for doc in docs]


def measure(path: str, pretrained: str | None = None) -> dict[str, Any]:
    torch.set_num_threads(1)
    golds = [split_functions(tree) for tree in read_trees(path, keep_function_tags=True)]
    nlp = spacy.blank("en")
    parser = nlp.add_pipe("npc_combiner", config={"pretrained": pretrained})
    tagger = nlp.add_pipe("npc_functions")
    nlp("The weights are loaded now.")
    docs = [doc_from_words(nlp.vocab, [tree.words]) for tree in golds]
    # In turns, so that a busy machine slows both alike.
    batches = [docs[start : start + 256] for start in range(0, len(docs), 256)]
    seconds = [(timed(parser.pipe, batch), timed(tagger.pipe, batch)) for batch in batches]
    parsing, tagging = map(sum, zip(*seconds))
    given = [doc_from_trees(nlp.vocab, [replace(tree, functions=None)]) for tree in golds]
    brackets, words = score_trees(golds, best_trees(docs)), sum(map(len, golds))
    return {
        "brackets": {"f1": brackets.f1, "exact_match": brackets.exact_match},
        "subjects": score_subjects(golds, docs),
        "words_per_second": {"parser": words / parsing, "tagger": words / tagging},
        "added_percent": 100 * tagging / parsing,
        "functions": score_functions(zip(golds, best_trees(docs))),
        "on_gold_trees": score_functions(zip(golds, best_trees(list(tagger.pipe(given))))),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=1))
