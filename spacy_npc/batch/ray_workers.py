"""Run a job on Ray Data."""

import logging
import os
import pickle
import warnings
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from spacy_npc.batch.chunks import Chunk, Encoder
from spacy_npc.batch.inputs.reading import Inputs
from spacy_npc.batch.inputs.records import Record
from spacy_npc.batch.job import Job
from spacy_npc.batch.ray_session import ray_session
from spacy_npc.batch.workers import batches, use_one_thread
from spacy_npc.errors import NpcError, set_command_running, warn

Block = dict[str, Any]


@dataclass
class _Parcel:
    """A batch, later its chunk, and what there is to tell the user. It travels as one row."""

    batch: list[Record]
    skips: list[str]
    warnings: list[str]
    chunk: Chunk | None = None
    error: str | None = None

    def to_block(self) -> Block:
        return {"parcel": [pickle.dumps(self)]}

    @staticmethod
    def from_block(block: Block) -> "_Parcel":
        [row] = block["parcel"]
        return pickle.loads(row.as_py())


@dataclass
class RayWorkers:
    job: Job
    encoder: Encoder
    n_process: int
    batch_size: int
    address: str | None = None

    def run(self, inputs: Inputs, start: int) -> Generator[Chunk, None, None]:
        """Give the chunks from record number `start` on. Closing the iterator ends a local Ray."""
        reader = _Reader(replace(inputs, skip=print), start, self.batch_size)
        with ray_session(self.address, self.n_process):
            from ray.data.exceptions import ExecutionTimeoutError
            from ray.exceptions import RayError

            try:
                for block in self._blocks(reader):
                    yield from _unpack(_Parcel.from_block(block), inputs.skip)
            except (RayError, ExecutionTimeoutError) as error:
                cause = " ".join(str(error).split())[-300:]
                raise NpcError(
                    f"Ray gave up: {cause} Check that each node has spacy-npc and enough memory, "
                    "then run the command again to resume."
                ) from None

    def _blocks(self, reader: "_Reader") -> Iterator[Block]:
        import ray.data

        on_gpu = self.job.gpu_id >= 0
        if on_gpu and not self.address and ray.cluster_resources().get("GPU", 0) < self.n_process:
            raise NpcError(
                f"Ray finds fewer GPUs than the {self.n_process} that its workers need, one each. "
                "Lower --n-process, or leave out --gpu-id."
            )
        model = self.job.model
        if model is not None and Path(model, "config.cfg").is_file():
            model = str(Path(model).resolve())  # workers start in another folder
        job = replace(self.job, model=model, gpu_id=0 if on_gpu else -1)
        _configure(ray.data.DataContext.get_current())
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        # Asking for no CPU also keeps Ray from fusing the reader into a single parser.
        read = ray.data.from_items([0]).map_batches(
            reader.blocks, batch_size=None, num_cpus=0, label_selector=here
        )
        parsed = read.map_batches(
            _Parser,
            fn_constructor_args=(job, self.encoder),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=self.n_process),
            num_cpus=1,
            num_gpus=int(on_gpu),
        )
        return iter(parsed.iter_batches(batch_size=1, batch_format="pyarrow"))


def _configure(context: Any) -> None:
    context.execution_options.preserve_order = True
    context.target_max_block_size = 1  # so that each batch goes on at once, to any worker
    context.enable_progress_bars = context.print_on_execution_start = False
    context.issue_detectors_config.detectors = []  # they need the dashboard
    logging.getLogger("ray.data").setLevel(logging.ERROR)


def _unpack(parcel: _Parcel, skip: Callable[[str], None]) -> Iterator[Chunk]:
    for message in parcel.warnings:
        warn(message)
    for message in parcel.skips:
        skip(message)
    if parcel.error is not None:
        raise NpcError(parcel.error)
    if parcel.chunk is not None:
        yield parcel.chunk


@dataclass
class _Reader:
    inputs: Inputs
    start: int
    batch_size: int
    folder: Path = field(default_factory=Path.cwd)

    def blocks(self, _: Block) -> Iterator[Block]:
        set_command_running(True)
        os.chdir(self.folder)  # records name their files as the user did
        skips: list[str] = []
        records = iter(replace(self.inputs, skip=skips.append))
        for _record in islice(records, self.start):
            skips.clear()  # resuming has reported these
        stream = batches(records, self.batch_size, must_wait=lambda: False)
        with warnings.catch_warnings(record=True) as caught:
            # The empty batch carries what is skipped after the last record.
            for batch in chain(stream, [list[Record]()]):
                yield _Parcel(batch, skips, [str(each.message) for each in caught]).to_block()
                skips.clear()
                caught.clear()


class _Parser:
    """The actor that parses on each of Ray's workers, and keeps the pipeline loaded."""

    def __init__(self, job: Job, encoder: Encoder) -> None:
        use_one_thread()
        set_command_running(True)
        self._job, self._encoder = job, encoder

    def __call__(self, block: Block) -> Block:
        parcel = _Parcel.from_block(block)
        batch, parcel.batch = parcel.batch, []
        with warnings.catch_warnings(record=True) as caught:
            try:
                parcel.chunk = self._encoder.chunk(batch, self._job.run(batch)) if batch else None
            except NpcError as error:
                parcel.error = str(error)
        parcel.warnings += [str(each.message) for each in caught]
        return parcel.to_block()
