import json
import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    return write_file


@pytest.fixture
def numbers(tmp_path):
    """0 to 29 in three files."""
    folder = tmp_path / "numbers"
    folder.mkdir()
    for part in range(3):
        rows = [{"n": n, "parity": ("even", "odd")[n % 2]} for n in range(10 * part, 10 * part + 10)]
        (folder / f"part-{part}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder
