"""Put raw text, a paragraph a line, through the default pipeline, and count what goes wrong.

python benchmarks/raw_text.py masc.txt.gz
"""

import sys
import warnings
from collections import Counter

import nltk

from spacy_npc.components.loading import load_pipeline
from spacy_npc.files import read_lines

if __name__ == "__main__":
    counts = Counter({"words lost": 0, "trees that NLTK cannot read back": 0})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for doc in load_pipeline(None).pipe(read_lines(sys.argv[1]), batch_size=256):
            words = {token.i for token in doc if not token.text.isspace()}
            counts.update(paragraphs=1, words=len(words), trees=len(doc._.parse))
            for tree in doc._.parse:
                words -= {leaf.span.start for leaf in tree.leaves}
                try:
                    reads_back = len(nltk.Tree.fromstring(str(tree)).leaves()) == len(tree.leaves)
                except ValueError:
                    reads_back = False
                counts["trees that NLTK cannot read back"] += not reads_back
            counts["words lost"] += len(words)
    print(*(f"{name}: {count:,}" for name, count in counts.items()), sep="\n")
    print(f"warnings: {len(caught)}", *{str(each.message) for each in caught}, sep="\n")
    sys.exit(counts["words lost"] + counts["trees that NLTK cannot read back"] > 0)
