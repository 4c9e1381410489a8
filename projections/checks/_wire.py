"""Rules on the form of messages: framing, batches, paths and names."""

from collections.abc import Iterator

from acp_timeline import events as ev
from acp_timeline.events._json import dig, dig_text

from .._references import is_absolute
from ._seen import Broke, Note, Seen, Verdicts

_UNBATCHED = ("initialize", "authenticate", "auth/login", "session/new", "session/resume", "session/prompt")


def readable(seen: Seen, event: ev.Event) -> Verdicts:
    if isinstance(event, ev.ExtraFields) and event.kind == "malformed":
        # The diagnostic comes next. Two kinds of malformed update have rules of their own.
        update = event.payload.value
        kind = dig_text(update, "sessionUpdate")
        if kind == "terminal_output_chunk" and dig_text(update, "data") and dig_text(update, "terminalId"):
            yield Broke("terminal-chunk-encoding", "the chunk is not base64 on its own")
            yield Note(("explained",))
        elif kind in ("user_message", "agent_message", "agent_thought") and dig(update, "messageId") is None:
            yield Broke("missing-message-id", f"{kind} has no messageId")
            yield Note(("explained",))
    elif isinstance(event, ev.Diagnostic) and event.code != "unknown-content":  # `names` reports that.
        yield Note(("unreadable",))
        if seen.note("explained"):
            yield Note(("explained",), None)
        else:
            is_senders = event.code in ("invalid-message", "malformed")
            yield Broke(event.code if is_senders else "unreadable-line", event.message)
    elif isinstance(event, ev.MessageChunk) and seen.version == 2 and event.message_id is None:
        yield Broke("missing-message-id", "the chunk has no messageId")


def batches(seen: Seen, event: ev.Event) -> Verdicts:
    if isinstance(event, ev.Batch):
        yield Note(("batch",), (event.size, frozenset()))
    elif batch := seen.note("batch"):
        left, terminals = batch
        if isinstance(event, ev.Request) and event.method in _UNBATCHED and seen.version != 1:
            yield Broke("batched-lifecycle", f"{event.method} was sent in a batch")
        if isinstance(event, ev.TerminalUpdate | ev.TerminalOutputChunk) and seen.version == 2:
            terminal = (event.session_id, event.terminal_id)
            if terminal in terminals:
                yield Broke(
                    "batched-terminal-updates", f"the batch updates terminal {event.terminal_id} twice"
                )
            terminals |= {terminal}
        yield Note(("batch",), (left - 1, terminals) if left > 1 else None)


def paths(seen: Seen, event: ev.Event) -> Verdicts:
    for path in dict.fromkeys(_paths(event)):
        if isinstance(path, str) and not is_absolute(path):
            yield Broke("relative-path", f"the path {path[:200]!r} is not absolute")


def _paths(event: ev.Event) -> Iterator[object]:
    if isinstance(event, ev.PermissionRequested) and event.tool:
        event = event.tool
    if isinstance(event, ev.Request) and not event.extension:
        params = event.params.value
        yield from (dig_text(params, "cwd"), dig_text(params, "path"))
    elif isinstance(event, ev.TerminalUpdate) and event.sender == "agent":
        yield event.cwd
    elif isinstance(event, ev.ToolUpdate) and isinstance(event.locations, tuple):
        yield from (location.path for location in event.locations)
    for content in _contents(event):
        if isinstance(content, ev.TextDiff):
            yield content.path
        elif isinstance(content, ev.ChangeSet):
            yield from (path for change in content.changes for path in (change.path, change.old_path))


def _contents(event: ev.Event) -> tuple[object, ...]:
    content = getattr(event, "content", None)
    return content if isinstance(content, tuple) else (content,)


def names(seen: Seen, event: ev.Event) -> Verdicts:
    custom = [
        f"the content type {each.type}" for each in _contents(event) if isinstance(each, ev.UnknownContent)
    ]
    if isinstance(event, ev.Request) and event.extension:
        custom.append(f"the method {event.method}")
    elif isinstance(event, ev.ExtensionUpdate):
        custom.append(f"the update kind {event.kind}")
    custom = [name for name in custom if not name.rpartition(" ")[2].startswith(("_", "$/"))]
    if isinstance(event, ev.ExtraFields) and event.kind != "malformed":
        custom += [f"the field {key} of {event.kind}" for key in event.payload.value if key != "_meta"]
    for name in custom:
        if not seen.note("named", name):
            yield Broke("custom-name", f"{name[:200]} is not in stable ACP")
            yield Note(("named", name))
