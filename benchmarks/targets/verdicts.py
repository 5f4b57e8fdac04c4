"""Is the verdict honest? Real comparisons of an engine with itself, and with itself made 1.5 times slower.

python -m benchmarks.targets.verdicts [--engine serial] [--comparisons 20] [--only same|slowed]
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import perfsuite

SLOWDOWN = 1.5
_FILES = 2


class Arithmetic(perfsuite.Kernel):
    """Does a fixed amount of work, and `slowdown` times as much on every engine but the first to run it."""

    reads = "text"

    def __init__(self, steps: int, slowdown: float, marker: Path) -> None:
        self.steps, self.slowdown, self.marker = steps, slowdown, marker

    def fold(self, records: Iterable[str]) -> int:
        engine = str(os.getsid(0))  # each engine of a comparison runs in a session of its own
        with suppress(FileExistsError):
            self.marker.symlink_to(engine)
        is_first = os.readlink(self.marker) == engine
        sum(step * step % 7 for step in range(int(self.steps * (1 if is_first else self.slowdown))))
        return sum(1 for _ in records)

    def merge(self, left: int, right: int) -> int:
        return left + right


def winners(engine: str, slowdown: float, comparisons: int, steps: int) -> list[str | None]:
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        inputs = [Path(scratch, f"{number}.txt") for number in range(_FILES)]
        for path in inputs:
            path.write_text("one\ntwo\n")
        for number in range(comparisons):
            kernel = Arithmetic(steps, slowdown, Path(scratch, f"first-{number}"))
            document = perfsuite.compare(kernel, inputs, [engine, engine]).to_dict()
            if not document["equal"]:
                sys.exit("the answers differ")
            [verdict] = document["verdicts"]
            print(f"  {verdict['text']}", flush=True)
            found.append(verdict["winner"])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default="serial")
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument(
        "--steps", type=int, default=600_000, help="work for each file; Spark needs 10 times this"
    )
    parser.add_argument("--only", choices=["same", "slowed"])
    options = parser.parse_args()
    engine, count, is_met = options.engine, options.comparisons, True
    if options.only != "slowed":
        named = sum(map(bool, winners(engine, 1.0, count, options.steps)))
        print(f"{engine} beside itself: {named} of {count} name a winner (target: at most 10%)")
        is_met &= named <= 0.1 * count
    if options.only != "same":
        found = winners(engine, SLOWDOWN, count, options.steps).count(f"{engine} #1")
        print(f"{engine} with {SLOWDOWN} times the work: found in {found} of {count} (target: at least 90%)")
        is_met &= found >= 0.9 * count
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
