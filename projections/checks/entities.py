"""Rules on tools, terminals, compactions, elicitations and messages."""

from collections.abc import Iterator

from acp_timeline import events as ev
from acp_timeline.events.json_values import dig_text
from acp_timeline.reducer import Compaction, ToolCall
from acp_timeline.reducer.placing import find_item

from ..document.derived import with_restated
from .seen import Breach, Note, Seen, Verdicts

_FINAL = ("completed", "failed", "cancelled")


def tools(seen: Seen, event: ev.ToolUpdate) -> Verdicts:
    session, name = seen.session(event.session_id), event.tool_call_id
    found = find_item(session, ToolCall, name)
    if found is None and seen.version == 2 and not isinstance(event.title, str):
        yield Breach("untitled-tool", f"tool call {name} began with no title", since=0)
    elif found is None and seen.version == 1 and not event.announced:
        yield Breach("unannounced-tool", f"tool call {name} was updated but never announced", since=0)
    elif found and event.announced and (turn := session.running_turn) and turn is not session.turns[found[0]]:
        yield Breach("reused-tool-id", f"an earlier turn already used the id {name}")


def compactions(seen: Seen, event: ev.CompactionSummaryChunk) -> Verdicts:
    found = find_item(seen.session(event.session_id), Compaction, event.compaction_id)
    if found and found[2].status in _FINAL:
        yield Breach("compaction-order", f"a summary chunk came after the status {found[2].status}")


def elicitations(seen: Seen, event: ev.Request | ev.Response) -> Verdicts:
    if isinstance(event, ev.Request) and event.method.startswith("elicitation/"):
        if (name := dig_text(event.params, "elicitationId")) is None:
            return
        key, is_new = ("url", seen.connection, name), event.method == "elicitation/create"
        if is_new and (line := seen.note(*key)) and seen.note("answers", "client"):
            yield Breach("elicitation-id-reused", f"the elicitation {name} is still outstanding", since=line)
        yield Note(key, event.line if is_new else None)
        yield Note(("url-of", event.request_id), key)
    elif isinstance(event, ev.Response) and event.method == "elicitation/create":
        if dig_text(event.result, "action") != "accept" and (url := seen.note("url-of", event.request_id)):
            yield Note(url, None)
        yield Note(("url-of", event.request_id), None)


def terminals(seen: Seen, event: ev.Request | ev.Response) -> Verdicts:
    if isinstance(event, ev.Request):
        if event.method == "terminal/release":
            yield Note(
                ("terminal", seen.connection, event.session_id, dig_text(event.params, "terminalId")), None
            )
    elif event.method == "terminal/create" and seen.request_of(event):
        if name := dig_text(event.result, "terminalId"):
            yield Note(("terminal", seen.connection, event.session_id, name), event.line or 0)
    elif event.method == "session/close" and not event.error:
        yield Note(("closed", seen.connection, event.session_id), event.line or 0)


def terminals_at_end(seen: Seen) -> Iterator[Breach]:
    for (connection, session, name), line in seen.noted("terminal"):
        # A terminal may outlive its turn, so report it only if its session was closed.
        if (seen.note("closed", connection, session) or 0) > line:
            yield Breach("terminal-not-released", f"terminal {name} was never released", line, since=line)


def turns_at_end(seen: Seen) -> Iterator[Breach]:
    for session in seen.timeline.sessions:
        for turn in session.turns:
            for each in turn.diagnostics:
                if each.code != "overlapping-prompt" or seen.version != 2:  # v2 allows the overlap.
                    yield Breach(each.code, each.message, each.line)
            for item, restated in with_restated(turn):
                if restated:
                    yield Breach("restated-reply", "the reply was sent again under an id", item.line)
                if item.late and seen.version != 2 and not item.parent_tool_call_id:
                    yield Breach("late-update", "this came after its turn had ended", item.line)
                if isinstance(item, ToolCall) and item.status == "unfinished":
                    yield Breach("unfinished-tool", f"tool call {item.tool_call_id} got no result", item.line)
