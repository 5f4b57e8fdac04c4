"""Who can be compared, how each is set up, and what becomes of one that fails."""

import gc
import json
import os
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

import perfsuite
from perfsuite.comparison.lineup import Lineup
from perfsuite.comparison.patience import Patience
from tests.comparison import kernels, own_versions
from tests.support import SAMPLES, run_cli


@pytest.fixture
def lines(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("a\nb\nccc\n")
    return path


def own(name):
    return f"mine={own_versions.__file__}:{name}"


def compare_with(name, lines, **options):
    return perfsuite.compare(kernels.Lengths, lines, "serial", repeat=1, workers=1, also=own(name), **options)


def settings_of(run):
    return {setting["name"]: setting["value"] for setting in run["changed_settings"]}


@pytest.mark.slow
def test_own_functions_get_the_files_that_the_kernel_reads(lines):
    (lines.parent / "more.txt").write_text("dddd\n")
    (lines.parent / "_SUCCESS").write_text("no data\n")
    also = {"pool": f"{own_versions.__file__}:pooled", "lambda": lambda paths: own_versions.plain(paths)}
    document = perfsuite.compare(kernels.Lengths, lines.parent, "serial", repeat=1, also=also).to_dict()
    assert document["equal"]
    assert [run["label"] for run in document["runs"]] == ["serial", "pool", "lambda"]
    assert [run["core_time_s"] is None for run in document["runs"]] == [False, True, True]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["on_dask", "on_spark"])
def test_an_own_function_gets_a_running_engine(lines, name, spark_available):
    document = compare_with(name, lines).to_dict()
    mine = document["runs"][1]
    assert document["equal"]
    assert mine["startup_s"] > 0.2
    assert mine["task_metrics"]["numtasks"] >= 1
    assert "spark.driver.extraJavaOptions" not in settings_of(mine)  # it would slow their DataFrames


def test_a_wrong_answer_gets_no_verdict(lines):
    document = compare_with("wrong", lines).to_dict()
    assert (document["equal"], document["verdicts"]) == (False, [])
    assert document["difference"] == {"path": ["3"], "labels": ["serial", "mine"], "values": ["1", "2"]}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("raises", r"(?s)^mine raised KeyError: 'absent'.*return \{\}\[\"absent\"\]$"),
        ("dies", "^the driver of mine ended with status 9"),
        pytest.param("hangs", "^mine seems to hang: it gave no answer in 3", marks=pytest.mark.slow),
    ],
)
def test_a_contender_that_fails_is_named_and_leaves_no_process(lines, name, message):
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(perfsuite.PerfsuiteError, match=message):
        compare_with(name, lines, timeout=3 if name == "hangs" else None)
    assert set(psutil.Process().children(recursive=True)) <= before
    pids = set(map(int, lines.with_suffix(".pids").read_text().split()))
    states = {process.info["status"] for process in psutil.process_iter(["status"]) if process.pid in pids}
    assert len(pids) == 2
    assert not states & {psutil.STATUS_SLEEPING}


def test_a_result_that_is_no_data_is_blamed_on_its_contender(lines):
    with pytest.raises(perfsuite.KernelError, match=r"^mine: .*JSON cannot hold"):
        compare_with("unwritable", lines)


def test_patience_grows_with_the_slowest_run_on_that_input_or_else_with_its_size():
    small, large, new = ((("a", size_bytes),) for size_bytes in (1000, 10**9, 10**7))
    patience = Patience()
    patience.note(small, 0.1)
    patience.note(large, 100)
    assert [patience.limit_s(splits) for splits in (small, large, new)] == [120, 3000, 700]
    assert Patience(time_limit_s=20).limit_s(new) == 130
    assert Patience(timeout_s=5).limit_s(new) == 5


@pytest.mark.slow
def test_a_hang_in_the_very_first_run_is_caught_without_a_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr("perfsuite.comparison.patience._LEAST_S", 2.0)
    (path := tmp_path / "input.txt").write_text(f"{tmp_path / 'sign'}\n")
    with pytest.raises(perfsuite.EngineError, match=r"^serial seems to hang"):
        perfsuite.compare(kernels.Hangs, path, "serial,serial", time_limit=1)


@pytest.mark.slow
def test_a_client_of_the_users_is_not_counted_as_launched_again(lines, dask_client):
    result = perfsuite.compare(kernels.Lengths, lines, [dask_client, "serial"], time_limit=0.1)
    assert [run["is_relaunched"] for run in result.to_dict()["runs"]] == [False, True]


@pytest.mark.slow
def test_peers_and_own_functions_are_checked_on_the_transition_sums():
    also = {"command": lambda paths: perfsuite.transitions(paths, "serial").to_dict()}
    result = perfsuite.compare("transitions", SAMPLES / "borg", "serial,duckdb,polars", repeat=1, also=also)
    runs = result.to_dict()["runs"]
    assert result.equal
    assert len({run["answer_sha256"] for run in runs}) == 1
    assert f"duckdb {runs[1]['versions']['duckdb']}" in str(result)


def test_a_peer_that_is_not_installed_is_named_before_anything_starts(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(perfsuite.EngineError, match=r"(?s)polars, which is not installed.*\[bench\]"):
        perfsuite.compare("transitions", SAMPLES / "borg", "spark,polars")


def dask_as_it_runs(paths, client):
    import dask.config

    keys = ("distributed.worker.profile.enabled", "distributed.worker.memory.pause")
    [worker] = client.scheduler_info()["workers"].values()
    [on_worker] = client.run(lambda: list(map(dask.config.get, keys))).values()
    Path(paths[0]).with_suffix(".seen").write_text(json.dumps([worker["host"], *on_worker]))
    return own_versions.plain(paths)


def spark_as_it_runs(paths, spark):
    listening = {
        connection.laddr.ip.removeprefix("::ffff:")
        for process in psutil.Process().children(recursive=True)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    seen = [*listening, spark.conf.get("spark.sql.shuffle.partitions"), bool(spark.sparkContext.uiWebUrl)]
    Path(paths[0]).with_suffix(".seen").write_text(json.dumps(seen))
    return own_versions.plain(paths)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "stock", "seen"),
    [
        (dask_as_it_runs, False, ["127.0.0.1", False, False]),
        (dask_as_it_runs, True, ["127.0.0.1", True, 0.8]),
        (spark_as_it_runs, True, ["127.0.0.1", "200", True]),
    ],
)
def test_stock_engines_have_their_defaults_and_stay_on_loopback(
    lines, function, stock, seen, spark_available
):
    also = {"mine": function}
    result = perfsuite.compare(kernels.Lengths, lines, "serial", repeat=1, workers=1, also=also, stock=stock)
    assert json.loads(lines.with_suffix(".seen").read_text()) == seen
    kinds = {setting["kind"] for setting in result.to_dict()["runs"][1]["changed_settings"]}
    assert kinds == {"size", "loopback", "cleanup", "python"} | (set() if stock else {"tuning"})
    assert "mine, loopback only: " in str(result)
    assert "GIL" not in str(result) and "Dask's scheduler delay" not in str(result)


def test_every_setting_of_our_running_spark_is_listed(spark_context):
    from perfsuite.comparison.ways import changed_settings

    [entrant] = Lineup.of("spark", 2, None, "2GiB").options(2)
    listed = {setting.name: setting.value for setting in changed_settings(entrant)}
    actual = dict(spark_context.getConf().getAll())
    task = spark_context.parallelize([0], 1)
    actual["PYSPARK_PYTHON"] = task.map(lambda _: sys.executable).first()
    actual["SPARK_LOCAL_IP"] = task.map(lambda _: os.environ["SPARK_LOCAL_IP"]).first()
    for name in listed.keys() - {"spark.local.dir", "gc.threshold0"}:
        assert actual[name].endswith(listed[name])  # Spark puts flags of its own before ours
    assert "-XX:TieredStopAtLevel=1" in listed["spark.driver.extraJavaOptions"]


class TellsItsCollector(perfsuite.Kernel):
    reads = "text"

    def fold(self, records):
        Path(records.source).with_suffix(".seen").write_text(str(gc.get_threshold()[0]))
        return 0

    def merge(self, left, right):
        return 0


def test_the_collectors_threshold_is_listed_as_the_kernel_meets_it(lines):
    result = perfsuite.compare(TellsItsCollector, lines, "serial", repeat=1, stock=True)
    seen = int(lines.with_suffix(".seen").read_text())
    assert settings_of(result.to_dict()["runs"][0]) == {"gc.threshold0": seen}
    assert f"serial, Python: gc.threshold0={seen}" in str(result)


class TellsItsDaskWorker(perfsuite.Kernel):
    reads = "text"

    def fold(self, records):
        import dask.config
        from distributed import get_worker

        worker = get_worker()
        spill = dask.config.get("distributed.worker.memory.spill")
        seen = [worker.state.nthreads, worker.memory_manager.memory_limit, spill, sys.prefix]
        Path(records.source).with_suffix(".seen").write_text(json.dumps(seen))
        return 0

    def merge(self, left, right):
        return 0


@pytest.mark.slow
def test_a_variant_reaches_the_workers_of_another_environment(lines, tmp_path):
    other = tmp_path / "other"
    venv.create(other, symlinks=True)
    variant = f"dask[threads=2,memory=500MB, distributed.worker.memory.spill=0.8,python={other}/bin/python]"
    with pytest.raises(perfsuite.EngineError, match="distributed, not installed in that environment"):
        perfsuite.compare(TellsItsDaskWorker, lines, variant)

    [packages] = other.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    result = perfsuite.compare(TellsItsDaskWorker, lines, variant, repeat=1, workers=2)
    [run] = result.to_dict()["runs"]
    assert "waits for the GIL" in str(result) and "Dask's scheduler delay" in str(result)
    assert json.loads(lines.with_suffix(".seen").read_text()) == [2, 10**9, 0.8, str(other)]
    assert (run["label"], run["workers"], settings_of(run)["n_workers"]) == (variant, 2, 1)


def test_commas_inside_brackets_stay_with_their_variant():
    lineup = Lineup.of("dask, spark[spark.jars=a.jar,b.jar,spark.x=-Da=1],serial", 1, None, None)
    assert lineup.names == ["dask", "spark[spark.jars=a.jar,b.jar,spark.x=-Da=1]", "serial"]
    assert lineup.entrants[1].tuning.given == (("spark.jars", "a.jar,b.jar"), ("spark.x", "-Da=1"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engines": "duckdb"}, "duckdb can do only the job of transitions"),
        ({"engines": "dask[threads=0]"}, "'threads=0' is no setting"),
        ({"engines": "dask[distributed.worker.memory.spil=1]"}, "is no setting"),
        ({"engines": "spark[threads=2]"}, "is no setting"),
        ({"engines": "dask[threads=2"}, "there is no engine"),
        ({"engines": "dask[memory=lots]"}, "is no size"),
        ({"engines": "dask[python=/no/such/python]"}, "is no program"),
        ({"engines": "dask[python=true]"}, "does not run as Python"),
        ({"engines": "spark[spark.master=local]"}, "cannot be changed"),
        ({"engines": "dask[threads=2]", "address": "tcp://127.0.0.1:1"}, "cannot change the workers"),
        ({"also": "job.py:count"}, "does not name both"),
        ({"also": "mine=absent.py:count"}, "the function's file absent.py does not exist"),
        ({"also": own("absent")}, "(?s)has no function absent.*lengths_in"),
        ({"also": own("needs_more")}, "cannot be called with a list of paths"),
        ({"also": [own("plain"), own("wrong")]}, "two contenders are called mine"),
        ({"timeout": "soon"}, "no length of time"),
    ],
)
def test_a_bad_contender_is_refused_before_any_starts(lines, options, message):
    with pytest.raises(perfsuite.InputError, match=message):
        perfsuite.compare(kernels.Lengths, lines, **options)


@pytest.mark.slow
def test_the_command_line_takes_them_all(lines):
    command = ["compare", "tests.comparison.kernels:Load", lines, "--engines", "serial[memory=500MB]"]
    options = ["--also", own("plain"), "--set", "burnt_s=0.05", "--stock", "--profile", "--timeout", "1m"]
    document = json.loads(run_cli(*command, *options, "--repeat", 1, "--format", "json").stdout)
    assert document["runs"][0]["wall_s"][0] >= 0.05
    assert document["settings"]["stock"]
    # On a shared core, the loop's other line comes first: it waits for its turn when it reads the clock.
    assert "sum(range(10_000))" in [line["source"] for line in document["hot_lines"][:2]]
