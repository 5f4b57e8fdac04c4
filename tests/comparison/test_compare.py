import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from statistics import median

import psutil
import pytest

import perfsuite
from tests.comparison import kernels
from tests.support import perfsuite_command, run_cli

MB = 10**6
ANSWER_SHA256 = hashlib.sha256(b'{"1": 2, "3": 1}').hexdigest()


@pytest.fixture
def lines(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("a\nb\nccc\n")
    return path


def kernel_named(name):
    return f"{kernels.__file__}:{name}"


@pytest.mark.timed
def test_all_three_engines_are_measured_over_their_own_processes_on_dask_and_spark(lines, spark_available):
    before = set(psutil.Process().children(recursive=True))
    kernel = kernels.Load(burnt_s=0.4, held_bytes=200 * MB)
    result = perfsuite.compare(kernel, lines, "serial,dask,spark", repeat=2, workers=1)
    assert set(psutil.Process().children(recursive=True)) <= before

    document = result.to_dict()
    serial, dask, spark = document["runs"]
    assert document["equal"]
    assert len(document["verdicts"]) == 3
    for run in document["runs"]:
        assert (run["workers"], run["input_bytes"], run["answer_sha256"]) == (1, 8, ANSWER_SHA256)
        assert len(run["wall_s"]) == 2
        assert min(run["cpu_s"]) > 0.37
        assert min(run["peak_memory_bytes"]) > 200 * MB
    # Dask's and Spark's processes were alive beside it.
    assert max(serial["peak_memory_bytes"]) < 280 * MB
    assert median(serial["cpu_s"]) == pytest.approx(0.4, rel=0.15)
    assert serial["task_metrics"] is None
    assert dask["task_metrics"]["executorRunTime"] >= 390 <= spark["task_metrics"]["executorRunTime"]
    assert dask["task_metrics"]["jvmGCTime"] is None
    assert spark["task_metrics"]["jvmGCTime"] >= 0
    assert "Running, summed over tasks" in str(result)
    assert {"perfsuite", "python", "dask", "pyspark"} <= document["versions"].keys()


@pytest.mark.timed
def test_a_running_engine_is_borrowed_and_left_running(lines, engine):
    kernel = kernels.Load(burnt_s=0.3)
    borrowed, serial = perfsuite.compare(kernel, lines, [engine, "serial"], repeat=1).to_dict()["runs"]
    assert borrowed["answer_sha256"] == serial["answer_sha256"] == ANSWER_SHA256
    assert borrowed["cpu_s"][0] > 0.27
    assert perfsuite.run(kernels.Lengths, lines, engine) == {1: 2, 3: 1}


@pytest.mark.timed
def test_the_workers_at_a_dask_address_are_counted(lines, dask_client):
    kernel = kernels.Load(burnt_s=0.5, held_bytes=300 * MB)
    result = perfsuite.compare(kernel, lines, "dask", repeat=1, address=dask_client.scheduler.address)
    [run] = result.to_dict()["runs"]
    assert (run["workers"], run["cores"], run["unseen"]) == (2, None, [])
    assert run["cpu_s"][0] > 0.47
    assert run["peak_memory_bytes"][0] > 400 * MB


@pytest.mark.slow
def test_trials_alternate_after_one_warm_up_each(lines, tmp_path):
    log = tmp_path / "drivers"
    result = perfsuite.compare(kernels.LogsItsDriver(log), lines, ["serial", "serial"], repeat=3)
    drivers = log.read_text().split()
    assert drivers == drivers[:2] * 4
    assert len({*drivers, str(os.getpid())}) == 3
    assert result.to_pandas()["label"].tolist() == ["serial #1", "serial #2"]
    assert result.to_pandas("trials")["trial"].tolist() == [1, 2, 3, 1, 2, 3]
    assert len(result.to_pandas("verdicts")) == 1


@pytest.mark.slow
def test_workers_and_inputs_give_curves(lines, tmp_path):
    large = tmp_path / "large.txt"
    large.write_text("abc\n" * 100)
    result = perfsuite.compare(kernels.Lengths, [large, lines], "serial", repeat=1, workers="2,1", each=True)
    runs = result.to_dict()["runs"]
    assert [run["input_bytes"] for run in runs] == [8, 400, 8, 400]
    assert len({run["label"] for run in runs}) == 4
    assert "Speed-up" in str(result)
    if sys.platform == "linux":
        assert runs[0]["cores"] == 1


@pytest.mark.slow
def test_an_engine_named_twice_is_two_contenders_in_every_table_and_curve(lines, tmp_path):
    large = tmp_path / "large.txt"
    large.write_text("abc\n" * 100)
    result = perfsuite.compare(kernels.Lengths, [large, lines], "serial,serial", repeat=1, each=True)
    tables = {section.title: section.table for section in result._view().sections}
    assert [row[0] for row in tables["Scaling"].rows] == ["serial #1"] * 2 + ["serial #2"] * 2
    assert [row[0] for row in tables["Where the time goes"].rows] == [
        f"serial #{number} ({large})" for number in (1, 2)
    ]
    assert "serial and serial" not in str(result)
    [scaling] = (figure for figure in result._figures() if figure.title == "Scaling")
    assert list(scaling.legend) == ["serial #1", "serial #2"]


def test_different_answers_give_no_winner_and_status_1(lines):
    command = ["compare", kernel_named("TellsItsDriver"), lines, "--engines", "serial,serial", "--repeat", 2]
    done = run_cli(*command, "--tolerance", 0, "--format", "json", status=1)
    document = json.loads(done.stdout)
    assert (document["equal"], document["verdicts"]) == (False, [])
    assert document["difference"]["path"] == ["driver", 0]
    assert 'The first difference is at result["driver"][0]' in done.stderr
    assert "The answers are equal." in run_cli(*command, "--tolerance", "1e-6").stdout


def test_the_answer_of_every_trial_is_checked(lines, tmp_path):
    result = perfsuite.compare(kernels.ChangesInTheThirdRun(tmp_path / "log"), lines, "serial")
    assert not result.passed
    assert result.to_dict()["difference"]["labels"] == ["serial", "serial, trial 2"]


@pytest.mark.slow
def test_the_gate_catches_a_kernel_that_holds_more(lines, tmp_path):
    old = tmp_path / "old.json"
    perfsuite.compare(kernels.Load(0.1), lines, "serial", repeat=3).save(old)
    file = tmp_path / "hungry.py"
    file.write_text(f"from tests.comparison.kernels import Load\nkernel = Load(0.1, {100 * MB})\n")
    command = ["compare", f"{file}:kernel", lines, "--engines", "serial", "--repeat", 3, "--baseline", old]
    assert "The gate failed: the peak memory of serial rose by" in run_cli(*command, status=1).stdout
    assert "The gate passed" in run_cli(*command, "--fail-over", "5000%").stdout


@pytest.mark.timed
def test_a_busy_machine_is_reported(lines, caplog):
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        for hog in hogs if sys.platform == "linux" else pytest.skip("needs to share one core"):
            os.sched_setaffinity(hog.pid, {min(os.sched_getaffinity(0))})
        result = perfsuite.compare(kernels.Load(0.3), lines, "serial", repeat=2, workers=1)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert result.to_dict()["machine"]["busy"]
    assert "the machine was busy" in caplog.text


def test_the_report_gives_the_first_run_and_says_that_trials_were_cut_short(lines, caplog):
    result = perfsuite.compare(kernels.Lengths, lines, "serial", repeat=50, time_limit=1e-4)
    [run], costs = result.to_dict()["runs"], result._view().sections[0].table
    assert len(run["wall_s"]) == 3
    assert "--time-limit ended the trials after 3 of 50." in caplog.text
    assert (costs.columns[-1].label, costs.rows[0][-1]) == ("Warm-up", run["warm_up_s"])


def test_a_kernels_exception_shows_its_own_line(lines):
    with pytest.raises(perfsuite.KernelError, match=r"(?s)ZeroDivisionError.*return 1 // 0"):
        perfsuite.compare(kernels.Raises, lines, "serial")


def test_a_driver_that_dies_is_reported(lines):
    with pytest.raises(perfsuite.EngineError, match="the driver of serial ended with status 7"):
        perfsuite.compare(kernels.Exits, lines, "serial")


@pytest.mark.slow
def test_an_interrupt_leaves_no_dask_process(tmp_path):
    sign, path = tmp_path / "sign", tmp_path / "input.txt"
    path.write_text(f"{sign}\n")
    command = perfsuite_command("compare", kernel_named("Hangs"), path, "--engines", "dask", "--workers", 1)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as program:
        while not sign.exists() and program.poll() is None:
            time.sleep(0.05)
        tree = psutil.Process(program.pid).children(recursive=True)
        program.send_signal(signal.SIGINT)
        assert "Traceback" not in program.communicate(timeout=25)[1]
    assert program.returncode == 130
    assert len(tree) >= 2
    _, alive = psutil.wait_procs(tree, 3)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "transition"}, "there is no kernel 'transition'"),
        ({"engines": "dask,auto"}, "there is no engine 'auto'"),
        ({"engines": ""}, "there is no engine ''"),
        ({"workers": "1,0"}, "no list of workers"),
        ({"repeat": 0}, "measure nothing"),
        ({"tolerance": float("nan")}, "no tolerance"),
        ({"fail_over": "10%"}, "Add baseline="),
        ({"baseline": "missing.json"}, "cannot be read"),
        ({"engines": "spark", "address": "tcp://127.0.0.1:1"}, "is for dask"),
        ({"address": "tcp://127.0.0.1:1", "workers": [1, 2]}, "has one size"),
    ],
)
def test_bad_options_are_refused_before_any_engine_starts(lines, options, message):
    with pytest.raises(perfsuite.InputError, match=message):
        perfsuite.compare(**{"kernel": kernels.Lengths, "inputs": lines, **options})
