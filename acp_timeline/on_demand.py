"""Imports a package's public names when they are first used, so that a command starts quickly."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def on_demand(
    namespace: dict[str, Any], modules: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return the package's `__getattr__` and `__dir__`. They look for a name in `modules`, in order."""
    package, names = namespace["__name__"], namespace["__all__"]

    def find(name: str) -> Any:
        for module in modules.split() if name in names else ():
            if hasattr(home := import_module(module, package), name):
                return namespace.setdefault(name, getattr(home, name))
        if f".{name}" in modules.split():
            return import_module(f".{name}", package)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find, lambda: sorted({*namespace, *names})
