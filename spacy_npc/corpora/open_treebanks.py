"""Treebanks that are published openly, and how each is cleaned to its scheme."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from spacy_npc.corpora.corpus import SPLITS
from spacy_npc.corpora.pinned import PinnedFiles
from spacy_npc.corpora.repairs import format_counts, repair
from spacy_npc.corpora.repairs.punctuation import repair_chinese
from spacy_npc.corpora.treebanks import Document, Parts, TreebankReader, tree_line
from spacy_npc.errors import NpcWarning
from spacy_npc.trees.cleaning import keep_words
from spacy_npc.trees.functions import (
    join_functions,
    split_functions,
    split_label,
    strip_function_tags,
)
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

# MCTB is published without splits, as a file of 1,000 trees for each domain.
_MCTB_LINES = {"train": slice(750), "dev": slice(750, 825), "test": slice(825, None)}

# GUM has no NML, and only CRAFT has the others.
_ENGLISH_SPLICED = frozenset({"NML", "TITLE", "HEADING", "CAPTION"})

_EVERYDAY_LABEL = re.compile(
    "ADJP|ADVP|CONJP|EDITED|FRAG|INTJ|LST|NAC|NP|PP|PRN|PRT|QP|RRC|S|SBARQ?|SINV|SQ|UCP|VP"
    "|WH(?:ADJP|ADVP|NP|PP)|X"
)
_EVERYDAY_TAG = re.compile(
    r"CC|CD|DT|EX|FW|IN|JJ[RS]?|LS|MD|NNP?S?|PDT|POS|PRP\$?|RB[RS]?|RP|SYM|TO|UH|VB[DGNPZ]?|WDT"
    r"""|WP\$?|WRB|[#$.,:"]|``|''|-[LR]RB-|HYPH|ADD|NFP|XX|GW|AFX"""
)
# In this order, since `$$` is also how MASC writes a slash.
_MASC_SPELLINGS = {
    "<bracket>": "[",
    "<$$bracket>": "]",
    "<curly>": "{",
    "<$$curly>": "}",
    "$$": "/",
}
_BRACKET_TAGS = {
    **dict.fromkeys(["(", "<bracket>", "<curly>"], "-LRB-"),
    **dict.fromkeys([")", "<$$bracket>", "<$$curly>"], "-RRB-"),
}
_QUESTION_MARK_IN_WORD = re.compile(r"\?[A-Za-z]")


def published_line(tree: Tree) -> str:
    """As the treebanks write it: without the space that NLTK needs after a final backslash."""
    return tree_line(tree).replace("\\ )", "\\)")


def tree_bytes(trees: Iterable[Tree]) -> bytes:
    """Checksums are of cleaned trees, so they hold for any line ends, and guard the cleaning."""
    return "".join(map(published_line, trees)).encode()


def bare_tree_bytes(trees: Iterable[Tree]) -> bytes:
    """The same, for a manifest whose checksums leave out the function tags."""
    return tree_bytes(tree.relabelled(strip_function_tags) for tree in trees)


@dataclass(frozen=True)
class OpenTreebank:
    """A treebank whose files the manifest `NAME.json` lists.

    `read_file` gives a file's cleaned trees, and `content` the bytes that are checksummed. `finish`
    then makes the corpus's parts from the manifest's, as by repairing or splitting them.
    """

    manifest: str
    read_file: Callable[[Path], Document] = read_trees
    content: Callable[[Document], bytes] = tree_bytes
    finish: Callable[[Parts], Parts] = dict

    def read(self, files: PinnedFiles) -> Parts:
        """Read each part. Where there are several sources, `test.SOURCE` has one's share."""
        parts: Parts = {}
        is_mixed = len({share.source for share in files.shares}) > 1
        for share in files.shares:
            with warnings.catch_warnings():
                # Published files have stray brackets; the checksum tells whether anything is amiss.
                warnings.simplefilter("ignore", NpcWarning)
                documents = files.read(share, self.read_file, self.content)
            parts.setdefault(share.split, []).extend(documents)
            if is_mixed and share.split in SPLITS:
                parts[f"{share.split}.{share.source}"] = documents
        return self.finish(parts)


def repaired(parts: Parts) -> Parts:
    """Bring English trees to Penn Treebank style, and say how many each rule changed."""
    counts = Counter[str]()
    # By identity, since a document is both in its split and in its source's share of that.
    for document in {id(each): each for part in parts.values() for each in part}.values():
        document[:] = [repair(tree, counts) for tree in document]
    print(format_counts(counts), file=sys.stderr)
    return parts


def split_mctb(published: Parts) -> Parts:
    """Give each domain to each split. Two more parts have the repaired and the changed trees."""
    parts = {split: [each[at] for each in published["all"]] for split, at in _MCTB_LINES.items()}
    train = [tree for domain in parts["train"] for tree in domain]
    mended = list(map(repair_chinese, train))
    changed = [new for old, new in zip(train, mended) if new != old]
    return {**parts, "train.repaired": [mended], "train.changed": [changed]}


def english_trees(file: Path, *, keep_function_tags: bool = False) -> list[Tree]:
    reader = TreebankReader(
        skip_broken=True,
        keep_function_tags=keep_function_tags,
        delete_tags={"CODE", "SU"},
        splice_labels=_ENGLISH_SPLICED,
    )
    return list(reader.read([file]))


def english_trees_with_functions(file: Path) -> list[Tree]:
    return [
        replace(
            join_functions(split_functions(tree)), tags=tuple(map(strip_function_tags, tree.tags))
        )
        for tree in english_trees(file, keep_function_tags=True)
    ]


def everyday_trees(file: Path) -> list[Tree]:
    reader = TreebankReader(skip_broken=True, keep_function_tags=True, delete_tags={"SU"})
    trees = map(_without_markup, reader.read([file]))
    return [
        _with_paired_quotes(tree).relabelled(_everyday_label)
        for tree in trees
        if tree.words
        and all(map(_EVERYDAY_TAG.fullmatch, tree.tags))
        and not any(map(_lost_characters, tree.words, tree.tags))
    ]


def _without_markup(tree: Tree) -> Tree:
    """MASC tags both its markup and the text's own brackets `CODE`."""
    words = tree.words
    for written, meant in _MASC_SPELLINGS.items():
        words = tuple(word.replace(written, meant) for word in words)
    tags = tuple(
        _BRACKET_TAGS.get(word, tag) if tag == "CODE" else tag
        for word, tag in zip(tree.words, tree.tags)
    )
    return keep_words(Tree(words, tags, tree.brackets), [tag != "CODE" for tag in tags])


def _lost_characters(word: str, tag: str) -> bool:
    """MASC has `?` where a curly quote, a dash or an accented letter once was."""
    if "XTILDE" in word or ("?" in word and tag in ('"', "''", "POS", ",", ":")):
        return True
    return tag != "ADD" and _QUESTION_MARK_IN_WORD.search(word) is not None


def _with_paired_quotes(tree: Tree) -> Tree:
    tags = list(tree.tags)
    for count, position in enumerate(at for at, tag in enumerate(tree.tags) if tag == '"'):
        tags[position] = "''" if count % 2 or position == len(tags) - 1 else "``"
    return replace(tree, tags=tuple(tags))


def _everyday_label(label: str) -> str | None:
    bare, functions = split_label(label)
    return "-".join([bare, *functions]) if _EVERYDAY_LABEL.fullmatch(bare) else None
