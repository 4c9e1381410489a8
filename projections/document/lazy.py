"""Parts of the document that are not built until they are asked for.

`export` builds them all. `patches` builds only those whose sources differ between two states.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from operator import attrgetter, is_, is_not
from typing import Any

import attrs
from attrs import define

from acp_timeline.events import ChangeSet, Json
from acp_timeline.events.content import BLOCK_TYPES, TOOL_CONTENT_TYPES
from acp_timeline.reducer.containers.growing_text import Text
from acp_timeline.reducer.containers.vector import VECTOR_TYPES
from acp_timeline.reducer.items import is_for_user

_TYPES = {cls: name for name, cls in (BLOCK_TYPES | TOOL_CONTENT_TYPES).items()} | {ChangeSet: "changes"}
_BLOCKS = frozenset(BLOCK_TYPES.values())
_SCALARS = frozenset({str, int, float, bool, type(None)})


def _identical(old: Sequence[Any], new: Sequence[Any]) -> bool:
    return all(map(is_, old, new))


@define(eq=False)
class Lazy:
    """The value of `build(*sources, *context)`.

    Two of these have equal values if their contexts are equal and `same` accepts their sources.
    """

    build: Callable[..., Any]
    sources: tuple[Any, ...]
    context: tuple[Any, ...] = ()
    same: Callable[[Any, Any], bool] = _identical
    id: str | None = None


@define(eq=False)
class Derived:
    """A key of a `Shape` whose value is `build(record, *context)`. It may read only the named `fields`."""

    build: Callable[..., Any]
    fields: str = ""


class Shape:
    """The keys of a JSON object. Each is the name of a record's field, or a `Derived`."""

    def __init__(self, **keys: str | Derived) -> None:
        self.builders = {
            key: how.build if isinstance(how, Derived) else _field(how) for key, how in keys.items()
        }
        named = {key: how.fields if isinstance(how, Derived) else how for key, how in keys.items()}
        uses = [(name, key) for key, names in named.items() for name in names.split()]
        self._read, self._keys = attrgetter(*(name for name, _ in uses)), [key for _, key in uses]

    def changed_keys(self, old: Any, new: Any) -> Iterable[str]:
        return dict.fromkeys(compress(self._keys, map(is_not, self._read(old), self._read(new))))


def _field(name: str) -> Callable[..., Any]:
    read = attrgetter(name)
    return lambda record, *_: read(record)


@define(eq=False)
class Shaped:
    """A record, shown as a `Shape`.

    If the context is unchanged, a patch builds only the keys whose fields changed.
    """

    shape: Shape
    record: Any
    context: tuple[Any, ...] = ()
    id: str | None = None


@define(eq=False)
class Rows:
    """A list with `row(elements, place, *context)` for each element.

    If the elements `have_ids`, a new one may be inserted anywhere; otherwise it can only be appended. If a
    row `looks_back`, it also depends on the previous element. A change of context changes only the rows of
    the elements that are `affected`.
    """

    row: Callable[..., Any]
    elements: Sequence[Any]
    context: tuple[Any, ...] = ()
    have_ids: bool = False
    looks_back: bool = False
    affected: Callable[[Any], bool] = lambda _: True

    def at(self, place: int) -> Any:
        return self.row(self.elements, place, *self.context)


@define(eq=False)
class Rearranged:
    """`rows`, with some left out and others inserted. The inserted ones come from `arrangement`.

    `rest(place)` splits the result at that row, and returns `(head, tail)`. `tail` has the entries from there
    on. `head` has the number of earlier entries, and then whatever identifies the inserted ones among them.
    """

    rows: Rows
    arrangement: object
    rest: Callable[[int], tuple[tuple[Any, ...], list[Any]]]


@define(eq=False)
class Growing:
    """Text that grows at its end.

    `added(old, more)` returns what `more` appends to the rendered text, or None if it changes anything else.
    """

    text: Text
    render: Callable[[Text], str] = str
    added: Callable[[Text, str], str | None] = lambda _, more: more
    context: tuple[Any, ...] = ()


def opened(part: Any) -> Any:
    """Builds one level of a part. Returns a scalar, or a list or dict of parts that may still be lazy."""
    kind: Any = type(part)
    if kind in _SCALARS or kind is dict or kind is list:
        return part
    if kind is Lazy:
        return opened(part.build(*part.sources, *part.context))
    if kind is Shaped:
        return {key: build(part.record, *part.context) for key, build in part.shape.builders.items()}
    if kind is Rearranged:
        return part.rest(0)[1]
    if kind is Rows:
        return [part.at(place) for place in range(len(part.elements))]
    if kind is Growing:
        return part.render(part.text)
    if kind is Json:
        return part.value
    if kind is tuple or kind in VECTOR_TYPES:
        return list(part)
    return _record(part) if attrs.has(kind) else part


def built(part: Any) -> Any:
    """Builds all of a part, as plain data."""
    if type(part) in _SCALARS:
        return part
    if type(part) is Json:
        return part.value
    value = opened(part)
    if type(value) is dict:
        return {key: built(field) for key, field in value.items()}
    return [built(each) for each in value] if type(value) is list else value


def fields_of(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _public_names(type(record))}  # type: ignore[arg-type]


@functools.cache
def _public_names(cls: type) -> list[str]:
    return [field.name for field in attrs.fields(cls) if not field.name.startswith("_")]


def _record(record: Any) -> dict[str, Any]:
    """An attrs instance as a dict of its fields that are not None. Content also gets its `type`."""
    fields = {name: value for name, value in fields_of(record).items() if value is not None}
    if type(record) not in _TYPES:
        return fields
    hidden = {"hidden": True} if type(record) in _BLOCKS and not is_for_user(record) else {}
    return {"type": _TYPES[type(record)], **fields, **hidden}
