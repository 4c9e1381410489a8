"""Reads an OpenClaw transcript, and adds the files that it names to a timeline."""

import os
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from attrs import frozen

from acp_timeline.events.dialects.openclaw import full_key
from acp_timeline.projections.openclaw import Decision, decide_recovery
from acp_timeline.projections.openclaw.sessions import Conversation, conversations
from acp_timeline.reducer import State, replay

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
    `limit` reads only that many of the newest messages. `ends_together` says that the timeline and the
    transcript end at the same prompt. For a gateway reply, or a transcript that `limit` shortens, that is
    assumed unless there is evidence against it. `session_id` picks the ACP session, and `session_key` picks
    OpenClaw's session if the traffic does not name it. Raises `InputError` if the transcript cannot be used.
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
    """Like `recover`, but also returns the decision about each piece of evidence, and the warnings."""
    recoverer = Recoverer(transcript, limit=limit, ends_together=ends_together, session_key=session_key)
    recovery = recoverer.recover(state, session_id)
    recoverer.require_a_match()
    return recovery


class Recoverer:
    """Recovers files for any number of states, and opens `transcript` only once.

    With `in_groups`, each state is one group of a folder's sessions, and need not come from OpenClaw.
    """

    def __init__(
        self,
        transcript: StrPath | Iterable[Any],
        *,
        limit: int | None = None,
        ends_together: bool | None = None,
        session_key: str | None = None,
        in_groups: bool = False,
    ) -> None:
        if limit is not None and limit < 1:
            raise ValueError(f"limit must be at least 1, or None for no limit; got {limit}")
        self._source, self._limit, self._ends_together = _as_source(transcript), limit, ends_together
        self._chosen_key, self._in_groups = session_key, in_groups
        self._keys_sought: list[str | None] = []
        self._has_match = False
        # The conversations that were given the transcript without a matching key. More than one is an error.
        self._assumed: list[str] = []

    def recover(self, state: State, session_id: str | None = None, *, all_windows: bool = False) -> Recovery:
        """`session_id` picks one session. `all_windows` adds the other sessions of its conversations."""
        if session_id is not None and state.session(session_id) is None:
            raise ValueError(f"the timeline has no session {session_id!r}")
        wanted = {
            conversation: _prompted_ids(conversation, None if all_windows else session_id)
            for conversation in conversations(state.sessions)
            if _prompted_ids(conversation, session_id)
        }
        decisions: list[Decision] = []
        problems: list[str] = []
        for conversation, whole in self._histories(wanted, self._in_groups and session_id is None):
            if whole is None:
                if conversation.key or not self._in_groups:
                    problems += [
                        f"no transcript was found for session {each}" for each in wanted[conversation]
                    ]
                continue
            self._has_match = True
            history = whole.newest(self._limit)
            decisions += decide_recovery(
                conversation.sessions,
                history.records,
                ends_together=self._ends_together if history.window else bool(self._ends_together),
                session_ids=set(wanted[conversation]),
            )
            problems += history.warnings
        supplements = (decision.supplement for decision in decisions if decision.supplement)
        return Recovery(replay(supplements, state), tuple(decisions), tuple(dict.fromkeys(problems)))

    def require_a_match(self) -> None:
        """Raises `InputError` if the transcript contained none of the conversations looked up so far."""
        if self._keys_sought and not self._has_match:
            key = self._chosen_key or next(filter(None, self._keys_sought), None)
            cause = f"it holds no session {key}" if key else "the recording names no session key"
            raise self._source.cannot_tell(cause)

    def _histories(
        self, wanted: dict[Conversation, list[str]], is_one_of_many: bool
    ) -> Iterator[tuple[Conversation, History | None]]:
        """Each conversation with its records. Raises if the one transcript could belong to several."""
        source, chosen = self._source, self._chosen_key
        self._keys_sought += [each.key for each in wanted]
        if chosen:
            if named := [each for each in wanted if each.key and full_key(each.key) == full_key(chosen)]:
                return ((each, source.find(chosen)) for each in named)
            wanted = {each: ids for each, ids in wanted.items() if not (each.key and is_one_of_many)}
        is_lone_file = source.single is not None and not source.by_key
        is_lone_session = not is_one_of_many and [each.key for each in wanted] == [None]
        if not (chosen or is_lone_file or is_lone_session):
            return ((each, source.find(each.key)) for each in wanted)
        self._assumed += [", ".join(ids) for ids in wanted.values()]
        if len(self._assumed) > 1:
            names = ", ".join(self._assumed)
            raise InputError(
                f"{source.name}: cannot tell which session this is; pick one with --session: {names}"
            )
        history = source.find(chosen) if chosen and not is_lone_file else source.single
        return ((each, history) for each in wanted)


def _prompted_ids(conversation: Conversation, session_id: str | None) -> list[str]:
    sessions = (each for each in conversation.sessions if session_id in (None, each.id))
    return [each.id for each in sessions if any(turn.prompt for turn in each.turns)]


def _as_source(transcript: StrPath | Iterable[Any]) -> Source:
    if isinstance(transcript, str | os.PathLike):
        return open_source(transcript)
    if not isinstance(transcript, dict):
        return Source("transcript", single=History(list(transcript)))
    if not isinstance(transcript.get("messages"), list):
        raise TypeError("expected a path, a list of records, or a sessions.get reply with `messages`")
    return Source("transcript", single=History(transcript["messages"], window=True))
