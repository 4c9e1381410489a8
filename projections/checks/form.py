"""Rules on the fields of a single message, which follow the tables in `required.py`."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from acp_timeline import events as ev
from acp_timeline.events.json_values import dig, dig_text, parse_json

from .required import REQUIRED, Required
from .seen import Breach, Note, Seen, Verdicts, is_rebuilt
from .shapes import MISSING, Flaw, Shape, flaws
from .wire import custom_name

_ANY_UPDATE = {"sessionUpdate": str}
# MCP has an `initialize` too, and some logs hold both protocols.
_MCP_VERSION = re.compile(r"\d{4}-\d\d-\d\d")


def calls(seen: Seen, event: ev.Request | ev.Response) -> Verdicts:
    is_request = isinstance(event, ev.Request)
    sent = event.params if isinstance(event, ev.Request) else event.result
    method = event.method or ""
    found: Sequence[Flaw] = ()
    if sent is not None and not event.extension and _can_be_judged(seen, event):
        # The spec's own examples answer with null where nothing is required.
        value = {} if sent.text == "null" else sent.value
        version = dig(value, "protocolVersion") if method == "initialize" else seen.version
        if not (isinstance(version, str) and _MCP_VERSION.fullmatch(version)):
            forms = (each.calls[method] for each in _tables(version) if method in each.calls)
            found = _flaws_in_all(value, (params if is_request else result for params, result in forms))
    yield from _broken(method if is_request else f"the result of {method}", found)
    yield Note(("judged",), (event.line, bool(found)))


def _can_be_judged(seen: Seen, event: ev.Request | ev.Response) -> bool:
    if is_rebuilt(event):
        return False
    if isinstance(event, ev.Request):
        return True
    if asked := seen.request_of(event):
        return asked.is_plain and asked.method == event.method and seen.is_believable(event)
    # With no request, the method is guessed from the result. Only these two guesses are safe.
    is_handshake = event.method == "initialize" and isinstance(event.request_id, int)
    return is_handshake or dig(event.result, "stopReason") is not None


def updates(seen: Seen, event: ev.Update) -> Verdicts:
    if event.sent is None:  # A dialect or the caller made this event.
        return
    params = parse_json(event.sent.decode())
    kind = (update := params["update"])["sessionUpdate"]
    if found := _flaws_of_update(seen, update):
        yield from _broken(kind, found)
    stable = REQUIRED.get(seen.version or 0)
    if (stable and kind not in stable.updates) and not isinstance(event, ev.ExtensionUpdate):
        yield from custom_name(seen, "update kind", kind)
    # Some logs keep only the `update` object, so require `sessionId` only if the log has whole messages.
    if "sessionId" in params:
        if not seen.note("whole updates"):
            yield Note(("whole updates",))
    elif seen.connection or seen.note("whole updates"):
        yield Breach("malformed", f"session/update: sessionId {MISSING}")


def unread_updates(seen: Seen, event: ev.ExtraFields) -> Verdicts:
    if event.kind != "malformed":
        return
    update = event.payload.value
    kind = dig_text(update, "sessionUpdate")
    found = _flaws_of_update(seen, update) if kind else flaws(update, _ANY_UPDATE)
    if kind == "terminal_output_chunk" and not found:
        found = [Flaw("terminal-chunk-encoding", ("data",), "is not base64 on its own")]
    yield from _broken(kind or "the update", found)
    yield Note(("judged",), (event.line, bool(found)))


def diagnostics(seen: Seen, event: ev.Diagnostic) -> Verdicts:
    line, was_flawed = seen.note("judged") or (-1, False)
    if event.code == "malformed" and line == event.line:
        # The rules above already checked this message. If they found no flaw, the sender is not at fault.
        yield from () if was_flawed else [Breach("unreadable-line", event.message)]
    elif event.code in ("invalid-message", "malformed"):
        yield Breach(event.code, event.message)
    elif event.code != "unknown-content":
        yield Breach("unreadable-line", event.message)


def _tables(version: object) -> Iterable[Required]:
    return (REQUIRED[version],) if type(version) is int and version in REQUIRED else REQUIRED.values()


def _flaws_of_update(seen: Seen, update: dict[str, Any]) -> Sequence[Flaw]:
    return _flaws_in_all(update, _update_shapes(seen.version, update["sessionUpdate"]))


@lru_cache(maxsize=256)
def _update_shapes(version: int | None, kind: str) -> list[Shape]:
    return [each.updates.get(kind) for each in _tables(version)]


def _flaws_in_all(value: Any, shapes: Iterable[Shape]) -> Sequence[Flaw]:
    """If the version is unknown, the message is checked against the version that it fits best."""
    tried = []
    for shape in shapes:
        if shape is not None:
            if not (found := flaws(value, shape)):
                return ()
            tried.append(found)
    return min(tried, key=len, default=())


def _broken(what: str, found: Sequence[Flaw]) -> Verdicts:
    """A flaw that repeats through a list is reported once."""
    reported = set()
    for code, place, problem in found:
        keys = tuple(step for step in place if isinstance(step, str))
        if (keys, problem) in reported:
            continue
        reported.add((keys, problem))
        if problem == MISSING and keys == ("stopReason",):
            code = "missing-stop-reason"
        elif problem == MISSING and keys == ("messageId",):
            code = "missing-message-id"
        name = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in place)
        yield Breach(code, f"{what}: {name.removeprefix('.')} {problem}" if place else f"{what} {problem}")
