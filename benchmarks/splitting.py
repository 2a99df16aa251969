"""How often `split` and `textwrap` cut through a gold phrase that would have fitted on a line.

    python benchmarks/splitting.py corpus/english/test.masc.trees

Both get one sentence at a time, in its gold tokens. Treebanks have lost their spaces, so each
sentence is tried as it would be typed, and with a space after every token. A sentence that is cut
in two is lopsided if one line is under a third of the other.
"""

import argparse
import textwrap
from collections.abc import Sequence

from from_raw_text import as_typed, text_of
from spacy.tokens import Doc
from spacy.util import get_words_and_spaces

from spacy_npc.components.loading import load_pipeline
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree


def broken_phrases(gold: Tree, doc: Doc, lines: Sequence[str], width: int) -> int:
    """Count the cuts that fall inside a gold phrase of at most `width` characters."""
    phrases = [doc[start:end] for _, start, end in gold.brackets]
    fitting = [(each.start_char, each.end_char) for each in phrases if len(each.text) <= width]
    starts, end = [], 0
    for line in lines:
        starts.append(doc.text.index(line, end))
        end = starts[-1] + len(line)
    return sum(any(start < cut < end for start, end in fitting) for cut in starts[1:])


def compare(spacing: str, golds: Sequence[Tree], docs: Sequence[Doc], width: int) -> None:
    """Print a row of the table for each of the two ways to cut."""
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    systems = {
        "textwrap": [wrapper.wrap(doc.text) for doc in docs],
        "split": [[piece.text for piece in doc._.parse.split(max_chars=width)] for doc in docs],
    }
    for name, texts in systems.items():
        lines = sum(map(len, texts))
        ratio, cuts = lines / sum(map(len, systems["textwrap"])), lines - len(docs)
        broken = sum(broken_phrases(*each, width) for each in zip(golds, docs, texts))
        halves = [sorted(map(len, each)) for each in texts if len(each) == 2]
        lopsided = sum(3 * short < long for short, long in halves) / len(halves)
        print(f"| {spacing} | `{name}` | {broken / cuts:.1%} | {ratio:.2f} | {lopsided:.1%} |")


def sentence(vocab, gold: Tree, text: str) -> Doc:
    words, spaces = get_words_and_spaces(gold.words, text)
    return Doc(vocab, words, spaces, sent_starts=[at == 0 for at in range(len(words))])


SPACINGS = {"As typed": text_of, "After every token": lambda gold: " ".join(gold.words)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold")
    parser.add_argument("--width", type=int, default=42)
    arguments = parser.parse_args()
    golds, nlp = list(map(as_typed, read_trees(arguments.gold))), load_pipeline(None)
    print("| Spaces | | Bad cuts | Lines, × `textwrap` | Lopsided |\n|---|---|--:|--:|--:|")
    for spacing, write in SPACINGS.items():
        docs = nlp.pipe((sentence(nlp.vocab, gold, write(gold)) for gold in golds), batch_size=256)
        compare(spacing, golds, list(docs), arguments.width)
