"""The same fold with each hand-made part of the state swapped for its library's own."""

import sys
from pathlib import Path

import attrs
import folding
from case import Work
from pyrsistent import pmap

from acp_timeline.reducer import _index, _vector


def with_evolve(path: Path, size: int) -> Work:
    def evolving(names: list[str]) -> object:
        return lambda record, *values: attrs.evolve(record, **dict(zip(names, values, strict=True)))

    for module in [
        module for name, module in sys.modules.items() if name.startswith("acp_timeline.reducer.")
    ]:
        for name, value in list(vars(module).items()):
            if (code := getattr(value, "__code__", None)) and code.co_filename == "<string>":
                setattr(
                    module,
                    name,
                    evolving([each.lstrip("_") for each in code.co_varnames[1 : code.co_argcount]]),
                )
    return folding.step_by_step(path, size)


def with_pmap(path: Path, size: int) -> Work:
    def set_in_pmap(index: _index.Index, key: object, value: object) -> _index.Index:
        new = object.__new__(_index.Index)
        new._levels = ((index._levels[0] or pmap()).set(key, value),)
        return new

    _index.Index.set = set_in_pmap
    _index.Index.find = lambda index, key: index._levels[0].get(key)
    return folding.fast_fold(path, size)


def unpaged(path: Path, size: int) -> Work:
    _vector.PAGE = sys.maxsize
    return folding.fast_fold(path, size)
