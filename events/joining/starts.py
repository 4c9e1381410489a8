"""Finds where each stretch starts, in a form that is the same for its copies in other files."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

from ..updates import MessageChunk, ToolUpdate
from .parts import Stretch, Visit, has_prompt

# A stretch's session, agent, first method, and time (or else line number).
Start: TypeAlias = tuple[object, ...]
# The same, with the request id in place of the time.
_Request: TypeAlias = tuple[object, ...]

# An id this long is assumed to be unique. A shorter one, such as `call_1`, may come from a counter.
UNIQUE_LENGTH = 16

# What joining adds to the id of a second session with that id. A cut of that session keeps it.
_SUFFIX = re.compile(r"~\d+$")


def starts_of(visits: Iterable[Visit]) -> dict[Visit, list[Start]]:
    """The start of each stretch. A cut with no dates gets the line numbers of its source.

    `cut` changes line numbers but keeps ids. Two visits are on the same connection if the same request got
    a reply with the same unique id in both, and their requests can then be paired by request id.
    """
    found = {}
    sources: dict[tuple[_Request, str], dict[_Request, Start]] = {}
    for visit in visits:
        starts = found[visit] = [_start(visit, stretch) for stretch in visit.stretches]
        if visit.run.start:  # It has dates, and a cut keeps those.
            continue
        requests = list(map(_request, starts, visit.stretches))
        ids = map(_unique_id, visit.stretches)
        replies = [(request, name) for request, name in zip(requests, ids, strict=True) if name]
        if source := next((sources[each] for each in replies if each in sources), None):
            starts = found[visit] = list(map(source.get, requests, starts))
        uses = Counter(requests)  # A repeated request id identifies no single stretch.
        own = {each: start for each, start in zip(requests, starts, strict=True) if uses[each] == 1}
        sources |= {each: own for each in replies if each not in sources}
    return found


def _start(visit: Visit, stretch: Stretch) -> Start:
    date, _, event = stretch[0]
    session = _SUFFIX.sub("", visit.session_id)
    return session, visit.run.agent, getattr(event, "method", None), round(date, 3) or event.line


def _request(start: Start, stretch: Stretch) -> _Request:
    return *start[:-1], getattr(stretch[0][2], "request_id", None)


def _unique_id(stretch: Stretch) -> str | None:
    """The first long message id or tool call id in the reply to a prompt. A reload only repeats old ids."""
    if not has_prompt(stretch):
        return None
    names = (
        event.tool_call_id if isinstance(event, ToolUpdate) else event.message_id
        for _, _, event in stretch
        if isinstance(event, MessageChunk | ToolUpdate)
    )
    return next((name for name in names if name and len(name) >= UNIQUE_LENGTH), None)
