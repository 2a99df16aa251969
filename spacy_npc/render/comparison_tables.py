"""A comparison of members and combinations, as tables."""

from collections.abc import Mapping
from typing import Any

from spacy_npc.render.pages import Table
from spacy_npc.scoring.comparison import FEWEST_SENTENCES, Report

_SHOWN_CHARACTERS = 60


def format_comparison(report: Report) -> str:
    """Write a report as tables for a terminal."""
    if has_gold(report):
        makers = (scores_table, significance_table, missing_table, length_table, label_table)
        tables = [*(make(report) for make in makers), *mistake_tables(report)]
    else:
        tables = disagreement_tables(report)
    return "\n".join([summary(report) + "\n", *(table.text() for table in tables if table.rows)])


def has_gold(report: Report) -> bool:
    return "scores" in report


def summary(report: Report) -> str:
    if not has_gold(report):
        return "{sentences:,} sentences; the members agree on {unanimous_sentences:,}".format(
            **report
        )
    return (
        f"{report['sentences']:,} sentences, {report['words']:,} words, "
        f"{report['gold_brackets']:,} gold constituents"
    )


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def scores_table(report: Report) -> Table:
    def row(name: str, role: str, scores: dict[str, float]) -> list[str]:
        figures = (_figure(scores[key]) for key in ("precision", "recall", "f1", "exact_match"))
        return [name, role, *figures, str(scores["failed"])]

    rows = [
        row(name, "member" if name in report["members"] else "combination", scores)
        for name, scores in report["scores"].items()
    ]
    return Table(
        "Scores",
        ["System", "Role", "Precision", "Recall", "F1", "Exact", "Failed"],
        [*rows, row("selection", "oracle", report["oracle"])],
        "The oracle takes the best member's tree for each sentence, knowing the gold one.",
        name_columns=2,
    )


def significance_table(report: Report) -> Table:
    rows = [
        [
            each["system"],
            each["against"],
            f"{each['difference']:+.2f}",
            "{:+.2f} to {:+.2f}".format(*each["interval"]) if each["interval"] else "-",
            "-" if each["p_value"] is None else f"{max(each['p_value'], 0.0001):.4f}",
            *(f"{each[outcome]:,}" for outcome in ("wins", "ties", "losses")),
        ]
        for each in report["comparisons"]
    ]
    method = (
        "Two-sided paired bootstrap, {resamples:,} resamples, seed {seed}."
        if report["sentences"] >= FEWEST_SENTENCES
        else f"A test of significance needs {FEWEST_SENTENCES} sentences."
    )
    return Table(
        "Differences",
        ["System", "Against", "F1", "95% interval", "p", "Wins", "Ties", "Losses"],
        rows,
        f"{method.format(**report['bootstrap'])} Wins are by sentence F1.",
        name_columns=2,
    )


def missing_table(report: Report) -> Table:
    missing = report["missing"]
    rows = [
        [f"Recovered by {name}", f"{each['brackets']:,}", _figure(each["percent"]), "missing"]
        for name, each in missing["recovered"].items()
    ]
    first = ["Missing", f"{missing['brackets']:,}", _figure(missing["percent_of_gold"]), "gold"]
    header = ["", "Constituents", "%", "of"]
    return Table("Gold constituents that no member proposed", header, [first, *rows])


def band_name(band: dict[str, Any]) -> str:
    return f"{band['shortest']}-{band['longest']}" if band["longest"] else f"{band['shortest']}+"


def length_table(report: Report) -> Table:
    rows = [
        [band_name(band), f"{band['sentences']:,}", *map(_figure, band["f1"].values())]
        for band in report["by_length"]
    ]
    return Table("F1 by sentence length", ["Words", "Sentences", *report["scores"]], rows)


def label_table(report: Report) -> Table:
    rows = [
        [each["label"], f"{each['gold']:,}"]
        + [_figure(counts["precision"]) for counts in each["systems"].values()]
        for each in report["by_label"]
    ]
    note = "A dash: the system never gave that label."
    return Table("Precision by label", ["Label", "Gold", *report["scores"]], rows, note)


def _counts(by_system: Mapping[str, int]) -> list[str]:
    return [f"{count:,}" for count in by_system.values()]


def _sentence(entry: Mapping[str, Any]) -> list[str]:
    text = entry["text"]
    shown = text if len(text) <= _SHOWN_CHARACTERS else f"{text[: _SHOWN_CHARACTERS - 3]}..."
    return [str(entry["sentence"]), shown]


def mistake_tables(report: Report) -> list[Table]:
    systems = list(report["scores"])
    kinds = [[each["kind"], *_counts(each["brackets"])] for each in report["error_kinds"]]
    confusions = [
        [each["gold"], each["predicted"], *_counts(each["times"])]
        for each in report["label_confusions"]
    ]
    worst = [
        [*_sentence(each), *_counts(each["wrong_brackets"])] for each in report["worst_sentences"]
    ]
    unit = "Missed and surplus brackets."
    return [
        Table("Kinds of error", ["Kind", *systems], kinds, unit),
        Table("Commonest label confusions", ["Gold", "Given", *systems], confusions, "", 2),
        Table(f"Worst sentences of {systems[-1]}", ["Tree", "Text", *systems], worst, unit, 2),
    ]


def disagreement_tables(report: Report) -> list[Table]:
    """Make the tables of a report without gold trees, which compares the members themselves."""
    failures = [[name, f"{count:,}"] for name, count in report["failed"].items()]
    note = "Agreement does not show which member is better. Only gold trees can."
    names = list(report["agreement"])
    agreement = [[a, *(_figure(report["agreement"][a].get(b)) for b in names)] for a in names]
    labels = [
        [each["label"], f"{each['proposed']:,}", f"{each['contested']:,}"]
        for each in report["by_label"]
    ]
    sentences = [[*_sentence(each), str(each["contested"])] for each in report["most_contested"]]
    unit = "Contested: brackets that some members have and others lack."
    return [
        Table("Members", ["Member", "Failed"], failures),
        Table("Agreement, as F1", ["Member", *names], agreement, note),
        Table("Disagreement by label", ["Label", "Proposed", "Contested"], labels, unit),
        Table("Most contested sentences", ["Tree", "Text", "Contested"], sentences, "", 2),
    ]
