"""`spacy-npc jackknife`, and the steps of `spacy-npc workflow` that train and compare combiners."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.cli.named_files import name_files
from spacy_npc.cli.options import Restart
from spacy_npc.cli.report import report
from spacy_npc.cli.workflow import CorpusFolder, Folder, GpuId, Vectors
from spacy_npc.errors import NpcError
from spacy_npc.files import write_text
from spacy_npc.trees.tree import FAILED_PARSE, format_tree

Candidates = Annotated[Path, typer.Argument(help="A folder with candidates for each split.")]


def jackknife(
    corpus: CorpusFolder,
    config: Annotated[Path, typer.Argument(help="A config like configs/efficiency.cfg.")],
    output: Folder,
    folds: Annotated[int, typer.Option(min=0, help="Default: 5, or 2 under 1,000 trees.")] = 0,
    steps: Annotated[
        int, typer.Option(min=0, help="For a parser of all the trees. Default: the corpus's own.")
    ] = 0,
    head_rules: Annotated[str, typer.Option(help="en, zh or a file. Default: the corpus's.")] = "",
    vectors: Vectors = "",
    restart: Restart = False,
    gpu_id: GpuId = -1,
) -> None:
    """Parse each fold of the training trees with a parser trained on the others.

    Run it again after an interruption, and it goes on from the last finished fold.

    \b
    Example:
      spacy-npc jackknife corpus/ptb configs/efficiency.cfg --folds 10 -o candidates/train
    """
    from spacy_npc.training.combiner_workflow import jackknife_corpus

    results = sys.stdout
    with redirect_stdout(sys.stderr):  # spaCy's tables are progress here
        for folder, sentences, was_done in jackknife_corpus(
            corpus,
            config,
            output,
            folds=folds,
            steps=steps,
            head_rules=head_rules,
            vectors=vectors,
            gpu_id=gpu_id,
            restart=restart,
        ):
            note = " (already done)" if was_done else ""
            print(f"{folder}: {sentences:,} sentences{note}", file=results, flush=True)


def train_combiner(
    corpus: CorpusFolder,
    config: Annotated[Path, typer.Argument(help="A config like configs/combiner_sequence.cfg.")],
    candidates: Candidates,
    output: Folder,
    steps: Annotated[int, typer.Option(min=0, help="Default: half the corpus's own.")] = 0,
    gpu_id: GpuId = -1,
) -> None:
    """Train a combiner on candidates, with the corpus's language.

    \b
    Example:
      spacy-npc workflow train-combiner corpus/ptb configs/combiner_chart.cfg candidates -o combiner
    """
    from spacy_npc.training import combiner_workflow

    combiner_workflow.train_combiner(corpus, config, candidates, output, steps=steps, gpu_id=gpu_id)


def assemble(
    corpus: CorpusFolder,
    members: Annotated[Path, typer.Argument(help="A saved pipeline of the members.")],
    combiner: Annotated[Path, typer.Argument(help="A saved pipeline with a trained combiner.")],
    output: Folder,
    gpu_id: GpuId = -1,
) -> None:
    """Put a trained combiner after its members. It is set to vote if that is better on dev.

    \b
    Example:
      spacy-npc workflow assemble corpus/ptb parser/model-best combiner/model-best -o pipeline
    """
    from spacy_npc.components.devices import use_device
    from spacy_npc.training.combiner_workflow import assemble_pipeline

    use_device(gpu_id)
    trained, voted = assemble_pipeline(corpus, members, combiner, output)
    print(f"Dev F1: {trained:.2f} with the trained combiner, {voted:.2f} by voting.")
    print(f"Saved {output}, set to {'vote' if voted > trained else 'use the trained combiner'}.")


def collect(
    corpus: CorpusFolder,
    members: Annotated[Path, typer.Argument(help="NAME/{train,dev,test}.trees for each parser.")],
    output: Folder,
) -> None:
    """Make candidates for train, dev and test from other parsers' tree files.

    Example: spacy-npc workflow collect corpus/ptb members -o candidates
    """
    from spacy_npc.training.experiment import collect_members

    print(f"{output}: {', '.join(collect_members(corpus, members, output))}")


def compare(
    candidates: Candidates,
    output: Folder,
    models: Annotated[
        list[str], typer.Option("--model", metavar="NAME=PIPELINE", help="A combiner. Repeatable.")
    ],
    beams: Annotated[
        list[int] | None,
        typer.Option("--beam", min=1, help="Also run the first model at this width. Repeatable."),
    ] = None,
    gpu_id: GpuId = -1,
) -> None:
    """Run tuned reparsing and trained combiners on dev and test, and report on each split.

    \b
    Example:
      spacy-npc workflow compare candidates --model sequence=combiner/model-best --beam 1 -o metrics
    """
    from spacy_npc.components.devices import use_device
    from spacy_npc.components.loading import load_combiner
    from spacy_npc.models.sequence_combiner import set_beam_width
    from spacy_npc.training.candidates import check_member_name
    from spacy_npc.training.experiment import REPARSING, Experiment

    use_device(gpu_id)
    experiment, pipelines = Experiment(candidates), name_files(models)
    for name in pipelines:
        check_member_name(name)
        if name in (REPARSING, *experiment.names):
            raise NpcError(f"The name {name!r} is taken. Give that --model another.")
    combiners = {name: load_combiner(path) for name, path in pipelines.items()}
    first = next(iter(pipelines))
    for width in beams or ():
        combiners[f"{first}-beam-{width}"] = narrowed = load_combiner(pipelines[first])
        set_beam_width(narrowed.model, width)
    for system, split, trees in experiment.run(combiners):
        print(f"Combined {split} with {system}.", file=sys.stderr)
        lines = (format_tree(tree) if tree else FAILED_PARSE for tree in trees)
        write_text(output / split / f"{system}.trees", "".join(f"{line}\n" for line in lines))
    for split in experiment.rows:
        report(
            experiment.gold_file(split),
            members=[f"{name}={candidates / split / name}.trees" for name in experiment.names],
            combined=[f"{name}={output / split / name}.trees" for name in (REPARSING, *combiners)],
            html=output / f"{split}.html",
            json_file=output / f"{split}.json",
            output=None if split == "test" else output / f"{split}.txt",
        )
