import json
import shutil

import pytest
import spacy
import torch
from thinc.api import Adam, fix_random_seed
from tokenizers import Tokenizer, models, pre_tokenizers

from projects.bundle.install import install_component
from spacy_npc import NpcError
from spacy_npc.components.analysing import SOURCE_MARK
from spacy_npc.models.bert import Bert
from spacy_npc.models.bert_files import FOLDER_VARIABLE, PublishedBert
from spacy_npc.models.pieces import Splitter, without_added_spaces
from spacy_npc.models.torch_layer import shim_of
from tests.components.test_parser import GOLD, examples_of, overfit, parse_gold

pytestmark = pytest.mark.usefixtures("quick_tokenizers")


def over_bert(folder, **settings):
    encoder = {"@architectures": "spacy_npc.BertEncoder.v1", "name": str(folder)}
    encoder |= {"dropout": 0.0, "rate_factor": 1.0, **settings}
    return {"hidden_width": 32, "span_width": 16, "encoder": encoder}


def trees(nlp):
    return [str(doc._.parse[0]) for doc in parse_gold(nlp)]


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_it_computes_what_the_transformers_library_does(kind, tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=30, num_hidden_layers=2, initializer_range=0.5, **sizes
    )
    theirs = transformers.AutoModel.from_config(config).eval()
    theirs.save_pretrained(tmp_path)
    published = PublishedBert(str(tmp_path))
    ours = Bert(published.shape([0, 1], 20), marks=1, rank=2, dropout=0.1).eval()
    ours.load_state_dict(published.weights([0, 1], 20), strict=False)
    windows = [torch.tensor([5, 9, 7]), torch.arange(4, 24)]
    expected = torch.cat([theirs(each[None]).last_hidden_state[0] for each in windows])
    found = ours(torch.cat(windows), torch.zeros(23, dtype=torch.long), [3, 20])
    assert torch.allclose(found, expected, atol=1e-4)


def install_adapters(transformer, folder):
    """Train a parser with adapters, and install it as the bundled ones are."""
    nlp, _ = overfit(over_bert(transformer, adapter_rank=4))
    nlp.to_disk(folder / "trained")
    install_component(folder / "trained", folder / "weights")
    return folder / "weights"


@pytest.fixture(scope="module")
def _installed(_transformer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    return install_adapters(shutil.copytree(_transformer, folder / "transformer"), folder)


@pytest.fixture
def transformer(_transformer, _installed):
    """A fresh copy of the encoder, in the place that the adapters name."""
    shutil.rmtree(folder := _installed.with_name("transformer"), ignore_errors=True)
    return shutil.copytree(_transformer, folder)


@pytest.fixture
def adapted(_installed, transformer):
    return _installed


def load(weights):
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_parser").from_disk(weights)
    return nlp


def test_adapters_ship_without_their_encoder_which_a_saved_pipeline_holds(
    adapted, transformer, tmp_path, monkeypatch
):
    load(adapted).to_disk(tmp_path / "saved")
    moved = shutil.move(transformer, tmp_path / "moved")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert trees(spacy.load(tmp_path / "saved")) == GOLD
    with pytest.raises(NpcError, match=f"cannot be downloaded.*connection.*{FOLDER_VARIABLE}"):
        load(adapted)
    monkeypatch.setenv(FOLDER_VARIABLE, str(moved))
    assert trees(load(adapted)) == GOLD


def test_a_new_parser_can_start_from_anothers_adapters(adapted, transformer):
    trained = adapted.with_name("trained")

    def started(rank):
        nlp = spacy.blank("en")
        config = {"@architectures": "spacy_npc.ShiftReduceParser.v1"}
        config |= over_bert(transformer, adapter_rank=rank)
        parser = nlp.add_pipe("npc_parser", config={"model": config})
        parser.initialize(lambda: examples_of(GOLD), encoder_source=str(trained))
        return parser

    def adapter(parser):
        return shim_of(parser.model.layers[0].layers[0]).module.bert.layers[0].widen.up

    learned = adapter(spacy.load(trained).get_pipe("npc_parser"))
    assert learned.any() and torch.equal(adapter(started(4)), learned)
    with pytest.raises(NpcError, match="another kind of encoder"):
        started(2)


def test_another_encoder_of_the_same_shape_is_refused(adapted, transformer):
    from safetensors.torch import load_file, save_file

    weights = {
        name: each + 1 for name, each in load_file(transformer / "model.safetensors").items()
    }
    save_file(weights, transformer / "model.safetensors")
    with pytest.raises(NpcError, match="not the encoder that this parser was trained over"):
        load(adapted)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
@pytest.mark.parametrize("is_emptied", [True, False])
def test_a_damaged_file_of_the_encoder_is_named(adapted, transformer, name, is_emptied):
    data = (transformer / name).read_bytes()
    (transformer / name).write_bytes(b"" if is_emptied else data[:-100] + bytes(100))
    with pytest.raises(NpcError, match=f"{name} is damaged"):
        load(adapted)


def test_a_large_tokenizer_is_fetched_with_the_encoder_and_then_saved(
    transformer, tmp_path, monkeypatch
):
    monkeypatch.setattr("spacy_npc.models.bert_encoder._LARGEST_TOKENIZER", 0)
    weights = install_adapters(transformer, tmp_path)
    assert b"[CLS]" not in (weights / "model").read_bytes()
    load(weights).to_disk(tmp_path / "saved")
    (transformer / "tokenizer.json").write_text("")
    assert trees(spacy.load(tmp_path / "saved")) == GOLD
    with pytest.raises(NpcError, match=r"tokenizer\.json is damaged"):
        load(weights)


def test_one_folder_can_hold_several_encoders(adapted, transformer, tmp_path, monkeypatch):
    shutil.move(transformer, tmp_path / "encoders" / transformer.name)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "encoders"))
    assert trees(load(adapted)) == GOLD


def test_a_download_is_announced_with_its_size(monkeypatch, capsys):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    published = PublishedBert("nobody/nothing", files={"model.safetensors": (412_000_000, "")})
    vars(published)["_config"] = {"model_type": "bert"}
    with pytest.raises(NpcError):
        published.weights([0], 8)
    assert "nobody/nothing (412 MB)" in capsys.readouterr().err


def test_a_config_gets_defaults_and_relative_positions_are_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    assert PublishedBert(str(tmp_path)).shape([0], 8).norm_epsilon == 1e-12
    config = {"model_type": "bert", "position_embedding_type": "relative_key"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(NpcError, match="relative_key"):
        PublishedBert(str(tmp_path)).shape([0], 8)


def test_missing_layers_are_explained(transformer):
    with pytest.raises(NpcError, match="has 2 layers"):
        overfit(over_bert(transformer, layers=[0, 5]))


def test_sentencepiece_puts_no_space_before_a_comma():
    pieces = ["<unk>", "▁", "▁a", ",", "a"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    assert Splitter(without_added_spaces(tokenizer.to_str())).split(["a", ","]) == [[2], [3]]


def test_a_marked_source_teaches_its_conventions_to_the_mark_alone(transformer):
    plain, other = GOLD[0], GOLD[0].replace("(S ", "(FRAG ")
    examples = examples_of([plain, *[other] * 3])
    for example in examples[1:]:
        example.reference.user_data[SOURCE_MARK] = "¶"
    fix_random_seed(0)
    nlp = spacy.blank("en", vocab=examples[0].reference.vocab)
    nlp.add_pipe("npc_parser", config={"model": over_bert(transformer)})
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.01)
    for _ in range(60):
        nlp.update(examples, sgd=optimizer)
    assert plain != other and trees(nlp)[0] == plain


def test_a_pruned_encoder_is_narrower_keeps_its_trees_and_is_saved_so(transformer, tmp_path):
    nlp, _ = overfit(over_bert(transformer))
    parser = nlp.get_pipe("npc_parser")
    parser.to_disk(tmp_path / "whole")
    units = shim_of(parser.model.layers[0].layers[0]).module.bert.shape.inner_width // 2
    parser.initialize(lambda: examples_of(GOLD), source=str(tmp_path / "whole"), prune_to=units)
    nlp.to_disk(tmp_path / "pruned")
    loaded = spacy.load(tmp_path / "pruned")
    bert = shim_of(loaded.get_pipe("npc_parser").model.layers[0].layers[0]).module.bert
    assert [len(layer.widen.weight) for layer in bert.layers] == [units, units]
    assert trees(loaded) == GOLD
    with pytest.raises(NpcError, match="cannot be pruned"):
        parser.initialize(lambda: examples_of(GOLD), source=str(tmp_path / "whole"), prune_to=999)
