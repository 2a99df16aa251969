"""Find the prose in Markdown, and keep every word of it at its offset in the file."""

import re
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from spacy_npc.batch.text import ITEM, LEAD_IN
from spacy_npc.errors import NpcError

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Non-characters that stand for markup: any at all, and that which may be within a word.
_HIDDEN, _GAP = "\ufdd0", "\ufdd1"
_MAX_NESTING = 100  # a list takes two levels
_VISIBLE = re.compile(r"[^\n]")
# What sites and GitHub add to CommonMark, and the library would take for text.
_EXTENSIONS = re.compile(
    r"""\A\n*(---|\+\+\+)\ *\n(?:\#.*\n)*(?=[\w-]+\ *[:=])     # front matter, which is all settings
      (?!(?:[A-Z][^:\n]*:.*[.!?]["”]?\ *\n+)+---)                # unlike "Q: Who left?"
      (?:(?=[\w-]+(?:\ [\w-]+)?\ *[:=]|[-\#\[\]}\s]).*\n)*?(?:\1|\.\.\.)\ *$
    | \[\^[^\]\s]+\]:? | \[![A-Z]+\](?!\() | \{\#[\w-]+\}       # footnotes, alerts, anchors
    | (?<=[-*+]\ )\[[\ xX]\](?=\ ) | \{%[^{}\n]*%\} | \{\{<[^{}\n]*>\}\}  # tasks, templates
    | \\\|  # the library drops this backslash, so a table's cell would not be found in its line""",
    re.VERBOSE | re.MULTILINE,
)
_HTML_WITHOUT_PROSE = re.compile(r"(?is)<!--.*?-->|<(script|style|pre)\b.*?</\1>")
_STYLE_TAG = re.compile(r"(?i)</?(?:[abisu]|em|strong|span|sub|mark)(?:\s[^>]*)?>")
_NOTHING = re.compile(r"(?s)(?:[\s>]|<!--(?:(?!-->).)*-->)*")  # between a list and its lead-in
_CODE = re.compile(r"[={}]|\w[(_]\w|\(\)|\s--?[a-z]|^\s*[$>#]", re.MULTILINE)
_WORDS_TO_A_SIGN = 8  # prose has such signs too, as in "item(s)", but fewer
_SENTENCE_END = re.compile(r"[^\W\d][)\"”’*]*[.!?。！？][)\"”’*]*$", re.MULTILINE)
_SENTENCE_START = re.compile(r"\s*[(\"“*]*[A-Z][a-z]*,? [a-z]")
_LETTERS = r"[^\W_\u2e80-\u9fff]"  # Chinese has no spaces to show where a word ends
_BROKEN_WORD = re.compile(rf"(?<!{_LETTERS}){_LETTERS}+(?:['’&_.,/\xad-]?{_GAP}+{_LETTERS}+)+")


class Prose(NamedTuple):
    """A file with spaces in place of its markup, and where each block of prose starts and ends."""

    text: str
    blocks: list[tuple[int, int]]


def markdown_prose(source: str, name: str = "The text", *, by_line: bool = False) -> Prose:
    """Find the headings, paragraphs, list items and table cells, without code blocks or images.

    Unless it is read `by_line`, a list keeps its marks and joins its lead-in, as in plain text.
    """
    source = _EXTENSIONS.sub(_hidden, source)
    source = source.replace("\0", _HIDDEN).replace("\r", " ")  # the library would rewrite these
    line_starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
    shown, blocks, position = list(_VISIBLE.sub(" ", source)), list[tuple[int, int]](), 0
    definitions: dict[str, Any] = {}
    tokens = _parser().parse(source, definitions)
    lead_in_end = None  # of the lead-in, or of its last item so far
    for opener, token in zip([None, *tokens], tokens):
        if token.map and (fault := _what_hides_the_rest(token)):
            raise NpcError(f"{name}, line {token.map[0] + 1}: {fault}, or give --from text.")
        if not token.map or token.type not in ("inline", "html_block"):
            continue
        is_html = token.type == "html_block"
        content = _HTML_WITHOUT_PROSE.sub(_hidden, token.content) if is_html else token.content
        kept, places = _inline_prose(content, definitions), []
        position = max(position, line_starts[token.map[0]])
        # The library gives a block without its indents and list marks, and no offsets.
        for line in re.finditer(r"\S(?:.*\S)?", token.content):
            start = source.index(line[0], position)
            position = start + len(line[0])
            shown[start:position] = kept[line.start() : line.end()]
            places += [at for at in range(start, position) if not shown[at].isspace()]
        if not places:
            continue
        start, end, line_start = places[0], places[-1] + 1, line_starts[token.map[0]]
        is_paragraph = not by_line and opener and opener.type == "paragraph_open"
        is_next = lead_in_end is not None and _NOTHING.fullmatch(source, lead_in_end, line_start)
        if item := is_paragraph and is_next and ITEM.match(source, line_start):
            shown[item.start(1) : item.end(1)], start = item[1], blocks.pop()[0]
        blocks.append((start, end))
        lead_in_end = position if item or (is_paragraph and LEAD_IN.search(kept)) else None
    return Prose("".join(shown), blocks)


def _hidden(found: re.Match[str]) -> str:
    return _VISIBLE.sub(_HIDDEN, found[0])


def _what_hides_the_rest(token: Any) -> str | None:
    """Name a fault past which the library would give no prose, with its remedy."""
    if token.level >= _MAX_NESTING - 1:
        return "lists or quotations are nested too deep. Flatten them"
    is_fence = token.type == "fence" and not token.level
    if is_fence and token.map[1] - token.map[0] < len(token.content.splitlines()) + 2:
        return f"the code block is never closed. End it with {token.markup}"
    return None


def _inline_prose(content: str, definitions: dict[str, Any]) -> str:
    """Put spaces in place of markup. That within a word, as in `caf&eacute;s`, goes after it."""
    kept, position = [" "] * len(content), 0
    for token in _parser().parseInline(content, definitions)[0].children or ():
        if token.type in ("link_open", "link_close", "image"):
            start, position = position, token.meta.get("end", position)
            kept[start:position] = (" " if token.type == "image" else _GAP) * (position - start)
            continue
        written = token.content if token.type in ("text", "html_inline") else token.markup
        start = content.index(written, position)
        position = start + len(written)
        if token.type == "text":
            kept[start:position] = written
        elif token.type == "text_special":  # `&amp;` or `\*`
            kept[start:position] = token.content.replace("\n", " ").ljust(len(written), _GAP)
        elif token.type == "code_inline":
            end = re.compile(rf"(?<!`){written}(?!`)").search(content, position)
            assert end is not None
            kept[position : end.start()], position = content[position : end.start()], end.end()
        elif token.tag in ("em", "strong", "s") or _STYLE_TAG.fullmatch(written):
            kept[start:position] = _GAP * len(written)
    text = _BROKEN_WORD.sub(lambda m: m[0].replace(_GAP, "").ljust(len(m[0])), "".join(kept))
    return text.replace(_HIDDEN, " ").replace(_GAP, " ")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt, rules_inline

    parser = MarkdownIt(options_update={"maxNesting": _MAX_NESTING})
    parser.enable(["table", "strikethrough"]).disable("text_join")
    parser.block.ruler.at("code", _indented_code)
    parser.normalizeLinkText = str  # type: ignore[method-assign,assignment]
    for name in ("link", "image"):
        parser.inline.ruler.at(name, _noting_end(getattr(rules_inline, name)))
    return parser


def _indented_code(state: Any, start: int, last: int, silent: bool) -> bool:
    """Take indented lines for code only if they look like it, since writers indent prose too."""
    from markdown_it.rules_block import code

    if not state.is_code_block(start):
        return False
    end = next((line for line in range(start, last) if state.isEmpty(line)), last)
    text = state.getLines(start, end, 0, False)
    is_plain = _WORDS_TO_A_SIGN * len(_CODE.findall(text)) <= len(text.split())
    is_prose = is_plain or _SENTENCE_START.match(text) or _SENTENCE_END.search(text)
    return not is_prose and code(state, start, end, silent)


def _noting_end(rule: Callable[[Any, bool], bool]) -> Callable[[Any, bool], bool]:
    """Make a rule note where its link ends, since the address is not given as it was written."""

    def noting(state: Any, silent: bool) -> bool:
        if (matched := rule(state, silent)) and not silent:
            state.tokens[-1].meta["end"] = state.pos
        return matched

    return noting
