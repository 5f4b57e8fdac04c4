"""The answer on top: which contender to use, from what size, by how much, and how sure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perfsuite.comparison.conclusions import Conclusions, Series
from perfsuite.comparison.crossovers import Crossover
from perfsuite.comparison.ranking import Ranking, Rival, behind_with_startup, rank
from perfsuite.comparison.verdicts import HEADLINE_CONFIDENCE, MARGIN, TIE_RATIO
from perfsuite.core.units import counted, format_bytes


class _Step(NamedTuple):
    input_bytes: int
    ranking: Ranking


class _Stretch(NamedTuple):
    """Neighbouring sizes, from the smallest up, and the contenders that were beaten at none of them."""

    steps: list[_Step]
    choice: frozenset[str]

    @property
    def names(self) -> list[str]:
        """Of the choice, the fastest on the largest size first."""
        ranking = self.steps[-1].ranking
        return [name for name in (ranking.leader, *(r.name for r in ranking.rivals)) if name in self.choice]


def headline(conclusions: Conclusions, busy_share: float | None) -> list[str]:
    """Empty where there is one contender and the machine was quiet."""
    lines: list[str] = []
    every = [series for series in conclusions.series() if len(series.contests[0].runs) > 1]
    for series in every:
        setting = f"with {counted(series.contests[0].workers, 'worker')}, " if len(every) > 1 else ""
        lines += [_capitalized(setting + sentence) for sentence in _sentences(series)]
    return [*lines, *how_sure(conclusions, busy_share)]


def how_sure(conclusions: Conclusions, busy_share: float | None) -> Iterator[str]:
    if busy_share is not None:
        yield (
            f"The machine was busy, so do not rely on this: other work took {busy_share:.0%} "
            "of the engines' cores. Stop that work and compare again."
        )
    elif not all(verdict.says_nothing for _, verdict in conclusions.verdicts()):
        yield _confidence(conclusions)


def _confidence(conclusions: Conclusions) -> str:
    claim = f"This answer as a whole is {HEADLINE_CONFIDENCE:.0%} sure"
    contest = conclusions.contests[0]
    kept = [name for name, run in contest.named_runs if not run.is_relaunched]
    if conclusions.standard.by_time and not kept:
        return f"{claim}."
    which = _listed(kept, "or") if conclusions.standard.by_time else "an engine"
    return f"{claim}, if restarting {which} would change its speed by under {MARGIN:.0%}."


def _sentences(series: Series) -> Iterator[str]:
    """One for each stretch of sizes, and one more if start-up changes the choice."""
    stretches, cold = _stretches(series), series.counting_startup()
    if len(series.contests) == 1:
        yield _advice(stretches[0], names_size=False, may_advise=True)
        if _changes_choice(series, cold):
            [stretch] = _stretches(cold)
            yield f"counting start-up, use {_listed(stretch.names, 'or')}.{_still_open([stretch])}"
        return
    for (sizes, is_one_size), stretch in zip(_sizes(stretches, series.crossovers()), stretches, strict=True):
        yield f"{sizes}, {_advice(stretch, names_size=not is_one_size, may_advise=False)}"
    if _changes_choice(series, cold):
        stretches = _stretches(cold)
        uses = zip(stretches, _sizes(stretches, cold.crossovers()), strict=True)
        choices = ", and ".join(f"{_listed(stretch.names, 'or')} {sizes}" for stretch, (sizes, _) in uses)
        yield f"counting start-up, use {choices}.{_still_open(stretches)}"


def _still_open(stretches: Sequence[_Stretch]) -> str:
    """Counting start-up, the widest gap within a choice. An interval would omit the doubt of starts."""
    gaps = [
        (rival.verdict.ratio.value, rival.name, step)
        for stretch in stretches
        for step in stretch.steps
        for rival in step.ranking.rivals
        if {rival.name, step.ranking.leader} <= stretch.choice and rival.verdict.ratio.value > TIE_RATIO
    ]
    if not gaps:
        return ""
    ratio, name, step = max(gaps, key=lambda gap: gap[0])
    is_one_size = sum(len(stretch.steps) for stretch in stretches) == 1
    where = "" if is_one_size else f"on {format_bytes(step.input_bytes)} "
    return (
        f" The choice is still open: {where}{name} took {ratio:,.2f} times as long as {step.ranking.leader}."
    )


def _stretches(series: Series) -> list[_Stretch]:
    """As few as will do: a choice holds from its largest size down, until its front runners are beaten."""
    stretches: list[_Stretch] = []
    for contest in reversed(series.contests):
        step = _Step(contest.input_bytes, rank(contest, series.standard))
        choice = stretches[0].choice & step.ranking.choice if stretches else frozenset()
        if choice and choice & stretches[0].steps[-1].ranking.front_runners:
            stretches[0] = _Stretch([step, *stretches[0].steps], choice)
        else:
            stretches.insert(0, _Stretch([step], step.ranking.choice))
    return stretches


def _changes_choice(warm: Series, cold: Series) -> bool:
    """With start-up, one that was unbeaten falls behind, or passes its rival only at a much larger size."""
    return any(
        rank(one, warm.standard).choice & behind_with_startup(other, cold.standard)
        for one, other in zip(warm.contests, cold.contests, strict=True)
    ) or any(
        old.names == new.names and not old.low <= new.input_bytes <= old.high
        for old in warm.crossovers()
        for new in cold.crossovers()
    )


def _sizes(stretches: Sequence[_Stretch], crossovers: Sequence[Crossover]) -> Iterator[tuple[str, bool]]:
    """For each, in words, and whether those name just one size that was timed."""
    for place, stretch in enumerate(stretches):
        smallest, largest = (format_bytes(stretch.steps[end].input_bytes) for end in (0, -1))
        if place and (crossover := _overtaking(stretches[place - 1], stretch, crossovers)):
            low, high = format_bytes(crossover.low), format_bytes(crossover.high)
            yield f"from about {format_bytes(crossover.input_bytes)} ({low} to {high})", False
        elif smallest == largest:
            yield f"on {smallest}", True
        else:
            yield f"on {smallest} to {largest}", False


def _overtaking(before: _Stretch, after: _Stretch, crossovers: Sequence[Crossover]) -> Crossover | None:
    """Where the new choice passes the last of its rivals. None unless it has passed all of the old choice."""
    passings = [
        crossover
        for crossover in crossovers
        if crossover.names[1] == after.names[0]
        and before.steps[-1].input_bytes <= crossover.input_bytes <= after.steps[-1].input_bytes
    ]
    to_pass = before.choice - {after.names[0]}
    return passings[-1] if to_pass and to_pass <= {one.names[0] for one in passings} else None


def _advice(stretch: _Stretch, *, names_size: bool, may_advise: bool) -> str:
    """The evidence is from the largest size that rules out the most rivals."""
    shown = min(reversed(stretch.steps), key=lambda step: len(step.ranking.choice))
    where = f"on {format_bytes(shown.input_bytes)} " if names_size else ""
    if not shown.ranking.defeats:
        return _no_difference(shown.ranking, where, may_advise=may_advise)
    defeat, largest = shown.ranking.defeats[0], stretch.steps[-1]
    winner = "it" if stretch.choice == {defeat.winner} else defeat.winner
    sentence = (
        f"use {_listed(stretch.names, 'or')}: {where}{winner} ran {defeat.ratio.value:,.2f} times as fast "
        f"as {defeat.loser} ({defeat.ratio.span})."
    )
    on_largest = f"on {format_bytes(largest.input_bytes)}"
    laggard = _laggard(stretch)
    if rivals := sorted(largest.ranking.choice - stretch.choice):
        there = "There" if shown is largest else _capitalized(on_largest)
        sentence += f" {there}, the trials could not rule out {_listed(rivals, 'or')}"
        if laggard and len(stretch.choice) == 1:  # there is no choice to leave open
            return f"{sentence}: {_lag(laggard, largest.ranking, '')}."
        sentence += "."
    if laggard:
        lag = _lag(laggard, largest.ranking, f"{on_largest} " if len(stretch.steps) > 1 else "")
        sentence += f" The choice is still open: {lag}."
    return sentence


def _laggard(stretch: _Stretch) -> Rival | None:
    """The slowest of the choice that is in it only because the trials could not tell."""
    rivals = reversed(stretch.steps[-1].ranking.rivals)
    return next(
        (rival for rival in rivals if rival.name in stretch.choice and not rival.verdict.is_tie), None
    )


def _no_difference(ranking: Ranking, where: str, *, may_advise: bool) -> str:
    names, slowest = [ranking.leader, *(rival.name for rival in ranking.rivals)], ranking.rivals[-1]
    advice = (
        f" {slowest.verdict.advice}" if may_advise and (len(names) == 2 or not slowest.verdict.is_tie) else ""
    )
    return f"no clear difference between {_listed(names, 'and')}: {_lag(slowest, ranking, where)}.{advice}"


def _lag(rival: Rival, ranking: Ranking, where: str) -> str:
    ratio = rival.verdict.ratio
    if ratio.low is None:
        return "one trial cannot show one"
    if rival.verdict.says_nothing:
        return "the trials are too few to tell"
    return f"{where}{rival.name} took {ratio.value:,.2f} times as long as {ranking.leader} ({ratio.span})"


def _capitalized(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def _listed(names: Sequence[str], word: str) -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if names[1:] else names[0]
