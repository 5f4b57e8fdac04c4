"""A comparison, as a person reads it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from perfsuite.comparison import explaining
from perfsuite.comparison.against_view import against_lines
from perfsuite.comparison.contests import Contest
from perfsuite.comparison.gate import BaselineGate
from perfsuite.comparison.gate_view import change_sections, format_times, gate_lines
from perfsuite.comparison.headings import headings
from perfsuite.comparison.headline import headline, how_sure
from perfsuite.comparison.matrix import matrices
from perfsuite.comparison.provenance import Provenance
from perfsuite.comparison.runs import Run
from perfsuite.comparison.trials import Settings, TrialResults
from perfsuite.core.answers import Difference
from perfsuite.core.units import counted, format_bytes, format_count, format_milliseconds, format_seconds
from perfsuite.report.view import Column, Section, Table, View

_TASK_FIGURES = {
    "numStages": ("Stages", format_count),
    "numtasks": ("Tasks", format_count),
    "elapsedTime": ("First launch to last finish", format_milliseconds),
    "executorRunTime": ("Running, summed over tasks", format_milliseconds),
    "executorCpuTime": ("CPU in tasks (Spark: JVM only)", format_milliseconds),
    "schedulerDelayTime": ("Scheduler delay (Dask: with queueing)", format_milliseconds),
    "executorDeserializeTime": ("Unpacking tasks", format_milliseconds),
    "jvmGCTime": ("JVM garbage collection", format_milliseconds),
    "shuffleFetchWaitTime": ("Fetching shuffled data", format_milliseconds),
    "packed_bytes": ("Shuffled, as perfsuite packed it", format_bytes),
    "shuffleBytesWritten": ("Shuffle as stored, after any compression", format_bytes),
    "shuffleRemoteBytesRead": ("Moved between workers", format_bytes),
    "diskBytesSpilled": ("Spilled to disk", format_bytes),
}


def comparison_view(
    kernel: str,
    results: TrialResults,
    gate: BaselineGate | None,
    settings: Settings,
    versions: dict[str, str],
    machine: dict[str, Any],
    provenance: Provenance,
) -> View:
    title = f"{kernel} on {', '.join(dict.fromkeys(settings.lineup.names))}"
    if results.difference:
        return View(title, _difference_lines(results.difference, results.runs, settings))
    runs, against = [replace(run, label=run.title) for run in results.runs], settings.against
    answer = [*(gate_lines(gate) if gate and not against else ()), *headline_of(results, settings)]
    if not (gate and gate.has_other_answer):
        answer.append("The answers are equal.")
    if against:
        beside, confidence = f"Beside {against.commit}", results.standard.confidence
        sections = [*change_sections(beside, results.changes, confidence, is_gate=bool(gate)), _costs(runs)]
    else:
        sections = [_costs(runs), *matrices(results.conclusions)]
    sections += _scaling(results.contests, settings)
    last = runs[-len(settings.lineup.names) :]  # the largest input on the most workers: the JSON has the rest
    sections += [*explaining.why(last), *explaining.hottest_lines(results.hot_lines), *_task_metrics(last)]
    sections += explaining.changed_settings(last, settings.lineup.is_stock)
    if gate and not against:
        sections += change_sections("Beside the baseline", gate.changes)
    return View(
        title,
        answer,
        sections,
        [*_footnotes(results, settings, versions, machine), f"Measured on {provenance}."],
    )


def headline_of(results: TrialResults, settings: Settings) -> list[str]:
    busy_share = results.other_load if results.was_busy and not results.difference else None
    if not settings.against or results.difference:
        return headline(results.conclusions, busy_share)
    lines = against_lines(settings.against, results.changes, results.standard)
    return [*lines, *how_sure(results.conclusions, busy_share)]


def _difference_lines(difference: Difference, runs: Sequence[Run], settings: Settings) -> list[str]:
    finding, hints = "The answers differ, so there is no winner.", []
    if settings.against and any(run.commit and run.title == difference.labels[1] for run in runs):
        finding = f"The answer has changed since {settings.against.commit}."
    elif all(entrant.runs_kernel for entrant in settings.lineup.entrants):
        hints.append("perfsuite.testing.check_kernel finds a faulty merge.")
    if difference.may_be_rounding:
        hints.append("If this is rounding, raise --tolerance.")
    sides = zip(difference.labels, difference.values, strict=True)
    return [
        f"{finding} The first difference is at {difference.place}:",
        *(f"  {label}: {value or 'nothing'}" for label, value in sides),
        *hints,
    ]


def _costs(runs: Sequence[Run]) -> Section:
    columns = [
        Column("Engine"),
        Column("Wall", format_seconds, is_answer=True),
        *(Column(label, format_seconds) for label in ("Fastest", "Slowest", "CPU")),
        Column("Peak memory", format_bytes),
        *(Column(label, format_seconds) for label in ("Start-up", "Warm-up")),
    ]
    rows = [
        (
            run.label,
            median(run.wall_s),
            min(run.wall_s),
            max(run.wall_s),
            median(run.cpu_s),
            max(run.peak_memory_bytes),
            round(run.startup_s, 2),
            run.warm_up_s,
        )
        for run in runs
    ]
    unseen = [f"{run.label}: {sentence}" for run in runs for sentence in run.unseen]
    trials = _amount([len(run.wall_s) for run in runs], "trial", "trials")
    launches = [len(run.launch_trials) if run.is_relaunched else 1 for run in runs]
    across = f" in {_amount(launches, 'launch', 'launches')}" if max(launches) > 1 else ""
    return Section(f"Cost of one run (median of {trials}{across})", unseen, Table(columns, rows))


def _amount(counts: Sequence[int], one: str, many: str) -> str:
    fewest, most = min(counts), max(counts)
    number = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return f"{number} {one if most == 1 else many}"


def _scaling(contests: Sequence[Contest], settings: Settings) -> Iterator[Section]:
    if len(contests) == 1:
        return
    columns = [
        Column("Engine"),
        Column("Input", format_bytes),
        Column("Workers", format_count),
        Column("Wall", format_seconds, is_answer=True),
        Column("Throughput", lambda rate: f"{format_bytes(rate)}/s"),
        Column("Speed-up", format_times),
    ]
    # Each size of the engines makes the same runs in the same order.
    runs = [named for contest in contests for named in contest.named_runs]
    per_size = len(runs) // len(settings.lineup.workers)
    rows = []
    for number, (name, run) in enumerate(runs):
        wall_s, fewest_s = median(run.wall_s), median(runs[number % per_size][1].wall_s)
        if run.engine != "serial" or number < per_size:
            rate = run.input_bytes / wall_s
            rows.append((name, run.input_bytes, run.workers, wall_s, rate, fewest_s / wall_s))
    shown = len(columns) - (len(settings.lineup.workers) == 1)
    yield Section("Scaling", table=Table(columns[:shown], [row[:shown] for row in sorted(rows)]))


def _task_metrics(runs: Sequence[Run]) -> Iterator[Section]:
    by_label = {
        run.label: {**run.task_metrics, "packed_bytes": run.packed_bytes} for run in runs if run.task_metrics
    }
    if not by_label:
        return
    rows = [
        [name, *(None if m.get(key) is None else show(m[key] or 0) for m in by_label.values())]
        for key, (name, show) in _TASK_FIGURES.items()
    ]
    columns = [Column("Figure"), *(Column(heading, str) for heading in headings(list(by_label)))]
    has_dask = any(run.task_metrics and "dask" in run.versions for run in runs)
    queued = "Dask's scheduler delay adds up the waits of all queued tasks, so it is not time that was lost."
    yield Section(
        "What the engines report of one more, untimed run", [queued] * has_dask, Table(columns, rows)
    )


def _footnotes(
    results: TrialResults, settings: Settings, versions: dict[str, str], machine: dict[str, Any]
) -> Iterator[str]:
    inputs = {run.input: run.input_bytes for run in results.runs}
    yield "Read " + "; ".join(f"{name} ({format_bytes(size)})" for name, size in inputs.items()) + "."
    if results.damaged:
        yield f"Skipped {counted(results.damaged, 'damaged record')}."
    lineup = settings.lineup
    if all(run.cores for run in results.runs):
        cores = sorted({run.cores or 0 for run in results.runs})
        amounts = ", then ".join(counted(count, "core") for count in cores)
        memory = format_bytes(lineup.memory_limit_bytes)
        others = [entrant.name for entrant in lineup.entrants if not entrant.has_common_memory]
        but = f" That limit does not hold for {', '.join(others)}." if others else ""
        yield f"Each engine had the same {amounts}, and {memory} a worker.{but}"
    else:
        yield "Workers: " + ", ".join(f"{run.title} {run.workers}" for run in results.runs) + "."
    yield "CPU time and memory cover all of an engine's processes."
    yield "Start-up and warm-up (the first run on an input) are not in the wall time."
    if len(lineup.entrants) > 1:
        mean = "trimmed mean" if any(len(run.launch_trials) > 1 for run in results.runs) else "mean"
        yield f"A ratio is a {mean} over trials that ran side by side, and not the ratio of the medians."
    software = explaining.software(results.contests[-1].runs, versions)
    yield f"{software}; {machine['processor']}, {machine['system']}."
