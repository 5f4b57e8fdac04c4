"""Pictures of stage and task rows: time by stage, and the use of resources over time."""

from collections.abc import Iterator, Sequence

import numpy as np

from perfsuite.kernels.metric_rows import STAGE, TASK, Level, MetricRows, Row
from perfsuite.report.page import look
from perfsuite.report.page.curves import Axis, Curve, curves_plot
from perfsuite.report.page.figure import Figure, Plot
from perfsuite.report.page.lanes import Lanes
from perfsuite.report.page.thinning import Numbers, largest, mean_levels, steps
from perfsuite.results.figures.task_time import split_time_ms, stage_label, task_time_figure
from perfsuite.results.metrics import Metrics
from perfsuite.units import format_milliseconds

TIME_BINS = 150
IN_AND_OUT = {"In use, read or received": look.BLUE, "Written or sent": look.ORANGE}

_MOST_LANES = 25


class _Columns:
    def __init__(self, level: Level, rows: Sequence[Row]) -> None:
        self.level, self._rows = level, rows
        self.start_ms, self.finish_ms = self[level.start], self[level.finish]
        self.is_timed = self.finish_ms >= self.start_ms

    def __getitem__(self, column: str) -> Numbers:
        """NaN is "not recorded"."""
        place = self.level.place(column)
        return np.array([row[place] for row in self._rows], np.float64)

    def summed(self, *columns: str) -> Numbers:
        values = np.array([self[column] for column in columns])
        return np.where(np.isnan(values).all(axis=0), np.nan, np.nansum(values, axis=0))


def figures(result: Metrics) -> Iterator[Figure]:
    rows = result._rows_by_level()
    yield from stage_figures(rows)
    yield from resource_figures(rows)


def stage_figures(rows: MetricRows) -> Iterator[Figure]:
    if not (columns := _finest(rows)):
        return
    names = {row[STAGE.place("stageId")]: row[STAGE.place("name")] for row in rows.get("stage", ())}
    ids, stage = np.unique(np.nan_to_num(columns["stageId"], nan=-1).astype(int), return_inverse=True)
    labels = [stage_label(None if key < 0 else key, names.get(key)) for key in ids.tolist()]
    yield _timeline(columns, stage, labels)
    parts_ms = split_time_ms(
        run=columns["executorRunTime"],
        cpu=columns["executorCpuTime"],
        gc=columns["jvmGCTime"],
        fetch=columns["shuffleFetchWaitTime"],
        write=columns["shuffleWriteTime"],
        serialization=columns.summed("executorDeserializeTime", "resultSerializationTime"),
        delay=columns["schedulerDelay"] if columns.level is TASK else np.zeros(len(stage)),
    )
    yield task_time_figure(labels, {name: np.bincount(stage, ms) for name, ms in parts_ms.items()})


def resource_figures(rows: MetricRows) -> Iterator[Figure]:
    if not (columns := _finest(rows)) or not columns.is_timed.any():
        return
    timed = columns.is_timed
    origin_ms = columns.start_ms[timed].min()
    starts = columns.start_ms[timed] - origin_ms
    ends = np.maximum(columns.finish_ms[timed] - origin_ms, starts + 1)
    edges = np.linspace(0, ends.max(), TIME_BINS + 1)

    def level(values: Numbers) -> Numbers | None:
        return None if np.isnan(values).all() else mean_levels(starts, ends, values, edges)

    def rate(*names: str, per_ms: int = 1000) -> Numbers | None:
        return level(columns.summed(*names)[timed] * per_ms / (ends - starts))

    plots = resource_plots(
        edges,
        cores=rate("executorCpuTime", per_ms=1),
        memory_bytes=level(columns["peakExecutionMemory"][timed]),
        disk=(
            rate("bytesRead", "shuffleLocalBytesRead"),
            rate("bytesWritten", "shuffleBytesWritten", "diskBytesSpilled"),
        ),
        network=(rate("shuffleRemoteBytesRead"), None),
    )
    caption = (
        f"Estimated: each {columns.level.name}'s totals are spread evenly over its time. Memory is the sum of "
        "the peaks of execution memory, disk is input, output, shuffle and spill, and network is remote fetches."
    )
    yield Figure("CPU, memory, disk and network over time", caption, plots, IN_AND_OUT)


def resource_plots(
    edges_ms: Numbers,
    *,
    cores: Numbers | None,
    memory_bytes: Numbers | None,
    disk: tuple[Numbers | None, Numbers | None],
    network: tuple[Numbers | None, Numbers | None],
) -> list[Plot]:
    """Levels between the edges. Disk and network are bytes a second, in and then out. None is left out."""
    panels = {
        "CPU": (Axis("Busy cores", look.NUMBER), {"CPU": cores}),
        "Memory": (Axis("Memory", look.BYTES), {"Memory": memory_bytes}),
        "Disk": (Axis("Disk", look.RATE), {"Read": disk[0], "Written": disk[1]}),
        "Network": (Axis("Network", look.RATE), {"Received": network[0], "Sent": network[1]}),
    }
    plots = []
    for title, (axis, series) in panels.items():
        curves = [
            Curve(name, colour, steps(edges_ms, levels), "area" if colour == look.BLUE else "steps")
            for (name, levels), colour in zip(series.items(), IN_AND_OUT.values(), strict=False)
            if levels is not None
        ]
        if curves:
            is_idle = not any(level for curve in curves for _, level in curve.points)
            time = Axis("Time since the start", look.MILLISECONDS)
            plots.append(curves_plot(curves, time, axis, title + ": none" * is_idle, 130))
    return plots


def _finest(rows: MetricRows) -> _Columns | None:
    return next((_Columns(level, rows[level.name]) for level in (TASK, STAGE) if rows.get(level.name)), None)


def _timeline(columns: _Columns, stage: Numbers, labels: Sequence[str]) -> Figure:
    starts, ends = np.full(len(labels), np.nan), np.full(len(labels), np.nan)
    np.fmin.at(starts, stage, columns.start_ms)
    np.fmax.at(ends, stage, columns.finish_ms)
    shown = sorted(largest(ends - starts + 1, _MOST_LANES).tolist(), key=lambda place: starts[place])
    lanes = Lanes([labels[place] for place in shown], look.MILLISECONDS, "Time since the start", 22)
    for lane, place in enumerate(shown):
        start_ms, end_ms = (float(ms[place] - np.nanmin(starts)) for ms in (starts, ends))
        took = format_milliseconds(end_ms - start_ms)
        tip = look.tooltip(labels[place], {"Began at": format_milliseconds(start_ms), "Took": took})
        lanes.box(lane + 0.15, lane + 0.85, start_ms, end_ms, look.BLUE, tip)
        lanes.note(lane + 0.5, end_ms, took)
    span = "first launch to its last finish" if columns.level is TASK else "submission to its completion"
    cut = f" These are the {len(shown)} longest of {len(labels):,} stages." * (len(shown) < len(labels))
    return Figure("Time by stage", f"From each stage's {span}.{cut}", [lanes.plot()] if shown else [])
