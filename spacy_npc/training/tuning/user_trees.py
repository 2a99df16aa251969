"""Read and check the user's trees, and split them into those to train on and those to score on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from spacy.language import Language

from spacy_npc.corpora.treebanks import TreebankReader
from spacy_npc.doc.languages import other_language
from spacy_npc.errors import NpcError
from spacy_npc.trees.tree import Tree

FEWEST_TREES = 20
MAX_WORDS = 150
_DEV_SHARE, _FEWEST_DEV, _MOST_DEV = 0.15, 5, 300


@dataclass(frozen=True)
class UserTrees:
    """The trees to train on and to score on, and how many were left out for each reason."""

    train: list[Tree]
    dev: list[Tree]
    left_out: dict[str, int]

    @classmethod
    def read(
        cls, files: Sequence[Path], dev_files: Sequence[Path], treebank: TreebankReader, seed: int
    ) -> "UserTrees":
        given, dev = list(treebank.read(files)), list(treebank.read(dev_files))
        if dev_files and not dev:
            raise NpcError(f"{dev_files[0]} holds no trees. Give some, or leave out --dev.")
        held_out = {tree.words for tree in dev}
        short = [tree for tree in given if len(tree) <= MAX_WORDS]
        usable = [tree for tree in short if tree.words not in held_out]
        counts = {
            "broken": treebank.broken,
            "without words": treebank.wordless,
            f"over {MAX_WORDS} words": len(given) - len(short),
            "also among the dev trees": len(short) - len(usable),
        }
        left_out = {reason: count for reason, count in counts.items() if count}
        # By their words, so that no sentence is both trained on and scored.
        sentences = sorted({tree.words for tree in usable})
        if len(sentences) < FEWEST_TREES:
            aside = f" (left out: {describe(left_out)})" if left_out else ""
            raise NpcError(
                f"Too few trees: there are {len(sentences)} different sentences to learn from"
                f"{aside}. Give at least {FEWEST_TREES}, and better 200. `spacy-npc parse "
                "--least-sure 200` picks sentences to correct."
            )
        if not dev:
            size = min(max(round(_DEV_SHARE * len(sentences)), _FEWEST_DEV), _MOST_DEV)
            held_out = set(Random(seed).sample(sentences, size))
            dev = [tree for tree in usable if tree.words in held_out]
        return cls([tree for tree in usable if tree.words not in held_out], dev, left_out)

    def require_language_of(self, nlp: Language) -> None:
        for name, trees in (("trees", self.train), ("dev trees", self.dev)):
            words = (word for tree in trees for word in tree.words)
            # A few sentences can look like anything.
            if len(trees) > 2 * _FEWEST_DEV and (found := other_language(words, nlp.lang or "xx")):
                raise NpcError(
                    f"The {name} seem to be in another language ({found}), and the starting model "
                    f"is for {type(nlp).__name__}. Give their --lang or a --model for it, or "
                    "train one with `spacy-npc fit` (see docs/training.md)."
                )


def describe(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
