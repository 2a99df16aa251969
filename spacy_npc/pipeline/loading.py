"""Loading a pipeline that a user names."""

from pathlib import Path

import spacy
from spacy.language import Language

from spacy_npc.errors import NpcError
from spacy_npc.pipeline.combiner import Combiner


def load_pipeline(name_or_folder: str | Path | None) -> Language:
    """A saved or installed pipeline, or for None the bundled English one."""
    if name_or_folder is None:
        nlp = spacy.blank("en")
        nlp.add_pipe("npc_combiner")
        return nlp
    try:
        return spacy.load(name_or_folder)
    except NpcError:
        raise
    except Exception as error:  # spaCy's are OSError, ValueError and its config's own
        cause = " ".join(str(error).split())[:300]
        raise NpcError(
            f"The pipeline '{name_or_folder}' cannot be loaded: {cause} Name an installed pipeline "
            "or a saved one's folder, such as `spacy train`'s model-best."
        ) from error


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
