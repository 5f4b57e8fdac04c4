"""JSON for documents whose long lists are iterators. Each item of such a list gets a line."""

import json
from collections.abc import Iterator
from types import GeneratorType
from typing import Any

import msgspec

_encode_quickly = msgspec.json.Encoder().encode


def json_pieces(value: Any, indent: str = "\n") -> Iterator[str]:
    inner = indent + " "
    if isinstance(value, GeneratorType):
        opening = "["
        for item in value:
            yield opening + inner
            yield from json_pieces(item, inner)
            opening = ","
        yield "[]" if opening == "[" else indent + "]"
    elif isinstance(value, dict) and GeneratorType in map(type, value.values()):
        for place, (key, item) in enumerate(value.items()):
            yield f"{',' if place else '{'}{inner}{_encode(key)}: "
            yield from json_pieces(item, inner)
        yield indent + "}"
    else:
        yield _encode(value)


def _encode(value: Any) -> str:
    """ASCII, like our other documents. msgspec writes floats many times faster, but cannot escape text."""
    try:
        return msgspec.json.format(_encode_quickly(value), indent=0).decode("ascii")
    except (UnicodeError, TypeError):  # nor does it take numpy's floats
        return json.dumps(value, allow_nan=False)
