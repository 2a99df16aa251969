"""Measure the bundled combiner. docs/results.md has the figures.

    python benchmarks/combiner.py members DATA    # write the folder that `bundle` takes as members
    python benchmarks/combiner.py measure DATA    # on files, in pipelines and over lone parsers
    python benchmarks/combiner.py paper DATA      # train combiners on the Chinese members

DATA has MCTB's gold trees in `treebanks/mctb-en` and `treebanks/mctb-zh`, and other parsers' trees
and a benepar model in `peers`. The other corpora come from `spacy-npc prepare`, in `corpus/`.
Punctuation is not scored, in any language.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import spacy
import typer
from spacy.language import Language

import spacy_npc
from spacy_npc.bundled import bundled_languages, bundled_parsers, find_config
from spacy_npc.combiner.members import make_ensembles
from spacy_npc.combiner.outputs import read_rows
from spacy_npc.components.benepar import Benepar
from spacy_npc.components.combining import Combination
from spacy_npc.components.loading import bundled_parser
from spacy_npc.components.parser import ShiftReduceParser
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_words
from spacy_npc.scoring.brackets import Counts, score_trees, scored_brackets
from spacy_npc.training.candidates import write_candidates
from spacy_npc.training.loop import fit
from spacy_npc.training.plans import Plan
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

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
    nlp.add_pipe("npc_benepar", config={"model": str(data / "peers/benepar-minilm")})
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


def print_row(name: str, best: Counts, combined: Counts, *more: str) -> None:
    """Print the best member's F1 and exact match, the combination's, and the gain."""
    gain = f"{combined.f1 - best.f1:+.2f}, {combined.exact_match - best.exact_match:+.1f}"
    scores = [f"{each.f1:.2f}, {each.exact_match:.1f}" for each in (best, combined)]
    print("|", " | ".join([name, *scores, gain, *more]), "|", flush=True)


def train(architecture: str, candidates: Path, output: Path, settings: dict[str, Any]) -> Path:
    """Train a combiner, and return its last weights: nothing is chosen on dev."""
    overrides = {"paths.train": str(candidates), "paths.dev": str(candidates), **settings}
    overrides |= {"corpora.dev.limit": 10, "vars.eval_frequency": 10**6}
    plan = Plan(config=find_config(f"combiner_{architecture}"), overrides=overrides)
    fit(plan, output, restart=True)
    return output / "model-last"


@app.command()
def members(data: Path) -> None:
    """Split the published Chinese parsers' trees, as projects/bundle needs them."""
    for split in CHINESE_LINES:
        chinese_files(data, split)
    print(WORK / "trees/zh")


def measure_files(data: Path, split: str) -> None:
    def run(name: str, gold: Path, files: Sequence[Path], joins: str = "", **options: Any) -> None:
        golds = read_trees(gold)
        rows = list(read_rows([str(each) for each in (gold, *files)]))
        alone = [
            [a.best if a else Tree.flat(()) for a in column] for column in list(zip(*rows))[1:]
        ]
        if joins:
            alone.append(parsed(bundled_parser("zh", joins), golds))
        best = max((score(golds, trees) for trees in alone), key=lambda each: each.f1)
        names = [str(each) for each in files]
        combination = Combination(read_rows(names), names, pretrained=options.get("pretrained"))
        weights = combination.weights(options.get("weights"))
        batches = list(combination.batches())
        members = [replace(m, weight=weight) for m, weight in zip(combination.members, weights)]
        votes = [e.by_rule() for each in batches for e in make_ensembles(each, members, 0.5)]
        voted = score(golds, votes)
        combined = score(golds, spacy_npc.combine(files, **options))
        print_row(name, best, combined, f"{voted.f1:.2f}, {voted.exact_match:.1f}")

    print("| Files | Best member | Combined | Gain | Vote, with the same weights |")
    gold = data / f"treebanks/mctb-en/{split}.trees"
    pair = [data / f"peers/mctb-en/{name}/{split}.trees" for name in ("inorder", "inorder-bert")]
    for pretrained in (None, "accurate"):
        name = f"In-order pair, {pretrained or 'default'}"
        run(name, gold, pair, pretrained=pretrained)
        run(f"{name}, reversed", gold, pair[::-1], pretrained=pretrained)
        run(f"{name}, weights 1,3", gold, pair, weights=[1, 3], pretrained=pretrained)
    gold, *members = chinese_files(data, split)
    for count in (3, 4):
        run(f"{count} Chinese, none", gold, members[:count], pretrained="none")
        for name in bundled_parsers("zh"):
            run(f"{count} Chinese, {name}", gold, members[:count], name, pretrained=name)
    parts = [f"{split}.masc.trees", f"{split}.craft.trees"]
    gold = joined("english/gold", [CORPUS / "english" / part for part in parts])
    pair = [
        joined(f"english/{name}", [data / "peers" / name / part for part in parts])
        for name in ("berkeley", "zpar")
    ]
    run("Berkeley and ZPar", gold, pair)


def measure_pipelines(data: Path, split: str) -> None:
    accurate = bundled_parser("en", "accurate")

    @spacy_npc.member("stranger", batch_size=128)
    def stranger(sentences: list[list[str]]) -> list[str]:
        return list(map(str, parsed(accurate, [Tree.flat(words) for words in sentences])))

    wrapped = spacy.blank("en")
    wrapped.add_pipe("stranger")
    print("| Pipeline | Best member | Combined | Gain | Weights |")
    corpora = {"MCTB": data / "treebanks/mctb-en", "english": CORPUS / "english"}
    for name, nlp in {"benepar-minilm": benepar(data), "accurate, wrapped": wrapped}.items():
        combiner = nlp.add_pipe("npc_combiner")
        for corpus, folder in corpora.items():
            golds = read_trees(folder / f"{split}.trees")
            docs = list(nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds))
            combined, *alone = (
                score(golds, [storage.read_all(doc, member)[0].analysis.best for doc in docs])
                for member in (None, *combiner.members)
            )
            weights = ", ".join(f"{combiner.weight(member):g}" for member in combiner.members)
            print_row(f"{name}, {corpus}", max(alone, key=lambda each: each.f1), combined, weights)


def measure_lone_parsers(split: str) -> None:
    print("| Parser | Alone | Combined | Gain | Calibration error |")
    for lang in bundled_languages():
        for name in bundled_parsers(lang):
            parser, nlp = bundled_parser(lang, name), spacy.blank(lang)
            nlp.add_pipe("npc_combiner", config={"pretrained": name})
            for corpus in LONE_CORPORA[lang]:
                golds = read_trees(CORPUS / corpus / f"{split}.trees")
                alone, trees = score(golds, parsed(parser, golds)), parsed(nlp, golds)
                error = f"{calibration_error(golds, trees):.3f}"
                print_row(f"{lang} {name}, {corpus}", alone, score(golds, trees), error)


@app.command()
def measure(data: Path, split: str = "test") -> None:
    """Compare each combination with its best member, in F1 and exact match."""
    parse_only_once(ShiftReduceParser, lambda each: (each.lang, each.pretrained or "balanced"))
    parse_only_once(Benepar, lambda each: each.model_name)
    measure_files(data, split)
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
