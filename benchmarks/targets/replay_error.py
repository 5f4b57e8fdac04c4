"""How well the replay matches real runs: unchanged on the corpus, and from 2 cores to 1 and back.

python -m benchmarks.targets.replay_error [--no-spark]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import perfsuite
from benchmarks.targets.harness import report, run

ROOT = Path(__file__).parents[2]
CORPUS = Path(os.environ.get("PERFSUITE_CORPUS", ROOT.parent / "shared" / "corpus"))
PROGRAMS = ROOT / "examples" / "spark_programs" / "planted_faults.py"
LOOP = "sum(n * n for n in range(12_000_000))"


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


def loop_s(copies: int) -> float:
    began_s = time.perf_counter()
    for process in [subprocess.Popen([sys.executable, "-c", LOOP]) for _ in range(copies)]:
        process.wait()
    return time.perf_counter() - began_s


def predict_other_cores() -> None:
    """`steady` fills its slots with waits, and `busy` with arithmetic. The first also warms the JVM up."""
    slowdown = statistics.median(loop_s(2) / loop_s(1) for _ in range(3))
    print(f"Without Spark, two loops at once take {slowdown:.2f} times as long as one. The replay assumes 1.")
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with tempfile.TemporaryDirectory() as folder:
        run([sys.executable, PROGRAMS, folder, "steady", "steady-on-1-core", "busy", "busy-on-1-core"])
        for program, job_id in (("steady", 1), ("busy", 0)):
            times_ms = {}
            for cores, name in ((2, program), (1, f"{program}-on-1-core")):
                result = perfsuite.jobs(Path(folder, name), "serial", ids=job_id)
                curve = result.to_pandas("executor-curve")
                times_ms[cores] = dict(zip(curve["cores"], curve["time"], strict=True))
                print(
                    f"{name}: the median task took {result.to_pandas('tasks')['duration'].median():,.0f} ms"
                )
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
