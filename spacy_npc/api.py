"""`spacy_npc.combine` and `spacy_npc.evaluate`, for trees that are held in Python or in files."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy_npc.combiner.members import without_functions
from spacy_npc.combiner.outputs import aligned_rows, read_output
from spacy_npc.components.combining import Combination
from spacy_npc.errors import NpcError
from spacy_npc.scoring.reports import score_output
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.functions import join_functions
from spacy_npc.trees.parallel import ParserOutput
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree

Trees = Iterable[Any] | str | Path


def combine(
    members: Sequence[Trees],
    weights: Sequence[float] | None = None,
    *,
    method: str = "auto",
    model: str | Path | None = None,
    pretrained: str | None = None,
    lang: str | None = None,
    threshold: float | None = None,
    label_maps: Sequence[Mapping[str, str | None]] | None = None,
    functions: bool = False,
) -> list[Tree]:
    """Merge several parsers' trees of the same sentences into one tree for each sentence.

    Args:
        members: For each parser, its trees in order, or the path of a file of them. A tree is a
            bracket string, an `nltk.Tree`, a tree of `doc._.parse`, a list of `(tree, score)`
            pairs, or None where the parser failed.
        weights: A weight for each member, and if you like one more for the bundled parser.
            Without them, the bundled model judges the members sentence by sentence.
        method: "auto" for the trained model, "vote" or "select".
        model: A saved pipeline, whose last `npc_combiner` is used instead of the bundled one.
        pretrained: The bundled parser that joins as one more member, or "none". By default the
            bundled model adds the usual English parser to English trees.
        lang: The language of that parser, if the trees' labels and tags should not decide.
        threshold: The confidence that a phrase needs, by default 0.5.
        label_maps: For each member, `{old label: new label}`. None splices a phrase out.
        functions: Whether to keep the members' function tags, as in `NP-SBJ`.

    Returns:
        A tree for each sentence. `str(tree)` is its brackets, or `(())` if every member failed.
        It has `words`, `tags`, `brackets` as `(label, start, end)`, and their `confidences`.

    Example:
        >>> a, b = ["(S (NP (N Owls)) (V hunt))"], ["(S (N Owls) (V hunt))"]
        >>> print(spacy_npc.combine([a, a, b], method="vote")[0])
        (TOP (S (NP (N Owls)) (V hunt)))
    """
    if not isinstance(members, Collection) or isinstance(members, str | Mapping) or not members:
        raise NpcError("There are no members to combine. Give a list with each parser's trees.")
    maps = label_maps if isinstance(label_maps, Sequence) else ()
    if label_maps and [isinstance(each, Mapping) for each in maps] != [True] * len(members):
        raise NpcError(f"Give label_maps as a list of {len(members)} dicts, one for each member.")
    outputs = [_output(each, f"member {n}", functions) for n, each in enumerate(members, 1)]
    combination = Combination(
        aligned_rows(outputs),
        [each.name for each in outputs],
        weights=weights,
        method=method,
        model=model,
        pretrained=pretrained,
        lang=lang,
        threshold=threshold,
        label_maps=label_maps or (),
        functions=functions,
    )
    return [
        join_functions(tree) if tree else Tree.flat(())
        for batch in combination.batches()
        for tree in combination.combine(batch)
    ]


def evaluate(gold: Trees, trees: Trees) -> dict[str, Any]:
    """Score trees against gold ones, by EVALB's measures with COLLINS.prm.

    Args:
        gold: The gold trees, in any form that `combine` takes for a member.
        trees: A parser's trees of the same tokens, likewise. None counts as a failed parse.

    Returns:
        The figures of `spacy-npc evaluate --json`, such as "f1", "precision", "recall",
        "exact_match" and "tag_accuracy", as percentages.

    Example:
        >>> spacy_npc.evaluate(["(S (NP (N Owls)) (V hunt))"], ["(S (N Owls) (V hunt))"])["recall"]
        50.0
    """
    return score_output(_output(gold, "gold", True), _output(trees, "trees", True))


def _output(trees: Trees, name: str, functions: bool) -> ParserOutput:
    if isinstance(trees, str) and trees.lstrip().startswith("("):
        raise NpcError(
            f"{name} is one string of brackets. Give a list with a tree for each sentence."
        )
    if not isinstance(trees, Iterable | Path) or hasattr(trees, "leaves"):
        kind = "one tree" if hasattr(trees, "leaves") else repr(trees)
        raise NpcError(f"{name} is {kind}. Give a list with a tree for each sentence, or a path.")
    if isinstance(trees, str | Path):
        return read_output(trees, keep_function_tags=functions)
    found = (_analysis(each, f"{name}, sentence {n}") for n, each in enumerate(trees, 1))
    return ParserOutput.of_analyses(
        name, found if functions else (each and without_functions(each) for each in found)
    )


def _analysis(item: Any, place: str) -> Analysis | None:
    try:
        if item is None or (isinstance(item, str) and not item.strip()):
            return None
        if isinstance(item, str):
            item = parse_tree(item, keep_function_tags=True)
        if isinstance(item, Tree):
            return Analysis.from_tree(replace(join_functions(item), confidences=None))
        from spacy_npc.doc.assigning import analyses_in  # which imports spaCy

        analysis = analyses_in(item, None)[0]
    except NpcError as error:
        raise NpcError(f"{place}: {error}") from None
    has_functions = analysis and analysis.functions
    return (
        Analysis.from_tree(join_functions(analysis.best))
        if analysis and has_functions
        else analysis
    )
