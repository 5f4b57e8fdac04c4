"""One `perfsuite compare` for each kernel and backend, shared by all the figures that it gives.

asv starts a process for every figure and every combination of parameters. The first that needs a run
makes it, and the others read it from a folder that lasts as long as the commit's benchmarks do.
A kernel gets an engine of its own, because memory that another kernel took would stay in its peak.
"""

import json
import os
from pathlib import Path
from typing import Any

from .inputs import Input, inputs_of
from .program import perfsuite_json, require
from .workloads import WORKLOADS

WORKERS = 2
_TRIALS = 7  # the fewest with which asv's rank test can tell two commits apart

Runs = dict[str, dict[str, Any]]
"""Entries of a comparison's `runs`, by size."""


def measured(folder: Path, kernel: str, backend: str) -> Runs:
    """Empty if the commit predates the kernel, or PERFSUITE_DATA has no input for it."""
    saved = folder / f"{kernel}-{backend}.json"
    if not saved.exists():
        try:
            outcome: Runs | str = _measure(folder, kernel, backend)
        except NotImplementedError:
            outcome = {}
        except RuntimeError as error:  # kept, so that each figure need not start the engine to fail again
            outcome = str(error)
        saved.write_text(json.dumps(outcome))
    kept: Runs | str = json.loads(saved.read_text())
    if isinstance(kept, str):
        raise RuntimeError(kept)
    return kept


def _measure(folder: Path, kernel: str, backend: str) -> Runs:
    if not (inputs := inputs_of(kernel)):
        return {}
    require("compare", kernel)
    runs = _compare(kernel, backend, inputs, int(os.environ.get("PERFSUITE_TRIALS", _TRIALS)))
    if backend == "serial":
        _check_counts(kernel, inputs)
        return runs
    has_serial = (folder / f"{kernel}-serial.json").exists()
    oracle = measured(folder, kernel, "serial") if has_serial else _compare(kernel, "serial", inputs, 1)
    for size, run in runs.items():
        if run["answer_sha256"] != oracle[size]["answer_sha256"]:
            raise RuntimeError(f"{kernel} on {backend} differs from the serial answer on the {size} input.")
    return runs


def _compare(kernel: str, backend: str, inputs: dict[str, Input], trials: int) -> Runs:
    sizes = {str(one.path): size for size, one in inputs.items()}
    options = ["--each", "--engines", backend, "--workers", WORKERS, "--repeat", trials]
    return {sizes[run["input"]]: run for run in perfsuite_json("compare", kernel, *sizes, *options)["runs"]}


def _check_counts(kernel: str, inputs: dict[str, Input]) -> None:
    """The other backends are held to the serial answer, and that to what the generator wrote."""
    for size, (path, records) in inputs.items():
        counted = WORKLOADS[kernel].count(perfsuite_json(kernel, path, "--engine", "serial"))
        if not counted or records not in (None, counted):
            raise RuntimeError(
                f"{kernel} counted {counted} records in the {size} input, not {records or 'some'}."
            )
