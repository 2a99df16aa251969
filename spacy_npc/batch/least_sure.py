"""Choose the trees of a corpus that are most worth correcting, and lay them out for that."""

import json
import re
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from spacy_npc.batch.records import Record, json_line
from spacy_npc.errors import NpcError, warn
from spacy_npc.trees.functions import join_functions
from spacy_npc.trees.tree import Tree, format_tree

if TYPE_CHECKING:
    from spacy.tokens import Doc

Item = TypeVar("Item")

SHORTEST, LONGEST = 5, 40
_BAND_WIDTH = 9
_SHARED_WORDS = 0.6  # of all their words, for two sentences to be near repeats
_BRACKET = re.compile(r"(?P<word>\([^()]*\))|\([^ ()]*|\)")


class _Entry(NamedTuple):
    doubt: float
    earliness: int
    words: frozenset[str]
    item: Any


def least_sure(
    items: Iterable[Item], count: int, tree_of: Callable[[Item], Tree] | None = None
) -> list[Item]:
    """Choose the `count` trees of lowest mean confidence, the lowest first, without near repeats.

    Each band of lengths gets its share of the corpus, or fragments would fill the list. Junk and
    sentences too short or long to correct only make up the number. Memory grows with `count` alone.
    """
    pools: dict[int | None, list[_Entry]] = defaultdict(list)
    sizes: Counter[int | None] = Counter()
    for number, item in enumerate(items):
        tree: Any = tree_of(item) if tree_of else item
        if tree.brackets and tree.confidences is None:
            raise NpcError(
                "The trees have no confidences, so none is the least sure. Parse with a pipeline "
                "that ends in npc_parser or npc_combiner."
            )
        band = _band(tree)
        sizes[band] += 1
        doubt, pool = 1 - fmean(tree.confidences or [1.0]), pools[band]
        if len(pool) < count or doubt > pool[0].doubt:
            _offer(pool, _Entry(doubt, -number, _plain_words(tree), item), count)

    queue = [
        (band is None, (rank + 0.5) / sizes[band], -entry.doubt, -entry.earliness, entry)
        for band, pool in pools.items()
        for rank, entry in enumerate(reversed(pool))
    ]
    chosen: list[_Entry] = []
    for *_, entry in sorted(queue):
        if len(chosen) < count and not any(_are_alike(entry.words, e.words) for e in chosen):
            chosen.append(entry)
    return [entry.item for entry in sorted(chosen, reverse=True)]


def _band(tree: Tree) -> int | None:
    """Give a tree's band of lengths, or None if it is too short, too long, or mostly not words."""
    wordlike = sum(word.isalpha() and len(word) < 25 for word in tree.words)
    is_prose = wordlike >= 0.6 * len(tree) and len(set(tree.words)) > len(tree) / 2
    fits = SHORTEST <= len(tree) <= LONGEST
    return (len(tree) - SHORTEST) // _BAND_WIDTH if is_prose and fits else None


def _offer(pool: list[_Entry], entry: _Entry, size: int) -> None:
    """Add an entry to a pool, sorted from the surest, if it is less sure than its near repeats."""
    repeats = [each for each in pool if _are_alike(entry.words, each.words)]
    if all(each.doubt < entry.doubt for each in repeats):
        for each in repeats:
            pool.remove(each)
        insort(pool, entry)
        del pool[:-size]


def _plain_words(tree: Tree) -> frozenset[str]:
    words = frozenset(re.sub(r"\d+", "0", word.lower()) for word in tree.words)
    return frozenset(word for word in words if any(map(str.isalnum, word))) or words


def _are_alike(first: frozenset[str], second: frozenset[str]) -> bool:
    shared = len(first & second)
    return shared >= _SHARED_WORDS * (len(first) + len(second) - shared)


def render_for_choosing(record: Record, doc: "Doc", *, functions: bool) -> str:
    """Give a line for each of a record's trees, with its place and confidences."""
    from spacy_npc.doc.storage import read_all

    trees = (join_functions(each.best) if functions else each.best for _, each in read_all(doc))
    parts = ([tree.words, tree.tags, tree.brackets, tree.confidences] for tree in trees)
    return "".join(json_line({"place": record.place, "tree": each}) for each in parts)


def worksheet(rendered: Iterable[bytes], count: int) -> Iterator[bytes]:
    """Choose from what `render_for_choosing` gave, and put each tree under its place and words."""

    def trees() -> Iterator[tuple[str, Tree]]:
        for entry in (json.loads(line) for data in rendered for line in data.splitlines() if line):
            words, tags, brackets, confidences = entry["tree"]
            spans, confidences = tuple(map(tuple, brackets)), confidences and tuple(confidences)
            yield entry["place"], Tree(tuple(words), tuple(tags), spans, confidences)

    chosen = least_sure(trees(), count, tree_of=lambda pair: pair[1])
    if len(chosen) < count:
        warn(f"Without near repeats, the input has only {len(chosen):,} sentences, not {count:,}.")
    for place, tree in chosen:
        comments = (f"# {' '.join(text.split())}\n" for text in (place, " ".join(tree.words)))
        yield f"{''.join(comments)}{indented(tree)}\n\n".encode()


def indented(tree: Tree) -> str:
    """Write a tree on several lines. Each phrase starts one, and so does a word after a phrase."""
    parts: list[str] = []
    depth = 0
    for found in _BRACKET.finditer(format_tree(tree)):
        if found[0] == ")":
            depth -= 1
        else:
            stays = found["word"] and parts[-1] != ")"
            parts.append(" " if stays else f"\n{'  ' * min(depth, 40)}")
            depth += not found["word"]
        parts.append(found[0])
    return "".join(parts[1:])
