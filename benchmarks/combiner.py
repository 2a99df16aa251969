"""Measure the bundled combiner. docs/results.md has the figures.

    python benchmarks/combiner.py members DATA    # write the folder that `bundle` takes as members
    python benchmarks/combiner.py measure DATA    # on files, in pipelines and over lone parsers
    python benchmarks/combiner.py paper DATA      # train combiners on the Chinese members

DATA has MCTB's gold trees in `treebanks/mctb-en` and `treebanks/mctb-zh`, and other parsers' trees
and a benepar model in `peers`. The other corpora come from `spacy-npc prepare`, in `corpus/`.
Punctuation is not scored, in any language.
"""

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import spacy
import typer
from spacy.language import Language

import spacy_npc
from spacy_npc.bundled import bundled_languages, bundled_parsers, find_config
from spacy_npc.cli.tune import tune
from spacy_npc.combiner.outputs import read_rows
from spacy_npc.components.benepar import Benepar
from spacy_npc.components.loading import bundled_parser
from spacy_npc.components.parser import ShiftReduceParser
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_words
from spacy_npc.scoring.brackets import Counts, score_trees, scored_brackets
from spacy_npc.training.candidates import write_candidates
from spacy_npc.training.loop import fit
from spacy_npc.training.plans import Plan
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree, preorder

CORPUS, WORK = Path("corpus"), Path("training/combiner")
CHINESE = ["benepar-bert", "inorder-bert", "benepar-lstm", "zpar"]
CHINESE_LINES = {"train": slice(750), "dev": slice(750, 825), "test": slice(825, 1000)}
LONE_CORPORA = {"en": ["everyday-repaired", "english-repaired"], "zh": ["mctb-zh"], "id": ["icon"]}
PAPER_RUNS: dict[str, dict[str, Any]] = {
    "forest": {"vars.steps": 300},
    "chart": {
        "vars.steps": 2000,
        "components.npc_combiner.model.reader_share": 0.7,
        "components.npc_combiner.model.variety": 0.3,
        "components.npc_combiner.model.deference": 0.0,
    },
    "sequence": {"vars.steps": 1700},
}
# A corpus, the members' files, and the bundled parser that joins them.
SETS = [
    *(("MCTB", names, "balanced") for names in ["inorder-bert", "inorder-bert inorder"]),
    *(("MCTB", names, "balanced") for names in ["inorder", "minilm", "inorder-bert inorder fast"]),
    *(("MCTB", names, "balanced") for names in ["fast", "accurate", "flat", "random"]),
    ("MCTB", "inorder-bert inorder", "accurate"),
    *(("english", names, "balanced") for names in ["berkeley zpar", "minilm", "fast", "accurate"]),
    *(("Chinese", " ".join(CHINESE[:n]), ours) for ours in ("none", "accurate") for n in (3, 4)),
    ("Chinese", " ".join(CHINESE[2::-1]), "none"),
]
TUNING_TREES = 200
BINS = 10
PARSES: dict[tuple, Any] = {}

app = typer.Typer(
    help=__doc__, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def parse_only_once(kind: type, key: Callable[[Any], Any]) -> None:
    """Make a kind of parser remember its analyses, since parsing takes most of the time."""
    analyse = kind.analyse

    def remembering(self: Any, sentences: Sequence[Any]) -> list:
        name = key(self)
        if new := [each for each in sentences if (name, each.words) not in PARSES]:
            PARSES.update(zip(((name, each.words) for each in new), analyse(self, new)))
        return [PARSES[name, each.words] for each in sentences]

    kind.analyse = remembering


def joined(name: str, files: Sequence[Path], lines: slice = slice(None)) -> Path:
    """Write some lines of each file to one file, and return that."""
    path = WORK / "trees" / f"{name}.trees"
    path.parent.mkdir(parents=True, exist_ok=True)
    parts = (file.read_text("utf-8").splitlines(keepends=True)[lines] for file in files)
    path.write_text("".join(line for part in parts for line in part), "utf-8")
    return path


def chinese_files(data: Path, split: str) -> list[Path]:
    """Return the gold file of a split of Chinese MCTB, and then each published member's."""
    folders = {"gold": data / "treebanks/mctb-zh"} | {
        n: data / "peers/mctb-zh" / n for n in CHINESE
    }
    return [
        joined(f"zh/{name}/{split}", sorted(folder.glob("*.txt")), CHINESE_LINES[split])
        for name, folder in folders.items()
    ]


def write_chinese_candidates(data: Path, split: str, folder: Path) -> None:
    rows = list(read_rows(list(map(str, chinese_files(data, split)))))
    golds, *columns = ([each and each.best for each in column] for column in zip(*rows))
    write_candidates(folder, golds, dict(zip(CHINESE, columns)), {})


def benepar(data: Path) -> Language:
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_benepar", "minilm", config={"model": str(data / "peers/benepar-minilm")})
    return nlp


def parsed(nlp: Language, golds: Sequence[Tree]) -> list[Tree]:
    docs = nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds)
    return [storage.read_all(doc)[0].analysis.best for doc in docs]


def without_punctuation(gold: Tree) -> Tree:
    return replace(gold, tags=tuple("," if tag in ("PU", "PUN") else tag for tag in gold.tags))


def score(golds: Sequence[Tree], trees: Sequence[Tree]) -> Counts:
    return score_trees(map(without_punctuation, golds), trees)


def calibration_error(golds: Sequence[Tree], trees: Sequence[Tree]) -> float:
    """Compare the scored phrases' confidence with their accuracy, in equal bins of confidence."""
    judged = []
    for gold, tree in zip(map(without_punctuation, golds), trees):
        unmatched = scored_brackets(gold, gold.tags)
        for confidence, bracket in sorted(zip(tree.confidences, tree.brackets), reverse=True):
            for scored in scored_brackets(Tree(tree.words, tree.tags, (bracket,)), gold.tags):
                judged.append((confidence, unmatched[scored] > 0))
                unmatched[scored] -= 1
    confidences, right = np.array(judged).T
    bins = np.minimum((confidences * BINS).astype(int), BINS - 1)
    return np.abs(np.bincount(bins, confidences - right)).sum() / len(judged)


def cells(best: Counts, combined: Counts) -> list[str]:
    """Give a combination's F1 and exact match, and its gain in each."""
    gain = f"{combined.f1 - best.f1:+.2f}, {combined.exact_match - best.exact_match:+.1f}"
    return [f"{combined.f1:.2f}, {combined.exact_match:.1f}", gain]


def print_row(name: str, best: Counts, combined: Counts, *more: str) -> None:
    row = [name, cells(best, best)[0], *cells(best, combined), *more]
    print("|", " | ".join(row), "|", flush=True)


def train(architecture: str, candidates: Path, output: Path, settings: dict[str, Any]) -> Path:
    """Train a combiner, and return its last weights: nothing is chosen on dev."""
    overrides = {"paths.train": str(candidates), "paths.dev": str(candidates), **settings}
    overrides |= {"corpora.dev.limit": 10, "vars.eval_frequency": 10**6}
    plan = Plan(config=find_config(f"combiner_{architecture}"), overrides=overrides)
    fit(plan, output, restart=True)
    return output / "model-last"


@app.command()
def members(data: Path) -> None:
    """Gather other parsers' trees, and MCTB's dev part, as projects/bundle needs them."""
    for split in ("train", "dev"):
        chinese_files(data, split)
    joined("en/gold", [data / "treebanks/mctb-en/dev.trees"])
    for name in ("inorder", "inorder-bert"):
        joined(f"en/{name}", [data / "peers/mctb-en" / name / "dev.trees"])
    for name in ("roberta", "e5-small"):
        joined(f"en/{name}", [data / "peers" / name / "everyday-heldout.trees"])
    benepar(data).to_disk(WORK / "trees/minilm")
    print(WORK / "trees")


@cache
def trees_of(data: Path, corpus: str, name: str, split: str) -> Path:
    """Return a file with the gold trees of a corpus, or with one member's trees of it."""
    if corpus == "Chinese" and name in ["gold", *CHINESE]:
        return chinese_files(data, split)[["gold", *CHINESE].index(name)]
    if corpus == "MCTB" and name in ("gold", "inorder", "inorder-bert"):
        folder = "treebanks/mctb-en" if name == "gold" else f"peers/mctb-en/{name}"
        return data / folder / f"{split}.trees"
    if name in ("gold", "berkeley", "zpar"):
        folder = CORPUS / "english" if name == "gold" else data / "peers" / name
        parts = [folder / f"{split}.{genre}.trees" for genre in ("masc", "craft")]
        return joined(f"english/{name}/{split}", parts)
    golds = read_trees(trees_of(data, corpus, "gold", split))
    if name in ("flat", "random"):
        trees = [made_up(gold.words, name, Random(at)) for at, gold in enumerate(golds)]
    else:
        lang = "zh" if corpus == "Chinese" else "en"
        trees = parsed(benepar(data) if name == "minilm" else bundled_parser(lang, name), golds)
    path = joined(f"{corpus}/{name}/{split}", [])
    path.write_text("".join(f"{tree}\n" for tree in trees), "utf-8")
    return path


def made_up(words: tuple[str, ...], kind: str, random: Random) -> Tree:
    """Make a flat tree, or a random binary one."""
    brackets, pending = [("S", 0, len(words))], [(0, len(words))] * (kind == "random")
    while pending:
        start, end = pending.pop()
        cut = random.randint(start + 1, max(end - 1, start + 1))
        halves = [span for span in ((start, cut), (cut, end)) if span[1] - span[0] > 1]
        brackets += [(random.choice(["S", "NP", "VP", "PP"]), *span) for span in halves]
        pending += halves
    return Tree(words, ("XX",) * len(words), tuple(sorted(brackets, key=preorder)))


def tuned_weights(gold: Path, files: Sequence[Path], pretrained: str, model: str | None) -> list:
    """Return the weights that `spacy-npc tune` gives from 200 dev trees, evenly spread."""
    step = len(read_trees(gold)) // TUNING_TREES
    lines = slice(0, TUNING_TREES * step, step)
    first, *rest = (str(joined(f"tune/{n}", [f], lines)) for n, f in enumerate([gold, *files]))
    output = WORK / "tuned.json"
    tune(first, rest, model=model, pretrained=pretrained, output=output)
    return json.loads(output.read_text())["weights"]


def measure_members(data: Path, split: str, model: str | None, containing: str) -> None:
    print("| Members | Best alone | Combined | Gain | Tuned | Gain |")
    for corpus, listed, ours in (each for each in SETS if containing in each[1]):
        names = listed.split()
        gold, *files = (trees_of(data, corpus, name, split) for name in ["gold", *names])
        rivals = [*files, *([trees_of(data, corpus, ours, split)] if ours != "none" else [])]
        rows = list(read_rows([str(each) for each in (gold, *rivals)]))
        golds, *alone = ([a.best if a else Tree.flat(()) for a in each] for each in zip(*rows))
        best = max((score(golds, trees) for trees in alone), key=lambda each: each.f1)
        dev, *dev_files = (trees_of(data, corpus, name, "dev") for name in ["gold", *names])
        combined, tuned = (
            score(golds, spacy_npc.combine(files, weights, model=model, pretrained=ours))
            for weights in (None, tuned_weights(dev, dev_files, ours, model))
        )
        print_row(f"{corpus}: {listed} + {ours}", best, combined, *cells(best, tuned))


def measure_pipelines(data: Path, split: str) -> None:
    """Run benepar itself, and the in-order BERT parser's trees as unknown and as published."""
    files = [str(trees_of(data, "MCTB", name, split)) for name in ("gold", "inorder-bert")]
    stored = {gold.words: str(theirs.best) for gold, theirs in read_rows(files)}
    spacy_npc.member("stored")(lambda words: stored[tuple(words)])
    unknown, published = spacy.blank("en"), spacy.blank("en")
    unknown.add_pipe("stored")
    published.add_pipe("stored").model_name = "benepar_en3"
    print("| Pipeline | Best alone | Combined | Gain |")
    for name, nlp, corpora in [
        ("npc_benepar with minilm", benepar(data), ["MCTB", "english"]),
        ("inorder-bert", unknown, ["MCTB"]),
        ("inorder-bert, weighed as benepar_en3", published, ["MCTB"]),
    ]:
        combiner = nlp.add_pipe("npc_combiner")
        for corpus in corpora:
            golds = read_trees(trees_of(data, corpus, "gold", split))
            docs = list(nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds))
            combined, *alone = (
                score(golds, [storage.read_all(doc, member)[0].analysis.best for doc in docs])
                for member in (None, *combiner.members)
            )
            print_row(f"{corpus}: {name}", max(alone, key=lambda each: each.f1), combined)


def measure_lone_parsers(split: str) -> None:
    print("| Parser | Alone | Combined | Gain | Calibration error |")
    for lang in bundled_languages():
        for name in bundled_parsers(lang):
            parser, nlp = bundled_parser(lang, name), spacy.blank(lang)
            nlp.add_pipe("npc_combiner", config={"pretrained": name})
            for corpus in LONE_CORPORA.get(lang, ()):
                golds = read_trees(CORPUS / corpus / f"{split}.trees")
                alone, trees = score(golds, parsed(parser, golds)), parsed(nlp, golds)
                error = f"{calibration_error(golds, trees):.3f}"
                print_row(f"{lang} {name}, {corpus}", alone, score(golds, trees), error)


@app.command()
def measure(
    data: Path, split: str = "test", model: str | None = None, containing: str = ""
) -> None:
    """Compare each combination with its best member, in F1 and exact match.

    `model` is a pipeline with another combiner. `containing` picks the sets with that member.
    """
    parse_only_once(ShiftReduceParser, lambda each: (each.lang, each.pretrained or "balanced"))
    parse_only_once(Benepar, lambda each: each.model_name)
    measure_members(data, split, model, containing)
    if not model and not containing:
        measure_pipelines(data, split)
        measure_lone_parsers(split)


@app.command()
def paper(data: Path, models: str = "vote,select,forest,chart,sequence") -> None:
    """Repeat the experiment of Yang et al. (2017) on the four published Chinese parsers."""
    folder = WORK / "paper"
    write_chinese_candidates(data, "train", folder / "train")
    gold, *members = chinese_files(data, "test")
    golds = read_trees(gold)
    best = score(golds, read_trees(members[0]))
    print("| Method | Best member | Combined | Gain |")
    for name in models.split(","):
        options: dict[str, Any] = {"method": name}
        if name in PAPER_RUNS:
            options = {"model": train(name, folder / "train", folder / name, PAPER_RUNS[name])}
        # The sequence combiner takes its members in the order of their names.
        files = sorted(members) if name == "sequence" else members
        print_row(name, best, score(golds, spacy_npc.combine(files, **options)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", spacy_npc.NpcWarning)  # of the members' spellings and failures
    app()
