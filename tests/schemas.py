"""Values built from the two stable schemas."""

import itertools
import json

import jsonschema
from helpers import SHARED


def schema_of(version):
    return json.loads((SHARED / f"schema/2.14/v{version}/schema.json").read_text(encoding="utf-8"))


def examples(node, definitions, *, full, name="value"):
    """Enough values to take every named branch once, with all optional fields or with none."""

    def inner(child, key=name):
        return examples(child, definitions, full=full, name=key)

    if node is True or not node.keys() & {"$ref", "const", "type", "allOf", "anyOf", "oneOf", "properties"}:
        return [{"any": name}]
    if "$ref" in node:
        return inner(definitions[node["$ref"].rpartition("/")[2]])
    if "const" in node:
        return [node["const"]]
    parts = [inner(each) for each in node.get("allOf", [])]
    # A branch with `not` is the open end of a union, which the schema gives no name.
    if branches := [
        each
        for each in node.get("oneOf", node.get("anyOf", []))
        if "not" not in each and each.get("type") != "null"
    ]:
        parts.append([value for each in branches for value in inner(each)])
    for key, child in node.get("properties", {}).items():
        if (full or key in node.get("required", [])) and child.get("type") != "null":
            parts.insert(0, [{key: value} for value in inner(child, key)])
    if parts:
        rows = itertools.islice(zip(*map(itertools.cycle, parts), strict=False), max(map(len, parts)))
        return [
            {k: v for each in row for k, v in each.items()} if isinstance(row[0], dict) else row[0]
            for row in rows
        ]
    if "properties" in node:
        return [{}]
    if isinstance(node.get("additionalProperties"), dict):
        return [{"key": value} for value in inner(node["additionalProperties"])]
    kind = node["type"] if isinstance(node["type"], str) else node["type"][0]
    if kind == "array":
        return [inner(node["items"])]
    return [
        {
            "string": "aGk=" if name == "data" else f"/{name}",
            "integer": 1,
            "number": 0.5,
            "boolean": True,
            "object": {"any": name} if name != "value" else {},
        }[kind]
    ]


def values(version, name, *, full=True):
    schema = schema_of(version)
    found = examples(schema["$defs"][name], schema["$defs"], full=full)
    validator = jsonschema.Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{name}"})
    # A few codes of an error rule out some `data`, which is more than `examples` knows.
    valid = [value for value in found if validator.is_valid(value)]
    assert all('"error": {' in json.dumps(value) for value in found if value not in valid)
    return valid
