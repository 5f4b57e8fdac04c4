"""The sections of a comparison that say where the time went, and how each contender was set up.

Each takes one run of each contender.
"""

import os
from collections.abc import Iterator, Sequence

from perfsuite.comparison.hot_lines import HotLine
from perfsuite.comparison.runs import Run
from perfsuite.comparison.time_split import PARTS, core_time_s
from perfsuite.core.units import format_bytes, format_seconds, format_share
from perfsuite.report.view import Column, Section, Table

_KEPT_KINDS = {"size": "size", "loopback": "loopback only", "cleanup": "cleaning up", "python": "Python"}


def why(runs: Sequence[Run]) -> Iterator[Section]:
    rows = [
        [run.label, *(parts[part] for part in PARTS), sum(parts.values())]
        for run in runs
        if (parts := core_time_s(run))
    ]
    if not rows:
        return
    lines = ["Core time is wall time times workers. Waiting is on the scheduler, or for other tasks."]
    if threaded := [run.label for run in runs if run.time_shares and _has_threads(run)]:
        lines.append(f"Each part of {' and '.join(threaded)} includes its threads' waits for the GIL.")
    if packed := {run.packed_bytes for run in runs if run.packed_bytes}:
        least, most = format_bytes(min(packed)), format_bytes(max(packed))
        lines.append(f"The shuffle was given {most if least == most else f'{least} to {most}'} of blocks.")
    columns = [Column("Engine"), *(Column(part.title(), format_seconds) for part in PARTS)]
    yield Section("Where the time goes", lines, Table([*columns, Column("Core time", format_seconds)], rows))


def _has_threads(run: Run) -> bool:
    return any(one["name"] == "threads_per_worker" and one["value"] > 1 for one in run.changed_settings)


def hottest_lines(lines: Sequence[HotLine] | None) -> Iterator[Section]:
    if lines is None:
        return
    rows = [(hot.share, f"{os.path.basename(hot.file)}:{hot.line}", hot.source) for hot in lines]
    yield Section(
        "The kernel's hottest lines",
        ["Shares of the time in the kernel's own lines, in one traced run on the serial engine."],
        Table([Column("Share", format_share), Column("Line"), Column("Code")], rows),
    )


def changed_settings(runs: Sequence[Run], is_stock: bool) -> Iterator[Section]:
    """Contenders that share a setting share its line."""
    names: dict[tuple[str, str], list[str]] = {}
    for run in runs:
        for kind in ("given", "tuning", *_KEPT_KINDS):
            if spelt := [f"{s['name']}={s['value']}" for s in run.changed_settings if s["kind"] == kind]:
                names.setdefault((_KEPT_KINDS.get(kind, kind), ", ".join(spelt)), []).append(run.engine)
    if not names:
        return
    lead = "The JSON gives the reason for each."
    if is_stock:
        lead = f"These are stock engines, without our tuning. The rest stays. {lead}"
    elif any(kind == "tuning" for kind, _ in names):
        lead = f"--stock runs without the tuning. {lead}"
    lines = [f"{' and '.join(dict.fromkeys(its))}, {kind}: {spelt}" for (kind, spelt), its in names.items()]
    yield Section("Settings that are not the engines' defaults", [lead, *lines])


def software(runs: Sequence[Run], ours: dict[str, str]) -> str:
    """Versions that differ from those of this environment follow their contender's name."""
    shared = {name: ours[name] for name in ("perfsuite", "python")}
    apart = []
    for run in runs:
        versions = {name: version for name, version in run.versions.items() if name != "distributed"}
        others = {n: v for n, v in versions.items() if shared.setdefault(n, ours.get(n, v)) != v}
        if others:
            apart.append(f"{run.engine} has {_listed(others)}")
    return "; ".join([_listed(shared), *apart])


def _listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())
