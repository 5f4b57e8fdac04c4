"""Running this package's scripts as processes of their own, and servers beside them."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support import ROOT


def run_script(name, folder, *arguments):
    """Returns what the script saved in seen.json, and what it wrote to standard error."""
    command = [sys.executable, "-m", f"tests.measuring.{name}", *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-6000:]
    return json.loads((folder / "seen.json").read_text()), done.stderr


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def server(command, folder, environment, port=None):
    with open(folder / "servers.log", "ab") as log:
        words = list(map(str, command))
        started = psutil.Popen(words, cwd=folder, env={**os.environ, **environment}, stdout=log, stderr=log)
    try:
        deadline_s = time.monotonic() + 120
        while port and not _listens(port):
            assert started.poll() is None and time.monotonic() < deadline_s, (
                folder / "servers.log"
            ).read_text()
            time.sleep(0.1)
        yield started
    finally:
        for process in [started, *started.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()
        started.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
