"""The fine-tuning job: from the user's trees to a saved pipeline.

Until it is done, its work is in `OUTPUT.partial`, from which an interrupted job resumes.
"""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import srsly
from spacy.util import load_config
from tqdm import tqdm

from spacy_npc.bundled import DEFAULT_PARSER
from spacy_npc.components.loading import require_room_for_pipeline, save_pipeline
from spacy_npc.components.member_lookup import PARSER_FACTORY, components_before
from spacy_npc.components.saving import SavedFiles
from spacy_npc.corpora.treebanks import TreebankReader, tree_line, treebank_files
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import empty_folder, locked, recover_folder, replacing_folder, write_text
from spacy_npc.io.resuming import JobRecord
from spacy_npc.training.data.mixture import Source
from spacy_npc.training.loop import BEST, LAST, Run
from spacy_npc.training.plans import Plan
from spacy_npc.training.tuning.general import Renaming, general_sentences, labels_of, tags_of
from spacy_npc.training.tuning.outcome import gain_interval, label_f1, only, scores
from spacy_npc.training.tuning.recipe import count_words, steps_for, tuning_config
from spacy_npc.training.tuning.start import Start
from spacy_npc.training.tuning.user_trees import UserTrees
from spacy_npc.trees.tree import Tree

META_KEY = "npc_fine_tuning"
_VERSION = 1
_RECORD, _START, _CONFIG = "fine-tuning.json", "start", "config.cfg"
_TRAIN, _DEV, _GENERAL = "train.trees", "dev.trees", "general.trees"
_COMPARED_TREES = 200
_CHECKPOINT_SECONDS = 60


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


class FineTuning:
    """Fine-tunes a pipeline on the trees in `paths`, and saves it as `output`.

    Making one checks all the inputs and writes nothing; `run` does the work.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        dev: Sequence[Path],
        output: Path,
        settings: Settings,
        treebank: TreebankReader,
    ) -> None:
        self._settings, self._output = settings, output
        self._work = Path(f"{output.resolve()}.partial")
        self._record = JobRecord(self._work / _RECORD, _VERSION, "unfinished fine-tuning", "trees")
        self._require_room()
        self._trees = UserTrees.read(self._files(paths), self._files(dev), treebank, settings.seed)
        self._start = Start(settings.model, settings.pretrained, settings.lang)
        self._trees.require_language_of(self._start.nlp)

    @property
    def _new_labels(self) -> list[str]:
        return sorted(labels_of(self._trees.train) - self._start.labels)

    @property
    def _new_tags(self) -> list[str]:
        return sorted(tags_of(self._trees.train) - self._start.tags)

    def _require_room(self) -> None:
        output, model = self._output, self._settings.model
        if output.exists() and not output.is_dir():
            raise NpcError(f"{output} is a file. Name a folder for the pipeline.")
        require_room_for_pipeline(output)
        if model and Path(model).exists() and self._is_replaced(Path(model)):
            raise NpcError(f"The result would replace {model}, its start. Choose another folder.")

    def _is_replaced(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, (self._output.resolve(), self._work)))

    def _files(self, paths: Sequence[Path]) -> list[Path]:
        """List the tree files, without our own output, which may lie in a folder of trees."""
        for path in filter(self._is_replaced, paths):
            raise NpcError(f"The run would replace {path}, its input. Choose another folder.")
        files = treebank_files(*paths) if paths else []
        return [file for file in files if not self._is_replaced(file)]

    def run(self, *, restart: bool = False) -> dict[str, Any]:
        """Train and save, and return the scores, which the pipeline's meta also keeps."""
        # The training loop takes the folder's usual lock, so the whole job holds a second one.
        with locked(self._work, part="fine-tuning", output=self._output, temporary=True):
            for folder in (self._output, self._work / _START):
                recover_folder(folder)
            return self._run(restart)

    def _run(self, restart: bool) -> dict[str, Any]:
        recipe = self._digest(self._start.parser.to_bytes())
        if not restart and (outcome := self._earlier_outcome(recipe)):
            _tell(f"{self._output} is already tuned on these trees.")
            return outcome
        if not restart and self._is_begun():
            self._start.return_to(self._work / _START)
        else:
            self._claim_folder(recipe, restart)
        start, trees = self._start, self._trees
        _tell("Scoring the starting model.")
        general, dev_words = general_sentences(start.nlp), [tree.words for tree in trees.dev]
        before = start.parse(dev_words)
        compared = [tree.words for tree in trees.train[:_COMPARED_TREES]] if general.train else []
        rename = Renaming.between(start.parse(compared, parser_alone=True), trees.train)
        mixed = list(map(rename, start.parse(general.train, parser_alone=True)))
        apart = list(map(rename, start.parse(general.apart, parser_alone=True)))

        start.adopt(self._train(mixed))

        after, moved = start.parse(dev_words), start.parse(general.apart, parser_alone=True)
        old_labels = start.labels | labels_of(apart)
        outcome = {
            "version": _VERSION,
            "recipe": recipe,
            "train": len(trees.train),
            "dev": len(trees.dev),
            "left_out": trees.left_out,
            "before": scores(trees.dev, before),
            "after": scores(trees.dev, after),
            "interval": gain_interval(trees.dev, before, after),
            "new_labels": {label: label_f1(trees.dev, after, label) for label in self._new_labels},
            "new_tags": self._new_tags,
            "renamed": [*rename.labels.items(), *rename.tags.items()],
            "general": scores(apart, only(moved, old_labels)) if apart else None,
        }
        if self._new_tags:
            self._warn_of_taggers()
        self._save(outcome)
        return outcome

    def _is_begun(self) -> bool:
        """Tell whether the folder holds this very job, perhaps from an earlier release.

        After an upgrade the same parser is saved as other bytes, and a bundled one has other
        weights. So the recipe is checked with the folder's copy of the starting parser, and that
        copy is compared by its weights or, if it is a bundled one, by its name.
        """
        folder, settings = self._work / _START, self._settings
        if not (folder.is_dir() and (self._work / _CONFIG).is_file()):
            return False
        saved = SavedFiles.from_folder(folder)
        files = srsly.msgpack_dumps(dict(sorted(saved.contents.items())))
        if self._record.read().get("recipe") != self._digest(files):
            return False
        if settings.model is None:
            began = load_config(self._work / _CONFIG)["components"][PARSER_FACTORY]
            names = began.get("pretrained"), settings.pretrained
            return len({name or DEFAULT_PARSER for name in names}) == 1
        models = saved.contents["model"], self._start.parser.model.to_bytes()
        theirs, own = (srsly.msgpack_loads(each)["shims"] for each in models)
        return theirs == own

    def _digest(self, parser: bytes) -> str:
        trees, settings = self._trees, self._settings
        digest = hashlib.sha256(parser)
        given = (self._start.nlp.pipe_names, settings.steps, settings.general, settings.seed)
        digest.update(ascii([_lines(trees.train), _lines(trees.dev), *given]).encode())
        return digest.hexdigest()

    def _earlier_outcome(self, recipe: str) -> dict[str, Any] | None:
        meta = self._output / "meta.json"
        if not meta.is_file():
            return None
        outcome = srsly.read_json(meta).get(META_KEY, {})
        if (outcome.get("version"), outcome.get("recipe")) == (_VERSION, recipe):
            return {**outcome, "left_out": self._trees.left_out}
        raise NpcError(
            f"{self._output} holds another pipeline. Choose another folder, or replace it with "
            "--restart."
        )

    def _claim_folder(self, recipe: str, restart: bool) -> None:
        record, has_work = self._record, (self._work / BEST).exists()
        if not record.resume({"recipe": recipe}, has_work=lambda _: has_work, restart=restart):
            self._discard_work()
            record.write({"recipe": recipe})

    def _discard_work(self) -> None:
        # The record is voided first and deleted last, so that after an interruption the folder is
        # still known as ours, and what is left in it is not resumed.
        self._record.write({"recipe": None})
        empty_folder(self._work, keep=self._record.path)
        self._record.path.unlink()

    def _train(self, general: Sequence[Tree]) -> Path:
        """Train on the user's trees and the general ones, and return the last parser's folder.

        It is the last and not the best, since a few dev trees would choose among the parsers by
        chance, and then flatter their choice.
        """
        work, trees, settings = self._work, self._trees, self._settings
        if not (work / _START).exists():
            for name, each in ((_TRAIN, trees.train), (_DEV, trees.dev), (_GENERAL, general)):
                write_text(work / name, _lines(each))
            with replacing_folder(work / _START) as folder:
                self._start.parser.to_disk(folder)
        sources = [Source(work / _TRAIN)]
        if general and settings.general:
            # Beside a large treebank, more of the same few sentences would teach nothing.
            weight = min(count_words(trees.train) / count_words(general), 2)
            sources.append(Source(work / _GENERAL, settings.general * weight))
        config = tuning_config(
            lang=self._start.nlp.lang or "xx",
            parser=self._start.parser_config,
            new_names=[*self._new_labels, *self._new_tags],
            steps=settings.steps or steps_for(trees.train),
            seed=settings.seed,
        )
        write_text(work / _CONFIG, config.to_str(interpolate=False))
        paths = {"paths.start": str(work / _START), "paths.dev": str(work / _DEV)}
        plan = Plan(config=work / _CONFIG, overrides=paths, sources=sources)
        run = Run(plan, work, is_claimed=True)
        if any(layer.name == "static_vectors" for layer in self._start.parser.model.walk()):
            run.nlp.vocab.vectors = self._start.nlp.vocab.vectors
        done = f", of which {run.progress.step:,} were done" if run.progress.step else ""
        _tell(f"Training on {len(trees.train):,} trees for {run.steps:,} steps{done}.")
        for evaluation in run.train(_CHECKPOINT_SECONDS):
            _tell(str(evaluation))
        return work / LAST / PARSER_FACTORY

    def _warn_of_taggers(self) -> None:
        nlp = self._start.nlp
        for name in (
            components_before(nlp, self._start.holder) if self._start.parser.use_tags else ()
        ):
            if nlp.get_pipe_meta(name).factory == "tagger":
                warn(f"The trees take their tags from '{name}'. Disable it to get your new tags.")

    def _save(self, outcome: dict[str, Any]) -> None:
        meta = self._start.nlp.meta
        meta[META_KEY] = outcome
        # The starting pipeline's parse scores no longer hold.
        kept = meta.get("performance", {}).items()
        meta["performance"] = {key: value for key, value in kept if not key.startswith("parse_")}
        save_pipeline(self._start.nlp, self._output)
        self._discard_work()


def _lines(trees: Sequence[Tree]) -> str:
    return "".join(map(tree_line, trees))


def _tell(message: str) -> None:
    tqdm.write(message, sys.stderr)
