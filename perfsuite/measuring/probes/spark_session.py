"""A SparkSession that outlives the call, for a notebook or a script to use."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from perfsuite.core.errors import EngineError
from perfsuite.engines.spark_context import check_pyspark
from perfsuite.engines.spark_site import is_submitted, site_defaults, submit_arguments_without
from perfsuite.measuring.probes.running_engines import running_spark

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def spark_session(settings: Mapping[str, str] | None = None) -> "SparkSession":
    """That of the running Spark, or else a new one with these settings. A local one stays on loopback."""
    check_pyspark()
    from pyspark.sql import SparkSession

    from perfsuite.engines.settings import is_loopback
    from perfsuite.engines.spark_cluster import check_java, default_environment

    builder = SparkSession.builder
    if running_spark() is not None:
        return builder.getOrCreate()
    chosen = dict(settings or {})
    with ExitStack() as stack:
        if not is_submitted():
            check_java()
            if is_loopback(
                chosen.setdefault("spark.master", site_defaults().get("spark.master") or "local[*]")
            ):
                stack.enter_context(default_environment("SPARK_LOCAL_IP", "127.0.0.1"))
                stack.enter_context(default_environment("PYSPARK_PYTHON", sys.executable))
        stack.enter_context(submit_arguments_without(chosen))
        for name, value in chosen.items():
            builder = builder.config(name, value)
        try:
            return builder.getOrCreate()
        except Exception as error:
            raise EngineError(
                f"Spark did not start: {' '.join(str(error).splitlines()[:2])}",
                "Its own messages are above. If a jar could not be fetched, download it and give its path.",
            ) from None
