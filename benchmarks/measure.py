"""What a system's own process does for `parsers.py`."""

import resource
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from types import SimpleNamespace
from typing import Any

import numpy as np
import spacy
import torch

from spacy_npc.doc.building import doc_from_words
from spacy_npc.trees.tree import Tree

FIRST_SENTENCE = ("The", "assets", "are", "sold", ".")
Sentences = Sequence[tuple[str, ...]]
# From sentences to the seconds that they took, and their trees if the system gives any.
Run = Callable[[Sentences], tuple[float, list[Tree]]]

_system: Run


def run_pipeline(nlp: spacy.Language, sentences: Sentences) -> tuple[float, list[Tree]]:
    docs = [doc_from_words(nlp.vocab, [words]) for words in sentences]
    start = time.perf_counter()
    docs = list(nlp.pipe(docs))
    seconds = time.perf_counter() - start
    return seconds, [doc._.parse.analyses[0].best for doc in docs if doc._.parse]


def run_benepar(parser: Any, sentences: Sentences) -> tuple[float, list[Tree]]:
    from benepar.ptb_unescape import guess_space_after, ptb_unescape

    inputs = [
        SimpleNamespace(words=ptb_unescape(words), space_after=guess_space_after(words), tree=None)
        for words in map(list, sentences)
    ]
    start = time.perf_counter()
    outputs = parser.parse(inputs, return_compressed=True, subbatch_max_tokens=500)
    seconds = time.perf_counter() - start
    chains = parser.decoder.label_from_index
    return seconds, [
        Tree(
            words,
            tuple(parser.tag_from_index[tag] for tag in output.tags),
            tuple(
                (label, int(start), int(end))
                for start, end, chain in zip(output.starts, output.ends, output.labels)
                for label in chains[chain].split("::")
                if label
            ),
        )
        for words, output in zip(sentences, outputs)
    ]


def build(system: dict[str, Any]) -> Run:
    # Making any pipeline also lets benepar load on current transformers.
    nlp = spacy.load(system.get("load", "blank:en"), **system.get("options", {}))
    if "benepar" in system:
        from benepar.parse_chart import ChartParser

        return partial(run_benepar, ChartParser.from_trained(system["benepar"]))
    for factory, config in system.get("pipes", {}).items():
        nlp.add_pipe(factory, config=config)
    return partial(run_pipeline, nlp)


def start(system: dict[str, Any]) -> None:
    global _system
    _system = build(system)
    _system([FIRST_SENTENCE])


def parse(sentences: Sentences) -> tuple[float, list[Tree]]:
    return _system(sentences)


def parse_singly(sentences: Sentences) -> list[float]:
    return [_system([words])[0] for words in sentences]


def megabytes(usage: Any = None) -> float:
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@torch.no_grad()
def product_rates() -> dict[str, float]:
    """Billions of multiply-adds a second in one large product, at the best of ten tries."""
    from spacy_npc.kernels import products

    rows, depth, width = 240, 768, 1536
    values, linear = torch.randn(rows, depth), torch.nn.Linear(depth, width)
    inputs, in_bytes = values.numpy(), products.pack_bytes(linear.weight, linear.bias)
    torchs = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(linear))
    ways = {
        "8 bits": partial(products.project_bytes, inputs, in_bytes),
        "16 bits": partial(products.multiply, inputs, products.pack(linear.weight, linear.bias)),
        "torch's int8": partial(torchs, values),
        "torch's float32": partial(linear, values),
    }
    best = np.min([[_seconds(way) for way in ways.values()] for _ in range(10)], axis=0)
    return dict(zip(ways, rows * depth * width / best / 1e9))


@torch.no_grad()
def encoder_rate(name: str, sentences: Sentences) -> float:
    """Billions of useful multiply-adds a second, from words to their vectors: one for each weight
    of a layer that a word or piece goes through."""
    from spacy_npc.kernels.layers import batches_by_length
    from spacy_npc.models.torch_layer import shim_of

    nlp = spacy.blank("en")
    parser = nlp.add_pipe("npc_parser", config={"pretrained": name})
    run_pipeline(nlp, [FIRST_SENTENCE])
    encoder = next(
        shim_of(each).module for each in parser.model.walk(order="dfs_pre") if each.shims
    )
    layers, count = getattr(encoder, "bert", encoder).layers, sum(map(len, sentences))
    if hasattr(encoder, "splitter"):
        count = sum(len(piece) for words in sentences for piece in encoder.splitter.split(words))
        count += 2 * len(sentences)
    weights = sum(each.numel() for key, each in layers.named_parameters() if "weight" in key)
    batches = [[sentences[i] for i in each] for each in batches_by_length(map(len, sentences), 800)]
    seconds = median(_seconds(lambda: list(map(encoder, batches))) for _ in range(3))
    return weights * count / seconds / 1e9
