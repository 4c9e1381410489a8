"""Work that finishes after the turn that started it: a generated image, or a subagent's report."""

import re
from collections.abc import Container

from attrs import frozen

from acp_timeline.events.json_values import dig, dig_text

from .records import Record, tool_result

_GENERATION = re.compile(r"\w+_generate:([\w-]+)")
_STARTED_BY_TEXT = re.compile(r"Background task started for image generation \(([\w-]+)\)")
_HEADER = re.compile(r"\[Inter-session message\] sourceSession=(\S+)")
_REPORTING_TOOLS = ("image_generate", "subagent_announce", "subagent_settle")
# A placeholder for a task that a report does not name. It ensures that the report gets no turn.
_UNNAMED = ("?",)


@frozen
class Task:
    """A background task. For a subagent, `id` is its run id and `child` is its session key."""

    id: str
    tool: str | None
    call: str | None
    child: str | None = None
    reports_back: bool = True


def started_task(record: Record) -> Task | None:
    """The task that a tool result proves to have started. A query for a task's status does not count."""
    if record.role != "toolresult" or record.message.get("isError") is True:
        return None
    tool, details = tool_result(record)
    if dig(details, "status") not in (None, "started", "accepted") or dig(details, "existingTask"):
        return None
    call = dig_text(record.message, "toolCallId")
    resumed = dig_text(details, "sessionKey") if dig(details, "mode") == "resume" else None
    child = dig_text(details, "childSessionKey") if tool == "sessions_spawn" else resumed
    if child and (run := dig_text(details, "runId")):
        return Task(run, tool, call, child, dig(details, "expectsCompletionMessage") is not False)
    named = _STARTED_BY_TEXT.match(record.text) if tool == "image_generate" else None
    task = dig_text(details, "taskId") or (named[1] if named else None)
    return Task(task, tool, call) if task and (tool or "").endswith("_generate") else None


def source_of(record: Record) -> str:
    """The session or task that an internal user record says it comes from."""
    header = _HEADER.match(record.text) if record.role == "user" else None
    return dig_text(record.message, "provenance", "sourceSessionKey") or (header[1] if header else "")


def reported_tasks(record: Record, run_id: str | None, known: Container[str]) -> tuple[str, ...]:
    """If `record` opens a report, the tasks that it is about. Each is an id or a subagent's session key."""
    source, tool = source_of(record), dig(record.message, "provenance", "sourceTool")
    if found := _GENERATION.match(source) or _GENERATION.match(run_id or ""):
        return (found[1],)
    if run_id and run_id.startswith("announce:"):
        # One part of the id is the child's run, or a list of the runs that settled together.
        lists = (tuple(part.split(",")) for part in reversed(run_id.split(":")))
        return next((ids for ids in lists if any(each in known for each in ids)), _UNNAMED)
    if tool == "subagent_announce" and source:
        return (source,)
    return _UNNAMED if tool in _REPORTING_TOOLS else ()
