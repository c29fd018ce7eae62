"""The geometry of a chart. The template turns it into SVG."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import cycle, groupby

from wcwidth import width as cells

from channels_core.catalog import Chart
from channels_core.views.scale import Scale

WIDTH = 368
_HEIGHT = 210
_TOP = 18
_CELL = 6.9
"""The width of a narrow character of a label, with a little to spare."""
_DASHES = ("none", "7 5", "1 5", "10 4 1 4")
"""Colour alone doesn't tell many lines apart."""
_IN_SEQUENCE = re.compile(r"\d[\d\s:./TWQh+-]*|\w{3}\.? \d{1,4}|\d\d? \w{3}|[WQ]\d+")

Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Trace:
    name: str
    color: str
    dash: str
    values: Sequence[Decimal | None]


@dataclass(frozen=True, slots=True)
class Label:
    x: float
    y: float
    text: str
    anchor: str = "middle"


@dataclass(frozen=True, slots=True)
class Bar:
    x: float
    y: float
    width: float
    height: float
    color: str


@dataclass(frozen=True, slots=True)
class Line:
    """A stretch of a series with no gap in it."""

    points: Sequence[Point]
    trace: Trace


@dataclass(slots=True)
class Upright:
    """Values against a vertical axis."""

    traces: Sequence[Trace]
    left: float
    zero: float
    unit: str | None
    """Named once, by the legend, when it is too long to go on every tick."""
    width: float = WIDTH
    height: float = _TOP + _HEIGHT + 26
    ticks: list[Label] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    figures: list[Label] = field(default_factory=list)
    marks: list[Point] = field(default_factory=list)
    """Under the points that are labelled, when not all are in one row."""
    bars: list[Bar] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Sideways:
    """Bars that lie under their labels, so that a label of any length is shown whole."""

    traces: Sequence[Trace]
    rows: Sequence[tuple[str, Sequence[tuple[Bar, Label]]]]
    zero: float
    unit: str | None
    width: float = WIDTH


def plot(chart: Chart, colors: Sequence[str]) -> Upright | Sideways:
    dashes = cycle(_DASHES if len(chart.series) > 3 and chart.type != "bar" else _DASHES[:1])
    traces = [
        Trace(each.name, each.color or color, dash, chart.values(each))
        for each, color, dash in zip(chart.series, cycle(colors), dashes)
    ]
    known = [value for each in traces for value in each.values if value is not None]
    scale = Scale.around(known, from_zero=chart.type != "line")
    labels = chart.labels()
    ticks = [chart.with_unit(each) if _is_sign(chart.unit) else each for each in scale.labels()]
    left = max(map(_width, ticks)) + 8
    if chart.type == "bar" and _needs_rows(labels, WIDTH - left):
        return _sideways(chart, traces, known)
    return _upright(chart, traces, scale, ticks, left)


def _needs_rows(labels: Sequence[str], room: float) -> bool:
    longest = max(map(cells, labels))
    if longest * _CELL + 2 <= room / len(labels):
        return False
    return not (len(labels) > 12 and _in_sequence(labels))


def _in_sequence(labels: Sequence[str]) -> bool:
    """Dates and numbers can be thinned out, as the reader fills in the rest. Names can't."""
    return all(_IN_SEQUENCE.fullmatch(each) for each in labels)


def _upright(
    chart: Chart, traces: Sequence[Trace], scale: Scale, ticks: Sequence[str], left: float
) -> Upright:
    def y(value: Decimal) -> float:
        return round(_TOP + _HEIGHT * (1 - scale.share(value)), 2)

    band = (WIDTH - left) / len(chart.data)
    xs = [round(left + band * (index + 0.5), 2) for index in range(len(chart.data))]
    drawn = Upright(traces, left, zero=y(Decimal()), unit=_legend_unit(chart))
    drawn.ticks = [Label(left - 8, y(v), t, "end") for v, t in zip(scale.ticks, ticks, strict=True)]
    labelled = dict(_axis_labels(chart.labels(), xs, band))
    drawn.labels = list(labelled.values())
    if len(labelled) < len(xs) or len({each.y for each in drawn.labels}) > 1:
        drawn.marks = [(x, _TOP + _HEIGHT) for x in labelled]
    drawn.height = max(each.y + 14 * each.text.count("\n") for each in drawn.labels) + 7
    slot = min(band * 0.76 / len(traces), 48) if chart.type == "bar" else band
    for place, trace in enumerate(traces):
        shift = slot * (place - (len(traces) - 1) / 2) if chart.type == "bar" else 0
        points = [(x + shift, value) for x, value in zip(xs, trace.values, strict=True)]
        known = [(x, value) for x, value in points if value is not None]
        if chart.type == "bar":
            wide = slot - min(2, slot / 8)
            for x, value in known:
                top, bottom = sorted((y(value), drawn.zero))
                drawn.bars.append(Bar(x - wide / 2, top, wide, max(bottom - top, 1), trace.color))
            drawn.figures += [
                Label(x, min(y(value), drawn.zero) - 5, _figure(chart, value)) for x, value in known
            ]
        else:
            for _, stretch in groupby(points, lambda point: point[1] is None):
                if line := [(x, y(value)) for x, value in stretch if value is not None]:
                    drawn.lines.append(Line(line, trace))
    room = band if len(traces) == 1 else slot + 2
    if any(_width(each.text) > room for each in drawn.figures):
        drawn.figures = []
    return drawn


def _axis_labels(
    texts: Sequence[str], xs: Sequence[float], band: float
) -> Iterator[tuple[float, Label]]:
    """Every label, wrapped at spaces or in two rows if need be; else every nth. None is cut."""
    longest_word = max((_width(word) for each in texts for word in each.split()), default=0)
    room = max(longest_word, min(max(map(_width, texts)), 70)) + 8
    step = 1 if longest_word + 2 <= band else math.ceil(room / band)
    rows = 2 if step == 2 and not _in_sequence(texts) else 1
    y = _TOP + _HEIGHT + 19
    for row in range(rows):
        edge, tallest = -math.inf, 0
        for text, x in list(zip(texts, xs, strict=True))[row::step]:
            lines = _wrap(text, min(band * step - 2, WIDTH))
            half = max(map(_width, lines)) / 2
            middle = min(max(x, half), WIDTH - half)
            if middle - half >= edge:
                edge, tallest = middle + half, max(tallest, len(lines))
                yield x, Label(middle, y, "\n".join(lines))
        y += 14 * tallest + 3


def _wrap(text: str, room: float) -> list[str]:
    lines = [""]
    for word in text.split():
        for piece in [word] if _width(word) <= room else word:
            joined = lines[-1] + piece
            if lines[-1].strip() and _width(joined) > room:
                lines.append(piece)
            else:
                lines[-1] = joined
        lines[-1] += " "
    return [each.strip() for each in lines]


def _sideways(chart: Chart, traces: Sequence[Trace], known: Sequence[Decimal]) -> Sideways:
    low, high = min([Decimal(), *known]), max([Decimal(), *known])
    margin = min(max((_width(_figure(chart, e)) for e in known), default=0) + 12, WIDTH * 0.8)
    unit = (WIDTH - margin) / float(high - low or 1)
    zero = -float(low) * unit

    def bar(place: int, trace: Trace, value: Decimal | None) -> tuple[Bar, Label]:
        length = float(value or 0) * unit
        wide = 0 if value is None else max(abs(length), 1)
        shape = Bar(zero + min(length, 0), place * 16 + 2, wide, 12, trace.color)
        return shape, Label(
            zero + max(length, 0) + 6, place * 16 + 12, _figure(chart, value), "start"
        )

    rows = [
        (label, [bar(place, each, each.values[index]) for place, each in enumerate(traces)])
        for index, label in enumerate(chart.labels())
    ]
    return Sideways(traces, rows, zero, _legend_unit(chart))


def _is_sign(unit: str | None) -> bool:
    return unit is not None and len(unit) <= 3 and not unit.isalpha()


def _legend_unit(chart: Chart) -> str | None:
    return None if _is_sign(chart.unit) else chart.unit


def _figure(chart: Chart, value: Decimal | None) -> str:
    return chart.figure(value) if value is None or _is_sign(chart.unit) else f"{value:,f}"


def _width(text: str) -> float:
    return cells(text) * _CELL
