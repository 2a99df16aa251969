"""What the labels and tags of a tree mean, in a few words."""

from functools import cache
from pathlib import Path

from spacy.glossary import GLOSSARY

from spacy_npc.errors import NpcError
from spacy_npc.trees.functions import split_label

_GLOSSARIES = Path(__file__).parents[1] / "trees" / "glossaries"


def explain(label: str, lang: str | None = None) -> str | None:
    """Describe a phrase label, a part-of-speech tag or a function tag in a few words.

    Args:
        label: Such as `"SBAR"`, `"NNS"` or `"-SBJ"`. A function tag needs its hyphen only where
            spaCy has a tag of the same name: `PRP`, `LOC` and `ADV`.
        lang: The language whose glossary is read first, since treebanks use some labels
            differently. After it come the English one, spaCy's, and the other languages'.

    Returns:
        The description, or None if no glossary has the label.

    Example:
        >>> explain("NP-SBJ"), explain("VBP", lang="id")
        ('noun phrase', 'passive verb')
    """
    if not isinstance(label, str) or not isinstance(lang, str | None):
        raise NpcError(f"Cannot explain {label!r:.60} in {lang!r:.20}. Give strings, such as 'NP'.")
    bare, ours = split_label(label)[0], _glossaries()
    in_order = (ours.get(lang or "", {}), ours["en"], GLOSSARY, *ours.values())
    return next((each[key] for key in (bare, f"-{bare}") for each in in_order if key in each), None)


@cache
def _glossaries() -> dict[str, dict[str, str]]:
    def rows(file: Path) -> list[list[str]]:
        lines = map(str.strip, file.read_text("utf-8").splitlines())
        return [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]

    return {file.stem: dict(rows(file)) for file in sorted(_GLOSSARIES.glob("*.txt"))}
