import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from itertools import product
from pathlib import Path

import pytest

from benchmarks.suite import inputs, measuring, program
from benchmarks.suite.workloads import WORKLOADS
from perfsuite.tracking.running.program import Broken
from perfsuite.tracking.session import Session
from tests.asv.page import chromium_page, served, use_npm_copies
from tests.support import CORPUS, ROOT, corpus, need, run_cli
from tests.tracking.repository import Repository

FIGURES = ("wall_time", "cpu_time", "peak_memory", "inverse_throughput")


@pytest.fixture(scope="module")
def project(tmp_path_factory, spark_available):
    """A repository of one commit, with published results for a sample of a real trace."""
    need(importlib.util.find_spec("asv"), "asv")
    folder = tmp_path_factory.mktemp("asv")
    shutil.copy(ROOT / "asv.conf.json", folder)
    shutil.copytree(ROOT / "benchmarks" / "suite", folder / "benchmarks" / "suite")
    (folder / "data" / "spark-logs").mkdir(parents=True)
    run_cli("sample", corpus("borg", "2019-sample-jsonl"), "-o", folder / "data" / "borg", "--fraction", 0.5)
    # asv keeps the machine's description in the home folder.
    environment = os.environ | {"HOME": str(folder), "PERFSUITE_DATA": "data", "PERFSUITE_TRIALS": "1"}

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    run("git", "init", "--initial-branch=main")
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
        "commit",
        "--allow-empty",
        "-m",
        "One",
    )
    asv, commit = (sys.executable, "-m", "asv"), run("git", "rev-parse", "HEAD")
    run(*asv, "machine", "--yes", "--machine", "test")
    quick = ("--quick", "--show-stderr", "--python=same", "-m", "test", "--set-commit-hash", commit)
    # asv starts a process for each figure, so of those that must be n/a, only one is asked for them all.
    chosen = "wall_time|start_up|'transitions', 'large'|'serial', 'jobs', 'large'"
    printed = run(*asv, "run", *quick, "-b", chosen)
    assert f"No benchmark reads {folder}/data/spark-logs" in " ".join(printed.split())
    run(*asv, "publish")
    return folder


@pytest.mark.slow
def test_quick_mode_measures_a_real_sample_on_serial_dask_and_spark(project):
    [path] = (project / ".asv" / "results" / "test").glob("*-*.json")
    saved = json.loads(path.read_text())
    results, version_column = saved["results"], saved["result_columns"].index("version")
    assert "1" not in {row[version_column] for row in results.values()}  # that of the generated inputs
    for figure in FIGURES:
        values, parameters, *_ = results[f"engines.Kernels.track_{figure}"]
        for value, (_, kernel, size) in zip(values, product(*parameters), strict=True):
            if (kernel, size) == ("'transitions'", "'large'"):
                assert value > 0
            else:
                assert value != value  # NaN is asv's n/a, and null its failure
    assert all(seconds > 0 for seconds in results["engines.StartUp.track_start_up"][0])
    peers = results["engines.Peers.track_wall_time"][0]
    assert [seconds != seconds for seconds in peers] == [True] * 5  # they are opt-in


@pytest.mark.slow
def test_the_verdicts_draw_the_ratio_of_dask_to_spark(project):
    with served(project / ".asv" / "html") as url, chromium_page() as page:
        page.goto(f"{url}verdicts.html")
        assert "Dask's time over Spark's" in page.inner_text("body")


@pytest.mark.slow
def test_the_published_page_draws_serial_dask_and_spark(project):
    site = project / ".asv" / "html"
    use_npm_copies(site)
    with served(site) as url, chromium_page() as page:
        page.goto(url)
        page.get_by_text("Peak memory of all processes").first.click()
        page.wait_for_selector("#main-graph canvas")
        page.wait_for_function("$('#main-graph').data('plot').getData().some(line => line.data.length)")
        drawn = page.evaluate("$('#main-graph').data('plot').getData().flatMap(line => line.data)")
        assert len([point for point in drawn if point[1]]) == 3
        assert page.title() != "airspeed velocity error"


@pytest.mark.slow
def test_an_old_commit_is_built_and_continues_the_lines_of_the_release(tmp_path, spark_available):
    released = CORPUS.parent / "released" / "9821d9e" / "asv"
    need(released.exists(), "the results of the release")
    later = subprocess.run(["git", "rev-list", "9821d9e..HEAD"], cwd=ROOT, capture_output=True, text=True)
    need(later.stdout, "the Git history")
    commit, clone = later.stdout.split()[-1], Repository(tmp_path)
    shutil.copytree(released, clone.root / ".asv" / "results")
    shutil.copytree(ROOT / "benchmarks" / "suite", clone.root / "benchmarks" / "suite")
    conf = json.loads((ROOT / "asv.conf.json").read_text()) | {"repo": str(ROOT), "branches": ["HEAD"]}
    workloads = (ROOT / "benchmarks/suite/workloads.py").read_text().replace("1_000_000", "2_000")
    clone.write({"asv.conf.json": json.dumps(conf), "benchmarks/suite/workloads.py": workloads})
    clone.name_machine({"machine": "released", "os": "Linux", "ram": "24GB"})
    # The libraries at hand spare a download of 600 MB. perfsuite is not among them.
    (libraries := tmp_path / "libraries").mkdir()
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if "perfsuite" not in library.name:
            (libraries / library.name).symlink_to(library)
    clone.environment |= {"ASV_PYTHONPATH": str(libraries), "PERFSUITE_TRIALS": "1"}
    clone.environment["PERFSUITE_SLOW"] = "1"  # which this commit predates
    clone.environment["PYSPARK_PYTHON"] = sys.executable  # which has today's perfsuite

    clone.asv("run", f"{commit}^!", "--show-stderr", "-b", r"wall_time.*'transitions( with peers)?'")
    assert set(clone.results(commit, "engines.Peers.track_wall_time").values()) == {"n/a"}
    [stored, _] = (json.loads(path.read_text()) for path in clone.root.glob(".asv/results/perfsuite/*"))
    assert stored["backends"]["spark"]["answer_version"] is None  # so it was not today's perfsuite that ran
    assert min(stored["backends"]["spark"]["reference_s"]) > 0

    verdicts = clone.publish()
    [graph] = clone.root.glob(".asv/html/graphs/**/machine-released/**/engines.Kernels.track_wall_time.json")
    assert [values[0] > 0 for _, values in json.loads(graph.read_text())] == [True, True]
    flags = [point["flag"] for series in verdicts["series"] for point in series["points"]]
    assert (flags.count("no reference"), len(flags)) == (18, 24)
    assert not verdicts["steps"]


@pytest.fixture
def session(tmp_path, monkeypatch):
    """As under `asv run --python=same`, in a repository of its own."""
    repository = Repository(tmp_path)
    monkeypatch.setenv("PERFSUITE_TRIALS", "1")
    monkeypatch.setenv("PERFSUITE_ASV_SESSION", "")  # so that it is restored
    monkeypatch.delenv("PERFSUITE_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    Session(str(repository.root), str(tmp_path), str(tmp_path), "lent", "", []).export()
    return repository


def measured(kernel, workload, backends=("serial",)):
    [one] = measuring.measure(kernel, kernel, workload._replace(records=400), backends, ["large"])
    return one


@pytest.mark.slow
@pytest.mark.parametrize("kernel", WORKLOADS)
def test_each_kernel_accounts_for_its_generated_records(kernel, session):
    one = measured(kernel, WORKLOADS[kernel])
    assert one.records == 400
    assert len(one.backends["serial"].reference_s) == len(one.backends["serial"].wall_s) == 1


@pytest.mark.slow
def test_the_parquet_input_has_the_events_of_the_json_one(session):
    workloads = [WORKLOADS["transitions"]._replace(generator=kind) for kind in ("borg", "borg-parquet")]
    assert len({measured("transitions", one).backends["serial"].answer_sha256 for one in workloads}) == 1


@pytest.mark.slow
def test_a_wrong_count_fails_the_benchmark(session):
    with pytest.raises(Broken, match="counted 5 records"):
        measured("transitions", WORKLOADS["transitions"]._replace(count=lambda _: 5))


@pytest.mark.slow
def test_a_backend_that_cannot_run_fails_alone_and_another_answer_fails_all(session):
    kernel = (ROOT / "examples" / "evictions.py").read_text()
    session.write(
        {"mine.py": kernel, "moody.py": f"import os\n{kernel}    finish = lambda *_: os.getpid()\n"}
    )
    workload = WORKLOADS["transitions"]._replace(count=None)
    one = measured("mine.py:EvictionRate", workload, ["serial", "duckdb"])
    assert (list(one.backends), list(one.errors)) == (["serial"], ["duckdb"])
    with pytest.raises(Broken, match="the answers differ"):
        measured("moody.py:EvictionRate", workload, ["serial", "serial[memory=1GB]"])


def test_a_command_is_not_applicable_only_before_it_first_came(session, monkeypatch):
    session.commit("Begin", {"README": ""})
    assert not program.has_command("later")
    session.commit("Add it", {"perfsuite/cli/later.py": "pass"})
    with pytest.raises(Broken, match="No such command"):
        program.has_command("later")
    session.write({"perfsuite/__init__.py": "raise ImportError('a slip')"})
    monkeypatch.setenv("PYTHONPATH", str(session.root))
    with pytest.raises(Broken, match="a slip"):
        program.has_command("compare")


def test_what_no_benchmark_reads_of_the_users_data_is_named(session, monkeypatch):
    session.write({f"data/{name}/file": "" for name in ("borg/large", "borg/medium", "toil", "logs", ".git")})
    monkeypatch.setenv("PERFSUITE_DATA", "data")
    assert inputs.unread_data() == [session.root / "data/borg/medium", session.root / "data/logs"]


def test_only_other_bytes_in_the_users_data_give_another_version(session, monkeypatch):
    def suffix_with(files):
        session.write(files)
        return inputs.version_suffix()

    assert suffix_with({"data/borg/events": "one"}) == ""
    monkeypatch.setenv("PERFSUITE_DATA", "data")
    first = inputs.version_suffix()
    assert "" != first == suffix_with({"data/notes": "unread"}) != suffix_with({"data/borg/events": "other"})
