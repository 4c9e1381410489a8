"""State as lines of JSON and back, with cattrs. A session's history has a line for each page."""

import functools
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from acp_timeline.events import Json
from acp_timeline.events._json import json_bytes, parse_json
from acp_timeline.reducer import Item, Message, Prompt, Session, State, Terminal
from acp_timeline.reducer._cursors import Cursors
from acp_timeline.reducer._index import Index
from acp_timeline.reducer._vector import EMPTY, Deferred, Vector, from_pages, pages_of, vector

T = TypeVar("T")
_Hook = Callable[..., Any]

_PLAIN = {str, int, float, bool, NoneType, Any}
_KEY_CLASSES = {cls.__name__: cls for cls in (*get_args(Item), Prompt, Terminal)}
_SEQUENCES: dict[Any, _Hook] = {Vector: vector, Sequence: tuple, tuple: tuple, list: list, set: set}
_PAGED = ("turns", "superseded", "activity", "extensions")


def dump(value: Any) -> list[bytes]:
    """The value is on the last line."""
    codec = _Codec([])
    last = json_bytes(codec.converter.unstructure(value))
    return [*codec.lines, last]


def load(lines: list[bytes], cls: type[T]) -> T:
    return _Codec(lines).converter.structure(parse_json(lines[-1].decode()), cls)


@attrs.frozen
class _Page:
    """The source of a deferred page. If it is saved again unchanged, its line is simply kept."""

    line: bytes
    build: _Hook

    def __call__(self) -> Any:
        return self.build(parse_json(self.line.decode()), None)


def _is_plain(annotation: Any) -> bool:
    """Whether JSON holds such a value as it is."""
    if get_origin(annotation) is Literal:
        return True
    return all(map(_is_plain, get_args(annotation))) if _is_union(annotation) else annotation in _PLAIN


def _is_union(annotation: Any) -> bool:
    return get_origin(annotation) in (UnionType, Union)


def _same(value: Any, _: Any = None) -> Any:
    return value


class _Codec:
    def __init__(self, lines: list[bytes]) -> None:
        self.lines, self.converter = lines, Converter(detailed_validation=False)
        self._register(attrs.has, self._record)
        self._register(
            lambda each: each is Json, lambda _: (lambda json: json.text, lambda text, _: Json(text))
        )
        self._register(lambda each: get_origin(each) in _SEQUENCES, self._sequence)
        self._register(lambda each: get_origin(each) in (Index, dict), self._map)
        self._register(_is_union, self._union)
        self._register(_is_plain, lambda _: (_same, _same))
        self._register(_is_plain_tuple, lambda _: (_same, lambda values, _: tuple(values)))

    def _register(self, applies: Callable[[Any], bool], hooks: Callable[[Any], tuple[_Hook, _Hook]]) -> None:
        both = functools.cache(hooks)
        self.converter.register_unstructure_hook_factory(applies, lambda each: both(each)[0])
        self.converter.register_structure_hook_factory(applies, lambda each: both(each)[1])

    def _hooks(self, annotation: Any) -> tuple[_Hook, _Hook]:
        return self.converter.get_unstructure_hook(annotation), self.converter.get_structure_hook(annotation)

    def _record(self, cls: type) -> tuple[_Hook, _Hook]:
        special: dict[str, Any] = {
            name: override(unstruct_hook=out, struct_hook=back)
            for name, (out, back) in self._special(cls).items()
        }
        if cls is State:
            special["_at_restart"] = override(omit=True)
        # Defaults are told by identity: equal values may yet differ in what they leave out of comparing.
        out: _Hook = make_dict_unstructure_fn(cls, self.converter, **special)
        back: _Hook = make_dict_structure_fn(cls, self.converter, **special)
        defaults = [(field.name, field.default) for field in attrs.fields(cls)]

        def without_defaults(record: Any) -> Any:
            data = out(record)
            for name, default in defaults:
                if getattr(record, name) is default:
                    data.pop(name, None)
            return data

        return without_defaults, back

    def _special(self, cls: type) -> dict[str, tuple[_Hook, _Hook]]:
        """The fields whose annotation does not tell enough."""
        fields = attrs.fields_dict(cls)
        if cls is Session:
            unstructure, structure = self.converter.unstructure, self.converter.structure
            loading = (lambda each: each and unstructure(each), lambda data, _: structure(data, Session))
            return {"loading": loading, **{name: self._paged(fields[name].type) for name in _PAGED}}
        if cls is Message or cls is Terminal:
            return {"tail" if cls is Message else "raw": (str, _same)}
        if cls is Cursors:
            return {
                "places": (
                    lambda index: [
                        (kind.__name__, ids, place) for (kind, *ids), place in index._merged().items()
                    ],
                    lambda rows, _: Index(
                        ((_KEY_CLASSES[kind], *ids), tuple(place)) for kind, ids, place in rows
                    ),
                )
            }
        return {}

    def _sequence(self, annotation: Any) -> tuple[_Hook, _Hook]:
        build, member = _SEQUENCES[get_origin(annotation)], get_args(annotation)[0]
        out, back = self._hooks(member)
        return lambda each: list(map(out, each)), lambda rows, _: build([back(row, member) for row in rows])

    def _paged(self, annotation: Any) -> tuple[_Hook, _Hook]:
        out, back = self._sequence(annotation)

        def save(page: Sequence[Any]) -> tuple[int, int]:
            source = page._source if isinstance(page, Deferred) else None
            self.lines.append(source.line if isinstance(source, _Page) else json_bytes(out(page)))
            return len(page), len(self.lines) - 1

        def restore(pages: list[tuple[int, int]], _: Any) -> Any:
            deferred = [Deferred(size, _Page(self.lines[number], back)) for size, number in pages]
            return from_pages(deferred) if deferred else EMPTY

        return lambda elements: [save(page) for page in pages_of(elements) if len(page)], restore

    def _map(self, annotation: Any) -> tuple[_Hook, _Hook]:
        """As pairs, since the keys need not be text."""
        cls, (key_type, value_type) = get_origin(annotation), get_args(annotation)
        (key_out, key_back), (out, back) = self._hooks(key_type), self._hooks(value_type)
        return (
            lambda found: [(key_out(key), out(value)) for key, value in found.items()],
            lambda rows, _: cls((key_back(key, key_type), back(value, value_type)) for key, value in rows),
        )

    def _union(self, annotation: Any) -> tuple[_Hook, _Hook]:
        """A value goes with the place of its class among the members."""
        members = [each for each in get_args(annotation) if each is not NoneType]
        places = {get_origin(each) or each: place for place, each in enumerate(members)}
        hooks = [self._hooks(each) for each in members]

        def out(value: Any) -> Any:
            if value is None:
                return None
            place = places[type(value)] if len(members) > 1 else 0
            return place, hooks[place][0](value)

        return out, lambda pair, _: pair and hooks[pair[0]][1](pair[1], members[pair[0]])


def _is_plain_tuple(annotation: Any) -> bool:
    return get_origin(annotation) is tuple and all(
        each is ... or _is_plain(each) for each in get_args(annotation)
    )
