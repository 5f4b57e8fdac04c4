"""Telling a user's code from a library's, and quoting it on a worker that does not have its file."""

import linecache
import os
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path
from traceback import FrameSummary
from types import CodeType

_OUR_FOLDER = str(Path(__file__).parent.parent) + os.sep
_LIBRARY_MARKS = ("site-packages", "dist-packages", f".zip{os.sep}", "<frozen ")

Quotes = dict[tuple[str, int], tuple[str, str]]
"""For a file and a line number: the file as the user knows it, and the line's text."""

_received: Quotes = {}


def is_ours(file: str) -> bool:
    return file.startswith(_OUR_FOLDER)


def is_users(file: str) -> bool:
    is_installed = file.startswith(_library_folders()) or any(mark in file for mark in _LIBRARY_MARKS)
    return not is_installed and not is_ours(file)


def quotes_of(code: CodeType) -> Quotes:
    """The lines that a traceback through this code could show."""
    file, label = code.co_filename, _label(code.co_filename)
    linecache.checkcache(file)
    return {(file, line): (label, linecache.getline(file, line)) for _, _, line in code.co_lines() if line}


def receive(quotes: Quotes) -> None:
    _received.update(quotes)


def format_frame(frame: FrameSummary) -> str:
    place = (frame.filename, frame.lineno or 0)
    label, text = _received.get(place) or (_label(frame.filename), frame.line or "")
    return f"  {label}, line {frame.lineno}, in {frame.name}\n    {text.strip()}".rstrip()


def _label(file: str) -> str:
    """`Cell In[3]` in a notebook, or else the path, from the working folder if it is below it."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell is not None and (cell := getattr(shell.compile, "format_code_name", lambda _: None)(file)):
        return " ".join(cell)
    return f'File "{file.removeprefix(os.getcwd() + os.sep)}"'


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    # On Windows, the list holds the environment's root, which may well be the user's project.
    folders = [folder for folder in folders if folder != sys.prefix]
    return tuple({form + os.sep for folder in folders for form in (folder, str(Path(folder).resolve()))})
