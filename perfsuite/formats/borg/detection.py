"""What one file is, told from its content."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from perfsuite.formats import parquet
from perfsuite.formats.borg import schema as schemas
from perfsuite.formats.borg.schema import HEADERLESS_2011, Schema, read_schema
from perfsuite.formats.codecs import BrokenStream
from perfsuite.formats.delimited import Dialect, Row, find_dialect
from perfsuite.formats.files import InputFile
from perfsuite.formats.text import TextFile
from perfsuite.tally import Damage

NOT_TRACE_DATA = "not trace data"
OTHER_TABLE = "another table of the trace"

_DOCUMENTS = re.compile(
    r"readme.*|licen[cs]e.*|_success|.*\.(crc|md)|expected\.json|.*schema.*", re.IGNORECASE
)
_NAME = r"[\w .-]{1,64}"
_JSON_KEY = re.compile(rf'"({_NAME})"\s*:'.encode())
_FORMATS = "Give it JSON Lines, CSV or Parquet files of instance, collection, task or job events."


@dataclass(frozen=True)
class EventFile:
    """A file of events: Parquet if it has row groups, CSV if it has a dialect, and else JSON Lines."""

    text: TextFile
    schema: Schema
    dialect: Dialect | None = None
    row_groups: Sequence[parquet.RowGroups] | None = None


@dataclass(frozen=True)
class PassedOver:
    why: str


def detect(file: InputFile, needed: Sequence[str]) -> EventFile | PassedOver | Damage:
    """Events, something that is plainly not, or a file that should be events and cannot be read."""
    if file.is_clutter:
        return PassedOver(NOT_TRACE_DATA)
    text, head = TextFile.sniff(file)
    if head.startswith(parquet.MAGIC):
        try:
            names, row_groups = parquet.survey(text)
        except parquet.BrokenParquet as broken:
            return broken.damage
        schema = read_schema(names, file.name)
        return EventFile(text, schema, row_groups=row_groups) if schema else _not_events(text, names)
    if objects := _objects(head.split(b"\n")):
        return _detect_json_lines(text, objects, needed)
    if found := _detect_csv(text, head):
        return found
    if head.lstrip().startswith((b"[", b"{")):
        if schemas.known_columns(key.decode() for key in _JSON_KEY.findall(head)) < 3:
            return _not_events(text, [])
        if re.match(rb"\s*(\[|\{\s*\n)", head):
            fix = "Turn it into JSON Lines: `jq -c '.[]'` does so for an array, and `jq -c .` for objects."
            return Damage(file=file.name, problem="is JSON, but not one object a line", fix=fix)
    return _detect_by_reading_on(text, needed)


def _detect_json_lines(
    text: TextFile, objects: Sequence[dict[str, Any]], needed: Sequence[str]
) -> EventFile | PassedOver | Damage:
    names = dict.fromkeys(name for entry in objects for name in entry if re.fullmatch(_NAME, name))
    schema = read_schema([*names], text.name)
    if schema is None and (schemas.is_other_table(names) or not schemas.names_events(text.name)):
        return _not_events(text, names)
    # The export leaves nulls out, so a column that the first rows lack may yet come.
    with suppress(BrokenStream):
        for _, chunk in text.chunks() if _is_short_of(schema, needed) else ():
            names |= dict.fromkeys(key.decode() for key in set(_JSON_KEY.findall(chunk)))
            if not _is_short_of(schema := read_schema([*names], text.name), needed):
                break
    return EventFile(text, schema) if schema else _not_events(text, names)


def _is_short_of(schema: Schema | None, needed: Sequence[str]) -> bool:
    return schema is None or bool(lacking(schema, needed))


def lacking(schema: Schema, needed: Sequence[str]) -> list[str]:
    optional = ("collection_type", "instance_index" if schema.table == "collections" else "")
    return [field for field in needed if field not in schema.columns and field not in optional]


def _detect_csv(text: TextFile, head: bytes) -> EventFile | PassedOver | Damage | None:
    if not (dialect := find_dialect(head, _role)):
        return None
    names = dialect.first_row if dialect.has_header else HEADERLESS_2011[len(dialect.first_row)]
    if schema := read_schema(names, text.name):
        return EventFile(text, schema, dialect)
    return _not_events(text, names)


def _role(row: Row) -> str | None:
    if schemas.known_columns(row) >= 2 and not row[0].lstrip().startswith(("{", "[", "#")):
        return "header"
    if len(row) not in HEADERLESS_2011:
        return None
    # The user is a hash, which tells these rows from 2019's without their header. Bad times are
    # let through: the reader names them.
    user = row[HEADERLESS_2011[len(row)].index("user")].strip()
    is_2011 = (
        row[2].strip()[:1].isdigit() and not re.fullmatch(r"[-+.\deE]+", user) and len(row[1].strip()) < 2
    )
    return "record" if is_2011 else None


def _detect_by_reading_on(text: TextFile, needed: Sequence[str]) -> EventFile | PassedOver | Damage:
    """The head showed no record: the file is empty, broken, foreign, or starts with a very long line."""
    is_expected = text.file.named or schemas.names_events(text.name)
    try:
        first = (
            next((chunk for _, chunk in text.chunks() if not chunk.isspace()), None)
            if (is_expected or text.codec or not text.file.size_bytes)
            else b"?"
        )
    except BrokenStream as broken:
        fix = "Download it again, or pass --skip-bad to go on without it."
        return text.damage(0, f"{broken.problem}, before the end of {{line}}", fix)
    if first is None:
        return PassedOver("empty")
    if objects := _objects(first.split(b"\n")):
        return _detect_json_lines(text, objects, needed)
    if first.lstrip().startswith(b"{") and is_expected:
        start = len(first) - len(first.lstrip())
        return text.damage(start, "is not JSON at {line}, and has no line that is", _FORMATS)
    row = first.lstrip().partition(b"\n")[0].split(b",")
    if row[0].isdigit() and len(row) in (5, 6, 19, 20) and re.match(r"part-\d+-of-", text.file.base_name):
        return PassedOver(OTHER_TABLE)
    return _not_events(text, [])


def _not_events(text: TextFile, names: Iterable[str]) -> PassedOver | Damage:
    if schemas.is_other_table(names):
        return PassedOver(OTHER_TABLE)
    is_expected = text.file.named or schemas.names_events(text.name)
    if not is_expected or _DOCUMENTS.fullmatch(text.file.base_name):
        return PassedOver(NOT_TRACE_DATA)
    problem = "is no table of Borg events: it has no columns time, type and collection_id"
    return Damage(file=text.name, problem=problem, fix=f"{_FORMATS}\nA CSV export of 2019 needs its header.")


def _objects(lines: Sequence[bytes]) -> list[dict[str, Any]]:
    """The lines that are JSON objects. Those inside an array are not records."""
    objects = []
    if b"".join(lines[:20]).lstrip().startswith(b"["):
        return []
    for line in lines:
        if line.lstrip().startswith(b"{"):
            with suppress(ValueError, msgspec.DecodeError, RecursionError):
                objects.append(msgspec.json.decode(line))
    return objects
