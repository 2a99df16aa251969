"""Grouping sentences of like length, since networks pad them to the longest."""

from collections.abc import Iterable, Mapping


def batches_by_length(lengths: Iterable[int] | Mapping[int, int], words: int) -> list[list[int]]:
    """Indices or keys, shortest first. A batch pads to at most `words`, unless it has only one."""
    sizes = lengths if isinstance(lengths, Mapping) else dict(enumerate(lengths))
    batches: list[list[int]] = []
    for key in sorted(sizes, key=sizes.__getitem__):
        if not batches or (len(batches[-1]) + 1) * sizes[key] > words:
            batches.append([])
        batches[-1].append(key)
    return batches
