"""Workers that are separate programs, so that the driver's process tree does not hold them."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.measuring.loads import MIB
from tests.measuring.programs import free_port, run_script, server


def check_two_workers_were_counted(burnt, role):
    remote = [process for process in burnt["processes"] if process["role"].startswith(role)]
    busiest = sorted(
        remote, key=lambda process: process["peak_memory_bytes"] - process["start_memory_bytes"]
    )[-2:]
    assert len({process["role"] for process in busiest}) == 2
    for process in busiest:
        assert 0.95 < process["cpu_s"] < 1.6  # a worker's housekeeping grows with the machine's load
        assert process["peak_memory_bytes"] - process["start_memory_bytes"] == pytest.approx(
            150 * MIB, rel=0.15
        )
    assert burnt["cpu_s"] > 1.9 and burnt["unseen"] == []
    assert burnt["taskSummary"]["numtasks"] == 2
    instants = [beat["time_ms"] for beat in burnt["heartbeat"]]
    assert instants and instants == sorted(instants), "one host has one heartbeat"


def test_separate_dask_workers_are_counted_even_without_perfsuite(tmp_path):
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden" / "perfsuite.py").write_text("raise ImportError('not on this cluster')")
    environment = {"PYTHONPATH": str(tmp_path / "hidden"), "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    on_loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(
            server([*dask, "scheduler", "--port", port, *on_loopback], tmp_path, environment, port)
        )
        for _ in range(2):
            worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *on_loopback]
            stack.enter_context(server(worker, tmp_path, environment))
        seen, stderr = run_script("on_cluster", tmp_path, address)
    check_two_workers_were_counted(seen["burnt"], "worker")
    assert "scheduler" in {process["role"] for process in seen["burnt"]["processes"]}
    (unseen,) = seen["bereft"]["unseen"]
    assert unseen.startswith("1 worker left before reporting") and unseen in stderr
    assert seen["bereft"]["taskMetrics"]["executorCpuTime"] == {"0": None}


def test_standalone_spark_executors_are_counted_or_named_as_unseen(local_spark, tmp_path, monkeypatch):
    import pyspark

    jar = max(Path.home().glob(".ivy2*/jars/ch.cern.sparkmeasure_*.jar"), key=lambda jar: jar.stat().st_mtime)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    home, port = Path(pyspark.__file__).parent, free_port()
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false",
        "SPARK_LOCAL_DIRS": str(tmp_path),
    }
    address, on_loopback = f"spark://127.0.0.1:{port}", ["--host", "127.0.0.1", "--webui-port", 0]
    master = [home / "bin/spark-class", "org.apache.spark.deploy.master.Master", "--port", port, *on_loopback]
    worker = [home / "bin/spark-class", "org.apache.spark.deploy.worker.Worker", "--cores", 2, *on_loopback]
    with (
        server(master, tmp_path, environment, port),
        server([*worker, "--memory", "2g", "--work-dir", tmp_path / "work", address], tmp_path, environment),
    ):
        seen, stderr = run_script("on_cluster", tmp_path, address, jar)
    check_two_workers_were_counted(seen["burnt"], "executor")
    assert seen["left_behind"] == []
    (unseen,) = seen["bereft"]["unseen"]
    assert "2 executors (0, 1): install perfsuite on the workers" in unseen and unseen in stderr
    assert seen["bereft"]["taskSummary"]["numtasks"] == 2
