"""`spacy-npc assemble` and `package`, which make a finished pipeline of trained parts."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.cli.fit import Folder
from spacy_npc.cli.job_options import GpuId
from spacy_npc.cli.options import Restart


def assemble(
    corpus: Annotated[Path, typer.Argument(help="A prepared corpus, whose dev trees decide.")],
    members: Annotated[Path, typer.Argument(help="A saved pipeline of one parser or more.")],
    combiner: Annotated[
        Path | None, typer.Argument(help="A saved pipeline with a trained combiner.")
    ] = None,
    *,
    output: Folder,
    restart: Restart = False,
    gpu_id: GpuId = -1,
) -> None:
    """Put a combiner after trained parsers: the trained one, or a tuned vote if that is better.

    Example: spacy-npc assemble corpus/ptb parser/model-best combiner/model-best -o pipeline
    """
    from spacy_npc.components.devices import use_device
    from spacy_npc.training import assembling

    use_device(gpu_id)
    scores = assembling.assemble(corpus, members, combiner, output, restart=restart)
    ways = {"trained": "with the trained combiner", "vote": "by voting"}
    print(f"Dev F1: {', '.join(f'{f1:.2f} {ways[name]}' for name, f1 in scores.items())}.")
    print(f"{output} combines {ways[max(scores, key=scores.__getitem__)]}.")


def package(
    pipeline: Annotated[Path, typer.Argument(help="A saved pipeline.")],
    output: Folder,
    name: Annotated[
        str | None, typer.Option(help="What follows the language in its name. Default: its own.")
    ] = None,
) -> None:
    """Build wheels of a pipeline and of spacy_npc, to install together, without the network.

    Example: spacy-npc package my-pipeline --name contracts -o packages
    """
    from spacy.util import load_meta

    from spacy_npc.training.packaging import build_wheels

    print(*build_wheels(pipeline, output, name), sep="\n", flush=True)
    description = load_meta(pipeline / "meta.json").get("description", "")
    print(f"Give both files to `pip install`. {description}", file=sys.stderr)
