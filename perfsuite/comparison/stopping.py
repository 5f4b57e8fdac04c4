"""When to stop taking turns, and when to launch the contenders again.

The trials of one launch share its luck, such as what the JVM compiled. So a close race gets several
launches, and the verdict is looked at only at a few points that are fixed beforehand.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Protocol

from perfsuite.comparison.contests import Contest
from perfsuite.comparison.verdicts import EARLY_LOOKS, LAUNCHES_TO_SHOW_LUCK, Standard

Clock = Callable[[], float]
Settling = Callable[[Contest, Standard], bool]
"""Whether more trials would tell nothing new."""

_ROUNDS_AT_FIRST_LOOK = 10
_FEWEST_ROUNDS, _FEWEST_PLANNED_ROUNDS, _MOST_ROUNDS = 3, 5, 100
_FEWEST_LAUNCHES = 2


class Pace(Protocol):
    """For the contests with one number of workers, which share their launches."""

    def launches(self, inputs: Sequence[str]) -> Iterator[list[str]]:
        """Yield for each launch, just before it, the inputs that it is to time."""

    def rounds(self, contest: Contest) -> Iterator[int]:
        """Yield for each round of one trial each. Call it after the warm-up, with the launch in the runs."""


class FixedPace:
    """One launch, and so many rounds unless the time limit comes first."""

    def __init__(self, repeat: int, limit_s: float | None, clock: Clock = time.monotonic) -> None:
        self._repeat, self._share_s, self._clock = repeat, limit_s or math.inf, clock

    def launches(self, inputs: Sequence[str]) -> Iterator[list[str]]:
        self._share_s /= len(inputs)
        yield list(inputs)

    def rounds(self, contest: Contest) -> Iterator[int]:
        end_s = self._clock() + self._share_s
        for done in range(self._repeat):
            if done >= _FEWEST_ROUNDS and self._clock() >= end_s:
                return
            yield done


class UntilSettled:
    """The limit runs from the first timed trial, and counts the later launches.

    An open race gets its second launch even past the limit, because one launch cannot show its luck.
    Two seldom rule luck out. So where only luck is left in doubt, and it was the launches that used up the
    limit, it gets a third.
    """

    def __init__(
        self, limit_s: float, standard: Standard, settling: Settling, clock: Clock = time.monotonic
    ) -> None:
        self._limit_s, self._clock = limit_s, clock
        self._standard, self._settling = standard, settling
        self._end_s = math.inf
        self._open: list[str] = []
        self._owed_a_third: list[str] = []
        self._input_count = 0
        self._to_come = 0
        """Contests of the first launch that have not begun."""
        self._launched_s = self._ready_s = 0.0
        self._rounds: dict[str, int] = {}
        """Each launch has as many as the first, so that all measure an engine that is equally warm."""
        self._needs_s: dict[str, float] = {}
        """The warm-up and half the rounds: what makes one more launch worth its start."""

    def launches(self, inputs: Sequence[str]) -> Iterator[list[str]]:
        self._open, self._input_count, self._to_come = list(inputs), len(inputs), len(inputs)
        self._launched_s = self._clock()
        yield list(self._open)
        for launch in count(2):
            needs_s = self._ready_s + sum(self._needs_s[name] for name in self._open)
            if launch > _FEWEST_LAUNCHES and self._clock() + needs_s > self._end_s:
                self._open = self._owed_a_third if launch == _FEWEST_LAUNCHES + 1 else []
            if not self._open:
                return
            yield list(self._open)

    def rounds(self, contest: Contest) -> Iterator[int]:
        is_first = len(contest.launch_trials) == 1
        return self._first_rounds(contest) if is_first else self._later_rounds(contest)

    def _first_rounds(self, contest: Contest) -> Iterator[int]:
        began_s, name = self._clock(), contest.runs[0].input
        warm_up_s = sum(run.warm_up_s for run in contest.runs)
        if self._end_s == math.inf:
            self._end_s, self._ready_s = began_s + self._limit_s, began_s - self._launched_s - warm_up_s
        launching_s = self._ready_s / len(self._open) + warm_up_s
        share_s = min(self._limit_s / len(self._open), (self._end_s - began_s) / self._to_come)
        self._to_come -= 1
        for done in count(1):
            yield done
            spent_s = self._clock() - began_s
            round_s = spent_s / done
            is_last = done >= _FEWEST_ROUNDS and (
                done == _MOST_ROUNDS or spent_s + round_s / 2 >= _timing_s(share_s, launching_s, round_s)
            )
            is_look = done == _ROUNDS_AT_FIRST_LOOK or (is_last and done < _ROUNDS_AT_FIRST_LOOK)
            if is_look and self._is_settled(contest):
                self._open.remove(name)
                return
            if is_last:
                self._rounds[name], self._needs_s[name] = done, warm_up_s + spent_s / 2
                return

    def _later_rounds(self, contest: Contest) -> Iterator[int]:
        name, may_be_cut = contest.runs[0].input, len(contest.launch_trials) > _FEWEST_LAUNCHES
        for done in range(self._rounds[name]):
            if may_be_cut and done >= _FEWEST_ROUNDS and self._clock() >= self._end_s:
                break
            yield done
        if self._is_settled(contest):
            self._open.remove(name)
        elif not may_be_cut and self._is_owed_a_third(contest):
            self._owed_a_third.append(name)

    def _is_settled(self, contest: Contest) -> bool:
        is_look = len(contest.launch_trials) in EARLY_LOOKS
        return is_look and self._settling(contest, self._standard.to_stop_early())

    def _is_owed_a_third(self, contest: Contest) -> bool:
        """Also if the two would do for a verdict: to take the better of two looks would double the risk."""
        has_time = sum(sum(run.wall_s) for run in contest.runs) < self._limit_s / self._input_count
        return has_time and self._settling(contest.as_one_launch(), replace(self._standard, by_time=False))


def _timing_s(share_s: float, launching_s: float, round_s: float) -> float:
    """How long each launch takes turns, so that a whole number of them fills the share."""

    def launches_of(timing_s: float) -> int:
        return int((share_s + launching_s) / (timing_s + launching_s))

    launches = max(
        launches_of(max(launching_s, _FEWEST_PLANNED_ROUNDS * round_s)),
        min(launches_of(_FEWEST_ROUNDS * round_s), LAUNCHES_TO_SHOW_LUCK),
    )
    if launches < _FEWEST_LAUNCHES:
        return max((share_s - launching_s) / 2, share_s / 3)
    return (share_s + launching_s) / launches - launching_s
