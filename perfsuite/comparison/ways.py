"""Starting an entrant's engine in this process, and doing the job on it in the entrant's way."""

import os
import pickle
import platform
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from perfsuite.comparison.entrants import HANDLE_PARAMETERS, Entrant
from perfsuite.core.errors import EngineError, KernelError, PerfsuiteError
from perfsuite.core.splits import Split
from perfsuite.core.tally import Tally
from perfsuite.engines import EngineOptions, open_engine
from perfsuite.engines import settings as engine_settings
from perfsuite.engines.base import Engine
from perfsuite.engines.failure import blame_kernel, telling_frames
from perfsuite.engines.settings import Setting
from perfsuite.engines.work import Work
from perfsuite.subjects import subject_of
from perfsuite.user_kernels.loading import load_function

_LIBRARIES = {"dask": ("dask", "distributed"), "spark": ("pyspark",), "serial": ()}
_MOST_DETAIL_CHARACTERS = 400


class Way(ABC):
    """A running engine, and what does the job on it."""

    workers: int
    handle: Any = None
    """The Dask client or Spark context, which can be asked about its tasks."""

    @abstractmethod
    def prepared(self, work: Work) -> Callable[[], tuple[Any, Tally]]:
        """What does the whole job once, and gives the result."""


@contextmanager
def open_way(entrant: Entrant) -> Iterator[Way]:
    with ExitStack() as stack:
        if entrant.engine in ("duckdb", "polars"):
            yield _Function(entrant, entrant.workers, None, _start_library(entrant, stack))
            return
        engine = stack.enter_context(open_engine(_engine_options(entrant)))
        if entrant.runs_kernel:
            yield _Kernel(engine)
            return
        handle = argument = _handle_of(engine)
        if entrant.engine == "spark":
            from pyspark.sql import SparkSession

            argument = SparkSession(handle)
            argument.catalog.currentDatabase()  # Spark SQL starts lazily
        elif entrant.engine == "dask":
            stack.enter_context(handle.as_current())
            stack.enter_context(import_module("dask.config").set(scheduler=handle))
        yield _Function(entrant, engine.workers if handle else entrant.workers, handle, argument)


def changed_settings(entrant: Entrant) -> list[Setting]:
    """Of the engine, and of the Python that it runs in."""
    settings = _engine_settings(entrant)
    if entrant.runs_kernel:
        settings.append(engine_settings.RARE_COLLECTIONS)
    if entrant.engine == "dask":
        settings.append(engine_settings.QUIET_DASK)
    elif entrant.engine == "spark":
        settings += engine_settings.spark_environment(entrant.address)
    return settings


def _engine_settings(entrant: Entrant) -> list[Setting]:
    """Nothing, for a cluster or context that someone else started."""
    size = entrant.workers, entrant.memory_limit_bytes, entrant.tuning
    if entrant.engine == "dask" and not entrant.address:
        return engine_settings.local_dask_settings(*size)
    if entrant.engine == "spark" and entrant.address:
        return engine_settings.spark_cluster_settings(*size)
    if entrant.engine == "spark":
        return engine_settings.local_spark_settings(*size)
    if entrant.engine == "duckdb":
        return engine_settings.duckdb_settings(*size)
    return engine_settings.polars_settings(entrant.workers) if entrant.engine == "polars" else []


def versions_of(entrant: Entrant) -> dict[str, str]:
    """Of this process, which may belong to another environment."""
    engine = entrant.engine_name
    libraries = {name: import_module(name).__version__ for name in _LIBRARIES.get(engine, (engine,))}
    return {"python": platform.python_version(), **libraries}


class _Kernel(Way):
    def __init__(self, engine: Engine) -> None:
        self._engine, self.handle = engine, _handle_of(engine)
        self.workers = engine.workers

    def prepared(self, work: Work) -> Callable[[], tuple[Any, Tally]]:
        return partial(self._run, work)

    def _run(self, work: Work) -> tuple[Any, Tally]:
        state, tally = self._engine.run(work)
        self.workers = self._engine.workers  # a cluster's may have joined since the start
        with blame_kernel(work.kernel, "finishing"), tally.effort.timing("kernel"):
            return work.kernel.finish(state), tally


class _Function(Way):
    """A peer, or the user's own version of the job."""

    def __init__(self, entrant: Entrant, workers: int, handle: Any, argument: Any) -> None:
        self._entrant, self.workers, self.handle = entrant, workers, handle
        if entrant.peer:
            function = entrant.peer.load()
        elif isinstance(entrant.function, bytes):
            function = pickle.loads(entrant.function)
        else:
            function = load_function(str(entrant.function))
        keywords = {} if argument is None else {HANDLE_PARAMETERS[entrant.engine]: argument}
        self._function = partial(function, **keywords)

    def prepared(self, work: Work) -> Callable[[], tuple[Any, Tally]]:
        subject = subject_of(work.kernel)
        if self._entrant.peer and subject:
            return partial(self._run, subject.load("peers.describing:describe")(work.splits))
        return partial(self._run, _paths_of(work.splits))

    def _run(self, inputs: Sequence[Any]) -> tuple[Any, Tally]:
        try:
            return self._function(list(inputs)), Tally()
        except (PerfsuiteError, KeyboardInterrupt):
            raise
        except BaseException as error:  # a panic in Polars is no Exception
            raise self._blamed(error) from error

    def _blamed(self, error: BaseException) -> PerfsuiteError:
        name, said = self._entrant.name, _gist(error)
        problem = f"{name} raised {type(error).__name__}{f': {said}' if said else '.'}"
        if self._entrant.peer:
            return EngineError(problem, "Peers read only clean, regular files. Compare without this one.")
        return KernelError(problem, "\n".join(telling_frames(error)))


def _engine_options(entrant: Entrant) -> EngineOptions:
    if not isinstance(entrant.engine, str):
        return EngineOptions(entrant.engine)
    if entrant.engine == "serial":  # its one worker gets the memory of all
        return EngineOptions("serial", memory_limit=entrant.workers * entrant.memory_limit_bytes)
    return EngineOptions(
        entrant.engine, entrant.workers, entrant.address, entrant.memory_limit_bytes, entrant.tuning
    )


def _start_library(entrant: Entrant, stack: ExitStack) -> Any:
    scratch = stack.enter_context(tempfile.TemporaryDirectory())
    values = engine_settings.values_of(_engine_settings(entrant), scratch)
    if entrant.engine == "polars":
        os.environ.update(values)  # it reads them as it is imported
        return None
    import duckdb

    return stack.enter_context(duckdb.connect(config=values))


def _handle_of(engine: Engine) -> Any:
    return getattr(engine, "client", None) or getattr(engine, "context", None)


def _paths_of(splits: Sequence[Split]) -> list[str]:
    """The files that the kernel reads. Of an archive or a job store, which hold many, its own path."""
    paths = (text.file.location if (text := getattr(split, "text", None)) else split.name for split in splits)
    return list(dict.fromkeys(paths))


def _gist(error: BaseException) -> str:
    """Spark's errors hold whole stack traces, with the cause on the last line that is not indented."""
    lines = [line for line in str(error).splitlines() if line[:1].strip()]
    if type(error).__module__.startswith(("py4j", "pyspark")):
        causes = [line for line in lines if "Error: " in line or "Exception: " in line]
        lines = causes[-1:] or lines[:1]
    return " ".join(lines)[:_MOST_DETAIL_CHARACTERS]
