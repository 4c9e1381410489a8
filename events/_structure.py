"""cattrs hooks with ACP's leniency.

A malformed optional field takes its default, a malformed list item is dropped, and a malformed
required field invalidates its object by raising one of `MALFORMED`.
"""

import base64
import functools
import math
import operator
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, TypeAlias, TypeVar, get_args, get_origin

import attrs
from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, override

from ._base import Event, Keep, SessionEvent
from ._content import (
    BLOCK_TYPES,
    TOOL_CONTENT_TYPES,
    Block,
    ChangeSet,
    ConfigOption,
    ToolContent,
    UnknownContent,
)
from ._json import Json

T = TypeVar("T")
Hook: TypeAlias = Callable[..., Any]

MALFORMED = (KeyError, TypeError, ValueError, OverflowError)

_converter = Converter(detailed_validation=False)
_PLACE = frozenset(attrs.fields_dict(SessionEvent))


def structure(value: Any, cls: type[T]) -> T:
    """Build `cls` from wire data. Fields that the decoder works out come under `$name`."""
    result: T = hook_for(cls)(value)
    return result


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


@functools.cache
def wire_names(cls: type) -> dict[str, str]:
    """Each attribute of `cls`, and the key that it is read from."""

    def name(field: "attrs.Attribute[Any]") -> str:
        if field.metadata.get("given") or (issubclass(cls, Event) and field.name in _PLACE):
            return f"${field.name}"
        special = {"meta": "_meta", "extra": "$extra"}.get(field.name, camel_case(field.name))
        return str(field.metadata.get("wire", special))

    return {field.name: name(field) for field in attrs.fields(cls)}


def hook_for(annotation: Any) -> Hook:
    if annotation not in _HOOKS:
        is_list = get_origin(annotation) is tuple
        _HOOKS[annotation] = (
            _list_hook(hook_for(get_args(annotation)[0])) if is_list else _class_hook(annotation)
        )
    return _HOOKS[annotation]


def _class_hook(cls: type) -> Hook:
    names = wire_names(cls)
    overrides: dict[str, Any] = {}
    for field in attrs.fields(cls):
        key = names[field.name]
        overrides[field.name] = override(
            rename=key, struct_hook=_same if key[0] == "$" else _field_hook(field)
        )
    build: Hook = make_dict_structure_fn(cls, _converter, **overrides)
    if issubclass(cls, Event):
        return build  # The decoder has checked its keys.
    known = {key for key in names.values() if key[0] != "$"} | {"type"}

    def hook(value: Any, _: Any = None) -> Any:
        if not isinstance(value, dict):
            raise TypeError("expected an object")
        if not value.keys() <= known:
            value = {**value, "$extra": Json.of({k: v for k, v in value.items() if k not in known})}
        return build(value)

    return hook


def _field_hook(field: "attrs.Attribute[Any]") -> Hook:
    if field.default is attrs.NOTHING:
        return hook_for(field.type)
    options = get_args(field.type) if isinstance(field.type, UnionType) else (field.type,)
    hook = hook_for(functools.reduce(operator.or_, [o for o in options if o not in (NoneType, Keep)]))
    default, null = field.default, None if NoneType in options else field.default

    if hook is _string:
        return lambda value, _: value if type(value) is str else null if value is None else default

    def lenient(value: Any, _: Any) -> Any:
        try:
            return null if value is None else hook(value)
        except MALFORMED:
            return default

    return lenient


def _list_hook(item_hook: Hook) -> Hook:
    def hook(value: Any, _: Any = None) -> tuple[Any, ...]:
        if not isinstance(value, list):
            raise TypeError("expected an array")
        items = []
        for item in value:
            try:
                items.append(item_hook(item))
            except MALFORMED:
                continue
        return tuple(items)

    return hook


def _same(value: Any, _: Any = None) -> Any:
    return value


def _string(value: Any, _: Any = None) -> str:
    if not isinstance(value, str):
        raise TypeError("expected a string")
    return value


def _number(value: Any, _: Any = None) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise TypeError("expected a number")
    return float(value)


def _integer(value: Any, _: Any = None) -> int:
    if not _number(value).is_integer():
        raise TypeError("expected an integer")
    return int(value)


def _bytes(value: Any, _: Any = None) -> bytes:
    """Base64, bare in a chunk and under `data` in a snapshot."""
    return base64.b64decode(_string(value["data"] if isinstance(value, dict) else value), validate=True)


def _block(value: Any, _: Any = None) -> Any:
    return hook_for(BLOCK_TYPES.get(value["type"], UnknownContent))(value)


def _tool_content(value: Any, _: Any = None) -> Any:
    is_change_set = value["type"] == "diff" and "changes" in value
    return hook_for(ChangeSet if is_change_set else TOOL_CONTENT_TYPES.get(value["type"], UnknownContent))(
        value
    )


def _config_option(value: Any, _: Any = None) -> Any:
    """v2 renamed `id` to `configId`."""
    if isinstance(value, dict) and "configId" in value:
        value = {"id" if key == "configId" else key: field for key, field in value.items()}
    return _config_option_fields(value)


_HOOKS: dict[Any, Hook] = {
    str: _string,
    int: _integer,
    float: _number,
    bytes: _bytes,
    Json: lambda value, _=None: Json.of(value),
    Block: _block,
    ToolContent: _tool_content,
    ConfigOption: _config_option,
}
_config_option_fields = _class_hook(ConfigOption)


def structure_own(update: dict[str, Any], cls: type[T]) -> T:
    """Build a user's attrs class from a vendor's update, with camelCase keys read as snake_case."""
    return _own_converter().structure(Json.of(update).value, cls)


@functools.cache
def _own_converter() -> Converter:
    converter = Converter(detailed_validation=False)

    def hook(cls: type) -> Hook:
        build: Hook = make_dict_structure_fn(cls, converter)
        names = {key: name for name, key in wire_names(cls).items() if key[0] != "$"}
        return lambda value, _: build({names.get(key, key): field for key, field in dict(value).items()})

    converter.register_structure_hook_factory(attrs.has, hook)
    return converter
