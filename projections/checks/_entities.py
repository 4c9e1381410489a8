"""Rules on tools, terminals, compactions, elicitations and messages."""

from acp_timeline import events as ev
from acp_timeline.events._json import dig_text
from acp_timeline.reducer import Compaction, ToolCall
from acp_timeline.reducer._placing import find_item

from .._document.rules import with_restated
from ._seen import Broke, Note, Seen, Verdicts

_FINAL = ("completed", "failed", "cancelled")


def tools(seen: Seen, event: ev.Event) -> Verdicts:
    if not isinstance(event, ev.ToolUpdate):
        return
    session = seen.session(event.session_id)
    found = find_item(session, ToolCall, event.tool_call_id)
    if found is None and seen.version == 2 and not isinstance(event.title, str):
        yield Broke("untitled-tool", f"tool call {event.tool_call_id} began with no title")
    elif found is None and seen.version == 1 and not event.announced:
        yield Broke("unannounced-tool", f"tool call {event.tool_call_id} was updated but never announced")
    elif found and event.announced and session._cursors.running not in (None, found[0]):
        yield Broke("reused-tool-id", f"an earlier turn already used the id {event.tool_call_id}")


def compactions(seen: Seen, event: ev.Event) -> Verdicts:
    if not isinstance(event, ev.CompactionUpdate | ev.CompactionSummaryChunk):
        return
    found = find_item(seen.session(event.session_id), Compaction, event.compaction_id)
    status = found[2].status if found else None
    if isinstance(event, ev.CompactionSummaryChunk):
        if status in _FINAL or (status is None and seen.version):
            yield Broke(
                "compaction-order", f"a summary chunk came while the status was {status or 'not given'}"
            )
    elif status in _FINAL and isinstance(event.status, str) and event.status != status:
        yield Broke("compaction-order", f"the status went from {status} to {event.status}")


def elicitations(seen: Seen, event: ev.Event) -> Verdicts:
    if isinstance(event, ev.Request) and event.method.startswith("elicitation/"):
        if (name := dig_text(event.params, "elicitationId")) is None:
            return
        is_new = event.method == "elicitation/create"
        if is_new and seen.note("url", name) and seen.timeline.client:
            yield Broke("elicitation-id-reused", f"the elicitation {name} is still outstanding")
        yield Note(("url", name), is_new or None)
        yield Note(("url-of", event.request_id), name)
    elif isinstance(event, ev.Response) and event.method == "elicitation/create":
        outstanding = dig_text(event.result, "action") == "accept"
        yield from () if outstanding else [Note(("url", seen.note("url-of", event.request_id)), None)]


def terminals(seen: Seen, event: ev.Event) -> Verdicts:
    if isinstance(event, ev.Response) and event.method == "terminal/create" and event.result:
        turn = seen.turn(event.session_id)
        yield Note(
            ("terminal", event.session_id, dig_text(event.result, "terminalId")),
            (event.line, turn and turn.id),
        )
    elif isinstance(event, ev.Request) and event.method == "terminal/release":
        yield Note(("terminal", event.session_id, dig_text(event.params, "terminalId")), None)


def terminals_at_end(seen: Seen) -> Verdicts:
    for (session, terminal), (line, turn_id) in seen.noted("terminal"):
        # A recording that stops inside the turn cannot tell.
        turn = seen.session(str(session)).turn(turn_id or "")
        if turn and turn.ended and not seen.note("unreadable"):
            yield Broke("terminal-not-released", f"terminal {terminal} was never released", line)


def turns_at_end(seen: Seen) -> Verdicts:
    for session in seen.timeline.sessions:
        for turn in (*session.superseded, *session.turns):
            yield from (Broke(each.code, each.message, each.line) for each in turn.diagnostics)
            for item, restated in with_restated(turn):
                if restated:
                    yield Broke("restated-reply", "the reply was sent again under an id", item.line)
                if item.late and seen.version != 2:
                    yield Broke("late-update", "this came after its turn had ended", item.line)
                if isinstance(item, ToolCall) and item.status == "unfinished":
                    yield Broke("unfinished-tool", f"tool call {item.tool_call_id} got no result", item.line)
