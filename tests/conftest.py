"""Engines take seconds to start, so all tests share one of each."""

import importlib.util

import pytest
from hypothesis import HealthCheck, settings

from perfsuite.engines import EngineOptions, open_engine
from tests.support import need

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def dask_client():
    with open_engine(EngineOptions("dask", workers=2)) as engine:
        yield engine.client


@pytest.fixture(scope="session")
def spark_available():
    need(importlib.util.find_spec("pyspark"), "PySpark")
    from perfsuite.engines.spark_cluster import has_java

    need(has_java(), "Java")


@pytest.fixture(scope="session")
def spark_context(spark_available):
    """A process can run only one Spark: a test that needs other settings starts a subprocess."""
    with open_engine(EngineOptions("spark", workers=2)) as engine:
        yield engine.context


@pytest.fixture(params=["serial", "dask", "spark"])
def engine(request):
    """Each engine in turn, as users pass it."""
    fixture = {"dask": "dask_client", "spark": "spark_context"}.get(request.param)
    return request.getfixturevalue(fixture) if fixture else "serial"
