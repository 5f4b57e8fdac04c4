"""Charts of one quantity against another."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import altair as alt

from perfsuite.report.page import look
from perfsuite.report.page.figure import Plot
from perfsuite.report.page.look import Datum, Quantity, Tip


class Axis(NamedTuple):
    title: str
    quantity: Quantity
    is_log: bool = False
    ticks: Sequence[float] = ()


class Curve(NamedTuple):
    name: str
    colour: str
    points: Sequence[tuple[float, float]]
    style: Literal["line", "dots", "steps", "area"] = "line"
    """`dots` is a line with its points marked. Steps and areas hold each value until the next point."""
    details: Sequence[Tip] = ()
    """More for each point's tooltip."""


def curves_plot(curves: Sequence[Curve], x: Axis, y: Axis, title: str = "", height_px: int = 190) -> Plot:
    points = [point for curve in curves for point in curve.points]
    x_title, x_unit = x.quantity.axis(x.title, max(point[0] for point in points))
    y_title, y_unit = y.quantity.axis(y.title, highest := max(point[1] for point in points))
    if x.is_log:
        x_title, x_unit = f"{x.title} (log scale)", 1
    datasets: dict[str, list[Datum]] = {name: [] for name in ("area", "steps", "line", "dots", "targets")}
    for number, curve in enumerate(curves):
        for place, (across, up) in enumerate(curve.points):
            mark = {
                "x": look.rounded(across / x_unit),
                "y": look.rounded(up / y_unit),
                "colour": curve.colour,
            }
            datasets["line" if curve.style == "dots" else curve.style].append(mark | {"curve": number})
            values = {x.title: x.quantity.show(across), y.title: y.quantity.show(up)}
            tip = look.tooltip(curve.name, {**values, **(curve.details[place] if curve.details else {})})
            datasets["dots" if curve.style == "dots" else "targets"].append(mark | {"tip": tip})

    ticks = _decades(min(points)[0], max(points)[0]) if x.is_log and not x.ticks else x.ticks
    labels = [x.quantity.show(tick) for tick in ticks]
    marks = [look.rounded(tick / x_unit) for tick in ticks]
    own_ticks: dict[str, Any] = {"values": marks, "labelExpr": f"ticks[indexof({marks}, datum.value)]"}
    reach: dict[str, Any] = (
        {"type": "log", "domain": [marks[0], marks[-1]]} if x.is_log else {"zero": not ticks}
    )
    encoding = {
        "x": alt.X(
            "x:Q",
            axis=look.number_axis(x_title, **(own_ticks | {"tickCount": 99} if ticks else {})),
            scale=alt.Scale(nice=False, padding=12 if x.ticks else 0, **reach),
        ),
        "y": alt.Y(
            "y:Q",
            axis=alt.Axis(title=y_title, tickCount=4, format=",~r", minExtent=34),
            scale=alt.Scale(zero=True) if highest else alt.Scale(domain=[0, 1]),
            stack=None,
        ),
        "color": look.own_colour(),
    }
    joined, tip = encoding | {"detail": "curve:N"}, look.own_tooltip()
    layers = [
        look.layer("area").mark_area(interpolate="step-after", opacity=0.8).encode(**joined),
        look.layer("steps").mark_line(interpolate="step-after", strokeWidth=1.8).encode(**joined),
        look.layer("line").mark_line(strokeWidth=2).encode(**joined),
        look.layer("dots").mark_circle(size=70, opacity=1, tooltip=tip).encode(**encoding),
        look.layer("targets").mark_circle(size=260, opacity=0, tooltip=tip).encode(**encoding),
    ]
    return look.finished(layers, datasets, height_px, title, ticks=labels)


def legend_of(curves: Sequence[Curve]) -> dict[str, str]:
    return {curve.name: curve.colour for curve in curves}


def _decades(least_ms: float, most_ms: float) -> list[float]:
    """Round durations, roughly ten times apart, that enclose the two."""
    steps = [0.001, 0.01, 0.1, 1, 10, 100, 1000, 10_000, 60_000, 600_000, 7_200_000, 86_400_000]
    below = max((step for step in steps if step <= least_ms), default=least_ms)
    above = min((step for step in steps if step >= most_ms and step > below), default=most_ms * 1.1)
    return [below, *(step for step in steps if below < step < above), above]
