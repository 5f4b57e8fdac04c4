"""Time, CPU time, memory and throughput of each kernel on each backend, and each backend's start-up."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from .measuring import measured
from .workloads import BACKENDS, SIZES, WORKLOADS

F = TypeVar("F", bound=Callable[..., Any])


def setup_cache() -> str:
    """asv makes this folder for one commit, and removes it afterwards."""
    return str(Path.cwd())


def _figure(name: str, unit: str) -> Callable[[F], F]:
    def describe(function: F) -> F:
        # asv's own version is a hash of the source, so that any edit would drop the history.
        vars(function).update(pretty_name=name, unit=unit, version="1")
        return function

    return describe


def _samples(values: Iterable[float]) -> dict[str, Any]:
    """The form of asv's own timings, for which it draws error bars and tests significance."""
    return {"samples": list(values), "number": 1}


class Kernels:
    # The page opens on the first eight lines, which in this order cover every backend.
    params = (list(BACKENDS), list(WORKLOADS), list(SIZES))
    param_names = ("backend", "kernel", "size")

    def setup(self, folder: str, backend: str, kernel: str, size: str) -> None:
        runs = measured(Path(folder), kernel, backend)
        if size not in runs:
            raise NotImplementedError
        self.run = runs[size]

    @_figure("Wall time", "seconds")
    def track_wall_time(self, *parameters: str) -> dict[str, Any]:
        return _samples(self.run["wall_s"])

    @_figure("CPU time of all processes", "seconds")
    def track_cpu_time(self, *parameters: str) -> dict[str, Any]:
        return _samples(self.run["cpu_s"])

    @_figure("Peak memory of all processes", "bytes")
    def track_peak_memory(self, *parameters: str) -> int:
        return int(max(self.run["peak_memory_bytes"]))

    @_figure("Throughput, as seconds for a GB of input", "seconds")
    def track_inverse_throughput(self, *parameters: str) -> dict[str, Any]:
        """Upside down, because asv takes every rise for a regression."""
        return _samples(wall_s * 1e9 / self.run["input_bytes"] for wall_s in self.run["wall_s"])


class StartUp:
    params = (["dask", "spark"],)
    param_names = ("backend",)

    def setup(self, folder: str, backend: str) -> None:
        every_run = (run for kernel in WORKLOADS for run in measured(Path(folder), kernel, backend).values())
        if (first := next(every_run, None)) is None:
            raise NotImplementedError
        self.run = first

    @_figure("Start-up time", "seconds")
    def track_start_up(self, *parameters: str) -> float:
        return float(self.run["startup_s"])
