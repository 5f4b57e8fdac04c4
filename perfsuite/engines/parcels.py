"""Blocks wrapped for a bag's shuffle, in memory or on a disk that all workers share.

A bag pays for each item that it moves, and holds a task's whole output at once. Many small blocks would
also fragment a worker's heap. So a task sends few, large pieces, or only where to find them.
"""

import pickle
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from perfsuite.engines.buckets import Block, spilling


class Shelved(NamedTuple):
    path: str
    extents: "array[int]"
    """Offset and size of each piece."""


Parcel = list[bytes] | Shelved
"""One task's blocks for one lane. A lane is a set of buckets that travel together."""


def wrap(blocks: Iterable[Block], lanes: int, most_bytes_held: int, shelf: str | None) -> dict[int, Parcel]:
    """A parcel for each lane. With `shelf`, a folder, memory stays near `most_bytes_held`."""
    pieces = _pieces(blocks, lanes, most_bytes_held)
    if shelf is not None:
        return {**_shelve(pieces, shelf)}
    parcels: defaultdict[int, list[bytes]] = defaultdict(list)
    for lane, piece in pieces:
        parcels[lane].append(piece)
    return {**parcels}


def unwrap(parcel: Parcel) -> Iterator[Block]:
    for piece in _unshelve(parcel) if isinstance(parcel, Shelved) else parcel:
        yield from pickle.loads(piece)


def _pieces(blocks: Iterable[Block], lanes: int, most_bytes_held: int) -> Iterator[tuple[int, bytes]]:
    held: defaultdict[int, list[Block]] = defaultdict(list)

    def drain() -> Iterator[tuple[int, bytes]]:
        for lane in list(held):
            yield lane, pickle.dumps(held.pop(lane))

    bytes_held = 0
    for bucket, block in blocks:
        held[bucket % lanes].append((bucket, block))
        bytes_held += len(block)
        if bytes_held > most_bytes_held:
            yield from drain()
            bytes_held = 0
    yield from drain()


def _shelve(pieces: Iterable[tuple[int, bytes]], shelf: str) -> dict[int, Shelved]:
    """Each attempt at a task has a file of its own, so what a killed one wrote is never read."""
    extents: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
    with spilling(), tempfile.NamedTemporaryFile(dir=shelf, delete=False) as file:
        for lane, piece in pieces:
            extents[lane].extend((file.tell(), len(piece)))
            file.write(piece)
    return {lane: Shelved(file.name, places) for lane, places in extents.items()}


def _unshelve(parcel: Shelved) -> Iterator[bytes]:
    with open(parcel.path, "rb") as file:
        for offset, size_bytes in zip(parcel.extents[::2], parcel.extents[1::2], strict=True):
            file.seek(offset)
            yield file.read(size_bytes)
