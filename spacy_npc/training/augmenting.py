"""Vary treebank sentences, to be as people type them and as spaCy tokenises them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate
from random import Random, getrandbits

from spacy.language import Language
from spacy.training import Example

from spacy_npc.doc import storage
from spacy_npc.doc.words import DOUBLED
from spacy_npc.training.readers import example_of
from spacy_npc.trees.cleaning import keep_words
from spacy_npc.trees.coarse import has_tag
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import NO_HEAD, Tree

_RETOKENISED, _UNSTOPPED, _LOWER, _UPPER, _UNOPENED = 0.5, 0.12, 0.1, 0.01, 0.3
_STOPS = frozenset(".?!。？！")
_OPENING_STOPS = ("¿", "¡")
_MARK_TAGS = {"-": "HYPH", "/": "SYM", "(": "-LRB-", ")": "-RRB-", ",": ",", "$": "$", "%": "NN"}
_FINITE = ("VBD", "VBZ", "MD")
_BE = ("is", "was", "were", "'s")
_LINKS = ("https://example.org/{}", "http://www.{}.com", "www.{}.org/index.html")


class Augmenter:
    """Varies a tree at random. `web` is the share of trees that get each English variation."""

    def __init__(self, nlp: Language, web: float = 0.0) -> None:
        self._web = web
        self._joins_doubled = nlp.lang == "id"
        # A tag that the language's treebank lacks would turn up in the parser's trees.
        self._mark_tags = {m: tag for m, tag in _MARK_TAGS.items() if has_tag(nlp.lang or "", tag)}
        # Such a tokenizer makes no words; the parser finds them itself.
        self._makes_characters = getattr(nlp.tokenizer, "segmenter", None) == "char"
        self._split: Callable[[str], list[str]] = lru_cache(maxsize=100_000)(
            lambda word: [token.text for token in nlp.make_doc(word) if not token.is_space]
        )

    def __call__(self, tree: Tree, random: Random) -> Tree:
        kept = [word not in _OPENING_STOPS for word in tree.words]
        if any(kept) and not all(kept) and tree.heads is None and random.random() < _UNOPENED:
            tree = keep_words(tree, kept)
        if self._web and tree.heads is None:
            for vary in (as_subject_question, with_hashtags):
                tree = vary(tree, random) if random.random() < self._web else tree
        if random.random() < _RETOKENISED:
            tree = self.retokenised(with_doubled_joined(tree) if self._joins_doubled else tree)
        if random.random() < _UNSTOPPED:
            tree = without_stop(tree)
        case = random.random()
        if case < _LOWER + _UPPER:
            recase = str.lower if case < _LOWER else str.upper
            tree = replace(tree, words=tuple(recase(plain_spelling(w)) or w for w in tree.words))
        return tree

    def retokenised(self, tree: Tree) -> Tree:
        """A word that the tokenizer cuts becomes sister leaves, as in `well - known`."""
        cuts = [self._cut(word) for word in tree.words]
        if self._makes_characters or all(len(pieces) == 1 for pieces in cuts):
            return tree
        edges = [0, *accumulate(map(len, cuts))]
        tags = (
            self._mark_tags.get(piece, tag) if len(pieces) > 1 else tag
            for pieces, tag in zip(cuts, tree.tags)
            for piece in pieces
        )
        return Tree(
            tuple(piece for pieces in cuts for piece in pieces),
            tuple(tags),
            tuple((label, edges[start], edges[end]) for label, start, end in tree.brackets),
            heads=tree.heads and tuple(h if h == NO_HEAD else edges[h + 1] - 1 for h in tree.heads),
        )

    def _cut(self, word: str) -> list[str]:
        # Out of context the tokenizer would also cut clitics and marks, such as 're and --.
        plain = plain_spelling(word)
        starts_as_word = plain.removeprefix("#")[:1].isalnum()
        pieces = self._split(plain) if starts_as_word and not plain.isalpha() else []
        return pieces if len(pieces) > 1 else [word]


class EverydayVariants:
    """The augmenter `spacy_npc.everyday_variants.v1`, which varies case, final stops and tokens.

    For English, `web` is the share of trees that become a question about their subject, if they
    can, and also the share that get hashtags or a link at the end.
    """

    def __init__(self, web: float = 0.0) -> None:
        self.for_trees = lru_cache(maxsize=1)(partial(Augmenter, web=web))

    def __call__(self, nlp: Language, example: Example) -> Iterator[Example]:
        random = Random(getrandbits(64))
        for gold in storage.read_all(example.reference):
            yield example_of(nlp, self.for_trees(nlp)(gold.analysis.best, random))


def with_doubled_joined(tree: Tree) -> Tree:
    """Make one word of the three in `anak - anak`, as it is in raw text."""
    words, kept = list(tree.words), [True] * len(tree)
    for at in range(len(tree) - 2):
        joined = "".join(words[at : at + 3])
        if kept[at] and words[at + 1] == "-" and DOUBLED.fullmatch(joined):
            words[at], kept[at + 1 : at + 3] = joined, [False, False]
    return tree if all(kept) or tree.heads else keep_words(replace(tree, words=tuple(words)), kept)


def without_stop(tree: Tree) -> Tree:
    if len(tree) < 2 or not _STOPS.issuperset(tree.words[-1]):
        return tree
    last = len(tree) - 1
    kept = (head for head, (_, start, _) in zip(tree.heads or (), tree.brackets) if start < last)
    heads = tuple(NO_HEAD if head == last else head for head in kept) or None
    return replace(keep_words(tree, [True] * last + [False]), heads=heads)


def as_subject_question(tree: Tree, random: Random) -> Tree:
    """Turn `The boy broke it.` into `Who broke it?`. A tree of another shape is returned as is."""
    top = tree.children()[0]
    if [child.label for child in top] != ["NP", "VP", "."] or tree.brackets[0][0] != "S":
        return tree
    subject, predicate, _ = top
    # The Penn Treebank inverts a question with "be": (SQ is (NP it)).
    if tree.tags[predicate.start] not in _FINITE or tree.words[predicate.start] in _BE:
        return tree
    openings = [[("Who", "WP")], [("What", "WP")]]
    if (tag := tree.tags[subject.end - 1]) in ("NN", "NNS"):
        openings.append(
            [(random.choice(["Which", "What"]), "WDT"), (tree.words[subject.end - 1], tag)]
        )
    words, tags = zip(*random.choice(openings))
    rest, start = tree.subtree(predicate), len(words)
    end = start + len(rest)
    moved = ((label, i + start, j + start) for label, i, j in rest.brackets)
    brackets = (("SBARQ", 0, end + 1), ("WHNP", 0, start), ("SQ", start, end), *moved)
    return Tree((*words, *rest.words, "?"), (*tags, *rest.tags, "."), brackets)


def with_hashtags(tree: Tree, random: Random) -> Tree:
    """Put hashtags or a link after the sentence, as a noun phrase directly under its top phrase."""
    topics = [word.lower() for word in tree.words if word.isalpha() and len(word) > 3]
    top = tree.children()[0]
    if not topics or not tree.brackets or tree.brackets[0][1:] != (0, len(tree)):
        return tree
    added = [f"#{random.choice(topics)}" for _ in range(random.randint(1, 3))]
    if random.random() < 0.5:
        added = [random.choice(_LINKS).format(random.choice(topics))]
    # People often leave out the final stop before them.
    start = len(tree) - (top[-1].label == "." and random.random() < 0.7)
    end = start + len(added)
    brackets = ((tree.brackets[0][0], 0, end), *tree.brackets[1:], ("NP", start, end))
    return Tree(
        (*tree.words[:start], *added), (*tree.tags[:start], *["ADD"] * len(added)), brackets
    )
