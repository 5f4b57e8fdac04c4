"""A new version of Dask, Spark or Python gets a fallback or a clear message, wherever we use its insides."""

import ast
import multiprocessing.spawn
import re
from types import SimpleNamespace

import pytest

import perfsuite
from perfsuite.engines import dask_cluster
from perfsuite.engines.private_names import private_names
from perfsuite.engines.spark_context import running_context
from tests.support import ROOT, SAMPLES

LIBRARIES = ("dask", "distributed", "pyspark", "py4j", "multiprocessing")
DOCUMENTED_MODULES = {
    *LIBRARIES,
    *("dask.bag", "dask.config", "dask.dataframe", "dask.delayed", "dask.bytes", "dask.utils"),
    *("pyspark.sql", "pyspark.sql.types", "pyspark.sql.functions", "py4j.protocol"),
}
# Dask hands these objects out, but promises nothing of what is in them.
DASK_SERVERS = {"worker", "scheduler", "nanny", "_worker", "_scheduler", "dask_worker", "dask_scheduler"}
MULTIPROCESSING_INSIDES = {"spawn", "resource_tracker", "forkserver", "util", "process", "reduction"}
NAMED_TUPLES_OWN = {"_asdict", "_fields", "_make", "_replace", "_field_defaults"}
CATCHES_A_CHANGE = {"CHANGED", "AttributeError", "Exception"}

GUARDED_BY_CALLER = {
    "measuring/probes/dask_plugins.py": {
        "<module>",  # imported under `private_names`
        *("report", "scheduler_report", "worker_report", "worker_holdings"),  # their errors reach the driver
    }
}


def names_in(node):
    return {getattr(one, "id", None) or getattr(one, "attr", None) for one in ast.walk(node)}


def own_names(trees):
    """Every name that perfsuite itself gives to a function, a field or an attribute."""
    names = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.update([node.attr] if ast.unparse(node.value) in ("self", "cls") else [])
    return names


def is_private(node, ours, uses_dask):
    if isinstance(node, ast.Import | ast.ImportFrom):
        modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
        theirs = [module for module in modules if module.partition(".")[0] in LIBRARIES]
        has_underscore = any(alias.name.startswith("_") for alias in node.names)
        return any(has_underscore or module not in DOCUMENTED_MODULES for module in theirs)
    if not isinstance(node, ast.Attribute):
        return False
    if node.attr.startswith("_") and not node.attr.endswith("__"):
        return node.attr not in ours and node.attr not in NAMED_TUPLES_OWN
    owner = getattr(node.value, "id", None) or getattr(node.value, "attr", None)
    is_of_server = uses_dask and owner in DASK_SERVERS
    return is_of_server or (
        ast.unparse(node.value) == "multiprocessing" and node.attr in MULTIPROCESSING_INSIDES
    )


def guarded_children(node):
    if isinstance(node, ast.With):
        for manager in (names_in(item.context_expr) for item in node.items):
            if manager & {"private_names", "_guard"} or (
                "suppress" in manager and manager & CATCHES_A_CHANGE
            ):
                return node.body
    elif isinstance(node, ast.Try):
        if any(handler.type and names_in(handler.type) & CATCHES_A_CHANGE for handler in node.handlers):
            return node.body
    elif isinstance(node, ast.FunctionDef) and any(
        "private_names" in names_in(d) for d in node.decorator_list
    ):
        return node.body
    return []


def unguarded_nodes(node, function="<module>"):
    """Each with the outermost function that it is in."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and function == "<module>":
        function = node.name
    yield node, function
    guarded = guarded_children(node)
    for child in ast.iter_child_nodes(node):
        if child not in guarded:
            yield from unguarded_nodes(child, function)


def unguarded_uses(sources):
    trees = {name: ast.parse(source) for name, source in sources.items()}
    ours = own_names(trees.values())
    for name, tree in trees.items():
        nodes, uses_dask = list(unguarded_nodes(tree)), "distributed" in sources[name]
        excused = GUARDED_BY_CALLER.get(name, set())
        for node, function in nodes:
            if is_private(node, ours, uses_dask) and not is_covered(function, nodes, excused):
                yield f"{name}:{node.lineno}: {ast.unparse(node)}"


def is_covered(function, nodes, excused):
    """A module's private function is, if each mention of it is."""
    if function in excused or not function.startswith("_") or function.startswith("__"):
        return function in excused
    callers = {
        caller
        for node, caller in nodes
        if function in (getattr(node, "id", None), getattr(node, "attr", None)) and caller != function
    }
    return all(is_covered(caller, nodes, excused) for caller in callers)


@pytest.mark.slow
def test_every_use_of_a_private_name_is_guarded():
    package = ROOT / "perfsuite"
    sources = {path.relative_to(package).as_posix(): path.read_text() for path in package.rglob("*.py")}
    assert list(unguarded_uses(sources)) == []


@pytest.mark.parametrize(
    ("source", "is_found"),
    [
        ("context._jsc.sc()", True),
        ("SparkContext._gateway = None", True),
        ("from dask.bag.core import groupby_tasks", True),
        ("from pyspark import _NoValue", True),
        ("import multiprocessing.spawn", True),
        ("import distributed\ndef setup(worker): worker.state", True),
        ("def _ask(c): c._jvm\ndef ask(c): _ask(c)", True),
        ("try: c._jvm\nexcept OSError: pass", True),
        ("try: pass\nexcept CHANGED: c._jvm", True),
        ("try: c._jvm\nexcept CHANGED: pass", False),
        ("with private_names('pyspark', 'to ask'): c._jvm", False),
        ("def _ask(c): c._jvm\ndef ask(c):\n with suppress(*CHANGED): _ask(c)", False),
        ("class Ours:\n def add(self, other): self._count = other._count", False),
    ],
)
def test_the_search_finds_what_is_unguarded(source, is_found):
    assert bool(list(unguarded_uses({"planted.py": source}))) == is_found


def test_a_name_that_left_the_jvm_is_explained_but_an_error_in_java_is_not(spark_context):
    from py4j.protocol import Py4JJavaError

    with (
        pytest.raises(
            perfsuite.EngineError, match=r"pyspark \d\S+ has changed what perfsuite needs to count"
        ),
        private_names("pyspark", "to count"),
    ):
        spark_context._jsc.sc().noSuchMethod()
    with pytest.raises(Py4JJavaError), private_names("pyspark", "to count"):
        spark_context._jvm.java.lang.Integer.parseInt("many")


def test_measuring_a_changed_spark_names_pyspark(spark_context, monkeypatch):
    monkeypatch.setattr(spark_context, "_jvm", SimpleNamespace())
    with (
        pytest.raises(perfsuite.EngineError, match=r"pyspark \S+ has changed"),
        perfsuite.measure(spark_context),
    ):
        pass


def test_the_running_spark_is_found_by_its_session(spark_context, monkeypatch):
    session = SimpleNamespace(sparkContext=spark_context)
    monkeypatch.delattr("pyspark.SparkContext._active_spark_context")
    monkeypatch.setattr("pyspark.sql.SparkSession.getActiveSession", lambda: session)
    assert running_context() is spark_context


def test_the_shuffle_falls_back_on_a_bags_own(dask_client, monkeypatch):
    from dask.bag import core

    real = core.groupby_tasks
    monkeypatch.setattr(core, "groupby_tasks", lambda bag, key, max_branch=None: real(bag, key))
    answer = perfsuite.transitions(SAMPLES / "borg", engine=dask_client).to_dict()
    assert answer == perfsuite.transitions(SAMPLES / "borg").to_dict()


def test_workers_start_without_the_hook_in_multiprocessing(monkeypatch):
    monkeypatch.delattr(multiprocessing.spawn, "get_preparation_data")
    with dask_cluster._workers_skip_main_module():
        assert not hasattr(multiprocessing.spawn, "get_preparation_data")


def test_tasks_still_run_on_a_changed_worker_and_the_result_says_so(dask_client):
    def move_state(dask_worker):
        for plugin in dask_worker.plugins.values():
            if type(plugin).__name__ == "WorkerRecorder":
                plugin._worker = object()

    with perfsuite.measure(dask_client) as measurement:
        dask_client.run(move_state)
        assert dask_client.submit(abs, -7, pure=False).result() == 7
    (unseen,) = measurement.to_dict()["unseen"]
    assert re.match(r"This version of Dask has changed.*has no attribute '(state|memory_manager)'", unseen)
