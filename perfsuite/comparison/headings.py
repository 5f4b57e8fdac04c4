"""Contenders' names as the headings of columns, where a variant's long name would widen every row."""

from collections.abc import Sequence

_KEPT_START, _KEPT_END = 10, 13


def headings(names: Sequence[str]) -> list[str]:
    """Each long one without its middle, unless another would then read the same."""
    short = [_without_middle(name) for name in names]
    return [one if short.count(one) == 1 else name for one, name in zip(short, names, strict=True)]


def _without_middle(name: str) -> str:
    return min(name, f"{name[:_KEPT_START]}…{name[-_KEPT_END:]}", key=len)
