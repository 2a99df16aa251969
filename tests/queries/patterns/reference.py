"""A brute-force Tregex that shares nothing with the real one, and random patterns for both.

A pattern here is its text, and a function from a node and the names so far to all the ways on.
"""

from dataclasses import dataclass, field

from spacy_npc.trees.heads import load_head_rules
from spacy_npc.trees.tree import Child, Tree

LABELS = ["S", "NP", "VP", "DT", "NN", "VB", "a", "b"]


@dataclass(eq=False)
class Node:
    label: str
    constituent: Child
    parent: "Node | None"
    children: list = field(default_factory=list)


def random_tree(random, size=6):
    length = random.randint(1, size)
    brackets, pending = [], [(0, length)]
    while pending:
        start, end = pending.pop()
        brackets += [(random.choice(LABELS[:3]), start, end) for _ in range(random.randint(0, 2))]
        if end - start > 1:
            split = random.randint(start + 1, end - 1)
            pending += [(split, end), (start, split)]
    words, tags = random.choices("ab", k=length), random.choices(LABELS[3:6], k=length)
    return Tree(tuple(words), tuple(tags), tuple(brackets))


def nodes_of(tree):
    families, nodes = tree.children(), []

    def add(child, parent):
        nodes.append(node := Node(child.label, child, parent))
        if child.bracket is None:
            nodes.append(Node(tree.words[child.start], child, node))
            node.children = nodes[-1:]
        else:
            node.children = [add(each, node) for each in families[child.bracket]]
        return node

    add(Child("TOP", 0, len(tree), -1), None)
    return nodes


def head(a, b):
    labels = [child.label for child in a.children]
    return b.parent is a and a.children[load_head_rules().head_child(a.label, labels)] is b


def repeated(step):
    def holds(a, b):
        return any(step(a, c) and (c is b or holds(c, b)) for c in a.children)

    return holds


def child(number):
    return lambda a, b: (
        b.parent is a
        and b in a.children[number - (number > 0) :][:1]
        and abs(number) <= len(a.children)
    )


def words(a):
    return [w for c in a.children for w in (words(c) if c.children else [c])]


def sisters(a, b):
    return a is not b and a.parent is b.parent


DOWN = {
    "<": lambda a, b: b.parent is a,
    "<,": child(1),
    "<-": child(-1),
    "<`": child(-1),
    "<2": child(2),
    "<-2": child(-2),
    "<:": lambda a, b: a.children == [b],
    "<#": head,
}
DOWN |= {f"<{name}": repeated(step) for name, step in DOWN.items() if "2" not in name}
RIGHT = {
    ".": lambda a, b: a.constituent.end == b.constituent.start,
    "..": lambda a, b: a.constituent.end <= b.constituent.start,
    "$.": lambda a, b: sisters(a, b) and RIGHT["."](a, b),
    "$..": lambda a, b: sisters(a, b) and RIGHT[".."](a, b),
}
RIGHT |= {"$+": RIGHT["$."], "$++": RIGHT["$.."]}
MIRROR = str.maketrans("<.+", ">,-")
RELATIONS = {
    **DOWN,
    **RIGHT,
    **{n.translate(MIRROR): lambda a, b, f=f: f(b, a) for n, f in (DOWN | RIGHT).items()},
    "$": sisters,
    "==": lambda a, b: a is b,
    "<=": lambda a, b: a is b or b.parent is a,
    "<<<": lambda a, b: b in words(a),
    "<<<2": lambda a, b: b in words(a)[1:2],
    "<<<-1": lambda a, b: b in words(a)[-1:],
}


class Patterns:
    """Makes one random pattern, for any tree whose nodes are then put in `nodes`."""

    def __init__(self, random):
        self.random, self.names, self.nodes = random, [], []

    def description(self, may_name):
        random, name = self.random, self.names and self.random.choice(self.names)
        one, two = random.sample(LABELS, 2)
        text, test = random.choice(
            [
                ("__", lambda n, e: True),
                ("__", lambda n, e: True),
                ("ROOT", lambda n, e: n.parent is None),
                (one, lambda n, e: n.label == one),
                (f"!{one}", lambda n, e: n.label != one),
                (f"@{one}|{two}", lambda n, e: n.label in (one, two)),
                ("/P$/", lambda n, e: n.label.endswith("P")),
            ]
            + [
                (f"={name}", lambda n, e: e.get(name) is n),
                (f"!={name}", lambda n, e: name in e and e[name] is not n),
                (f"~{name}", lambda n, e: name in e and e[name].label == n.label),
            ]
            * bool(name)
        )
        if not may_name or random.random() < 0.6:
            return text, lambda n, e: [e] * test(n, e)
        self.names.append(new := f"n{random.randrange(10**9)}")
        return f"{text}={new}", lambda n, e: [{**e, new: n}] * test(n, e)

    def node(self, depth, may_name=True):
        text, described = self.description(may_name)
        if not depth:
            return text, described
        more, ways = self.condition(depth, may_name)
        return f"({text} {more})", lambda n, e: [g for f in described(n, e) for g in ways(n, f)]

    def condition(self, depth, may_name):
        kind = self.random.choice(["one"] * 4 + ["chain", "not", "maybe", "and", "and", "or"])
        if kind in ("not", "maybe"):
            text, ways = self.condition(depth, may_name and kind == "maybe")
            if kind == "not":
                return f"!{text}", lambda n, e: [] if ways(n, e) else [e]
            return f"?{text}", lambda n, e: ways(n, e) or [e]
        if kind in ("and", "or") and depth:
            before = list(self.names)
            first, left = self.condition(depth - 1, may_name)
            hidden = self.names[len(before) :] if kind == "or" else []
            self.names = before if kind == "or" else self.names
            second, right = self.condition(depth - 1, may_name)
            self.names += hidden
            if kind == "or":
                return f"[{first} | {second}]", lambda n, e: left(n, e) + right(n, e)
            both = f"[{first} {self.random.choice(['', '&'])} {second}]"
            return both, lambda n, e: [g for f in left(n, e) for g in right(n, f)]
        symbol, reach = self.chain() if kind == "chain" else self.relation()
        text, ways = self.node(self.random.randrange(depth) if depth else 0, may_name)
        return f"{symbol} {text}", lambda n, e: [f for m in reach(n, e) for f in ways(m, e)]

    def relation(self):
        symbol = self.random.choice(list(RELATIONS))
        return symbol, lambda n, e: [m for m in self.nodes if RELATIONS[symbol](n, m)]

    def chain(self):
        symbol = self.random.choice("<>.,")
        text, passes = self.description(may_name=False)

        def reach(start, names):
            found = [m for m in self.nodes if RELATIONS[symbol](start, m)]
            for each in found:  # it grows
                onward = self.nodes if passes(each, names) else []
                found += [m for m in onward if RELATIONS[symbol](each, m) and m not in found]
            return found

        return f"{symbol}+({text})", reach
