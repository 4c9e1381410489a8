"""A load replays the history of the session's subagents too, though no request names them."""

from collections.abc import Iterator

from ..base import Event
from ..calls import LoadFailed, LoadStarted, PromptSent, SessionOpened
from ..updates import ReplayComplete, SubagentUpdate

# Not the parent's `replay_complete`: its children's may come later.
_ENDS = (SessionOpened, LoadFailed, PromptSent, LoadStarted)


def with_child_loads(events: list[Event], loads: dict[str, list[str]]) -> Iterator[Event]:
    """A child's load starts where its parent's load first names it, and ends with that load."""
    for event in events:
        if isinstance(event, SubagentUpdate) and event.session_id in loads and event.child_id not in loads:
            loads[event.session_id].append(event.child_id)
            loads[event.child_id] = []
            yield LoadStarted(event.child_id)
        yield event
        if isinstance(event, _ENDS):
            children = loads.pop(event.session_id, [])
            for child in children:
                children += loads.pop(child, [])
                yield LoadFailed(child, event.error) if type(event) is LoadFailed else ReplayComplete(child)
        if isinstance(event, LoadStarted):
            loads[event.session_id] = []


def session_of(events: list[Event]) -> str | None:
    """The session of the message that gave these events. A child's `LoadStarted` may stand first."""
    named = (getattr(each, "session_id", None) for each in events if not isinstance(each, LoadStarted))
    return next((name for name in named if name is not None), None)
