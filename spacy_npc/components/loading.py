"""Loading and saving a pipeline that a user names."""

import json
from pathlib import Path

import spacy
from spacy.language import Language

from spacy_npc.bundled import DEFAULT_LANGUAGE, require_parser
from spacy_npc.components.combiner import Combiner
from spacy_npc.errors import NpcError, advice
from spacy_npc.files import replacing_folder


def load_pipeline(
    name_or_folder: str | Path | None, pretrained: str | None = None, lang: str | None = None
) -> Language:
    """Load a saved or installed pipeline or, given None, make the bundled one of `lang`."""
    if name_or_folder is None:
        require_parser(lang := lang or DEFAULT_LANGUAGE, pretrained)
        nlp = blank_pipeline(lang)
        nlp.add_pipe("npc_combiner", config={"pretrained": pretrained} if pretrained else {})
        return nlp
    if pretrained:
        raise NpcError(
            f"The pipeline '{name_or_folder}' has its own parser. "
            + advice(command="Give --model or --pretrained.", python="Leave out `pretrained`.")
        )
    try:
        nlp = spacy.load(name_or_folder)
    except NpcError:
        raise
    except Exception as error:  # spaCy's are OSError, ValueError and its config's own
        cause = " ".join(str(error).split())[:300] or f"{error!r}."
        raise NpcError(
            f"The pipeline '{name_or_folder}' cannot be loaded: {cause} Name an installed pipeline "
            "or a saved one's folder, such as `spacy train`'s model-best."
        ) from error
    if lang not in (None, nlp.lang):
        raise NpcError(f"'{name_or_folder}' is for the language {nlp.lang}. Leave out --lang.")
    return nlp


def bundled_parser(lang: str, name: str | None) -> Language:
    """Make a pipeline of one bundled parser, without a combiner."""
    require_parser(lang, name)
    nlp = blank_pipeline(lang)
    nlp.add_pipe("npc_parser", config={"pretrained": name})
    return nlp


def blank_pipeline(lang: str) -> Language:
    """Make a pipeline with only a tokenizer, or explain why spaCy cannot."""
    try:
        return spacy.blank(lang)
    except ImportError as error:
        raise NpcError(
            f"spaCy cannot make the language {lang!r}: {error} Install what it needs, or give "
            "another language code, such as xx for any."
        ) from None


def require_room_for_pipeline(folder: Path) -> None:
    """Refuse a folder that holds more than a saved pipeline, since saving replaces all of it."""
    entries = {each.name for each in folder.iterdir()} if folder.is_dir() else set()
    if others := sorted(entries - _saved_entries(folder) - {".DS_Store", "Thumbs.db"}):
        raise NpcError(
            f"{folder} holds something other than a pipeline, such as {others[0]}. Move that "
            "elsewhere, or choose another folder."
        )


def _saved_entries(folder: Path) -> set[str]:
    try:
        components = json.loads((folder / "meta.json").read_bytes())["components"]
        return {"config.cfg", "meta.json", "tokenizer", "vocab", *components}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def save_pipeline(nlp: Language, folder: Path) -> None:
    """Save a pipeline so that an interruption leaves either the old folder or the new one."""
    require_room_for_pipeline(folder)
    with replacing_folder(folder) as new:
        nlp.to_disk(new)


def load_combiner(name_or_folder: str | Path | None) -> Combiner:
    """The last `npc_combiner` of such a pipeline."""
    nlp = load_pipeline(name_or_folder)
    combiners = [pipe for _, pipe in nlp.components if isinstance(pipe, Combiner)]
    if not combiners:
        raise NpcError(
            f"The pipeline '{name_or_folder}' has no npc_combiner, only {nlp.component_names}. "
            "Name a pipeline with one, such as the model-best of a combiner's training."
        )
    return combiners[-1]
