import io
import json
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

REPOSITORY = Path(__file__).parent.parent
# What `pytest --quick` runs, under tests/, apart from tests that are slow or need ../shared.
QUICK = [
    "test_files.py",
    "test_fixtures.py",
    "test_formats.py",
    "trees",
    "scoring",
    "render",
    "corpora",
    "kernels",
    "parser",
    "combiner/forest",
    "batch/test_reading.py",
    "doc",
    "queries",
    "cli/test_app.py",
    "cli/test_parse.py",
    "cli/test_search.py",
    "cli/test_search_counts.py",
    "cli/test_measure.py",
    "test_stored.py",
]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run only the quick tests.")


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and collection_path.is_file():
        is_quick = any(collection_path.is_relative_to(REPOSITORY / "tests" / p) for p in QUICK)
        return None if is_quick else True
    return None


def pytest_collection_modifyitems(items, config):
    if config.getoption("quick"):
        slow = [each for each in items if "slow" in each.keywords or "shared" in each.fixturenames]
        config.hook.pytest_deselected(items=slow)
        items[:] = [each for each in items if each not in slow]


@pytest.fixture(scope="session")
def shared():
    """The folder of treebanks and other parsers' output that may lie beside the checkout."""
    folder = REPOSITORY.parent / "shared"
    if not (folder / "treebanks").is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `spacy-npc` in this process. Anything but a clean exit fails the test."""
    from spacy_npc.cli.app import main

    def run(*arguments, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "argv", ["spacy-npc", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        code = stop.value.code or 0
        return Result(1, out, err + code) if isinstance(code, str) else Result(code, out, err)

    return run


@pytest.fixture(scope="session")
def english():
    """The bare pipeline. Tests that change a pipeline make their own."""
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("npc_combiner")
    return nlp


@pytest.fixture(scope="session")
def _english():
    from spacy_npc.components.loading import load_pipeline

    return load_pipeline(None)


@pytest.fixture
def loaded(_english, monkeypatch):
    """The default pipeline, loaded once, which commands then get whatever they name."""
    monkeypatch.setattr("spacy_npc.components.loading.load_pipeline", lambda *_, **__: _english)
    return _english


@pytest.fixture
def no_pipeline(monkeypatch):
    def load(*_, **__):
        pytest.fail("a pipeline was loaded")

    monkeypatch.setattr("spacy_npc.components.loading.load_pipeline", load)


@pytest.fixture(scope="session")
def tiny_benepar(tmp_path_factory):
    """A benepar model folder with random weights, laid out as the published ones are."""
    pytest.importorskip("benepar", reason="needs the [benepar] extra")
    import spacy
    import tokenizers
    import torch
    import transformers
    from benepar.nkutil import HParams
    from benepar.parse_chart import ChartParser

    folder = tmp_path_factory.mktemp("models") / "tiny"
    characters = [chr(code) for code in range(33, 127)]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *characters, *(f"##{c}" for c in characters)]
    model = tokenizers.models.WordPiece({p: i for i, p in enumerate(pieces)}, unk_token="[UNK]")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    special = {f"{kind}_token": f"[{kind.upper()}]" for kind in ("pad", "unk", "cls", "sep")}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, model_max_length=512, **special
    ).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    transformers.BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **sizes).save_pretrained(
        folder
    )
    hparams = {
        "d_model": 16,
        "d_label_hidden": 8,
        "d_tag_hidden": 8,
        "use_chars_lstm": False,
        "use_pretrained": True,
        "use_encoder": False,
        "predict_tags": True,
        "tag_loss_scale": 1.0,
        "force_root_constituent": True,
    }
    config = {
        "tag_vocab": {"UNK": 0, "NN": 1, "VB": 2},
        "label_vocab": {"": 0, "NP": 1, "S": 2, "S::VP": 3, "NML": 4},
        "char_vocab": None,
    }
    spacy.blank("en")  # loads our entry points, without which benepar fails on transformers 5
    torch.manual_seed(0)
    parser = ChartParser(**config, hparams=HParams(**hparams), pretrained_model_path=str(folder))
    parser.f_label[-1].bias.data -= 0.2
    torch.save(parser.state_dict(), folder / "benepar_model.bin")
    saved = json.loads((folder / "config.json").read_text())
    saved["benepar"] = {**config, "hparams": hparams}
    (folder / "config.json").write_text(json.dumps(saved))
    return folder


@pytest.fixture(scope="session")
def _transformer(tiny_benepar, tmp_path_factory):
    import torch
    import transformers

    folder = shutil.copytree(tiny_benepar, tmp_path_factory.mktemp("models") / "transformer")
    config = transformers.AutoConfig.from_pretrained(folder, num_hidden_layers=2)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture
def transformer(_transformer, tmp_path):
    """The folder of a tiny BERT with random weights, which a test may change."""
    return shutil.copytree(_transformer, tmp_path / "transformer")


@pytest.fixture(scope="module")
def quick_tokenizers():
    """Leave out spaCy's special cases, which take most of the time that a pipeline needs to load.

    Do not mix it with a pipeline that outlives the module.
    """
    from spacy.util import get_lang_class

    with pytest.MonkeyPatch.context() as patch:
        for lang in ("en", "id", "xx"):
            patch.setattr(get_lang_class(lang).Defaults, "tokenizer_exceptions", {})
        yield
