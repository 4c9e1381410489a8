"""Converts state to JSON and back, for checkpoints.

The conversion follows the values, so the reducer can add or change a record without a change here. Anything
but a JSON scalar or a tuple becomes an object whose key "" names its class:

    Cost(0.5, "USD")  ->  {"": "events.content:Cost", "amount": 0.5, "currency": "USD"}

Loading can build only this package's records and the containers in `_CONTAINERS`.
"""

import functools
import json
from collections.abc import Callable, Iterable
from enum import Enum
from importlib import import_module
from typing import Any

import attrs
import msgspec

from acp_timeline.events.json_values import parse_json
from acp_timeline.reducer import Session
from acp_timeline.reducer.containers.growing_text import LongText
from acp_timeline.reducer.containers.index import DeferredIndex, Index
from acp_timeline.reducer.containers.vector import VECTOR_TYPES, Deferred, from_pages, pages_of, vector
from acp_timeline.reducer.origin import NOT_SAVED

_PACKAGE = "acp_timeline."
_SCALARS = frozenset({str, int, float, bool, type(None)})


def dump(value: Any) -> str:
    """Raises `TypeError` for a value that `load` could not build again."""
    return json.dumps(_encode(value), separators=(",", ":"), check_circular=False)


def load(text: str) -> Any:
    return _decode(parse_json(text))


def _encode(value: Any) -> Any:
    cls: type = type(value)
    return value if cls in _SCALARS else _encoder(cls)(value)


def _encode_all(values: Iterable[Any]) -> list[Any]:
    return [value if type(value) in _SCALARS else _encode(value) for value in values]


@functools.cache
def _encoder(cls: type) -> Callable[[Any], Any]:
    if cls is tuple:
        return _encode_all
    if cls is LongText:
        return str
    if cls in VECTOR_TYPES:
        return lambda elements: {"": "vector", "of": _encode_all(elements)}
    if cls in (list, set, frozenset):
        return lambda elements: {"": cls.__name__, "of": _encode_all(elements)}
    if cls is dict:
        return lambda mapping: {"": "dict", "of": _encode_all(mapping.items())}
    if issubclass(cls, Index):
        return lambda index: {"": "index", "of": _text_of(index, lambda: tuple(index.items()))}
    if cls is type:  # The reducer uses classes in the keys of its indexes.
        return lambda key: {"": "class", "of": _name_of(key)}
    if issubclass(cls, Enum):
        return lambda member: {"": _name_of(cls), "value": member.value}
    return _record_encoder(cls)


def _record_encoder(cls: type) -> Callable[[Any], Any]:
    unsaved = {each.name for each in getattr(cls, "__attrs_attrs__", ()) if each.metadata == NOT_SAVED}
    name, fields = _name_of(cls), [each for each in _fields(cls) if each[0] not in unsaved]
    encode = _encode_in_pages if cls is Session else _encode

    def encode_record(record: Any) -> Any:
        data = {"": name}
        for attribute, argument, default in fields:
            # Compare by identity, because `==` on records ignores their private fields.
            if (value := getattr(record, attribute)) is not default:
                data[argument] = value if type(value) in _SCALARS else encode(value)
        return data

    return encode_record


def _fields(cls: Any) -> list[tuple[str, Any, Any]]:
    """Each field's attribute name, argument name and default."""
    if attrs.has(cls):
        return [(each.name, each.alias, each.default) for each in attrs.fields(cls)]
    if issubclass(cls, msgspec.Struct):
        return [(each.name, each.name, each.default) for each in msgspec.structs.fields(cls)]
    return [(name, name, cls._field_defaults.get(name, attrs.NOTHING)) for name in cls._fields]


@attrs.frozen
class _Saved:
    """The JSON of an index, or of one page of a vector. It is parsed when that is first read."""

    text: str

    def __call__(self) -> Any:
        return load(self.text)


def _encode_in_pages(value: Any) -> Any:
    """Save a session's vectors page by page, so that opening a checkpoint does not parse its old turns."""
    if type(value) not in VECTOR_TYPES or not value:
        return _encode(value)
    pages = [(len(page), _text_of(page, functools.partial(tuple, page))) for page in pages_of(value)]
    return {"": "pages", "of": pages}


def _text_of(container: Any, contents: Callable[[], Any]) -> str:
    """A container that came from a checkpoint is saved again without being parsed."""
    source = getattr(container, "_source", None)
    return source.text if isinstance(source, _Saved) else dump(contents())


def _decode(data: Any) -> Any:
    if type(data) is list:
        return tuple([each if type(each) in _SCALARS else _decode(each) for each in data])
    if type(data) is not dict:
        return data
    name = data.pop("")
    if name in _CONTAINERS:
        return _CONTAINERS[name](_decode(data["of"]))
    for key, value in data.items():
        if type(value) not in _SCALARS:
            data[key] = _decode(value)
    return _class_named(name)(**data)


def _name_of(cls: type) -> str:
    if not _is_own_record(cls):
        raise TypeError(f"a checkpoint cannot hold a {cls.__name__}")
    return f"{cls.__module__.removeprefix(_PACKAGE)}:{cls.__name__}"


@functools.cache
def _class_named(name: str) -> Any:
    module, _, class_name = name.partition(":")
    cls = getattr(import_module(_PACKAGE + module), class_name) if _is_core(_PACKAGE + module) else None
    if not (isinstance(cls, type) and _is_own_record(cls)):
        raise TypeError(f"a checkpoint cannot hold a {name}")
    return cls


def _is_own_record(cls: type) -> bool:
    return _is_core(cls.__module__) and (attrs.has(cls) or issubclass(cls, msgspec.Struct | Enum | tuple))


def _is_core(module: str) -> bool:
    return module.startswith((f"{_PACKAGE}events.", f"{_PACKAGE}reducer."))


_CONTAINERS: dict[str, Callable[[Any], Any]] = {
    **{cls.__name__: cls for cls in (list, set, frozenset, dict)},
    "index": lambda text: DeferredIndex(_Saved(text)),
    "vector": vector,
    "pages": lambda pages: from_pages([Deferred(size, _Saved(text)) for size, text in pages]),
    "class": _class_named,
}
