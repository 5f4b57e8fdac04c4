"""Running this package's scripts as processes of their own."""

import json
import os
import subprocess
import sys

from tests.support import ROOT


def run_script(name, folder, *arguments):
    """Returns what the script saved in seen.json, and what it wrote to standard error."""
    command = [sys.executable, "-m", f"tests.measuring.{name}", *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-6000:]
    return json.loads((folder / "seen.json").read_text()), done.stderr
