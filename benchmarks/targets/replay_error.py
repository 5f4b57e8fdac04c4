"""How well the replay matches real runs: unchanged on the corpus, and from 2 cores to 1 and back.

python -m benchmarks.targets.replay_error [--no-spark]
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import perfsuite
from benchmarks.targets.harness import report, run

ROOT = Path(__file__).parents[2]
CORPUS = Path(os.environ.get("PERFSUITE_CORPUS", ROOT.parent / "shared" / "corpus"))
PROGRAMS = ROOT / "examples" / "spark_programs" / "planted_faults.py"


def replay_the_corpus() -> None:
    errors, staged_errors = [], []
    print(f"{'log':56} {'tasks':>7} {'error':>8} {'without the driver':>20}")
    for one in perfsuite.jobs(CORPUS / "spark", "serial").to_dict()["applications"]:
        tasks, replay = one["application"]["numTasks"], one["replay"]
        if one["application"]["completed"] and tasks >= 100:
            # The driver's time is copied, not predicted, so the error looks smaller with it.
            staged = (replay["replayedTime"] - replay["actualTime"]) / (
                replay["actualTime"] - replay["driverTime"]
            )
            print(f"{Path(one['log']).name:56} {tasks:7,} {replay['error']:+8.2%} {staged:+20.2%}")
            errors.append(abs(replay["error"]))
            staged_errors.append(abs(staged))
    report(f"Median error on {len(errors)} logs, %", 100 * statistics.median(errors), at_most=5)
    report("The same without the driver's time, %", 100 * statistics.median(staged_errors), at_most=5)


def predict_other_cores() -> None:
    """The first program only warms the JVM up, which the run after it would otherwise pay for alone."""
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    names = {2: "busy", 1: "busy-on-1-core"}
    times_ms = {}
    with tempfile.TemporaryDirectory() as folder:
        run([sys.executable, PROGRAMS, folder, "low-parallelism", *names.values()])
        for cores, name in names.items():
            curve = perfsuite.jobs(Path(folder, name), "serial").to_pandas("executor-curve")
            times_ms[cores] = dict(zip(curve["cores"], curve["time"], strict=True))
    for had, asked in ((2, 1), (1, 2)):
        predicted_ms, real_ms = times_ms[had][asked], times_ms[asked][asked]
        what = f"Cores {had} to {asked}: predicted {predicted_ms:,} ms, real {real_ms:,} ms. Error, %"
        report(what, 100 * abs(predicted_ms / real_ms - 1), at_most=20)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-spark", action="store_true", help="only replay the corpus")
    arguments = parser.parse_args()
    replay_the_corpus()
    if not arguments.no_spark:
        predict_other_cores()
