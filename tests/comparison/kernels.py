"""Kernels with known faults and costs."""

import os
import time
from collections import Counter

from perfsuite import Kernel


class Lengths(Kernel):
    reads = "text"

    def fold(self, records):
        print("a kernel may print")
        return Counter(len(line) for line in records)

    def merge(self, left, right):
        return left + right


class Load(Lengths):
    """Burns and holds this much for each split."""

    def __init__(self, burnt_s=0.0, held_bytes=0):
        self.burnt_s, self.held_bytes = burnt_s, held_bytes

    def fold(self, records):
        end_s = time.thread_time() + self.burnt_s
        held = b"x" * self.held_bytes
        while time.thread_time() < end_s:
            sum(range(10_000))
        del held
        return super().fold(records)


class TellsItsDriver(Lengths):
    def finish(self, state):
        return {"lengths": state, "driver": [1 + os.getpid() * 1e-14]}


class LogsItsDriver(Lengths):
    def __init__(self, log):
        self.log = log

    def finish(self, state):
        with open(self.log, "a") as stream:
            print(os.getpid(), file=stream)
        return state


class ChangesInTheThirdRun(LogsItsDriver):
    def finish(self, state):
        super().finish(state)
        return len(self.log.read_text().split()) >= 3


class Raises(Lengths):
    def fold(self, records):
        return 1 // 0


class Exits(Lengths):
    def fold(self, records):
        os._exit(7)


class Hangs(Lengths):
    def fold(self, records):
        with open(next(iter(records)), "w") as sign:
            sign.write("running")
        time.sleep(60)
