"""Whether the part-of-speech tags that a Doc already has bind a parser's search."""

from spacy.language import Language
from spacy.pipeline import TrainablePipe


def tags_bind(nlp: Language, use_tags: bool | None) -> bool:
    """Return `use_tags` if it is set, and else whether the tags can only have come with the Doc.

    A trained tagger earlier in the pipeline is usually less accurate than the parser, and one
    wrong tag can cost a sentence its verb.
    """
    if use_tags is not None:
        return use_tags
    for name, component in nlp.pipeline:
        assigns = nlp.get_pipe_meta(name).assigns
        if "doc._.parse" in assigns:
            break
        if "token.tag" in assigns and isinstance(component, TrainablePipe):
            return False
    return True
