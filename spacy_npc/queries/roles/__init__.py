"""Finding who did what to whom in a Penn Treebank style tree that has no empty elements.

`clauses.Roles` is the way in. It links the tree into `nodes`, and then works in three steps:

1. `frames` gives each verb the roles that stand beside it.
2. `gaps` adds what was moved away, as in questions and relative clauses.
3. `control` gives infinitives and participles the subjects that they borrow.

`lexicon` has the English words that those steps need, and `conjuncts` splits coordinations.
Nothing here recurses, and each step takes time in proportion to the length of the sentence.
"""
