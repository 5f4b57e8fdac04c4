"""Ratios of timings, with 99% confidence intervals.

Timing noise is multiplicative and skewed, so everything is Student's t on logarithms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, variance

CONFIDENCE = 0.99
_MOST_DEGREES = 1000  # past this the quantile moves by under 0.3%, and its series grows long


@dataclass(frozen=True)
class Ratio:
    """One trial gives no interval, and then `low` and `high` are None."""

    value: float
    low: float | None = None
    high: float | None = None


def paired_ratio(above: Sequence[float], below: Sequence[float]) -> Ratio:
    """For trials run in turns: a slow spell of the machine hits both of a pair, and cancels."""
    logs = log_ratios(above, below)
    if len(logs) < 2:
        return Ratio(math.exp(logs[0]))
    return _ratio(fmean(logs), math.sqrt(variance(logs) / len(logs)), len(logs) - 1)


def unpaired_ratio(above: Sequence[float], below: Sequence[float]) -> Ratio:
    """For trials run at different times: Welch's interval."""
    samples = [[math.log(value) for value in values] for values in (above, below)]
    mean = fmean(samples[0]) - fmean(samples[1])
    if min(map(len, samples)) < 2:
        return Ratio(math.exp(mean))
    squares = [variance(logs) / len(logs) for logs in samples]
    spread = sum(square**2 / (len(logs) - 1) for square, logs in zip(squares, samples, strict=True))
    degrees = int(sum(squares) ** 2 / spread) if spread else 1
    return _ratio(mean, math.sqrt(sum(squares)), max(degrees, 1))


def log_ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [math.log(one / other) for one, other in zip(above, below, strict=True)]


@cache
def critical_t(degrees: int) -> float:
    """The bound that Student's t stays within, either way, with probability CONFIDENCE."""
    degrees = min(degrees, _MOST_DEGREES)
    low, high = 0.0, math.pi / 2
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if _central_mass(middle, degrees) < CONFIDENCE else (low, middle)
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


def _ratio(mean: float, standard_error: float, degrees: int) -> Ratio:
    reach = min(critical_t(degrees) * standard_error, 100.0)  # two wild trials must not overflow
    return Ratio(math.exp(mean), math.exp(mean - reach), math.exp(mean + reach))
