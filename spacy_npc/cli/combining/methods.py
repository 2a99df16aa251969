"""Choosing how `combine` and `tune` merge tree files."""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_npc.cli.combining.member_files import Row
from spacy_npc.combiner.ensemble import Ensemble
from spacy_npc.combiner.members.tiebreaking import Tiebreaking
from spacy_npc.errors import NpcError
from spacy_npc.io.bundled import require_parser_name
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy_npc.pipeline.components.combiner import Combiner


class Method(str, Enum):
    chart = "chart"
    vote = "vote"
    select = "select"


MethodOption = Annotated[
    Method | None,
    typer.Option(help="How to combine. chart is the trained model. [default: chart]"),
]
ModelOption = Annotated[
    str | None,
    typer.Option(metavar="PIPELINE", help="Use this pipeline's combiner, not the bundled one."),
]


class Combination:
    """Some files' rows and the way to combine them. It parses and estimates at most once."""

    def __init__(
        self,
        method: Method | None,
        model: str | None,
        rows: Sequence[Row],
        maps: Sequence[Iterable[str]],
        judge: str | None,
    ) -> None:
        require_parser_name(judge)
        self.method, self.rows = method, rows
        self.combiner: Combiner | None = None
        self.tiebreaking: Tiebreaking | None = None
        if method in (Method.vote, Method.select):
            if model is not None or judge is not None:
                raise NpcError(f"--method {method.value} uses no model. Leave out one of the two.")
            return

        from spacy_npc.pipeline.components.references import bundled_references
        from spacy_npc.pipeline.loading import load_combiner

        self.combiner = combiner = load_combiner(model)
        knows_members = combiner.weights or combiner.retired_labels
        combiner.retired_labels = combiner.retired_labels.union(*maps)
        layer = combiner.model if combiner.method == "auto" else None
        if method is Method.chart and layer is None:
            raise NpcError(
                f"The combiner of {model} is set to use no model. Leave out --method chart."
            )
        columns = list(zip(*rows))
        if layer and layer.attrs.get("measures_members") and len(columns) > 1 and not knows_members:
            # One that its user trained has learned from that user's members and conventions.
            references = [] if combiner.trained_on else bundled_references(columns, "en", judge)
            self.tiebreaking = Tiebreaking(columns, references)

    def trees(
        self, weights: Sequence[float] | None, threshold: float | None
    ) -> Iterable[Tree | None]:
        if self.combiner is None:
            threshold = 0.5 if threshold is None else threshold
            ensembles = (Ensemble.of(r, weights or [1.0] * len(r), threshold) for r in self.rows)
            return (each.by_rule(selects=self.method is Method.select) for each in ensembles)
        if self.tiebreaking is None:
            return self.combiner.combine_rows(self.rows, weights, threshold)
        threshold = self.combiner.threshold if threshold is None else threshold
        return self.combiner.combine(self.tiebreaking.ensembles(weights, threshold))
