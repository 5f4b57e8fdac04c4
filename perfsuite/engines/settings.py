"""Every setting that we change from an engine's default, with the reason.

Engines start from these lists and a comparison reports them, so the two cannot disagree.
"""

import logging
import math
import os
import sys
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from perfsuite.core.units import MIB
from perfsuite.engines.allowance import default_memory_limit_bytes, memory_quota_bytes
from perfsuite.engines.spark_site import site_defaults

Kind = Literal["tuning", "size", "loopback", "cleanup", "python", "given"]
"""Only tuning goes when an engine runs as stock. What is `given` is the user's own."""

LOOPBACK = "127.0.0.1"
SCRATCH = "a temporary folder"
"""Stands for a path that exists only while the engine runs."""

_JAVA_OPTIONS = "spark.driver.extraJavaOptions"
_LEAST_HEAP_BYTES = 512 * MIB  # Spark refuses less than 450 MiB
_LISTENS_HERE = "servers listen on loopback only"
_LEAVES_NO_FILE = "spilled data is deleted afterwards"
_REPORTED_ONCE = "a failure is reported once, by perfsuite"
_SAME_CORES, _SAME_MEMORY = "the number of workers", "the memory limit"


class Setting(NamedTuple):
    name: str
    value: Any
    kind: Kind
    reason: str


RARE_COLLECTIONS = Setting(
    "gc.threshold0", 200_000, "python", "in a kernel's tasks, the cyclic garbage collector costs much"
)
QUIET_DASK = Setting("logging.distributed", "CRITICAL", "python", f"in the driver, {_REPORTED_ONCE}")


@dataclass(frozen=True)
class Tuning:
    """How a comparison wants an engine started."""

    is_stock: bool = False
    runs_dataframes: bool = False
    """The engine's own operators do the work, and not kernels."""
    threads: int = 1
    """In each Dask worker process."""
    given: tuple[tuple[str, Any], ...] = ()

    def applied(self, ours: Iterable[Setting]) -> list[Setting]:
        settings = {s.name: s for s in ours if not (self.is_stock and s.kind == "tuning")}
        settings |= {name: Setting(name, value, "given", "you set it") for name, value in self.given}
        return list(settings.values())


def values_of(settings: Iterable[Setting], scratch: str = "") -> dict[str, Any]:
    return {setting.name: scratch if setting.value is SCRATCH else setting.value for setting in settings}


def local_dask_settings(workers: int, memory_limit_bytes: int | None, tuning: Tuning) -> list[Setting]:
    """A name with a dot or a hyphen is a key of Dask's configuration. The rest are LocalCluster's."""
    processes = math.ceil(workers / tuning.threads)
    unseen = "it costs CPU time, and only the dashboard shows it"
    ours = [
        Setting("n_workers", processes, "size", _SAME_CORES),
        Setting("threads_per_worker", tuning.threads, "size", _SAME_CORES),
        Setting("host", LOOPBACK, "loopback", _LISTENS_HERE),
        # None would still serve HTTP, on a fixed port.
        Setting("dashboard_address", f"{LOOPBACK}:0", "loopback", _LISTENS_HERE),
        Setting("temporary-directory", SCRATCH, "cleanup", _LEAVES_NO_FILE),
        Setting("preload", "perfsuite.engines.dask_worker", "cleanup", "workers leave Ctrl-C to the driver"),
        Setting("silence_logs", logging.CRITICAL, "tuning", _REPORTED_ONCE),
        Setting("scheduler_kwargs", {"dashboard": False}, "tuning", "nobody looks at the dashboard"),
        Setting("distributed.worker.profile.enabled", False, "tuning", unseen),
        Setting("distributed.admin.system-monitor.gil.enabled", False, "tuning", unseen),
        Setting("distributed.worker.memory.pause", False, "tuning", "a paused worker can hang a run"),
    ]
    if memory_limit_bytes:
        ours.insert(
            2, Setting("memory_limit", memory_limit_bytes * workers // processes, "size", _SAME_MEMORY)
        )
    elif quota_bytes := memory_quota_bytes():
        ours.insert(2, Setting("memory_limit", quota_bytes // processes, "size", "a share of the cgroup's"))
    if not tuning.runs_dataframes:
        room = "spilling early leaves room to fold"
        ours.append(Setting("distributed.worker.memory.target", 0.4, "tuning", room))
        ours.append(Setting("distributed.worker.memory.spill", 0.55, "tuning", room))
    return tuning.applied(ours)


def local_spark_settings(workers: int, memory_limit_bytes: int | None, tuning: Tuning) -> list[Setting]:
    master = Setting("spark.master", f"local[{workers}]", "size", _SAME_CORES)
    if not tuning.is_stock:
        retried = f"{_SAME_CORES}, and three tries of a task whose Python worker dies"
        master = Setting("spark.master", f"local[{workers},3]", "tuning", retried)
    limit_bytes = workers * (memory_limit_bytes or default_memory_limit_bytes(workers))
    ours = [
        master,
        _heap("spark.driver.memory", limit_bytes, tuning),
        Setting("spark.driver.host", LOOPBACK, "loopback", _LISTENS_HERE),
        Setting("spark.driver.bindAddress", LOOPBACK, "loopback", _LISTENS_HERE),
        Setting("spark.local.dir", SCRATCH, "cleanup", _LEAVES_NO_FILE),
        Setting("spark.driver.maxResultSize", "0", "tuning", "a state may be large"),
        *_any_spark_settings(),
    ]
    if tuning.runs_dataframes:
        few = "the default of 200 suits a cluster"
        ours.append(Setting("spark.sql.shuffle.partitions", str(4 * workers), "tuning", few))
    else:
        # This makes the serial collector the default. To name it would stop a JVM that is given another.
        flags = "-XX:TieredStopAtLevel=1 -XX:+IgnoreUnrecognizedVMOptions -XX:+NeverActAsServerClassMachine"
        lean = "moving bytes never repays the optimising compiler or a parallel collector"
        ours.append(Setting(_JAVA_OPTIONS, flags, "tuning", lean))
    needed = {master.name, _JAVA_OPTIONS} | ({"spark.driver.memory"} if memory_limit_bytes else set())
    return tuning.applied(_unless_site_sets(ours, needed))


def spark_cluster_settings(
    workers: int | None, memory_limit_bytes: int | None, tuning: Tuning
) -> list[Setting]:
    ours = [Setting("spark.cores.max", str(workers), "size", _SAME_CORES)] if workers else []
    if memory_limit_bytes:
        ours.append(_heap("spark.executor.memory", memory_limit_bytes, tuning))
    return tuning.applied([*ours, *_unless_site_sets(_any_spark_settings())])


def spark_environment(address: str | None) -> list[Setting]:
    """Environment variables of a JVM that we launch, but for those that the user has set otherwise."""
    ours = [Setting("PYSPARK_PYTHON", sys.executable, "python", "workers need the driver's packages")]
    if not address or is_loopback(address):
        ours.append(Setting("SPARK_LOCAL_IP", LOOPBACK, "loopback", _LISTENS_HERE))
    return [setting for setting in ours if os.environ.get(setting.name, setting.value) == setting.value]


def is_loopback(address: str) -> bool:
    return address.startswith(("local", "spark://127.", "spark://localhost:"))


def spark_values(settings: Sequence[Setting], scratch: str = "") -> dict[str, str]:
    """What to start Spark with. The site's JVM options follow ours, so that they win."""
    values = values_of(settings, scratch)
    if any(setting.name == _JAVA_OPTIONS and setting.kind == "tuning" for setting in settings):
        values[_JAVA_OPTIONS] = f"{values[_JAVA_OPTIONS]} {site_defaults().get(_JAVA_OPTIONS, '')}".strip()
    return values


def duckdb_settings(workers: int, memory_limit_bytes: int, tuning: Tuning) -> list[Setting]:
    return tuning.applied(
        [
            Setting("threads", workers, "size", _SAME_CORES),
            Setting("memory_limit", f"{workers * memory_limit_bytes // MIB}MiB", "size", _SAME_MEMORY),
            Setting("temp_directory", SCRATCH, "cleanup", _LEAVES_NO_FILE),
            Setting("preserve_insertion_order", False, "tuning", "the query sorts for itself"),
        ]
    )


def polars_settings(workers: int) -> list[Setting]:
    """Environment variables. Polars has no limit on memory."""
    return [Setting("POLARS_MAX_THREADS", str(workers), "size", _SAME_CORES)]


def _heap(name: str, limit_bytes: int, tuning: Tuning) -> Setting:
    if tuning.runs_dataframes:
        heap_bytes, reason = limit_bytes, _SAME_MEMORY
    else:
        heap_bytes, reason = limit_bytes // 2, f"half of {_SAME_MEMORY}, as kernels run in Python"
    return Setting(name, f"{max(heap_bytes, _LEAST_HEAP_BYTES) // MIB}m", "size", reason)


def _unless_site_sets(ours: Iterable[Setting], needed: Container[str] = ()) -> list[Setting]:
    site = site_defaults()
    return [s for s in ours if s.name not in site or s.name in needed or s.kind == "loopback"]


def _any_spark_settings() -> list[Setting]:
    return [
        Setting("spark.ui.enabled", "false", "tuning", "nobody looks at the web pages"),
        Setting("spark.ui.showConsoleProgress", "false", "tuning", "perfsuite draws its own bar"),
    ]
