"""What a kernel is given from JSON Lines, CSV, Parquet and text."""

import csv
import gzip
import io
import json
import tarfile
from datetime import date

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfsuite
from perfsuite.formats import delimited, text
from tests.support import SAMPLES

ROWS = [{"name": "Zoë", "note": 'a, "b"\nc', "n": "1"}, {"name": "Al", "note": "", "n": "02"}]


class Collect(perfsuite.Kernel):
    def __init__(self, reads, columns=None):
        self.reads, self.columns = reads, columns

    def fold(self, records):
        return list(records.with_positions())

    def merge(self, left, right):
        return left + right

    def finish(self, state):
        assert len({place for place, _ in state}) == len(state)
        return [record for _, record in sorted(state, key=lambda pair: pair[0])]


def read(reads, path, columns=None, engine="serial", **options):
    return perfsuite.run(Collect(reads, columns), path, engine, **options)


def as_csv(rows, **dialect):
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()


def save(reads, rows, path):
    if reads == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    else:
        lines = as_csv(rows) if reads == "csv" else "".join(json.dumps(row) + "\n" for row in rows)
        path.write_bytes(lines.encode())
    return path


def test_every_format_gives_the_same_records_on_every_engine(engine, tmp_path):
    for reads in ("jsonl", "csv", "parquet"):
        assert read(reads, save(reads, ROWS, tmp_path / reads), engine=engine) == ROWS
    assert read("text", tmp_path / "jsonl", engine=engine) == [json.dumps(row) for row in ROWS]


@pytest.mark.parametrize("reads", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("columns", [[], ["n"], ["n", "name", "n"]])
def test_columns_narrow_the_records(reads, columns, tmp_path):
    expected = [{name: row[name] for name in columns} for row in ROWS]
    assert read(reads, save(reads, ROWS, tmp_path / "data"), columns) == expected


@pytest.mark.parametrize("reads", ["csv", "parquet"])
def test_a_missing_column_is_named_beside_those_that_exist(reads, tmp_path):
    with pytest.raises(perfsuite.InputError, match=r"has no column 'size'.\nIt has 'name', 'note', 'n'"):
        read(reads, save(reads, ROWS, tmp_path / "data"), ["size"])


@pytest.mark.parametrize(
    "saved",
    [
        as_csv(ROWS, delimiter=";").encode("cp1252"),
        as_csv(ROWS, delimiter="\t").encode("utf-16"),
        ("Report\n\n" + as_csv(ROWS) + ",,\n").encode("utf-8-sig"),
        gzip.compress(as_csv(ROWS).encode(), mtime=0),
    ],
    ids=["windows", "utf-16", "title", "gzip"],
)
def test_csv_as_people_save_it_gives_the_same_records(saved, tmp_path):
    (tmp_path / "data.csv").write_bytes(saved)
    assert read("csv", tmp_path) == ROWS


@pytest.mark.parametrize("title", ["Report,,\n\n", "Sales, first quarter\n", "By,Al\nYear,2020\n"])
def test_a_title_is_passed_over_with_a_note(title, tmp_path, caplog):
    (tmp_path / "data.csv").write_text(title + as_csv(ROWS), encoding="utf-8", newline="")
    assert read("csv", tmp_path) == ROWS
    assert f"took line {title.count(chr(10)) + 1} of" in caplog.text


def test_rows_wider_than_their_header_do_not_make_it_a_title(tmp_path):
    (tmp_path / "data.csv").write_text("name,city\nAl,Paris,TX\nBo,Rome,GA\n")
    with pytest.raises(perfsuite.InputError, match="3 fields at line 2, not 2"):
        read("csv", tmp_path)


def test_archives_that_cannot_be_read_are_named_or_counted(tmp_path, caplog):
    save("jsonl", ROWS, tmp_path / "data.jsonl")
    with tarfile.open(tmp_path / "copy.tar", "w") as archive:
        archive.add(tmp_path / "data.jsonl", "data.jsonl")
    with pytest.raises(perfsuite.InputError, match="is a tar archive"):
        read("jsonl", tmp_path / "copy.tar")
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    assert read("jsonl", tmp_path, skip_bad=True) == ROWS
    assert "cut.zip is a damaged zip archive" in caplog.text


CELLS = st.text('ab é,"\n', max_size=6)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=20))
def test_csv_cells_survive(tmp_path, cells):
    rows = [{"n": str(n), "x": x, "y": y} for n, (x, y) in enumerate(cells)]
    assert read("csv", save("csv", rows, tmp_path / "data.csv")) == rows


@given(
    st.sampled_from(["jsonl", "csv", "parquet", "text"]),
    st.lists(
        st.sampled_from(
            [
                b'{"a":1}',
                b"\n",
                b"\r",
                b",",
                b'"',
                b"a",
                b"\xff",
                b"\0",
                b"PAR1",
                b"\x15",
                b"[",
                b"{",
                b"\x1f\x8b",
                b" ",
            ]
        )
    ),
)
def test_any_bytes_give_records_or_a_message(tmp_path, reads, pieces):
    (tmp_path / "data").write_bytes(b"".join(pieces))
    try:
        records = read(reads, tmp_path / "data")
    except perfsuite.InputError as error:
        assert str(tmp_path / "data") in error.problem
    else:
        assert {type(record) for record in records} <= {str if reads == "text" else dict}


@pytest.mark.parametrize("reads", ["jsonl", "csv"])
def test_a_large_file_is_cut_without_losing_or_reordering_a_record(reads, tmp_path, monkeypatch):
    for module in (text, delimited):
        monkeypatch.setattr(module, "RANGE_BYTES", 100_000)
    rows = [{"n": str(n), "note": "two\nlines" if n % 3 else "one"} for n in range(60_000)]
    path = save(reads, rows, tmp_path / "data")
    assert len(perfsuite.formats.plan(reads, path).splits) > 1
    assert read(reads, path) == rows


def test_text_keeps_blank_lines_and_drops_line_ends(tmp_path):
    (tmp_path / "log").write_bytes(b"a\r\n\n b\x0cc \nlast")
    assert read("text", tmp_path / "log") == ["a", "", " b\x0cc ", "last"]


@pytest.mark.parametrize(
    ("reads", "saved", "problem", "rest"),
    [
        ("jsonl", b'{"a":1}\n{"a":\n{"a":2}', "is not JSON at line 2", [{"a": 1}, {"a": 2}]),
        ("jsonl", b'oops\n{"a":1}', "is not JSON at line 1", [{"a": 1}]),
        ("jsonl", b'{"a":1}\n[1]', "no object at line 2", [{"a": 1}]),
        ("csv", b"a,b\n1,2\n3,4,5\n", "has 3 fields at line 3", [{"a": "1", "b": "2"}]),
        ("csv", b"a,b\n\xc3\xa9,2\n\xff,4\n", "is not UTF-8 at line 3", [{"a": "é", "b": "2"}]),
        ("text", b"\xc3\xa9\n\xff\nz\n", "is not UTF-8 at line 2", ["é", "z"]),
    ],
)
def test_a_damaged_record_stops_the_run_or_is_skipped_and_named(
    reads, saved, problem, rest, tmp_path, caplog
):
    (tmp_path / "data").write_bytes(saved)
    with pytest.raises(perfsuite.InputError, match=problem):
        read(reads, tmp_path / "data")
    assert read(reads, tmp_path / "data", skip_bad=True) == rest
    assert problem in caplog.text


def test_a_date_that_python_cannot_hold_is_a_damaged_row(tmp_path):
    days = pyarrow.array([0, 2**30], pyarrow.date32())
    pyarrow.parquet.write_table(pyarrow.table({"day": days}), tmp_path / "data")
    with pytest.raises(perfsuite.InputError, match="cannot hold in row 2"):
        read("parquet", tmp_path)
    assert read("parquet", tmp_path, skip_bad=True) == [{"day": date(1970, 1, 1)}]


@pytest.mark.parametrize(
    ("reads", "saved", "message"),
    [
        ("jsonl", "a,b\n1,2\n", '`reads` to "csv"'),
        ("jsonl", '[{"a": 1}]', "jq -c"),
        ("csv", '{"a": 1, "b": 2}\n', '`reads` to "jsonl"'),
        ("csv", "a,a\n1,2\n", "2 columns called 'a'"),
        ("parquet", "a,b\n1,2\n", "the kernel reads Parquet"),
        ("csv", "", "holds no CSV"),
    ],
)
def test_a_file_of_another_kind_gets_the_fix(reads, saved, message, tmp_path):
    (tmp_path / "data").write_text(saved)
    with pytest.raises(perfsuite.InputError, match=message):
        read(reads, tmp_path / "data")


@pytest.mark.parametrize("reads", ["jsonl", "csv", "parquet"])
def test_other_files_in_a_folder_are_passed_over_and_named(reads, tmp_path, caplog):
    for kind in ("jsonl", "csv", "parquet"):
        save(kind, ROWS, tmp_path / f"data.{kind}")
    for name in ("_SUCCESS", "notes.txt", "kernel.py", "expected.json"):
        (tmp_path / name).write_text('{\n "a": 1\n}' if name == "expected.json" else "some words\n")
    assert read(reads, tmp_path) == ROWS
    assert "notes.txt" in caplog.text


def test_a_kernel_can_read_our_own_formats_and_knows_its_file(engine):
    class Sources(perfsuite.Kernel):
        reads = "borg"

        def fold(self, records):
            return {records.source: sum(record["time"] >= 0 for record in records)}

        def merge(self, left, right):
            return left | right

    assert perfsuite.run(Sources, SAMPLES / "borg", engine) == {
        str(path): 5000 for path in (SAMPLES / "borg").iterdir()
    }
