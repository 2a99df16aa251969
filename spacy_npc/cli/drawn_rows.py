"""Read the sentences that `draw` is given, each with its members' trees."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import TYPE_CHECKING

from spacy_npc.batch.job import Job
from spacy_npc.batch.reading import Inputs
from spacy_npc.batch.records import Record
from spacy_npc.combiner.outputs import usable_rows
from spacy_npc.combiner.voting import vote
from spacy_npc.errors import NpcError
from spacy_npc.files import display_name
from spacy_npc.render.galleries import ParsedSentence
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.parallel import read_parallel
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy.tokens import Doc

_Members = list[tuple[str, Tree | None]]


def sentences_of_members(
    files: Mapping[str, str], combined: bool, encoding: str | None
) -> Iterator[ParsedSentence]:
    """Read named files of the same sentences, and vote unless the last is their combination."""
    names, paths = list(files), list(files.values())
    rows = read_parallel(paths, encoding=encoding)
    size = len(files) - combined
    proposed = [[Analysis.from_tree(t) if t else None for t in row[:size]] for row in rows]
    analysed = list(usable_rows(proposed, list(map(display_name, paths))))
    for number, (row, analyses) in enumerate(zip(rows, analysed), 1):
        members = [(name, each.best if each else None) for name, each in zip(names, analyses)]
        if combined and (given := row[-1]):
            yield ParsedSentence(number, given, members, f"{names[-1]} (combined)")
        elif voters := [each for each in analyses if each]:
            tree = vote(voters, [1.0] * len(voters))
            failed: _Members = [(f"{names[-1]} (combined)", None)] if combined else []
            yield ParsedSentence(number, tree, members + failed, "vote")


def sentences_of_input(inputs: Inputs, job: Job) -> Iterator[ParsedSentence]:
    """Give trees as they are, Docs with their members, and text once the job has parsed it."""
    numbers = count(1)
    for record in inputs:
        if isinstance(record.content, Tree):
            if job.model is not None or job.pretrained:
                option = "--pretrained" if job.pretrained else "--model"
                raise NpcError(f"{record.place} is a tree already. Leave out {option}.")
            # In one file, failed and broken trees keep their numbers.
            yield ParsedSentence(
                record.number if len(inputs.files) == 1 else next(numbers), record.content
            )
            continue
        # One at a time, since few sentences are wanted.
        (outcome,) = job.run([record])
        if outcome.error:
            inputs.skip(f"{record.place}: {outcome.error}")
        yield from (ParsedSentence(next(numbers), *sentence) for sentence in outcome.value or ())


def trees_and_members(_: Record, doc: "Doc") -> list[tuple[Tree, _Members]]:
    """List each sentence's tree with its members', leaving out a lone member that agrees."""
    from spacy_npc.doc import storage

    names = storage.member_names(doc)
    sentences = []
    for sentence, analysis in storage.read_all(doc):
        tree, found = analysis.best, storage.read_members_at(sentence)
        members = [(name, found[name].best if name in found else None) for name in names]
        alone = len(names) == len(found) == 1 and found[names[0]].best.brackets == tree.brackets
        sentences.append((tree, [] if alone else members))
    return sentences
