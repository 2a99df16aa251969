"""Score sentence boundaries inside paragraphs, beside spaCy's parser, pySBD and another release.

    python benchmarks/sentences.py DATA corpus --peers --release OTHER_VENV/bin/python

DATA has `treebanks/` and `text/` as published, and `corpus` the prepared corpora. With `--choose
EWT_TRAIN`, it scores the documents on which settings are chosen, and not those that are reported.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import spacy

from spacy_npc.doc.sentences import sentences_of
from spacy_npc.trees.reading import read_trees

sys.path.insert(0, str(Path(__file__).parents[1] / "projects/bundle/sentences"))
import sources

# A text, and the offsets at which its sentences start.
Case = tuple[str, list[int]]
Paragraphs = list[list[str]]
System = Callable[[str, Sequence[str]], list[list[int]]]

NEWS = re.compile("wsj_|nyt|apw", re.I)
# What a program that follows the manual of any release gets.
ANY_RELEASE = """
import json, sys, spacy
nlp = spacy.blank(sys.argv[1])
nlp.add_pipe("npc_parser", config={"pretrained": "fast"} if nlp.lang == "en" else {})
print(json.dumps([[s.start_char for s in d.sents] for d in nlp.pipe(json.load(sys.stdin))]))
"""
SPEED = """
import json, resource, sys, time, spacy
nlp, texts = spacy.blank("en"), json.load(sys.stdin)
nlp.add_pipe("npc_combiner", config={"pretrained": sys.argv[1]})
list(nlp.pipe(texts[:40]))
start = time.process_time()
words = sum(map(len, nlp.pipe(texts)))
print(round(words / (time.process_time() - start)), "words a second of CPU time,", end=" ")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, "MB")
"""


def paragraphs_of(pieces: Sequence[sources.Piece], most: int = 1000) -> Paragraphs:
    paragraphs: Paragraphs = [[]]
    for text, gap in pieces:
        paragraphs[-1].append(text)
        if gap in (sources.PARAGRAPH, sources.LINE) or len(paragraphs[-1]) == most:
            paragraphs.append([])
    return list(filter(None, paragraphs))


def joined(
    paragraphs: Paragraphs, gap: str = " ", change: Callable[[str], str] = str
) -> list[Case]:
    changed = (list(filter(None, map(change, each))) for each in paragraphs)
    return [
        (gap.join(each), list(accumulate((len(text + gap) for text in each[:-1]), initial=0)))
        for each in filter(None, changed)
    ]


def bare(text: str) -> str:
    """Write as a speech recogniser does: in lower case, with no marks but inner apostrophes."""
    return " ".join(re.findall(r"[^\W_]+(?:'[^\W_]+)*", text.lower().replace("’", "'")))


def without_stop(text: str) -> str:
    return re.sub(r"\s*[.!?。！？]+$", "", text)


def wrapped(case: Case) -> Case:
    lines = textwrap.wrap(case[0], 70, break_long_words=False, break_on_hyphens=False)
    # Each break takes the place of one space, so the offsets hold.
    return "\n".join(lines), case[1]


def four_ways(name: str, paragraphs: Paragraphs) -> Iterator[tuple[str, str, list[Case]]]:
    single_spaced = joined(paragraphs, change=lambda text: " ".join(text.split()))
    yield "en", f"{name}, as typed", joined(paragraphs)
    yield "en", f"{name}, lower case without punctuation", joined(paragraphs, change=bare)
    yield "en", f"{name}, a sentence a line without stops", joined(paragraphs, "\n", without_stop)
    yield "en", f"{name}, wrapped at 70 columns", list(map(wrapped, single_spaced))


def from_trees(files: Sequence[Path], lang: str = "en") -> list[Case]:
    """Rebuild paragraphs of up to six sentences. One without a stop ends its paragraph."""
    pieces = sources.tree_pieces(sources.trees_in(files), lang)
    return joined(paragraphs_of(pieces, 6), "" if lang == "zh" else " ")


def masc_news(treebanks: Path) -> list[Case]:
    """Rebuild the news among MASC's dev and test documents."""
    pieces = []
    for line in (treebanks / "splits.tsv").read_text().splitlines():
        source, name, split = line.split("\t")
        if NEWS.search(name) and source.startswith("masc") and split.endswith(("dev", "test")):
            for tree in read_trees(treebanks / source / name):
                leaves = [each for each in zip(tree.words, tree.tags) if each[1] != "-NONE-"]
                leaves = [each for each in leaves if each[1] != "CODE" or each[0][0] == "-"]
                if text := leaves and sources.text_of(*zip(*leaves), "en"):
                    pieces.append(sources.Piece(text, " " if sources.STOP.search(text) else "line"))
    return joined(paragraphs_of(pieces, 6))


def sets(data: Path, corpus: Path, ewt_train: Path | None) -> Iterator[tuple[str, str, list[Case]]]:
    courts = list(sources.decisions(data / "text/courts", held_out=True))
    part = "dev" if ewt_train else "test"
    if ewt_train:
        held_out = sources.read_conllu(sources.ewt_files(ewt_train, held_out=True))
        yield from four_ways("EWT held-out", paragraphs_of(held_out))
        yield "en", "MASC held-out", from_trees([corpus / "everyday/heldout.trees"])
        yield "en", "CRAFT held-out", from_trees([corpus / "english/heldout.trees"])
        yield "en", "GUM", from_trees([corpus / "english/train.gum.trees"])[::2]
        yield "en", "Court decisions", courts[::2]
    else:
        dev = sources.read_conllu([data / "treebanks/ewt/dev.conllu"])
        yield from four_ways("EWT dev", paragraphs_of(dev))
        yield "en", "MASC's news", masc_news(data / "treebanks")
        yield "en", "CRAFT test", from_trees([corpus / "english/test.craft.trees"])
        yield "en", "GUM", from_trees([corpus / "english/train.gum.trees"])[1::2]
        yield "en", "Court decisions", courts[1::2]
    for lang, name in sources.TREEBANKS.items():
        if (file := corpus / name / f"{part}.trees").exists():
            yield lang, f"`{name}` {part}", from_trees([file], lang)


def ours(weights: Path | None) -> System:
    def find(lang: str, texts: Sequence[str]) -> list[list[int]]:
        nlp = spacy.blank(lang)
        component = nlp.add_pipe("npc_sentences")
        if weights and (weights / f"{lang}_sentences").is_dir():
            component.from_disk(weights / f"{lang}_sentences")
        return [[each.start_char for each in sentences_of(doc)] for doc in nlp.pipe(texts)]

    return find


def sentencizer(lang: str, texts: Sequence[str]) -> list[list[int]]:
    return [
        [each.start_char for each in sentences_of(doc)] for doc in spacy.blank(lang).pipe(texts)
    ]


def spacy_parser(lang: str, texts: Sequence[str]) -> list[list[int]]:
    if lang != "en":
        return []
    nlp = spacy.load("en_core_web_sm", enable=["tok2vec", "parser"])
    return [[sent.start_char for sent in doc.sents] for doc in nlp.pipe(texts, batch_size=16)]


def pysbd_rules(lang: str, texts: Sequence[str]) -> list[list[int]]:
    import pysbd

    if lang not in pysbd.languages.LANGUAGE_CODES:
        return []
    segmenter = pysbd.Segmenter(language=lang, char_span=True)
    return [[span.start for span in segmenter.segment(text)] for text in texts]


def release(python: str) -> System:
    def find(lang: str, texts: Sequence[str]) -> list[list[int]]:
        command, elsewhere = [python, "-c", ANY_RELEASE, lang], tempfile.gettempdir()
        done = subprocess.run(
            command, input=json.dumps(texts).encode(), capture_output=True, cwd=elsewhere
        )
        return [] if done.returncode else json.loads(done.stdout)

    return find


def boundaries(text: str, starts: Sequence[int]) -> set[int]:
    """Move each start past white space, and leave out the text's own start and end."""
    visible = re.compile(r"\S|\Z")
    moved = {visible.search(text, start).start() for start in starts}
    return moved - {visible.search(text).start(), len(text)}


def cell(cases: Sequence[Case], found: Sequence[Sequence[int]]) -> str:
    right = false = missed = 0
    for (text, gold), starts in zip(cases, found):
        wanted, given = boundaries(text, gold), boundaries(text, starts)
        right += len(wanted & given)
        false, missed = false + len(given - wanted), missed + len(wanted - given)
    f1, precision = (
        200 * right / max(2 * right + false + missed, 1),
        100 * right / max(right + false, 1),
    )
    return f"{f1:.1f} ({precision:.1f}); {false + missed:,}" if found else ""


def compare_speeds(news: Path, pythons: Sequence[str]) -> None:
    """Parse paragraphs of news from raw text, in each interpreter by turns."""
    texts = json.dumps(news.read_text("utf-8").splitlines()).encode()
    for model in ("fast", "balanced"):
        for python in pythons:
            print(model, python, end=": ", flush=True)
            subprocess.run([python, "-c", SPEED, model], input=texts, cwd=tempfile.gettempdir())


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("corpus", type=Path)
    options.add_argument("--choose", type=Path, metavar="EWT_TRAIN")
    options.add_argument("--weights", type=Path, help="a folder like spacy_npc/weights")
    options.add_argument("--peers", action="store_true", help="needs en_core_web_sm and pysbd")
    options.add_argument("--release", metavar="PYTHON", help="an interpreter with another release")
    options.add_argument("--speed", action="store_true", help="time the parsers from raw text")
    args = options.parse_args()
    if args.speed:
        pythons = list(filter(None, [sys.executable, args.release]))
        return compare_speeds(args.corpus / "text/news.txt", pythons)
    systems: dict[str, System] = {"`npc_sentences`": ours(args.weights)}
    if args.release:
        systems["The other release"] = release(args.release)
    if args.peers:
        systems |= {
            "Sentencizer": sentencizer,
            "spaCy's parser": spacy_parser,
            "pySBD": pysbd_rules,
        }
    print("Each cell is F1 (precision); errors.\n\n| | Boundaries |", " | ".join(systems), "|")
    for lang, name, cases in sets(args.data, args.corpus, args.choose):
        texts, count = [text for text, _ in cases], sum(len(boundaries(*each)) for each in cases)
        cells = (cell(cases, system(lang, texts)) for system in systems.values())
        print(f"| {name} | {count:,} |", " | ".join(cells), "|", flush=True)
    return None


if __name__ == "__main__":
    main()
