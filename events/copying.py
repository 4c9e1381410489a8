"""Making and copying frozen records quickly.

attrs sets each field of a frozen record through a call. Plain assignments to a draft take less than half as
long. A draft is an instance of a mutable subclass, and `draft.__class__ = cls` freezes it.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import attrs

Class = TypeVar("Class", bound=type)
T = TypeVar("T")

if TYPE_CHECKING:  # So that a type checker knows the names and types of the fields.
    from attrs import evolve as changed
else:

    def changed(record, /, **fields):
        """A faster `attrs.evolve`, for records with no validators or converters."""
        copy = _drafter(cls := type(record))(record)
        for name in fields:
            setattr(copy, name, fields[name])
        copy.__class__ = cls
        return copy


__all__ = ["changed", "copier", "drafter", "maker", "placed"]


@functools.cache
def _drafter(cls: type) -> Callable[[Any], Any]:
    return _written(
        cls, ["record"], {name: f"record.{name}" for name in attrs.fields_dict(cls)}, {}, freeze=False
    )


def copier(cls: type[T], *names: str) -> Callable[..., T]:
    """Make a faster `changed` for the fields in `names`. It takes their new values by position or name.

    Use it only on hot paths, such as text chunks. Annotate the result, so that its calls are type-checked.
    """
    values = {name: f"record.{name}" for name in attrs.fields_dict(cast(type, cls))}
    return _written(cls, ["record", *names], values | {name: name for name in names}, {})


def maker(cls: Class) -> Class:
    """A faster constructor for `cls`, which must have no validators, converters or factories."""
    defaults = _defaults(cls)
    names = [field.name for field in sorted(attrs.fields(cls), key=lambda field: field.kw_only)]
    parameters = [f"{name}={name}" if name in defaults else name for name in names]
    return cast(Class, _written(cls, parameters, {name: name for name in names}, defaults))


def drafter(cls: type, **given: Any) -> Callable[[], Any]:
    """A function that returns a draft of `cls`, filled with its defaults and any matching `given` fields."""
    known = dict.fromkeys(attrs.fields_dict(cls)) | _defaults(cls) | given
    blank = {name: known[name] for name in attrs.fields_dict(cls)}
    values = {"__dict__": "blank.copy()"} if cls.__dictoffset__ else {name: name for name in blank}
    return _written(cls, [], values, {**blank, "blank": blank}, freeze=False)


def _written(
    cls: type, parameters: list[str], values: dict[str, str], scope: dict[str, Any], *, freeze: bool = True
) -> Callable[..., Any]:
    """Generate a function that sets each field to its expression, as attrs generates `__init__`."""
    steps = [f"new.{name} = {value}" for name, value in values.items()]
    body = "; ".join(["new = Draft()", *steps, *["new.__class__ = cls"] * freeze, "return new"])
    scope = {**scope, "cls": cls, "Draft": _draft_class(cls)}
    exec(f"def make({', '.join(parameters)}): {body}", scope)
    function: Callable[..., Any] = scope["make"]
    return function


def _defaults(cls: type) -> dict[str, Any]:
    return {field.name: field.default for field in attrs.fields(cls) if field.default is not attrs.NOTHING}


@functools.cache
def _draft_class(cls: type) -> type:
    plain = {name: getattr(object, name) for name in ("__init__", "__setattr__", "__delattr__")}
    return type(cls.__name__, (cls,), {"__slots__": (), **plain})


def placed(event: T, line: int | None, sender: str | None, time: float | None) -> T:
    """Copy an event with a new line, sender and time. Events have no slots, so one dict copy does it."""
    copy = object.__new__(type(event))
    object.__setattr__(copy, "__dict__", {**event.__dict__, "line": line, "sender": sender, "time": time})
    return copy
