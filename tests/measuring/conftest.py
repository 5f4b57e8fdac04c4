import pytest

from tests.measuring.programs import run_script


@pytest.fixture(scope="session")
def local_spark(spark_available, tmp_path_factory):
    """The folder of one run of on_local_spark.py, what it saw and its standard error. It fetches the jar."""
    folder = tmp_path_factory.mktemp("local-spark")
    return folder, *run_script("on_local_spark", folder)
