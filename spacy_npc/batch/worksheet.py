"""Lay out the trees that `parse --least-sure` writes, for correcting by hand."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from spacy_npc.batch.choosing import least_sure
from spacy_npc.batch.chunks import Chunk, Encoder
from spacy_npc.batch.inputs.records import Record, json_line
from spacy_npc.errors import warn
from spacy_npc.trees.functions import join_functions
from spacy_npc.trees.tree import ROOT_INDEX, ROOT_LABEL, Child, Tree, escape

if TYPE_CHECKING:
    from spacy.tokens import Doc


@dataclass(frozen=True)
class WorksheetEncoder(Encoder):
    """A format for each tree with its place and confidences, so that the job can resume."""

    @property
    def suffix(self) -> str:
        return "--least-sure, version 1"

    def render(self, record: Record, doc: "Doc") -> bytes:
        from spacy_npc.doc.storage import read_all

        lines = []
        for _, analysis in read_all(doc):
            tree = join_functions(analysis.best) if self.functions else analysis.best
            parts = [tree.words, tree.tags, tree.brackets, tree.confidences]
            lines.append(json_line({"place": record.place, "tree": parts}))
        return "".join(lines).encode()


def worksheet(chunks: Iterable[Chunk], count: int, encoder: Encoder) -> Iterator[Chunk]:
    """Choose the least sure trees from a `WorksheetEncoder`'s chunks, and give them as one."""
    chosen = least_sure(_saved_trees(chunks), count, tree_of=lambda pair: pair[1])
    if len(chosen) < count:
        warn(f"Without near repeats, the input has only {len(chosen):,} sentences, not {count:,}.")
    entries = [
        f"# {' '.join(place.split())}\n# {' '.join(' '.join(tree.words).split())}\n"
        f"{indented(tree)}\n\n".encode()
        for place, tree in chosen
    ]
    yield Chunk(encoder.encode(entries), len(entries), [], "", "")


def _saved_trees(chunks: Iterable[Chunk]) -> Iterator[tuple[str, Tree]]:
    for chunk in chunks:
        for entry in map(json.loads, chunk.data.splitlines()):
            words, tags, brackets, confidences = entry["tree"]
            spans = tuple(map(tuple, brackets))
            yield (
                entry["place"],
                Tree(tuple(words), tuple(tags), spans, confidences and tuple(confidences)),
            )


def indented(tree: Tree) -> str:
    """Write a tree on several lines. Each phrase starts one, and so does a word after a phrase."""
    children, parts = tree.children(), []
    pending: list[tuple[Child, int, bool] | None] = [
        (Child(ROOT_LABEL, 0, len(tree), ROOT_INDEX), 0, False)
    ]
    while pending:
        if (step := pending.pop()) is None:
            parts.append(")")
            continue
        node, depth, starts_line = step
        parts.append(f"\n{'  ' * min(depth, 40)}" if starts_line else " ")
        if node.bracket is None:
            parts.append(f"({escape(node.label)} {escape(tree.words[node.start])})")
            continue
        parts.append(f"({escape(node.label)}")
        family = children[node.bracket]
        pending.append(None)
        for at, child in reversed(list(enumerate(family))):
            by_phrase = any(each.bracket is not None for each in family[max(at - 1, 0) : at + 1])
            pending.append((child, depth + 1, by_phrase))
    return "".join(parts[1:])
