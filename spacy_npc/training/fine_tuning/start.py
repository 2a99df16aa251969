"""Find the parser in the pipeline that fine-tuning starts from, and later replace its weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy_npc.bundled import DEFAULT_LANGUAGE
from spacy_npc.components.combiner import Combiner
from spacy_npc.components.loading import bundled_parser, load_pipeline
from spacy_npc.components.members import PARSER_FACTORY
from spacy_npc.components.parser import ShiftReduceParser
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_words
from spacy_npc.errors import NpcError, warn
from spacy_npc.training.fine_tuning.general import Words
from spacy_npc.trees.analysis import join_trees
from spacy_npc.trees.tree import Tree


class Start:
    """The starting pipeline and its parser.

    `holder` names the component that is the parser, or the combiner that has it inside.
    """

    def __init__(self, model: str | None, pretrained: str | None, lang: str | None = None) -> None:
        if model is None:  # with its parser as a component, which the user can reach
            self.nlp = bundled_parser(lang or DEFAULT_LANGUAGE, pretrained)
            self.nlp.add_pipe("npc_combiner")
        else:
            self.nlp = load_pipeline(model, pretrained, lang)
        self.holder, self.parser = self._find_parser(model)
        self.labels, self.tags = {*self.parser.actions.phrase_labels}, {*self.parser.actions.shifts}
        # With its own copy of a shared encoder, tuning cannot harm the others that listen to it.
        for name, component in self.nlp.pipeline:
            if self.holder in getattr(component, "listening_components", ()):
                self.nlp.replace_listeners(name, self.holder, ["model.encoder.tok2vec"])

    def _find_parser(self, model: str | None) -> tuple[str, ShiftReduceParser]:
        for name, component in reversed(self.nlp.pipeline):
            parser = component.own_parser() if isinstance(component, Combiner) else component
            if isinstance(parser, ShiftReduceParser):
                return name, parser
        raise NpcError(
            f"The pipeline '{model}' has no npc_parser to tune, only "
            f"{', '.join(self.nlp.pipe_names) or 'a tokenizer'}. Name one that has, or leave out "
            "--model."
        )

    @property
    def parser_config(self) -> dict[str, Any]:
        if self.nlp.get_pipe(self.holder) is self.parser:
            return dict(self.nlp.config.interpolate()["components"][self.holder])
        return {"factory": PARSER_FACTORY}

    def parse(self, sentences: Sequence[Words], *, parser_alone: bool = False) -> list[Tree]:
        """Parse tokenised sentences with the whole pipeline, or with its parser alone."""
        docs = (doc_from_words(self.nlp.vocab, [words]) for words in sentences)
        parsed = self.parser.pipe(docs) if parser_alone else self.nlp.pipe(docs)
        return [join_trees([each.analysis.best for each in storage.read_all(d)]) for d in parsed]

    def adopt(self, folder: Path) -> None:
        """Take the tuned parser's weights, and disable what would overrule it."""
        self.parser.from_disk(folder)
        later = self.nlp.pipe_names[self.nlp.pipe_names.index(self.holder) :]
        for name in reversed(later[1:]):
            if self._defers(self.nlp.get_pipe(name)):
                break
            if "doc._.parse" in self.nlp.get_pipe_meta(name).assigns:
                self.nlp.disable_pipe(name)
                warn(f"'{name}' would overrule the tuned parser, so it is saved disabled.")
        else:
            self._step_out_of_combiner()

    def _step_out_of_combiner(self) -> None:
        """Make the parser a component of its own, if its combiner would overrule it."""
        holder = self.nlp.get_pipe(self.holder)
        if holder is not self.parser and not self._defers(holder):
            config = {"use_tags": self.parser.use_tags}
            added: Any = self.nlp.add_pipe(PARSER_FACTORY, before=self.holder, config=config)
            added.from_bytes(self.parser.to_bytes())
            self.nlp.disable_pipe(self.holder)
            warn(f"'{self.holder}' would overrule the tuned parser, so it is saved disabled.")

    def _defers(self, component: Any) -> bool:
        """Tell whether a component is a combiner that will keep the tuned parser's trees."""
        if not isinstance(component, Combiner):
            return False
        name = self.parser.name
        others = (pipe for _, pipe in self.nlp.pipeline if pipe is not self.parser)
        return (
            name in component.members
            and component.defers_to([name])
            and not any(getattr(pipe, "is_tuned", False) for pipe in others)
        )
