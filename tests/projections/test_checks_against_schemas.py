"""`check` agrees with the stable schemas. With newer ones, the failures list what its tables lack."""

import functools

import jsonschema
import pytest
from helpers import needs_shared
from schemas import schema_of, values

from acp_timeline import check
from acp_timeline.projections.checks.capabilities import _OF_AGENT, _OF_CLIENT
from acp_timeline.testing import wire

pytestmark = [needs_shared, pytest.mark.parametrize("version", [1, 2])]

OF_FORM = {"malformed", "unknown-value", "missing-stop-reason", "missing-message-id", "unreadable-line"}


@functools.cache
def messages(version):
    """Each message's name, method and validator, and a value with or without its optional fields."""
    definitions, found = schema_of(version)["$defs"], []
    for name, definition in definitions.items():
        if "x-method" in definition:
            for value in (*values(version, name), *values(version, name, full=False)):
                schema = {"$defs": narrowed(definitions, value), "$ref": f"#/$defs/{name}"}
                found.append((name, definition["x-method"], jsonschema.Draft202012Validator(schema), value))
    return found


def narrowed(definitions, value):
    """To validate an update against its own kind alone is much faster."""
    union = definitions["SessionUpdate"]
    for variant in union.get("oneOf", union.get("anyOf")) if "update" in value else ():
        if variant["properties"]["sessionUpdate"].get("const") == value["update"]["sessionUpdate"]:
            return {**definitions, "SessionUpdate": variant}
    return definitions


def findings(version, name, method, value):
    """Those on the line of `value`."""
    sent = {"jsonrpc": "2.0", "method": method, "params": value}
    if name.endswith("Response"):
        lines = [wire.request(method, 1, sessionId="s1"), {"jsonrpc": "2.0", "id": 1, "result": value}]
    else:
        lines = [sent if name.endswith("Notification") else {**sent, "id": 1}]
    if method == "initialize" and value.get("protocolVersion") == 1:
        value["protocolVersion"] = version
    found = check(wire.events(wire.handshake(version), lines))
    return [each for each in found if each.line == 2 + len(lines)]


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(field) for key, field in value.items()}
    return [shortened(each) for each in value[:1]] if isinstance(value, list) else value


def changes(value, place=()):
    """Each way to drop one field, empty one list, or put in a word or a path that the schema did not name."""
    if isinstance(value, str):
        yield place, "is another word", "/other"
        yield place, "is relative", "other"
    elif isinstance(value, dict):
        for key, field in value.items():
            rest = {name: shortened(each) for name, each in value.items() if name != key}
            yield (*place, key), "is missing", rest
            yield from ((at, how, {**rest, key: new}) for at, how, new in changes(field, (*place, key)))
    elif isinstance(value, list):
        yield place, "is empty", []
        for member in value:
            tag = member.get("type", "") if isinstance(member, dict) else ""
            yield from ((at, how, [new]) for at, how, new in changes(member, (*place, f"[{tag}]")))


def test_what_the_schema_allows_is_never_malformed_or_unknown(version):
    accused = [
        each.message
        for name, method, _, value in messages(version)
        for each in findings(version, name, method, value)
        if each.code in (*OF_FORM, "custom-name", "relative-path")
    ]
    assert accused == []


def test_a_changed_message_is_accused_exactly_when_the_schema_refuses_it(version):
    wrong, refused, tried = set(), 0, set()
    for name, method, validator, value in messages(version):
        for place, how, changed in changes(value):
            if how == "is relative" or (case := (name, repr(changed))) in tried:
                continue
            tried.add(case)
            found = findings(version, name, method, changed)
            # v1 forbids an empty system prompt in words alone.
            is_valid = validator.is_valid(changed) and (place, how) != (
                ("systemPrompt", "content"),
                "is empty",
            )
            # A kind of update that v1 lacks may be newer ACP, so it only gets a warning.
            is_newer = place == ("update", "sessionUpdate") and how != "is missing"
            refused += not is_valid
            if is_newer:
                assert "custom-name" in {each.code for each in found}
            elif is_valid == any(each.code in OF_FORM and each.level == "MUST" for each in found):
                kind = value.get("update", {}).get("sessionUpdate", "")
                wrong.add(f"{'accused' if is_valid else 'missed'}: {name} {kind} {'.'.join(place)} {how}")
    assert (sorted(wrong), refused > 500) == ([], True)


def test_each_path_that_the_schema_calls_absolute_is_checked(version):
    keys = {
        key
        for definition in schema_of(version)["$defs"].values()
        for key, field in definition.get("properties", {}).items()
        if key != "changes"
        and ("AbsolutePath" in str(field) or "absolute" in field.get("description", "").lower())
    }
    # A terminal's command shares its key with an MCP server's.
    tried = [
        (name, place, "relative-path" in {each.code for each in findings(version, name, method, changed)})
        for name, method, _, value in messages(version)
        for place, how, changed in changes(value)
        if how == "is relative" and keys & set(place[-2:] if place[-1] == "[]" else place[-1:])
        if place[-1] != "command" or place[0] == "mcpServers"
    ]
    assert len(tried) > 20 and [each for each in tried if not each[2]] == []


def leaves(value, place=()):
    inner = {key: field for key, field in value.items() if key != "_meta"} if isinstance(value, dict) else {}
    if not inner or "any" in inner:
        return [".".join(place)]
    return [leaf for key, field in inner.items() for leaf in leaves(field, (*place, key))]


def test_every_capability_guards_something(version):
    for name, table in (("AgentCapabilities", _OF_AGENT), ("ClientCapabilities", _OF_CLIENT)):
        advertised = {leaf for value in values(version, name) for leaf in leaves(value)}
        # v2's `auth` of an agent is empty as yet.
        assert advertised - {paths[version - 1] for paths in table.values()} <= {"auth"}
