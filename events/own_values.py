"""Converts an application's own events and projection values to JSON data and back, with cattrs."""

import functools
from collections.abc import Iterable, Set
from typing import Any, TypeVar, get_args, get_origin

import pyrsistent
import pyrsistent.typing
from cattrs import Converter

from .json_values import json_bytes, parse_json

T = TypeVar("T")

# For each pyrsistent type: the built-in type that it is saved as, and the function that converts that back.
_PERSISTENT: dict[Any, tuple[Any, Any]] = {
    getattr(module, name): pair
    for name, pair in {
        "PVector": (list, pyrsistent.pvector),
        "PMap": (dict, pyrsistent.pmap),
        "PSet": (set, pyrsistent.pset),
    }.items()
    for module in (pyrsistent, pyrsistent.typing)
}


def to_data(value: Any, annotation: Any) -> Any:
    return parse_json(json_bytes(_converter().unstructure(value, annotation)).decode())


def from_data(data: Any, annotation: type[T]) -> T:
    return _converter().structure(data, annotation)


@functools.cache
def _converter() -> Converter:
    from cattrs.preconf.json import make_converter  # Loaded on use, since most programs have no such values.

    converter = make_converter(detailed_validation=False, unstruct_collection_overrides={Set: _ordered})

    def applies(annotation: Any) -> bool:
        return get_origin(annotation) in _PERSISTENT

    def out(annotation: Any) -> Any:
        plain, _ = _PERSISTENT[get_origin(annotation)]
        return lambda value: converter.unstructure(
            plain(_ordered(value.items()) if plain is dict else value), plain[get_args(annotation)]
        )

    def back(data: Any, annotation: Any) -> Any:
        plain, persistent = _PERSISTENT[get_origin(annotation)]
        return persistent(converter.structure(data, plain[get_args(annotation)]))

    converter.register_unstructure_hook_factory(applies, out)
    converter.register_structure_hook_func(applies, back)
    return converter


def _ordered(values: Iterable[Any]) -> list[Any]:
    """Sort a set or a map, because its own order depends on string hashes, which differ between runs."""
    return sorted(values, key=repr)
