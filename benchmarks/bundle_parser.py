"""Make a trained parser the bundled one, in half precision.

python benchmarks/bundle_parser.py training/english/bundle/fine-tuned/model-best
"""

import sys

import spacy

from spacy_npc.paths import BUNDLED_WEIGHTS
from spacy_npc.pipeline.architectures import shrink

if __name__ == "__main__":
    nlp = spacy.load(sys.argv[1])
    parser = nlp.get_pipe("npc_parser")
    shrink(parser.model)
    parser.to_disk(BUNDLED_WEIGHTS / f"{nlp.lang}_parser")
