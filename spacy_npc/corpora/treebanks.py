"""The cleaned trees of treebank files and folders, with a count of what was left out."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from spacy_npc.errors import NpcError, warn
from spacy_npc.files import FileKind, display_name, find_files
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.reading import read_tree_text, scan_trees
from spacy_npc.trees.tree import Tree, format_tree

Document = list[Tree]
# The documents of each part of a corpus, such as `train` or `test.masc`.
Parts = dict[str, list[Document]]

_NOT_TREES = re.compile(
    r"(?:readme|licen[cs]e|copying|changelog|changes|citation|thumbs\.db)\b.*"
    r"|.*\.(?:md|rst|pdf|docx?|html?|dtd|jsonl?|ya?ml|[ct]sv|py|sh|zip|tgz|tar\.gz|spacy)|.*~",
    re.IGNORECASE,
)


def treebank_files(*paths: Path) -> list[Path]:
    """Files themselves, globs' matches, and folders' files other than documentation and such."""
    return find_files(paths, FileKind("tree files", _NOT_TREES))


def tree_line(tree: Tree) -> str:
    """A line of a tree file, with the treebank's words unchanged."""
    return format_tree(tree, keep_unicode_spaces=True) + "\n"


@dataclass
class TreebankReader:
    """Reads and cleans trees, and counts the `broken` and `wordless` ones that it leaves out."""

    encoding: str | None = None
    skip_broken: bool = False
    keep_function_tags: bool = False
    delete_tags: Collection[str] = ()
    splice_labels: Collection[str] = ()
    broken: int = field(default=0, init=False)
    wordless: int = field(default=0, init=False)

    def read(self, files: Iterable[Path]) -> Iterator[Tree]:
        for file in files:
            text = read_tree_text(file, encoding=self.encoding)
            on_broken = self._skip if self.skip_broken else partial(_refuse, text)
            for found in scan_trees(text, display_name(file), on_broken=on_broken):
                tree = clean(
                    found.tree,
                    keep_function_tags=self.keep_function_tags,
                    delete_tags=self.delete_tags,
                    splice_labels=self.splice_labels,
                )
                if tree.words:
                    yield tree
                else:
                    self.wordless += 1

    def documents(self, files: Iterable[Path]) -> list[Document]:
        """Read each file as one document."""
        return [list(self.read([file])) for file in files]

    def _skip(self, error: NpcError) -> None:
        self.broken += 1
        warn(f"{error} Skipped.")

    def warn_of_skipped(self) -> None:
        if self.broken or self.wordless:
            warn(f"Trees left out: {self.broken} broken, {self.wordless} without words.")


def _refuse(text: str, error: NpcError) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        has_sound_trees = any(found.tree for found in scan_trees(text, on_broken=lambda _: None))
    advice = " Or leave out broken trees with --skip-broken." * has_sound_trees
    raise NpcError(f"{error}{advice}") from None
