"""The same fold with each hand-made part of the state swapped for its library's own."""

import sys
from pathlib import Path
from types import FunctionType
from typing import Any

import attrs
import folding
import streaming
from case import Work
from pyrsistent import pmap

from acp_timeline.reducer.containers import index, vector


def with_evolve(path: Path, size: int) -> Work:
    def plain(function: Any) -> object:
        first, *names = function.__code__.co_varnames[: function.__code__.co_argcount]
        if first != "record":
            return function.__globals__["cls"]
        names = [attrs.fields_dict(function.__globals__["cls"])[name].alias for name in names]
        return lambda record, *values, **named: attrs.evolve(
            record, **dict(zip(names, values, strict=False)), **named
        )

    for module in [module for name, module in sys.modules.items() if name.startswith("acp_timeline.")]:
        if "changed" in vars(module):
            module.changed = attrs.evolve
        for name, value in list(vars(module).items()):
            code = value.__code__ if isinstance(value, FunctionType) else None
            if code and code.co_filename == "<string>" and "cls" in code.co_names:
                setattr(module, name, plain(value))
    return folding.step_by_step(path, size)


def with_pmap(path: Path, size: int) -> Work:
    def set_in_pmap(old: index.Index, key: object, value: object) -> index.Index:
        new = object.__new__(index.Index)
        new._newest, new._older = (old._newest or pmap()).set(key, value), ()
        return new

    index.Index.set = set_in_pmap
    index.Index.find = lambda index, key: index._newest.get(key)
    return folding.fast_fold(path, size)


def unpaged(path: Path, size: int) -> Work:
    vector.PAGE = sys.maxsize
    return streaming.patching(path, size)
