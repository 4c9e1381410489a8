"""State as JSON and back, with cattrs. A session's history goes by the page, and is read on demand."""

import functools
import json
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, TypeAlias, TypeVar, Union, get_args, get_origin

import attrs
from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from msgspec import structs

from acp_timeline.events import Json
from acp_timeline.events.internals import parse_json
from acp_timeline.reducer import Item, Message, Prompt, Session, State, Terminal
from acp_timeline.reducer.internals import (
    EMPTY,
    Cursors,
    Deferred,
    Index,
    Replay,
    Vector,
    from_pages,
    pages_of,
    vector,
)

T = TypeVar("T")
_Hook: TypeAlias = Callable[..., Any]
# The way out to JSON, and the way back.
_Hooks: TypeAlias = tuple[_Hook, _Hook]

_KEY_CLASSES = {cls.__name__: cls for cls in (*get_args(Item), Prompt, Terminal)}
_SEQUENCES: dict[Any, _Hook] = {
    Vector: vector,
    Sequence: tuple,
    tuple: tuple,
    list: list,
    set: set,
    frozenset: frozenset,
}
_PAGED = ("turns", "activity", "extensions")

_converter = Converter(detailed_validation=False)
# ASCII, since one emoji makes Python spend four bytes on each character of a text.
_as_text = json.JSONEncoder(separators=(",", ":")).encode


def dump(value: Any) -> bytes:
    return _as_text(_converter.unstructure(value)).encode()


def load(data: bytes, cls: type[T]) -> T:
    return _converter.structure(parse_json(data.decode()), cls)


def _hooks(annotation: Any) -> _Hooks:
    return _converter.get_unstructure_hook(annotation), _converter.get_structure_hook(annotation)


def _record(cls: type) -> _Hooks:
    special: dict[str, Any] = {
        name: override(unstruct_hook=out, struct_hook=back) for name, (out, back) in _special(cls).items()
    }
    special |= {"_at_restart": override(omit=True)} if cls is State else {}
    every_field: _Hook = make_dict_unstructure_fn(cls, _converter, **special)
    defaults = [(field.name, field.default) for field in attrs.fields(cls)]

    def out(record: Any) -> Any:
        data = every_field(record)
        for name, default in defaults:
            if getattr(record, name) is default:  # Equal is not enough: comparing leaves some things out.
                data.pop(name, None)
        return data

    return out, make_dict_structure_fn(cls, _converter, **special)


def _special(cls: type) -> dict[str, _Hooks]:
    """The fields whose annotation does not tell enough."""
    if cls is Session:
        return {name: _paged(attrs.fields_dict(cls)[name].type) for name in _PAGED}
    if cls is Replay:
        return {"state": (_converter.unstructure, lambda data, _: _converter.structure(data, State))}
    return {"tail": (str, _same)} if cls is Message else {"raw": (str, _same)} if cls is Terminal else {}


def _cursors(_: type) -> _Hooks:
    hooks = {
        each.name: (_hooks(each.type), each.type) for each in structs.fields(Cursors) if each.name != "places"
    }
    hooks["places"] = (_places_out, _places_back), Index
    blank = Cursors()

    def out(cursors: Cursors) -> Any:
        moved = (name for name in hooks if getattr(cursors, name) is not getattr(blank, name))
        return {name: hooks[name][0][0](getattr(cursors, name)) for name in moved}

    return out, lambda data, _: Cursors(
        **{name: hooks[name][0][1](data[name], hooks[name][1]) for name in data}
    )


def _places_out(places: Index[Any, Any]) -> Any:
    return [(cls.__name__, ids, place) for (cls, *ids), place in places.unordered().items()]


def _places_back(rows: Any, _: Any) -> Index[Any, Any]:
    return Index(((_KEY_CLASSES[name], *ids), tuple(place)) for name, ids, place in rows)


@attrs.frozen
class _Page:
    """The source of a deferred page. If that is saved again, the text is simply kept."""

    text: str
    back: _Hook

    def __call__(self) -> Any:
        return self.back(parse_json(self.text), None)


def _paged(annotation: Any) -> _Hooks:
    out, back = _sequence(annotation)

    def save(page: Sequence[Any]) -> tuple[int, str]:
        source = page._source if isinstance(page, Deferred) else None
        return len(page), source.text if isinstance(source, _Page) else _as_text(out(page))

    def restore(pages: Any, _: Any) -> Any:
        return from_pages([Deferred(size, _Page(text, back)) for size, text in pages]) if pages else EMPTY

    return lambda elements: [save(page) for page in pages_of(elements) if len(page)], restore


def _sequence(annotation: Any) -> _Hooks:
    build, member = _SEQUENCES[get_origin(annotation)], get_args(annotation)[0]
    out, back = _hooks(member)
    return lambda each: list(map(out, each)), lambda rows, _: build([back(row, member) for row in rows])


def _map(annotation: Any) -> _Hooks:
    """As pairs, since the keys need not be text."""
    cls, (key_type, value_type) = get_origin(annotation), get_args(annotation)
    (key_out, key_back), (out, back) = _hooks(key_type), _hooks(value_type)
    return (
        lambda found: [(key_out(key), out(value)) for key, value in found.items()],
        lambda rows, _: cls((key_back(key, key_type), back(value, value_type)) for key, value in rows),
    )


def _union(annotation: Any) -> _Hooks:
    """A value goes with the place of its class among the members."""
    members = [each for each in get_args(annotation) if each is not NoneType]
    hooks = [_hooks(each) for each in members]

    def out(value: Any) -> Any:
        if value is None:
            return None
        place = members.index(type(value)) if len(members) > 1 else 0
        return place, hooks[place][0](value)

    return out, lambda pair, _: pair and hooks[pair[0]][1](pair[1], members[pair[0]])


def _same(value: Any, _: Any = None) -> Any:
    return value


def _is_union(annotation: Any) -> bool:
    return get_origin(annotation) in (UnionType, Union)


def _is_plain(annotation: Any) -> bool:
    """Whether JSON holds such a value as it is."""
    if _is_union(annotation):
        return all(map(_is_plain, get_args(annotation)))
    return get_origin(annotation) is Literal or annotation in (str, int, float, bool, NoneType, Any, ...)


def _register(applies: Callable[[Any], bool], make: Callable[[Any], _Hooks]) -> None:
    """A later rule outranks an earlier one."""
    both = functools.cache(make)
    _converter.register_unstructure_hook_factory(applies, lambda annotation: both(annotation)[0])
    _converter.register_structure_hook_factory(applies, lambda annotation: both(annotation)[1])


_register(attrs.has, _record)
_register(lambda each: each is Cursors, _cursors)
_register(lambda each: each is Json, lambda _: (lambda each: each.text, lambda text, _: Json(text)))
_register(lambda each: get_origin(each) in _SEQUENCES, _sequence)
_register(lambda each: get_origin(each) in (Index, dict), _map)
_register(_is_union, _union)
_register(_is_plain, lambda _: (_same, _same))
_register(
    lambda each: get_origin(each) is tuple and all(map(_is_plain, get_args(each))),
    lambda _: (_same, lambda values, _: tuple(values)),
)
