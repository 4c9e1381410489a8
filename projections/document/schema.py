"""The document's JSON Schema, derived from its types."""

import inspect
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from .types import Data, Document

_SIMPLE = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def export_schema() -> Data:
    """The JSON Schema, draft 2020-12, of what `export` gives. It allows keys that a later release adds."""
    definitions: Data = {}
    root = _object(Document, definitions)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}


def _schema(annotation: Any, definitions: Data) -> Data:
    origin, members = get_origin(annotation), get_args(annotation)
    if annotation is Any:
        return {}
    if is_typeddict(annotation):
        if (name := annotation.__name__) not in definitions:
            definitions[name] = None  # A placeholder, since the type may be recursive.
            definitions[name] = _object(annotation, definitions)
        return {"$ref": f"#/$defs/{name}"}
    if origin is Literal:
        return {"enum": list(members)}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(each, definitions) for each in members]}
    if origin is list:
        return {"type": "array", "items": _schema(members[0], definitions)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(members[1], definitions)}
    return {"type": _SIMPLE[annotation]}


def _object(cls: Any, definitions: Data) -> Data:
    fields = get_type_hints(cls)
    return {
        "title": cls.__name__,
        **({"description": inspect.cleandoc(cls.__doc__)} if cls.__doc__ else {}),
        "type": "object",
        "properties": {name: _schema(each, definitions) for name, each in fields.items()},
        "required": [name for name in fields if name in cls.__required_keys__],
    }
