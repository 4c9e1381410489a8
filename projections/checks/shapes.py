"""A small notation for the form of a JSON value, and the walk that finds where a value departs from it.

str, int, float, bool, object   a value of that type; `object` is any
PATH                            an absolute path
("a", "b")                      one of these words
{"key": shape, "key?": shape}   an object; `?` marks a field that may be absent or null
[shape], [shape, ...]           an array; with `...`, one that is not empty
"""

from collections.abc import Iterator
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

    `other` is the shape under any other word, and `untagged` under none. None allows no such object.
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
    """An object with any keys."""

    each: Shape


class Flaw(NamedTuple):
    code: str
    place: Place
    problem: str


def flaws(value: Any, shape: Shape, place: Place = ()) -> Iterator[Flaw]:
    if isinstance(shape, Either):
        yield from min((list(flaws(value, each, place)) for each in (shape.first, shape.second)), key=len)
    elif not _is_a(value, due := _type_of(shape)):
        yield Flaw("malformed", place, f"is not {_TYPE_NAMES[due]}")
    elif isinstance(shape, dict):
        yield from _of_fields(value, shape, place)
    elif isinstance(shape, Tagged):
        yield from _of_variant(value, shape, place)
    elif isinstance(shape, Values):
        for key, member in value.items():
            yield from flaws(member, shape.each, (*place, key))
    elif isinstance(shape, list):
        if not value and shape[-1] is ...:
            yield Flaw("malformed", place, "is empty")
        for index, member in enumerate(value):
            yield from flaws(member, shape[0], (*place, index))
    elif isinstance(shape, tuple) and value not in shape:
        yield Flaw("unknown-value", place, f"is {value[:80]!r}, not one of {', '.join(shape)}")
    elif shape is PATH and not is_absolute(value):
        yield Flaw("relative-path", place, f"is {value[:200]!r}, not {PATH}")


def _type_of(shape: Shape) -> type:
    if isinstance(shape, type):
        return shape
    if isinstance(shape, str | tuple):
        return str
    return list if isinstance(shape, list) else dict


def _is_a(value: Any, due: type) -> bool:
    if due is int or due is float:
        return type(value) is int or (type(value) is float and (due is float or value.is_integer()))
    return isinstance(value, due)


def _of_fields(value: dict[str, Any], fields: dict[str, Shape], place: Place) -> Iterator[Flaw]:
    for name, shape in fields.items():
        key = name.removesuffix("?")
        if value.get(key) is not None:
            yield from flaws(value[key], shape, (*place, key))
        elif key == name and not (shape is object and key in value):
            yield Flaw("malformed", (*place, key), MISSING)


def _of_variant(value: dict[str, Any], union: Tagged, place: Place) -> Iterator[Flaw]:
    yield from flaws(value, union.common, place)
    word = value.get(union.tag)
    variant = union.variants.get(word, union.other) if isinstance(word, str) else union.untagged
    if variant is None:
        yield from _of_fields(value, {union.tag: tuple(union.variants)}, place)
    else:
        yield from flaws(value, variant, place)
