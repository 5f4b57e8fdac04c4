"""Ratios of timings, with confidence intervals.

Timing noise is multiplicative and skewed, so everything is Student's t on logarithms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from statistics import fmean

CONFIDENCE = 0.99
_WORST_LUCK = 0.1 * math.sqrt(2)  # of a ratio, if the launches of each side have a deviation of 10%
_RISK_SHARE_OF_WORST_LUCK = 0.1
_TRIMMED_SHARE = 0.2
_MOST_DEGREES = 1000  # past this the quantile moves by under 0.5%, and its series grows long


@dataclass(frozen=True)
class Ratio:
    """One trial gives no interval, and then `low` and `high` are None."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def span(self) -> str:
        return f"{self.low:,.2f} to {self.high:,.2f}"


def paired_ratio(
    above: Sequence[float],
    below: Sequence[float],
    launch_trials: Sequence[int] = (),
    confidence: float = CONFIDENCE,
) -> Ratio:
    """For trials run in turns: a slow spell of the machine hits both of a pair, and cancels.

    `launch_trials` says how many of them each launch had, if there were several.
    """
    if len(launch_trials) > 1:
        return ratio_across_launches(above, below, launch_trials, confidence)
    logs = log_ratios(above, below)
    if len(logs) < 2:
        return Ratio(math.exp(logs[0]))
    return _ratio(fmean(logs), critical_t(len(logs) - 1, confidence) * math.sqrt(_variance(logs) / len(logs)))


def ratio_across_launches(
    above: Sequence[float], below: Sequence[float], launch_trials: Sequence[int], confidence: float
) -> Ratio:
    """An interval that holds whatever luck the trials of one launch share. Each launch needs 2 or more.

    Each launch counts as one value. A few may agree by chance, so no interval is narrower than the noise of
    their trials makes it. A few would leave even a tenfold lead in doubt, so none is wider than the worst
    luck would make it.
    """
    logs, count = log_ratios(above, below), len(launch_trials)
    launches = [logs[start:end] for start, end in pairwise(accumulate(launch_trials, initial=0))]
    centres = [fmean(_trimmed(launch)) for launch in launches] if count > 1 else [fmean(logs)]
    spread = _variance(centres) if count > 1 else 0.0
    noise = fmean(_variance(launch) / len(launch) for launch in launches)
    surer = 1 - (1 - confidence) * _RISK_SHARE_OF_WORST_LUCK
    at_worst = math.hypot(
        critical_t(len(logs) - count, surer) * math.sqrt(noise),
        critical_t(_MOST_DEGREES, surer) * max(_WORST_LUCK, math.sqrt(spread)),
    )
    as_seen = critical_t(count - 1, confidence) * math.sqrt(spread) if count > 1 else math.inf
    reach = min(max(as_seen, _reach_of_noise(launches, confidence)), at_worst)
    return _ratio(fmean(centres), reach / math.sqrt(count))


def unpaired_ratio(above: Sequence[float], below: Sequence[float]) -> Ratio:
    """For trials run at different times: Welch's interval."""
    samples = [[math.log(value) for value in values] for values in (above, below)]
    mean = fmean(samples[0]) - fmean(samples[1])
    if min(map(len, samples)) < 2:
        return Ratio(math.exp(mean))
    squares = [_variance(logs) / len(logs) for logs in samples]
    spread = sum(square**2 / (len(logs) - 1) for square, logs in zip(squares, samples, strict=True))
    degrees = int(sum(squares) ** 2 / spread) if spread else 1
    return _ratio(mean, critical_t(max(degrees, 1)) * math.sqrt(sum(squares)))


def log_ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [math.log(one / other) for one, other in zip(above, below, strict=True)]


@cache
def critical_t(degrees: int, confidence: float = CONFIDENCE) -> float:
    """The bound that Student's t stays within, either way, with this probability."""
    degrees = min(degrees, _MOST_DEGREES)
    low, high = 0.0, math.pi / 2
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if _central_mass(middle, degrees) < confidence else (low, middle)
    return math.sqrt(degrees) * math.tan(high)


def _central_mass(angle: float, degrees: int) -> float:
    """P(|t| < sqrt(degrees) * tan(angle)): for whole degrees of freedom, a finite series in the cosine."""
    is_odd = degrees % 2
    total, term = 0.0, math.cos(angle) if is_odd else 1.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    mass = math.sin(angle) * total
    return (angle + mass) * 2 / math.pi if is_odd else mass


def _variance(values: Sequence[float]) -> float:
    """In floats: that of `statistics` is exact, and fifty times as slow."""
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1)


def _trimmed(values: Sequence[float]) -> list[float]:
    """A slow spell that hit one trial of a pair, and not the other, says nothing of either contender."""
    cut = int(len(values) * _TRIMMED_SHARE)
    return sorted(values)[cut : len(values) - cut]


def _reach_of_noise(launches: Sequence[Sequence[float]], confidence: float) -> float:
    """How far one launch's trimmed mean may be off if there is no luck at all, by Yuen's method."""
    variances, degrees = [], 0
    for launch in launches:
        kept = _trimmed(launch)
        winsorized = [min(max(log, kept[0]), kept[-1]) for log in launch]
        variances.append(_variance(winsorized) * (len(launch) - 1) / (len(kept) * (len(kept) - 1)))
        degrees += len(kept) - 1
    return critical_t(degrees, confidence) * math.sqrt(fmean(variances))


def _ratio(mean: float, reach: float) -> Ratio:
    reach = min(reach, 100.0)  # two wild trials must not overflow
    return Ratio(math.exp(mean), math.exp(mean - reach), math.exp(mean + reach))
