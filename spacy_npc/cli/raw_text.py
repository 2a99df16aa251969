"""What training takes from unlabelled text: `label`, `vectors` and `transformer-vectors`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_npc.batch.job import Job
from spacy_npc.bundled import DEFAULT_PARSER
from spacy_npc.cli.options import Encoding, Pretrained, Restart
from spacy_npc.cli.workflow import Folder, GpuId
from spacy_npc.errors import NpcError, warn

if TYPE_CHECKING:
    from spacy.language import Language

_NAME_TEXT = "Give files or folders of text (--vars.text in `spacy project run`)."

# Text, not paths, since project.yml passes an empty one for none.
Texts = Annotated[
    list[str], typer.Argument(help="Files, folders or globs of text, a paragraph a line.")
]


def label(
    texts: Texts,
    output: Folder,
    model: Annotated[
        str, typer.Option(help="A pipeline that parses. Default: the bundled English one.")
    ] = "",
    pretrained: Pretrained = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Keep trees whose phrases average this or more.")
    ] = 0.0,
    max_length: Annotated[int, typer.Option(min=1, help="Leave out longer sentences.")] = 100,
    draws: Annotated[
        int, typer.Option(min=1, help="Trees for each sentence, drawn from a parser's n-best.")
    ] = 1,
    share: Annotated[
        str, typer.Option(metavar="K/N", help="Do the Kth of N shares, beside other processes.")
    ] = "1/1",
    corpus: Annotated[
        Path | None, typer.Option(help="A prepared corpus, whose language the pipeline must have.")
    ] = None,
    encoding: Encoding = None,
    restart: Restart = False,
    gpu_id: GpuId = -1,
) -> None:
    """Parse raw text into model-labelled trees for `fit`. Run it again to resume.

    Example: spacy-npc label text/ --model teacher --min-confidence 0.8 -o parsed
    """
    from tqdm import tqdm

    from spacy_npc.components.combiner import Combiner
    from spacy_npc.components.devices import use_device
    from spacy_npc.components.loading import bundled_parser, load_pipeline
    from spacy_npc.corpora.corpus import read_corpus
    from spacy_npc.corpora.raw_text import read_paragraphs, text_files
    from spacy_npc.training.data import labelling

    numbers = re.fullmatch(r"(\d+)/(\d+)", share)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise NpcError(f"--share {share} is not a share. Write K/N with K from 1 to N, as in 1/2.")
    if not (files := text_files(texts)):
        raise NpcError(f"No text was named. {_NAME_TEXT}")
    total = sum(1 for _ in read_paragraphs(files, encoding))
    if not total:
        raise NpcError(f"{files[0]} holds no text. Give files with a paragraph a line.")
    use_device(gpu_id)
    if draws > 1 and not model:
        nlp = bundled_parser("en", pretrained or DEFAULT_PARSER)
    else:
        nlp = load_pipeline(model or None, pretrained)
    if draws > 1 and any(isinstance(pipe, Combiner) for _, pipe in nlp.pipeline):
        raise NpcError(
            f"The pipeline '{model}' has a combiner, which gives one tree for a sentence, so there "
            "is nothing to draw from. Name a parser alone, or leave out --draws."
        )
    if corpus and (lang := read_corpus(corpus).lang) != nlp.lang:
        raise NpcError(
            f"{corpus} is in '{lang}', and the pipeline parses '{nlp.lang}'. Name one for '{lang}' "
            "with --model (--vars.teacher in `spacy project run`)."
        )
    selection = labelling.Selection(
        min_confidence=min_confidence, max_length=max_length, draws=draws if draws > 1 else None
    )
    fingerprint = Job(print, model or None, pretrained).fingerprint()
    labelling.claim_folder(output, selection, files, fingerprint, encoding, restart)
    shards = labelling.label(
        nlp,
        read_paragraphs(files, encoding),
        output,
        selection,
        worker=int(numbers[1]) - 1,
        workers=int(numbers[2]),
    )
    parsed = kept = 0
    with tqdm(desc="Parsing", total=total, unit=" paragraphs", disable=None) as bar:
        for shard in shards:
            bar.update(shard.paragraphs)
            parsed, kept = parsed + shard.parsed, kept + shard.kept
    print(f"This run parsed {parsed:,} sentences, and kept {kept:,}.", file=sys.stderr)


def vectors(
    texts: Texts,
    output: Folder,
    lang: Annotated[
        str, typer.Option(help="For the tokenizer. Default: the corpus's, or en.")
    ] = "",
    width: Annotated[int, typer.Option(min=2)] = 300,
    epochs: Annotated[int, typer.Option(min=1)] = 5,
    min_count: Annotated[
        int, typer.Option(min=1, help="Rarer words share vectors by their shape.")
    ] = 3,
    sided: Annotated[
        bool,
        typer.Option(
            "--sided/--plain", help="Train half of each vector on neighbours by side, and spelling."
        ),
    ] = True,
    threads: Annotated[int, typer.Option(min=1, help="With more than 1, runs differ.")] = 1,
    corpus: Annotated[
        Path | None,
        typer.Option(help="A prepared corpus, whose train and extra sentences are text too."),
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Train word2vec vectors, and save them as a pipeline for configs/paper.cfg.

    Example: spacy-npc vectors text/ --corpus corpus/ptb -o vectors
    """
    from itertools import chain

    from spacy_npc.components.loading import blank_pipeline, require_room_for_pipeline
    from spacy_npc.corpora.corpus import part_path, read_corpus
    from spacy_npc.corpora.raw_text import read_paragraphs, text_files
    from spacy_npc.doc.building import doc_from_words
    from spacy_npc.doc.tokenising import tokenise
    from spacy_npc.training.data.vectors import train_vectors
    from spacy_npc.trees.reading import read_trees

    require_room_for_pipeline(output)
    if not (files := text_files(texts)):
        warn(f"No text was named, so the vectors will be poor. {_NAME_TEXT}")
    described = read_corpus(corpus) if corpus else None
    lang = lang or (described.lang if described else "en")
    parts = [part for part in ("train", "extra") if described and part in described.parts]
    trees = (tree for part in parts if corpus for tree in read_trees(part_path(corpus, part)))
    nlp = blank_pipeline(lang)
    docs = chain(
        (doc_from_words(nlp.vocab, [tree.words]) for tree in trees),
        (tokenise(nlp, text) for text in read_paragraphs(files, encoding)),
    )
    saved = blank_pipeline(lang)  # without the strings of all that text
    train_vectors(
        docs,
        saved.vocab,
        width=width,
        epochs=epochs,
        min_count=min_count,
        sided=sided,
        threads=threads,
    )
    _save_vectors(saved, output)


def transformer_vectors(
    name: Annotated[str, typer.Argument(help="A model on the Hugging Face Hub, or a folder.")],
    output: Folder,
    lang: Annotated[str, typer.Option(help="The saved pipeline's language.")] = "en",
) -> None:
    """Save a transformer's embeddings of whole words as a pipeline with vectors.

    Example: spacy-npc transformer-vectors FacebookAI/roberta-base -o vectors
    """
    from spacy_npc.components.loading import blank_pipeline, require_room_for_pipeline
    from spacy_npc.training.data.vectors import take_transformer_vectors

    require_room_for_pipeline(output)
    nlp = blank_pipeline(lang)
    take_transformer_vectors(name, nlp.vocab)
    _save_vectors(nlp, output)


def _save_vectors(nlp: "Language", output: Path) -> None:
    from spacy_npc.components.loading import save_pipeline

    save_pipeline(nlp, output)
    print(f"{output}: {len(nlp.vocab.vectors):,} vectors of width {nlp.vocab.vectors_length}")
