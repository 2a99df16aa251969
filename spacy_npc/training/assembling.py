"""Make a finished pipeline, by putting a combiner after trained parsers."""

from pathlib import Path
from typing import Any

from spacy_npc.about import __version__
from spacy_npc.bundled import NO_PARSER
from spacy_npc.combiner.tuning import tune
from spacy_npc.components.loading import load_pipeline
from spacy_npc.corpora.corpus import part_path, read_corpus
from spacy_npc.doc import storage
from spacy_npc.errors import NpcError
from spacy_npc.files import checksum
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.training.candidates import Row, make_example, run_members
from spacy_npc.training.resuming import digest, finished_meta, save_finished
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

_COMBINER = "npc_combiner"
_META_KEY = "npc_dev_f1"


def assemble(
    folder: Path, members: Path, trained: Path | None, output: Path, *, restart: bool = False
) -> dict[str, float]:
    """Save the members followed by a tuned vote, or by the `trained` combiner if it is as good.

    Returns the F1 of the "vote" and of the "trained" one, on the dev trees of the corpus `folder`.
    """
    corpus, dev = read_corpus(folder), part_path(folder, "dev")
    inputs = [path for path in (dev, members, trained) if path and path.exists()]
    for path in (each for each in inputs if each.resolve().is_relative_to(output.resolve())):
        raise NpcError(f"The result would replace {path}, its input. Choose another folder.")
    recipe = digest(corpus.name, members.name, checksum(inputs))
    if meta := finished_meta(output, recipe, restart):
        return meta[_META_KEY]
    nlp, golds = load_pipeline(members), read_trees(dev)
    combiners = {"trained": _trained_combiner(trained)} if trained else {}
    if _COMBINER in nlp.component_names:
        nlp.remove_pipe(_COMBINER)
    columns = run_members(nlp, golds)
    rows = list(zip(*columns.values()))
    weights, threshold, _ = tune(golds, rows)
    vote = {"method": "vote", "pretrained": NO_PARSER, "threshold": threshold}
    combiners["vote"] = {**vote, "weights": dict(zip(columns, weights))}, None

    def add(name: str) -> Any:
        config, saved = combiners[name]
        pipe: Any = nlp.add_pipe(_COMBINER, config=config)
        return pipe.from_bytes(saved) if saved else pipe

    scores = {}
    for name in combiners:
        candidates = (Row(gold, dict(zip(columns, row))) for gold, row in zip(golds, rows))
        docs = add(name).pipe(make_example(nlp.vocab, row).predicted for row in candidates)
        trees = (next((p.analysis.best for p in storage.read_all(d)), Tree.flat(())) for d in docs)
        scores[name] = score_trees(golds, trees).f1
        nlp.remove_pipe(_COMBINER)
    add(max(scores, key=scores.__getitem__))
    nlp.meta.update({_META_KEY: scores, "version": __version__})
    nlp.meta["name"] = f"npc_{corpus.name}".replace("-", "_")  # it becomes a Python package's
    nlp.meta["description"] = f"A constituency parser. {corpus.note}"
    save_finished(nlp, output, recipe)
    return scores


def _trained_combiner(pipeline: Path) -> tuple[dict[str, Any], bytes | None]:
    nlp = load_pipeline(pipeline)
    config = nlp.config.interpolate()["components"].get(_COMBINER, {})
    if not config.get("model"):
        raise NpcError(f"{pipeline} has no trained {_COMBINER}. Give its training's model-best.")
    pipe: Any = nlp.get_pipe(_COMBINER)
    return {key: value for key, value in config.items() if key != "factory"}, pipe.to_bytes()
