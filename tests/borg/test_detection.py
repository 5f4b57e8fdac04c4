"""Odd files, alone and among good ones: each is read, refused, or passed over by name."""

import gzip
import io
import tarfile
import zipfile

import pytest

import perfsuite
from tests.borg.test_readers import CSV, EXPECTED, JSONL, saved, sums
from tests.borg.traces import LIFECYCLES, expected_sums, jsonl, row

HEADER, _, RECORDS = CSV.partition("\n")
TASKS = "".join(f"{600 + n},,7,{n % 2},,{n // 2},dXNlcg==,1,9,0.1,0.1,0.1,0\n" for n in range(6))
TASK_SUMS = expected_sums([row(600 + n, (0, 3, 4)[n // 2], 7, n % 2) for n in range(6)])
JOBS = "600,,7,0,dXNlcg==,1,bmFtZQ==,bmFtZQ==\n650,,7,1,dXNlcg==,1,bmFtZQ==,bmFtZQ==\n"


def zipped(name, content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return stream.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("events.json")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content.encode()))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (TASKS.replace("\n", ",\n"), TASK_SUMS),
        (TASKS.replace("dXNlcg==", "77"), TASK_SUMS),
        ("\n\n" + TASKS, TASK_SUMS),
        (JOBS.replace("\n", ",,,,,\n"), expected_sums([row(600, 0), row(650, 3)])),
        ("By time, type\n" + CSV, EXPECTED),
        (f"# {CSV}", EXPECTED),
        (f"# {HEADER}\n{CSV}", EXPECTED),
        (RECORDS.replace("\n", f"\n{HEADER}\n", 3), EXPECTED),
        (f"{HEADER},note\n" + RECORDS.replace("\n", ',"a\n{}\nb"\n'), EXPECTED),
    ],
    ids=range(9),
)
def test_an_odd_start_loses_no_row(tmp_path, caplog, content, expected):
    assert sums(saved(tmp_path, content)) == expected
    assert "passed over" not in caplog.text


@pytest.mark.parametrize("first_line", ["600,,7", "cg==,1,9,0.1,0.1,0.1,0", "600,,7,0,,0,dXNlcg==,1"])
def test_a_damaged_first_line_without_a_header_is_no_title(tmp_path, first_line):
    path = saved(tmp_path, f"{first_line}\n{TASKS}")
    with pytest.raises(perfsuite.InputError, match="at line 1, not 13"):
        sums(path)
    document = perfsuite.transitions(path, skip_bad=True).to_dict()
    assert (document["damaged"], document["by_last_terminal"]) == (1, TASK_SUMS)


def test_a_first_row_without_a_job_is_counted(tmp_path):
    path = saved(tmp_path, f"600,,,0,,0,dXNlcg==,1,9,,,,\n{TASKS}")
    assert perfsuite.transitions(path).to_dict()["rows_incomplete"] == 1


def test_a_title_without_a_header_is_mentioned(tmp_path, caplog):
    assert sums(saved(tmp_path, f"Tasks of 2011\n{TASKS}")) == TASK_SUMS
    assert "as a title" in caplog.text


@pytest.mark.parametrize(
    ("good", "bad", "content"),
    [
        ("day1.json", "day2.json", "<html>Access denied</html>"),
        ("a.json", "instance_events/b.json", "<html>Access denied</html>"),
        ("a.json", "b.json", JSONL[:60]),
        ("a.json", "b.csv", RECORDS),
        ("a.json", "task_events/part-00001-of-00500.csv", "600,,7,0,,0"),
        ("a.json", "instance_events-1.json.gz", ""),
        ("a.json", "b.zip", zipped("b.json", JSONL)[:40]),
    ],
    ids=range(7),
)
def test_what_was_meant_as_events_stops_the_run_or_is_counted(tmp_path, good, bad, content):
    saved(tmp_path, JSONL, good)
    path = saved(tmp_path, content, bad)
    with pytest.raises(perfsuite.InputError) as raised:
        sums(tmp_path)
    assert raised.value.problem.startswith(f"{path} ")
    document = perfsuite.transitions(tmp_path, skip_bad=True).to_dict()
    assert (document["damaged"], document["by_last_terminal"]) == (1, EXPECTED)


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("query.sql", f"select\n{HEADER}\nfrom events\n", "not trace data"),
        ("instance_events.png", b"\x89PNG\0\0", "not trace data"),
        ("instance_events.xlsx", zipped("[Content_Types].xml", ""), "a spreadsheet"),
        ("all.tar.gz", tarred(JSONL), "a tar archive"),
        ("instance_usage-0.json.gz", gzip.compress(JSONL.encode())[:20], "another table"),
        ("machine_events/part-00000-of-00001.csv", "0,5,0,aGFzaA==,0.5,0.25\n", "another table"),
        ("part-00003.json", "", "empty"),
    ],
    ids=range(7),
)
def test_what_lies_beside_a_trace_is_passed_over_with_its_reason(tmp_path, caplog, name, content, why):
    saved(tmp_path, JSONL, "a.json")
    saved(tmp_path, content, name)
    assert sums(tmp_path) == EXPECTED
    assert f"passed over 1 file ({why}" in caplog.text


def test_a_shell_may_expand_a_glob_to_documents(tmp_path):
    files = {"a.json": JSONL, "README.md": f"# Columns\n{HEADER}\nand more\n", "expected.json": '{\n"a": 1}'}
    assert sums([saved(tmp_path, content, name) for name, content in files.items()]) == EXPECTED


def test_a_tar_archive_is_called_one(tmp_path):
    with pytest.raises(perfsuite.InputError, match="is a tar archive"):
        perfsuite.transitions(saved(tmp_path, tarred(JSONL)), skip_bad=True)


@pytest.mark.parametrize(
    ("first", "second", "warns"),
    [
        (JSONL, gzip.compress(JSONL.encode()), True),
        (CSV, zipped("events.csv", CSV), True),
        (JSONL, jsonl(LIFECYCLES[1:]), False),
        (f"{HEADER}\n", f"{HEADER}\n", False),
    ],
    ids=range(4),
)
def test_a_copy_gets_a_warning(tmp_path, caplog, first, second, warns):
    sums([saved(tmp_path, first, "one"), saved(tmp_path, second, "other")])
    assert ("suggests a copy" in caplog.text) is warns


def test_a_late_key_counts_in_a_row_with_odd_numbers_too(tmp_path):
    rows = [r | {"collection_type": None} for r in LIFECYCLES * 3] + [row("1.0", 1, collection_type=1)]
    assert perfsuite.transitions(saved(tmp_path, jsonl(rows))).to_dict()["rows_not_jobs"] == 1


def test_two_tables_joined_in_one_file_are_not_mixed(tmp_path):
    collections = [r | {"instance_index": None, "user": "x"} for r in LIFECYCLES * 3]
    with pytest.raises(perfsuite.InputError, match="instance's event at line 1,201"):
        sums(saved(tmp_path, jsonl([*collections, row(5, 0, instance_index=4)])))


def test_a_column_that_2011_never_had_is_not_asked_for_again(tmp_path):
    with pytest.raises(perfsuite.InputError, match=r"no column priority.\nThis table of 2011 never had it"):
        perfsuite.transitions(saved(tmp_path, JOBS), by="priority")
