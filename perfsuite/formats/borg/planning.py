"""From paths to the splits of one table of one cell."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from perfsuite import notices
from perfsuite.errors import InputError
from perfsuite.formats.borg.detection import EventFile, PassedOver, detect, lacking
from perfsuite.formats.borg.events import FIELDS, NEEDED
from perfsuite.formats.borg.reading import EventSplit
from perfsuite.formats.delimited import record_ranges
from perfsuite.formats.files import InputFile, Inputs, as_paths, find_files, note_passed_over
from perfsuite.formats.parquet import RowGroups
from perfsuite.formats.remote import redact
from perfsuite.formats.text import Range
from perfsuite.splits import Plan, Split, UnusableFile
from perfsuite.tally import Damage, locate

_REMOTE_FILES_AT_ONCE = 16
_CELL = re.compile(
    r"(?:clusterdata[-_]2019[-_]|(?<![a-z])cell[-_=]?)([a-h])(?![a-z0-9])|/([a-h])(?=/)", re.IGNORECASE
)
_SHARD = re.compile(r"(?:instance|collection)_events-\d{12}|part-\d{5}-of-\d{5}")


def plan(inputs: Inputs, columns: Sequence[str] | None = None) -> Plan:
    """The plan's facts are the `year` and the `table`. A file must have the columns that are named."""
    if unknown := [column for column in columns or () if column not in FIELDS]:
        raise InputError(f"Borg events have no column {unknown[0]!r}.", f"Choose from {', '.join(FIELDS)}.")
    needed = tuple(dict.fromkeys([*NEEDED, *(columns or ())]))
    paths = as_paths(inputs)
    found, unusable = _sort_out(find_files(paths), needed)
    found = _one_table(found)
    unusable += [_lacks(file, needed) for file in found if lacking(file.schema, needed)]
    found = [file for file in found if not lacking(file.schema, needed)]
    if not found and unusable:
        [damage] = locate(unusable[:1])
        raise InputError(str(damage), damage.fix)
    if not found:
        raise InputError(
            f"{notices.some_of([redact(path) for path in paths])} holds no Borg events.",
            "Name files of instance_events or collection_events (2019), or task_events or job_events (2011).",
        )
    _warn_of_several_cells([file.text.name for file in found])
    fields = FIELDS if columns is None else needed
    # Unusable files come first, so that they stop a run at once.
    splits: list[Split] = [*map(UnusableFile, unusable)]
    splits += [split for part, file in enumerate(found) for split in _splits(file, fields, part)]
    facts = {"year": found[0].schema.year, "table": found[0].schema.table}
    return Plan(splits, sum(file.text.file.size_bytes for file in found), len(found), facts)


def with_column(planned: Plan, column: str) -> Plan | None:
    """The same splits, reading one more column, or None if a file lacks it."""
    splits = list(planned.splits)
    for number, split in enumerate(splits):
        if isinstance(split, EventSplit):
            if column not in split.schema.columns:
                return None
            splits[number] = replace(split, fields=(*split.fields, column))
    return replace(planned, splits=splits)


def _sort_out(files: Sequence[InputFile], needed: Sequence[str]) -> tuple[list[EventFile], list[Damage]]:
    look_at = partial(detect, needed=needed)
    if any(file.is_remote for file in files):
        with ThreadPoolExecutor(_REMOTE_FILES_AT_ONCE) as pool:
            kinds = list(pool.map(look_at, files))
    else:
        kinds = list(map(look_at, files))
    passed_over: defaultdict[str, list[InputFile]] = defaultdict(list)
    for file, kind in zip(files, kinds, strict=True):
        if isinstance(kind, PassedOver):
            passed_over[kind.why].append(file)
    for why, left_out in passed_over.items():
        note_passed_over(left_out, why)
    return [kind for kind in kinds if isinstance(kind, EventFile)], [
        k for k in kinds if isinstance(k, Damage)
    ]


def _one_table(found: list[EventFile]) -> list[EventFile]:
    by_year = {file.schema.year: file.text.name for file in reversed(found)}
    if len(by_year) > 1:
        raise InputError(
            f"{by_year[2011]} is from the 2011 trace and {by_year[2019]} from 2019's.",
            "Their IDs and times have nothing in common: run each year on its own.",
        )
    if not any(file.schema.table == "instances" for file in found):
        return found
    collections = [file.text.file for file in found if file.schema.table == "collections"]
    note_passed_over(collections, "events of whole jobs; the instances' are read instead")
    return [file for file in found if file.schema.table != "collections"]


def _lacks(file: EventFile, needed: Sequence[str]) -> Damage:
    missing = lacking(file.schema, needed)
    fix = f"Export it again with {', '.join(missing)}."
    if file.schema.table is None and missing == ["instance_index"]:
        fix += "\nIf it holds collection events, which have no index, put `collection_events` in its name."
    place = (
        f" in its header at line {file.dialect.lines_skipped}"
        if file.dialect and file.dialect.has_header
        else ""
    )
    return Damage(file=file.text.name, problem=f"has no column {' or '.join(missing)}{place}", fix=fix)


def _warn_of_several_cells(names: Sequence[str]) -> None:
    marks = [{(match[1] or match[2]).lower() for match in _CELL.finditer(f"/{name}")} for name in names]
    cells = sorted(set.union(*marks) - set.intersection(*marks))
    if len(cells) > 1:
        notices.warn(
            f"the paths suggest several cells ({', '.join(cells)}).\n"
            "IDs repeat between cells, so their instances would be mixed up: run each cell on its own."
        )
        return
    seen: dict[str, str] = {}
    for name in names:
        if (shard := _SHARD.search(name.rpartition("/")[2])) and seen.setdefault(shard[0], name) != name:
            notices.warn(
                f"{seen[shard[0]]} and {name} have the same number, which suggests several cells or a copy.\n"
                "Both are read. IDs repeat between cells: give one copy of one cell."
            )
            return


def _splits(file: EventFile, fields: tuple[str, ...], part: int) -> Iterator[EventSplit]:
    spans: Sequence[Range | RowGroups]
    if file.row_groups is not None:
        spans = file.row_groups
    else:
        spans = record_ranges(file.text) if file.dialect else file.text.ranges()
    return (EventSplit(file.text, file.schema, fields, part, span, file.dialect) for span in spans)
