"""Turn a trained pipeline into weights that ship in the package."""

from pathlib import Path
from typing import Any, cast

from spacy_npc.components.combiner import Combiner
from spacy_npc.components.loading import load_pipeline
from spacy_npc.components.parser import ShiftReduceParser
from spacy_npc.errors import NpcError
from spacy_npc.models.compact_weights import shrink


def install_component(pipeline: Path, output: Path) -> None:
    """Save the pipeline's one component at a byte a weight, beside whatever `output` holds."""
    nlp = load_pipeline(pipeline)
    if len(nlp.pipeline) != 1:
        raise NpcError(f"{pipeline} has the components {nlp.pipe_names}. Give a pipeline of one.")
    name, pipe = cast(tuple[str, Any], nlp.pipeline[0])
    if isinstance(pipe, ShiftReduceParser):
        pipe.model_config = (
            pipe.model_config or nlp.config.interpolate()["components"][name]["model"]
        )
        pipe.is_tuned, pipe.whole_pairs = False, True
    if not isinstance(pipe, Combiner):  # which is too small to gain by it
        shrink(pipe.model)
    pipe.to_disk(output)
