"""Save a trained component as weights that ship in the package, at a byte each.

Usage: python install.py PIPELINE FOLDER
"""

import shutil
import sys
from pathlib import Path

from spacy_npc.components.loading import load_pipeline
from spacy_npc.components.sentences import PART
from spacy_npc.errors import NpcError
from spacy_npc.models.compact_weights import shrink


def install_component(pipeline: Path, output: Path) -> None:
    """Save the pipeline's one component beside whatever `output` holds, such as its card."""
    nlp = load_pipeline(pipeline)
    if len(nlp.pipeline) != 1:
        raise NpcError(f"{pipeline} has the components {nlp.pipe_names}. Give a pipeline of one.")
    name, pipe = nlp.pipeline[0]
    config = nlp.config.interpolate()["components"][name]
    if config["factory"] == "npc_parser":
        pipe.model_config = pipe.model_config or config["model"]
        pipe.is_tuned, pipe.whole_pairs, pipe.strict_punctuation = False, True, True
    shrink(pipe.model)
    pipe.to_disk(output)
    shutil.rmtree(output / PART, ignore_errors=True)  # the sentence model is bundled apart


if __name__ == "__main__":
    install_component(*map(Path, sys.argv[1:]))
