"""Make Docs from words and from gold trees."""

from collections.abc import Sequence

from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_npc.doc import storage
from spacy_npc.doc.extensions import register_extensions
from spacy_npc.doc.sentences import sentences_of
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import Tree


def doc_from_words(vocab: Vocab, sentences: Sequence[Sequence[str]]) -> Doc:
    """Make a Doc with these tokens and sentence starts, and no other annotation."""
    words = [word for sentence in sentences for word in sentence]
    starts: list[bool | int | None] = [
        index == 0 for sentence in sentences for index in range(len(sentence))
    ]
    spaces = [index < len(words) - 1 for index in range(len(words))]
    return Doc(vocab, words=words, spaces=spaces, sent_starts=starts)


def doc_from_trees(vocab: Vocab, trees: Sequence[Tree]) -> Doc:
    """Make a Doc with the trees' words, tags and sentences, and the trees as `doc._.parse`."""
    register_extensions()
    doc = doc_from_words(vocab, [tree.words for tree in trees])
    for token, tag in zip(doc, (tag for tree in trees for tag in tree.tags)):
        token.tag_ = tag
    storage.write_parse(doc, sentences_of(doc), [Analysis.from_tree(tree) for tree in trees])
    return doc
