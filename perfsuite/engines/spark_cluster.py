"""Starting Spark on loopback, or attaching to a cluster."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any
from urllib.parse import urlsplit

import psutil
from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext

from perfsuite.core.errors import EngineError
from perfsuite.engines.allowance import default_workers
from perfsuite.engines.private_names import CHANGED
from perfsuite.engines.settings import (
    Tuning,
    local_spark_settings,
    spark_cluster_settings,
    spark_environment,
    spark_values,
)
from perfsuite.engines.spark_context import check_running, running_context
from perfsuite.engines.spark_site import is_submitted, site_defaults, submit_arguments_without

_CONNECT_TIMEOUT_S = 5
_STOP_TIMEOUT_S = 10


def check_java() -> None:
    if not has_java():
        raise EngineError(
            "Spark needs Java, which was not found on PATH or in JAVA_HOME.",
            "Install Java 17 or later: `apt install openjdk-17-jre-headless`, "
            "or `brew install openjdk@17` on a Mac.",
        )


def has_java() -> bool:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    # A Mac without Java still has a stub of that name.
    return java is not None and (
        sys.platform != "darwin" or subprocess.run([java, "-version"], capture_output=True).returncode == 0
    )


@contextmanager
def spark_context(
    given: Any,
    address: str | None,
    workers: int | None,
    memory_limit_bytes: int | None,
    tuning: Tuning,
) -> Iterator[SparkContext]:
    """The context given, the one already running in this process, or a new one."""
    existing = getattr(given, "sparkContext", given) or running_context()
    if existing is not None:
        check_running(existing)
        if address and existing.master != address:
            raise EngineError(
                f"this process already runs Spark on {existing.master}, and can run only one.",
                "Stop that context, or leave out the address.",
            )
        yield existing
        return
    if launches_jvm := not is_submitted():
        check_java()
    with ExitStack() as stack:
        chosen = (
            {"spark.app.name": site_defaults().get("spark.app.name", "perfsuite")} if launches_jvm else {}
        )
        if address:
            _check_master(address)
            chosen["spark.master"] = address
            chosen |= spark_values(spark_cluster_settings(workers, memory_limit_bytes, tuning))
        elif not launches_jvm:
            chosen["spark.ui.showConsoleProgress"] = "false"
        else:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="perfsuite-spark-"))
            workers = workers or default_workers(memory_limit_bytes)
            chosen |= spark_values(local_spark_settings(workers, memory_limit_bytes, tuning), scratch)
        if launches_jvm:
            for setting in spark_environment(address):
                stack.enter_context(default_environment(setting.name, setting.value))
        yield _start(stack, chosen, launches_jvm)


def _check_master(address: str) -> None:
    if address.startswith("spark://") and not any(map(_listens, address.removeprefix("spark://").split(","))):
        raise EngineError(  # Spark itself would go on trying for a minute
            f"no Spark master answers at {address}.",
            "Check the address on the master's web page, such as spark://HOST:7077.",
        )


def _listens(host_and_port: str) -> bool:
    try:
        url = urlsplit(f"//{host_and_port}")
        socket.create_connection((url.hostname, url.port or 7077), _CONNECT_TIMEOUT_S).close()
    except (OSError, ValueError):
        return False
    return True


def _start(stack: ExitStack, settings: dict[str, str], launches_jvm: bool) -> SparkContext:
    conf = SparkConf().setAll(list(settings.items()))
    log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    interrupt_handler = signal.getsignal(signal.SIGINT)
    try:
        with submit_arguments_without(settings):
            gateway = _launch_jvm(stack, conf, log) if launches_jvm else None
            with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about its pandas API
                context = SparkContext(conf=conf, gateway=gateway)
    except Exception as error:
        log.seek(0)
        said = [line for line in log.read().decode(errors="replace").splitlines() if line[:1].strip()]
        reason = str(error).splitlines()[1:2] if isinstance(error, Py4JError) else said[-2:]
        raise EngineError(
            f"Spark did not start: {' '.join(reason).lstrip(': ') or error}",
            "Check the address, and that `java -version` shows 17 or later.",
        ) from None
    stack.callback(_stop_context, context)
    if threading.current_thread() is threading.main_thread() and interrupt_handler is not None:
        signal.signal(signal.SIGINT, interrupt_handler)  # PySpark's own would outlive the context
    return context


def _launch_jvm(stack: ExitStack, conf: SparkConf, log: IO[bytes]) -> Any:
    """The gateway to a quiet JVM that ends with the stack. None leaves the JVM to PySpark."""
    try:
        from pyspark.java_gateway import launch_gateway

        if SparkContext._gateway is not None:
            return None
        stack.callback(_stop_jvm, set(psutil.Process().children()))
        # In a session of its own, the terminal's Ctrl-C reaches neither the JVM nor its Python workers.
        return launch_gateway(conf, popen_kwargs={"stdout": log, "stderr": log, "start_new_session": True})
    except CHANGED:
        return None


def _stop_context(context: SparkContext) -> None:
    with suppress(Py4JError, OSError):  # the JVM may be gone already
        context.stop()


def _stop_jvm(children_before: set[psutil.Process]) -> None:
    """`SparkContext.stop` leaves the JVM running. End it, and the Python workers under it."""
    launcher = None
    with suppress(*CHANGED):  # the signals below end it all the same
        gateway, SparkContext._gateway, SparkContext._jvm = SparkContext._gateway, None, None
        if gateway is not None:
            gateway.shutdown()
            launcher = gateway.proc
    launched = [child for child in psutil.Process().children() if child not in children_before]
    tree = []
    for child in launched:
        with suppress(psutil.Error):
            if any("SparkSubmit" in word or "spark-" in word for word in child.cmdline()):
                tree += [child, *child.children(recursive=True)]
    for process in tree:
        with suppress(psutil.Error):
            process.terminate()
    psutil.wait_procs(tree[:1], _STOP_TIMEOUT_S)
    if launcher is not None:
        # Or its Popen warns of an open pipe, and of a JVM that still runs.
        launcher.stdin.close()
        launcher.poll()
    for process in tree:
        with suppress(psutil.Error):
            process.kill()


@contextmanager
def default_environment(name: str, value: str) -> Iterator[None]:
    if name in os.environ:
        yield
        return
    os.environ[name] = value
    try:
        yield
    finally:
        os.environ.pop(name, None)
