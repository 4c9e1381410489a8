"""A small notation for the form of a JSON value, and the walk that finds where a value departs from it.

str, int, float, bool, object   a value of that type; `object` is any
PATH                            an absolute path
("a", "b")                      one of these words
{"key": shape, "key?": shape}   an object; `?` marks a field that may be absent or null
[shape], [shape, ...]           an array; with `...`, one that is not empty
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Final, NamedTuple, TypeAlias

from attrs import Factory, frozen

from ..document.references import is_absolute

Shape: TypeAlias = Any
Place: TypeAlias = tuple[str | int, ...]

PATH: Final = "an absolute path"
MISSING: Final = "is missing"

_TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    dict: "an object",
    list: "an array",
}


@frozen
class Tagged:
    """An object whose `tag` picks a variant. All have the `common` shape too.

    `other` is the shape for an unknown tag, and `untagged` for a missing one. None makes that a flaw.
    """

    tag: str
    variants: dict[str, Shape]
    other: Shape = None
    untagged: Shape = None
    common: Shape = Factory(dict)


@frozen
class Either:
    first: Shape
    second: Shape


@frozen
class Values:
    """An object with any keys, whose values all have the shape `each`."""

    each: Shape


class Flaw(NamedTuple):
    code: str
    place: Place
    problem: str


_Judge: TypeAlias = Callable[[Any], Sequence[Flaw]]
# By `id(shape)`. The shape is kept too, so that its id cannot be reused.
_judges: dict[int, tuple[Shape, _Judge]] = {}


def flaws(value: Any, shape: Shape) -> Sequence[Flaw]:
    """Each shape is compiled to a function and cached forever, so pass a constant."""
    return _judge(shape)(value)


def _judge(shape: Shape) -> _Judge:
    if id(shape) not in _judges:
        _judges[id(shape)] = shape, _compile(shape)
    return _judges[id(shape)][1]


def _compile(shape: Shape) -> _Judge:
    if isinstance(shape, Either):
        first, second = _judge(shape.first), _judge(shape.second)
        return lambda value: min(first(value), second(value), key=len)
    if isinstance(shape, type):
        return _of_type(shape, lambda _: ())
    if isinstance(shape, dict):
        return _of_fields(shape)
    if isinstance(shape, Tagged):
        return _of_variant(shape)
    if isinstance(shape, Values):
        return _of_type(dict, lambda value: _of_members(value.items(), _judge(shape.each)))
    if isinstance(shape, list):
        empty = [Flaw("malformed", (), "is empty")] if shape[-1] is ... else []
        return _of_type(
            list, lambda value: _of_members(enumerate(value), _judge(shape[0])) if value else empty
        )
    return _of_type(str, _of_path if shape is PATH else partial(_of_word, shape))


def _of_type(due: type, judge: _Judge) -> _Judge:
    return lambda value: judge(value) if type(value) is due or _passes_for(value, due) else _not_a(due)


def _passes_for(value: Any, due: type) -> bool:
    if type(value) is float and due is int:
        return value.is_integer()
    return due is object or (type(value) is int and due is float)


def _not_a(due: type) -> list[Flaw]:
    return [Flaw("malformed", (), f"is not {_TYPE_NAMES[due]}")]


def _of_word(words: tuple[str, ...], value: str) -> Sequence[Flaw]:
    return (
        ()
        if value in words
        else [Flaw("unknown-value", (), f"is {value[:80]!r}, not one of {', '.join(words)}")]
    )


def _of_path(value: str) -> Sequence[Flaw]:
    return () if is_absolute(value) else [Flaw("relative-path", (), f"is {value[:200]!r}, not {PATH}")]


def _under(step: str | int, found: Sequence[Flaw]) -> list[Flaw]:
    return [each._replace(place=(step, *each.place)) for each in found]


def _of_members(members: Iterable[tuple[str | int, Any]], judge: _Judge) -> list[Flaw]:
    return [flaw for step, member in members if (found := judge(member)) for flaw in _under(step, found)]


def _of_fields(fields: dict[str, Shape]) -> _Judge:
    rows = [
        (name.removesuffix("?"), not name.endswith("?"), shape, _judge(shape))
        for name, shape in fields.items()
    ]

    def judge_fields(value: Any) -> Sequence[Flaw]:
        if type(value) is not dict:
            return _not_a(dict)
        found: list[Flaw] = []
        for key, is_required, shape, judge in rows:
            if (member := value.get(key)) is None:
                if is_required and not (shape is object and key in value):
                    found.append(Flaw("malformed", (key,), MISSING))
            elif type(member) is not shape and (own := judge(member)):
                found += _under(key, own)
        return found

    return judge_fields


def _of_variant(union: Tagged) -> _Judge:
    common, no_variant = _judge(union.common), _of_fields({union.tag: tuple(union.variants)})
    variants = {word: _judge(shape) for word, shape in union.variants.items()}
    other, untagged = (no_variant if each is None else _judge(each) for each in (union.other, union.untagged))

    def judge_variant(value: Any) -> Sequence[Flaw]:
        if type(value) is not dict:
            return _not_a(dict)
        word = value.get(union.tag)
        return [*common(value), *(variants.get(word, other) if type(word) is str else untagged)(value)]

    return judge_variant
