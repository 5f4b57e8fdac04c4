"""Pictures of a comparison: every trial, start-up against work, memory and scaling."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from statistics import median

from perfsuite.comparison.conclusions import Series
from perfsuite.comparison.ratios import CONFIDENCE, paired_ratio
from perfsuite.comparison.runs import Run
from perfsuite.comparison.trials import TrialResults
from perfsuite.comparison.verdicts import ratio_of
from perfsuite.core.units import counted, format_bytes, format_seconds
from perfsuite.report.page import look
from perfsuite.report.page.curves import Axis, Curve, curves_plot
from perfsuite.report.page.figure import Figure
from perfsuite.report.page.lanes import Bar, Lanes, grouped_bars, stacked_bars

_PHASES = {"Start-up": look.GREY, "Work": look.BLUE}
_MEMORY = {"Median trial": look.SKY, "Largest trial": look.BLUE}
_ENGINES = {"dask": look.BLUE, "spark": look.ORANGE, "serial": look.GREEN}
_OTHER_COLOURS = (look.PURPLE, look.RED, look.SKY, look.INK, look.YELLOW, look.GREY)
_MOST_CROSSINGS = 3
_WIDEST_INTERVAL = 2
"""Times the slowest trial. Two trials give an interval so wide that it would flatten all else."""


def comparison_figures(results: TrialResults) -> Iterator[Figure]:
    if results.difference:  # the speed of a wrong answer means nothing
        return
    runs = results.runs
    yield _crossing(results.conclusions.series()[-1])
    yield _trials(runs)
    bars = [Bar(run.title, {"Start-up": run.startup_s, "Work": median(run.wall_s)}) for run in runs]
    yield Figure(
        "Start-up against work",
        "What one run costs if the engine has to be started for it. Work is the median trial.",
        [stacked_bars(bars, _PHASES, look.SECONDS, "Wall time").plot()],
        _PHASES,
    )
    peaks = [(run.title, run.peak_memory_bytes) for run in runs]
    bars = [
        Bar(label, {"Median trial": median(sizes), "Largest trial": max(sizes)}) for label, sizes in peaks
    ]
    yield Figure(
        "Peak memory",
        "The resident memory of all of an engine's processes together.",
        [grouped_bars(bars, _MEMORY, look.BYTES, "Peak memory").plot()],
        _MEMORY,
    )
    yield _scaling([named for contest in results.contests for named in contest.named_runs])


def _crossing(series: Series) -> Figure:
    """Without plots unless there are several contenders and sizes."""
    sizes, names = [contest.input_bytes for contest in series.contests], series.contests[0].names
    colours = colours_of(names)
    plots = []
    if len(names) > 1 and len(set(sizes)) > 1 and min(sizes) > 0:
        across = Axis("Input", look.BYTES, is_log=True, ticks=sorted(set(sizes)))
        for title, one in (("Running engines", series), ("Counting start-up", series.counting_startup())):
            curves = [
                Curve(name, colours[name], _speeds(one, place), "dots") for place, name in enumerate(names)
            ]
            plots.append(curves_plot(curves, across, Axis("Speed, beside the fastest", look.SHARE), title))
    crossings = [
        f"{one.names[1]} passes {one.names[0]} at about {format_bytes(one.input_bytes)}."
        for one in series.crossovers()
    ]
    caption = "The top line is the fastest at each size. The lines between sizes only join the points."
    return Figure(
        "Which is fastest, by size", " ".join([caption, *crossings[:_MOST_CROSSINGS]]), plots, colours
    )


def _speeds(series: Series, place: int) -> list[tuple[float, float]]:
    return [
        (contest.input_bytes, min(ratio_of(run, contest.runs[place]).value for run in contest.runs))
        for contest in series.contests
    ]


def colours_of(names: Iterable[str]) -> dict[str, str]:
    others = cycle(_OTHER_COLOURS)
    return {name: _ENGINES.get(name) or next(others) for name in dict.fromkeys(names)}


def _trials(runs: Sequence[Run]) -> Figure:
    lanes = Lanes([run.title for run in runs], look.SECONDS, "Wall time", 44)
    colours = colours_of(run.engine for run in runs)
    edge_s = _WIDEST_INTERVAL * max(max(run.wall_s) for run in runs)
    caption = (
        f"Each dot is a trial. The band is the {CONFIDENCE:.0%} interval of their geometric mean. "
        "The verdict pairs the trials that ran in turn, so it can be sure although bands overlap."
    )
    for lane, run in enumerate(runs):
        times_s = run.wall_s
        mean = paired_ratio(times_s, [1.0] * len(times_s), run.launch_trials)
        details, end_s, note = {"Geometric mean": format_seconds(mean.value)}, max(times_s), ""
        if mean.low is not None and mean.high is not None:
            details["Interval"] = f"{format_seconds(mean.low)} to {format_seconds(mean.high)}"
            end_s, note = max(end_s, min(mean.high, edge_s)), ", band cut" if mean.high > edge_s else ""
            tip = look.tooltip(run.title, details)
            lanes.shade(lane + 0.14, lane + 0.86, mean.low, min(mean.high, edge_s), look.PALE, tip)
        lanes.box(
            lane + 0.14, lane + 0.86, mean.value, mean.value, look.INK, look.tooltip(run.title, details)
        )
        for number, time_s in enumerate(times_s):
            tip = look.tooltip(run.title, {f"Trial {number + 1}": format_seconds(time_s)})
            place = lane + 0.25 + 0.5 * (number + 0.5) / len(times_s)
            lanes.dot(place, time_s, colours[run.engine], tip)
        lanes.note(lane + 0.5, end_s, f"mean {format_seconds(mean.value)}{note}")
    return Figure("Every trial", caption, [lanes.plot()])


def _scaling(runs: Sequence[tuple[str, Run]]) -> Figure:
    largest_bytes, most_workers = (
        max(getattr(run, key) for _, run in runs) for key in ("input_bytes", "workers")
    )
    on_largest = [(name, run) for name, run in runs if run.input_bytes == largest_bytes]
    on_most = [(name, run) for name, run in runs if run.workers == most_workers or run.engine == "serial"]
    wall, plots = Axis("Wall time", look.SECONDS), []
    by_workers, by_input = _curves(on_largest, "workers"), _curves(on_most, "input_bytes")
    if any(len(curve.points) > 1 for curve in by_workers):
        axis = Axis("Workers", look.NUMBER, ticks=sorted({run.workers for _, run in on_largest}))
        plots.append(curves_plot(by_workers, axis, wall, f"By workers, on {format_bytes(largest_bytes)}"))
    if any(len(curve.points) > 1 for curve in by_input):
        title = f"By input, on {counted(most_workers, 'worker')}"
        plots.append(curves_plot(by_input, Axis("Input", look.BYTES), wall, title))
    legend = {curve.name: curve.colour for curve in _curves(runs, "workers")}
    return Figure("Scaling", "Each point is the median trial.", plots, legend)


def _curves(runs: Sequence[tuple[str, Run]], key: str) -> list[Curve]:
    times_s: dict[str, dict[float, list[float]]] = {}
    for name, run in runs:
        times_s.setdefault(name, {}).setdefault(getattr(run, key), []).extend(run.wall_s)
    colours = colours_of(times_s)
    return [
        Curve(name, colours[name], [(x, median(at[x])) for x in sorted(at)], "dots")
        for name, at in times_s.items()
    ]
