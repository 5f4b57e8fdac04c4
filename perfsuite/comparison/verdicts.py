"""Which of two contenders is faster, said only when noise could not have done it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

from perfsuite.comparison.ratios import (
    CONFIDENCE,
    Ratio,
    critical_t,
    log_ratios,
    paired_ratio,
    ratio_across_launches,
)
from perfsuite.comparison.runs import Run

MARGIN = 0.03
"""The least lead that wins. It also stands for the luck of a contender that is launched only once."""

TIE_RATIO = 1 + 2 * MARGIN
"""A difference up to this is too small to matter."""

HEADLINE_CONFIDENCE = 0.95
"""That all of a comparison's intervals hold at once, whenever its trials stopped."""

EARLY_LOOKS = (1, 2, 4, 8, 16)
"""After how many launches trials may stop before their time is spent. Each look is a chance to be fooled."""

LAUNCHES_TO_SHOW_LUCK = 5
"""With fewer, Student's t is so wide that more trials in each gain little."""

# Of the headline's risk, if the trials stop when they know. The rest is for Student's t being inexact.
_RISK_AT_THE_END, _RISK_AT_EARLY_LOOKS = 0.6, 0.2
# A start-up is timed once a launch, and its time depends on what the system has cached.
_STARTUP_DOUBT_SHARE, _STARTUP_DOUBT_S = 0.25, 0.25
_SMALL_RATIO = 1.1  # an interval that ends below this is not worth more trials, unless it holds a lead
_USELESS_LOW = 0.01  # a range that reaches down to this says nothing
_SUGGESTED_REPEATS = (5, 10, 15, 20, 30, 50, 100, 200)
_FOUR_TIMES_IN_FIVE = 0.84  # standard errors to spare, for a new sample to settle it that often


@dataclass(frozen=True)
class Standard:
    """What a lead must stand up to."""

    confidence: float = CONFIDENCE
    counts_startup: bool = False
    by_time: bool = False
    """A time limit, and no fixed number, bounded the trials."""
    repeat: int = 0
    """How many trials were asked for, if a number was."""

    @classmethod
    def shared_by(cls, intervals: int, *, by_time: bool) -> "Standard":
        """Bonferroni's rule: each interval takes a share of the headline's risk."""
        risk = (1 - HEADLINE_CONFIDENCE) / max(intervals, 1)
        if by_time:
            return cls(round(1 - risk * _RISK_AT_THE_END, 12), by_time=True)
        return cls(max(round(1 - risk, 12), CONFIDENCE))

    def to_stop_early(self) -> "Standard":
        """Far stricter, which leaves most of the risk to the last look (the rule of Haybittle and Peto)."""
        risk = (1 - self.confidence) / _RISK_AT_THE_END * _RISK_AT_EARLY_LOOKS / len(EARLY_LOOKS)
        return replace(self, confidence=1 - risk)

    def ratio(self, above: Sequence[float], below: Sequence[float], launch_trials: Sequence[int]) -> Ratio:
        """Of one figure of two runs whose trials took turns."""
        ratio_of_trials = ratio_across_launches if self.by_time else paired_ratio
        return ratio_of_trials(above, below, launch_trials, self.confidence)

    def winning_ratio(self, one: Run, other: Run) -> float:
        if not self.counts_startup:
            return 1 + MARGIN
        return 1 + MARGIN + startup_doubt_s(one, other) / min(fmean(one.wall_s), fmean(other.wall_s))

    def allowance(self, one: Run, other: Run) -> float:
        """What a winner's whole interval must exceed. Where that covers the luck, it needs no margin."""
        covers_luck = self.by_time and one.is_relaunched and other.is_relaunched and not self.counts_startup
        return 1.0 if covers_luck else self.winning_ratio(one, other)


@dataclass(frozen=True)
class Verdict:
    """`ratio` is the wall time of `slower` over that of `faster`. Those names are no claim: `winner` is."""

    faster: str
    slower: str
    ratio: Ratio
    winner: str | None
    standard: Standard
    launch_trials: Sequence[int]
    repeat_needed: int | None = None
    is_side_race: bool = False
    """The trials stop once the fastest of all is known, however open this pair is."""

    @property
    def is_tie(self) -> bool:
        """Whatever difference there may be is too small to matter."""
        return not self.winner and self.ratio.high is not None and self.ratio.high <= TIE_RATIO

    @property
    def says_nothing(self) -> bool:
        """The trials are too few for their noise."""
        return self.ratio.low is None or self.ratio.low < _USELESS_LOW

    @property
    def advice(self) -> str:
        """For a verdict without a winner."""
        trials, launches = sum(self.launch_trials), len(self.launch_trials)
        if trials < self.standard.repeat and not self.is_tie:
            return f"Only {trials} of the {self.standard.repeat:,} trials fitted. Raise --time-limit."
        if self.ratio.low is None or (self.says_nothing and not self.standard.by_time):
            return f"Try --repeat {max(self.repeat_needed or 0, 10)}."
        if self.repeat_needed and not self.standard.by_time:
            return f"{self._short_lead}If that is real, --repeat {self.repeat_needed} may show it."
        if self.is_tie:
            return "They are as fast as each other on this input."
        if self.ratio.value < 1 + MARGIN and (high := self.ratio.high or math.inf) < _SMALL_RATIO:
            return f"Any difference is under {math.ceil((high - 1) * 100)}%."
        if self.is_side_race:
            return "The trials stop once the fastest is known, so compare these two alone."
        if self.standard.by_time and launches < LAUNCHES_TO_SHOW_LUCK:
            return f"Only {launches} launches fitted, too few for a race this close. Raise --time-limit."
        more = "A longer --time-limit" if self.standard.by_time else "A larger input"
        return f"{self._short_lead}{more} or a quieter machine may show one."

    @property
    def _short_lead(self) -> str:
        """Why an interval above 1 made no winner."""
        if (self.ratio.low or 0) <= 1:
            return ""
        return f"{self.faster} led, but not clearly by the {MARGIN:.0%} that a winner needs. "

    def __str__(self) -> str:
        unclear = f"No clear difference between {self.faster} and {self.slower}"
        if self.ratio.low is None:
            return f"{unclear}: one trial cannot show one. {self.advice}"
        interval = f"({format_confidence(self.standard.confidence)} interval {self.ratio.span})"
        if self.winner:
            return f"{self.faster} ran {self.ratio.value:,.2f} times as fast as {self.slower} {interval}."
        return f"{unclear}: the ratio is {self.ratio.value:,.2f} {interval}. {self.advice}"


def startup_doubt_s(one: Run, other: Run) -> float:
    """How far the gap between their start-ups may be off."""
    return _STARTUP_DOUBT_S + _STARTUP_DOUBT_SHARE * max(*one.launch_startup_s, *other.launch_startup_s)


def format_confidence(confidence: float) -> str:
    """Rounded down, so that it never claims too much, or 100%."""
    return f"{math.floor(confidence * 10_000 + 1e-6) / 100:g}%"


def ratio_of(above: Run, below: Run, confidence: float = CONFIDENCE) -> Ratio:
    """Of the wall times of two runs whose trials took turns."""
    return paired_ratio(above.wall_s, below.wall_s, above.launch_trials, confidence)


def judge(one: Run, other: Run, standard: Standard = Standard()) -> Verdict:
    faster, slower = (one, other) if ratio_of(other, one).value >= 1 else (other, one)
    ratio = standard.ratio(slower.wall_s, faster.wall_s, one.launch_trials)
    unclear = Verdict(faster.label, slower.label, ratio, None, standard, tuple(one.launch_trials))
    if (ratio.low or 0) > standard.allowance(one, other) and ratio.value > standard.winning_ratio(one, other):
        return replace(unclear, winner=faster.label)
    return replace(unclear, repeat_needed=_repeat_needed(ratio, faster, slower, standard))


def _repeat_needed(ratio: Ratio, faster: Run, slower: Run, standard: Standard) -> int | None:
    """How many trials would name a winner, if the ratio and the noise are what they seem."""
    trials = len(faster.wall_s)
    if trials < 2:
        return 10
    noise = stdev(log_ratios(slower.wall_s, faster.wall_s))
    lead = math.log(ratio.value / standard.winning_ratio(faster, slower))
    for repeat in _SUGGESTED_REPEATS:
        errors = critical_t(repeat - 1, standard.confidence) + _FOUR_TIMES_IN_FIVE
        if repeat > trials and errors * noise / math.sqrt(repeat) < lead:
            return repeat
    return None
