"""Reading a transcript and folding what it holds into a timeline."""

import os
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from attrs import frozen

from acp_timeline.projections.openclaw import Decision, decide_recovery
from acp_timeline.projections.openclaw.sessions import session_key as key_of
from acp_timeline.projections.openclaw.sessions import sharing_keys
from acp_timeline.reducer import Session, State, replay

from ..files import InputError, StrPath
from .history import History
from .source import Source, open_source


@frozen
class Recovery:
    """The new state, what became of each piece of evidence, and warnings about the transcript."""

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
    for a reply, or where `limit` cuts, that is assumed unless something says otherwise. `session_id` picks
    the ACP session, and `session_key` the stored one, where the traffic does not tell. Raises `InputError`
    if the transcript cannot be used.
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
    problems: list[str] = []
    sharing = sharing_keys(state.sessions)
    groups: dict[str, list[Session]] = {}
    for session in sessions:
        groups.setdefault(sharing[session.id][0].id, []).append(session)
    for group, whole in _histories(list(groups.values()), _as_source(transcript), session_key):
        if whole is None:
            problems += [f"no transcript was found for session {session.id}" for session in group]
            continue
        history = whole.newest(limit)
        decisions += decide_recovery(
            sharing[group[0].id],
            history.records,
            ends_together=ends_together if history.window else bool(ends_together),
            session_ids={session.id for session in group},
        )
        problems += history.warnings
    supplements = (decision.supplement for decision in decisions if decision.supplement)
    return Recovery(replay(supplements, state), tuple(decisions), tuple(dict.fromkeys(problems)))


def _as_source(transcript: StrPath | Iterable[Any]) -> Source:
    if isinstance(transcript, str | os.PathLike):
        return open_source(transcript)
    if not isinstance(transcript, dict):
        return Source("transcript", single=History(list(transcript)))
    if not isinstance(transcript.get("messages"), list):
        raise TypeError("expected a path, a list of records, or a sessions.get reply with `messages`")
    return Source("transcript", single=History(transcript["messages"], window=True))


def _histories(
    groups: list[list[Session]], source: Source, chosen: str | None
) -> Iterator[tuple[list[Session], History | None]]:
    """Each group shares a key. If it is unclear which stored session is a group's, that is an error."""
    keys = [key_of(group[0]) for group in groups]
    lone_file = source.single is not None and not source.by_key
    if chosen is not None and chosen in keys:
        groups = [groups[keys.index(chosen)]]
    elif (lone_file or chosen) and len(groups) > 1:
        names = ", ".join(session.id for group in groups for session in group)
        raise InputError(
            f"{source.name}: cannot tell which session this is; pick one with --session: {names}"
        )

    found = []
    for group in groups:
        key = chosen or key_of(group[0])
        alone = lone_file or (key is None and len(groups) == 1)
        found.append(source.single if alone and source.single else source.find(key))
    if groups and not any(found):
        key = chosen or next(filter(None, keys), None)
        raise source.cannot_tell(
            f"it holds no session {key}" if key else "the recording names no session key"
        )
    return zip(groups, found, strict=True)
