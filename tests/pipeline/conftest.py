import json
import shutil

import pytest
import spacy
import torch


@pytest.fixture(scope="session")
def english():
    """The bare pipeline. Tests that change a pipeline make their own."""
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_combiner")
    return nlp


@pytest.fixture(scope="session")
def tiny_benepar(tmp_path_factory):
    """A benepar model folder with random weights, laid out as the published ones are."""
    pytest.importorskip("benepar", reason="needs the [benepar] extra")
    import tokenizers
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


@pytest.fixture
def transformer(tiny_benepar, tmp_path):
    import transformers

    folder = shutil.copytree(tiny_benepar, tmp_path / "transformer")
    config = transformers.AutoConfig.from_pretrained(folder, num_hidden_layers=2)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder
