"""The commit under test, as a program."""

import json
import subprocess
import sys
from importlib.util import find_spec
from typing import Any


def require(*commands: str) -> None:
    """asv shows NotImplementedError as n/a: right for a commit that predates a command."""
    if find_spec("perfsuite") is None or _call("--help").returncode:
        raise NotImplementedError("this commit has no command line")
    for command in commands:
        if "No such command" in _call(command, "--help").stderr:
            raise NotImplementedError(f"this commit has no `perfsuite {command}`")


def perfsuite(*arguments: object) -> str:
    done = _call(*arguments)
    if done.returncode:
        raise RuntimeError(f"perfsuite {arguments[0]} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


def perfsuite_json(*arguments: object) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(perfsuite(*arguments, "--format", "json"))
    return document


def _call(*arguments: object) -> "subprocess.CompletedProcess[str]":
    command = [sys.executable, "-m", "perfsuite", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)
