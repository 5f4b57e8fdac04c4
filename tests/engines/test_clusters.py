"""Clusters whose scheduler and workers are separate programs, all on loopback."""

import os
import subprocess
import sys

import pytest

import perfsuite
from perfsuite.borg.kernel import TransitionsKernel
from perfsuite.engines import EngineOptions
from perfsuite.execution import execute, plan_for
from tests.borg.traces import LIFECYCLES, jsonl
from tests.servers import dask_cluster, free_port, spark_cluster
from tests.support import ROOT, SAMPLES, run_cli


def check_every_kernel_and_a_killed_worker(address, folder):
    command = [sys.executable, "-m", "tests.engines.on_cluster", address]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-4000:]


def shadowed(folder, source):
    """A PYTHONPATH on which perfsuite is something else."""
    (folder / "shadow").mkdir()
    (folder / "shadow" / "perfsuite.py").write_text(source)
    return str(folder / "shadow")


@pytest.mark.slow
def test_a_dask_cluster_gives_the_serial_answers_although_a_worker_dies(tmp_path):
    with dask_cluster(tmp_path) as address:
        command = ["transitions", SAMPLES / "borg", "--format", "json"]
        assert run_cli(*command, "--address", address).stdout == run_cli(*command).stdout
        check_every_kernel_and_a_killed_worker(address, tmp_path)


@pytest.mark.slow
def test_a_spark_cluster_gives_the_serial_answers_although_an_executor_dies(spark_available, tmp_path):
    python = tmp_path / "python"
    shadow = shadowed(tmp_path, "raise ImportError")
    python.write_text(f'#!/bin/sh\nPYTHONPATH={shadow}:$PYTHONPATH exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    with spark_cluster(tmp_path, workers=2, cores=1) as address:
        check_every_kernel_and_a_killed_worker(address, tmp_path)
        environment = os.environ | {"PYSPARK_PYTHON": str(python)}
        refused = run_cli("transitions", SAMPLES / "borg", "--address", address, status=3, env=environment)
    # On a slow machine, a note says that we wait for an executor.
    problem, fix = (line for line in refused.stderr.splitlines() if "has started no task" not in line)
    assert "cannot import perfsuite" in problem and "Install perfsuite" in fix


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "message"),
    [("raise ImportError", "cannot import perfsuite"), ("__version__ = '0.0.1'", "has perfsuite 0.0.1")],
)
def test_workers_without_this_perfsuite_are_refused(tmp_path, source, message):
    with (
        dask_cluster(
            tmp_path, workers=1, worker_environment={"PYTHONPATH": shadowed(tmp_path, source)}
        ) as address,
        pytest.raises(perfsuite.EngineError, match=message),
    ):
        perfsuite.transitions(SAMPLES / "borg", address=address)


def test_workers_that_cannot_see_the_input_are_refused(dask_client, tmp_path):
    (tmp_path / "t.json").write_text(jsonl(LIFECYCLES))
    plan = plan_for(TransitionsKernel(), tmp_path)
    (tmp_path / "t.json").unlink()
    with pytest.raises(perfsuite.EngineError, match=r"cannot see the input: .*t\.json"):
        execute(TransitionsKernel(), plan, EngineOptions(dask_client), skip_bad=False)


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["tcp", "spark"])
def test_an_address_where_nothing_listens_is_named(scheme, request):
    if scheme == "spark":
        request.getfixturevalue("spark_available")
    address = f"{scheme}://127.0.0.1:{free_port()}"
    assert (
        f"answers at {address}"
        in run_cli("transitions", SAMPLES / "borg", "--address", address, status=3).stderr
    )


def test_spark_without_java_says_how_to_add_it(spark_available):
    environment = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"} | {"PATH": ""}
    done = run_cli("transitions", SAMPLES / "borg", "--engine", "spark", status=3, env=environment)
    assert "Install Java 17" in done.stderr
