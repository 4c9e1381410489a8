"""The operations that turn one state's export into another's. What the two share is skipped unread."""

from collections.abc import Iterable, Sequence
from typing import Any

from acp_timeline.reducer import State
from acp_timeline.reducer.internals import VECTOR_TYPES, Span, changed_places, compare, growth, last_character

from .lazy import Growing, Lazy, Rows, built, opened
from .outline import outline
from .types import Data


def patches(old: State, new: State) -> list[Data]:
    """JSON Patch's `add`, `remove` and `replace`, and `append`, which adds its `value` to a string."""
    operations: list[Data] = []
    _compare(outline(old), outline(new), "", operations)
    return operations


def data_patches(old: Any, new: Any, path: str) -> list[Data]:
    """The same for plain data that stands at `path`."""
    operations: list[Data] = []
    _compare(old, new, path, operations)
    return operations


def _compare(old: Any, new: Any, path: str, operations: list[Data]) -> None:
    if old is new or _compare_unopened(old, new, path, operations):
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


def _compare_unopened(old: Any, new: Any, path: str, operations: list[Data]) -> bool:
    """Whether the two could be compared by their sources alone."""
    if type(old) is Lazy and type(new) is Lazy:
        return old.id == new.id and old.context == new.context and new.same(old.sources, new.sources)
    if type(old) in VECTOR_TYPES and type(new) in VECTOR_TYPES:
        old, new = Rows(_element, old), Rows(_element, new)
    if type(old) is Rows and type(new) is Rows and old.context == new.context:
        before, after = len(old.elements), len(new.elements)
        places = changed_places(old.elements, new.elements)
        if old.has_ids and any(
            old.elements[each].id != new.elements[each].id for each in places if each < before
        ):
            return False
        touched = {near for each in places for near in (each, each + 1)}
        for place in sorted(each for each in touched if each < min(before, after)):
            _compare(old.at(place), new.at(place), f"{path}/{place}", operations)
        _resize(before, after, map(new.at, range(before, after)), path, operations)
        return True
    if type(old) is Growing and type(new) is Growing and old.can_cut(last_character(old.text)):
        added = growth(old.text, new.text)
        _append(new.render(added or ""), path, operations)
        return added is not None
    return False


def _element(elements: Sequence[Any], place: int) -> Any:
    return elements[place]


def _compare_objects(old: Data, new: Data, path: str, operations: list[Data]) -> None:
    for key, value in new.items():
        if key not in old:
            operations.append({"op": "add", "path": _under(path, key), "value": built(value)})
        elif old[key] is not value:
            _compare(old[key], value, _under(path, key), operations)
    operations += [{"op": "remove", "path": _under(path, key)} for key in old if key not in new]


def _compare_lists(old: list[Any], new: list[Any], path: str, operations: list[Data]) -> None:
    """Parts with equal ids stay paired, so that one can come in between. The rest go place by place."""
    for span in _spans(old, new):
        for before, after in zip(span.a, span.b, strict=False):
            _compare(old[before], new[after], f"{path}/{after}", operations)
        start = span.b.start
        _resize(start + len(span.a), span.b.stop, new[start + len(span.a) : span.b.stop], path, operations)


def _spans(old: list[Any], new: list[Any]) -> list[Span]:
    if old and new and type(old[0]) is Lazy and old[0].id is not None:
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
