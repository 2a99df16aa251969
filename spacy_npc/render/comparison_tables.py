"""A comparison of members and combinations, as tables."""

from collections.abc import Mapping
from typing import Any

from spacy_npc.render.pages import Table
from spacy_npc.scoring.comparison import FEWEST_SENTENCES, Report

_SHOWN_CHARACTERS = 60
_DASH = "A dash: the system never gave that label."
_WRONG = "Missed and surplus brackets."


def format_comparison(report: Report) -> str:
    """Write a report as tables for a terminal."""
    return "\n".join([summary(report) + "\n", *(each.text() for each in tables(report).values())])


def summary(report: Report) -> str:
    if "scores" in report:
        line = "{sentences:,} sentences, {words:,} words, {gold_brackets:,} gold constituents"
    else:
        line = "{sentences:,} sentences; the members agree on {unanimous_sentences:,}"
    return line.format(**report)


def tables(report: Report) -> dict[str, Table]:
    """Make the tables that have rows, by name."""
    made = _against_gold(report) if "scores" in report else _against_each_other(report)
    return {key: table for key, table in made.items() if table.rows}


def band_name(band: dict[str, Any]) -> str:
    return f"{band['shortest']}-{band['longest']}" if band["longest"] else f"{band['shortest']}+"


def _against_gold(report: Report) -> dict[str, Table]:
    systems, missing = list(report["scores"]), report["missing"]
    scores = [
        [name, "member" if name in report["members"] else "combination", *own.values()]
        for name, own in report["scores"].items()
    ]
    recovered = [
        [f"Recovered by {name}", *each.values(), "missing"]
        for name, each in missing["recovered"].items()
    ]
    lengths = [[band_name(e), e["sentences"], *e["f1"].values()] for e in report["by_length"]]
    labels = [
        [each["label"], each["gold"], *(own["precision"] for own in each["systems"].values())]
        for each in report["by_label"]
    ]
    kinds = [[each["kind"], *each["brackets"].values()] for each in report["error_kinds"]]
    pairs = [[e["gold"], e["predicted"], *e["times"].values()] for e in report["label_confusions"]]
    worst = [[*_sentence(e), *e["wrong_brackets"].values()] for e in report["worst_sentences"]]
    return {
        "scores": Table(
            "Scores",
            ["System", "Role", "Precision", "Recall", "F1", "Exact", "Failed"],
            [*scores, ["selection", "oracle", *report["oracle"].values()]],
            "The oracle takes the best member's tree for each sentence, knowing the gold one.",
            name_columns=2,
        ),
        "comparisons": _differences(report),
        "missing": Table(
            "Gold constituents that no member proposed",
            ["", "Constituents", "%", "of"],
            [["Missing", missing["brackets"], missing["percent_of_gold"], "gold"], *recovered],
        ),
        "by_length": Table("F1 by sentence length", ["Words", "Sentences", *systems], lengths),
        "by_label": Table("Precision by label", ["Label", "Gold", *systems], labels, _DASH),
        "error_kinds": Table("Kinds of error", ["Kind", *systems], kinds, _WRONG),
        "label_confusions": Table(
            "Commonest label confusions", ["Gold", "Given", *systems], pairs, name_columns=2
        ),
        "worst_sentences": Table(
            f"Worst sentences of {systems[-1]}", ["Tree", "Text", *systems], worst, _WRONG, 2
        ),
    }


def _differences(report: Report) -> Table:
    rows = [
        [
            each["system"],
            each["against"],
            f"{each['difference']:+.2f}",
            each["interval"] and "{:+.2f} to {:+.2f}".format(*each["interval"]),
            each["p_value"] and f"{max(each['p_value'], 0.0001):.4f}",
            *(each[outcome] for outcome in ("wins", "ties", "losses")),
        ]
        for each in report["comparisons"]
    ]
    method = "Two-sided paired bootstrap, {resamples:,} resamples, seed {seed}."
    if report["sentences"] < FEWEST_SENTENCES:
        method = f"A test of significance needs {FEWEST_SENTENCES} sentences."
    header = ["System", "Against", "F1", "95% interval", "p", "Wins", "Ties", "Losses"]
    note = f"{method.format(**report['bootstrap'])} Wins are by sentence F1."
    return Table("Differences", header, rows, note, name_columns=2)


def _against_each_other(report: Report) -> dict[str, Table]:
    names = list(report["agreement"])
    agreement = [[name, *map(own.get, names)] for name, own in report["agreement"].items()]
    labels = [list(each.values()) for each in report["by_label"]]
    sentences = [[*_sentence(each), each["contested"]] for each in report["most_contested"]]
    note = "Agreement does not show which member is better. Only gold trees can."
    unit = "Contested: brackets that some members have and others lack."
    return {
        "failed": Table("Members", ["Member", "Failed"], list(report["failed"].items())),
        "agreement": Table("Agreement, as F1", ["Member", *names], agreement, note),
        "labels": Table("Disagreement by label", ["Label", "Proposed", "Contested"], labels, unit),
        "most_contested": Table(
            "Most contested sentences", ["Tree", "Text", "Contested"], sentences, name_columns=2
        ),
    }


def _sentence(entry: Mapping[str, Any]) -> list[str]:
    text = entry["text"]
    shown = text if len(text) <= _SHOWN_CHARACTERS else f"{text[: _SHOWN_CHARACTERS - 3]}..."
    return [str(entry["sentence"]), shown]
