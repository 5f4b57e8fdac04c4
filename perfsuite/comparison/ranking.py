"""Which contenders of a contest may be the fastest."""

from typing import NamedTuple

from perfsuite.comparison.contests import Contest
from perfsuite.comparison.ratios import Ratio
from perfsuite.comparison.verdicts import TIE_RATIO, Standard, Verdict, judge, ratio_of, startup_doubt_s


class Defeat(NamedTuple):
    winner: str
    loser: str
    ratio: Ratio


class Rival(NamedTuple):
    name: str
    verdict: Verdict
    """Of the leader beside it."""
    defeat: Defeat | None
    """By the fastest that beat it. A steady runner-up may beat what a noisy leader does not."""


class Ranking(NamedTuple):
    leader: str
    """The fastest as measured, which is no claim unless every rival was beaten."""
    rivals: list[Rival]
    """The closest first."""

    @property
    def unbeaten(self) -> list[Rival]:
        return [rival for rival in self.rivals if not rival.defeat]

    @property
    def defeats(self) -> list[Defeat]:
        return [rival.defeat for rival in self.rivals if rival.defeat]

    @property
    def choice(self) -> frozenset[str]:
        return frozenset([self.leader, *(rival.name for rival in self.unbeaten)])

    @property
    def front_runners(self) -> frozenset[str]:
        """The leader, and those that were measured to be about as fast."""
        close = (rival.name for rival in self.unbeaten if rival.verdict.ratio.value <= TIE_RATIO)
        return frozenset([self.leader, *close])


def fastest_first(contest: Contest) -> list[int]:
    """Places in its `runs`."""
    runs = contest.runs
    return sorted(range(len(runs)), key=lambda place: ratio_of(runs[place], runs[0]).value)


def rank(contest: Contest, standard: Standard) -> Ranking:
    order = [(contest.names[place], contest.runs[place]) for place in fastest_first(contest)]
    rivals = []
    for place, (name, run) in enumerate(order[1:], 1):
        verdicts = [(other, judge(faster, run, standard)) for other, faster in order[:place]]
        defeats = (Defeat(other, name, v.ratio) for other, v in verdicts if v.winner not in (None, run.label))
        rivals.append(Rival(name, verdicts[0][1], next(defeats, None)))
    return Ranking(order[0][0], rivals)


def behind_with_startup(contest: Contest, standard: Standard) -> set[str]:
    """Those that were beaten, and those that a clearly longer start left well behind as measured."""
    ranking, runs = rank(contest, standard), dict(contest.named_runs)
    leader = runs[ranking.leader]

    def is_held_back(rival: Rival) -> bool:
        run = runs[rival.name]
        starts_later = run.startup_s - leader.startup_s > startup_doubt_s(run, leader)
        return starts_later and rival.verdict.ratio.value > standard.winning_ratio(run, leader)

    return {rival.name for rival in ranking.rivals if rival.defeat or is_held_back(rival)}


def has_settled_leader(contest: Contest, standard: Standard) -> bool:
    """It has beaten every rival, or is as fast."""
    return all(rival.verdict.winner or rival.verdict.is_tie for rival in rank(contest, standard).rivals)
