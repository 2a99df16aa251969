"""Every model trains in mixed precision, and on a GPU where there is one."""

from contextlib import nullcontext

import pytest
import spacy
import torch
from thinc.api import Adam, fix_random_seed, use_ops
from thinc.compat import has_cupy_gpu

from spacy_npc.pipeline import torch_layer
from spacy_npc.pipeline.corpus import example_of
from tests.pipeline import test_encoders as encoders
from tests.pipeline import test_trainable_combiner as combiners
from tests.pipeline.test_parser import MODELS

CHART = {"@architectures": "spacy_npc.ChartCombiner.v1", "lstm_width": 8, "reader_share": 0.5}
KINDS = ["recurrent", "feed-forward", "tok2vec", "transformer", "sequence", "chart"]


def build(kind, request):
    if kind in ("sequence", "chart"):
        nlp = combiners.pipeline(**({"model": CHART} if kind == "chart" else {}))
        nlp.initialize(lambda: combiners.examples(nlp))
        return nlp, combiners.examples
    if kind == "transformer":
        model = encoders.over_transformer(request.getfixturevalue("transformer"))
    else:
        tok2vec = encoders.over_tok2vec(encoders.TOK2VEC)
        model = {"feed-forward": encoders.FEED_FORWARD, "tok2vec": tok2vec, **MODELS}[kind]
    nlp = encoders.trained(model, steps=0)
    return nlp, lambda nlp: [example_of(nlp, tree) for tree in encoders.TREES]


def outputs(nlp, examples):
    return [str(doc._.parse[0]) for doc in nlp.pipe(each.predicted for each in examples(nlp))]


def bfloat16_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch_layer, "has_bfloat16", lambda device: True)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # it needs bfloat16 hardware
    return nullcontext()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "device",
    [
        bfloat16_on_the_cpu,
        pytest.param(
            lambda _: use_ops("cupy"),
            id="gpu",
            marks=pytest.mark.skipif(not has_cupy_gpu, reason="needs a GPU and CuPy"),
        ),
    ],
)
def test_it_learns_there_and_loads_on_the_cpu(device, kind, request, monkeypatch, tmp_path):
    fix_random_seed(0)
    with device(monkeypatch):
        nlp, examples = build(kind, request)
        optimizer, batch = Adam(0.1 if kind == "feed-forward" else 0.01), examples(nlp)
        losses = [sum(nlp.update(batch, sgd=optimizer).values()) for _ in range(20)]
        assert losses[-1] < 0.8 * losses[0]
        trees = outputs(nlp, examples)
        nlp.to_disk(tmp_path / "saved")
    assert outputs(spacy.load(tmp_path / "saved"), examples) == trees
