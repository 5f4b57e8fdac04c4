"""What a result shows in pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Plot:
    """A Vega-Lite specification with its data, and without a width: whoever draws it knows that."""

    spec: Mapping[str, Any]
    title: str = ""
    zooms: bool = False


@dataclass(frozen=True)
class Figure:
    """Several plots stand side by side. The legend is HTML, which wraps on a narrow screen."""

    title: str
    caption: str
    plots: Sequence[Plot]
    legend: Mapping[str, str] = field(default_factory=dict)
    """The colour of each name."""
