"""All that a comparison concludes from its timings, under one confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby

from perfsuite.comparison.contests import Contest
from perfsuite.comparison.crossovers import Crossover, crossovers_of
from perfsuite.comparison.ranking import has_settled_leader
from perfsuite.comparison.verdicts import Standard, Verdict, judge


@dataclass(frozen=True)
class Series:
    """The contests with one number of workers, from the smallest input up."""

    contests: list[Contest]
    standard: Standard

    def crossovers(self) -> list[Crossover]:
        found = (
            crossover
            for pair in combinations(range(len(self.contests[0].runs)), 2)
            for crossover in crossovers_of(self.contests, pair, self.standard)
        )
        return sorted(found, key=lambda crossover: crossover.input_bytes)

    def counting_startup(self) -> "Series":
        contests = [contest.with_startup() for contest in self.contests]
        return Series(contests, replace(self.standard, counts_startup=True))


def standard_for(contenders: int, inputs: int, worker_counts: int, *, by_time: bool) -> Standard:
    """Known before the trials. Verdicts that count start-up take no share: they are of the same trials."""
    return Standard.shared_by(contenders * (contenders - 1) // 2 * inputs * worker_counts, by_time=by_time)


@dataclass(frozen=True)
class Conclusions:
    contests: Sequence[Contest]
    standard: Standard

    def verdicts(self) -> Iterator[tuple[Contest, Verdict]]:
        for contest in self.contests:
            is_decided = self.standard.by_time and has_settled_leader(contest, self.standard)
            for one, other in combinations(contest.runs, 2):
                yield contest, replace(judge(one, other, self.standard), is_side_race=is_decided)

    def series(self) -> list[Series]:
        by_workers = groupby(self.contests, lambda contest: contest.workers)
        return [Series(list(contests), self.standard) for _, contests in by_workers]

    def crossovers(self) -> list[Crossover]:
        """Those without start-up first."""
        warm = self.series()
        every = [*warm, *(series.counting_startup() for series in warm)]
        return [crossover for series in every for crossover in series.crossovers()]
