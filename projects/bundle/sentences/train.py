"""Train a language's bundled sentence model. A run that is stopped goes on from its checkpoint.

    python sentences/train.py en WEIGHTS --ewt EWT --courts COURTS
    python sentences/train.py zh WEIGHTS

It reads the prepared corpora in `corpus/`, keeps its work in `training/`, and saves the model in
WEIGHTS/LANG_sentences. The other languages start from the English model that is installed.
"""

import argparse
import random
import re
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import sources
import spacy
import torch
from sources import CUT, UNKNOWN, Piece
from thinc.api import Model
from torch.nn import functional
from variation import Sample, Writer, chance

from spacy_npc.components.saving import SavedFiles, settings_file
from spacy_npc.components.sentences import FORMAT_VERSION
from spacy_npc.models.compact_weights import shrink
from spacy_npc.models.sentences import BLANK_LINE, LINE_BREAK, Reading, build_sentence_model, read
from spacy_npc.models.torch_layer import ModuleShim, cpu_has_bfloat16, shim_of, shims_in
from spacy_npc.models.word_encoder import WordEncoder

# Another language starts from the English network, with fewer words.
OTHER_SIZES = {"max_words": 8000, "max_spellings": 4000, "dropout": 0.2}
# Each genre's share of the samples, and the chance that one of them is bare.
GENRES = {
    "chat": (16, 0.6),
    "fiction": (8, 0.35),
    "wikipedia": (5, 0.3),
    "news": (3, 0.35),
    "reviews": (5, 0.55),
    "sentences": (4, 0.5),
    "questions": (1, 0.3),
    "terms": (2, 0.1),
    "recipes": (2, 0.2),
}
STEPS = {"en": 6750, "zh": 600}
BATCH_UNITS, LONGEST, RATE = 3000, 260, 3e-3
# The log-odds that a cut needs. The network learns to subtract them, so that it cuts above 0.
AFTER_STOP, AT_LINE, AT_BLANK_LINE, ELSEWHERE, IN_BARE_TEXT = -0.7, -0.3, -1.2, 1.0, -0.95


class Source(NamedTuple):
    pieces: list[Piece]
    share: float
    bare: float
    oddity: float = 1.0


class Lesson(NamedTuple):
    reading: Reading
    answers: np.ndarray  # 1 at a sentence's start, and -1 where it is not known
    thresholds: np.ndarray


def english(corpus: Path, ewt: Path, courts: Path) -> tuple[list[Source], Writer]:
    masc = sources.trees_in([corpus / "everyday/train.trees", corpus / "english/train.masc.trees"])
    craft = sources.trees_in([corpus / "english/train.craft.trees", corpus / "english/extra.trees"])
    web = [sources.read_conllu([file]) for file in sources.ewt_files(ewt, held_out=False)]
    decisions = sources.decisions(courts, held_out=False)
    found = [
        Source([piece for each in web for piece in each], 13, 0.45, 0.5),
        Source(sources.tree_pieces(masc, "en"), 20, 0.4),
        # Most texts on the web are short, and the few long ones would outweigh them.
        Source([piece for each in web if len(each) < 30 for piece in each], 8, 0.35, 0.4),
        Source(sources.tree_pieces(craft, "en"), 4, 0.05),
        Source(
            [piece for each in decisions for piece in sources.decision_pieces(*each)], 8, 0.03, 0.3
        ),
    ]
    texts = {genre: (corpus / f"text/{genre}.txt").read_text("utf-8") for genre in GENRES}
    abbreviations = sources.abbreviations_in(" ".join(texts.values()))
    for genre, text in texts.items():
        pieces = sources.unlabelled_pieces(text.splitlines(), abbreviations)
        found.append(Source(pieces, *GENRES[genre]))
    return found, Writer("en", masc, found[0].pieces + found[1].pieces)


def from_treebank(lang: str, corpus: Path) -> tuple[list[Source], Writer]:
    trees = sources.trees_in([corpus / sources.TREEBANKS[lang] / "train.trees"])
    pieces = sources.tree_pieces(trees, lang)
    if lang == "zh":  # where many trees hold several sentences
        pieces = [part for piece in pieces for part in sources.chinese_sentences(piece)]
    found = [Source(pieces, 3, 0.08, 1.5), Source(sources.first_clauses(pieces), 1, 0.02, 1.5)]
    return found, Writer(lang, trees, pieces)


def lesson_of(sample: Sample) -> Lesson:
    text = sample.text.replace(CUT, "").replace(UNKNOWN, "")
    reading = read(text)
    answers = np.zeros(len(reading.units) + 1, np.float32)
    for count, mark in enumerate(re.finditer(f"[{CUT}{UNKNOWN}]", sample.text)):
        answers[reading.offsets.searchsorted(mark.start() - count)] = 1 if mark[0] == CUT else -1
    answers[0] = -1
    thresholds = np.full(len(reading.units), IN_BARE_TEXT if sample.is_bare else ELSEWHERE, "f")
    for stop in re.finditer(r"""[.!?。！？]["'”’)\]]*\s*(?=\S)""", text):
        thresholds[reading.offsets.searchsorted(stop.end()) :][:1] = AFTER_STOP
    thresholds[reading.layout[:, 0] == LINE_BREAK] = AT_LINE
    thresholds[reading.layout[:, 0] == BLANK_LINE] = AT_BLANK_LINE
    # A long text is read in windows, which start and end anywhere.
    start = random.randrange(20) if len(reading.units) > 80 and chance(0.2) else 0
    end = min(start + LONGEST, len(reading.units))
    answers[: start and start + 12] = -1
    return Lesson(reading.part(start, end), answers[start:end], thresholds[start:end])


def samples(found: Sequence[Source], writer: Writer) -> Iterator[Sample]:
    while True:
        for source in random.choices(found, [each.share for each in found], k=100):
            yield writer.sample(source.pieces, source.oddity, source.bare)


def batches(stream: Iterator[Sample]) -> Iterator[list[Lesson]]:
    """Batch lessons of about the same length, since padding costs as much as text."""
    while True:
        lessons = sorted(map(lesson_of, islice(stream, 2000)), key=lambda each: len(each.answers))
        pool: list[list[Lesson]] = [[]]
        for lesson in lessons:
            if len(lesson.answers) * len(pool[-1]) > BATCH_UNITS:
                pool.append([])
            pool[-1] += [lesson] * (len(lesson.answers) > 1)
        yield from random.sample(pool, len(pool))


@torch.no_grad()
def start_from_parser(network: torch.nn.Module, forms: Sequence[str]) -> None:
    """Start the words' embeddings from the `fast` parser's, which know their syntax."""
    parser = spacy.blank("en").add_pipe("npc_parser", config={"pretrained": "fast"})
    parser.ensure_weights()
    modules = (shim.module for shim in shims_in(parser.model))
    encoder = next(each for each in modules if isinstance(each, WordEncoder))
    encoder.layers = torch.nn.ModuleList()
    vectors = encoder([forms])
    vectors = vectors - vectors.mean(0)
    table = network.encoder.words.weight
    vectors = vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[: table.shape[1]].T
    table[1:] = 0.15 * vectors / vectors.std()


@torch.no_grad()
def start_from_english(shim: ModuleShim) -> None:
    """Take over the bundled English network, which knows layout, and the embeddings in common."""
    component = spacy.blank("en").add_pipe("npc_sentences")
    component.ensure_weights()
    english = shim_of(component.model)
    state, own = english.module.state_dict(), shim.module.state_dict()
    for table, listed in (("words", "forms"), ("spellings", "spellings")):
        name = f"encoder.{table}.weight"
        rows = {each: row for row, each in enumerate(english.cfg[listed], 1)}
        # Of words, only marks and numbers mean the same.
        kept = (each * (table == "spellings" or not each.isalpha()) for each in shim.cfg[listed])
        taken = state[name][[0, *(rows.get(each, 0) for each in kept)]]
        state[name] = taken + 0.3 * own[name]
    shim.module.load_state_dict(state)


def save(path: Path, step: int, network: torch.nn.Module, stepper: torch.optim.Optimizer) -> None:
    state = {"step": torch.tensor(step), **network.state_dict()}
    for name, parameter in network.named_parameters():
        state |= {f"{name}/{key}": value for key, value in stepper.state[parameter].items()}
    safetensors.torch.save_file(state, path.with_suffix(".new"))
    path.with_suffix(".new").replace(path)


def restore(path: Path, network: torch.nn.Module, stepper: torch.optim.Optimizer) -> int:
    state = safetensors.torch.load_file(path)
    for place in [place for place in state if "/" in place]:
        name, key = place.split("/")
        stepper.state[network.get_parameter(name)][key] = state.pop(place)
    step = int(state.pop("step"))
    network.load_state_dict(state)
    return step


def train(lang: str, found: Sequence[Source], writer: Writer, output: Path, steps: int) -> Model:
    random.seed(0), torch.manual_seed(0)
    model = build_sentence_model(**{} if lang == "en" else OTHER_SIZES)
    shim, start_file, checkpoint = shim_of(model), output / "start", output / "checkpoint"
    if start_file.exists():
        model.from_disk(start_file)
    else:
        # Words are counted in plain text, so that the model's list holds no broken ones.
        units = [unit for each in found for text, _ in each.pieces for unit in read(text).units]
        varied = (read(each.text).units for each in islice(samples(found, writer), 5000))
        model.initialize(X=units + [u for each in varied for u in each if not u[0].isalpha()])
        if lang == "en":
            start_from_parser(shim.module, list(shim.cfg["forms"]))
        else:
            start_from_english(shim)
        output.mkdir(parents=True, exist_ok=True)
        model.to_disk(start_file)
    network = shim.module.train()
    for layer in network.modules():
        if isinstance(layer, torch.nn.LSTM):  # ours stays in float32, for the sake of GPUs
            layer.__class__ = torch.nn.LSTM
    words = network.encoder.words.weight
    others = [each for each in network.parameters() if each is not words]
    share = 0.3 if lang == "en" else 2  # only the English embeddings start out knowing much
    groups = [
        {"params": others, "share": 1},
        {"params": [words], "share": share, "weight_decay": 0},
    ]
    stepper = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.03, fused=True)
    done = restore(checkpoint, network, stepper) if checkpoint.exists() else 0
    random.seed(done)
    losses = []
    for step, batch in zip(range(done + 1, steps + 1), batches(samples(found, writer))):
        for group in stepper.param_groups:
            group["lr"] = RATE * group["share"] * min(step / 40, 1, 2.5 * (1.005 - step / steps))
        readings, *arrays = zip(*batch)
        answers, thresholds = (torch.from_numpy(np.concatenate(each)) for each in arrays)
        with torch.autocast("cpu", torch.bfloat16, enabled=cpu_has_bfloat16()):
            scores = network(readings).float()
        loss = functional.binary_cross_entropy_with_logits(
            scores + thresholds, answers.clamp(min=0), (answers >= 0).float(), reduction="sum"
        )
        (loss / BATCH_UNITS).backward()
        torch.nn.utils.clip_grad_norm_(others, 0.2)
        stepper.step()
        stepper.zero_grad()
        losses.append(loss.item() / BATCH_UNITS)
        if step % 250 == 0 or step == steps:
            save(checkpoint, step, network, stepper)
            print(f"step {step}: loss {np.mean(losses[-250:]):.5f}, {time.process_time():.0f} s")
    shrink(model)
    return model


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("lang", choices=["en", *sources.TREEBANKS])
    options.add_argument("weights", type=Path)
    options.add_argument("--corpus", type=Path, default=Path("corpus"))
    options.add_argument("--ewt", type=Path, help="the .conllu documents of EWT's train part")
    options.add_argument("--courts", type=Path, help="the .json files of the court decisions")
    options.add_argument("--steps", type=int)
    args = options.parse_args()
    if args.lang != "en":
        found, writer = from_treebank(args.lang, args.corpus)
    elif args.ewt and args.courts:
        found, writer = english(args.corpus, args.ewt, args.courts)
    else:
        options.error("English needs --ewt and --courts")
    torch.set_flush_denormal(True)
    name, steps = f"{args.lang}_sentences", args.steps or STEPS.get(args.lang, 200)
    model = train(args.lang, found, writer, Path("training", name), steps)
    component = spacy.blank(args.lang).add_pipe("npc_sentences")
    component.from_files(
        SavedFiles({**settings_file(FORMAT_VERSION), "model": model.to_bytes()}, name)
    )
    component.to_disk(args.weights / name)


if __name__ == "__main__":
    main()
