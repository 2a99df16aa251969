"""Match Tregex patterns.

Sets decide first where each part of a pattern can hold, in time linear in the pattern. That is the
whole answer unless one part refers to another; only then, or for names, are nodes tried one by one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from spacy_npc.errors import NpcError
from spacy_npc.queries.patterns.nodes import Label, Nodes, each_node
from spacy_npc.queries.patterns.tregex_syntax import (
    AllOf,
    AnyOf,
    Condition,
    Maybe,
    Node,
    Not,
    Reader,
    Relation,
)
from spacy_npc.trees.tree import Child

MAX_STEPS = 500_000  # on one tree; a second or two

_Part = Node | Condition
# A name's node, and a %variable's text.
_Bindings = dict[str, int | str]


@dataclass(frozen=True)
class Tregex:
    """A compiled Tregex pattern.

    The `referring` parts hold a back-reference or a variable, and the `naming` ones that or a name.
    """

    text: str
    top: Node
    labels: list[Label]
    names: list[str]
    referring: set[_Part]
    naming: set[_Part]

    def matches(self, tree: Nodes) -> list[Child]:
        """List each node that matches, once, parents first. A word that matches gives its leaf."""
        search = _Search(self, tree)
        found = each_node(search.possible(self.top, tree.all))
        if self.top in self.referring:
            found = (node for node in found if search.holds(self.top, node, {}))
        return list(dict.fromkeys(map(tree.constituent, found)))

    def named(self, tree: Nodes) -> dict[Child, list[dict[str, Child]]]:
        """Map each node that matches to every different way in which its names can be given."""
        search = _Search(self, tree)
        found: dict[Child, dict[tuple[tuple[str, Child], ...], None]] = {}
        for node in each_node(search.possible(self.top, tree.all)):
            for bindings in search.ways(self.top, node, {}):
                search.spend(len(self.names))
                given = (name for name in self.names if name in bindings)
                way = tuple((name, tree.constituent(int(bindings[name]))) for name in given)
                found.setdefault(tree.constituent(node), {})[way] = None
        return {node: list(map(dict, ways)) for node, ways in found.items()}


@lru_cache(maxsize=256)
def _compile(text: str) -> Tregex:
    reader = Reader(text)
    top = reader.pattern()
    referring: set[_Part] = set()
    naming: set[_Part] = set()

    def visit(part: _Part) -> None:
        inner = _parts_of(part)
        for each in inner:
            visit(each)
        refers = isinstance(part, Node) and (
            bool(part.same_node or part.same_label or part.variables)
            or reader.names[part.name or ""] > 1  # both must then be one node
        )
        if refers or referring.intersection(inner):
            referring.add(part)
        if refers or (isinstance(part, Node) and part.name) or naming.intersection(inner):
            naming.add(part)

    visit(top)
    return Tregex(text, top, reader.labels, list(reader.names), referring, naming)


def compile_tregex(pattern: str) -> Tregex:
    """Compile a Tregex pattern, or raise an NpcError with the position of its fault."""
    if not isinstance(pattern, str):
        raise NpcError(f"{pattern!r} is not a valid Tregex pattern. Give a string, as 'NP < PP'.")
    return _compile(pattern)


def _parts_of(part: _Part) -> list[_Part]:
    match part:
        case Node():
            return [part.condition] if part.condition else []
        case Relation():
            return [part.target, part.through] if part.through else [part.target]
        case Not() | Maybe():
            return [part.part]
        case _:
            return list(part.parts)


class _Search:
    """The search for one pattern in one tree, which is stopped if it takes too many steps."""

    def __init__(self, pattern: Tregex, tree: Nodes) -> None:
        self._pattern, self._tree = pattern, tree
        self._steps = 0
        self._step_cost = 1 + len(tree.labels) // 4000  # sets grow with the tree
        self._everywhere: dict[_Part, int] = {}

    def spend(self, steps: int) -> None:
        self._steps += steps * self._step_cost
        if self._steps > MAX_STEPS:
            raise NpcError(
                f"The pattern {self._pattern.text[:200]!r} was stopped after {MAX_STEPS:,} steps "
                f"on the {self._tree.place}. Name fewer nodes, or give them labels or closer "
                "relations."
            )

    def possible(self, part: _Part, among: int) -> int:
        """Find the nodes where the part holds. With back-references, some more may be included."""
        if not among:
            return 0
        match part:
            case Node():
                among &= self._described(part)
                return self.possible(part.condition, among) if part.condition else among
            case Relation():
                self.spend(among.bit_count())
                through = self._anywhere(part.through) if part.through else 0
                reaches = [(node, self._reach(part, node, through)) for node in each_node(among)]
                reached = 0
                for _, reach in reaches:
                    reached |= reach
                targets = self.possible(part.target, reached)
                return sum(1 << node for node, reach in reaches if reach & targets)
            case AllOf():
                for each in part.parts:
                    among = self.possible(each, among)
                return among
            case AnyOf():
                found = 0
                for each in part.parts:
                    found |= self.possible(each, among & ~found)
                return found
            case Not() if part not in self._pattern.referring:
                return among & ~self.possible(part.part, among)
        return among

    def holds(self, part: _Part, node: int, bindings: _Bindings) -> bool:
        return next(self.ways(part, node, bindings), None) is not None

    def ways(self, part: _Part, node: int, bindings: _Bindings) -> Iterator[_Bindings]:
        """Extend the bindings in each way that makes the part hold at the node."""
        self.spend(1)
        if not self._anywhere(part) >> node & 1:
            return
        if part not in self._pattern.naming:
            yield bindings
            return
        match part:
            case Node():
                extended = self._bound(part, node, bindings)
                if extended is not None and part.condition:
                    yield from self.ways(part.condition, node, extended)
                elif extended is not None:
                    yield extended
            case Relation():
                yield from self._ways_to_targets(part, node, bindings)
            case AllOf():
                yield from self._ways_of_all(part.parts, node, bindings)
            case AnyOf():
                for each in part.parts:
                    yield from self.ways(each, node, bindings)
            case Maybe() if self.holds(part.part, node, bindings):
                yield from self.ways(part.part, node, bindings)
            case _ if isinstance(part, Maybe) or not self.holds(part.part, node, bindings):
                yield bindings

    def _ways_to_targets(self, part: Relation, node: int, known: _Bindings) -> Iterator[_Bindings]:
        through = self._anywhere(part.through) if part.through else 0
        if part.through and part.through in self._pattern.referring:
            through = sum(1 << n for n in each_node(through) if self.holds(part.through, n, known))
        targets = self._reach(part, node, through) & self._anywhere(part.target)
        if part.target.same_node in known and not part.target.negated:
            targets &= 1 << int(known[part.target.same_node])
        for target in each_node(targets):
            yield from self.ways(part.target, target, known)

    def _ways_of_all(
        self, parts: list[Condition], node: int, bindings: _Bindings
    ) -> Iterator[_Bindings]:
        choices = [iter([bindings])]
        while choices:
            if (chosen := next(choices[-1], None)) is None:
                choices.pop()
            elif len(choices) > len(parts):
                yield chosen
            else:
                choices.append(self.ways(parts[len(choices) - 1], node, chosen))

    def _bound(self, part: Node, node: int, bindings: _Bindings) -> _Bindings | None:
        """Add this node's names and variables to the bindings. Give None if they disagree."""
        labels = self._tree.labels
        if earlier := part.same_node or part.same_label:
            if earlier not in bindings:  # it is in an alternative that was not taken
                return None
            other = int(bindings[earlier])
            if (node == other if part.same_node else labels[node] == labels[other]) == part.negated:
                return None
        new: list[tuple[str, int | str]] = [(part.name, node)] if part.name else []
        for expression, group, name in part.variables:
            new.append((name, expression.search(self._tree, node, bare=part.bare)[group] or ""))
        bindings = dict(bindings)
        return bindings if all(bindings.setdefault(k, value) == value for k, value in new) else None

    def _anywhere(self, part: _Part) -> int:
        if part not in self._everywhere:
            self._everywhere[part] = self.possible(part, self._tree.all)
        return self._everywhere[part]

    def _described(self, part: Node) -> int:
        if part.same_node or part.same_label:
            return self._tree.all
        found = 0 if part.labels else self._tree.all
        for label in part.labels:
            found |= label.nodes(self._tree, bare=part.bare)
        return ~found if part.negated else found

    def _reach(self, relation: Relation, node: int, through: int) -> int:
        reached = relation.step(self._tree, node)
        onward = reached & through
        while onward:
            self.spend(onward.bit_count())
            further = 0
            for each in each_node(onward):
                further |= relation.step(self._tree, each)
            onward = further & ~reached & through
            reached |= further
        return reached
