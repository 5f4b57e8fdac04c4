"""The suite's inputs: generated once and kept, or the user's own."""

import os
from pathlib import Path
from typing import NamedTuple

from .program import perfsuite, require
from .workloads import SIZES, WORKLOADS, Workload

PROJECT = Path(__file__).parents[2]


class Input(NamedTuple):
    path: Path
    records: int | None
    """None for a user's data."""


def inputs_of(kernel: str) -> dict[str, Input]:
    """By size. A size that the user's data lacks is left out."""
    workload = WORKLOADS[kernel]
    if own := os.environ.get("PERFSUITE_DATA"):
        return _users_inputs(PROJECT / Path(own).expanduser(), workload)
    inputs = {}
    for size, share in SIZES.items():
        records = int(workload.records * share)
        # Kept between runs, so that every commit reads the same bytes even if the generator changes.
        path = PROJECT / ".asv" / "data" / f"{workload.generator}-{records}"
        if not path.exists():
            require("generate", kernel)
            path.parent.mkdir(parents=True, exist_ok=True)
            perfsuite("generate", workload.generator, "-o", path, "--records", records, "--seed", 1)
        inputs[size] = Input(path, records)
    return inputs


def _users_inputs(root: Path, workload: Workload) -> dict[str, Input]:
    kinds = sorted({one.generator for one in WORKLOADS.values()})
    if not any((root / kind).exists() for kind in kinds):
        raise FileNotFoundError(f"PERFSUITE_DATA is {root}, which has no folder named {' or '.join(kinds)}.")
    folder = root / workload.generator
    by_size = {size: Input(folder / size, None) for size in SIZES if (folder / size).exists()}
    return by_size or ({"large": Input(folder, None)} if folder.exists() else {})
