"""What passes between an agent and its subagent: show its task once, and end its work with its report."""

from collections import Counter

from .entries import Entry, Job, Note, Words
from .names import key_of
from .phrases import NO_REPORT
from .summaries import walk


def without_echoes(entries: list[Entry], turn_key: str) -> list[Entry]:
    """A message to or from a subagent may be reported in both sessions. Keep the subagent's copy."""
    inner = (each for job in entries if isinstance(job, Job) for each in walk(job.children))
    messages = [each for each in inner if isinstance(each, Words) and any(each.ends)]
    copies, kept = Counter((each.ends, each.text) for each in messages), []
    for entry in entries:
        if isinstance(entry, Words) and copies[entry.ends, entry.text]:
            copies[entry.ends, entry.text] -= 1
        else:
            kept.append(entry)
    # Both copies get the same key, so `--follow` prints only the one that comes first.
    seen: Counter[object] = Counter()
    for each in (*messages, *(each for each in kept if isinstance(each, Words) and any(each.ends))):
        seen[each.ends, each.text] += 1
        each.key = key_of(turn_key, each.ends, each.text, seen[each.ends, each.text])
    return kept


def end_with_report(job: Job, session_id: str | None) -> None:
    """End a subagent's work with its last message, the result of its call, or a note that it has neither."""
    work = [each for each in job.children if isinstance(each, Job) or _is_message(each)]
    if not work or job.is_running or job.status == "unfinished":
        return
    last = work[-1]
    if isinstance(last, Words) and (last.role == "message" or last.ends[0] == (session_id or "")):
        return
    if isinstance(last, Job) and _outlasts(last, job):
        return
    # If the call ends with a subagent that has its own session, that subagent's work already has an ending.
    inner = last.children if session_id is None and isinstance(last, Job) and last.noun == "Subagent" else []
    results = [each for each in job.sections if each.kind in ("output", "raw output") and not each.is_detail]
    key = key_of(job.key, "report")
    if results and job.status == "completed":
        inner[:] = [each for each in inner if not (isinstance(each, Note) and each.text == NO_REPORT)]
        job.sections = [each for each in job.sections if each not in results]
        text = "\n\n".join(each.text for each in results)
        job.children.append(Words("message", text, [], "Result of the call", key=key))
    elif not inner:
        job.children.append(Note(NO_REPORT, key=key))


def _is_message(entry: Entry) -> bool:
    return isinstance(entry, Words) and entry.role != "thought"


def _outlasts(step: Job, call: Job) -> bool:
    """Whether `step` still runs or began after `call` ended, as a background subagent's steps do."""
    if step.time is None or call.time is None or call.duration is None:
        return step.is_running
    return step.is_running or step.time > call.time + call.duration
