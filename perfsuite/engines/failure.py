"""Turning what goes wrong in a task into one message for the user."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from perfsuite.errors import InputError, KernelError, PerfsuiteError
from perfsuite.kernel import Kernel
from perfsuite.tally import Damage, Damaged, locate

AFTER_READING = 2**62
"""The split number of a failure in the shuffle or the merge."""

_OUR_FOLDER = str(Path(__file__).parent.parent)
_FRAMES_SHOWN = 8


@dataclass(frozen=True)
class Failure:
    split_number: int
    cause: Damage | PerfsuiteError

    @classmethod
    def of(cls, split_number: int, error: Damaged | PerfsuiteError) -> "Failure":
        return cls(split_number, error.damage if isinstance(error, Damaged) else error)

    def as_error(self) -> PerfsuiteError:
        if isinstance(self.cause, PerfsuiteError):
            return self.cause
        [damage] = locate([self.cause])
        return InputError(str(damage), damage.fix)


@contextmanager
def blame_kernel(kernel: Kernel, doing: str) -> Iterator[None]:
    """Report an exception with the user's own frames, and none of ours or the engine's."""
    try:
        yield
    except (Damaged, PerfsuiteError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        theirs = [frame for frame in frames if not frame.filename.startswith(_OUR_FOLDER)]
        where = traceback.format_list((theirs or frames)[-_FRAMES_SHOWN:])
        raise KernelError(
            f"{type(kernel).__name__} raised {type(error).__name__} while {doing}: {error}",
            "".join(where).rstrip(),
        ) from error
