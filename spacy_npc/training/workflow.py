"""The steps of project.yml that follow `prepare`: train, tune, score and package."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.cli.package import package
from spacy.language import Language
from spacy.tokens import Doc
from tqdm import tqdm

from spacy_npc.about import __version__
from spacy_npc.combiner.tuning import Tuned, tune
from spacy_npc.components.devices import use_device
from spacy_npc.components.loading import (
    load_pipeline,
    require_room_for_pipeline,
    save_pipeline,
)
from spacy_npc.corpora.corpus import part_path, read_corpus
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_words
from spacy_npc.errors import NpcError
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.scoring.reports import outcomes_of, summarise
from spacy_npc.training.loop import Run
from spacy_npc.training.plans import Plan
from spacy_npc.trees.heads import load_head_rules
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

_PARSER, _COMBINER = "npc_parser", "npc_combiner"
_EVALUATIONS = 12
_FEWEST_STEPS_BETWEEN = 25
# `python -m build`, which `spacy package` calls, downloads its own setuptools.
_BUILD_WHEEL = "from setuptools import build_meta; build_meta.build_wheel('dist')"


def train_parser(
    folder: Path,
    config: Path,
    output: Path,
    *,
    steps: int = 0,
    head_rules: str = "",
    vectors: str = "",
    gpu_id: int = -1,
) -> None:
    """Train with the corpus's own language, and its steps and head rules unless given."""
    corpus = read_corpus(folder)
    steps, head_rules = steps or corpus.steps, head_rules or corpus.head_rules
    load_head_rules(head_rules)  # fails now, not after the corpus is read
    use_device(gpu_id)
    overrides = {
        "paths.train": str(part_path(folder, "train")),
        "paths.dev": str(part_path(folder, "dev")),
        "nlp.lang": corpus.lang,
        "vars.steps": steps,
        "vars.eval_frequency": max(steps // _EVALUATIONS, min(steps, _FEWEST_STEPS_BETWEEN)),
        f"initialize.components.{_PARSER}.head_rules": head_rules,
    }
    if vectors:
        overrides["initialize.vectors"] = vectors
    Run(Plan(config=config, overrides=overrides), output, restart=True).finish()


def tune_pipeline(folder: Path, parser: Path, output: Path) -> tuple[Tuned, float]:
    """Save the parser followed by a combiner whose settings score best on the dev trees.

    Returns those settings, and the dev F1 of the parser alone.
    """
    corpus = read_corpus(folder)
    require_room_for_pipeline(output)
    nlp = _load(parser, "train")
    if nlp.pipe_names != [_PARSER]:
        raise NpcError(
            f"{parser} has the components {nlp.pipe_names}. Give one of {_PARSER} alone."
        )
    golds = read_trees(part_path(folder, "dev"))
    rows = [doc._.parses[_PARSER].analyses for doc in _parse(nlp, golds, "dev")]
    tuned = tune(golds, rows)
    settings = {"weights": {_PARSER: tuned.weights[0]}, "threshold": tuned.threshold}
    nlp.add_pipe(_COMBINER, config={"method": "vote", **settings})
    nlp.meta.update(
        name=f"npc_{corpus.name}".replace("-", "_"),  # it becomes a Python package's name
        version=__version__,
        description=f"A constituency parser. {corpus.note}",
        requirements=[f"spacy-npc>={__version__}"],
    )
    save_pipeline(nlp, output)
    return tuned, score_trees(golds, (own.best if own else Tree.flat(()) for (own,) in rows)).f1


def score_pipeline(folder: Path, pipeline: Path) -> dict[str, dict[str, Any]]:
    """Score a pipeline on `test` and each `test.NAME`, from gold tokens and with its own tags."""
    parts = [part for part in read_corpus(folder).parts if part.partition(".")[0] == "test"]
    nlp = _load(pipeline, "tune")
    parsed: dict[tuple[str, ...], Tree | None] = {}
    scores = {}
    for part in parts:
        golds = read_trees(part_path(folder, part))
        new = [gold for gold in golds if gold.words not in parsed]
        for gold, doc in zip(new, _parse(nlp, new, part)):
            parsed[gold.words] = next((each.analysis.best for each in storage.read_all(doc)), None)
        scores[part] = summarise(outcomes_of((gold, parsed[gold.words]) for gold in golds))
    return scores


def package_pipeline(pipeline: Path, output: Path) -> Path:
    """Run `spacy package`, build a wheel without the network, and return the wheel's path."""
    meta = _load(pipeline, "tune").meta
    project = output / f"{meta['lang']}_{meta['name']}-{meta['version']}"
    output.mkdir(parents=True, exist_ok=True)
    package(pipeline, output, create_sdist=False, force=True)
    for stale in ("build", "dist"):
        shutil.rmtree(project / stale, ignore_errors=True)
    build = subprocess.run(
        [sys.executable, "-c", _BUILD_WHEEL], cwd=project, capture_output=True, text=True
    )
    if build.returncode:
        cause = build.stderr.strip().rpartition("\n")[2]
        raise NpcError(f"{project}: no wheel was built ({cause}). Install setuptools>=70.1.")
    return next((project / "dist").glob("*.whl"))


def _load(pipeline: Path, step: str) -> Language:
    if not (pipeline / "config.cfg").is_file():
        raise NpcError(f"{pipeline} is not a saved pipeline. Run the project's `{step}` command.")
    return load_pipeline(pipeline)


def _parse(nlp: Language, golds: Sequence[Tree], part: str) -> Iterator[Doc]:
    docs = nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds)
    return iter(tqdm(docs, f"Parsing {part}", len(golds), leave=False, disable=None))
