"""`spacy-npc candidates` and `jackknife`, which make what a combiner trains on."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.bundled import DEFAULT_LANGUAGE
from spacy_npc.cli.fit import Config, Folder, HeadRules, Vectors
from spacy_npc.cli.job_options import GpuId
from spacy_npc.cli.named_files import name_files
from spacy_npc.cli.options import Encoding, Restart
from spacy_npc.errors import NpcError
from spacy_npc.files import require_apart


def candidates(
    gold: Annotated[str, typer.Argument(help="Gold trees that no member trained on; - is stdin.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write or add to.")],
    members: Annotated[
        list[str] | None,
        typer.Option(
            "--member", metavar="[NAME=]TREES", help="A parser's trees of them. May be repeated."
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="PIPELINE", help="Run this pipeline's members on them.")
    ] = None,
    pretrained: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run this bundled parser on them. May be repeated."),
    ] = None,
    lang: Annotated[
        str, typer.Option(metavar="CODE", help="The language of the bundled parsers.")
    ] = DEFAULT_LANGUAGE,
    gpu_id: GpuId = -1,
    encoding: Encoding = None,
) -> None:
    """Collect members' parses of gold sentences, to train a combiner on.

    \b
    Example:
      spacy-npc candidates dev.trees -o candidates/dev \\
        --member berkeley=berkeley.trees --model training/parser/model-best
    """
    if not members and model is None and not pretrained:
        raise NpcError("No member was given. Add --member NAME=TREES or --model PIPELINE.")

    from spacy_npc.components.devices import use_device
    from spacy_npc.components.loading import bundled_parser, load_pipeline
    from spacy_npc.training.candidates import (
        TREES_SUFFIX,
        read_tree_files,
        run_members,
        write_candidates,
    )

    files = name_files(members or [])
    require_apart(files.values(), *(output / f"{name}{TREES_SUFFIX}" for name in files))
    golds, trees = read_tree_files(gold, files, encoding)
    analyses = {}
    use_device(gpu_id)
    if model is not None:
        analyses = run_members(load_pipeline(model), golds)
    for name in pretrained or ():
        # Each member has one strength, so the languages' parsers must not share a name.
        member = name if lang == DEFAULT_LANGUAGE else f"{lang}-{name}"
        (analyses[member],) = run_members(bundled_parser(lang, name), golds).values()
    write_candidates(output, golds, trees, analyses)
    print(f"{output}: {len(golds):,} sentences from {', '.join([*trees, *analyses])}")


def jackknife(
    corpus: Annotated[Path, typer.Argument(help="A folder that `spacy-npc prepare` wrote.")],
    config: Config,
    output: Folder,
    folds: Annotated[int, typer.Option(min=0, help="Default: 5, or 2 under 1,000 trees.")] = 0,
    steps: Annotated[
        int, typer.Option(min=0, help="For a parser of all the trees. Default: the corpus's own.")
    ] = 0,
    head_rules: HeadRules = "",
    vectors: Vectors = "",
    restart: Restart = False,
    gpu_id: GpuId = -1,
) -> None:
    """Parse each fold of the training trees with a parser trained on the others.

    Run it again to resume.

    Example: spacy-npc jackknife corpus/ptb efficiency --folds 10 -o candidates/train
    """
    from spacy_npc.components.devices import use_device
    from spacy_npc.training.jackknife import jackknife
    from spacy_npc.training.plans import Plan

    use_device(gpu_id)
    plan = Plan(config=config, corpus=corpus, steps=steps, head_rules=head_rules, vectors=vectors)
    for folder, sentences, was_done in jackknife(plan, output, folds, restart=restart):
        print(f"{folder}: {sentences:,} sentences{' (already done)' * was_done}", flush=True)
