"""Reading a transcript and folding what it holds into a timeline."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from attrs import frozen

from acp_timeline.projections.openclaw import Decision, plan_recovery
from acp_timeline.projections.openclaw import session_key as key_of
from acp_timeline.reducer import Session, State, replay

from .._files import InputError, StrPath
from .history import History
from .source import Source, open_source


@frozen
class Recovery:
    """The new state, what became of each piece of evidence, and doubts about the transcript."""

    state: State
    decisions: tuple[Decision, ...]
    warnings: tuple[str, ...]


def recover(
    state: State,
    transcript: StrPath | Iterable[Any],
    *,
    limit: int | None = None,
    ends_together: bool | None = None,
    session_id: str | None = None,
    session_key: str | None = None,
) -> State:
    """`state` with the files that OpenClaw dropped put back under their turns.

    `transcript` is OpenClaw's state folder, a file in it, a saved gateway reply, or records in memory.
    `limit` reads only the newest messages. `ends_together` says that both sides end at the same prompt;
    it is the default for a reply, or where `limit` cuts. `session_id` picks the ACP session, and
    `session_key` the stored one, where the traffic does not tell. Raises `InputError` if the
    transcript cannot be used.
    """
    recovery = explain_recovery(
        state,
        transcript,
        limit=limit,
        ends_together=ends_together,
        session_id=session_id,
        session_key=session_key,
    )
    for warning in recovery.warnings:
        warnings.warn(warning, stacklevel=2)
    return recovery.state


def explain_recovery(
    state: State,
    transcript: StrPath | Iterable[Any],
    *,
    limit: int | None = None,
    ends_together: bool | None = None,
    session_id: str | None = None,
    session_key: str | None = None,
) -> Recovery:
    """As `recover`, with the reasons."""
    if limit is not None and limit < 1:
        raise ValueError(f"limit must be at least 1, or None for no limit; got {limit}")
    if session_id is not None and state.session(session_id) is None:
        raise ValueError(f"the timeline has no session {session_id!r}")
    sessions = [
        each for each in state.sessions if session_id in (None, each.id) and any(t.prompt for t in each.turns)
    ]
    decisions: list[Decision] = []
    doubts: list[str] = []
    keys = Counter(key_of(each) for each in state.sessions if each.turns)
    for session, whole in _histories(sessions, as_source(transcript), session_key):
        if whole is None:
            doubts.append(f"no transcript was found for session {session.id}")
            continue
        history = whole.newest(limit)
        # Of two sessions with one key, only one can end where the transcript does.
        is_only = key_of(session) is None or keys[key_of(session)] == 1
        together = (history.window and is_only) if ends_together is None else ends_together
        decisions += plan_recovery(session, history.records, ends_together=together)
        doubts += history.warnings
    supplements = (decision.supplement for decision in decisions if decision.supplement)
    return Recovery(replay(supplements, state), tuple(decisions), tuple(dict.fromkeys(doubts)))


def as_source(transcript: StrPath | Iterable[Any]) -> Source:
    if isinstance(transcript, str | os.PathLike):
        return open_source(transcript)
    if not isinstance(transcript, dict):
        return Source("transcript", single=History(list(transcript)))
    if not isinstance(transcript.get("messages"), list):
        raise TypeError("expected a path, a list of records, or a sessions.get reply with `messages`")
    return Source("transcript", single=History(transcript["messages"], window=True))


def _histories(
    sessions: list[Session], source: Source, chosen: str | None
) -> Iterator[tuple[Session, History | None]]:
    """One session's files must never be offered to another, so any doubt is an error."""
    keys = [key_of(session) for session in sessions]
    lone_file = source.single is not None and not source.by_key
    if chosen is not None and chosen in keys:
        sessions = [session for session, key in zip(sessions, keys, strict=True) if key == chosen]
    elif (lone_file or chosen) and len(
        {key or session.id for session, key in zip(sessions, keys, strict=True)}
    ) > 1:
        names = ", ".join(session.id for session in sessions)
        raise InputError(
            f"{source.name}: cannot tell which session this is; pick one with --session: {names}"
        )

    found = []
    for session in sessions:
        key = chosen or key_of(session)
        alone = lone_file or (key is None and len(sessions) == 1)
        found.append(source.single if alone and source.single else source.find(key))
    if sessions and not any(found):
        key = chosen or next(filter(None, keys), None)
        raise source.cannot_tell(
            f"it holds no session {key}" if key else "the recording names no session key"
        )
    return zip(sessions, found, strict=True)
