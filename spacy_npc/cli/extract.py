"""`spacy-npc extract`"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING, Any, get_args

from spacy_npc.batch.corpus import numbered_in_files, require_penn_tags
from spacy_npc.batch.outputs import Row, TableFormat, Tally, table_lines, with_fields, write_lines
from spacy_npc.batch.reading import input_files
from spacy_npc.batch.records import Origin, Record, json_line
from spacy_npc.cli import job_options as options
from spacy_npc.cli.options import Output
from spacy_npc.errors import NpcError
from spacy_npc.formats import format_by_name
from spacy_npc.trees.functions import functions_of

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

    from spacy_npc.doc.constituents import Constituent
    from spacy_npc.doc.propositions import Proposition

_COLUMNS = (
    *("sentence", "subject", "modal", "negation", "verb", "particle", "objects", "predicate"),
    *("complements", "prepositional", "adverbials", "is_negated", "is_passive", "governor"),
    "text",
)


@options.grouped
def extract(
    files: options.Files = None,
    *,
    reading: options.Reading,
    to: options.TableTo = None,
    output: Output = None,
    parsing: options.Parsing,
) -> None:
    """Write who did what to whom, with a row for each verb of English text.

    The trees of tree files and .spacy files are used as they are. Other input is parsed first.

    \b
    Examples:
      spacy-npc extract contracts/ -o roles.csv
      spacy-npc extract reviews.csv --field review -o roles.jsonl
    """
    if parsing.lang not in (None, "en"):
        raise NpcError("Propositions are found by rules for English. Leave out --lang.")
    to, found = to or format_by_name(output, get_args(TableFormat)), input_files(files, output)
    with (
        Tally(output) as tally,
        parsing.workers(propositions_of, keep_stored_trees=True, functions=True) as workers,
    ):
        inputs = reading.inputs(found, tally.skip, look_for_trees=True, keep_function_tags=True)
        numbered = (
            (record.origin, {"sentence": number, **each})
            for record, sentences in numbered_in_files(tally.counted(workers.run(inputs)))
            for number, propositions in sentences
            for each in propositions
        )
        if to == "jsonl":
            write_lines((json_line(origin.to_json() | data) for origin, data in numbered), output)
        else:
            rows = ((_row(origin, data), origin.fields) for origin, data in numbered)
            table = with_fields(["file", "id", *_COLUMNS], rows)
            write_lines(table_lines(table, to, output), output)


def propositions_of(record: Record, doc: "Doc") -> list[list[dict[str, Any]]]:
    """Give each sentence's propositions as data, adding function tags if the Doc has none."""
    trees = [analysis.best for analysis in getattr(doc._.parse, "analyses", ())]
    require_penn_tags(trees, record, "no role would be found. Leave that file out.")
    if trees and not any(tree.functions or any(functions_of(tree)) for tree in trees):
        doc = _tagger()(doc)
    return [
        [{"text": text, **_as_data(each, found)} for each in found]
        for root in doc._.parse or ()
        for text, found in [(root.text, root.propositions)]
    ]


def _as_data(own: "Proposition", others: Sequence["Proposition"]) -> dict[str, Any]:
    data: dict[str, Any] = own.to_json() | {"governor": " ".join(_governor(own.verb, others))}
    if own.modal:  # which is "wo" in "won't"
        data["modal"]["norm"] = own.modal.norm_
    if "\n" in own.verb.text:  # which a line's end broke
        data["verb"]["norm"] = own.verb.norm_
    return data


def _governor(verb: "Token", propositions: Sequence["Proposition"]) -> Iterator[str]:
    """Give the words that a verb depends on, without which a ban would read as a plain statement.

    For "sell", they are "must not try" in "You must not try to sell it", and "have no right" in
    "You have no right to sell it". Nothing outside a relative clause governs the verbs in it.
    """
    nodes = verb._.parse.ancestors
    scope = next((node for node in nodes if _is_relative(node)), nodes[-1]).span
    for each in propositions:
        roles = [each.subject, *each.objects, each.predicate, *each.complements]
        roles += [phrase for _, phrase in each.prepositional]
        role = next((role for role in roles if role and verb in role), None)
        if role and each.verb in scope and each.verb != verb:
            words: list[Any] = [each.modal, each.negation, each.verb]
            if role in each.objects:
                words += takewhile(lambda word: word.lower_ != "to" and word != verb, role)
            yield from (word.norm_ for word in words if word)


def _is_relative(node: "Constituent") -> bool:
    is_in_noun_phrase = node.parent is not None and node.parent.label == "NP"
    return is_in_noun_phrase and node.label in ("SBAR", "VP") and node.span[0].lower_ != "to"


@cache
def _tagger() -> Any:
    import spacy

    return spacy.blank("en").add_pipe("npc_functions")


def _row(origin: Origin, data: dict[str, Any]) -> Row:
    return [origin.source, origin.id, *(_cell(data[name]) for name in _COLUMNS)]


def _cell(value: Any) -> Any:
    """Reduce a role to its text, on one line."""
    match value:
        case {"preposition": word, "object": phrase}:
            return f"{_cell(word)}: {_cell(phrase)}"
        case {"norm": str(text)} | {"text": str(text)} | str(text):
            return " ".join(text.split())
        case list():
            return " | ".join(map(_cell, value))
    return value
