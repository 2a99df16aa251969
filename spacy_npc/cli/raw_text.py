"""What training takes from unlabelled text: `label`, `vectors` and `transformer-vectors`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.batch.job import Job
from spacy_npc.batch.outputs import Tally
from spacy_npc.batch.reading import input_files
from spacy_npc.cli.fit import Folder
from spacy_npc.cli.job_options import GpuId, NProcess
from spacy_npc.cli.options import Encoding, Pretrained, Restart, unquoted
from spacy_npc.corpora.corpus import read_corpus
from spacy_npc.errors import NpcError, warn

_NAME_TEXT = "Give files or folders of text (--vars.text in `spacy project run`)."

Texts = Annotated[
    list[str], typer.Argument(help="Files, folders or globs of text, a paragraph a line.")
]


def _text_files(texts: list[str]) -> list[Path]:
    """List the files. project.yml passes an empty name for none."""
    named = [*filter(None, map(unquoted, texts))]
    files = input_files(named, None) if named else []
    for stream in (file for file in files if not file.is_file()):
        raise NpcError(f"{stream} is not a regular file. Save the text, and name that file.")
    return files


def label(
    texts: Texts,
    output: Folder,
    model: Annotated[
        str, typer.Option(callback=unquoted, help="A pipeline. Default: the bundled English one.")
    ] = "",
    pretrained: Pretrained = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Keep trees whose phrases average this or more.")
    ] = 0.0,
    max_length: Annotated[int, typer.Option(min=1, help="Leave out longer sentences.")] = 100,
    draws: Annotated[
        int, typer.Option(min=1, help="Trees for each sentence, drawn from its best few.")
    ] = 1,
    share: Annotated[
        str, typer.Option(metavar="K/N", help="Do only the Kth of N shares of the text.")
    ] = "1/1",
    corpus: Annotated[
        Path | None, typer.Option(help="A prepared corpus, whose language the pipeline must have.")
    ] = None,
    encoding: Encoding = None,
    restart: Restart = False,
    n_process: NProcess = 1,
    gpu_id: GpuId = -1,
) -> None:
    """Parse raw text into model-labelled trees for `fit`. Run it again to resume.

    Example: spacy-npc label text/ --model teacher --min-confidence 0.8 -o parsed
    """
    from spacy_npc.training import labelling

    numbers = re.fullmatch(r"(\d+)/(\d+)", share)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise NpcError(f"--share {share} is not a share. Write K/N with K from 1 to N, as in 1/2.")
    if not (files := _text_files(texts)):
        raise NpcError(f"No text was named. {_NAME_TEXT}")
    kept = labelling.Selection(min_confidence=min_confidence, max_length=max_length, draws=draws)
    teacher = Job(kept, model or None, pretrained, gpu_id=gpu_id)
    spoken = teacher.nlp.lang  # a teacher that cannot load must fail before work is discarded
    if corpus and (lang := read_corpus(corpus).lang) != spoken:
        raise NpcError(
            f"{corpus} is in '{lang}', and the pipeline parses '{spoken}'. Name one for '{lang}' "
            "with --model (--vars.teacher in `spacy project run`)."
        )
    part = int(numbers[1]), int(numbers[2])
    print(
        labelling.label(
            files,
            teacher,
            output,
            share=part,
            n_process=n_process,
            encoding=encoding,
            restart=restart,
        )
    )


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
    restart: Restart = False,
) -> None:
    """Train word2vec vectors, and save them as a pipeline for configs/paper.cfg.

    Example: spacy-npc vectors text/ --corpus corpus/ptb -o vectors
    """
    from spacy_npc.training.vectors import Settings, train_vectors

    if not (files := _text_files(texts)):
        warn(f"No text was named, so the vectors will be poor. {_NAME_TEXT}")
    lang = lang or (read_corpus(corpus).lang if corpus else "en")
    settings = Settings(lang, width, epochs, min_count, sided, encoding)
    with Tally(output) as tally:
        n = train_vectors(files, corpus, output, settings, tally, threads=threads, restart=restart)
        print(f"{output}: {n:,} vectors of width {width}")


def transformer_vectors(
    name: Annotated[str, typer.Argument(help="A model on the Hugging Face Hub, or a folder.")],
    output: Folder,
    lang: Annotated[str, typer.Option(help="The saved pipeline's language.")] = "en",
    restart: Restart = False,
) -> None:
    """Save a transformer's embeddings of whole words as a pipeline with vectors.

    Example: spacy-npc transformer-vectors FacebookAI/roberta-base -o vectors
    """
    from spacy_npc.training.vectors import take_transformer_vectors

    count = take_transformer_vectors(name, lang, output, restart=restart)
    print(f"{output}: {count:,} vectors")
