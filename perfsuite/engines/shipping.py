"""Pickling a kernel so that its code travels with it, from a file, a script or a notebook."""

import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType

import cloudpickle

from perfsuite.errors import KernelError
from perfsuite.kernel import Kernel


def pickle_kernel(kernel: Kernel) -> bytes:
    try:
        with _users_modules_by_value(kernel):
            pickled: bytes = cloudpickle.dumps(kernel)
    except Exception as error:
        raise KernelError(
            f"{type(kernel).__name__} cannot be sent to the workers: {error}",
            "Keep open files, locks and connections out of the kernel and its module: make them in `fold`.",
        ) from error
    return pickled


@contextmanager
def _users_modules_by_value(kernel: Kernel) -> Iterator[None]:
    """Workers have what is installed, but not the modules that lie beside a user's script."""
    is_built_in = type(kernel).__module__.startswith("perfsuite.")
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in ([] if is_built_in else list(sys.modules.items()))
        if name not in registered and _is_users(name, module)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_users(name: str, module: object) -> bool:
    if type(module) is not ModuleType or module.__name__ != name:
        return False
    file = vars(module).get("__file__") or ""
    is_installed = file.startswith(_library_folders()) or "site-packages" in file or ".zip" in file
    return file.endswith(".py") and not is_installed and name.partition(".")[0] != "perfsuite"


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple({form for folder in folders for form in (folder, str(Path(folder).resolve()))})
