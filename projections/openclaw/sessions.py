"""Which ACP sessions write to one transcript, and in what order their prompts reach it."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from attrs import frozen

from acp_timeline.events.copying import changed
from acp_timeline.events.dialects.openclaw import KEY_FIELD, full_key
from acp_timeline.events.json_values import dig_text
from acp_timeline.reducer import Prompt, Session, Turn
from acp_timeline.reducer.containers.vector import vector


@frozen(eq=False)
class PromptedTurn:
    """A turn that has a prompt. `previous` is the turn before it in its own session."""

    session: Session
    turn: Turn
    prompt: Prompt
    previous: Turn | None

    @property
    def id(self) -> tuple[str, str]:
        return self.session.id, self.turn.id


@frozen
class Group:
    """Sessions whose prompts are paired as one sequence.

    `complete` is true if `prompts` has every prompt that was sent under their session key.
    """

    sessions: Sequence[Session]
    prompts: list[PromptedTurn]
    complete: bool


@frozen(eq=False)
class Conversation:
    """The sessions that write to one transcript. Each keeps only the turns that it had under this key."""

    key: str | None
    sessions: list[Session]


def session_key(session: Session) -> str | None:
    """The session's current key, as the traffic spells it."""
    prompts = (turn.prompt.meta for turn in session.turns if turn.prompt)
    named = (dig_text(meta, KEY_FIELD) for meta in chain((session.meta, session.request_meta), prompts))
    by_id = session.id if session.id.startswith("agent:") else None
    return next(filter(None, named), session.conversation or by_id)


def turns_by_key(session: Session) -> dict[str | None, list[Turn]]:
    """The session's turns, under the key that the session had during each."""
    current = session_key(session)
    spellings = {None, current and full_key(current)}
    if current and session.id in current:
        # Until its first turn ends, a new session's key names no agent, so the default agent was assumed.
        spellings.add(full_key(re.sub(r"^agent:[^:]*:", "", current)))
    # Turns from before any key was named belong to the first key.
    first = next((turn.conversation for turn in session.turns if turn.conversation), None)
    found: dict[str | None, list[Turn]] = {}
    for turn in session.turns:
        key = turn.conversation or first
        found.setdefault(current if key in spellings else key, []).append(turn)
    return found


def conversations(sessions: Iterable[Session]) -> list[Conversation]:
    """One for each key, and one for each session that names no key."""
    found: dict[tuple[bool, str], Conversation] = {}
    for session in sessions:
        by_key = turns_by_key(session)
        for key, turns in by_key.items():
            part = session if len(by_key) == 1 else changed(session, turns=vector(turns))
            name = (True, full_key(key)) if key else (False, session.id)
            found.setdefault(name, Conversation(key, [])).sessions.append(part)
    return list(found.values())


def sessions_on(key: str | None, session: Session, everyone: Iterable[Session]) -> list[Session]:
    """The sessions of the conversation with this key. `session` is always included, even with no turns."""
    name = key and full_key(key)
    every = conversations(everyone if key else [session])
    found = next((each.sessions for each in every if (each.key and full_key(each.key)) == name), [])
    return (
        found
        if any(each.id == session.id for each in found)
        else [*found, changed(session, turns=vector([]))]
    )


def groups(wanted: Sequence[Session], sharing: Sequence[Session]) -> Iterator[Group]:
    """Divides `wanted`, which are some of the sessions `sharing` a key, into groups to pair.

    Where possible their prompts form one sequence. A reload may repeat another session's turns or leave them
    out, so each session with reloaded turns is paired separately.
    """
    active = [each for each in sharing if any(turn.prompt for turn in each.turns)]
    ordered = len(active) < 2 or _can_be_ordered([turn for session in active for turn in session.turns])
    together = [each for each in wanted if ordered and not has_history(each)]
    apart = [[each] for each in wanted if not ordered or has_history(each)]
    for sessions in filter(None, [together, *apart]):
        ids = {each.id for each in sessions}
        others = [each for each in active if each.id not in ids]
        prompts = _in_order(sessions, others if ordered else ())
        left_out = any(map(has_history, others)) if sessions is together else bool(others)
        yield Group(sessions, prompts, not left_out)


def sent_prompts(session: Session) -> list[PromptedTurn]:
    return [each for each in _prompted(session) if each.prompt.sent]


def _can_be_ordered(turns: Sequence[Turn]) -> bool:
    """Whether the turns that were seen live all have times, or all have lines in one file."""
    live = [turn for turn in turns if not turn.replayed]
    in_one_file = len({turn.file for turn in live}) < 2
    return all(turn.started_at or (in_one_file and turn.line) for turn in live)


def has_history(session: Session) -> bool:
    """Whether the session has prompts that came from a reload."""
    return any(turn.prompt and not turn.prompt.sent for turn in session.turns)


def _in_order(sessions: Sequence[Session], others: Iterable[Session]) -> list[PromptedTurn]:
    """The prompts of `sessions`, and among them those that `others` sent, in the order of sending."""
    own = [list(_prompted(session)) for session in sessions]
    theirs = [sent_prompts(other) for other in others]
    # Prefer times, since line numbers restart when several recordings are folded into one state.
    timed = all(each.turn.started_at for prompts in own + theirs for each in prompts if each.prompt.sent)

    def moment(prompted: PromptedTurn) -> tuple[float, int]:
        return (prompted.turn.started_at or 0) if timed else 0, prompted.turn.line or 0

    replayed = [place for place, each in enumerate(own[0]) if not each.prompt.sent]
    if not replayed:
        return list(heapq.merge(*own, *theirs, key=moment))
    # A reloaded turn may be one that another session sent. So the other sessions' prompts are added only if
    # they came after the load, or after a live turn that follows all the reloaded ones.
    history, rest = own[0][: replayed[-1] + 1], own[0][replayed[-1] + 1 :]
    load_files = {history[place].turn.file for place in replayed}
    load_line = max(history[place].turn.line or 0 for place in replayed)

    def is_later(prompted: PromptedTurn) -> bool:
        follows_load = load_files == {prompted.turn.file} and (prompted.turn.line or 0) >= load_line
        return follows_load or (bool(rest) and moment(prompted) >= moment(rest[0]))

    return [*history, *heapq.merge(rest, *(filter(is_later, each) for each in theirs), key=moment)]


def _prompted(session: Session) -> Iterator[PromptedTurn]:
    previous = None
    for turn in session.turns:
        if turn.prompt:
            yield PromptedTurn(session, turn, turn.prompt, previous)
        previous = turn
