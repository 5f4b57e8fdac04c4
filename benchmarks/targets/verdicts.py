"""Is the verdict honest? Real comparisons of an engine with itself, and with itself given 10% more work.

python -m benchmarks.targets.verdicts [--engines serial,dask] [--jobs computing] [--only same|slowed]
python -m benchmarks.targets.verdicts --record

A job that computes meets all of the machine's noise, and one that waits only the engine's. Each comparison
takes its time limit and three starts of the engines at most: about 80 minutes for all. `--record` rewrites
the timings on which the tests simulate many more comparisons.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count, product
from pathlib import Path
from typing import Any

import perfsuite
from benchmarks.targets.harness import report

SLOWDOWN = 1.1
RECORDED = Path(__file__).parents[2] / "tests/comparison/timings.json"
_WORKERS = 2
# Enough for the work to outweigh what the engine adds to a trial.
_UNITS = {"serial": 1, "dask": 4, "spark": 10}
_STEPS_A_UNIT, _WAIT_A_UNIT_S = 1_000_000, 0.1
_RECORDED_LAUNCHES = {"serial": 5, "dask": 3, "spark": 8}
_RECORDED_ROUNDS = {"serial": 12, "dask": 10, "spark": 8}


def _compute(units: float) -> None:
    sum(step * step % 7 for step in range(int(units * _STEPS_A_UNIT)))


def _wait(units: float) -> None:
    time.sleep(units * _WAIT_A_UNIT_S)


_JOBS = {"computing": _compute, "waiting": _wait}


class FixedWork(perfsuite.Kernel[str, int]):
    """A fixed amount of work for each file, and `slowdown` times as much on every second engine to start."""

    reads = "text"

    def __init__(self, job: str, units: int, slowdown: float, markers: Path) -> None:
        self.work, self.units, self.slowdown, self.markers = _JOBS[job], units, slowdown, markers

    def fold(self, records: Iterable[str]) -> int:
        lines = sum(1 for _ in records)
        self.work(lines * self.units * (self.slowdown if self._place() % 2 else 1))
        return lines

    def merge(self, left: int, right: int) -> int:
        return left + right

    def _place(self) -> int:
        session = str(os.getsid(0))  # each engine of a comparison runs in a session of its own
        return next(place for place in count() if self._claim(self.markers / str(place), session))

    def _claim(self, marker: Path, session: str) -> bool:
        with suppress(FileExistsError):
            marker.symlink_to(session)
        return os.readlink(marker) == session


def beside_itself(engine: str, job: str, slowdown: float, **stopping: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = [Path(scratch, f"{number}.txt") for number in range(_WORKERS)]
        for path in inputs:
            path.write_text("one\n")
        kernel = FixedWork(job, _UNITS[engine], slowdown, Path(scratch))
        document = perfsuite.compare(kernel, inputs, [engine, engine], workers=_WORKERS, **stopping).to_dict()
    if not document["equal"]:
        raise SystemExit("the answers differ")
    return document


def winners(engine: str, job: str, slowdown: float, comparisons: int, time_limit: str) -> list[str | None]:
    found = []
    for _ in range(comparisons):
        began_s = time.monotonic()
        document = beside_itself(engine, job, slowdown, time_limit=time_limit)
        [verdict], trials = document["verdicts"], document["runs"][0]["launch_trials"]
        print(
            f"  {verdict['text']} Trials by launch: {trials}, in {time.monotonic() - began_s:.0f} s",
            flush=True,
        )
        found.append(verdict["winner"])
    return found


def record(cases: Iterable[tuple[str, str]]) -> None:
    """One line for each launch of an engine beside itself, with the load that it was timed under."""
    kept = json.loads(RECORDED.read_text()) if RECORDED.exists() else []
    for engine, job in cases:
        kept = [launch for launch in kept if (launch["engine"], launch["job"]) != (engine, job)]
        for _ in range(_RECORDED_LAUNCHES[engine]):
            document = beside_itself(engine, job, 1.0, repeat=_RECORDED_ROUNDS[engine])
            runs = document["runs"]
            launch = {
                "engine": engine,
                "job": job,
                "other_load": round(document["machine"]["other_load"] or 0, 2),
                "startup_s": round(sum(run["startup_s"] for run in runs), 2),
                "warm_up_s": [round(run["warm_up_s"], 3) for run in runs],
                "wall_s": [[round(wall_s, 4) for wall_s in run["wall_s"]] for run in runs],
            }
            kept.append(launch)
    RECORDED.write_text("[\n" + ",\n".join(map(json.dumps, kept)) + "\n]\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engines", default=",".join(_UNITS))
    parser.add_argument("--jobs", default=",".join(_JOBS))
    parser.add_argument("--comparisons", type=int, default=10)
    parser.add_argument("--time-limit", default="20s")
    parser.add_argument("--only", choices=["same", "slowed"])
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    cases, total = product(options.engines.split(","), options.jobs.split(",")), options.comparisons
    if options.record:
        record(cases)
        return
    for engine, job in cases:
        if options.only != "slowed":
            named = sum(map(bool, winners(engine, job, 1.0, total, options.time_limit)))
            report(f"{engine}, {job}: share of {total} with a false winner", named / total, at_most=0.05)
        if options.only != "same":
            found = winners(engine, job, SLOWDOWN, total, options.time_limit).count(f"{engine} #1")
            report(f"{engine}, {job}: share of {total} that find 10% more", found / total, at_least=0.8)


if __name__ == "__main__":
    main()
