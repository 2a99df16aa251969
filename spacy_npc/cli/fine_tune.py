"""`spacy-npc fine-tune`"""

import math
from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.cli.convert import SkipBroken
from spacy_npc.cli.options import Encoding, Lang, Pretrained, Restart
from spacy_npc.cli.workflow import GpuId
from spacy_npc.errors import NpcError


def fine_tune(
    trees: Annotated[list[Path], typer.Argument(help="Files or folders of bracketed trees.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The new pipeline's folder.")],
    dev: Annotated[
        list[Path] | None,
        typer.Option(metavar="TREES", help="The trees to score on. Default: 15% are held out."),
    ] = None,
    pretrained: Pretrained = None,
    lang: Lang = None,
    model: Annotated[
        str | None, typer.Option("--model", "-m", help="Start from a saved or installed pipeline.")
    ] = None,
    general: Annotated[
        float, typer.Option(min=0, help="Words of general English to mix in for each of yours.")
    ] = 1.0,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: to suit the trees.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For holding out and for training.")] = 0,
    skip_broken: SkipBroken = False,
    encoding: Encoding = None,
    restart: Restart = False,
    gpu_id: GpuId = -1,
) -> None:
    """Adapt a parser to your own trees, new labels included. Run it again to resume.

    It prints F1 before and after, and how far its trees for general English have moved.

    \b
    Examples:
      spacy-npc fine-tune corrected.trees -o my-pipeline
      spacy-npc fine-tune train/ --dev dev.trees --pretrained fast -o my-pipeline
    """

    from spacy_npc.components.devices import use_device
    from spacy_npc.corpora.treebanks import TreebankReader
    from spacy_npc.training.tuning.job import FineTuning, Settings
    from spacy_npc.training.tuning.outcome import summary

    if not math.isfinite(general):
        raise NpcError(f"--general is {general}. Give a number such as 0.5.")
    use_device(gpu_id)
    settings = Settings(
        model=model, pretrained=pretrained, lang=lang, steps=steps, general=general, seed=seed
    )
    job = FineTuning(trees, dev or [], output, settings, TreebankReader(encoding, skip_broken))
    print(summary(job.run(restart=restart)))
    print(f"The pipeline is in {output}.")
