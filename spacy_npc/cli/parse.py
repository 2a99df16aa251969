"""`spacy-npc parse`"""

from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spacy_npc.cli.options import Encoding, Output
from spacy_npc.cli.streaming import options
from spacy_npc.cli.streaming.doc_bins import write_docs
from spacy_npc.cli.streaming.inputs import Inputs, input_files, suffix_of
from spacy_npc.cli.streaming.job import Job
from spacy_npc.cli.streaming.records import USER_DATA_KEY, Record, json_line
from spacy_npc.cli.streaming.tally import Tally
from spacy_npc.cli.streaming.workers import Results, Workers
from spacy_npc.files import open_output

if TYPE_CHECKING:
    from spacy.tokens import Doc


class Format(str, Enum):
    TREES = "trees"
    JSONL = "jsonl"
    SPACY = "spacy"


_SUFFIXES = {".jsonl": Format.JSONL, ".ndjson": Format.JSONL, ".spacy": Format.SPACY}


def parse(
    files: options.Files = None,
    from_: options.From = None,
    lines: options.Lines = False,
    tokenized: options.Tokenized = False,
    field: options.Field = None,
    id_field: options.IdField = "id",
    encoding: Encoding = None,
    to: Annotated[
        Format | None, typer.Option(help="The format. Default: by the output's suffix, else trees.")
    ] = None,
    output: Output = None,
    model: options.Model = None,
    n_process: options.NProcess = 1,
    batch_size: options.BatchSize = options.BATCH_SIZE,
    gpu_id: options.GpuId = -1,
) -> None:
    """Parse text into brackets, JSONL or a .spacy file.

    By default: blank lines end paragraphs, and one tree a line is printed. A record or file that
    cannot be read is reported and skipped, and the exit status is then 3.

    \b
    Examples:
      echo "The assets are sold. Prices fell." | spacy-npc parse
      spacy-npc parse --tokenized sentences.txt -o sentences.trees
      spacy-npc parse reviews/ "mail/*.txt.gz" --n-process 4 -o parsed.jsonl
    """
    found = input_files(files, output)
    to = to or _SUFFIXES.get(suffix_of(output), Format.TREES)
    render = {Format.TREES: _as_trees, Format.JSONL: _as_json_line, Format.SPACY: _as_bytes}[to]
    job = Job(render, model, gpu_id)
    with Tally(output) as tally:
        inputs = Inputs(found, tally.skip, from_, lines, tokenized, field, id_field, encoding)
        with Workers(job, n_process, batch_size, inputs.must_wait) as workers:
            values = _values(workers.run(inputs), tally, keep_lines=to == Format.TREES)
            if to == Format.SPACY:
                write_docs(_as_docs(values), output)
            else:
                _write_text(values, output, inputs)


def _values(results: Results, tally: Tally, *, keep_lines: bool) -> Iterator[Any]:
    for record, outcome in results:
        if tally.count(record, outcome):
            yield outcome.value
        elif keep_lines and record.one_sentence:
            yield "\n"
    tally.require_results()


def _write_text(values: Iterator[str], output: Path | None, inputs: Inputs) -> None:
    with open_output(output) as stream:
        for value in values:
            stream.write(value)
            if inputs.is_live:
                stream.flush()


def _as_trees(record: Record, doc: "Doc") -> str:
    lines = "".join(f"{tree}\n" for tree in doc._.parse or ())
    return lines or ("\n" if record.one_sentence else "")


def _as_json_line(record: Record, doc: "Doc") -> str:
    trees = [tree.to_json() for tree in doc._.parse or ()]
    return json_line({**record.origin.to_json(), "text": doc.text, "trees": trees})


def _as_bytes(record: Record, doc: "Doc") -> bytes:
    doc.user_data[USER_DATA_KEY] = record.origin.to_json()
    return doc.to_bytes(exclude=["tensor"])


def _as_docs(values: Iterator[bytes]) -> Iterator["Doc"]:
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    vocab = Vocab()
    for data in values:
        yield Doc(vocab).from_bytes(data)
