"""Read bracketed trees as treebanks and parsers write them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import unescape as unescape_xml
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from spacy_npc.errors import NpcError, warn
from spacy_npc.files import display_name, joined_lines, read_lines
from spacy_npc.formats import MAX_RECORD_LINES, Kind, identify, kind_by_name
from spacy_npc.trees.cleaning import ROOT_LABELS, clean
from spacy_npc.trees.tree import Tree, unescape

# Only ASCII spaces end a word, since treebanks have words that hold other spaces. Any space
# ends a label.
_GAP = r" \t\r\n\f\v"
_TOKEN = re.compile(
    rf"""\s*(?:
        \(\s*(?P<tag>[^\s()]+)(?:[{_GAP}]+|\s)(?P<word>[^{_GAP}()]+)[{_GAP}]*\)
      | \((?P<bracket>-LRB-[ \t]+\(|-RRB-[ \t]+\))[ \t]*\)
      | \((?:\s*(?P<label>[^\s()]+))?
      | (?P<close>\))
      | (?P<stray>[^\s()]+)
    )""",
    re.VERBOSE,
)
_ROOT_OPENING = re.compile(r"\((?:[ \t]*\(|(?:TOP|ROOT|S1)\s)")
_COMMENT = re.compile(r"(?:#|;|%|//|\*x\*).*")
_BLOCK_COMMENT = re.compile(r"/~?\*\s.*?\*~?/", re.DOTALL)  # as CorpusSearch writes
_LEAF = re.compile(r"\([^\sa-z()]+ [^\s()]+\)")
_NUMBERED_WORD = re.compile(r"\d{1,6}=.")
_CONSTITUENCY = re.compile(r"#\s*constituency\s*=\s*(?=\()")
_SGML_TAG = re.compile(r"<[/?!]?[A-Za-z-][^<>\n]*>")
_LONGEST_TREE = 100_000
_NEXT_ITEM = re.compile(r"\S")


class Located(NamedTuple):
    """A tree with the lines, from 1, on which it begins and ends."""

    tree: Tree
    line: int
    last_line: int


class _Broken(Exception):
    def __init__(self, cause: str, position: int, *, reached_end: bool = False) -> None:
        self.cause, self.position, self.reached_end = cause, position, reached_end


def scan_trees(
    text: str,
    source: str = "the text",
    *,
    on_broken: Callable[[NpcError], None] | None = None,
    first_line: int = 1,
) -> Iterator[Located]:
    """Read the trees in a text as written: roots are among their brackets, and nothing is cleaned.

    A parser's failure mark, `(())`, gives a tree without words. A broken tree raises, unless
    `on_broken` takes the error: reading then goes on at the next line that starts a tree.
    """
    position, line, counted = 0, first_line, 0
    in_sgml = margin_starts_tree = False
    while item := _NEXT_ITEM.search(text, position):
        start = item.start()
        line += text.count("\n", counted, start)
        starts_line = not position or text.find("\n", position, start) >= 0
        counted = start
        try:
            if item[0] == "(":
                tree, position, doubts = _scan_tree(text, start, margin_starts_tree)
                for doubt, at in doubts:
                    where = line + text.count("\n", start, at)
                    warn(f"{source}, line {where}: {doubt}.")
                yield Located(tree, line, line + text.count("\n", start, position))
            elif item[0] == ")":
                warn(f"{source}, line {line}: a surplus ')' between trees is ignored.")
                position = start + 1
            elif tag := _SGML_TAG.match(text, start):
                in_sgml, position = True, tag.end()
            else:
                position = _end_of_remark(text, start, starts_line, in_sgml)
        except _Broken as broken:
            where = line + text.count("\n", start, broken.position)
            message = f"{source}, line {where}: {broken.cause}."
            if on_broken is None:
                raise NpcError(message) from None
            # Without this, each of many unclosed trees would be read to the end of the file.
            margin_starts_tree |= broken.reached_end
            position = _next_tree(text, start)
            last = line + text[start:position].rstrip().count("\n")
            if (last := max(last, where)) > line:
                message += f" It spans lines {line} to {last}."
            on_broken(NpcError(message))


def _end_of_remark(text: str, start: int, starts_line: bool, in_sgml: bool) -> int:
    """Find the end of a comment, or of text between SGML tags. Anything else is a fault."""
    if starts_line and (block := _BLOCK_COMMENT.match(text, start, start + 100_000)):
        return block.end()
    end = found_at if (found_at := text.find("\n", start)) >= 0 else len(text)
    is_comment = _COMMENT.match(text, start)
    if (is_comment and starts_line) or (
        (is_comment or in_sgml) and not _LEAF.search(text, start, end)
    ):
        return end
    found = text[start : min(end, start + 30)]
    raise _Broken(
        f"expected a tree, which starts with '(', but found {found!r}. Give bracketed trees, and "
        "start comment lines with '#'",
        start,
    )


def _next_tree(text: str, start: int) -> int:
    """Find the next line that opens a bracket no further right than the broken tree does."""
    before = text[max(start - 80, 0) : start].rpartition("\n")[2]
    indent = len(before) - len(before.lstrip())
    found = re.compile(rf"\n[^\S\n]{{0,{indent}}}\(").search(text, start)
    return found.start() if found else len(text)


def _scan_tree(
    text: str, start: int, margin_starts_tree: bool
) -> tuple[Tree, int, list[tuple[str, int]]]:
    """Read one tree. Return it, where it ends, and what to warn of, each with its position."""
    doubts: list[tuple[str, int]] = []
    words: list[str] = []
    tags: list[str] = []
    labels: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    unclosed: list[int] = []
    empty: list[tuple[str, bool, int]] = []
    previous: str | None = None
    position = start
    while token := _TOKEN.match(text, position):
        kind = token.lastgroup
        if kind == "stray":
            raise _Broken(
                f"the word {token[kind][:30]!r} has no tag of its own. Write each word as "
                "(TAG word), with -LRB- and -RRB- for round brackets",
                token.start(kind),
            )
        if kind == "close":
            closed = unclosed.pop()
            ends[closed] = len(words)
            if previous in ("label", None):
                empty.append((labels[closed], token.start(kind) == position, position))
        elif unclosed and _starts_new_tree(text, text.index("(", position), margin_starts_tree):
            break
        elif kind == "word":
            word = token["word"]
            if not word.isspace():
                tags.append(token["tag"])
                words.append(unescape(word))
            elif max(word) < " " or "\x85" in word:  # Python alone takes these for spaces
                doubts.append((f"the word {word!r} is read as U+FFFD", token.start(kind)))
                tags.append(token["tag"])
                words.append("\ufffd" * len(word))
            else:
                empty.append((token["tag"], False, token.start(kind)))
        elif kind == "bracket":
            tags.append(token[kind][:5])
            words.append(token[kind][-1])
        else:
            unclosed.append(len(labels))
            labels.append(token["label"] or "")
            starts.append(len(words))
            ends.append(0)
        position, previous = token.end(), kind
        if not unclosed:
            brackets = tuple(b for b in zip(labels, starts, ends) if b[1] < b[2])
            _require_continuous(words, start)
            doubts += _empty_nodes(empty, has_words=bool(words))
            return Tree(tuple(words), tuple(tags), brackets), position, doubts
    raise _Broken(
        f"the tree that starts here is never closed. Add the missing {len(unclosed)} ')'",
        start,
        reached_end=token is None,
    )


def _require_continuous(words: list[str], start: int) -> None:
    if words and all(map(_NUMBERED_WORD.match, words)):
        numbers = sorted(int(word.partition("=")[0]) for word in words)
        if numbers[0] < 2 and numbers == list(range(numbers[0], numbers[0] + len(words))):
            raise _Broken(
                f"numbered words, as in {words[0][:30]!r}, are the format of discontinuous trees, "
                "which are not read. Make the trees continuous, as with discodop or treetools",
                start,
            )


def _empty_nodes(nodes: list[tuple[str, bool, int]], has_words: bool) -> Iterator[tuple[str, int]]:
    """Warn of `(HYPH )`, which lost its word, and refuse `(Cats)`, which may have lost its tag."""
    for label, is_tight, position in nodes:
        if label in ROOT_LABELS and not has_words:
            continue  # a parser's failure mark
        if not label or (is_tight and (has_words or not label.isupper())):
            raise _Broken(
                f"'({label[:30]})' is not a tag with a word. Write each word as (TAG word), with "
                "-LRB- and -RRB- for round brackets",
                position,
            )
        yield f"'({label[:30]} )' has no word, and is left out", position


def _starts_new_tree(text: str, position: int, margin_starts_tree: bool) -> bool:
    is_at_margin = text[position - 1] == "\n"
    return is_at_margin and (margin_starts_tree or _ROOT_OPENING.match(text, position) is not None)


def parse_tree(text: str, *, keep_function_tags: bool = False) -> Tree:
    """Read and clean the one tree in `text`."""
    source = repr(text if len(text) <= 50 else text[:47] + "...")
    found = list(scan_trees(text, source))
    if len(found) != 1:
        raise NpcError(f"{source} holds {len(found)} trees. Give exactly one.")
    return clean(found[0].tree, keep_function_tags=keep_function_tags)


def conllu_blocks(lines: Iterator[str], name: str) -> Iterator[tuple[int, list[str]]]:
    """Group lines into filled and empty runs, each with the number of its first line."""
    first = 1
    for is_filled, group in groupby(lines, key=lambda line: bool(line.strip())):
        while block := list(islice(group, MAX_RECORD_LINES + 1)):
            if is_filled and len(block) > MAX_RECORD_LINES:
                raise NpcError(
                    f"{name}, line {first}: the sentence is over {MAX_RECORD_LINES:,} lines, so "
                    "the rest is not read. End each sentence with an empty line."
                )
            yield first, block
            first += len(block)


def constituency_of(sentence: Sequence[str]) -> tuple[int, str] | None:
    """Find the tree among a CoNLL-U sentence's lines, with its index there."""
    marks = ((at, _CONSTITUENCY.match(line)) for at, line in enumerate(sentence))
    return next(((at, mark.string[mark.end() :]) for at, mark in marks if mark), None)


def tree_lines(source: str | Path, kind: Kind, lines: Iterator[str]) -> Iterator[str]:
    """Blank all of a file's lines but its trees, so that line numbers hold."""
    if kind in (Kind.TREES, Kind.TEXT, Kind.MARKDOWN):  # the scanner says where text is not a tree
        return lines
    if kind not in (Kind.CONLLU, Kind.CORENLP_XML):
        raise kind.refusal(source)
    return (_conllu_trees if kind is Kind.CONLLU else _corenlp_trees)(display_name(source), lines)


def _conllu_trees(name: str, lines: Iterator[str]) -> Iterator[str]:
    has_trees = False
    for _, block in conllu_blocks(lines, name):
        blanks = [""] * len(block)
        if found := constituency_of(block):
            has_trees = True
        if block[0].strip() and not block[-1].startswith("#"):
            at, blanks[at] = found or (0, "(())")
        yield from blanks
    if not has_trees:
        raise NpcError(
            f"{name} is CoNLL-U without '# constituency =' lines, so it holds no trees. "
            "`spacy-npc parse` reads its tokens."
        )


def _corenlp_trees(name: str, lines: Iterator[str]) -> Iterator[str]:
    inside = has_trees = False
    for line in lines:
        _, opening, rest = line.rpartition("<parse>")
        tree, closing, _ = rest.partition("</parse>")
        yield unescape_xml(tree) if inside or opening else ""
        inside = bool(inside or opening) and not closing
        has_trees |= bool(opening)
    if not has_trees:
        raise NpcError(f"{name} is CoreNLP's XML output without trees. Add its `parse` annotator.")


def read_tree_lines(path: str | Path, *, encoding: str | None = None) -> Iterator[str]:
    """Read the lines of bracket text in a file, and refuse a kind of file that has none."""
    if kind_by_name(path) is Kind.SPACY:
        raise Kind.SPACY.refusal(path)
    return tree_lines(
        path, *identify(path, read_lines(path, encoding=encoding), expects_trees=True)
    )


def read_tree_text(path: str | Path, *, encoding: str | None = None) -> str:
    return joined_lines(path, read_tree_lines(path, encoding=encoding))


def tree_runs(lines: Iterable[str], least: int = 0) -> Iterator[tuple[int, str]]:
    """Group lines into runs that end where a tree does, so that no tree file is held whole.

    Each comes with the number of its first line, and has `least` characters if it can.
    """
    held: list[str] = []
    first, size, depth = 1, 0, 0
    for number, line in enumerate(lines, 1):
        if line.startswith("(") and size > least + _LONGEST_TREE:  # a tree was never closed
            yield first, "\n".join(held)
            held, first, size, depth = [], number, 0, 0
        held.append(line)
        size += len(line) + 1
        depth = max(depth + line.count("(") - line.count(")"), 0)
        if not depth and size >= least and line.rstrip().endswith(")"):
            yield first, "\n".join(held)
            held, first, size = [], number + 1, 0
    if held:
        yield first, "\n".join(held)


def read_trees(path: str | Path, *, keep_function_tags: bool = False) -> list[Tree]:
    """Read and clean the trees of a file, leaving out those without a word."""
    found = scan_trees(read_tree_text(path), display_name(path))
    cleaned = (clean(each.tree, keep_function_tags=keep_function_tags) for each in found)
    return [tree for tree in cleaned if tree.words]


def from_nltk(root: Any) -> Tree:
    """Read an NLTK tree, and clean it of everything but its function tags."""
    words: list[str] = []
    tags: list[str] = []
    brackets: list[list[Any]] = []
    pending: list[tuple[Any, int | None]] = [(root, None)]
    while pending:
        node, closing = pending.pop()
        if closing is not None:
            brackets[closing][2] = len(words)
        elif not hasattr(node, "label"):
            raise NpcError(f"The word {node!r} has no tag of its own. Give each as (TAG word).")
        elif len(node) == 1 and isinstance(node[0], str):
            tags.append(str(node.label()))
            words.append(unescape(node[0]))
        else:
            pending.append((None, len(brackets)))
            pending += [(child, None) for child in reversed(node)]
            brackets.append([str(node.label()), len(words), None])
    tree = Tree(tuple(words), tuple(tags), tuple((label, i, j) for label, i, j in brackets))
    return clean(tree, keep_function_tags=True)
