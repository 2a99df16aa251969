"""The steps of project.yml that give a parser a trained combiner."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language

from spacy_npc.bundled import find_config
from spacy_npc.components.combiner import Combiner
from spacy_npc.components.devices import use_device
from spacy_npc.components.loading import (
    load_pipeline,
    require_room_for_pipeline,
    save_pipeline,
)
from spacy_npc.corpora.corpus import part_path, read_corpus, write_corpus
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import checksum, read_text
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.training.candidates import run_members
from spacy_npc.training.jackknife import Progress, jackknife, read_documents
from spacy_npc.training.loop import Run
from spacy_npc.training.plans import Plan
from spacy_npc.training.workflow import train_parser
from spacy_npc.trees.heads import load_head_rules
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

_COMBINER = "npc_combiner"
_SMALL_CORPUS_TREES = 1000
_EVALUATIONS = 3


class Assembled(NamedTuple):
    """Dev F1 with the trained model and with the vote."""

    trained: float
    voted: float


def jackknife_corpus(
    folder: Path,
    config: Path,
    output: Path,
    *,
    folds: int = 0,
    steps: int = 0,
    head_rules: str = "",
    vectors: str = "",
    gpu_id: int = -1,
    restart: bool = False,
) -> Iterator[Progress]:
    """Each fold's parser makes as many passes over its trees as `steps` makes over them all."""
    corpus = read_corpus(folder)
    folds = folds or (2 if corpus.parts["train"] < _SMALL_CORPUS_TREES else 5)
    steps = max((steps or corpus.steps) * (folds - 1) // folds, 1)
    head_rules = head_rules or corpus.head_rules
    recipe = repr(
        [read_text(find_config(config)), corpus.lang, steps, load_head_rules(head_rules).to_lines()]
    )
    if vectors:
        recipe += str(checksum([Path(vectors)])) if Path(vectors).exists() else vectors
    use_device(gpu_id)
    documents, are_real = read_documents(part_path(folder, "train"), folds)
    if not are_real:
        warn(f"{folder} lists fewer documents than folds, so runs of sentences stand in for them.")
    dev = read_trees(part_path(folder, "dev"))

    def train_fold(trees: Sequence[Tree], work: Path) -> Language:
        sizes = {"train": len(trees), "dev": len(dev)}
        write_corpus(work, replace(corpus, parts=sizes), {"train": [list(trees)], "dev": [dev]})
        train_parser(
            work,
            config,
            work / "parser",
            steps=steps,
            head_rules=head_rules,
            vectors=vectors,
            gpu_id=gpu_id,
        )
        return load_pipeline(work / "parser" / "model-best")

    return jackknife(documents, folds, output, train_fold, recipe=recipe, restart=restart)


def train_combiner(
    folder: Path, config: Path, candidates: Path, output: Path, *, steps: int = 0, gpu_id: int = -1
) -> None:
    """Train on `candidates/train`, by default for half of the corpus's parser steps."""
    corpus = read_corpus(folder)
    steps = steps or max(corpus.steps // 2, 1)
    use_device(gpu_id)
    overrides = {
        "paths.train": str(candidates / "train"),
        "paths.dev": str(candidates / "dev"),
        "nlp.lang": corpus.lang,
        "vars.steps": steps,
        "vars.eval_frequency": max(steps // _EVALUATIONS, 1),
    }
    Run(Plan(config=config, overrides=overrides), output, restart=True).finish()


def assemble_pipeline(folder: Path, members: Path, combiner: Path, output: Path) -> Assembled:
    """Save the members followed by the trained combiner, set to vote if that is better on dev.

    A combiner that `members` already has gives way, and lends the vote its settings.
    """
    golds = read_trees(part_path(folder, "dev"))
    require_room_for_pipeline(output)
    nlp, trained = load_pipeline(members), load_pipeline(combiner)
    if _COMBINER not in trained.pipe_names or not trained.get_pipe_config(_COMBINER).get("model"):
        raise NpcError(f"{combiner} has no trained {_COMBINER}. Give its training's model-best.")
    settings = trained.config.interpolate()["components"][_COMBINER]
    settings.pop("factory")
    vote = {"method": "vote"}
    if _COMBINER in nlp.pipe_names:
        vote |= {key: nlp.get_pipe_config(_COMBINER)[key] for key in ("weights", "threshold")}
        nlp.remove_pipe(_COMBINER)
    columns = run_members(nlp, golds)

    def install(config: dict) -> float:
        if _COMBINER in nlp.pipe_names:
            nlp.remove_pipe(_COMBINER)
        pipe = nlp.add_pipe(_COMBINER, config=config)
        assert isinstance(pipe, Combiner)
        pipe.from_disk(combiner / _COMBINER)
        if missing := [name for name in pipe.trained_on or () if name not in columns]:
            raise NpcError(
                f"{combiner} was trained on the member {missing[0]}, and {members} has only "
                f"{', '.join(columns)}. Give the pipeline whose candidates it was trained on."
            )
        names = [name for name in pipe.members if name in columns] or list(columns)
        rows = list(zip(*(columns[name] for name in names)))
        trees = pipe.combine_rows(rows, [pipe.weight(name) for name in names])
        return score_trees(golds, (tree or Tree.flat(()) for tree in trees)).f1

    voted = install({**settings, **vote})
    scores = Assembled(install(settings), voted)
    if scores.voted > scores.trained:
        install({**settings, **vote})
    save_pipeline(nlp, output)
    return scores
