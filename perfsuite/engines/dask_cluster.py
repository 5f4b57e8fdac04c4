"""Starting a Dask cluster on loopback, or attaching to one."""

import asyncio
import logging
import signal
import ssl
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import dask.config
import distributed
import psutil

from perfsuite.core.errors import EngineError, with_options
from perfsuite.core.units import format_bytes
from perfsuite.engines.dask_worker import STOP_SIGNALS
from perfsuite.engines.private_names import CHANGED
from perfsuite.engines.settings import QUIET_DASK, Tuning, local_dask_settings, values_of

_CONNECT_TIMEOUT_S = 8
_SILENCES = (ConnectionRefusedError, TimeoutError, asyncio.CancelledError)
_LEAST_MEMORY_BYTES = 300 * 10**6


@contextmanager
def dask_client(
    given: distributed.Client | None,
    address: str | None,
    workers: int,
    memory_limit_bytes: int | None,
    tuning: Tuning,
) -> Iterator[distributed.Client]:
    if given is not None:
        if given.status != "running":
            raise EngineError("the Dask client is closed.", "Pass a running client.")
        yield given
    elif address:
        with _quiet(), _attach(address) as client:
            yield client
    else:
        with _local_client(workers, memory_limit_bytes, tuning) as client:
            yield client


def _attach(address: str) -> distributed.Client:
    try:
        return distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except Exception as error:  # whatever answers, or does not, Dask has a different exception for it
        reason = _first_reason(error)
        if address.startswith(("tls://", "wss://")) and not isinstance(reason, _SILENCES):
            raise EngineError(
                f"no secure connection to {address} was made: {str(reason).strip() or type(reason).__name__}",
                "Name the CA file and the client's certificate and key in Dask's configuration, under\n"
                "distributed.comm.tls, or pass a Client that has them.",
            ) from None
        raise EngineError(
            f"no Dask scheduler answers at {address}.",
            "Check the address that `dask scheduler` printed, such as tcp://HOST:8786, or tls:// for TLS.",
        ) from None


def _first_reason(error: BaseException) -> BaseException:
    """Dask wraps the system's error in its own, and that in a timeout."""
    cause = getattr(error, "real_error", None) or error.__cause__ or error.__context__
    return _first_reason(cause) if cause and not isinstance(error, ssl.SSLError) else error


@contextmanager
def _local_client(
    workers: int, memory_limit_bytes: int | None, tuning: Tuning
) -> Iterator[distributed.Client]:
    if memory_limit_bytes and memory_limit_bytes < _LEAST_MEMORY_BYTES:
        raise EngineError(
            f"a Dask worker cannot run in {format_bytes(memory_limit_bytes)}.",
            with_options(
                f"Allow {format_bytes(_LEAST_MEMORY_BYTES)} or more, or use {{engine}}.", engine="serial"
            ),
        )
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="perfsuite-dask-"))
        values = values_of(local_dask_settings(workers, memory_limit_bytes, tuning), scratch)
        config = {name: value for name, value in values.items() if not name.isidentifier()}
        arguments = {name: value for name, value in values.items() if name.isidentifier()}
        stack.enter_context(dask.config.set(config))
        stack.enter_context(_quiet())
        stack.enter_context(_workers_skip_main_module())
        with _interrupts_deferred():
            cluster = distributed.LocalCluster(**arguments)
            stack.callback(_stop, cluster)
            client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
        yield client


def _stop(cluster: distributed.LocalCluster) -> None:
    """Our workers hold nothing worth keeping, and a graceful stop would wait for running tasks."""
    with _interrupts_deferred():
        for nanny in cluster.workers.values():
            with suppress(*CHANGED):  # the graceful stop is slower, but stops it too
                if nanny.process is not None and nanny.process.process is not None:
                    nanny.status = distributed.Status.closing_gracefully  # or it would restart its worker
                    children = _descendants(nanny.pid)
                    cluster.sync(nanny.process.process.kill)
                    for child in children:
                        with suppress(psutil.Error):
                            child.kill()
        cluster.close()


def _descendants(pid: int | None) -> list[psutil.Process]:
    """What a kernel started on a worker."""
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True) if pid else []
    return []


@contextmanager
def _quiet() -> Iterator[None]:
    """What goes wrong is reported once, by us."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(QUIET_DASK.value)
    try:
        with warnings.catch_warnings():
            with suppress(*CHANGED):
                warnings.simplefilter("ignore", distributed.versions.VersionMismatchWarning)
            yield
    finally:
        logger.setLevel(level)


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Hold Ctrl-C back until the cluster can be stopped whole.

    Workers inherit the mask, so a terminal's Ctrl-C reaches the driver alone and they print nothing.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        with suppress(*CHANGED):
            from multiprocessing.resource_tracker import ensure_running

            ensure_running()  # a hang-up would kill it but for the mask, which its first start clears
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _workers_skip_main_module() -> Iterator[None]:
    """A spawned process runs the user's script again, unless it has an `if __name__` guard.

    `auto` may start Dask without the user's knowing, and kernels travel by value, so leave it out.
    """

    def without_main(name: str, *more: Any, **named: Any) -> dict[str, Any]:
        skipped = ("init_main_from_name", "init_main_from_path") if name.startswith("Dask Worker") else ()
        return {key: value for key, value in original(name, *more, **named).items() if key not in skipped}

    with ExitStack() as stack:
        with suppress(*CHANGED):  # multiprocessing itself then tells a script to add the guard
            from multiprocessing import spawn

            original, spawn.get_preparation_data = spawn.get_preparation_data, without_main
            stack.callback(setattr, spawn, "get_preparation_data", original)
        yield
