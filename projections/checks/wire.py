"""Rules on how messages travel: request ids, batches and names."""

from collections.abc import Iterator

from attrs import evolve

from acp_timeline import events as ev
from acp_timeline.events.internals import OTHER_SIDE, dig

from .required import REQUIRED
from .seen import Breach, Note, OpenId, Seen, Verdicts, contents, is_rebuilt, sent_params

_UNBATCHED = ("initialize", "authenticate", "auth/login", "session/new", "session/resume", "session/prompt")
# Both depend on the output before them.
_OF_OUTPUT = {"data": "output", "exitStatus": "output"}


def requests(seen: Seen, event: ev.Request) -> Verdicts:
    if event.method == "$/cancel_request":
        for side in [event.sender] if event.sender else ["client", "agent"]:
            name = dig(event.params, "requestId")
            if isinstance(name, int | float | str) and (asked := seen.request(side, name)):
                yield Note(asked.key, evolve(asked, withdrawn=True))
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
        yield Note(asked.key, evolve(asked, waiting=asked.waiting - 1))
        return
    answered = [each for each in seen.requests_for(event) if each.is_plain and each.sender]
    if answered:
        side = OTHER_SIDE[answered[0].sender] if len(answered) == 1 else None
        message = f"the request {event.request_id!r:.80} already had its answer"
        yield Breach("answered-twice", message, side=side, since=answered[0].line or 0)


def requests_at_end(seen: Seen) -> Iterator[Breach]:
    # A client that went on past `initialize` got answers, though the recording may lack them all.
    is_heard = seen.note("answers", "agent") or seen.note("whole updates")
    if not is_heard and seen.note("last asked") != "initialize":
        return
    for _, asked in seen.noted("request"):
        if asked.waiting and asked.sender == "client":
            message = f"{asked.method[:80]} was never answered"
            yield Breach("unanswered-request", message, asked.line, since=asked.line or 0)


def batches(seen: Seen, event: ev.Event) -> Verdicts:
    if isinstance(event, ev.Batch):
        yield Note(("batch",), (event.size, (seen.note("batch") or (0, 0))[1] + 1))
        return
    left, number = seen.note("batch") or (0, 0)
    if not left:
        return
    yield Note(("batch",), (left - 1, number))
    if isinstance(event, ev.Request) and event.method in _UNBATCHED and seen.version != 1:
        yield Breach("batched-lifecycle", f"{event.method} was sent in a batch")
    if isinstance(event, ev.TerminalUpdate | ev.TerminalOutputChunk) and event.sent and seen.version == 2:
        fields = sent_params(event)["update"].keys() - {"sessionUpdate", "terminalId", "_meta"}
        keys = [
            ("batched", event.session_id, event.terminal_id, _OF_OUTPUT.get(each, each)) for each in fields
        ]
        if any(seen.note(*key) == number for key in keys):
            message = f"the batch updates terminal {event.terminal_id} twice, and the order matters"
            yield Breach("batched-terminal-updates", message)
        yield from (Note(key, number) for key in keys)


def names(seen: Seen, event: ev.Request | ev.SessionEvent) -> Verdicts:
    version = seen.version
    blocks = () if version == 1 else contents(event)  # Its types are a closed set, which the tables hold.
    custom = [("content type", each.type) for each in blocks if isinstance(each, ev.UnknownContent)]
    stable = REQUIRED.get(version or 0)
    if isinstance(event, ev.Request):
        if event.extension or (stable and event.method not in stable.calls):
            custom.append(("method", event.method))
    elif isinstance(event, ev.ExtensionUpdate):
        custom.append(("update kind", event.kind))
    elif isinstance(event, ev.Update) and stable:
        kind = event.sent and sent_params(event)["update"]["sessionUpdate"]
        custom += [("update kind", kind)] if kind and kind not in stable.updates else []
    found = [f"the {what} {name}" for what, name in custom if not name.startswith(("_", "$/"))]
    if isinstance(event, ev.ExtraFields) and event.kind != "malformed":
        # The decoder moves a tool kind that v1 lacks to `unknownKind`.
        keys = (key for key in event.payload.value if key not in ("_meta", "unknownKind"))
        found += [f"the field {key} of {event.kind}" for key in keys]
    for name in found:
        if not seen.note("named", name):
            yield Breach("custom-name", f"{name[:200]} is not in this version of stable ACP")
            yield Note(("named", name))
