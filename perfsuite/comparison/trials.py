"""Running a comparison: start, warm up, check the answers, then time the engines in turns."""

import json
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

from perfsuite.comparison import reference
from perfsuite.comparison.against import Against
from perfsuite.comparison.bench import Bench, ClusterUsage
from perfsuite.comparison.changes import FIGURES, Change
from perfsuite.comparison.conclusions import Conclusions, standard_for
from perfsuite.comparison.contenders import Contender, open_contender
from perfsuite.comparison.contests import Contest
from perfsuite.comparison.fingerprints import ANSWER_VERSION, float_summary, sha256_of
from perfsuite.comparison.hot_lines import HotLine
from perfsuite.comparison.inputs import TimedInput
from perfsuite.comparison.lineup import Lineup
from perfsuite.comparison.ranking import has_settled_leader
from perfsuite.comparison.runs import Run
from perfsuite.comparison.stopping import FixedPace, Pace, UntilSettled
from perfsuite.comparison.verdicts import EARLY_LOOKS, Standard
from perfsuite.core import notices
from perfsuite.core.answers import Difference, first_difference
from perfsuite.core.passed_over import PassedOver
from perfsuite.core.units import counted, format_seconds
from perfsuite.engines import usable_cores
from perfsuite.measuring.probes.machine import busy_time_s

# Below this, other work is no more than the waiting engines' heartbeats and the probe.
_BUSY_SHARE = 0.2
_LEAST_TIME_TO_JUDGE_LOAD_S = 0.5
_LONG_WAIT_S = 60


@dataclass(frozen=True)
class Settings:
    lineup: Lineup
    repeat: int | None
    """None to go on until the verdict is settled."""
    tolerance: float
    skip_bad: bool
    time_limit_s: float | None = None
    kernel_arguments: dict[str, Any] = field(default_factory=dict)
    """As JSON."""
    against: Against | None = None


@dataclass
class TrialResults:
    standard: Standard
    runs: list[Run] = field(default_factory=list)
    contests: list[Contest] = field(default_factory=list)
    """Empty if the answers differ."""
    difference: Difference | None = None
    changes: list[Change] = field(default_factory=list)
    """Since the commit, if one is compared."""
    damaged: int = 0
    passed_over: PassedOver = field(default_factory=PassedOver)
    hot_lines: list[HotLine] | None = None
    other_load: float | None = None
    """The share of the engines' cores that other work took during the trials."""

    @property
    def conclusions(self) -> Conclusions:
        return Conclusions(self.contests, self.standard)

    @property
    def was_busy(self) -> bool:
        return (self.other_load or 0.0) > _BUSY_SHARE


class _AnswersDiffer(Exception):
    """Ends the comparison: the speed of a wrong answer means nothing."""


class Trials:
    """One comparison."""

    def __init__(self, pickled_kernel: bytes, inputs: Sequence[TimedInput], settings: Settings) -> None:
        self._kernel, self._settings = pickled_kernel, settings
        # Smallest first: a process seldom gives back the memory that a larger input made it take.
        self._inputs = {one.name: one for one in sorted(inputs, key=lambda one: one.plan.input_bytes)}
        self._first_answers: dict[str, tuple[str, str]] = {}
        self._results = TrialResults(_standard(settings, len(inputs)))
        self._timed_s = self._core_time_s = self._other_work_s = 0.0

    def run(self) -> TrialResults:
        results = self._results
        for timed in self._inputs.values():
            results.passed_over.absorb(timed.plan.passed_over)
        if (
            most := self._settings.lineup.workers[-1]
        ) > usable_cores() and not self._settings.lineup.addresses:
            notices.warn(f"{most} workers will share {counted(usable_cores(), 'core')}.")
        try:
            for workers in self._settings.lineup.workers:
                self._run_at_size(workers)
        except _AnswersDiffer:
            results.contests.clear()
        if against := self._settings.against:
            results.changes = against.changes(results.contests, results.standard)
        if self._timed_s >= _LEAST_TIME_TO_JUDGE_LOAD_S:
            results.other_load = min(max(self._other_work_s / self._core_time_s, 0.0), 1.0)
        if results.damaged:
            notices.warn(f"skipped {counted(results.damaged, 'damaged record')} on each engine.")
        if results.was_busy:
            notices.warn(
                f"the machine was busy: other work took {results.other_load:.0%} of the engines' cores.\n"
                "Stop that work and compare again."
            )
        return results

    def _run_at_size(self, workers: int) -> None:
        lineup, pace, contests = self._settings.lineup, self._pace(), dict[str, Contest]()
        for launch, input_names in enumerate(pace.launches(list(self._inputs)), 1):
            if launch - 1 in EARLY_LOOKS:
                notices.inform(f"Not settled yet, so going on to launch {launch}.")
            with ExitStack() as stack:
                contenders = []
                for entrant in lineup.options(workers):
                    contenders.append(
                        contender := stack.enter_context(open_contender(entrant, lineup.patience))
                    )
                    if launch == 1 and contender.startup_s > 0.1:
                        notices.inform(f"Started {contender.name} in {format_seconds(contender.startup_s)}.")
                for name in input_names:
                    if name in contests:
                        self._rejoin(contenders, contests[name], pace)
                    else:
                        contests[name] = self._hold_contest(contenders, workers, name, pace)

    def _pace(self) -> Pace:
        settings = self._settings
        limit_s = settings.time_limit_s and settings.time_limit_s / len(settings.lineup.workers)
        if settings.repeat is not None:
            return FixedPace(settings.repeat, limit_s)
        assert limit_s
        settling = settings.against.is_settled if settings.against else has_settled_leader
        return UntilSettled(limit_s, self._results.standard, settling)

    def _hold_contest(self, contenders: Sequence[Contender], workers: int, name: str, pace: Pace) -> Contest:
        labels = self._labels(workers, name)
        runs = [self._first_run(*pair, name) for pair in zip(contenders, labels, strict=True)]
        self._results.contests.append(contest := Contest(workers, self._names(), runs))
        self._announce(runs)
        self._take_turns(contenders, contest, pace)
        if (trials := len(runs[0].wall_s)) < (repeat := self._settings.repeat or 0):
            notices.warn(f"--time-limit ended the trials after {trials:,} of {repeat:,}.")
        for contender, run in zip(contenders, runs, strict=True):
            vars(run).update(contender.ask(Bench.account))
        return contest

    def _rejoin(self, contenders: Sequence[Contender], contest: Contest, pace: Pace) -> None:
        for contender, run in zip(contenders, contest.runs, strict=True):
            _, answer = self._warm_up(contender, run.input)
            self._check(answer, f"{run.title}, launch {len(run.launch_trials) + 1}", run.input)
        self._take_turns(contenders, contest, pace)

    def _names(self) -> list[str]:
        """`dask`, or `dask #2` where it is named twice."""
        names, seen = self._settings.lineup.names, Counter[str]()
        numbered = []
        for name in names:
            seen[name] += 1
            numbered.append(f"{name} #{seen[name]}" if names.count(name) > 1 else name)
        return numbered

    def _labels(self, workers: int, input_name: str) -> list[str]:
        """Each says only what sets its run apart: `dask`, or `dask #2 (4 workers, big)`."""
        labels = []
        for engine, name in zip(self._settings.lineup.names, self._names(), strict=True):
            details = [input_name] if len(self._inputs) > 1 and not self._inputs[input_name].size else []
            if len(self._settings.lineup.workers) > 1:
                size = counted(workers, "worker")
                details.insert(0, f"beside {size}" if engine == "serial" else size)
            labels.append(f"{name} ({', '.join(details)})" if details else name)
        return labels

    def _warm_up(self, contender: Contender, input_name: str) -> tuple[float, str]:
        """Returns its wall time and its answer."""
        contender.load(self._kernel, self._inputs[input_name], self._settings.skip_bad)
        warm_up_s = contender.ask(Bench.trial)
        answer = contender.ask(Bench.take_answer)
        assert answer is not None
        return warm_up_s, answer

    def _first_run(self, contender: Contender, label: str, input_name: str) -> Run:
        warm_up_s, answer = self._warm_up(contender, input_name)
        timed = self._inputs[input_name]
        run = Run(
            label=label,
            engine=contender.name,
            workers=contender.ask(Bench.workers),
            cores=len(contender.cores) if contender.cores else None,
            input=input_name,
            input_bytes=timed.plan.input_bytes,
            startup_s=contender.startup_s,
            warm_up_s=warm_up_s,
            answer_sha256=sha256_of(answer),
            is_relaunched=contender.is_relaunched,
            commit=contender.commit,
            size=timed.size,
            input_fingerprint=timed.fingerprint,
            answer_version=ANSWER_VERSION,
            answer_floats=float_summary(answer),
        )
        self._results.runs.append(run)
        if input_name not in self._first_answers:
            self._first_answers[input_name] = run.title, answer
            self._results.damaged += contender.ask(Bench.damaged)
        self._check(answer, run.title, input_name)
        return run

    def _announce(self, runs: Sequence[Run]) -> None:
        entered = zip(self._settings.lineup.entrants, runs, strict=True)
        if len({run.workers for entrant, run in entered if entrant.engine_name != "serial"}) > 1:
            sizes = ", ".join(f"{run.label} has {run.workers}" for run in runs)
            notices.warn(f"the engines do not have the same number of workers: {sizes}.")
        repeat, limit_s = self._settings.repeat, self._settings.time_limit_s
        labels = ", ".join(run.title for run in runs)
        if repeat is None:
            within = f"{format_seconds(limit_s or 0)} is spent"
            notices.inform(f"Timing {labels} until the verdict is settled or {within}.")
            return
        most_s = repeat * sum(run.warm_up_s for run in runs)
        outlook = f", for up to about {format_seconds(most_s)}" if most_s > _LONG_WAIT_S else ""
        notices.inform(f"Timing {counted(repeat, 'trial')} of {labels}{'' if limit_s else outlook}.")

    def _take_turns(self, contenders: Sequence[Contender], contest: Contest, pace: Pace) -> None:
        pairs = list(zip(contenders, contest.runs, strict=True))
        for contender, run in pairs:
            run.launch_trials.append(0)
            run.launch_startup_s.append(contender.startup_s)
            run.startup_s = median(run.launch_startup_s)
        if len(contest.launch_trials) % 2 == 0:  # so that going first favours nobody
            pairs.reverse()
        for _ in pace.rounds(contest):
            for contender, run in pairs:
                self._time(contender, run)
                run.launch_trials[-1] += 1
                label = f"{run.title}, trial {len(run.wall_s)}"
                self._check(contender.ask(Bench.take_answer), label, run.input)

    def _time(self, contender: Contender, run: Run) -> None:
        if os.environ.get(reference.SWITCH):
            load = reference.time_reference(contender.cores)
            run.reference_s.append(load.wall_s)
            run.reference_cpu_s.append(load.cpu_s)
        if contender.is_remote:
            contender.ask(Bench.watch_cluster)
        with contender.watcher() as watcher:
            began_s, busy_before_s = time.perf_counter(), busy_time_s(contender.cores)
            run.wall_s.append(contender.ask(Bench.trial))
            took_s, busy_s = time.perf_counter() - began_s, busy_time_s(contender.cores) - busy_before_s
        usage = watcher.usage()
        cluster = contender.ask(Bench.cluster_usage) if contender.is_remote else ClusterUsage()
        run.cpu_s.append(round(usage.cpu_s + cluster.cpu_s, 3))
        run.peak_memory_bytes.append(usage.peak_memory_bytes + cluster.peak_memory_bytes)
        for sentence in (*usage.unseen, *cluster.unseen):
            if sentence not in run.unseen:
                run.unseen.append(sentence)
                notices.warn(f"{run.label}: {sentence}")
        if not contender.is_remote:  # a cluster's load cannot be told from here
            self._timed_s += took_s
            self._core_time_s += took_s * (run.cores or usable_cores())
            self._other_work_s += busy_s - usage.cpu_s - usage.probe_cpu_s

    def _check(self, answer: str | None, label: str, input_name: str) -> None:
        first_label, first = self._first_answers[input_name]
        if answer is None or answer == first:
            return
        labels, tolerance = (first_label, label), self._settings.tolerance
        if difference := first_difference(json.loads(first), json.loads(answer), labels, tolerance):
            self._results.difference = difference
            raise _AnswersDiffer


def _standard(settings: Settings, inputs: int) -> Standard:
    contenders, worker_counts = len(settings.lineup.names), len(settings.lineup.workers)
    by_time = settings.repeat is None
    if settings.against:  # the answer is of each figure of each engine, and of no other pair
        return Standard.shared_by(contenders // 2 * len(FIGURES) * inputs * worker_counts, by_time=by_time)
    standard = standard_for(contenders, inputs, worker_counts, by_time=by_time)
    return replace(standard, repeat=settings.repeat or 0)
