"""Servers for tests, as processes of their own, on loopback."""

import os
import socket
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(is_so, timeout_s=120):
    deadline_s = time.monotonic() + timeout_s
    while not is_so():
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.05)


@contextmanager
def server(command, folder, environment, port=None):
    with open(folder / "servers.log", "ab") as log:
        words = list(map(str, command))
        started = psutil.Popen(words, cwd=folder, env={**os.environ, **environment}, stdout=log, stderr=log)
    try:
        wait_until(lambda: not port or _listens(port) or started.poll() is not None)
        assert started.poll() is None, (folder / "servers.log").read_text()
        yield started
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [started, *started.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
        started.wait()


@contextmanager
def dask_cluster(folder, workers=2, worker_environment=None):
    """`dask scheduler` and its workers. Yields the address once all have joined."""
    import distributed

    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, environment = f"tcp://127.0.0.1:{port}", {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    on_loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(
            server([*dask, "scheduler", "--port", port, *on_loopback], folder, environment, port)
        )
        for _ in range(workers):
            worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *on_loopback]
            stack.enter_context(server(worker, folder, environment | (worker_environment or {})))
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address


@contextmanager
def spark_cluster(folder, workers, cores):
    """A standalone master and its workers. Yields the address."""
    import pyspark

    home, port = Path(pyspark.__file__).parent, free_port()
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false",
        "SPARK_LOCAL_DIRS": str(folder),
    }
    address, on_loopback = f"spark://127.0.0.1:{port}", ["--host", "127.0.0.1", "--webui-port", 0]
    master = [home / "bin/spark-class", "org.apache.spark.deploy.master.Master", "--port", port]
    worker = [home / "bin/spark-class", "org.apache.spark.deploy.worker.Worker", "--cores", cores]
    with ExitStack() as stack:
        stack.enter_context(server([*master, *on_loopback], folder, environment, port))
        for number in range(workers):
            resources = ["--memory", "2g", "--work-dir", folder / f"work-{number}"]
            stack.enter_context(server([*worker, *resources, *on_loopback, address], folder, environment))
        yield address


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
