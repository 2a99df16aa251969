"""Group sentences of similar length, since networks pad a batch to its longest."""

from collections.abc import Iterable, Mapping


def batches_by_length(lengths: Iterable[int] | Mapping[int, int], words: int) -> list[list[int]]:
    """Group indices or keys into batches, shortest first, that pad to at most `words` words.

    A sentence longer than that is a batch of its own.
    """
    sizes = lengths if isinstance(lengths, Mapping) else dict(enumerate(lengths))
    batches: list[list[int]] = []
    for key in sorted(sizes, key=sizes.__getitem__):
        if not batches or (len(batches[-1]) + 1) * sizes[key] > words:
            batches.append([])
        batches[-1].append(key)
    return batches
