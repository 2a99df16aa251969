"""Parse a batch of records in one process, so that a bad record costs no other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from spacy_npc.batch.inputs.records import Record
from spacy_npc.batch.inputs.splitting import MAX_CHARACTERS, cut
from spacy_npc.bundled import require_parser_name
from spacy_npc.errors import NpcError, warn
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

# A vocabulary keeps every word that it has seen. Past this many, the pipeline is loaded afresh.
_MAX_NEW_WORDS = 500_000
_EASY_TEXT = "Prices fell."


class Outcome(NamedTuple):
    """A record's result, or else the reason why it has none."""

    value: Any = None
    error: str | None = None


class _BadRecord(Exception):
    """A fault of one record. An NpcError from the pipeline would instead recur for every record."""


@dataclass
class Job:
    """A pipeline, loaded at first need, and `render`, which makes a result of each parsed Doc."""

    render: Callable[[Record, "Doc"], Any]
    model: str | None = None
    gpu_id: int = -1
    keep_stored_trees: bool = False
    pretrained: str | None = None
    functions: bool = False
    lang: str | None = None

    def __post_init__(self) -> None:
        if self.pretrained is not None:
            require_parser_name(self.pretrained)
            if self.model is not None:
                raise NpcError("A pipeline has its own parser. Give --model or --pretrained.")

    @cached_property
    def nlp(self) -> "Language":
        from spacy_npc.components.devices import use_device
        from spacy_npc.components.loading import load_pipeline

        use_device(self.gpu_id)
        nlp = load_pipeline(self.model, self.pretrained, self.lang)
        if self.lang not in (None, nlp.lang):
            raise NpcError(f"'{self.model}' is for the language {nlp.lang}. Leave out --lang.")
        factories = [nlp.get_pipe_meta(name).factory for name in nlp.pipe_names]
        if self.functions and "npc_functions" not in factories:
            nlp.add_pipe("npc_functions")
        self._vocabulary_limit = len(nlp.vocab) + _MAX_NEW_WORDS
        return nlp

    def run(self, batch: Sequence[Record]) -> list[Outcome]:
        """Give each record's outcome. If the batch fails, its records are tried one at a time."""
        from spacy_npc.doc.extensions import register_extensions

        register_extensions(required=False)
        if "nlp" in vars(self) and len(self.nlp.vocab) > self._vocabulary_limit:
            del self.nlp
        try:
            return [Outcome(self.render(*pair)) for pair in zip(batch, self._docs(batch))]
        except NpcError:
            raise
        except Exception as error:
            if len(batch) == 1:
                if not isinstance(error, _BadRecord):
                    self._require_working_pipeline(batch[0])
                return [Outcome(error=_describe(error))]
        return [outcome for record in batch for outcome in self.run([record])]

    def _require_working_pipeline(self, record: Record) -> None:
        """Stop if any text fails, as with a lost GPU, which must not pass for bad records."""
        try:
            self.nlp(_EASY_TEXT)
        except NpcError:
            raise
        except Exception as error:
            raise NpcError(
                f"At {record.place}, the pipeline fails on any text ({_cause(error)}). Mend that, "
                "and run the command again."
            ) from error

    def _docs(self, batch: Sequence[Record]) -> list["Doc"]:
        stored = [self._stored(record) for record in batch]
        parsed = iter(self._parse([record for record, doc in zip(batch, stored) if doc is None]))
        return [next(parsed) if doc is None else doc for doc in stored]

    def _stored(self, record: Record) -> "Doc | None":
        from spacy.vocab import Vocab

        if not self.keep_stored_trees or not isinstance(record.content, bytes):
            return None
        doc, has_trees = _load_doc(record.content, Vocab())
        if has_trees or not doc.text.strip():
            return doc
        warn(
            f"{record.origin.source} has Docs without trees, so those are parsed now. A DocBin "
            "keeps trees only with store_user_data=True."
        )
        return None

    def _parse(self, batch: Sequence[Record]) -> list["Doc"]:
        if not batch:
            return []
        by_record = [self._pieces(record) for record in batch]
        pieces = (piece for each in by_record for piece in each)
        parsed = iter(self.nlp.pipe(pieces, batch_size=len(batch)))
        docs = [_joined(list(islice(parsed, len(each)))) for each in by_record]
        if any(doc._.parse is None and doc.text.strip() for doc in docs):
            raise NpcError(
                f"'{self.model}' sets no doc._.parse. Leave out --model, or in Python add "
                "npc_combiner to that pipeline and save it with nlp.to_disk."
            )
        return docs

    def _pieces(self, record: Record) -> list["Doc"]:
        """Make the Docs that the pipeline gets for a record: several for a long text."""
        import numpy as np
        from spacy.tokens import Doc
        from spacy.util import get_words_and_spaces

        from spacy_npc.doc.building import doc_from_words
        from spacy_npc.doc.tokenising import tokenise

        nlp, content = self.nlp, record.content
        if isinstance(content, bytes):
            doc, _ = _load_doc(content, nlp.vocab)
            doc._.parse = None
            return [doc]
        if not isinstance(content, str):
            sentences = [content.words] if isinstance(content, Tree) else content
            if record.text is None:
                return [doc_from_words(nlp.vocab, sentences)]
            docs = [Doc(nlp.vocab, *get_words_and_spaces(sentences[0], record.text))]
        else:
            limit = min(nlp.max_length, MAX_CHARACTERS)
            docs = [tokenise(nlp, piece) for piece in cut(content, limit)]
        if not record.one_sentence:
            return docs
        doc = _joined(docs)
        if len(doc):  # through an array, since each `is_sent_start` scans the whole Doc
            starts: Any = np.array([1] + [-1] * (len(doc) - 1)).astype(np.uint64)
            doc.from_array("SENT_START", starts)
        return [doc]


def _load_doc(data: bytes, vocab: Any) -> tuple["Doc", bool]:
    """Restore a Doc, and tell whether it has trees."""
    from spacy.tokens import Doc

    doc = Doc(vocab).from_bytes(data)
    try:
        return doc, doc._.parse is not None
    except NpcError as error:
        raise _BadRecord(error) from None


def _joined(docs: list["Doc"]) -> "Doc":
    from spacy.tokens import Doc

    return docs[0] if len(docs) == 1 else Doc.from_docs(docs, ensure_whitespace=False)


def _describe(error: Exception) -> str:
    if isinstance(error, _BadRecord):
        return str(error)
    return f"the record could not be processed ({_cause(error)})."


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
