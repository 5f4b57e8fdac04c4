"""A grid of coloured cells."""

from collections.abc import Sequence
from typing import NamedTuple

import altair as alt

from perfsuite.report.page import look
from perfsuite.report.page.figure import Plot
from perfsuite.report.page.look import Tip

_CELL_PX = 24


class Cell(NamedTuple):
    row: str
    column: str
    colour: str
    text: str
    text_colour: str
    tip: Tip


def heat_map(
    cells: Sequence[Cell],
    rows: Sequence[str],
    columns: Sequence[str],
    axis_titles: tuple[str, str],
    title: str,
) -> Plot:
    """The names of rows and columns are our own words, never a user's."""
    lines = {"grid": True, "tickBand": "extent", "ticks": False, "domain": False, "labelFontSize": 10.5}
    x = alt.X(
        "column:N",
        scale=alt.Scale(domain=list(columns)),
        axis=alt.Axis(title=axis_titles[1], labelAngle=-45, labelPadding=6, **lines),  # type: ignore[arg-type]
    )
    y = alt.Y(
        "row:N",
        scale=alt.Scale(domain=list(rows)),
        axis=alt.Axis(title=axis_titles[0], **lines),  # type: ignore[arg-type]
    )
    fits = {"expr": "bandwidth('x') > max(28, 5.4 * length(datum.text)) ? 1 : 0"}
    layers = [
        look.layer("cells")
        .mark_rect(tooltip=look.own_tooltip(), stroke="white")
        .encode(x=x, y=y, color=look.own_colour()),
        look.layer("cells")
        .mark_text(fontSize=10, opacity=fits, tooltip=look.own_tooltip())
        .encode(x=x, y=y, text="text:N", color=alt.Color("text_colour:N", scale=None)),
    ]
    return look.finished(
        layers, {"cells": [cell._asdict() for cell in cells]}, _CELL_PX * len(rows), title, []
    )
