"""Read Tregex, as Levy and Andrew (2006) and its manual describe it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from spacy_npc.errors import NpcError
from spacy_npc.queries.patterns import nodes
from spacy_npc.queries.patterns.nodes import Expression, Label, Literal, with_straight_delimiters

MAX_NESTING = 40
MAX_RELATIONS = 500

# The hyphen of `<-LRB-` is the label's.
_SYMBOL = "|".join(
    re.escape(symbol) + "(?!(?:[LR][RSC]B|NONE)-)" * symbol.endswith("-")
    for symbol in sorted([*nodes.STEPS, *nodes.CHAINS, "<..."], key=len, reverse=True)
)
_RELATION = re.compile(rf"(?P<counted><<<|<|>)(?P<number>-?[0-9]{{1,9}})|{_SYMBOL}")
_PUNCTUATION = re.compile(r"[<>$.,:][<>$.,:+#`'=-]*")
_WORD = re.compile(r"(?:PRP|WP)\$(?![-+.,\w])|[^\s()\[\]{}<>$.,:;/|&!?@=~#%\"]+")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)+)"')
_EXPRESSION = re.compile(r"/((?:[^/\\]|\\.)+)/")
_VARIABLE = re.compile(r"#([0-9]{1,3})%(\w+)")
_NAME = re.compile(r"\w[\w-]*")
_NAMING = re.compile(r"=(?!=)")
_BAR_AND_LABEL = re.compile(r"\|(?=\s*[^\s()\[\]<>$.,:|&!?=~@])")
_CONDITION = re.compile(r"[<>$.,:!?\[(]|==")
# After a bar, `(< B)` is a condition, and `(A < B)` another pattern.
_BAR_AND_CONDITION = re.compile(r"\|(?=[\s(!?]*(?:[<>$.,:\[]|==))")
_BAR_AND_BRACKET = re.compile(r"\|(?=\s*\()")
_MORE_IN_SEGMENT = re.compile(r"[<>$.,!?\[(&]|==|\|(?!\|)")
_OLD_NEGATION = re.compile(r"@\s*[<>$.,\[]")
_BARE_EXPRESSION = re.compile(r"!?/")
_SPACE = re.compile(r"\s*")


class Variable(NamedTuple):
    """A named group, as in `/(.*)/#1%name`. All groups of one name must hold the same text."""

    expression: Expression
    group: int
    name: str


@dataclass(eq=False)
class Node:
    """A node with any of `labels`, or any node if there are none, for which `condition` holds."""

    labels: list[Label] = field(default_factory=list)
    negated: bool = False
    bare: bool = False
    same_node: str | None = None
    same_label: str | None = None
    name: str | None = None
    variables: list[Variable] = field(default_factory=list)
    condition: "Condition | None" = None


@dataclass(eq=False)
class Relation:
    """A step to a `target` node, which is taken again from each `through` node that it reaches."""

    step: nodes.Step
    target: Node
    through: Node | None = None


@dataclass(eq=False)
class Not:
    part: "Condition"


@dataclass(eq=False)
class Maybe:
    part: "Condition"


@dataclass(eq=False)
class AllOf:
    parts: list["Condition"]


@dataclass(eq=False)
class AnyOf:
    parts: list["Condition"]


Condition = Relation | Not | Maybe | AllOf | AnyOf


class Reader:
    """A recursive-descent reader of one pattern, which also collects its `labels` and `names`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.labels: list[Label] = []
        self.names: Counter[str] = Counter()
        self._known: set[str] = set()
        self._spaced_bar: int | None = None  # where the last node read has one among its labels
        self._at = self._depth = self._negations = self._relations = 0

    def pattern(self) -> Node:
        """Read the whole text, and return the pattern's first node with its conditions."""
        try:
            self.text = with_straight_delimiters(self.text)
        except ValueError as error:
            self._fail(str(error))
        node = self._patterns()
        if self._skip_space() < len(self.text):
            self._expected("a relation, such as < or $")
        return node

    def _patterns(self) -> Node:
        """Read `A < B || C < D`."""
        before, known = self._known, set()
        choices: list[Node] = []
        while not choices or self._take("||"):
            self._known = set(before)
            choices.append(self._node_with_relations())
            known |= self._known
        self._known = known
        return self._either(choices)

    def _node_with_relations(self) -> Node:
        """Read `A < B`, or `(A < B) | (C < D)`."""
        choices = [self._node()]
        if self._sees(_CONDITION):
            self._refuse_spaced_bar()
        while self._read(_BAR_AND_BRACKET):
            choices.append(self._node())
        if not self._sees(_CONDITION):
            return self._either(choices)
        if len(choices) > 1:
            self._fail("it is unclear whose relation this is. Write ((A) | (B)) < C")
        node, more = choices[0], self._alternatives()
        node.condition = AllOf([node.condition, more]) if node.condition else more
        return node

    def _either(self, choices: list[Node]) -> Node:
        if len(choices) == 1:
            return choices[0]
        return Node(condition=AnyOf([self._related("==", choice) for choice in choices]))

    def _node(self) -> Node:
        self._spaced_bar = None
        if not self._take("("):
            return self._description()
        self._descend()
        node = self._patterns()
        self._require(")")
        self._depth -= 1
        self._spaced_bar = None
        return node

    def _description(self) -> Node:
        node = Node(negated=self._take("!"), bare=self._take("@"))
        if not node.bare and self._take("~"):
            node.same_label = self._known_name()
        elif not node.bare and self._read(_NAMING):
            node.same_node = self._known_name()
        else:
            self._labels(node)
        start = self._skip_space()
        if self._read(_NAMING):
            if self._negations:
                self._fail("a node under ! or within +( ) cannot be named", start)
            node.name = self._name()
            self._known.add(node.name)
            self.names[node.name] += 1
        return node

    def _labels(self, node: Node) -> None:
        start = self._skip_space()
        labels = [self._label()]
        while bar := self._read(_BAR_AND_LABEL):
            if self.text[bar.start() - 1].isspace():
                self._spaced_bar = bar.start()
            labels.append(self._label())
        if None not in labels:
            node.labels = [label for label in labels if label]
        self.labels += node.labels
        if node.bare and any(isinstance(e, Literal) and e.names_functions for e in node.labels):
            self._fail("@ drops function tags, so this can match nothing. Leave out the @", start)
        while variable := self._read(_VARIABLE):
            expression = labels[0]
            if len(labels) > 1 or node.negated or not isinstance(expression, Expression):
                self._fail("a variable needs one regular expression before it", variable.start())
            if int(variable[1]) > expression.groups:
                self._fail(f"the expression has no group {variable[1]}", variable.start())
            node.variables.append(Variable(expression, int(variable[1]), f"%{variable[2]}"))

    def _label(self) -> Label | None:
        """Read one label. None stands for any node."""
        if found := self._read(_EXPRESSION):
            try:
                return Expression(found[1])
            except ValueError as error:
                self._fail(str(error), found.start())
        if found := self._read(_QUOTED):
            return Literal(re.sub(r"\\(.)", r"\1", found[1]))
        if not (found := self._read(_WORD)):
            self._expected('a label. Write punctuation as /^,$/ or ","')
        if found[0] == "*":
            self._fail('TGrep2\'s * is not supported. Write __ for any node, or "*"', found.start())
        return None if found[0] == "__" else Literal(found[0])

    def _alternatives(self) -> Condition:
        before, known = self._known, set()
        choices: list[Condition] = []
        while not choices or self._read(_BAR_AND_CONDITION):
            self._known = set(before)
            choices.append(self._conjunction())
            known |= self._known
        self._known = known
        return choices[0] if len(choices) == 1 else AnyOf(choices)

    def _conjunction(self) -> Condition:
        parts = [self._condition()]
        while self._take("&") or self._sees(_CONDITION):
            parts.append(self._condition())
        return parts[0] if len(parts) == 1 else AllOf(parts)

    def _condition(self) -> Condition:
        self._descend()
        condition: Condition
        if self._take("!"):
            self._negations += 1
            condition = Not(self._condition())
            self._negations -= 1
        elif self._take("?"):
            condition = Maybe(self._condition())
        elif closing := "]" * self._take("[") or ")" * self._take("("):
            condition = self._alternatives()
            self._require(closing)
        else:
            condition = self._relation()
        self._depth -= 1
        return condition

    def _relation(self) -> Condition:
        if not (found := self._read(_RELATION)):
            self._expected("a relation, such as < or $")
        symbol, start = found[0], found.start()
        if _PUNCTUATION.match(self.text, self._at) and (
            run := _PUNCTUATION.match(self.text, start)
        ):
            self._fail(f"the relation {run[0]!r} is not supported", start)
        if found["number"]:
            if not (number := int(found["number"])):
                self._fail(f"{symbol!r} counts from 0. The first is 1, and the last -1", start)
            nth = {"<": nodes.nth_child, ">": nodes.nth_child_of, "<<<": nodes.nth_word}
            return self._related(nth[found["counted"]](number), self._target())
        if symbol == "<...":
            return self._all_children()
        if symbol == ":":
            return self._related(symbol, self._segment())
        if symbol not in nodes.CHAINS:
            return self._related(symbol, self._target())
        through = Node()
        if symbol.endswith("+"):
            self._negations += 1
            if closing := "]" * self._take("[") or ")" * self._take("("):
                through = self._patterns()
                self._require(closing)
            elif self._sees(_BARE_EXPRESSION):
                through = self._description()
            else:
                self._expected(f"the nodes to pass through, as in {symbol}(VP)")
            self._negations -= 1
        return self._related(nodes.CHAINS[symbol], self._target(), through)

    def _target(self) -> Node:
        node = self._node()
        self._refuse_spaced_bar()
        return node

    def _refuse_spaced_bar(self) -> None:
        """Refuse `A < B | C`: people mean either label, and Stanford's Tregex never reads it so."""
        if self._spaced_bar is not None:
            remedy = "Write B|C for either label, or || between patterns"
            self._fail(f"this | is unclear. {remedy}", self._spaced_bar)

    def _all_children(self) -> Condition:
        """Read what follows `<...`, as in `<... { B ; C }`."""
        self._require("{")
        parts: list[Condition] = []
        while not parts or self._take(";"):
            parts.append(self._related(nodes.nth_child(len(parts) + 1), self._patterns()))
        self._require("}")
        return AllOf([*parts, Not(self._related(nodes.nth_child(len(parts) + 1), Node()))])

    def _segment(self) -> Node:
        """Read what follows `:`, refusing `A : B < C`, where C may be A's child or B's."""
        if self._sees(_NAMING):
            node = self._node()
            parts = []
            while self._sees(_CONDITION) and self.text[self._at] != ":":
                parts.append(self._condition())
            node.condition = AllOf(parts)
        else:
            node = self._node()
        if self._sees(_MORE_IN_SEGMENT):
            self._fail("after ':' it is unclear whose relation this is. Write A : (B < C)")
        return node

    def _related(self, step: str | nodes.Step, to: Node, through: Node | None = None) -> Relation:
        self._relations += 1
        if self._relations > MAX_RELATIONS:
            self._fail(f"it has over {MAX_RELATIONS} relations. Split it into several")
        return Relation(nodes.STEPS[step] if isinstance(step, str) else step, to, through)

    def _name(self) -> str:
        if not (found := self._read(_NAME)):
            self._expected("a name")
        return found[0]

    def _known_name(self) -> str:
        start = self._skip_space()
        if (name := self._name()) not in self._known:
            self._fail(f"no node before this is named {name}. Name one, as in NP={name}", start)
        return name

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > 2 * MAX_NESTING:  # a level is a relation and a bracket
            self._fail(f"it is nested over {MAX_NESTING} deep. Split it into several")

    def _skip_space(self) -> int:
        self._at += len(_SPACE.match(self.text, self._at)[0])  # type: ignore[index]
        return self._at

    def _sees(self, token: re.Pattern[str]) -> re.Match[str] | None:
        return token.match(self.text, self._skip_space())

    def _read(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := self._sees(token):
            self._at = found.end()
        return found

    def _take(self, mark: str) -> bool:
        found = self.text.startswith(mark, self._skip_space())
        self._at += len(mark) * found
        return found

    def _require(self, mark: str) -> None:
        if not self._take(mark):
            self._expected(repr(mark))

    def _expected(self, what: str) -> NoReturn:
        if self._sees(_OLD_NEGATION):
            self._fail("@ negates a relation only in TGrep. Write ! in its place")
        rest = self.text[self._skip_space() :].split(maxsplit=1)
        self._fail(f"found {repr(rest[0][:20]) if rest else 'the end'}, but expected {what}")

    def _fail(self, cause: str, position: int | None = None) -> NoReturn:
        column = (self._at if position is None else position) + 1
        shown = self.text if len(self.text) <= 200 else self.text[:200] + "..."
        raise NpcError(f"{shown!r} is not a valid Tregex pattern: at character {column}, {cause}.")
