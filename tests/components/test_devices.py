"""Every model trains and parses in mixed precision, on mock GPUs, and on any real one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import spacy
import torch
from thinc.api import Adam, fix_random_seed, use_ops
from thinc.compat import has_cupy_gpu
from torch.nn.functional import scaled_dot_product_attention as attention

from spacy_npc import NpcError
from spacy_npc.components import devices
from spacy_npc.components.devices import gains_from_threads
from spacy_npc.models import torch_layer
from spacy_npc.training.readers import example_of
from tests.components import test_trainable_combiner as combiners
from tests.components.mock_gpu import mock_gpu
from tests.components.test_parser import MODELS
from tests.conftest import REPOSITORY
from tests.helpers import printed
from tests.models import test_encoders as encoders
from tests.models.test_bert import over_bert

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

CHART = {"@architectures": "spacy_npc.ChartCombiner.v1", "lstm_width": 8, "reader_share": 0.5}
FOREST = {"@architectures": "spacy_npc.ForestCombiner.v1"}
COMBINERS = {"sequence": {}, "chart": {"model": CHART}, "forest": {"model": FOREST}}
KINDS = ["recurrent", "feed-forward", "tok2vec", "transformer", "sequence", "chart"]
needs_a_gpu = pytest.mark.skipif(not has_cupy_gpu, reason="needs a GPU and CuPy")


def build(kind, request):
    if kind in COMBINERS:
        nlp = combiners.pipeline(**COMBINERS[kind])
        nlp.initialize(lambda: combiners.examples(nlp))
        return nlp, combiners.examples
    if kind == "transformer":
        model = encoders.over_transformer(request.getfixturevalue("transformer"))
    elif kind == "bert":
        model = over_bert(request.getfixturevalue("transformer"), adapter_rank=4)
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
            marks=needs_a_gpu,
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


MOCKS = ["mps", "cuda"]
TEXTS = {
    "en": "The manager often sends reports on Monday. I saw the man with the telescope.",
    "zh": "我们在学校学习中文。",
}


def bundled_output(name, **config):
    """The trees of a bundled parser under the bundled combiner, and any function tags."""
    lang, pretrained = name.split("_")
    nlp = spacy.blank(lang)
    nlp.add_pipe("npc_combiner", config={"pretrained": pretrained, **config})
    if lang == "en":
        nlp.add_pipe("npc_functions", config=config)
    try:
        parse = nlp(TEXTS[lang])._.parse
    except NpcError as error:
        if "cannot be downloaded" in str(error):
            pytest.skip(f"{name} needs its encoder from the Hugging Face Hub")
        raise
    return printed(parse), [node.functions for tree in parse for node in tree.walk()]


# An LSTM, a whole BERT, and adapters over a published one, which reads characters.
@pytest.mark.parametrize("name", ["en_fast", "en_balanced", "zh_accurate"])
def test_every_kind_of_bundled_model_gives_the_cpus_trees_on_a_gpu(name):
    expected = bundled_output(name, precision="float32")
    for kind in MOCKS:
        with mock_gpu(kind) as gpu:
            assert bundled_output(name, precision="float32") == expected
        is_lstm_on_a_mac = name == "en_fast" and kind == "mps"
        assert ("linear" in gpu.operations) != is_lstm_on_a_mac
    if has_cupy_gpu:
        with use_ops("cupy"):
            assert bundled_output(name) == expected


@pytest.mark.parametrize("mock", MOCKS)
@pytest.mark.parametrize("kind", [*KINDS, "forest", "bert"])
def test_it_trains_on_a_mock_gpu_and_loads_on_the_cpu(kind, mock, request, tmp_path):
    fix_random_seed(0)
    with mock_gpu(mock):
        nlp, examples = build(kind, request)
        optimizer, batch = Adam(0.001), examples(nlp)
        losses = [sum(nlp.update(batch, sgd=optimizer).values()) for _ in range(2)]
        assert losses[0] != losses[1] > 0
        with nlp.use_params(optimizer.averages):
            assert len(outputs(nlp, examples)) == len(batch)
            nlp.to_disk(tmp_path / "saved")
    assert len(outputs(spacy.load(tmp_path / "saved"), examples)) == len(batch)


def test_benepar_runs_on_the_device_that_it_was_built_on_from_any_thread(tiny_benepar):
    def build():
        nlp = spacy.blank("en")
        nlp.add_pipe("npc_benepar", config={"model": str(tiny_benepar)})
        return nlp

    def parse(nlp):
        with gpu:
            return printed(nlp(TEXTS["en"])._.parse)

    with mock_gpu("mps") as gpu:
        on_a_mac = build()
    with ThreadPoolExecutor(1) as worker:
        found = worker.submit(parse, on_a_mac).result()
    assert "scaled_dot_product_attention" in gpu.operations and found == parse(build())


def test_the_mock_refuses_what_apples_gpu_does():
    with mock_gpu("mps"):
        table = torch.ones(2, 2).to("mps")
        for error, attempt in [
            (TypeError, table.double),
            (TypeError, table.numpy),
            (RuntimeError, lambda: table + torch.ones(2)),
            (NotImplementedError, lambda: table.index_copy_(0, table[0].long(), table)),
            (AssertionError, lambda: attention(table.T, table, table)),
            (NotImplementedError, lambda: torch.nn.functional.embedding_bag(table.long(), table)),
        ]:
            with pytest.raises(error):
                attempt()
        assert table.cpu().double().numpy().sum() == 4


@pytest.mark.parametrize(("pretrained", "in_threads"), [("balanced", False), ("fast", True)])
def test_on_a_mac_only_what_stays_on_the_cpu_runs_in_threads(pretrained, in_threads):
    with mock_gpu("mps"):
        parser = spacy.blank("en").add_pipe("npc_parser", config={"pretrained": pretrained})
        assert parser.ensure_weights() and gains_from_threads(parser.model) == in_threads


def test_a_device_that_refuses_a_model_is_blamed_and_not_the_weights(monkeypatch):
    def out_of_memory(*_):
        raise RuntimeError("MPS backend out of memory.")

    monkeypatch.setattr(torch.nn.Module, "to", out_of_memory)
    with mock_gpu("mps"), pytest.raises(NpcError, match="moved to mps") as error:
        bundled_output("en_balanced")
    assert "damaged" not in str(error.value)


def test_cupys_arrays_cross_by_the_protocol_and_never_as_a_bare_capsule():
    class CupyArray:
        """As in CuPy 14, whose `toDlpack` gives a capsule that older torch cannot read."""

        __dlpack__ = (values := np.ones(3, "f")).__dlpack__
        __dlpack_device__ = values.__dlpack_device__
        toDlpack = object

    assert torch_layer.as_tensor(CupyArray(), torch.device("cpu")).tolist() == [1, 1, 1]
    cupy_ops = SimpleNamespace(xp=SimpleNamespace(from_dlpack=type))
    with mock_gpu("cuda"):
        assert torch_layer.as_array(torch.ones(3).to("cuda"), cupy_ops) is torch.Tensor


def command(*arguments):
    """In a process of its own, since `require_gpu` lasts."""
    done = subprocess.run(
        [sys.executable, "-m", "spacy_npc", *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_a_gpu
def test_the_bundled_pipeline_gives_the_cpus_trees(tmp_path):
    (text := tmp_path / "text.txt").write_text("The assets are sold. Prices fell.")
    assert command("parse", text, "--gpu-id", 0) == command("parse", text)


@needs_a_gpu
def test_fit_trains_there_with_averages_for_the_cpu(tmp_path):
    trees, config = REPOSITORY / "assets/sample/dev.trees", REPOSITORY / "configs/efficiency.cfg"
    data = "--train", trees, "--dev", trees
    command("fit", config, *data, "--steps", 200, "--gpu-id", 0, "-o", tmp_path)
    nlp = spacy.load(tmp_path / "model-best")
    assert nlp.meta["performance"]["parse_f"] > 0.8
    assert nlp("Prices fell.")._.parse


@pytest.mark.parametrize("factory", ["npc_parser", "npc_combiner", "npc_functions", None])
def test_cupy_without_torchs_cuda_is_named_as_the_cause(factory, monkeypatch):
    monkeypatch.setattr(spacy, "require_gpu", lambda _: True)
    monkeypatch.setattr(torch_layer, "get_current_ops", lambda: SimpleNamespace(name="cupy"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    nlp = spacy.blank("en")
    with pytest.raises(NpcError, match=r"^spaCy is set to use a GPU.*torch has no CUDA"):
        nlp.add_pipe(factory)(nlp.make_doc("Run.")) if factory else devices.use_device(0)
