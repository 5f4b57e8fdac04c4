"""Which of two engines is faster, said only when noise could not have done it."""

import math
from dataclasses import dataclass
from statistics import stdev

from perfsuite.comparison.ratios import CONFIDENCE, Ratio, critical_t, log_ratios, paired_ratio
from perfsuite.comparison.runs import Run

MARGIN = 0.03
"""Two starts of one engine differ by up to this, all through their lives. More trials cannot remove it."""

_SUGGESTED_REPEATS = (5, 10, 15, 20, 30, 50, 100, 200)
_FOUR_TIMES_IN_FIVE = 0.84  # standard errors to spare, for a new sample to settle it that often


@dataclass(frozen=True)
class Verdict:
    """`ratio` is the wall time of `slower` over that of `faster`. Those names are no claim: `winner` is."""

    faster: str
    slower: str
    ratio: Ratio
    winner: str | None
    repeat_needed: int | None = None

    def __str__(self) -> str:
        low, high = self.ratio.low, self.ratio.high
        if low is None or high is None:
            return (
                f"No clear difference between {self.faster} and {self.slower}: one trial cannot show one. "
                f"Try --repeat {self.repeat_needed}."
            )
        interval = f"({CONFIDENCE:.0%} interval {low:.2f} to {high:,.2f})"
        if self.winner:
            return f"{self.faster} ran {self.ratio.value:,.2f} times as fast as {self.slower} {interval}."
        if self.repeat_needed:
            advice = f"If that is real, --repeat {self.repeat_needed} should show it."
        elif high <= 1 + 2 * MARGIN:
            advice = "They are as fast as each other on this input."
        else:
            advice = "A larger input or a quieter machine may show one."
        return (
            f"No clear difference between {self.faster} and {self.slower}: "
            f"the ratio is {self.ratio.value:,.2f} {interval}. {advice}"
        )


def judge(one: Run, other: Run) -> Verdict:
    """Compare two runs whose trials took turns."""
    faster, slower = (one, other) if sum(log_ratios(other.wall_s, one.wall_s)) >= 0 else (other, one)
    ratio = paired_ratio(slower.wall_s, faster.wall_s)
    if ratio.low is not None and ratio.low > 1 + MARGIN:
        return Verdict(faster.label, slower.label, ratio, faster.label)
    return Verdict(faster.label, slower.label, ratio, None, _repeat_needed(ratio, faster, slower))


def _repeat_needed(ratio: Ratio, faster: Run, slower: Run) -> int | None:
    """How many trials would name a winner, if the ratio and the noise are what they seem."""
    trials = len(faster.wall_s)
    if trials < 2:
        return 10
    noise = stdev(log_ratios(slower.wall_s, faster.wall_s))
    lead = math.log(ratio.value / (1 + MARGIN))
    for repeat in _SUGGESTED_REPEATS:
        reach = (critical_t(repeat - 1) + _FOUR_TIMES_IN_FIVE) * noise / math.sqrt(repeat)
        if repeat > trials and reach < lead:
            return repeat
    return None
