"""How well `measure`'s counts from raw text follow those from gold trees, and what they cost.

    python benchmarks/complexity.py TREEBANKS
    python benchmarks/complexity.py --clauses GOLD.trees...

TREEBANKS holds `masc/` as published, and `splits.tsv`. The documents of dev and test are compared.
Treebanks have lost their spaces and paragraphs, so the text is rebuilt as in `from_raw_text.py`.
`--clauses` instead counts the clauses of gold trees, by our definition and by the 2010 article's.
"""

import csv
import statistics
import sys
import time
import warnings
from pathlib import Path

from from_raw_text import as_typed, paragraphs_of, text_of

from spacy_npc.components.loading import load_pipeline
from spacy_npc.corpora.open_treebanks import english_trees
from spacy_npc.queries.complexity import COUNTS, PATTERNS, Totals, find_units, measure_tree
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

RATIOS = ("MLT", "MLC", "C/T", "DC/C", "CN/C")
ARTICLE = {"C": ["S|SINV|SQ < (VP <# MD|VBD|VBP|VBZ)", "FRAG > ROOT !<< VP"]}


def documents(folder: Path) -> list[list[Tree]]:
    with (folder / "splits.tsv").open() as table, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the published files' stray brackets
        return [
            list(map(as_typed, english_trees(folder / "masc" / row["file"])))
            for row in csv.DictReader(table, delimiter="\t")
            if row["source"] == "masc" and row["split"] in ("dev", "test")
        ]


def count_clauses(files: list[str]) -> None:
    trees = [tree for file in files for tree in read_trees(file)]
    then, now = (
        sum(len(find_units(tree, "en", patterns, ["C"])["C"]) for tree in trees)
        for patterns in (ARTICLE, PATTERNS)
    )
    print(f"{len(trees):,} trees: {now:,} clauses, {now / then - 1:+.1%} on the article's {then:,}")


if __name__ == "__main__" and sys.argv[1] == "--clauses":
    count_clauses(sys.argv[2:])
elif __name__ == "__main__":
    nlp, golds, ours = load_pipeline(None), [], []
    nlp("This sentence loads the model.")._.parse.complexity()
    parsing = measuring = 0.0
    for trees in documents(Path(sys.argv[1])):
        golds.append(sum((measure_tree(tree, "en") for tree in trees), Totals()).cells())
        text = "\n\n".join(" ".join(map(text_of, each)) for each in paragraphs_of(trees))
        start = time.process_time()
        parse = nlp(text)._.parse
        parsed = time.process_time()
        ours.append(parse.complexity())
        parsing, measuring = parsing + parsed - start, measuring + time.process_time() - parsed
    columns = {
        name: list(
            zip(
                *((a[name], b[name]) for a, b in zip(golds, ours) if None not in (a[name], b[name]))
            )
        )
        for name in (*COUNTS, *RATIOS)
    }
    print(f"| {len(golds)} documents | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    print("| Correlation |", *(f"{statistics.correlation(*e):.3f} |" for e in columns.values()))
    print("| Mean, against gold |", *(f"{sum(b) / sum(a):.2f} |" for a, b in columns.values()))
    print(f"\nMeasuring took {measuring / parsing:.0%} of the processor time of parsing.")
