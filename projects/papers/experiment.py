"""Repeat the experiment of Yang et al. (2017): several combiners over the same members' trees.

`spacy project run paper-combiner` runs `collect`, trains the combiners, and then runs `compare`.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import spacy
import typer

from spacy_npc.cli.app import app as spacy_npc
from spacy_npc.cli.fit import Folder
from spacy_npc.cli.job_options import GpuId
from spacy_npc.cli.options import unquoted
from spacy_npc.components.devices import use_device
from spacy_npc.corpora.corpus import SPLITS, part_path, read_corpus
from spacy_npc.errors import NpcError
from spacy_npc.files import replacing_folder
from spacy_npc.training.candidates import GOLD_FILE, member_files, read_tree_files, write_candidates

REPARSING = "reparsing"

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)


def run(*arguments: object) -> None:
    """Run a command of `spacy-npc` in this process."""
    if status := spacy_npc(list(map(str, arguments)), standalone_mode=False):
        raise typer.Exit(status)


@app.command()
def collect(
    corpus: Path, members: Annotated[str, typer.Argument(callback=unquoted)], output: Folder
) -> None:
    """Make candidates for each split from MEMBERS/NAME/SPLIT.trees.

    Where the corpus has parts, such as `dev.masc`, a member may have those files instead.
    """
    parts = read_corpus(corpus).parts
    folders = sorted(file.parent for file in Path(members).glob("*/train.trees"))
    if not folders:
        raise NpcError(
            f"{members} has no member's trees. Give a folder with NAME/train.trees, NAME/dev.trees "
            "and NAME/test.trees for each parser (--vars.members in `spacy project run`)."
        )
    if any(
        each.name not in SPLITS or not (each / GOLD_FILE).is_file() for each in output.glob("*")
    ):
        raise NpcError(f"{output} holds something other than candidates. Choose another folder.")
    with replacing_folder(output) as new:
        for split in SPLITS:
            for folder in folders:
                pieces = [part for part in parts if part.startswith(f"{split}.")]
                if part_path(folder, split).is_file() or not pieces:
                    pieces = [split]
                golds, trees = [], []
                for piece in pieces:
                    files = {folder.name: part_path(folder, piece)}
                    gold, columns = read_tree_files(part_path(corpus, piece), files)
                    golds += gold
                    trees += columns[folder.name]
                write_candidates(new / split, golds, {folder.name: trees}, {})
    print(f"{output}: {', '.join(folder.name for folder in folders)}")


@app.command()
def compare(
    candidates: Path,
    output: Folder,
    model: Annotated[list[str], typer.Option(metavar="NAME=PIPELINE", help="Repeatable.")],
    beam: Annotated[
        list[int] | None, typer.Option(min=1, help="Also run the first model at this width.")
    ] = None,
    gpu_id: GpuId = -1,
) -> None:
    """Run reparsing and trained combiners on dev and test, and report on each split."""
    use_device(gpu_id)
    members = {split: member_files(candidates / split) for split in ("dev", "test")}
    pipelines = dict(each.split("=", 1) for each in model)
    systems = {REPARSING: ["--method", "vote"]}
    systems |= {name: ["--model", path] for name, path in pipelines.items()}
    with tempfile.TemporaryDirectory() as scratch:
        first, path = next(iter(pipelines.items()))
        for width in beam or ():
            setting = {"components.npc_combiner.model.beam_width": width}
            spacy.load(path, config=setting).to_disk(narrowed := f"{scratch}/{width}")
            systems[f"{first}-beam-{width}"] = ["--model", narrowed]
        tuned = {}
        for name, options in systems.items():
            # A sequence combiner has no use for weights, but where it leaves a sentence to a vote.
            if name == REPARSING or not is_sequence_combiner(options[1]):
                tuned[name] = tune(candidates / "dev", options, Path(scratch, "tuned.json"))
            for split, files in members.items():
                settings = [*options, *tuned.get(name, tuned[REPARSING])]
                run("combine", *files.values(), *settings, "-o", output / split / f"{name}.trees")
                print(f"Combined {split} with {name}.", file=sys.stderr)
    for split, files in members.items():
        run(
            "report",
            candidates / split / GOLD_FILE,
            *(f"--member={name}={file}" for name, file in files.items()),
            *(f"--combined={name}={output / split / name}.trees" for name in systems),
            f"--html={output / split}.html",
            f"--json-file={output / split}.json",
            *([] if split == "test" else ["-o", output / f"{split}.txt"]),
        )


def is_sequence_combiner(pipeline: str) -> bool:
    config = spacy.util.load_config(Path(pipeline, "config.cfg"))
    return "SequenceCombiner" in config["components"]["npc_combiner"]["model"]["@architectures"]


def tune(dev: Path, options: list[str], file: Path) -> list[object]:
    """Return the options of `combine` that score best on the dev candidates."""
    run("tune", dev / GOLD_FILE, *member_files(dev).values(), *options, "--json", "-o", file)
    best = json.loads(file.read_bytes())
    return ["--weights", ",".join(map(str, best["weights"])), "--threshold", best["threshold"]]


if __name__ == "__main__":
    try:
        app()
    except NpcError as error:
        sys.exit(f"error: {error}")
