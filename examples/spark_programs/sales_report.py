"""A small Spark application with a warm-up, a reused shuffle, a retried task and a SQL query.

    python examples/spark_programs/sales_report.py LOG_FOLDER

Its log is the sample in data_samples/spark-log/, after neutralize_log.py.
"""

import sys
from operator import add
from pathlib import Path

from pyspark import TaskContext
from pyspark.sql import SparkSession


def start(log_folder: Path, *, ui: bool = False) -> SparkSession:
    log_folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "spark.master": "local[2,3]",
        "spark.app.name": "sales-report",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": ui,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": 4,
        "spark.eventLog.enabled": True,
        "spark.eventLog.dir": log_folder.resolve().as_uri(),
        "spark.eventLog.compress": False,
        "spark.eventLog.rolling.enabled": False,
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def fail_once(sale: tuple[int, int]) -> tuple[int, int]:
    task = TaskContext.get()
    if task and task.partitionId() == 1 and task.attemptNumber() == 0:
        raise ConnectionError("the price service did not answer")
    return sale


def run(spark: SparkSession) -> None:
    context = spark.sparkContext
    context.setJobGroup("warm-up", "start the workers")
    context.range(100, numSlices=2).count()

    context.setJobGroup("report", "total by shop")
    sales = context.range(400_000, numSlices=8).map(lambda number: (number % 1000, number % 97))
    totals = sales.reduceByKey(add, 4)
    totals.count()
    context.setJobGroup("report", "check prices")
    totals.map(fail_once).collect()

    context.setJobGroup("report", "sales by day")
    days = spark.range(0, 3_000_000, 1, 6).selectExpr("id % 365 AS day", "id % 97 AS price")
    days.groupBy("day").sum("price").collect()


if __name__ == "__main__":
    with start(Path(sys.argv[1])) as session:
        run(session)
