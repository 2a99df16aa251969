from concurrent.futures import ThreadPoolExecutor
from itertools import count

from spacy_npc.batch import job, workers
from spacy_npc.batch.inputs.records import Origin, Record
from spacy_npc.batch.workers import batches


def record(text="Go.", characters=3):
    return Record(text, Origin("notes", 1), "notes", 1, characters)


def first_batch(characters, must_wait=False):
    endless = (record(characters=characters) for _ in count())
    return len(next(batches(endless, 10, lambda: must_wait)))


def test_a_batch_ends_at_its_size_its_characters_or_a_pause():
    assert [first_batch(3), first_batch(40_000), first_batch(3, must_wait=True)] == [10, 3, 1]


def test_a_grown_vocabulary_is_dropped(monkeypatch):
    import spacy

    def load(*_):
        nlp = spacy.blank("xx")
        nlp.add_pipe("npc_combiner")
        nlp.pipe = lambda docs, batch_size: map(flat, docs)
        return nlp

    def flat(doc):
        doc._.parse = [f"(X (XX {doc.text}))"]
        return doc

    monkeypatch.setattr("spacy_npc.components.loading.load_pipeline", load)
    monkeypatch.setattr(job, "_MAX_NEW_WORDS", 1)
    remembers = job.Job(lambda _, doc: "owl" in doc.vocab)
    seen = [remembers.run([record(word)])[0].value for word in ["owl", "lark", "wren"]]
    assert seen == [True, True, False]


class Shouting:
    gpu_id = -1

    def run(self, batch):
        return [job.Outcome((each.content.upper(), len(batch))) for each in batch]


def test_processes_take_a_batch_in_shares_and_give_it_back_whole(monkeypatch):
    monkeypatch.setattr(workers, "_worker_job", Shouting(), raising=False)
    records = [record(text, characters=7000) for text in "abcde"]
    with workers.Workers(Shouting(), 2, 10, bool, ThreadPoolExecutor(2)) as two:
        ((batch, outcomes),) = two.run_batches(records)
    assert batch == records
    assert [each.value for each in outcomes] == list(zip("ABCDE", [2, 2, 2, 2, 1]))
