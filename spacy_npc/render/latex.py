"""Write one tree as LaTeX, in the bracket notation of forest or of qtree."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

from spacy_npc.errors import NpcError, warn
from spacy_npc.render.drawing import Mark, nest
from spacy_npc.render.pages import printable
from spacy_npc.trees.tree import Child, Tree

Package = Literal["forest", "qtree"]

# tikz-qtree reads qtree's notation, without its limit of five children.
_PREAMBLES = {"forest": r"\usepackage[linguistics]{forest}", "qtree": r"\usepackage{tikz-qtree}"}
# All of these print as themselves in LaTeX's default font encoding.
_SPELLINGS = str.maketrans(
    {
        **{char: f"\\{char}" for char in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "\ufffd": "?",
        "∅": r"$\emptyset$",
        "′": "$'$",
    }
)
_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=[!?])(?=`)")
_BEYOND_PDFLATEX = re.compile(r"[^ -~\xa0-\xff–—‘’“”…•€™ČčĆćĞğİıŁłŃńŒœŘřŚśŞşŠšŹźŻżŽž]|[«»ÐðÞþ]")


def as_text(text: str) -> str:
    """Escape text so that LaTeX prints it as it is."""
    return _LIGATURE.sub("{}", unicodedata.normalize("NFC", printable(text)).translate(_SPELLINGS))


def to_latex(
    tree: Tree, *, package: Package = "forest", root: bool = True, marks: Sequence[Mark] = ()
) -> str:
    """Write a tree for a document's body. Braces hide its brackets, commas and `=` from forest."""
    if package not in _PREAMBLES:
        raise NpcError(f"`package` cannot be {package!r}. Use 'forest' or 'qtree'.")
    is_forest = package == "forest"
    opening, closing = ("[", "]") if is_forest else ("[.", " ]")

    def node(child: Child, label: str, below: list[str]) -> str:
        if not below:
            word = f"{{{as_text(tree.words[child.start])}}}"
            below = [f"[{word}]" if is_forest else word]
            if not label:
                return below[0]
        start = f"{opening}{{{as_text(label)}}}"
        if len(below) == 1 and "\n" not in below[0]:
            return f"{start} {below[0]}{closing}"
        return start + "".join(f"\n{each}" for each in below).replace("\n", "\n  ") + closing

    body = nest(tree, root, marks, node)
    return f"\\begin{{forest}}\n{body}\n\\end{{forest}}" if is_forest else f"\\Tree {body}"


def document(pages: Sequence[str], package: Package) -> str:
    """Wrap pages in a whole document, warning if they hold characters that pdflatex lacks."""
    body = "".join(f"\\begin{{parsetree}}\n{page}\n\\end{{parsetree}}\n" for page in pages)
    if foreign := _BEYOND_PDFLATEX.search(body.replace("\n", "")):
        warn(
            f"pdflatex may not know {foreign[0]!r}. Use xelatex or lualatex, and choose a font "
            "that has it with fontspec."
        )
    return (
        f"\\documentclass[border=6pt, multi=parsetree]{{standalone}}\n{_PREAMBLES[package]}\n"
        f"\\newenvironment{{parsetree}}{{}}{{}}\n\\begin{{document}}\n{body}\\end{{document}}\n"
    )
