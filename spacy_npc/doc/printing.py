"""The methods of `Constituent` that print it, draw it, and convert it for NLTK."""

from typing import TYPE_CHECKING

from spacy_npc.doc.tree_view import TreeView
from spacy_npc.errors import NpcError
from spacy_npc.trees.functions import join_functions
from spacy_npc.trees.tree import ROOT_INDEX, ROOT_LABEL, Child, Tree
from spacy_npc.trees.writing import format_tree

if TYPE_CHECKING:
    import nltk

    from spacy_npc.render.latex import Package


class PrintableNode:
    """A node of a stored tree, which can show itself with everything below it."""

    __slots__ = ("_node", "_view")

    def __init__(self, view: TreeView, node: Child) -> None:
        self._view = view
        self._node = node

    def brackets(self, *, functions: bool = False) -> str:
        """Return one line of Penn Treebank brackets, such as `(NP (PRP She))`, as `str` does.

        With `functions`, the labels include their function tags, as in `(NP-SBJ (PRP She))`.
        """
        return format_tree(self._subtree(functions), root=ROOT_LABEL if self._is_root else None)

    def to_nltk(self, *, functions: bool = False) -> "nltk.Tree":
        """Return an `nltk.Tree`. With `functions`, its labels include their function tags."""
        from spacy_npc.trees.nltk_trees import to_nltk

        root = to_nltk(self._subtree(functions))
        return root if self._is_root else root[0]

    def pretty(self, *, root: bool = True, tags: bool = True, functions: bool = False) -> str:
        """Return a drawing in plain text, for `print`.

        Args:
            root: Whether to show the `TOP` above a whole sentence.
            tags: Whether to show the words' part-of-speech tags.
            functions: Whether to show function tags, as in `NP-SBJ`.
        """
        from spacy_npc.render.drawing import to_text

        return to_text(self._shown(tags, functions), root=root and self._is_root)

    def to_svg(self, *, root: bool = True, tags: bool = True, functions: bool = False) -> str:
        """Return a drawing as the text of an SVG file. The options are those of `pretty`."""
        from spacy_npc.render.drawing import to_svg

        return to_svg(self._shown(tags, functions), root=root and self._is_root)

    def to_latex(
        self,
        package: "Package" = "forest",
        *,
        root: bool = True,
        tags: bool = True,
        functions: bool = False,
    ) -> str:
        """Return LaTeX code that draws the tree. The other options are those of `pretty`.

        `package` is "forest", or "qtree" for a document that loads `qtree` or `tikz-qtree`.
        """
        from spacy_npc.render.latex import to_latex

        return to_latex(self._shown(tags, functions), package=package, root=root and self._is_root)

    @property
    def _is_root(self) -> bool:
        return self._node.bracket == ROOT_INDEX

    def _subtree(self, functions: bool) -> Tree:
        tree = self._view.tree.subtree(self._node)
        return join_functions(tree) if functions else tree

    def _shown(self, tags: bool, functions: bool) -> Tree:
        from spacy_npc.render.drawing import as_shown

        return as_shown(self._view.tree.subtree(self._node), tags=tags, functions=functions)

    def _repr_svg_(self) -> str | None:
        try:
            return self.to_svg()
        except NpcError:  # too big to draw: the notebook shows the brackets
            return None

    def __str__(self) -> str:
        return self.brackets()

    def __repr__(self) -> str:
        return str(self)
