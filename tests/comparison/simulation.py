"""Comparisons on a simulated clock, stopped and judged by the real rules."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import median

from perfsuite.comparison.conclusions import Conclusions, standard_for
from perfsuite.comparison.contests import Contest
from perfsuite.comparison.ranking import has_settled_leader
from perfsuite.comparison.runs import Run
from perfsuite.comparison.stopping import FixedPace, UntilSettled


@dataclass
class Launch:
    """`next_round(input_bytes)` gives the wall time of each contender."""

    startup_s: list[float]
    next_round: Callable
    warm_up_s: list[float] | None = None


def simulate(launch, names=("a", "b"), sizes=(1000,), limit_s=120.0, repeat=None):
    """Returns the conclusions, and the time from the first trial to the last. `launch()` gives a Launch."""
    now_s, first_trial_s = 0.0, None
    standard = standard_for(len(names), len(sizes), 1, by_time=repeat is None)
    if repeat:
        standard = replace(standard, repeat=repeat)
        pace = FixedPace(repeat, limit_s, lambda: now_s)
    else:
        pace = UntilSettled(limit_s, standard, has_settled_leader, lambda: now_s)
    contests = {}
    for inputs in pace.launches([str(size) for size in sizes]):
        launched = launch()
        now_s += sum(launched.startup_s)
        for name in inputs:
            warm_up_s = launched.warm_up_s or launched.next_round(int(name))
            now_s += sum(warm_up_s)
            runs = [
                Run(n, n, 1, 1, name, int(name), 0.0, s, "") for n, s in zip(names, warm_up_s, strict=True)
            ]
            contest = contests.setdefault(name, Contest(1, list(names), runs))
            for run, startup_s in zip(contest.runs, launched.startup_s, strict=True):
                run.launch_trials.append(0)
                run.launch_startup_s.append(startup_s)
                run.startup_s = median(run.launch_startup_s)
            first_trial_s = now_s if first_trial_s is None else first_trial_s
            for _ in pace.rounds(contest):
                for run, wall_s in zip(contest.runs, launched.next_round(int(name)), strict=True):
                    run.wall_s.append(wall_s)
                    run.launch_trials[-1] += 1
                    now_s += wall_s
    return Conclusions(list(contests.values()), standard), now_s - first_trial_s


def modelled(random, costs, noise=0.03, luck=0.01):
    """Launches of contenders whose `costs` are (start-up, fixed time, time per byte), in seconds."""

    def launch():
        lucks = [random.lognormvariate(0, luck) for _ in costs]

        def next_round(size):
            return [
                (fixed_s + size * per_byte_s) * its_luck * random.lognormvariate(0, noise)
                for (_, fixed_s, per_byte_s), its_luck in zip(costs, lucks, strict=True)
            ]

        return Launch([cost[0] * random.lognormvariate(0, noise) for cost in costs], next_round)

    return launch


def winners(conclusions):
    return [verdict.winner for _, verdict in conclusions.verdicts() if verdict.winner]
