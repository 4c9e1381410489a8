"""cattrs hooks with ACP's leniency.

A malformed optional field takes its default, a malformed list item is dropped, and a malformed
required field invalidates its object by raising one of `MALFORMED`.
"""

import base64
import contextlib
import functools
import math
import operator
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, TypeAlias, TypeVar, get_args, get_origin

import attrs
from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, make_dict_structure_fn_from_attrs, override

from ..base import Event, Keep, SessionEvent
from ..content import (
    BLOCK_TYPES,
    TOOL_CONTENT_TYPES,
    Block,
    BlockContent,
    ChangeSet,
    Command,
    ConfigOption,
    PermissionOption,
    ToolContent,
    UnknownContent,
)
from ..copying import drafter
from ..json_values import Json, json_bytes, parse_json

T = TypeVar("T")
Hook: TypeAlias = Callable[..., Any]

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError)

_converter = Converter(detailed_validation=False)
_PLACE = frozenset(attrs.fields_dict(SessionEvent))


def structure(value: Any, cls: type[T]) -> T:
    """Build `cls` from wire data."""
    result: T = hook_for(cls)(value)
    return result


def wire_names(cls: type) -> dict[str, str]:
    """Map each attribute of `cls` that is read from the wire to its JSON key."""
    names = {}
    for field in attrs.fields(cls):
        is_ours = field.name in _PLACE if issubclass(cls, Event) else field.name == "extra"
        if not (is_ours or field.metadata.get("given")):
            first, *rest = field.name.split("_")
            key = "_meta" if field.name == "meta" else first + "".join(map(str.title, rest))
            names[field.name] = field.metadata.get("wire", key)
    return names


def draft_hook(cls: type, *, null_keeps: bool = False, **given: Any) -> Hook:
    """A hook that fills a draft of `cls` from a JSON object. The `given` fields are constants."""
    fields = attrs.fields_dict(cls)
    overrides: dict[str, Any] = {
        name: override(omit=False, rename=key, struct_hook=_field_hook(fields[name], null_keeps))
        for name, key in wire_names(cls).items()
    }
    # cattrs assigns the fields that `__init__` does not take.
    assigned = [fields[name].evolve(init=False) for name in overrides]
    draft: Any = drafter(cls, **given)
    hook: Hook = make_dict_structure_fn_from_attrs(assigned, draft, _converter, **overrides)
    return hook


def hook_for(annotation: Any) -> Hook:
    if (hook := _HOOKS.get(annotation)) is None:
        is_list = get_origin(annotation) is tuple
        hook = _list_hook(hook_for(get_args(annotation)[0])) if is_list else _class_hook(annotation)
        _HOOKS[annotation] = hook
    return hook


@functools.cache
def _class_hook(cls: type) -> Hook:
    fill = draft_hook(cls)
    known, keeps_extra = frozenset({*wire_names(cls).values(), "type"}), "extra" in attrs.fields_dict(cls)

    def hook(value: Any, _: Any = None) -> Any:
        if not isinstance(value, dict):
            raise TypeError("expected an object")
        record = fill(value)
        if keeps_extra and not known.issuperset(value):
            record.extra = Json.of({key: field for key, field in value.items() if key not in known})
        record.__class__ = cls
        return record

    return hook


def _field_hook(field: "attrs.Attribute[Any]", null_keeps: bool) -> Hook:
    if field.default is attrs.NOTHING:
        return hook_for(field.type)
    options = get_args(field.type) if isinstance(field.type, UnionType) else (field.type,)
    hook = hook_for(functools.reduce(operator.or_, [o for o in options if o not in (NoneType, Keep)]))
    default = field.default
    null = None if NoneType in options and not null_keeps else default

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


def _cached_list(cls: type) -> Hook:
    """A cached hook for a list that agents resend unchanged many times. Equal lists share one tuple."""

    @functools.lru_cache(maxsize=32)
    def build(data: bytes) -> Any:
        return _list_hook(hook_for(cls))(parse_json(data.decode()))

    return lambda value, _=None: build(json_bytes(value))


def _string(value: Any, _: Any = None) -> str:
    if not isinstance(value, str):
        raise TypeError("expected a string")
    return value


def _number(value: Any, _: Any = None) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise TypeError("expected a number")
    return float(value)


def _integer(value: Any, _: Any = None) -> int:
    if type(value) is not int and not _number(value).is_integer():
        raise TypeError("expected an integer")
    return int(value)


def _bytes(value: Any, _: Any = None) -> bytes:
    """Decode Base64, which is a plain string in a chunk and is under `data` in a snapshot."""
    return base64.b64decode(_string(value["data"] if isinstance(value, dict) else value), validate=True)


class _ByType(dict[Any, Hook]):
    """The hook for each value of a union's `type`, made when it is first needed."""

    def __init__(self, classes: dict[str, type]) -> None:
        self._classes = classes

    def __missing__(self, name: Any) -> Hook:
        if name not in self._classes:
            return _class_hook(UnknownContent)
        return self.setdefault(name, _class_hook(self._classes[name]))


_BLOCK_HOOKS, _CONTENT_HOOKS = _ByType(BLOCK_TYPES), _ByType(TOOL_CONTENT_TYPES)


def _block(value: Any, _: Any = None) -> Any:
    return _BLOCK_HOOKS[value["type"]](value)


def _tool_content(value: Any, _: Any = None) -> Any:
    kind = value["type"]
    if kind in BLOCK_TYPES:  # Some agents leave out the wrapper.
        with contextlib.suppress(*MALFORMED):
            return BlockContent(_block(value))
    return (_class_hook(ChangeSet) if kind == "diff" and "changes" in value else _CONTENT_HOOKS[kind])(value)


def _config_option(value: Any, _: Any = None) -> Any:
    """v2 renamed `id` to `configId`."""
    if isinstance(value, dict) and "configId" in value:
        value = {"id" if key == "configId" else key: field for key, field in value.items()}
    return _class_hook(ConfigOption)(value)


_HOOKS: dict[Any, Hook] = {
    str: _string,
    int: _integer,
    float: _number,
    bytes: _bytes,
    Json: Json.of,
    Block: _block,
    ToolContent: _tool_content,
    ConfigOption: _config_option,
    tuple[Command, ...]: _cached_list(Command),
    tuple[ConfigOption, ...]: _cached_list(ConfigOption),
    tuple[PermissionOption, ...]: _cached_list(PermissionOption),
}


def structure_own(update: dict[str, Any], cls: type[T]) -> T:
    """Build a user's attrs class from a vendor's update, with camelCase keys read as snake_case."""
    return _own_converter().structure(Json.of(update).value, cls)


@functools.cache
def _own_converter() -> Converter:
    converter = Converter(detailed_validation=False)

    def hook(cls: type) -> Hook:
        build: Hook = make_dict_structure_fn(cls, converter)
        names = {key: name for name, key in wire_names(cls).items()}
        return lambda value, _: build({names.get(key, key): field for key, field in dict(value).items()})

    converter.register_structure_hook_factory(attrs.has, hook)
    return converter
