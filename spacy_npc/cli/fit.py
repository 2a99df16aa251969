"""`spacy-npc fit` and `spacy-npc config`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_npc.bundled import find_config
from spacy_npc.cli.options import Restart
from spacy_npc.cli.workflow import Folder, GpuId, Vectors
from spacy_npc.errors import NpcError
from spacy_npc.files import read_text, write_text

_PARSER, _FUNCTIONS, _COMBINER = (
    f"initialize.components.npc_{name}" for name in ("parser", "functions", "combiner")
)


def fit(
    config: Annotated[Path, typer.Argument(help="A config file, or a bundled one's name.")],
    output: Folder,
    train: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH[=WEIGHT[,LIMIT][@MARK]]",
            help="A file or folder of trees. Repeat it to mix several. Default: the config's.",
        ),
    ] = None,
    dev: Annotated[
        Path | None, typer.Option(help="The trees that choose model-best. Default: the config's.")
    ] = None,
    steps: Annotated[int, typer.Option(min=0, help="Default: the config's.")] = 0,
    source: Annotated[
        str, typer.Option(help="Start from a saved pipeline, or a pretrained parser by name.")
    ] = "",
    vectors: Vectors = "",
    head_rules: Annotated[
        str, typer.Option(help="A bundled name, or a file. Default: the corpus's or the config's.")
    ] = "",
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
    """Train from a config, on its own corpus or a mixture of trees. Run it again to resume.

    If the dev trees lie in a prepared corpus, that gives the language and the head rules.

    \b
    Examples:
      spacy-npc fit efficiency --train parsed --dev dev.trees -o pre
      spacy-npc fit efficiency --train gold.trees=3 --train parsed=1,50000 \\
          --dev dev.trees --source pre/model-best --set vars.rate=0.001 -o tuned
    """

    import torch

    from spacy_npc.components.devices import use_device
    from spacy_npc.corpora.corpus import is_corpus, read_corpus
    from spacy_npc.training.data.mixture import Source
    from spacy_npc.training.loop import Run
    from spacy_npc.training.plans import Plan

    overrides: dict[str, Any] = {"paths.dev": str(dev)} if dev else {}
    text = read_text(find_config(config))
    trained = next((each for each in (_PARSER, _FUNCTIONS, _COMBINER) if f"[{each}]" in text), None)
    if dev and is_corpus(dev.parent):
        corpus = read_corpus(dev.parent)
        overrides["nlp.lang"] = corpus.lang
        if trained in (_PARSER, _FUNCTIONS):
            overrides[f"{trained}.head_rules"] = corpus.head_rules
    if head_rules:
        overrides[f"{trained or _PARSER}.head_rules"] = head_rules
    if steps:
        overrides["vars.steps"] = steps
    if source:
        overrides[f"{trained or _PARSER}.source"] = source
    if vectors:
        overrides["initialize.vectors"] = vectors
    overrides.update(map(_setting, settings or ()))
    use_device(gpu_id)
    sources = [Source.parse(each) for each in train or ()]
    plan = Plan(config=config, sources=sources, overrides=overrides, augment=augment)
    torch.set_flush_denormal(True)  # tiny gradients would otherwise slow a CPU severalfold
    try:
        print(Run(plan, output, restart=restart).finish(workers))
    finally:
        torch.set_flush_denormal(False)  # it changes the arithmetic of the whole thread


def write_config(
    name: Annotated[str, typer.Argument(help="Such as efficiency. A wrong one lists them all.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write.")
    ] = None,
) -> None:
    """Write out a bundled config, to edit or to give to `spacy train`.

    Example: spacy-npc config efficiency -o my.cfg
    """
    text = read_text(find_config(name))
    if output is None:
        print(text, end="")
    elif output.exists():
        raise NpcError(f"{output} exists, and would be lost. Choose another name.")
    else:
        write_text(output, text)


def _setting(text: str) -> tuple[str, Any]:
    import srsly

    key, equals, value = text.partition("=")
    if not equals or "." not in key:
        raise NpcError(f"--set {text} is not a setting. Write SECTION.KEY=VALUE: vars.steps=500.")
    try:
        return key, srsly.json_loads(value)
    except ValueError:
        return key, value
