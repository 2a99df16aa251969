"""`spacy-npc fit`, `config` and `fine-tune`, and the options that all training commands share."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_npc.bundled import find_config
from spacy_npc.cli.job_options import GpuId
from spacy_npc.cli.options import Encoding, Lang, Output, Pretrained, Restart, unquoted
from spacy_npc.cli.treebanks import SkipBroken
from spacy_npc.corpora.treebanks import TreebankReader
from spacy_npc.errors import NpcError
from spacy_npc.files import read_text, write_text

Config = Annotated[
    str, typer.Argument(callback=unquoted, help="A config file, or a bundled one's name.")
]
Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
HeadRules = Annotated[
    str, typer.Option(callback=unquoted, help="A bundled name, or a file. Default: the corpus's.")
]
Vectors = Annotated[
    str, typer.Option(callback=unquoted, help="A pipeline whose word vectors to use.")
]


def fit(
    config: Config,
    output: Folder,
    corpus: Annotated[
        Path | None,
        typer.Option(help="A prepared corpus. It gives the trees, language, head rules and steps."),
    ] = None,
    train: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH[=WEIGHT[,LIMIT][@MARK]]",
            help="A file or folder of trees. Repeat it to mix several.",
        ),
    ] = None,
    dev: Annotated[Path | None, typer.Option(help="The trees that choose model-best.")] = None,
    steps: Annotated[int, typer.Option(min=0, help="How many batches to train on.")] = 0,
    source: Annotated[
        str, typer.Option(help="Start from a saved pipeline, or a pretrained parser by name.")
    ] = "",
    vectors: Vectors = "",
    head_rules: HeadRules = "",
    augment: Annotated[
        bool, typer.Option(help="Vary case, final stops and tokens as in everyday text.")
    ] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a setting of the config."),
    ] = None,
    restart: Restart = False,
    workers: Annotated[
        int, typer.Option(min=0, help="Processes that prepare batches, to keep a GPU busy.")
    ] = 0,
    gpu_id: GpuId = -1,
) -> None:
    """Train from a config. Run it again to resume.

    What no option gives comes from the corpus, or else from the config. Dev trees that lie in a
    prepared corpus bring its language and head rules.

    \b
    Examples:
      spacy-npc fit efficiency --corpus corpus/english -o trained
      spacy-npc fit efficiency --train gold.trees=3 --train parsed=1,50000 \\
          --dev dev.trees --source trained/model-best --set vars.rate=0.001 -o tuned
    """
    from spacy_npc.components.devices import use_device
    from spacy_npc.training import loop
    from spacy_npc.training.mixture import Source
    from spacy_npc.training.plans import Plan

    plan = Plan(
        config=config,
        corpus=corpus,
        sources=[Source.parse(each) for each in train or ()],
        dev=dev,
        steps=steps,
        source=source,
        vectors=vectors,
        head_rules=head_rules,
        augment=augment,
        overrides=dict(map(_setting, settings or ())),
    )
    use_device(gpu_id)
    print(loop.fit(plan, output, restart=restart, workers=workers))


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or "." not in key:
        raise NpcError(f"--set {text} is not a setting. Write SECTION.KEY=VALUE: vars.steps=500.")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def write_config(
    name: Annotated[str, typer.Argument(help="Such as efficiency. A wrong one lists them all.")],
    output: Output = None,
) -> None:
    """Write out a bundled config, to edit or to give to `spacy train`.

    Example: spacy-npc config efficiency -o my.cfg
    """
    text = read_text(find_config(name))
    if output and output.exists():
        raise NpcError(f"{output} exists, and would be lost. Choose another name.")
    write_text(output, text)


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
    from spacy_npc.training.fine_tuning import job
    from spacy_npc.training.fine_tuning.outcome import summary

    if not math.isfinite(general):
        raise NpcError(f"--general is {general}. Give a number such as 0.5.")
    use_device(gpu_id)
    settings = job.Settings(
        model=model, pretrained=pretrained, lang=lang, steps=steps, general=general, seed=seed
    )
    reader = TreebankReader(encoding, skip_broken)
    print(summary(job.fine_tune(trees, dev or [], output, settings, reader, restart=restart)))
    print(f"The pipeline is in {output}.")
