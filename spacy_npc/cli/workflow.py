"""`spacy-npc workflow`: the steps that project.yml runs on a prepared corpus."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.corpora.corpus import read_corpus
from spacy_npc.files import write_versioned
from spacy_npc.scoring.reports import JSON_VERSION, format_table

CorpusFolder = Annotated[Path, typer.Argument(help="A folder that `spacy-npc prepare` wrote.")]
Pipeline = Annotated[Path, typer.Argument(help="A saved pipeline.")]
Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
Vectors = Annotated[str, typer.Option(help="A pipeline whose word vectors to use.")]
GpuId = Annotated[int, typer.Option(help="The GPU to use, or -1 for the CPU.")]

workflow = typer.Typer(
    help="The steps of project.yml, on a prepared corpus.\n\n"
    "Example: spacy-npc workflow train corpus/ptb configs/efficiency.cfg -o training/ptb/parser",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@workflow.command()
def train(
    corpus: CorpusFolder,
    config: Annotated[Path, typer.Argument(help="A config like configs/efficiency.cfg.")],
    output: Folder,
    steps: Annotated[int, typer.Option(min=0, help="Default: the corpus's own.")] = 0,
    head_rules: Annotated[str, typer.Option(help="en, zh or a file. Default: the corpus's.")] = "",
    vectors: Vectors = "",
    gpu_id: GpuId = -1,
) -> None:
    """Train with the corpus's language, steps and head rules. Run it again to resume.

    Example: spacy-npc workflow train corpus/ptb configs/efficiency.cfg -o training/ptb/parser
    """
    from spacy_npc.training.workflow import train_parser

    train_parser(
        corpus, config, output, steps=steps, head_rules=head_rules, vectors=vectors, gpu_id=gpu_id
    )


@workflow.command()
def tune(corpus: CorpusFolder, parser: Pipeline, output: Folder, gpu_id: GpuId = -1) -> None:
    """Add a combiner to a trained parser, tuned on the dev trees.

    Example: spacy-npc workflow tune corpus/ptb training/ptb/parser/model-best -o pipeline
    """
    from spacy_npc.components.devices import use_device
    from spacy_npc.training.workflow import tune_pipeline

    use_device(gpu_id)
    tuned, alone = tune_pipeline(corpus, parser, output)
    print(f"Saved {output}, with the threshold {tuned.threshold}.")
    print(f"Dev F1: {tuned.f1:.2f} with the combiner, {alone:.2f} for the parser alone.")


@workflow.command()
def evaluate(
    corpus: CorpusFolder,
    pipeline: Pipeline,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the scores here, as JSON.")
    ] = None,
    gpu_id: GpuId = -1,
) -> None:
    """Score a pipeline on the test trees, with gold tokens and its own tags.

    Example: spacy-npc workflow evaluate corpus/ptb pipeline -o metrics/ptb.json
    """
    from spacy_npc.components.devices import use_device
    from spacy_npc.training.workflow import score_pipeline

    described = read_corpus(corpus)
    use_device(gpu_id)
    scores = score_pipeline(corpus, pipeline)
    print(format_table(scores), end="", flush=True)
    print(described.note, file=sys.stderr)
    if output is not None:
        overall = scores.pop("test")
        record = {"corpus": described.name, "note": described.note, **overall, "parts": scores}
        write_versioned(output, JSON_VERSION, record)


@workflow.command()
def package(pipeline: Pipeline, output: Folder) -> None:
    """Run `spacy package` and build a wheel, without the network.

    Example: spacy-npc workflow package pipeline -o packages
    """
    from spacy.util import load_meta

    from spacy_npc.training.workflow import package_pipeline

    print(package_pipeline(pipeline, output), flush=True)
    print(load_meta(pipeline / "meta.json").get("description", ""), file=sys.stderr)


@workflow.command()
def install(pipeline: Pipeline, output: Folder) -> None:
    """Save a trained component as bundled weights, at a byte each.

    Example: spacy-npc workflow install training/fast/model-best -o spacy_npc/weights/en_fast
    """
    from spacy_npc.training.bundling import install_component

    install_component(pipeline, output)
