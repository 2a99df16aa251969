"""Parse a batch of records in one process, so that a bad record costs no other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata, util
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from spacy_npc import bundled
from spacy_npc.batch.records import LANGUAGE_KEY, Record, remember_msgpack_registries
from spacy_npc.batch.text import MAX_CHARACTERS, cut
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import checksum, files_in
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

# A vocabulary keeps every word that it has seen. Past this many, the pipeline is loaded afresh.
_MAX_NEW_WORDS = 500_000


class Outcome(NamedTuple):
    """A record's result, or else the reason why it has none."""

    value: Any = None
    error: str | None = None


class _BadRecord(Exception):
    """A fault of one record. An NpcError from the pipeline would instead recur for every record."""


@dataclass
class Job:
    """A pipeline, loaded at first need, and `render`, which makes a result of each parsed Doc.

    With `keep_stored_trees`, a record that is a tree, or a Doc that has trees, is not parsed.
    """

    render: Callable[[Record, "Doc"], Any]
    model: str | None = None
    pretrained: str | None = None
    lang: str | None = None
    gpu_id: int = -1
    functions: bool = False
    line_ends_sentence: bool = False
    keep_stored_trees: bool = False

    def __post_init__(self) -> None:
        bundled.require_parser_name(self.pretrained)
        if self.pretrained and self.model:
            raise NpcError("A pipeline has its own parser. Give --model or --pretrained.")

    @cached_property
    def nlp(self) -> "Language":
        from spacy_npc.components.devices import use_device
        from spacy_npc.components.loading import load_pipeline

        use_device(self.gpu_id)
        nlp = load_pipeline(self.model, self.pretrained, self.lang)
        names = {nlp.get_pipe_meta(name).factory: name for name in nlp.pipe_names}
        if self.functions and "npc_functions" not in names:
            nlp.add_pipe("npc_functions")
        if self.line_ends_sentence:
            # The pipeline's own finder may be trained, so it is used if it runs early enough.
            own = [nlp.get_pipe(names["npc_sentences"])] if "npc_sentences" in names else []
            own += [pipe.sentences for _, pipe in nlp.pipeline[:1] if hasattr(pipe, "sentences")]
            finder: Any = own[0] if own else nlp.add_pipe("npc_sentences", first=True)
            finder.line_ends_sentence = True
        self._vocabulary_limit = len(nlp.vocab) + _MAX_NEW_WORDS
        return nlp

    def fingerprint(self) -> str:
        """Digest the pipeline's files without loading it. One without files is known by name."""
        if self.model is None:
            lang = self.lang or bundled.DEFAULT_LANGUAGE
            folders = sorted(
                f for e in (lang, "mul") for f in bundled.BUNDLED_WEIGHTS.glob(f"{e}_*")
            )
            name = self.pretrained or bundled.default_parser(lang)
            return f"{lang} {name} {checksum(folders):08x}"
        folders = [Path(self.model)] if Path(self.model, "config.cfg").is_file() else []
        # As in spacy.load, an installed package comes before a folder of its name.
        if self.model.isidentifier() and list(metadata.distributions(name=self.model)):
            package = util.find_spec(self.model)
            folders = list(map(Path, (package and package.submodule_search_locations) or ()))
        files = [f for each in folders for f in files_in(each) if "__pycache__" not in f.parts]
        return f"{checksum(files):08x}" if files else self.model

    def run(self, batch: Sequence[Record]) -> list[Outcome]:
        """Give each record's outcome. If the batch fails, its records are tried one at a time."""
        from spacy_npc.doc.extensions import register_extensions

        remember_msgpack_registries()
        register_extensions(required=False)
        if "nlp" in vars(self) and len(self.nlp.vocab) > self._vocabulary_limit:
            del self.nlp
        try:
            stored = [self._stored(each) if self.keep_stored_trees else None for each in batch]
            parsed = iter(self._parse([each for each, doc in zip(batch, stored) if doc is None]))
            docs = [next(parsed) if doc is None else doc for doc in stored]
            return [Outcome(self.render(*pair)) for pair in zip(batch, docs)]
        except NpcError:
            raise
        except Exception as error:
            if len(batch) == 1:
                return [Outcome(error=self._blame(batch[0], error))]
        return [outcome for record in batch for outcome in self.run([record])]

    def _blame(self, record: Record, error: Exception) -> str:
        """Describe a record's failure, but stop if any text fails, as it does with a lost GPU."""
        if isinstance(error, _BadRecord):
            return str(error)
        try:
            self.nlp("Prices fell.")
        except NpcError:
            raise
        except Exception as failure:
            raise NpcError(
                f"At {record.place}, the pipeline fails on any text ({_cause(failure)}). Mend "
                "that, and run the command again."
            ) from failure
        return f"the record could not be processed ({_cause(error)})."

    def _stored(self, record: Record) -> "Doc | None":
        """Make the Doc of a record that has its trees already."""
        from spacy.attrs import LANG
        from spacy.vocab import Vocab

        from spacy_npc.doc.building import doc_from_trees

        if not isinstance(record.content, (Tree, bytes)):
            return None
        vocab: Any = Vocab()
        if isinstance(record.content, Tree):
            doc = doc_from_trees(vocab, [record.content])
        else:
            doc = _load_doc(record.content, vocab)
        lang = doc.user_data.get(LANGUAGE_KEY) or self.lang or bundled.DEFAULT_LANGUAGE
        vocab.lex_attr_getters[LANG] = lambda _: lang  # which gives `doc.lang_`
        if doc._.parse is not None or not doc.text.strip():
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
        from spacy_npc.doc.words import tokenise

        nlp, content = self.nlp, record.content
        if isinstance(content, bytes):
            doc = _load_doc(content, nlp.vocab)
            doc._.parse = None
            return [doc]
        if isinstance(content, str):
            limit = min(nlp.max_length, MAX_CHARACTERS)
            docs = [tokenise(nlp, piece) for piece in cut(content, limit)]
        else:
            sentences = [content.words] if isinstance(content, Tree) else content
            if record.text is None:
                return [doc_from_words(nlp.vocab, sentences)]
            docs = [Doc(nlp.vocab, *get_words_and_spaces(sentences[0], record.text))]
        if not record.one_sentence:
            return docs
        doc = _joined(docs)
        if len(doc):  # through an array, since each `is_sent_start` scans the whole Doc
            starts: Any = np.array([1] + [-1] * (len(doc) - 1)).astype(np.uint64)
            doc.from_array("SENT_START", starts)
        return [doc]


def _load_doc(data: bytes, vocab: Any) -> "Doc":
    from spacy.tokens import Doc

    doc = Doc(vocab).from_bytes(data)
    try:
        doc._.get("parse")
    except NpcError as error:  # its trees are damaged, or a later release's
        raise _BadRecord(error) from None
    return doc


def _joined(docs: list["Doc"]) -> "Doc":
    from spacy.tokens import Doc

    return docs[0] if len(docs) == 1 else Doc.from_docs(docs, ensure_whitespace=False)


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
