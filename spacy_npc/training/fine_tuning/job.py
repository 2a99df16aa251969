"""The fine-tuning job: from the user's trees to a saved pipeline.

Until it is done, its work is in `OUTPUT.partial`, from which an interrupted job resumes.
"""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import takewhile
from pathlib import Path
from random import Random
from typing import Any
from zlib import crc32

from spacy.language import Language

from spacy_npc.components.members import PARSER_FACTORY
from spacy_npc.corpora.treebanks import TreebankReader, tree_line, treebank_files
from spacy_npc.doc.languages import other_language
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import recover_folder, write_text
from spacy_npc.training.fine_tuning.general import Renaming, general_sentences, labels_of, tags_of
from spacy_npc.training.fine_tuning.outcome import describe, gain_interval, label_f1, only, scores
from spacy_npc.training.fine_tuning.recipe import Pace, count_words, steps_for, tuning_config
from spacy_npc.training.fine_tuning.start import Start
from spacy_npc.training.loop import LAST, RECORD, WORK, Run, tell
from spacy_npc.training.mixture import Source
from spacy_npc.training.plans import Plan, Setup
from spacy_npc.training.resuming import Job, digest, finished_meta, save_finished
from spacy_npc.trees.tree import Tree

META_KEY = "npc_fine_tuning"
_VERSION = 1
_INPUTS = ".inputs"
_COMPARED_TREES = 200
_CHECKPOINT_SECONDS = 60
FEWEST_TREES, MAX_WORDS = 20, 150
_DEV_SHARE, _FEWEST_DEV, _MOST_DEV = 0.15, 5, 300


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The user's choices for fine-tuning.

    `model` or `pretrained` names the starting pipeline. `general` is how many words of general
    English are mixed in for each of the user's, so that the parser does not forget what it knew.
    """

    model: str | None = None
    pretrained: str | None = None
    lang: str | None = None
    steps: int | None = None
    general: float = 1.0
    seed: int = 0


@dataclass(frozen=True)
class UserTrees:
    """The trees to train on and to score on, and how many were left out for each reason."""

    train: list[Tree]
    dev: list[Tree]
    left_out: dict[str, int]

    @classmethod
    def read(
        cls, files: Sequence[Path], dev_files: Sequence[Path], treebank: TreebankReader, seed: int
    ) -> "UserTrees":
        given, dev = list(treebank.read(files)), list(treebank.read(dev_files))
        if dev_files and not dev:
            raise NpcError(f"{dev_files[0]} holds no trees. Give some, or leave out --dev.")
        held_out = {tree.words for tree in dev}
        short = [tree for tree in given if len(tree) <= MAX_WORDS]
        usable = [tree for tree in short if tree.words not in held_out]
        counts = {
            "broken": treebank.broken,
            "without words": treebank.wordless,
            f"over {MAX_WORDS} words": len(given) - len(short),
            "also among the dev trees": len(short) - len(usable),
        }
        left_out = {reason: count for reason, count in counts.items() if count}
        # By their words, so that no sentence is both trained on and scored.
        sentences = sorted({tree.words for tree in usable})
        if len(sentences) < FEWEST_TREES:
            aside = f" (left out: {describe(left_out)})" if left_out else ""
            raise NpcError(
                f"Too few trees: there are {len(sentences)} different sentences to learn from"
                f"{aside}. Give at least {FEWEST_TREES}, and better 200. `spacy-npc parse "
                "--least-sure 200` picks sentences to correct."
            )
        if not dev:
            size = min(max(round(_DEV_SHARE * len(sentences)), _FEWEST_DEV), _MOST_DEV)
            held_out = set(Random(seed).sample(sentences, size))
            dev = [tree for tree in usable if tree.words in held_out]
        return cls([tree for tree in usable if tree.words not in held_out], dev, left_out)

    def require_language_of(self, nlp: Language) -> None:
        for name, trees in (("trees", self.train), ("dev trees", self.dev)):
            words = (word for tree in trees for word in tree.words)
            # A few sentences can look like anything.
            if len(trees) > 2 * _FEWEST_DEV and (found := other_language(words, nlp.lang or "xx")):
                raise NpcError(
                    f"The {name} seem to be in another language ({found}), and the starting model "
                    f"is for {type(nlp).__name__}. Give their --lang or a --model for it, or "
                    "train one with `spacy-npc fit` (see docs/training.md)."
                )


def fine_tune(
    paths: Sequence[Path],
    dev: Sequence[Path],
    output: Path,
    settings: Settings,
    treebank: TreebankReader,
    *,
    restart: bool = False,
) -> dict[str, Any]:
    """Tune a pipeline on the trees in `paths`, save it, and return the scores that it keeps."""
    work = Path(f"{output.resolve()}.partial")

    def is_replaced(path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, (output.resolve(), work)))

    def files(named: Sequence[Path]) -> list[Path]:
        """List the tree files, without our own output, which may lie in a folder of trees."""
        return [file for file in treebank_files(*named) if not is_replaced(file)]

    for path in (*paths, *dev, Path(settings.model or paths[0])):
        if path.exists() and is_replaced(path):
            raise NpcError(f"The run would replace {path}, its input. Choose another folder.")
    trees = UserTrees.read(files(paths), files(dev), treebank, settings.seed)
    start = Start(settings.model, settings.pretrained, settings.lang)
    trees.require_language_of(start.nlp)
    choices = asdict(settings) | {"model": crc32(start.parser.to_bytes()), "pretrained": None}
    recipe = digest(choices, start.nlp.pipe_names, _lines(trees.train), _lines(trees.dev))
    with Job(work, RECORD, (*WORK, "[!.]*"), recipe).claimed(restart, output) as job:
        recover_folder(output)
        # A job that has begun was allowed to replace what the output held.
        if meta := finished_meta(output, recipe, restart or not job.is_new):
            tell(f"{output} is already tuned on these trees.")
            outcome = meta[META_KEY]
        else:
            outcome = start.nlp.meta[META_KEY] = _tune(start, trees, settings, job)
            # The starting pipeline's parse scores no longer hold.
            kept = start.nlp.meta.get("performance", {}).items()
            start.nlp.meta["performance"] = {k: v for k, v in kept if not k.startswith("parse_")}
            save_finished(start.nlp, output, recipe)
        job.discard()
        for name in (_INPUTS, Path(RECORD).parent):
            shutil.rmtree(work / name, ignore_errors=True)
    return {**outcome, "left_out": trees.left_out}


def _tune(start: Start, trees: UserTrees, settings: Settings, job: Job) -> dict[str, Any]:
    """Give the starting pipeline a tuned parser, and measure what that changed."""
    tell("Scoring the starting model.")
    general, dev_words = general_sentences(start.nlp), [tree.words for tree in trees.dev]
    before = start.parse(dev_words)
    compared = [tree.words for tree in trees.train[:_COMPARED_TREES]] if general.train else []
    rename = Renaming.between(start.parse(compared, parser_alone=True), trees.train)
    mixed = list(map(rename, start.parse(general.train, parser_alone=True)))
    apart = list(map(rename, start.parse(general.apart, parser_alone=True)))
    new_labels = sorted(labels_of(trees.train) - start.labels)
    new_tags = sorted(tags_of(trees.train) - start.tags)

    setup = _set_up(start, trees, mixed, settings, job.folder / _INPUTS)
    setup.training["before_update"] = Pace([*new_labels, *new_tags])
    tell(f"Training on {len(trees.train):,} trees for {setup.training['max_steps']:,} steps.")
    Run(setup, job, _CHECKPOINT_SECONDS).train()
    # The last and not the best, since a few dev trees would choose by chance, and then flatter
    # their choice.
    start.adopt(job.folder / LAST / PARSER_FACTORY)

    if new_tags and start.parser.use_tags:
        for name in takewhile(start.holder.__ne__, start.nlp.component_names):
            if start.nlp.get_pipe_meta(name).factory == "tagger":
                warn(f"The trees take their tags from '{name}'. Disable it to get your new tags.")
    after, moved = start.parse(dev_words), start.parse(general.apart, parser_alone=True)
    return {
        "version": _VERSION,
        "train": len(trees.train),
        "dev": len(trees.dev),
        "left_out": trees.left_out,
        "before": scores(trees.dev, before),
        "after": scores(trees.dev, after),
        "interval": gain_interval(trees.dev, before, after),
        "new_labels": {label: label_f1(trees.dev, after, label) for label in new_labels},
        "new_tags": new_tags,
        "renamed": [*rename.labels.items(), *rename.tags.items()],
        "general": scores(apart, only(moved, start.labels | labels_of(apart))) if apart else None,
    }


def _set_up(
    start: Start, trees: UserTrees, general: Sequence[Tree], settings: Settings, folder: Path
) -> Setup:
    """Write the starting parser, the trees and a config to the folder, as `fit` would be given."""
    for name, each in (("train", trees.train), ("dev", trees.dev), ("general", general)):
        write_text(folder / f"{name}.trees", _lines(each))
    start.parser.to_disk(folder / "start")
    sources = [Source(folder / "train.trees")]
    if general and settings.general:
        # Beside a large treebank, more of the same few sentences would teach nothing.
        weight = min(count_words(trees.train) / count_words(general), 2)
        sources.append(Source(folder / "general.trees", settings.general * weight))
    tuning_config(
        lang=start.nlp.lang or "xx",
        parser=start.parser_config,
        steps=settings.steps or steps_for(trees.train),
        seed=settings.seed,
    ).to_disk(folder / "config.cfg", interpolate=False)
    paths = {"paths.start": str(folder / "start"), "paths.dev": str(folder / "dev.trees")}
    setup = Setup(Plan(config=folder / "config.cfg", sources=sources, overrides=paths))
    if any(layer.name == "static_vectors" for layer in start.parser.model.walk()):
        setup.nlp.vocab.vectors = start.nlp.vocab.vectors
    return setup


def _lines(trees: Sequence[Tree]) -> str:
    return "".join(map(tree_line, trees))
