"""A combiner's members in a pipeline: who they are, what they weigh, and their parses of Docs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import get_current_ops

from spacy_npc.benepar import stock as stock_benepar
from spacy_npc.bundled import (
    DEFAULT_LANGUAGE,
    NO_PARSER,
    default_parser,
    describe_bundled_parsers,
    require_parser,
    require_parser_name,
)
from spacy_npc.combiner.members.member import Column, Member, weigh
from spacy_npc.combiner.voting import check_weights
from spacy_npc.components.combiner_weights import CombinerWeights
from spacy_npc.components.devices import using_ops
from spacy_npc.components.measuring import measure
from spacy_npc.components.member_lookup import PARSER_FACTORY, FoundMembers, find_members
from spacy_npc.components.parser import ShiftReduceParser, tags_bind
from spacy_npc.components.saving import FIRST_USE, SavedFiles
from spacy_npc.doc import storage
from spacy_npc.doc.sentences import Sentence, find_sentences
from spacy_npc.doc.storage import warn_of_gaps
from spacy_npc.errors import NpcError, warn
from spacy_npc.kernels.precision import checked_precision

_PARSER_FOLDER = "parser"


class Parses(NamedTuple):
    """A Doc's sentences, and each voting member's analyses of them.

    The Doc does not hold everything yet: it lacks the sentence `starts`, the analyses of the
    combiner's `own` parser, and those of the stock benepar component that is named by `stock`.
    """

    sentences: list[Sentence]
    by_member: dict[str, Column]
    starts: Sequence[int] = ()
    own: Column | None = None
    stock: str | None = None


class Members:
    """The members of one combiner. They are looked up for each batch, as a pipeline can change.

    `strengths` has those that were measured or estimated, as F1 from 0 to 1.
    """

    def __init__(
        self,
        nlp: Language,
        trained: CombinerWeights,
        *,
        chosen: Sequence[str] | None,
        weights: Mapping[str, float],
        label_maps: Mapping[str, Mapping[str, str | None]],
        parser_settings: Mapping[str, Any],
        tuned_have_last_word: bool,
    ) -> None:
        check_weights([*weights.values(), 1.0])
        if parser_settings["pretrained"] != NO_PARSER:
            require_parser_name(parser_settings["pretrained"])
        if parser_settings["precision"]:
            checked_precision(parser_settings["precision"])
        self.pipelines = [nlp]  # the latest first; `source=` shares a component between several
        self.chosen = None if chosen is None else list(dict.fromkeys(chosen))
        self.given_weights = dict(weights)
        self.saved_weights: dict[str, float] = {}
        self.strengths: dict[str, float] = {}
        self.ops = get_current_ops()
        self._label_maps = {member: dict(mapping) for member, mapping in label_maps.items()}
        self._parser_settings = dict(parser_settings)
        self._tuned_have_last_word = tuned_have_last_word
        self._trained = trained
        self._own_parser: ShiftReduceParser | None = None
        self._own_parser_config: dict[str, Any] = {}
        self._is_parser_saved = False
        self._left_out: set[str] = set()
        self._unmeasured: set[str] = set()
        stock_benepar.keep_benepar_data_plain()

    @property
    def nlp(self) -> Language:
        return self.pipelines[0]

    def pipeline_of(self, doc: Doc) -> Language:
        """Return the pipeline that made a Doc."""
        return next((each for each in self.pipelines if each.vocab is doc.vocab), self.nlp)

    def find(self, nlp: Language) -> FoundMembers:
        """Look up the members that a pipeline shows."""
        chosen = self._trained.fixed_members or self.chosen
        found = find_members(nlp, self._trained.name, chosen, may_add_parser=self._may_add_parser)
        is_spared = found.names and self.parser_is_last_resort
        return found._replace(needs_bundled_parser=False) if is_spared else found

    @property
    def parser_is_last_resort(self) -> bool:
        """Whether the bundled parser runs only where no member does, since it needs a download."""
        is_named = self._parser_settings["pretrained"] or self._is_parser_saved
        return self.nlp.lang != DEFAULT_LANGUAGE and not is_named

    def names(self, nlp: Language) -> list[str]:
        """List the members' names, as far as the pipeline shows them."""
        found = self.find(nlp)
        saved = [name for name in self.saved_weights if name in nlp.component_names]
        own = [PARSER_FACTORY] if found.needs_bundled_parser else []
        listed = self._trained.fixed_members or self.chosen
        return list(listed or dict.fromkeys([*saved, *found.names, *own]))

    def uses_tags(self, doc: Doc) -> bool:
        """Tell whether the Doc's earlier tags bind the members, and so go into the tree."""
        nlp, own = self.pipeline_of(doc), self._parser_settings["use_tags"]
        settings = {own, *(getattr(each, "use_tags", None) for _, each in nlp.pipeline)}
        return False not in settings and tags_bind(nlp, True in settings or None)

    def describe(self, names: Sequence[str], nlp: Language | None) -> list[Member]:
        """Gather what is known of some members: from the combiner, and from `nlp` if given."""
        components = [nlp and self._component(name, nlp) for name in names]
        tuned = {name for name, each in zip(names, components) if getattr(each, "is_tuned", False)}
        # The bundled model knows nothing of what a parser has learned from its user.
        defers = self._tuned_have_last_word and self._trained.trained_on is None
        return [
            Member(
                name,
                self.strengths.get(name) or carried_strength(component),
                self.given_weights.get(name, self.saved_weights.get(name)),
                self._label_maps.get(name, {}),
                is_bundled=component is not None and component is self._own_parser,
                has_last_word=defers and name in tuned and tuned.isdisjoint(self.given_weights),
            )
            for name, component in zip(names, components)
        ]

    def measured(self, names: Sequence[str], nlp: Language) -> list[Member]:
        """Describe the members, after measuring any whose weight depends on an unknown strength."""
        with FIRST_USE:
            members = self.describe(names, nlp)
            free = [each for each in members if each.name not in self.given_weights]
            unknown = [each for each in free if each.strength is None and each.weight is None]
            if not unknown or len(free) < 2 or any(each.has_last_word for each in members):
                return members
            if self._trained.is_users and not self.strengths:  # it learned without weights
                return members
            if any([self._measure(each, nlp) for each in unknown]):  # noqa: C419 (all must run)
                # Our parsers carry their F1 on other text, which cannot be compared with the new.
                for each in free:
                    if isinstance(self._component(each.name, nlp), ShiftReduceParser):
                        self._measure(each, nlp)
                self.saved_weights = {}
            return self.describe(names, nlp)

    def _measure(self, member: Member, nlp: Language) -> bool:
        """Measure a member once, or warn that it cannot be. Return whether it was measured now."""
        is_tuned = getattr(self._component(member.name, nlp), "is_tuned", False)
        if is_tuned or member.name in {*self._unmeasured, *self.strengths, *nlp.disabled}:
            return False
        try:
            own = self._own_parser if member.is_bundled else None
            self.strengths[member.name] = measure(member, nlp, own)
        except NpcError as cause:
            self._unmeasured.add(member.name)
            warn(
                f"'{self._trained.name}' cannot measure its member '{member.name}': {cause}. It "
                "weighs 1, as the strongest member does. Give its weight in the combiner's "
                f'config, as in {{"weights": {{"{member.name}": 0.5}}}}.'
            )
        return member.name in self.strengths

    def _component(self, name: str, nlp: Language) -> Any:
        if name in nlp.component_names:
            return nlp.get_pipe(name)
        is_own = name == PARSER_FACTORY and self.find(nlp).needs_bundled_parser
        return self.parser() if is_own else None

    def parses(self, docs: Sequence[Doc]) -> list[Parses]:
        """Collect the members' analyses, and run the combiner's own parser. No Doc is changed."""
        nlp = self.pipeline_of(docs[0]) if docs else self.nlp
        found, names = self.find(nlp), self.names(nlp)
        if not found.needs_bundled_parser:
            self._refuse_parser_settings(nlp)
        stock = found.stock_benepars[-1] if found.stock_benepars else None
        pending, on_docs = [], [storage.member_names(doc) for doc in docs]
        for doc in docs:
            sentences, starts = find_sentences(doc)
            column = stock_benepar.stock_analyses(doc, sentences) if stock else None
            fresh = {stock: column} if stock and column is not None else {}
            pending.append(Parses(sentences, dict(fresh), starts, stock=stock))
        always_runs = found.needs_bundled_parser and not self.parser_is_last_resort
        wanted = [
            index
            for index, (each, on_doc) in enumerate(zip(pending, on_docs))
            if always_runs or not (on_doc or each.by_member)
        ]
        if wanted and self._runs_parser(found):
            own = iter(self.parser().analyse([s for at in wanted for s in pending[at].sentences]))
            for index in wanted:
                column = [next(own) for _ in pending[index].sentences]
                pending[index].by_member[PARSER_FACTORY] = column
                pending[index] = pending[index]._replace(own=column)
        voters: dict[tuple[str, ...], list[str]] = {}
        for doc, on_doc, (sentences, columns, *_) in zip(docs, on_docs, pending):
            made, present = {**columns}, (*on_doc, *columns)
            if sentences and present not in voters:
                voters[present] = self._voters(nlp, present, names, found)
            columns.clear()
            for name in voters[present] if sentences else ():
                columns[name] = made.get(name) or stored_analyses(doc, name, sentences)
        return pending

    @property
    def _may_add_parser(self) -> bool:
        has_parser = self._own_parser or default_parser(self.nlp.lang)
        is_refused = self._parser_settings["pretrained"] == NO_PARSER
        # Whoever trained a combiner chose its members.
        return bool(has_parser) and not is_refused and self._trained.trained_on is None

    def _refuse_parser_settings(self, nlp: Language) -> None:
        for setting in ("pretrained", "precision"):
            if (value := self._parser_settings[setting]) not in (None, NO_PARSER):
                if setting == "pretrained":
                    require_parser(nlp.lang, value)
                raise NpcError(
                    f"'{self._trained.name}' adds no parser of its own, since its members are set "
                    f"or the pipeline has an npc_parser. Leave out `{setting}`, or set it on the "
                    "npc_parser."
                )

    def _runs_parser(self, found: FoundMembers) -> bool:
        """Tell whether the bundled parser runs, as a member or in place of a missing one."""
        if found.needs_bundled_parser:
            if any(PARSER_FACTORY in each.component_names for each in self.pipelines[1:]):
                self._leave_out(
                    PARSER_FACTORY, "it was left behind, so the bundled parser stands in"
                )
            return True
        if PARSER_FACTORY in {*found.names} - {*found.disabled} and self._may_add_parser:
            self._leave_out(PARSER_FACTORY, "it has not run, so the bundled parser stands in")
            return True
        return False

    def parser(self) -> ShiftReduceParser:
        """Return the combiner's own parser, which is made at first use."""
        with FIRST_USE:
            if self._own_parser is None:
                defaults = self.nlp.get_factory_meta(PARSER_FACTORY).default_config or {}
                config = {**(self._own_parser_config or defaults), **self._parser_settings}
                if self._own_parser_config:  # the saved weights are those of the saved name
                    config["pretrained"] = self._own_parser_config.get("pretrained")
                with using_ops(self.ops):
                    parser = self.nlp.create_pipe(PARSER_FACTORY, config=config)
                assert isinstance(parser, ShiftReduceParser)
                self._own_parser, self._own_parser_config = parser, config
            return self._own_parser

    def _voters(
        self, nlp: Language, on_doc: Sequence[str], members: list[str], found: FoundMembers
    ) -> list[str]:
        """List the members that have run on a Doc, and report those that have not."""
        expected, trained_on = self._trained.fixed_members, self._trained.trained_on
        if expected is not None:
            self._trained.check_members(self.chosen, list(on_doc), nlp.component_names)
            for name in () if self.chosen else sorted({*on_doc} - {*expected}):
                self._leave_out(name, f"it was trained on {', '.join(expected)} only")
        self._require_known([*nlp.component_names, *on_doc, *(trained_on or ())])
        names = expected or self.chosen or list(dict.fromkeys([*members, *on_doc]))
        voters = [name for name in names if name in on_doc and name not in found.disabled]
        if found.needs_bundled_parser:
            voters.sort(key=lambda name: name == PARSER_FACTORY)
        if not voters and all(name in found.disabled for name in names):
            cause = "all are disabled" if names else f"no parser is bundled for '{nlp.lang}'"
            if not names and default_parser(nlp.lang):
                cause = 'its `pretrained` is "none"'
            if not names and trained_on:
                cause = f"it was trained on {', '.join(trained_on)}"
            raise NpcError(
                f"'{self._trained.name}' has no members: {cause}. Put a trained npc_parser, an "
                "npc_benepar or a component that sets doc._.parses before it (see "
                f"docs/training.md). {describe_bundled_parsers()}"
            )
        for name in dict.fromkeys([*names, *([] if self.chosen else self.saved_weights)]):
            if name not in voters:
                self._leave_out(name, found.why_absent(name))
        if voters:
            check_weights([self.given_weights.get(name, 1) for name in names])
        return voters

    def _require_known(self, known: list[str]) -> None:
        settings = {"members": self.chosen, "weights": self.given_weights}
        for setting, names in {**settings, "label_maps": self._label_maps}.items():
            for name in names or ():
                if name not in known and (setting == "members" or name not in self.saved_weights):
                    raise NpcError(
                        f"'{name}', in the {setting} of '{self._trained.name}', is not in the "
                        "pipeline and has put no trees in doc._.parses. Add it earlier, "
                        f"or correct the name. These are known: {', '.join(dict.fromkeys(known))}."
                    )

    def _leave_out(self, name: str, reason: str) -> None:
        if name not in self._left_out:
            self._left_out.add(name)
            warn(f"'{self._trained.name}' leaves out its member '{name}': {reason}.")

    def saved(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Return the settings to save, and the files of the combiner's own parser."""
        is_used = any(self.find(nlp).needs_bundled_parser for nlp in self.pipelines)
        files = self.parser().to_files() if is_used else {}
        names = self.names(self.nlp)
        settings = {
            "members": list(zip(names, weigh(self.measured(names, self.nlp)))),
            "strengths": self.strengths,
            "parser_config": self._own_parser_config if files else None,
        }
        return settings, {f"{_PARSER_FOLDER}/{name}": data for name, data in files.items()}

    def load(self, settings: Mapping[str, Any], files: SavedFiles) -> None:
        """Restore what `saved` gave."""
        self.saved_weights = dict(settings["members"])
        self.strengths = dict(settings.get("strengths", {}))
        self._own_parser, self._own_parser_config = None, settings["parser_config"] or {}
        self._is_parser_saved = bool(self._own_parser_config)
        if self._is_parser_saved:
            self.parser().from_files(files.within(_PARSER_FOLDER))


def carried_strength(component: Any) -> float | None:
    """Return the `strength` attribute of a component, if it has one."""
    return getattr(component, "strength", None)


def stored_analyses(doc: Doc, name: str, sentences: list[Sentence]) -> Column:
    """Read a member's analyses of some sentences from a Doc, and warn of unexplained gaps."""
    by_tokens = {each.sentence.tokens: each.analysis for each in storage.read_all(doc, name)}
    found = [by_tokens.get(sentence.tokens) for sentence in sentences]
    gaps = (sentence for sentence, analysis in zip(sentences, found) if analysis is None)
    warn_of_gaps(name, [each for each in gaps if not storage.has_failed(each, name)])
    return found
