"""Present scores as JSON data, as a short table, or in EVALB's layout."""

from collections.abc import Sequence
from typing import Any

from spacy_npc.errors import NpcError
from spacy_npc.scoring.brackets import Counts, compare, score_functions
from spacy_npc.scoring.evalb import Outcome, Status
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.parallel import ParserOutput, parallel_rows, with_gold
from spacy_npc.trees.tree import Tree

JSON_VERSION = 1

_SHARED_MEASURES = {
    "average_crossing": "Average crossing",
    "no_crossing": "No crossing",
    "two_or_less_crossing": "2 or less crossing",
    "tag_accuracy": "Tagging accuracy",
}
_MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F1", "exact_match": "Exact match"}
_MEASURES |= _SHARED_MEASURES
_EVALB_SUMMARY = {
    "sentences": "Number of sentence",
    "rejected": "Number of Error sentence",
    "skipped": "Number of Skip  sentence",
    "scored": "Number of Valid sentence",
    "recall": "Bracketing Recall",
    "precision": "Bracketing Precision",
    "f1": "Bracketing FMeasure",
    "exact_match": "Complete match",
    **_SHARED_MEASURES,
}
_EVALB_HEADING = """\
  Sent.                        Matched  Bracket   Cross        Correct Tag
 ID  Len.  Stat. Recal  Prec.  Bracket gold test Bracket Words  Tags Accracy"""
_RULE = "=" * 76


def summarise(outcomes: Sequence[Outcome], gold_name: str, cutoff: int = 40) -> dict[str, Any]:
    """Compute every score, and under `cutoff` the same for sentences of at most that length."""
    if not outcomes:
        raise NpcError(f"{gold_name} holds no trees. Give a file or a list of bracketed trees.")
    short = {"length": cutoff, **_scores([each for each in outcomes if each.length <= cutoff])}
    return {"version": JSON_VERSION, **_scores(outcomes), "cutoff": short}


def score_output(gold: ParserOutput, predicted: ParserOutput) -> dict[str, Any]:
    """Score a parser's trees, and their function tags if both they and the gold have some."""
    rows = with_gold(parallel_rows([gold, predicted]), gold.name)
    pairs = [(wanted.best, found.best if found else None) for wanted, found in rows]
    outcomes = [
        Outcome(Status.VALID, len(wanted), compare(clean(wanted), clean(found or Tree.flat(()))))
        for wanted, found in pairs
    ]
    summary = summarise(outcomes, gold.name)
    functions = score_functions((wanted, found) for wanted, found in pairs if found)
    if functions["gold"] and functions["predicted"]:
        summary["functions"] = functions
    return summary


def _total(outcomes: Sequence[Outcome]) -> Counts:
    return sum((each.counts for each in outcomes if each.status == Status.VALID), Counts())


def _scores(outcomes: Sequence[Outcome]) -> dict[str, float]:
    total = _total(outcomes)
    return {
        **{name: getattr(total, name) for name in _MEASURES},
        "sentences": len(outcomes),
        "scored": total.sentences,
        "failed": total.failed_sentences,
        "rejected": sum(each.status == Status.ERROR for each in outcomes),
        "skipped": sum(each.status == Status.SKIP for each in outcomes),
        "matched_brackets": total.matched,
        "gold_brackets": total.gold,
        "predicted_brackets": total.predicted,
    }


def _figure(value: float) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def format_table(summary: dict[str, Any]) -> str:
    """Lay out the scores of all sentences beside those of the short ones."""
    names = {"sentences": "Sentences", "failed": "Failed parses", **_MEASURES}
    short = summary["cutoff"]
    rows = [["", "All", f"<= {short['length']} words"]]
    rows += [[title, _figure(summary[name]), _figure(short[name])] for name, title in names.items()]
    return "".join(f"{row[0]:18}{''.join(f'{cell:>13}' for cell in row[1:])}\n" for row in rows)


def format_evalb(outcomes: Sequence[Outcome], summary: dict[str, Any]) -> str:
    """Write what EVALB prints, so that scripts that read its output can read this."""
    lines = [_EVALB_HEADING, _RULE]
    for number, (status, length, row, _) in enumerate(outcomes, 1):
        lines.append(
            f"{number:4}  {length:3}    {status:d}  {row.recall:6.2f} {row.precision:6.2f}   "
            f"{row.matched:3}    {row.gold:3}  {row.predicted:3}    {row.crossing:3}   "
            f"{row.words:4}  {row.correct_tags:4}   {row.tag_accuracy:6.2f}"
        )
    total = _total(outcomes)
    lines += [
        _RULE,
        f"{total.recall:22.2f} {total.precision:6.2f} {total.matched:6} {total.gold:5} "
        f"{total.predicted:5}  {total.crossing:5}  {total.words:5} {total.correct_tags:5}   "
        f"{total.tag_accuracy:6.2f}",
        "=== Summary ===",
    ]
    cutoff = summary["cutoff"]["length"]
    for title, scores in [("All", summary), (f"len<={cutoff}", summary["cutoff"])]:
        lines += ["", f"-- {title} --"]
        lines += [f"{text:26}= {_figure(scores[name]):>6}" for name, text in _EVALB_SUMMARY.items()]
    return "\n".join(lines) + "\n"
