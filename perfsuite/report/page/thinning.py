"""Any number of intervals or values as few enough marks to draw, without losing the extremes."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]

_CDF_STEPS, _CDF_TAIL = 50, 10


def mean_levels(starts: Numbers, ends: Numbers, levels: Numbers | float, edges: Numbers) -> Numbers:
    """Between each two edges, the mean over time of the summed levels of the intervals that are open."""
    bins = len(edges) - 1
    levels = np.nan_to_num(np.broadcast_to(levels, starts.shape))
    widths, means = np.diff(edges), np.zeros(bins)
    for instants, sign in ((starts, 1), (ends, -1)):
        # A step counts in part in its own bin, and whole in each later one.
        instants = np.clip(instants, edges[0], edges[-1])
        places = np.minimum(np.searchsorted(edges, instants, side="right") - 1, bins - 1)
        whole = np.bincount(places, levels, bins)
        part = np.bincount(places, levels * (edges[places + 1] - instants), bins) / widths
        means += sign * (np.cumsum(whole) - whole + part)
    # Where the steps cancel, rounding leaves a trace.
    return np.where(means > 1e-9 * levels.max(initial=0), means, 0)


def steps(edges: Numbers, levels: Numbers) -> list[tuple[float, float]]:
    """The corners of a curve that holds each level from one edge to the next."""
    changes = np.flatnonzero(np.diff(levels.round(6), prepend=np.nan))
    corners = zip(edges[changes].tolist(), levels[changes].tolist(), strict=True)
    return [*corners, (float(edges[-1]), float(levels[-1]))]


def cdf(values: Numbers) -> list[tuple[float, float]]:
    """Values, each with the share of all that are no greater. The smallest and the largest few are exact."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return []
    evenly = ordered[np.linspace(0, len(ordered) - 1, _CDF_STEPS + 1).astype(int)]
    # Even ranks alone would cross a long tail in one step.
    by_size = np.searchsorted(ordered, np.geomspace(max(ordered[0], 1), max(ordered[-1], 1), _CDF_STEPS // 2))
    kept = np.unique([*evenly, *ordered[np.minimum(by_size, len(ordered) - 1)], *ordered[-_CDF_TAIL:]])
    shares = np.searchsorted(ordered, kept, side="right") / len(ordered)
    return list(zip(kept.tolist(), shares.tolist(), strict=True))


def tracks(intervals: Sequence[tuple[float, float]], most: int = 0) -> list[int]:
    """The lowest track that is free at each interval's start. With `most` in use, the first to come free."""
    chosen, free = [0] * len(intervals), list[int]()
    busy: list[tuple[float, int]] = []
    for place in sorted(range(len(intervals)), key=intervals.__getitem__):
        start, end = intervals[place]
        while busy and (busy[0][0] <= start or len(busy) == most):
            heapq.heappush(free, heapq.heappop(busy)[1])
        chosen[place] = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (end, chosen[place]))
    return chosen


def largest(values: Numbers, count: int) -> Numbers:
    """The places of the largest values above zero, largest first. Of equal ones, the earlier."""
    places = np.flatnonzero(values > 0)
    return places[np.argsort(-values[places], kind="stable")[:count]]
