"""Records to JSON and back. Reading ignores fields that it does not know, so newer archives still open."""

from __future__ import annotations

import dataclasses
import json
import re
import types
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")
_UNIONS = (types.UnionType, Union)  # `Literal[...] | None` is of the second kind
_SURROGATE = re.compile("[\ud800-\udfff]")


def dumps(value: Any, indent: int | None = None) -> str:
    """JSON that is valid UTF-8 and that grep can search, whatever the strings hold."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=_fields)
    return text if text.isascii() else _SURROGATE.sub(_escape_surrogate, text)


def plain(value: Any) -> Any:
    """A record, or anything that holds records, as dictionaries and lists."""
    return json.loads(dumps(value))


def load(kind: type[T], data: Any) -> T:
    """Build a record from parsed JSON. Data of the wrong shape raises ValueError."""
    try:
        record: T = _reader(kind)(data)  # type: ignore[arg-type]
    except (TypeError, AttributeError) as error:
        raise ValueError(f"not a valid {kind.__name__}: {error}") from error
    return record


def _fields(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _escape_surrogate(match: re.Match[str]) -> str:
    # These stand for the bytes of a file name and must read back the same. jq rejects others, so those become text.
    code = ord(match[0])
    return f"\\u{code:04x}" if 0xDC80 <= code <= 0xDCFF else f"\\\\u{code:04x}"


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:  # a later release may add values
        return _checker(str)
    if origin in _UNIONS:
        inner = _reader(arguments[0])
        return lambda data: None if data is None else inner(data)
    if origin is tuple:
        item = _reader(arguments[0])
        return lambda data: tuple(map(item, data))
    if origin is dict:
        value = _reader(arguments[1])
        return lambda data: {key: value(each) for key, each in data.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = get_type_hints(kind)
        readers = {name: _reader(hint) for name, hint in hints.items()}
        nullable = {name for name, hint in hints.items() if get_origin(hint) in _UNIONS}
        return lambda data: kind(
            **{k: readers[k](v) for k, v in data.items() if k in readers and (v is not None or k in nullable)}
        )
    if kind in (str, int, float):
        return _checker((int, float) if kind is float else kind)
    return lambda data: data


def _checker(kinds: Any) -> Callable[[Any], Any]:
    def check(data: Any) -> Any:
        if not isinstance(data, kinds):
            raise TypeError(f"unexpected {data!r:.40}")
        return data

    return check
