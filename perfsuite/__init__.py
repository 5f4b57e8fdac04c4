"""Exact analyses of cluster traces and logs on Dask and Spark, and a fair comparison of the two."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from perfsuite.errors import EngineError, InputError, KernelError, PerfsuiteError
from perfsuite.kernel import GroupedKernel, Kernel
from perfsuite.version import VERSION

if TYPE_CHECKING:
    from perfsuite.api.compare import compare
    from perfsuite.api.diff import diff
    from perfsuite.api.jobs import jobs
    from perfsuite.api.measure import last_measurement, measure
    from perfsuite.api.measure_performance import measure_performance
    from perfsuite.api.metrics import metrics
    from perfsuite.api.run import run
    from perfsuite.api.spark_with_metrics import spark_with_metrics
    from perfsuite.api.stats import stats
    from perfsuite.api.transitions import transitions
    from perfsuite.kernels.summary import Summary
    from perfsuite.results.comparison import Comparison
    from perfsuite.results.diff import Diff
    from perfsuite.results.jobs import Jobs
    from perfsuite.results.measurement import Measurement
    from perfsuite.results.metrics import Metrics
    from perfsuite.results.stats import Stats
    from perfsuite.results.transitions import Transitions

__version__ = VERSION

__all__ = [
    "Comparison",
    "Diff",
    "EngineError",
    "GroupedKernel",
    "InputError",
    "Jobs",
    "Kernel",
    "KernelError",
    "Measurement",
    "Metrics",
    "PerfsuiteError",
    "Stats",
    "Summary",
    "Transitions",
    "compare",
    "diff",
    "jobs",
    "last_measurement",
    "measure",
    "measure_performance",
    "metrics",
    "run",
    "spark_with_metrics",
    "stats",
    "transitions",
]

# Loaded on first use, so that `--help` and every worker's import stay quick.
_LAZY_MODULES = {
    "Comparison": "perfsuite.results.comparison",
    "Diff": "perfsuite.results.diff",
    "Jobs": "perfsuite.results.jobs",
    "Measurement": "perfsuite.results.measurement",
    "Metrics": "perfsuite.results.metrics",
    "Stats": "perfsuite.results.stats",
    "Summary": "perfsuite.kernels.summary",
    "Transitions": "perfsuite.results.transitions",
    "compare": "perfsuite.api.compare",
    "diff": "perfsuite.api.diff",
    "jobs": "perfsuite.api.jobs",
    "last_measurement": "perfsuite.api.measure",
    "measure": "perfsuite.api.measure",
    "measure_performance": "perfsuite.api.measure_performance",
    "metrics": "perfsuite.api.metrics",
    "run": "perfsuite.api.run",
    "spark_with_metrics": "perfsuite.api.spark_with_metrics",
    "stats": "perfsuite.api.stats",
    "transitions": "perfsuite.api.transitions",
    "load_ipython_extension": "perfsuite.magics",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module 'perfsuite' has no attribute {name!r}")
    return getattr(import_module(_LAZY_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
