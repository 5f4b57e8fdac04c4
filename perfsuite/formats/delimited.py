"""CSV as people save it: any common delimiter, a title above the header, newlines inside quotes."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import Any, NamedTuple

from perfsuite.formats.text import MAX_LINE_BYTES, RANGE_BYTES, SKIP_LINE, WHOLE, Range, TextFile
from perfsuite.tally import Damage, Tally
from perfsuite.units import counted

_DELIMITERS = ",\t;|"
_ROWS_SNIFFED = 50

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    """`first_row` is the header, or else the first record. Data starts after `lines_skipped` lines."""

    delimiter: str
    first_row: tuple[str, ...]
    has_header: bool
    lines_skipped: int
    is_padded: bool = False
    """A space follows each delimiter."""

    def reader(self, lines: Any) -> Any:
        return csv.reader(lines, delimiter=self.delimiter, strict=True, skipinitialspace=self.is_padded)


def find_dialect(head: bytes, role: Callable[[Row], str | None]) -> Dialect | None:
    """The dialect under which `role` calls an early row "header" or "record". Rows above are a title."""
    for delimiter in _DELIMITERS:
        for row, lines_before, lines_after in _early_rows(head, delimiter):
            if found := role(row):
                has_header = found == "header"
                return _dialect(delimiter, row, has_header, lines_after if has_header else lines_before)
    return None


def guess_dialect(head: bytes) -> Dialect | None:
    """The dialect of any table with a header, or None for a file without rows."""
    best_score, best = (-1, 0), None
    for delimiter in _DELIMITERS:
        rows = [entry for entry in _early_rows(head, delimiter) if any(map(str.strip, entry[0]))]
        if not rows:
            continue
        widths = Counter(len(row) for row, _, _ in rows)
        width, agreeing = max(widths.items(), key=lambda item: (item[0] > 1, item[1], item[0]))
        if len(rows) > 2 * agreeing + 3:  # a stray delimiter in a file of one column
            width, agreeing = 1, widths[1]
        # A title has one cell, although a spreadsheet pads it to the table's width.
        header, _, lines_after = next(
            (entry for entry in rows if sum(map(bool, entry[0])) > 1 or _is_unnamed_index(entry[0])), rows[0]
        )
        if width == 1:
            header, _, lines_after = rows[0]
        score = (agreeing * (1 + (len(header) == width)) if width > 1 else 0, width)
        if score > best_score:
            best_score, best = score, _dialect(delimiter, header, True, lines_after)
    return best


def record_ranges(text: TextFile) -> list[Range]:
    """Cut a large file at line ends that are outside quotes. Counts the quotes of the whole file once."""
    if text.file.is_remote or len(text.ranges()) == 1:
        return [WHOLE]
    starts, is_quoted = [0], False
    for offset, chunk in text.chunks():
        if not is_quoted and offset >= starts[-1] + RANGE_BYTES:
            starts.append(offset)
        is_quoted ^= b'"' in chunk and chunk.count(b'"') % 2 == 1
    return [*map(Range, starts, starts[1:]), Range(starts[-1])]


class RowBatch(NamedTuple):
    """Rows of the dialect's width. `damage(place, problem, fix)` reports the row at that place."""

    offset: int
    rows: list[Row]
    damage: Callable[..., Damage]


def row_batches(
    text: TextFile, dialect: Dialect, span: Range, tally: Tally, encoding: str = "utf-8"
) -> Iterator[RowBatch]:
    """Parse a range of a file. Blank rows and repeats of the header, as `cat` leaves them, are no rows.

    Bytes that are not in the encoding become lone surrogates.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    parser = _Parser(text, dialect, tally, span.start, to_skip=0 if span.start else dialect.lines_skipped)
    for offset, chunk in text.checked_chunks(span, tally):
        yield from parser.feed(offset, chunk.decode(encoding, "surrogateescape"))
    yield from parser.parse(is_last=True)


@dataclass
class _Parser:
    """Holds back the lines of a record whose quote is still open at the end of a chunk."""

    text: TextFile
    dialect: Dialect
    tally: Tally
    start: int
    to_skip: int
    lines: list[str] = field(default_factory=list)
    lines_before: int = 0
    offset: int = 0
    held_characters: int = 0

    def feed(self, offset: int, chunk: str) -> Iterator[RowBatch]:
        was_open = bool(self.lines)
        if not was_open:
            self.offset, self.held_characters = offset, 0
        self.held_characters += len(chunk)
        if not was_open and not self.to_skip and chunk.isspace():
            self.lines_before += chunk.count("\n")
            return
        self.lines += io.StringIO(chunk, newline="\n")
        skipped = min(self.to_skip, len(self.lines))
        self.to_skip -= skipped
        self._consume(skipped)
        is_too_long = self.held_characters > MAX_LINE_BYTES
        if not was_open or '"' in chunk or is_too_long:
            yield from self.parse(is_last=is_too_long)

    def parse(self, *, is_last: bool) -> Iterator[RowBatch]:
        done = 0
        while done < len(self.lines):
            rows: list[Row] = []
            fault = None
            try:
                rows.extend(self.dialect.reader(islice(self.lines, done, None)))
            except csv.Error as error:
                fault = str(error)
            yield from self._well_shaped(rows, self.lines_before + done)
            done = len(self.lines) if fault is None else done + sum(map(_line_count, rows))
            if fault is None or ("end of data" in fault and not is_last):
                break
            what = "a quote that is never closed" if "end of data" in fault else "a stray quote or line break"
            self.tally.add_damage(
                self.text.damage(
                    self.start, f"has {what} at {{line}}", lines_after_offset=self.lines_before + done
                )
            )
            done += 1
        self._consume(done)
        self.held_characters = sum(map(len, self.lines))

    def _consume(self, count: int) -> None:
        del self.lines[:count]
        self.lines_before += count

    def _well_shaped(self, rows: list[Row], lines_before: int) -> Iterator[RowBatch]:
        """Yield the rows between faults, so that faults are reported in the order of the file."""
        width, header = len(self.dialect.first_row), [*self.dialect.first_row]
        ignored = ([""] * width, header) if self.dialect.has_header else ([""] * width,)
        starts: list[int] = []

        def damage(place: int, problem: str, fix: str = SKIP_LINE) -> Damage:
            starts[:] = starts or accumulate(map(_line_count, rows), initial=lines_before)
            return self.text.damage(self.start, problem, fix, starts[place])

        def batch(places: Sequence[int], kept: list[Row]) -> RowBatch:
            offset, self.offset = self.offset, self.offset + len(kept)
            return RowBatch(offset, kept, lambda place, *words: damage(places[place], *words))

        if set(map(len, rows)) == {width} and not any(row in rows for row in ignored):
            yield batch(range(len(rows)), rows)
            return
        places: list[int] = []
        for place, row in enumerate(rows):
            if row in ignored or not any(map(str.strip, row)):
                continue
            # Spreadsheets add and drop empty columns at the right edge.
            if (
                not any(map(str.strip, row[width:]))
                and not any(header[len(row) :] or [""])
                and (self.dialect.has_header or len(row) >= width)
            ):
                row[:] = (row + [""] * width)[:width]
                places.append(place)
                continue
            yield batch(places, [rows[kept] for kept in places])
            places = []
            self.tally.add_damage(damage(place, f"has {counted(len(row), 'field')} at {{line}}, not {width}"))
        yield batch(places, [rows[kept] for kept in places])


def _line_count(row: Row) -> int:
    return 1 + "".join(row).count("\n")


def _is_unnamed_index(row: Row) -> bool:
    """pandas writes a series under the header `,name`."""
    return len(row) == 2 and not row[0]


def _early_rows(head: bytes, delimiter: str) -> list[tuple[Row, int, int]]:
    """Each row with the number of lines before it and up to its end."""
    reader = csv.reader(io.StringIO(head.decode(errors="surrogateescape"), newline="\n"), delimiter=delimiter)
    rows, lines_before = [], 0
    with suppress(csv.Error):
        for row in reader:
            if row:
                rows.append((row, lines_before, reader.line_num))
            lines_before = reader.line_num
            if len(rows) == _ROWS_SNIFFED:
                break
    return rows


def _dialect(delimiter: str, row: Row, has_header: bool, lines_skipped: int) -> Dialect:
    is_padded = len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])
    cells = [cell.lstrip(" ").strip('"') for cell in row] if is_padded else row
    return Dialect(delimiter, tuple(cells), has_header, lines_skipped, is_padded)
