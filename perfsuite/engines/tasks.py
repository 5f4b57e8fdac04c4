"""The work of one task. Every engine runs exactly these functions."""

import gc
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from perfsuite.core.errors import PerfsuiteError
from perfsuite.core.kernel import Kernel
from perfsuite.core.splits import Split
from perfsuite.core.tally import Damaged, Tally
from perfsuite.engines.buckets import Block, Buckets
from perfsuite.engines.failure import AFTER_READING, Failure, blame_kernel
from perfsuite.engines.packing import fold_groups, groups_of, packer_for
from perfsuite.engines.records import SplitRecords
from perfsuite.engines.settings import RARE_COLLECTIONS
from perfsuite.engines.shipping import copier_of
from perfsuite.engines.work import Outcome, Work

NumberedSplits = Iterable[tuple[int, Split]]

_collector_lock = threading.Lock()


def fold_splits(work: Work, splits: NumberedSplits, split_done: Callable[[], None]) -> Outcome:
    """Fold and merge splits for a plain kernel. Holds one batch, and a state for each level of the tree."""
    outcome = Outcome(Tally(work.skip_bad))
    new_kernel = copier_of(work.kernel)
    with _rare_collections():
        for number, split in splits:
            try:
                outcome.add_state(work.kernel, _fold_split(new_kernel(), split, outcome.tally))
            except (Damaged, PerfsuiteError) as error:
                return Outcome(failure=Failure.of(number, error))
            split_done()
    return outcome


def _fold_split(kernel: Kernel, split: Split, tally: Tally) -> Any:
    records = SplitRecords(kernel, split, tally)
    with blame_kernel(kernel, f"reading {split.name}"), tally.effort.timing("kernel"):
        try:
            return kernel.fold(records)
        finally:
            records.close()


def scatter_splits(
    work: Work, splits: NumberedSplits, buckets: int, outcome: Outcome, split_done: Callable[[], None]
) -> Iterator[Block]:
    """Yield the blocks of these splits for a grouped kernel. The tally or the failure goes to `outcome`."""
    outcome.tally.skip_bad = work.skip_bad
    scatter = _Scatter(work, buckets, outcome.tally)
    number = 0

    def blocks() -> Iterator[Block]:
        nonlocal number
        for number, split in splits:  # noqa: B007
            yield from scatter.checkpointed(split) if work.checkpoint else scatter.blocks(split)
            split_done()
        yield from scatter.drain()

    with _rare_collections():
        try:
            for block in blocks():
                outcome.tally.effort.packed_bytes += len(block[1])
                yield block
        except (Damaged, PerfsuiteError) as error:
            outcome.failure = Failure.of(number, error)


def fold_buckets(work: Work, buckets: Buckets, bucket_done: Callable[[], None]) -> Outcome:
    """Fold and merge the buckets, and empty them. Unpacks one at a time."""
    outcome = Outcome()
    effort = outcome.tally.effort
    effort.spilled_bytes = buckets.spilled_bytes
    new_kernel = copier_of(work.kernel)
    with _rare_collections():
        try:
            for blocks in buckets.pop_each():
                with blame_kernel(work.kernel, "folding groups"), effort.timing("packing"):
                    groups = groups_of(work.kernel, blocks, effort, may_unpickle=work.checkpoint is None)
                with effort.timing("kernel"):
                    outcome.add_state(work.kernel, fold_groups(new_kernel(), groups))
                bucket_done()
        except PerfsuiteError as error:
            return Outcome(failure=Failure.of(AFTER_READING, error))
    return outcome


class _Scatter:
    """Packs split after split, so that many small files still give large blocks."""

    def __init__(self, work: Work, buckets: int, tally: Tally) -> None:
        self._work, self._buckets, self._tally = work, buckets, tally
        self._packer = packer_for(work.kernel, buckets, tally)
        self._records_held = 0
        self._most_records_held = max(100_000, 200 * buckets)

    def blocks(self, split: Split) -> Iterator[Block]:
        effort = self._tally.effort
        with blame_kernel(self._work.kernel, f"reading {split.name}"):
            for batch in effort.timed("reading", self._packer.read(split)):
                with effort.timing("packing"):
                    self._records_held += self._packer.add(batch)
                if self._records_held >= self._most_records_held:
                    yield from self.drain()

    def drain(self) -> list[Block]:
        self._records_held = 0
        with blame_kernel(self._work.kernel, "packing keys and values"), self._tally.effort.timing("packing"):
            return list(self._packer.drain())

    def checkpointed(self, split: Split) -> Iterator[Block]:
        assert self._work.checkpoint
        alone = _Scatter(self._work, self._buckets, Tally(self._work.skip_bad))

        def compute() -> Iterator[Block]:
            yield from alone.blocks(split)
            yield from alone.drain()

        identity = (self._work.kernel, self._work.skip_bad, self._buckets, split)
        yield from self._work.checkpoint.blocks(identity, compute, alone._tally)
        self._tally.absorb(alone._tally)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """The cyclic collector costs much in the hot loops. Slow it, and restore it: the worker is the user's."""
    with _collector_lock:
        before = gc.get_threshold()
        if is_first := 0 < before[0] < RARE_COLLECTIONS.value:
            gc.set_threshold(RARE_COLLECTIONS.value, *before[1:])
    try:
        yield
    finally:
        if is_first:
            gc.set_threshold(*before)
