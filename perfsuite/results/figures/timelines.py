"""A Spark application along its own clock: jobs and stages, tasks by executor, and cores in use."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from perfsuite.analysis.jobs.application import Analysis
from perfsuite.analysis.jobs.columns import cores_of
from perfsuite.kernels.jobs.model import DRIVER
from perfsuite.report.page import look
from perfsuite.report.page.curves import Axis, Curve, curves_plot, legend_of
from perfsuite.report.page.figure import Figure
from perfsuite.report.page.lanes import Lanes
from perfsuite.report.page.look import Tip
from perfsuite.report.page.thinning import Numbers, largest, mean_levels, steps, tracks
from perfsuite.results.figures.task_time import stage_label
from perfsuite.units import counted, format_count, format_milliseconds

_AXIS_TITLE = "Time since the start"
_MOST_JOB_LANES, _MOST_EXECUTOR_LANES = 20, 32
_MOST_SPANS, _MOST_TASKS, _MOST_OUTLIERS = 400, 2000, 150
_MOST_SHADES, _TIME_BINS = 1200, 200
_SLOW_FACTOR, _LEAST_EXCESS_MS = 2, 100
_SLOW, _FAILED, _KILLED = f"Over {_SLOW_FACTOR} times its stage's median", "Failed", "Killed"
_TASK_COLOURS = {"Task": look.SKY, _SLOW: look.ORANGE, _KILLED: look.PURPLE, _FAILED: look.INK}
_SPAN_COLOURS = {"Job": look.GREY, "Stage": look.BLUE, _FAILED: look.RED}
_BUSY_SHADES = ("#e6f2fa", "#c9e4f5", "#a5d3f0", "#7dc0e9")


class _Span(NamedTuple):
    start_ms: float
    end_ms: float
    kind: str
    tip: Tip
    name: str = ""


class Timelines:
    def __init__(self, analysis: Analysis) -> None:
        application, tasks = analysis.application, analysis.tasks
        self._analysis = analysis
        known = [application.start_ms, *(job.submitted_ms for job in application.jobs.values())]
        known += [stage.info.submitted_ms for stage in application.stages]
        known += [int(tasks.launch_ms[tasks.launch_ms > 0].min())] if (tasks.launch_ms > 0).any() else []
        self._origin_ms = min(filter(None, known), default=0)
        last_ms = max(analysis.last_seen_ms or 0, int(tasks.finish_ms.max(initial=0)))
        self._length_ms = max(last_ms - self._origin_ms, 1)
        self._launch_ms, self._finish_ms = (
            np.maximum(ms - self._origin_ms, 0) for ms in (tasks.launch_ms, tasks.finish_ms)
        )

    def jobs_and_stages(self) -> Figure:
        jobs, stages = dict(self._jobs()), list(self._stages())
        caption = "Between jobs, only the driver works."
        if len(jobs) <= _MOST_JOB_LANES and len(stages) <= _MOST_SPANS:
            by_job: dict[int | None, list[_Span]] = {key: [] for key in jobs}
            for key, span in stages:
                by_job.setdefault(key if key in jobs else None, []).append(span)
            labels = ["No job" if key is None else jobs[key].tip["title"] for key in by_job]
            deepest = max((max(_tracks(spans), default=0) + 1 for spans in by_job.values()), default=1)
            lanes = self._lanes(labels, min(14 + 10 * deepest, max(24, 400 // max(len(labels), 1))))
            for lane, (key, spans) in enumerate(by_job.items()):
                if key is not None:
                    job = jobs[key]
                    lanes.box(lane + 0.08, lane + 0.92, *job[:2], _SPAN_COLOURS[job.kind], job.tip)
                _pack(lanes, lane, spans, _SPAN_COLOURS, margin=0.2)
        else:
            lanes = self._lanes(["Jobs", "Stages"], 80)
            for lane, spans in enumerate(([*jobs.values()], [span for _, span in stages])):
                ranked = sorted(spans, key=lambda span: (span.kind != _FAILED, span.start_ms - span.end_ms))
                longest = sorted(spans, key=lambda span: span.start_ms - span.end_ms)[: _MOST_SPANS // 2]
                kept = list({id(span): span for span in longest + ranked[:_MOST_SPANS]}.values())
                _pack(lanes, lane, kept, _SPAN_COLOURS)
                if len(kept) < len(spans):
                    noun = ("jobs", "stages")[lane]
                    starts, ends = np.array([span[:2] for span in spans]).T
                    self._shade(lanes, lane, starts, ends, 1, _TIME_BINS, f"All {noun}")
                    caption += f" Of {len(spans):,} {noun}, the {len(kept)} longest or failed are drawn."
            caption += " Shading stands for the rest." * (max(len(jobs), len(stages)) > _MOST_SPANS)
        kinds = {span.kind for span in (*jobs.values(), *(span for _, span in stages))}
        legend = {kind: colour for kind, colour in _SPAN_COLOURS.items() if kind in kinds}
        return Figure("Jobs and stages", caption, [lanes.plot(end=self._length_ms)] if kinds else [], legend)

    def tasks_by_executor(self) -> Figure:
        tasks = self._analysis.tasks
        per_lane = -(-len(tasks.executor_ids) // _MOST_EXECUTOR_LANES)
        groups = [
            tasks.executor_ids[at : at + per_lane] for at in range(0, len(tasks.executor_ids), per_lane)
        ]
        lane_of_task = tasks.executor // per_lane
        is_whole = tasks.size <= _MOST_TASKS
        by_lane = defaultdict(list)
        for row, span in self._tasks(is_whole):
            by_lane[int(lane_of_task[row])].append(span)
        lanes = self._lanes([_executors_label(ids) for ids in groups], max(16, min(90, 320 // len(groups))))
        for lane, ids in enumerate(groups):
            _pack(lanes, lane, by_lane[lane], _TASK_COLOURS)
            if not is_whole:
                own = lane_of_task == lane
                cores = np.nansum(tasks.cores[lane * per_lane : (lane + 1) * per_lane])
                bins = min(_TIME_BINS, _MOST_SHADES // len(groups))
                self._shade(
                    lanes,
                    lane,
                    self._launch_ms[own],
                    self._finish_ms[own],
                    cores,
                    bins,
                    _executors_label(ids),
                )
        kinds = [span.kind for spans in by_lane.values() for span in spans]
        legend = {kind: colour for kind, colour in _TASK_COLOURS.items() if kind in kinds}
        caption = "Each bar is an attempt at a task."
        if not is_whole:
            caption = (
                f"Of {tasks.size:,} tasks, {len(kinds):,} are drawn: the longest, the furthest above their "
                "stage's median, and the longest that failed. Shading shows how busy all tasks kept the cores."
            )
            legend |= {"Few cores busy": _BUSY_SHADES[0], "All cores busy": _BUSY_SHADES[-1]}
        return Figure("Tasks by executor", caption, [lanes.plot(end=self._length_ms)], legend)

    def cores_in_use(self) -> Figure:
        application = self._analysis.application
        edges = np.linspace(0, self._length_ms, _TIME_BINS + 1)
        asked = application.properties.get("spark.task.cpus", "")
        cores_a_task = int(asked) if asked.isdecimal() and len(asked) < 6 else 1
        busy = mean_levels(self._launch_ms, self._finish_ms, cores_a_task, edges)
        curves = [Curve("Running tasks", look.BLUE, steps(edges, busy), "area")]
        held = [
            (*self._interval(executor.added_ms or self._origin_ms, executor.removed_ms), cores)
            for executor in application.executors.values()
            if (cores := cores_of(application, executor.id))
        ]
        if held:
            starts, ends, counts = np.array(held).T
            curves.append(
                Curve("Held", look.INK, steps(edges, mean_levels(starts, ends, counts, edges)), "steps")
            )
        plot = curves_plot(curves, Axis(_AXIS_TITLE, look.MILLISECONDS), Axis("Cores", look.NUMBER), "", 150)
        caption = f"Means over {format_milliseconds(self._length_ms / _TIME_BINS)}."
        caption += " The gap below the line is cores that were held and idle." * bool(held)
        return Figure("Cores in use", caption, [plot], legend_of(curves))

    def _lanes(self, labels: Sequence[str], lane_px: int) -> Lanes:
        return Lanes(labels, look.MILLISECONDS, _AXIS_TITLE, lane_px)

    def _interval(self, start_ms: int, end_ms: int | None) -> tuple[int, int]:
        """What has not ended lasts to the end of the log."""
        start = min(max(start_ms - self._origin_ms, 0), self._length_ms)
        return start, min(
            max(end_ms - self._origin_ms, start), self._length_ms
        ) if end_ms else self._length_ms

    def _span(
        self, title: str, kind: str, status: str, times: tuple[int, int], tasks: int, name: str
    ) -> _Span:
        details = {"Status": status.lower(), "Tasks": format_count(tasks), **_timing(*times)}
        return _Span(*times, _FAILED if status == "FAILED" else kind, look.tooltip(title, details), name)

    def _jobs(self) -> Iterator[tuple[int, _Span]]:
        own_tasks: dict[int | None, list[Numbers]] = defaultdict(list)
        tasks = self._analysis.tasks
        for (job_id, _), rows in zip(tasks.stages, self._rows_by_stage(), strict=True):
            own_tasks[job_id].append(np.array([self._launch_ms[rows].min(), self._finish_ms[rows].max()]))
        for job in self._analysis.application.jobs.values():
            if job.submitted_ms:
                times = self._interval(job.submitted_ms, job.completed_ms)
            elif own := own_tasks.get(job.id):  # old logs give jobs no times
                times = int(np.min(own)), int(np.max(own))
            else:
                continue
            title = f"Job {job.id}: {job.description or job.name}"
            yield job.id, self._span(title, "Job", job.status, times, job.planned_tasks, "")

    def _stages(self) -> Iterator[tuple[int | None, _Span]]:
        for stage in self._analysis.application.stages:
            info = stage.info
            if start_ms := info.submitted_ms or min(stage.tasks.column("launch_ms"), default=0):
                title = stage_label(info.id, info.name) + f" (attempt {info.attempt})" * bool(info.attempt)
                times, status = self._interval(start_ms, info.completed_ms), stage.status or "unknown"
                yield (
                    stage.job_id,
                    self._span(title, "Stage", status, times, len(stage.tasks), f"Stage {info.id}"),
                )

    def _rows_by_stage(self) -> list[slice]:
        bounds = [*self._analysis.tasks.stage_starts.tolist(), self._analysis.tasks.size]
        return list(map(slice, bounds, bounds[1:]))

    def _tasks(self, is_whole: bool) -> Iterator[tuple[int, _Span]]:
        tasks = self._analysis.tasks
        runtime_ms, stage_of_task, task_ids = (
            tasks.runtime_ms,
            tasks.stage_of_task(),
            tasks.integers("task_id"),
        )
        median_ms = np.array([np.median(runtime_ms[rows]) for rows in self._rows_by_stage()])[stage_of_task]
        excess_ms = runtime_ms - median_ms
        is_slow = (runtime_ms > _SLOW_FACTOR * median_ms) & (excess_ms >= _LEAST_EXCESS_MS)
        ends = {
            (stage.info.id, task_id): label
            for stage in self._analysis.application.stages
            if any(label.status != "SUCCESS" for label in set(stage.tasks.labels))
            for task_id, label in zip(stage.tasks.column("task_id"), stage.tasks.labels, strict=True)
            if label.status != "SUCCESS"
        }
        rows = np.arange(tasks.size)
        if not is_whole:
            has_failed = np.isin(
                task_ids, [key[1] for key, label in ends.items() if label.status == "FAILED"]
            )
            ratios = runtime_ms / np.maximum(median_ms, 1)
            rankings = (runtime_ms, excess_ms * is_slow, ratios * is_slow, (runtime_ms + 1) * has_failed)
            rows = np.unique(np.concatenate([largest(values, _MOST_OUTLIERS) for values in rankings]))
        for row in rows.tolist():
            stage_id, times = (
                tasks.stages[stage_of_task[row]][1],
                (self._launch_ms[row], self._finish_ms[row]),
            )
            kind = _SLOW if is_slow[row] else "Task"
            details = _timing(*times) | {
                "Stage's median": format_milliseconds(median_ms[row]),
                "Executor": tasks.executor_ids[tasks.executor[row]],
            }
            if label := ends.get((stage_id, int(task_ids[row]))):
                kind = _KILLED if label.status == "KILLED" else _FAILED
                details[kind] = label.error or label.reason or ""
            tip = look.tooltip(f"Task {task_ids[row]} of stage {stage_id}", details)
            yield row, _Span(float(times[0]), float(times[1]), kind, tip)

    def _shade(
        self, lanes: Lanes, lane: int, starts: Numbers, ends: Numbers, capacity: float, bins: int, title: str
    ) -> None:
        edges = np.linspace(0, self._length_ms, bins + 1)
        levels = mean_levels(starts, ends, 1, edges)
        shades = np.ceil(np.minimum(levels / (capacity or levels.max() or 1), 1) * len(_BUSY_SHADES)).astype(
            int
        )
        bounds = [*np.flatnonzero(np.diff(shades, prepend=-1)).tolist(), bins]
        for first, after in zip(bounds, bounds[1:], strict=False):
            if shades[first]:
                tip = look.tooltip(
                    title, {"Running, on average": look.NUMBER.show(levels[first:after].mean())}
                )
                colour = _BUSY_SHADES[shades[first] - 1]
                lanes.shade(lane + 0.06, lane + 0.94, edges[first], edges[after], colour, tip)


def _timing(start_ms: float, end_ms: float) -> dict[str, str]:
    return {"Began at": format_milliseconds(start_ms), "Took": format_milliseconds(end_ms - start_ms)}


def _tracks(spans: Sequence[_Span]) -> list[int]:
    # Spark often logs a launch a moment before the finish that freed its core.
    return tracks(
        [(span.start_ms, span.end_ms - min((span.end_ms - span.start_ms) / 4, 50)) for span in spans]
    )


def _pack(
    lanes: Lanes, lane: int, spans: Sequence[_Span], colours: dict[str, str], margin: float = 0.06
) -> None:
    """Spans that overlap share the lane's height. The later colours are drawn last, and so never hidden."""
    places = _tracks(spans)
    height, order = (1 - 2 * margin) / (max(places, default=0) + 1), list(colours)
    for span, track in sorted(zip(spans, places, strict=True), key=lambda pair: order.index(pair[0].kind)):
        top = lane + margin + track * height
        lanes.box(top, top + height, span.start_ms, span.end_ms, colours[span.kind], span.tip, span.name)


def _executors_label(ids: Sequence[str]) -> str:
    if len(ids) > 1:
        return f"{counted(len(ids), 'executor')}, {ids[0]} to {ids[-1]}"
    return "Driver" if ids[0] == DRIVER else f"Executor {ids[0]}"
