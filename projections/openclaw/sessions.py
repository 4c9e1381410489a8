"""Which ACP sessions write to one transcript, and in what order their prompts reach it."""

import heapq
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from acp_timeline.events.internals import dig_text
from acp_timeline.reducer import Prompt, Session, Turn


@frozen(eq=False)
class Asked:
    """A turn that has a prompt. `previous` is the turn before it in its own session."""

    session: Session
    turn: Turn
    prompt: Prompt
    previous: Turn | None

    @property
    def id(self) -> tuple[str, str]:
        return self.session.id, self.turn.id


def session_key(session: Session) -> str | None:
    """The key under which OpenClaw stores this session, if the traffic tells."""
    prompts = (turn.prompt.meta for turn in session.turns if turn.prompt)
    keys = (
        dig_text(meta, "sessionKey")
        for metas in ((session.meta, session.request_meta), prompts)
        for meta in metas
    )
    return next(filter(None, keys), session.id if session.id.startswith("agent:") else None)


def full_key(key: str) -> str:
    """As OpenClaw stores it by default: in lower case, and under an agent."""
    key = key.lower()
    return key if key.startswith("agent:") else f"agent:main:{key}"


def sharing_keys(sessions: Iterable[Session]) -> dict[str, list[Session]]:
    """For each session's id, the sessions that have its key, itself included."""
    by_key: dict[str, list[Session]] = {}
    groups = {}
    for session in sessions:
        key = session_key(session)
        groups[session.id] = by_key.setdefault(full_key(key), []) if key else []
        groups[session.id].append(session)
    return groups


def has_history(session: Session) -> bool:
    """Whether it shows prompts that the recording did not see being sent."""
    return any(turn.prompt and not turn.prompt.sent for turn in session.turns)


def prompts_in_order(sessions: Sequence[Session], others: Iterable[Session] = ()) -> list[Asked]:
    """The prompts of `sessions`, and among them those that `others` sent, in the recording's order.

    A replayed history may hold what any session sent before it, so from `others` only later prompts count.
    """
    own = [list(_asked(session, session.turns)) for session in sessions]
    sent = [[each for each in _asked(other, other.turns) if each.prompt.sent] for other in others]
    # Lines start again where several recordings were folded into one state.
    timed = all(each.turn.started_at for prompts in own + sent for each in prompts)

    def moment(asked: Asked) -> tuple[float, int]:
        return (asked.turn.started_at or 0) if timed else 0, asked.turn.line or 0

    replayed = [moment(each) for prompts in own for each in prompts if not each.prompt.sent]
    since = max(replayed, default=(0, 0))
    later = [[each for each in prompts if moment(each) >= since] for prompts in sent]
    return list(heapq.merge(*own, *later, key=moment))


def is_ordered(sessions: Iterable[Session]) -> bool:
    """False for turns made of events that say neither when nor where they came."""
    return all(turn.line or turn.started_at for session in sessions for turn in session.turns)


def _asked(session: Session, turns: Iterable[Turn]) -> Iterator[Asked]:
    previous = None
    for turn in turns:
        if turn.prompt:
            yield Asked(session, turn, turn.prompt, previous)
        previous = turn
