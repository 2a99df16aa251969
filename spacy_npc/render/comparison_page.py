"""A comparison of members and combinations, as a page with plots in SVG."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spacy_npc.render.comparison_tables import band_name, summary, tables
from spacy_npc.render.pages import PAGE_FOOT, markup, page_head
from spacy_npc.scoring.comparison import Report

_PLOTTED_LABELS = 10
_STYLE = """\
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .2rem .75rem; text-align: right; border-bottom: 1px solid #d8dee4; }
.name { text-align: left; }
figure { display: inline-block; margin: .5rem 1rem 1rem 0; max-width: 100%; }
figure svg { max-width: 100%; }
figcaption { font-size: .85rem; text-align: center; }
figcaption span { display: inline-block; margin: 0 .5rem; }
"""

# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#999933")
_WIN, _TIE, _LOSS = "#0072b2", "#8c959f", "#d55e00"
_GRID, _AXIS_TEXT = "#d8dee4", "#59636e"
_LEFT, _TOP, _RIGHT, _BOTTOM = 52, 12, 16, 44

Series = Mapping[str, Sequence[float | None]]


def comparison_page(report: Report) -> str:
    """Write a report as one HTML page, with its tables and plots."""
    title = "Members and combinations against gold"
    if "scores" not in report:
        title = "Members against each other"
    plots = {"comparisons": _sentence_plots, "by_length": _length_plot, "by_label": _label_plot}
    parts = (
        t.html(plots[key](report) if key in plots else "") for key, t in tables(report).items()
    )
    return f"{page_head(title, _STYLE)}<p>{summary(report)}.</p>\n{''.join(parts)}{PAGE_FOOT}"


def _sentence_plots(report: Report) -> str:
    plots = (
        scatter_plot(
            report["sentence_f1"][each["against"]],
            report["sentence_f1"][each["system"]],
            across=each["against"],
            up=each["system"],
            caption="{wins:,} wins, {ties:,} ties, {losses:,} losses".format(**each),
        )
        for each in report["comparisons"]
    )
    return (
        '<p class="note">The F1 of each sentence. Above the diagonal, the system on the upright '
        f"axis wins. A larger dot stands for more sentences.</p>\n{''.join(plots)}"
    )


def _length_plot(report: Report) -> str:
    bands = report["by_length"]
    series = {name: [band["f1"][name] for band in bands] for name in report["scores"]}
    names = [band_name(band) for band in bands]
    return series_plot(names, series, across="Words", up="F1", joined=True)


def _label_plot(report: Report) -> str:
    labels = report["by_label"][:_PLOTTED_LABELS]
    series = {
        name: [each["systems"][name]["precision"] for each in labels] for name in report["scores"]
    }
    names = [each["label"] for each in labels]
    return series_plot(names, series, across="The commonest labels", up="Precision", joined=False)


@dataclass(frozen=True)
class _Frame:
    """A plot's area, with a scale of percentages up its side."""

    width: int
    height: int
    ticks: range

    @classmethod
    def around(cls, values: Sequence[float], width: int, height: int) -> "_Frame":
        low, high = min(values, default=0), max(values, default=100)
        step = next(step for step in (1, 2, 5, 10, 20) if high - low <= 7 * step)
        first = min(math.floor(low / step) * step, 100 - step)
        last = max(math.ceil(high / step) * step, first + step)
        return cls(width, height, range(first, last + 1, step))

    def x(self, share: float) -> float:
        return round(_LEFT + share * self.width, 1)

    def y(self, value: float) -> float:
        share = (self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0])
        return round(_TOP + share * self.height, 1)

    def svg(self, marks: list[str], x_ticks: Mapping[float, str], across: str, up: str) -> str:
        width, height = _LEFT + self.width + _RIGHT, _TOP + self.height + _BOTTOM
        parts = [
            f'<path d="M{_LEFT} {self.y(tick)}h{self.width}" stroke="{_GRID}"/>'
            f'<text x="{_LEFT - 8}" y="{self.y(tick) + 4}" text-anchor="end">{tick}</text>'
            for tick in self.ticks
        ]
        parts += [
            f'<text x="{self.x(share)}" y="{_TOP + self.height + 20}">{markup(name)}</text>'
            for share, name in x_ticks.items()
        ]
        return (
            f'<svg viewBox="0 0 {width} {height}" width="{width}" role="img" '
            f'aria-label="{markup(f"{up} against {across}")}" font-size="12" text-anchor="middle" '
            f'fill="{_AXIS_TEXT}">{"".join(parts)}'
            f'<text x="{self.x(0.5)}" y="{height - 5}">{markup(across)}</text>'
            f'<text transform="translate(13 {_TOP + self.height / 2}) rotate(-90)">{markup(up)}'
            f"</text>{''.join(marks)}</svg>"
        )


def series_plot(
    categories: Sequence[str], series: Series, *, across: str, up: str, joined: bool
) -> str:
    """Plot a dot for each series in each category. `joined` draws lines between the dots."""
    known = [value for values in series.values() for value in values if value is not None]
    frame = _Frame.around(known, 700, 260)
    slot = 1 / max(len(categories), 1)
    centres = [(index + 0.5) * slot for index in range(len(categories))]
    marks, legend = [], []
    if not joined:
        marks += [
            f'<path d="M{frame.x(centre + slot / 2)} {_TOP}v{frame.height}" stroke="{_GRID}"/>'
            for centre in centres[:-1]
        ]
    for index, (name, values) in enumerate(series.items()):
        colour = _COLOURS[index % len(_COLOURS)]
        # Set apart, so that a combination does not hide the member that it copies.
        shift = (0.3 if joined else 0.7) * slot * ((index + 0.5) / len(series) - 0.5)
        points = [
            (frame.x(centre + shift), frame.y(value), f"{name}, {category}: {value:.2f}")
            for centre, category, value in zip(centres, categories, values)
            if value is not None
        ]
        if joined:
            path = " ".join(f"{x},{y}" for x, y, _ in points)
            marks.append(f'<polyline points="{path}" fill="none" stroke="{colour}"/>')
        marks += [_dot(x, y, 4, colour, title) for x, y, title in points]
        legend.append(f'<span><b style="color:{colour}">●</b> {markup(name)}</span>')
    svg = frame.svg(marks, dict(zip(centres, categories)), across, up)
    return f"<figure>{svg}<figcaption>{' '.join(legend)}</figcaption></figure>\n"


def scatter_plot(
    xs: Sequence[float], ys: Sequence[float], *, across: str, up: str, caption: str
) -> str:
    """Plot pairs of percentages. Pairs that round alike share a dot, which grows with them."""
    frame = _Frame(260, 260, range(0, 101, 20))
    marks = [f'<path d="M{frame.x(0)} {frame.y(0)}L{frame.x(1)} {frame.y(100)}" stroke="{_TIE}"/>']
    dots = Counter(
        (round(x), round(y), _WIN if y > x else _LOSS if y < x else _TIE) for x, y in zip(xs, ys)
    )
    marks.append('<g fill-opacity="0.55">')
    marks += [
        _dot(frame.x(x / 100), frame.y(y), min(1.8 * count**0.25, 9), colour, f"{count:,}")
        for (x, y, colour), count in dots.most_common()
    ]
    marks.append("</g>")
    svg = frame.svg(marks, {tick / 100: str(tick) for tick in frame.ticks}, across, up)
    return f"<figure>{svg}<figcaption>{markup(caption)}</figcaption></figure>\n"


def _dot(x: float, y: float, radius: float, colour: str, title: str) -> str:
    return (
        f'<circle cx="{x}" cy="{y}" r="{radius:.1f}" fill="{colour}">'
        f"<title>{markup(title)}</title></circle>"
    )
