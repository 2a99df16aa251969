"""Find what a treebank holds, what in it would spoil training, and how it differs from another."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from spacy_npc.corpora.corpus import SPLITS, is_corpus, part_path, read_corpus
from spacy_npc.corpora.own_treebanks import split_of
from spacy_npc.corpora.treebanks import treebank_files
from spacy_npc.errors import NpcError, NpcWarning
from spacy_npc.files import STANDARD_STREAM, display_name
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.reading import read_tree_text, scan_trees
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import Tree

Inspection = dict[str, Any]

_VERSION = 1
_BAND_WORDS, _LAST_BAND = 10, 10
_LINE = re.compile(r", line (\d+):? ")
# Sources attach these at will, which would split each rule into many.
_IGNORED = (",", ".", ":", "``", "''", "PU", "PUN")
_MOST_DIFFERENCES = 200


class Place(NamedTuple):
    file: str
    line: int | None


@dataclass
class _Part:
    """The counts of one split. `sentences` has every place of each sequence of words."""

    files: int = 0
    lengths: Counter[int] = field(default_factory=Counter)
    counts: dict[str, Counter[str]] = field(
        default_factory=lambda: {kind: Counter() for kind in ("word", "label", "tag")}
    )
    first_places: dict[tuple[str, str], Place] = field(default_factory=dict)
    sentences: dict[tuple[str, ...], list[Place]] = field(default_factory=dict)
    wordless: list[Place] = field(default_factory=list)
    broken: list[dict[str, Any]] = field(default_factory=list)

    def read(self, path: Path, encoding: str | None, keep_function_tags: bool) -> None:
        name = display_name(path)
        self.files += 1

        def note(error: NpcError) -> None:
            line = _LINE.match(str(error), len(name))
            cause = str(error)[line.end() :] if line else str(error)
            self.broken.append({"file": name, "line": line and int(line[1]), "cause": cause})

        try:
            text = read_tree_text(path, encoding=encoding)
        except NpcError as error:
            note(error)
            return
        for found in scan_trees(text, name, on_broken=note):
            tree = clean(found.tree, keep_function_tags=keep_function_tags)
            if tree.words:
                self._add(tree, Place(name, found.line))
            else:
                self.wordless.append(Place(name, found.line))

    def _add(self, tree: Tree, place: Place) -> None:
        words = tuple(map(plain_spelling, tree.words))
        self.lengths[len(words)] += 1
        self.sentences.setdefault(words, []).append(place)
        self.counts["word"].update(words)
        for kind, names in (("label", [b[0] for b in tree.brackets]), ("tag", list(tree.tags))):
            self.counts[kind].update(names)
            for name in names:
                self.first_places.setdefault((kind, name), place)


def find_splits(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """The files of each split, told by their names as `prepare` tells them."""
    splits: dict[str, list[Path]] = {name: [] for name in (*SPLITS, "other")}
    for path in paths:
        if not path.exists() and str(path) != STANDARD_STREAM:
            raise NpcError(f"{path}: no such file or folder. Check the path.")
        if is_corpus(path):
            # A part such as `test.masc` repeats trees of `test`.
            for part in read_corpus(path).parts:
                if "." not in part:
                    splits.setdefault(part, []).append(part_path(path, part))
            continue
        folder = path if path.is_dir() else path.parent
        for file in treebank_files(path):
            split = split_of(file.relative_to(folder)) or split_of(Path(folder.name))
            splits[split or "other"].append(file)
    found = {name: list(dict.fromkeys(files)) for name, files in splits.items() if files}
    return {"all": found["other"]} if list(found) == ["other"] else found


def inspect_splits(
    splits: Mapping[str, Iterable[Path]],
    *,
    encoding: str | None = None,
    keep_function_tags: bool = False,
) -> Inspection:
    """The findings, as JSON data. A file that cannot be read is a finding too."""
    parts = {name: _Part() for name in splits}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NpcWarning)
        for name, files in splits.items():
            for file in files:
                parts[name].read(file, encoding, keep_function_tags)
    train = parts.get("train")
    return {
        "version": _VERSION,
        "splits": {name: _describe(part, train) for name, part in parts.items()},
        "missing_from_train": _missing_from(train, parts) if train else None,
        "shared": [_shared(*first, *second) for first, second in combinations(parts.items(), 2)],
        "broken": [each for part in parts.values() for each in part.broken],
        "without_words": [place._asdict() for part in parts.values() for place in part.wordless],
        "warnings": [str(each.message) for each in caught if each.category is NpcWarning],
    }


def _describe(part: _Part, train: _Part | None) -> dict[str, Any]:
    words, trees = part.counts["word"], part.lengths.total()
    unseen = None
    if train and train is not part and words:
        known = train.counts["word"]
        unseen = 100 * sum(n for word, n in words.items() if word not in known) / words.total()
    return {
        "files": part.files,
        "trees": trees,
        "words": words.total(),
        "distinct_words": len(words),
        "phrases": part.counts["label"].total(),
        "repeated": trees - len(part.sentences),
        "broken": len(part.broken),
        "without_words": len(part.wordless),
        "percent_words_not_in_train": unseen,
        "lengths": _lengths(part) if trees else None,
        "labels": dict(part.counts["label"].most_common()),
        "tags": dict(part.counts["tag"].most_common()),
    }


def _lengths(part: _Part) -> dict[str, Any]:
    ordered = sorted(part.lengths.elements())
    bands = Counter(min((length - 1) // _BAND_WORDS, _LAST_BAND) for length in ordered)
    return {
        "mean": sum(ordered) / len(ordered),
        "median": ordered[(len(ordered) - 1) // 2],
        "longest": ordered[-1],
        "longest_at": part.sentences[max(part.sentences, key=len)][0]._asdict(),
        "bands": {_band_name(band): bands[band] for band in range(max(bands) + 1)},
    }


def _band_name(band: int) -> str:
    shortest = band * _BAND_WORDS + 1
    return f"{shortest}+" if band == _LAST_BAND else f"{shortest}-{shortest + _BAND_WORDS - 1}"


def _missing_from(train: _Part, parts: Mapping[str, _Part]) -> list[dict[str, Any]]:
    return [
        {"kind": kind, "name": name, "split": split, "count": part.counts[kind][name]}
        | place._asdict()
        for split, part in parts.items()
        for (kind, name), place in sorted(part.first_places.items())
        if name not in train.counts[kind]
    ]


def _shared(first_name: str, first: _Part, second_name: str, second: _Part) -> dict[str, Any]:
    """Longest first, since a shared heading is chance and a shared paragraph is a leak."""
    common = sorted((w for w in second.sentences if w in first.sentences), key=len, reverse=True)
    return {
        "splits": [first_name, second_name],
        "trees": sum(len(second.sentences[words]) for words in common),
        "words": sum(len(second.sentences[words]) * len(words) for words in common),
        "sentences": [
            {
                "text": " ".join(words),
                "words": len(words),
                "places": [part.sentences[words][0]._asdict() for part in (first, second)],
            }
            for words in common
        ],
    }


def compare_schemes(sources: Mapping[str, Iterable[Tree]]) -> dict[str, Any]:
    """Return the rules and the tagged words whose rates differ most between sources, as JSON data.

    A rule's rate is per 10,000 phrases. A tag's is per 100 occurrences of its word, so that it
    does not depend on what the texts are about.
    """
    rules, tagged, words = ({name: Counter[Any]() for name in sources} for _ in range(3))
    for name, trees in sources.items():
        for tree in trees:
            for (label, _, _), children in zip(tree.brackets, tree.children()):
                shape = " ".join(each.label for each in children if each.label not in _IGNORED)
                rules[name][label, shape] += 1
            spelled = [plain_spelling(word).lower() for word in tree.words]
            words[name].update(spelled)
            tagged[name].update(zip(spelled, tree.tags))
    phrases = {name: counts.total() for name, counts in rules.items()}
    by_rule = {
        " -> ".join(rule): {name: (rules[name][rule], phrases[name]) for name in sources}
        for rule in sum(rules.values(), Counter[Any]())
    }
    by_word = {
        f"{word}/{tag}": {name: (tagged[name][word, tag], words[name][word]) for name in sources}
        for word, tag in sum(tagged.values(), Counter[Any]())
    }
    return {"version": _VERSION, "rules": _ranked(by_rule, 10_000), "tags": _ranked(by_word, 100)}


def _ranked(shares: Mapping[str, Mapping[str, tuple[int, int]]], per: int) -> dict[str, Any]:
    """Turn counts out of totals into rates, and put first those that one source lacks most."""

    def shortfall(key: str) -> float:
        # The ones added keep a few chance occurrences from counting as a convention.
        highest = max((count - 1) / (total + 1) for count, total in shares[key].values())
        most = max(count for count, _ in shares[key].values())
        return max(min(highest * total, most) / (n + 1) for n, total in shares[key].values())

    return {
        key: {name: per * n / total if total else None for name, (n, total) in shares[key].items()}
        for key in sorted(shares, key=shortfall, reverse=True)[:_MOST_DIFFERENCES]
        if shortfall(key) > 2
    }
