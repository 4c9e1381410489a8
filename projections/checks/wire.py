"""Rules on how messages travel: request ids, batches and names."""

from collections.abc import Iterator

from acp_timeline import events as ev
from acp_timeline.events.json_values import dig, parse_json
from acp_timeline.events.rpc import OTHER_SIDE

from .required import REQUIRED
from .seen import Breach, Note, OpenId, Seen, Verdicts, contents, is_rebuilt

_UNBATCHED = ("initialize", "authenticate", "auth/login", "session/new", "session/resume", "session/prompt")
# Both of these fields depend on the terminal's earlier output.
_OF_OUTPUT = {"data": "output", "exitStatus": "output"}


def requests(seen: Seen, event: ev.Request) -> Verdicts:
    if event.method == "$/cancel_request":
        for side in [event.sender] if event.sender else ["client", "agent"]:
            name = dig(event.params, "requestId")
            if isinstance(name, int | float | str) and (asked := seen.request(side, name)):
                yield Note(asked.key, asked._replace(withdrawn=True))
    if event.request_id is None:
        return
    key = ("request", seen.connection, event.sender, event.request_id)
    earlier: OpenId | None = seen.note(*key)
    # A recording that lacks the other side's answers cannot tell which requests are open.
    is_heard = event.sender and seen.note("answers", OTHER_SIDE[event.sender])
    waiting = earlier.waiting if earlier and is_heard and not is_rebuilt(event) else 0
    if earlier and waiting:
        code = "request-id-reused" if seen.version == 2 else "ambiguous-request-id"
        yield Breach(code, f"the id {event.request_id!r:.80} is still open", since=earlier.line or 0)
    is_plain = not waiting and not is_rebuilt(event)
    yield Note(key, OpenId(key, event.method, event.sender, event.line, waiting + 1, is_plain))
    if event.sender == "client":
        yield Note(("last asked",), event.method)


def responses(seen: Seen, event: ev.Response) -> Verdicts:
    if event.sender and not seen.note("answers", event.sender) and seen.is_believable(event):
        yield Note(("answers", event.sender))
    if asked := seen.request_of(event):
        yield Note(asked.key, asked._replace(waiting=asked.waiting - 1))
        return
    answered = [each for each in seen.requests_for(event) if each.is_plain and each.sender]
    if answered:
        side = OTHER_SIDE[answered[0].sender] if len(answered) == 1 else None
        message = f"the request {event.request_id!r:.80} already had its answer"
        yield Breach("answered-twice", message, side=side, since=answered[0].line or 0)


def requests_at_end(seen: Seen) -> Iterator[Breach]:
    # If the client sent requests after `initialize`, it got responses, even if the recording has none.
    is_heard = seen.note("answers", "agent") or seen.note("whole updates")
    if not is_heard and seen.note("last asked") != "initialize":
        return
    for _, asked in seen.noted("request"):
        if asked.waiting and asked.sender == "client":
            message = f"{asked.method[:80]} was never answered"
            yield Breach("unanswered-request", message, asked.line, since=asked.line or 0)


def batches(seen: Seen, event: ev.Batch | ev.Request) -> Verdicts:
    if isinstance(event, ev.Batch):
        yield Note(("batch end",), seen.events + event.size)
    elif event.method in _UNBATCHED and seen.version != 1 and _batch(seen):
        yield Breach("batched-lifecycle", f"{event.method} was sent in a batch")


def _batch(seen: Seen) -> int | None:
    """If the current event is in a batch, a number that identifies the batch."""
    end: int = seen.note("batch end") or 0
    return end if seen.events <= end else None


def batched_terminals(seen: Seen, event: ev.TerminalUpdate | ev.TerminalOutputChunk) -> Verdicts:
    if not (seen.version == 2 and event.sent and (batch := _batch(seen))):
        return
    fields = parse_json(event.sent.decode())["update"].keys() - {"sessionUpdate", "terminalId", "_meta"}
    keys = [("batched", event.session_id, event.terminal_id, _OF_OUTPUT.get(each, each)) for each in fields]
    if any(seen.note(*key) == batch for key in keys):
        message = f"the batch updates terminal {event.terminal_id} twice, and the order matters"
        yield Breach("batched-terminal-updates", message)
    yield from (Note(key, batch) for key in keys)


def names(seen: Seen, event: ev.Request | ev.ExtensionUpdate | ev.ExtraFields) -> Verdicts:
    if isinstance(event, ev.Request):
        stable = REQUIRED.get(seen.version or 0)
        if event.extension or (stable and event.method not in stable.calls):
            yield from custom_name(seen, "method", event.method)
    elif isinstance(event, ev.ExtensionUpdate):
        yield from custom_name(seen, "update kind", event.kind)
    elif event.kind != "malformed":
        for key in event.payload.value:
            # The decoder moves a tool kind that v1 lacks to `unknownKind`.
            if key not in ("_meta", "unknownKind"):
                yield from _report_once(seen, f"the field {key} of {event.kind}")


def content_types(seen: Seen, event: ev.SessionEvent) -> Verdicts:
    """Reports unknown content types. In v1 they are a closed set, which `form.py` checks instead."""
    for block in contents(event):
        if isinstance(block, ev.UnknownContent):
            yield from custom_name(seen, "content type", block.type)


def custom_name(seen: Seen, what: str, name: str) -> Verdicts:
    if not name.startswith(("_", "$/")):
        yield from _report_once(seen, f"the {what} {name}")


def _report_once(seen: Seen, name: str) -> Verdicts:
    if not seen.note("named", name):
        yield Breach("custom-name", f"{name[:200]} is not in this version of stable ACP")
        yield Note(("named", name))
