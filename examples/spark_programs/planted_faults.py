"""Small Spark applications, each with one planted fault, and a healthy one in several variants.

    python examples/spark_programs/planted_faults.py LOG_FOLDER [NAME...]

They run one after another in one JVM, and each log is named after its program. The work is a wait for
each record, as for a remote lookup, so that other load on the machine changes little. Only the `busy`
programs compute.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import add
from pathlib import Path
from typing import Any, NamedTuple

from pyspark import TaskContext
from pyspark.sql import SparkSession


def look_up(records: Iterable[Any], each_s: float = 0.0001) -> Iterator[Any]:
    held = list(records)
    time.sleep(len(held) * each_s)
    yield from held


def healthy(spark: SparkSession, *, pricing_s: float = 0.001) -> None:
    context = spark.sparkContext
    context.setJobDescription("load orders")
    context.range(48_000, numSlices=12).mapPartitions(look_up).count()
    context.setJobDescription("price orders")
    orders = context.range(8_000, numSlices=4).mapPartitions(look_up).map(lambda order: (order % 400, 1))
    orders.reduceByKey(add, 4).mapPartitions(partial(look_up, each_s=pricing_s)).count()


def slowed(spark: SparkSession) -> None:
    """The healthy program with one slow stage, after an extra job that shifts every id."""
    spark.sparkContext.setJobDescription("check the input")
    spark.sparkContext.range(100, numSlices=2).sum()
    healthy(spark, pricing_s=0.02)


def skew(spark: SparkSession) -> None:
    orders = spark.sparkContext.range(60_000, numSlices=2)
    by_customer = orders.map(lambda order: (7 if order % 10 else order // 10, order))
    by_customer.partitionBy(8).mapPartitions(look_up).count()


def spill(spark: SparkSession) -> None:
    rows = spark.range(0, 4_000_000, 1, 2).selectExpr("xxhash64(id) AS key", "xxhash64(id, 1) AS value")
    rows.sortWithinPartitions("key").write.format("noop").mode("overwrite").save()


def fail_at_first(records: Iterable[int]) -> Iterable[int]:
    held, task = list(records), TaskContext.get()
    if task and task.partitionId() % 2 and task.attemptNumber() == 0:
        raise ConnectionError("the price service did not answer")
    return held


def failures(spark: SparkSession) -> None:
    spark.sparkContext.range(24_000, numSlices=8).mapPartitions(look_up).mapPartitions(fail_at_first).count()


def small_tasks(spark: SparkSession) -> None:
    spark.range(0, 2_000, 1, 2_000).write.format("noop").mode("overwrite").save()


def one_partition(spark: SparkSession) -> None:
    spark.sparkContext.range(30_000, numSlices=1).mapPartitions(look_up).count()


def sleeping_driver(spark: SparkSession) -> None:
    spark.sparkContext.range(100, numSlices=2).count()
    time.sleep(5)
    spark.sparkContext.range(100, numSlices=2).count()


def busy(spark: SparkSession) -> None:
    squares = spark.sparkContext.range(48, numSlices=24).map(lambda _: sum(n * n for n in range(6_000_000)))
    squares.count()


def steady(spark: SparkSession) -> None:
    """Job 0 starts the Python workers, so that job 1 takes the same time in every run."""
    spark.sparkContext.range(100, numSlices=2).count()
    spark.sparkContext.range(4_000, numSlices=8).mapPartitions(partial(look_up, each_s=0.001)).count()


class Program(NamedTuple):
    run: Callable[[SparkSession], None]
    cores: int = 2
    memory_fraction: float = 0.6


PROGRAMS = {
    "skew": Program(skew),
    "spill": Program(spill, memory_fraction=0.03),
    "failures": Program(failures),
    "small-tasks": Program(small_tasks),
    "low-parallelism": Program(one_partition),
    "driver-time": Program(sleeping_driver),
    "healthy": Program(healthy),
    "slowed": Program(slowed),
    "steady": Program(steady),
    "steady-on-1-core": Program(steady, cores=1),
    "busy": Program(busy),
    "busy-on-1-core": Program(busy, cores=1),
}


def make_log(log_folder: Path, name: str) -> None:
    program = PROGRAMS[name]
    settings = {
        "spark.master": f"local[{program.cores},3]",
        "spark.app.name": name,
        "spark.memory.fraction": program.memory_fraction,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.eventLog.enabled": True,
        "spark.eventLog.dir": log_folder.resolve().as_uri(),
        "spark.eventLog.compress": False,
        "spark.eventLog.rolling.enabled": False,
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        application_id = spark.sparkContext.applicationId
        program.run(spark)
    (log_folder / application_id).replace(log_folder / name)


if __name__ == "__main__":
    folder, names = Path(sys.argv[1]), sys.argv[2:] or list(PROGRAMS)
    if unknown := set(names) - set(PROGRAMS):
        sys.exit(f"There is no program {min(unknown)}. Choose from {', '.join(PROGRAMS)}.")
    folder.mkdir(parents=True, exist_ok=True)
    for chosen in names:
        make_log(folder, chosen)
