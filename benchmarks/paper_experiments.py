"""The experiments of Wang, Mi and Xue (2015), in equal short runs. See docs/results.md.

    python benchmarks/paper_experiments.py units|domain
    python benchmarks/paper_experiments.py parsed-text PARSED_FOLDER
    python benchmarks/paper_experiments.py dropout|beams PIPELINE

They need the corpus and the vectors of `spacy project run paper-parser . --vars.corpus english`.
Finished runs are not repeated.
"""

from pathlib import Path
from typing import Any

import spacy
import typer
from measure import run_pipeline

from spacy_npc.scoring.brackets import score_trees
from spacy_npc.training.loop import LAST, fit
from spacy_npc.training.mixture import Source
from spacy_npc.training.plans import Plan
from spacy_npc.trees.reading import read_trees

CONFIG = Path(__file__).parent.parent / "configs" / "paper.cfg"
CORPUS, WORK = Path("corpus/english"), Path("training/english")
GOLD = Source(CORPUS / "train.trees")
PARSER = "components.npc_parser"
SHORT_STEPS, LONGER_STEPS = 1000, 2000
FINE_TUNING_RATE = 0.3
UNITS = {
    "All units": [],
    "Without prefixes and suffixes": ["affixes"],
    "Without tags": ["tags"],
    "Without labels": ["labels"],
    "Words only": ["affixes", "tags", "labels"],
}

app = typer.Typer(
    help=__doc__, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def trained(name: str, sources: list[Source], steps: int, settings: dict[str, Any]) -> Path:
    overrides = {
        "paths.dev": str(CORPUS / "dev.trees"),
        "paths.vectors": str(WORK / "vectors"),
        "corpora.dev.limit": 20,  # the last weights are taken, so nothing is chosen on dev
        "vars.steps": steps,
        "vars.eval_frequency": steps,
        f"{PARSER}.model.test_scale": 1.0,  # short runs are not yet overconfident
    }
    output = WORK / "experiments" / name.lower().replace(" ", "-")
    fit(Plan(config=CONFIG, sources=sources, overrides=overrides | settings), output)
    return output / LAST


def report(name: str, pipeline: Path, parts: list[str], **parser_settings: Any) -> None:
    """A table row: F1 and tagging accuracy on each part, and words a second on the last."""
    nlp = spacy.load(pipeline, config={"components": {"npc_parser": parser_settings}})
    nlp("Warm up.")
    cells = [name]
    for part in parts:
        golds = read_trees(CORPUS / f"{part}.trees")
        seconds, trees = run_pipeline(nlp, [gold.words for gold in golds])
        counts = score_trees(golds, trees)
        cells += [f"{counts.f1:.2f}", f"{counts.tag_accuracy:.2f}"]
    print("|", " | ".join([*cells, f"{sum(map(len, golds)) / seconds:,.0f}"]), "|", flush=True)


def with_units(name: str) -> Path:
    return trained(name, [GOLD], SHORT_STEPS, {f"{PARSER}.model.without": UNITS[name]})


def gold_alone() -> Path:
    return trained("Gold alone", [GOLD], LONGER_STEPS, {})


@app.command()
def units() -> None:
    """Table 2, on dev. As there, without dropout."""
    for name in UNITS:
        report(name, with_units(name), ["dev"])


@app.command()
def dropout(pipeline: Path) -> None:
    """The paper's scaling at test time against ordinary dropout, on dev."""
    for name, path in {"Given": pipeline, "Shortened": gold_alone()}.items():
        for scale in (1.0, 0.7, 0.5):
            report(f"{name}, scale {scale}", path, ["dev"], model={"test_scale": scale})
    ordinary = trained("Dropout", [GOLD], LONGER_STEPS, {f"{PARSER}.model.dropout": 0.5})
    report("Shortened, dropout 0.5", ordinary, ["dev"])


@app.command()
def domain() -> None:
    """Train without CRAFT, and test on MASC and on CRAFT. The vectors have seen its text."""
    others = [Source(CORPUS / f"train.{name}.trees") for name in ("masc", "gum")]
    parts = ["test.masc", "test.craft"]
    report("With CRAFT", with_units("All units"), parts)
    report("Without CRAFT", trained("Without CRAFT", others, SHORT_STEPS, {}), parts)


@app.command()
def parsed_text(parsed: Path, sizes: str = "10000,25000") -> None:
    """Table 4, on dev. Each row has the same number of steps in all."""
    report("None", gold_alone(), ["dev"])
    for size in map(int, sizes.split(",")):
        labelled = Source(parsed, limit=size)
        mixed = trained(f"Mix {size}", [labelled, GOLD], LONGER_STEPS, {})
        report(f"Mix-Train, {size:,}", mixed, ["dev"])
        sources = [labelled, Source(GOLD.path, 0)]
        first = trained(f"Pre {size}", sources, LONGER_STEPS - SHORT_STEPS, {})
        settings = {f"initialize.{PARSER}.source": str(first), "vars.rate": FINE_TUNING_RATE}
        tuned = trained(f"Tuned {size}", [GOLD], SHORT_STEPS, settings)
        report(f"Pre-Train, {size:,}", tuned, ["dev"])


@app.command()
def beams(pipeline: Path) -> None:
    """Figure 3(d), on dev."""
    for width in (1, 2, 4, 8, 16):
        report(f"Beam {width}", pipeline, ["dev"], beam_width=width)


if __name__ == "__main__":
    app()
