"""The operations that turn one state's export into another's. Parts that the states share are never read."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress, count
from typing import Any

from acp_timeline.reducer import State
from acp_timeline.reducer.containers.growing_text import growth
from acp_timeline.reducer.containers.text_diff import Span, compare
from acp_timeline.reducer.containers.vector import VECTOR_TYPES, changed_places

from .export import document
from .lazy import Growing, Lazy, Rearranged, Rows, Shaped, built, opened
from .types import Data

_ABSENT = object()


def patches(old: State, new: State) -> list[Data]:
    """The operations that turn the export of `old` into the export of `new`.

    They are JSON Patch's `add`, `remove` and `replace`, plus `append`, which extends a string.
    """
    operations: list[Data] = []
    _compare(document(old), document(new), "", operations)
    return operations


def data_patches(old: Any, new: Any, path: str) -> list[Data]:
    """Like `patches`, for two versions of the plain data at the JSON Pointer `path`."""
    operations: list[Data] = []
    _compare(old, new, path, operations)
    return operations


def _compare(old: Any, new: Any, path: str, operations: list[Data]) -> None:
    if old is new:
        return
    if (
        type(old) is type(new)
        and (by_sources := _BY_SOURCES.get(type(new)))
        and by_sources(old, new, path, operations)
    ):
        return
    old, new = opened(old), opened(new)
    if type(old) is dict and type(new) is dict:
        _compare_objects(old, new, path, operations)
    elif type(old) is list and type(new) is list:
        _compare_lists(old, new, path, operations)
    elif type(old) is str and type(new) is str and old and new.startswith(old):
        _append(new[len(old) :], path, operations)
    elif type(old) is not type(new) or old != new:
        operations.append({"op": "replace", "path": path, "value": built(new)})


# Each of the following functions compares two lazy parts of one type by their sources. It returns False if it
# cannot, and the caller then builds both.


def _lazy(old: Lazy, new: Lazy, *_: object) -> bool:
    return old.id == new.id and old.context == new.context and new.same(old.sources, new.sources)


def _shaped(old: Shaped, new: Shaped, path: str, operations: list[Data]) -> bool:
    if old.context != new.context:
        return False
    for key in () if old.record is new.record else new.shape.changed_keys(old.record, new.record):
        build = new.shape.builders[key]
        _compare(
            build(old.record, *old.context), build(new.record, *new.context), f"{path}/{key}", operations
        )
    return True


def _rows(old: Rows, new: Rows, path: str, operations: list[Data]) -> bool:
    before, after, places = len(old.elements), len(new.elements), changed_places(old.elements, new.elements)
    shared = min(before, after)
    for place in places if new.have_ids else ():
        if place < shared and old.elements[place].id != new.elements[place].id:
            return False
    if old.context != new.context:
        for affected in {old.affected, new.affected}:
            places = sorted({*places, *compress(count(), map(affected, new.elements))})
    if new.looks_back and places and places[0] + 1 < shared:
        places = sorted({*places, *(each + 1 for each in places)})
    for place in places:
        if place < shared:
            _compare(old.at(place), new.at(place), f"{path}/{place}", operations)
    if before != after:
        _resize(before, after, map(new.at, range(before, after)), path, operations)
    return True


def _vectors(old: Sequence[Any], new: Sequence[Any], path: str, operations: list[Data]) -> bool:
    return _rows(Rows(_element, old), Rows(_element, new), path, operations)


def _rearranged(old: Rearranged, new: Rearranged, path: str, operations: list[Data]) -> bool:
    if old.arrangement is not new.arrangement or old.rows.context != new.rows.context:
        return False
    first = min([*changed_places(old.rows.elements, new.rows.elements), len(new.rows.elements)])
    (start, before), (same_start, after) = old.rest(first), new.rest(first)
    if start == same_start:
        _compare_lists(before, after, path, operations, start[0])
    return start == same_start


def _growing(old: Growing, new: Growing, path: str, operations: list[Data]) -> bool:
    more = growth(old.text, new.text) if old.context == new.context else None
    added = more and new.added(old.text, more)
    _append(added or "", path, operations)
    return added is not None


_BY_SOURCES: dict[type, Callable[[Any, Any, str, list[Data]], bool]] = {
    Lazy: _lazy,
    Shaped: _shaped,
    Rows: _rows,
    Rearranged: _rearranged,
    Growing: _growing,
    **dict.fromkeys(VECTOR_TYPES, _vectors),
}


def _element(elements: Sequence[Any], place: int) -> Any:
    return elements[place]


def _compare_objects(old: Data, new: Data, path: str, operations: list[Data]) -> None:
    for key, value in new.items():
        if (earlier := old.get(key, _ABSENT)) is _ABSENT:
            operations.append({"op": "add", "path": _under(path, key), "value": built(value)})
        elif earlier is not value:
            _compare(earlier, value, _under(path, key), operations)
    if old.keys() != new.keys():
        operations += [{"op": "remove", "path": _under(path, key)} for key in old if key not in new]


def _compare_lists(old: list[Any], new: list[Any], path: str, operations: list[Data], first: int = 0) -> None:
    """Pairs parts by id where they have one, so that an insertion is one operation. Others pair by index."""
    for span in _spans(old, new):
        for before, after in zip(span.a, span.b, strict=False):
            _compare(old[before], new[after], f"{path}/{first + after}", operations)
        kept = span.b.start + len(span.a)
        _resize(first + kept, first + span.b.stop, new[kept : span.b.stop], path, operations)


def _spans(old: list[Any], new: list[Any]) -> list[Span]:
    if old and new and type(old[0]) in (Lazy, Shaped) and old[0].id is not None:
        before, after = [each.id for each in old], [each.id for each in new]
        if before != after[: len(before)]:
            return compare(before, after)
    return [Span(False, range(len(old)), range(len(new)))]


def _resize(before: int, after: int, added: Iterable[Any], path: str, operations: list[Data]) -> None:
    for place in reversed(range(after, before)):
        operations.append({"op": "remove", "path": f"{path}/{place}"})
    for place, value in enumerate(added, before):
        operations.append({"op": "add", "path": f"{path}/{place}", "value": built(value)})


def _append(text: str, path: str, operations: list[Data]) -> None:
    if text:
        operations.append({"op": "append", "path": path, "value": text})


def _under(path: str, key: str) -> str:
    return f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
