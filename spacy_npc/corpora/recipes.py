"""The named corpora: where each one's trees come from, and how to train on it.

To add an open treebank, list its files in a manifest beside this module, and add its recipe here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spacy_npc.corpora import open_treebanks as published
from spacy_npc.corpora import romance
from spacy_npc.corpora.corpus import SPLITS, Corpus, write_corpus
from spacy_npc.corpora.open_treebanks import OpenTreebank
from spacy_npc.corpora.own_treebanks import CTB, PTB, read_custom, read_sinica
from spacy_npc.corpora.pinned import PinnedFiles
from spacy_npc.corpora.treebanks import Parts, TreebankReader, tree_line
from spacy_npc.errors import NpcError
from spacy_npc.trees.heads import rules_name

_SAMPLE = Path("assets/sample")

# Where a recipe names no number of steps, it makes about as many passes as `english` does.
_WORDS_PER_STEP = 45
_FEWEST_STEPS, _MOST_STEPS = 200, 40_000


@dataclass(frozen=True)
class Recipe:
    """`treebank` is an open one, or a function that reads the user's own copy."""

    note: str
    treebank: OpenTreebank | Callable[[Path, TreebankReader], Parts]
    lang: str = "en"
    steps: int | None = None


RECIPES = {
    "sample": Recipe(
        "This is a SAMPLE: a few model-labelled sentences that exercise the workflow. Its parser "
        "and its scores are of no use. For a real parser, choose the corpus `english`.",
        read_custom,
        steps=150,
    ),
    "english": Recipe(
        "The open treebanks MASC, GUM and CRAFT.",
        OpenTreebank("english", published.english_trees),
        steps=7_000,
    ),
    "english-repaired": Recipe(
        "`english` in Penn Treebank style, with function tags.",
        OpenTreebank(
            "english",
            published.english_trees_with_functions,
            content=published.bare_tree_bytes,
            finish=published.repaired,
        ),
        steps=7_000,
    ),
    "everyday": Recipe(
        "MASC's mail, blogs, fiction, tweets and more, with function tags.",
        OpenTreebank("everyday", published.everyday_trees),
    ),
    "everyday-repaired": Recipe(
        "`everyday` in Penn Treebank style, with function tags.",
        OpenTreebank("everyday", published.everyday_trees, finish=published.repaired),
    ),
    "icon": Recipe(
        "ICON, the Indonesian treebank, in its official splits.", OpenTreebank("icon"), "id"
    ),
    "mctb-zh": Recipe(
        "The Chinese part of MCTB: five domains, none of them news.",
        OpenTreebank("mctb-zh", finish=published.split_mctb),
        "zh",
    ),
    "ancora": Recipe(
        "AnCora, the Spanish treebank of news, in familiar labels.",
        OpenTreebank("ancora", romance.ancora_trees, finish=romance.finish_ancora),
        "es",
    ),
    "sequoia": Recipe(
        "Sequoia, the French treebank of debates, news, Wikipedia and medicine leaflets.",
        OpenTreebank("sequoia", finish=romance.finish_sequoia),
        "fr",
    ),
    "ptb": Recipe("The Penn Treebank: sections 2-21, 22 and 23.", PTB),
    "ctb": Recipe(
        "The Chinese Treebank: articles 1-270 and 400-1151, 301-325, 271-300.", CTB, "zh"
    ),
    "sinica": Recipe(
        "The Sinica Treebank, whose licence forbids commercial use.", read_sinica, "zh"
    ),
    "custom": Recipe("A treebank of your own.", read_custom),
}


def prepare_corpus(
    name: str, source: Path | None, output: Path, reader: TreebankReader, lang: str | None = None
) -> Corpus:
    """Write the corpus to `output`. Nothing is written unless all of it can be read."""
    if name not in RECIPES:
        raise NpcError(f"There is no corpus {name!r}. Choose one of {', '.join(RECIPES)}, text.")
    if source is not None and not source.exists():
        raise NpcError(f"{source}: no such folder. Check the path of the source.")
    recipe = RECIPES[name]
    if isinstance(recipe.treebank, OpenTreebank):
        parts = recipe.treebank.read(PinnedFiles.of(recipe.treebank.manifest, source))
        line = published.published_line
    else:
        parts, line = recipe.treebank(_own_copy(name, source, output), reader), tree_line
    if empty := [split for split in SPLITS if not any(parts[split])]:
        raise NpcError(f"{source}: the {empty[0]} files hold no tree with a word. Check them.")
    lang = lang or recipe.lang
    steps = sum(len(tree) for document in parts["train"] for tree in document) // _WORDS_PER_STEP
    corpus = Corpus(
        name,
        lang,
        head_rules=rules_name(lang),
        steps=recipe.steps or min(max(round(steps, -2), _FEWEST_STEPS), _MOST_STEPS),
        note=recipe.note,
        parts={part: sum(map(len, documents)) for part, documents in parts.items()},
    )
    write_corpus(output, corpus, parts, line)
    return corpus


def _own_copy(name: str, source: Path | None, output: Path) -> Path:
    """Find the files of a treebank that is not downloaded."""
    if name == "sample":
        if source is not None:
            raise NpcError(f"The sample takes no source. For {source}, choose the corpus `custom`.")
        if not _SAMPLE.is_dir():
            raise NpcError(f"{_SAMPLE} is not here. Run this in a checkout of the repository.")
        return _SAMPLE
    if source is None:
        raise NpcError(
            f"The corpus `{name}` is read from your own files. Name their folder with --source, "
            "or with --vars.source in `spacy project run`."
        )
    read, written = source.resolve(), output.resolve()
    if name == "custom" and (written.is_relative_to(read) or read.parent == written):
        raise NpcError(f"The output, {output}, overlaps the source, {source}. Keep them apart.")
    return source
