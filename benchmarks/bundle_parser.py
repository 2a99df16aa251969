"""Make a trained parser the bundled one, in half precision.

python benchmarks/bundle_parser.py training/english/parser/model-best
"""

import sys

import spacy

from spacy_npc.pipeline.saving import BUNDLED_WEIGHTS
from spacy_npc.pipeline.torch_layer import shim_of

if __name__ == "__main__":
    nlp = spacy.load(sys.argv[1])
    parser = nlp.get_pipe("npc_parser")
    for layer in parser.model.walk():
        if layer.shims:
            shim_of(layer).round_to_half_precision()
    parser.to_disk(BUNDLED_WEIGHTS / f"{nlp.lang}_parser")
