import json
import subprocess
import sys

import pandas

import perfsuite
from tests.support import corpus, run_cli


def test_state_changes_is_the_file_of_the_original():
    folder = corpus("borg", "invented")
    expected = json.loads((folder / "expected.json").read_text())
    assert json.loads(run_cli("transitions", folder, "--format", "state-changes").stdout) == {
        "total": 34,
        "filtered": 34,
        "data": [
            [json.loads(key), {name: figures["sum_us"] for name, figures in ending["transitions"].items()}]
            for key, ending in expected["by_last_terminal"].items()
        ],
    }


def test_csv_parquet_and_pandas_keep_sums_past_64_bits(tmp_path):
    folder = corpus("borg", "invented")
    endings = json.loads((folder / "expected.json").read_text())["by_last_terminal"].values()
    literal_sums = [
        figures["literal_sum_us"] for ending in endings for figures in ending["transitions"].values()
    ]
    assert max(literal_sums) >= 2**63
    for name in ("sums.csv", "sums.parquet"):
        run_cli("transitions", folder, "-o", tmp_path / name)
    for frame in (
        perfsuite.transitions(folder).to_pandas(),
        pandas.read_csv(tmp_path / "sums.csv", dtype=str),
        pandas.read_parquet(tmp_path / "sums.parquet"),
    ):
        assert sorted(map(int, frame["literal_sum_us"])) == sorted(literal_sums)


def test_the_table_names_states_and_says_what_was_left_out():
    done = run_cli("transitions", corpus("borg", "invented"))
    assert ["SCHEDULE", "FAIL", "31.0", "µs", "1", "31.0", "µs", "0"] in map(
        str.split, done.stdout.splitlines()
    )
    assert "Read 37 rows and kept 34 events.\nSkipped 3 of alloc sets" in done.stdout
    assert "expected.json" in done.stderr


def test_help_loads_no_heavy_library():
    program = "import sys, perfsuite.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"dask", "pyspark", "pandas", "numpy", "pyarrow", "altair", "rich"} & set(loaded.split())
