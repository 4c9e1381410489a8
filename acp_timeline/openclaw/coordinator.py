"""Reads OpenClaw's transcript while a conversation runs, and adds the files that it finds to a `Store`."""

import asyncio
import itertools
import os
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from typing import Any, Self, TypeAlias

from attrs import evolve, frozen

from acp_timeline.events.json_values import dig_text
from acp_timeline.projections.document.attachments import all_files, attachments
from acp_timeline.projections.openclaw import Decision, decide_recovery
from acp_timeline.projections.openclaw.live import Baseline, TurnRecovery, baseline_of, recover_turns
from acp_timeline.projections.openclaw.recovery import DEDUPED, MATCHED, REJECTED
from acp_timeline.projections.openclaw.sessions import session_key, sessions_on, turns_by_key
from acp_timeline.projections.openclaw.turn_facts import may_be_queued
from acp_timeline.reducer import Session, Step, Turn
from acp_timeline.reducer.supplements import is_current

from .. import events as ev
from ..files import StrPath
from ..live.store import Store
from .history import History
from .resolver import Resolver
from .source import open_source

Reader: TypeAlias = Callable[[str | None], Awaitable[Iterable[Any]]]

_WINDOW = 1000
# Seconds to wait before each transcript read for a turn. A turn that awaits a background task's report gets
# more reads. A queued prompt gets the most, since the run ahead of it may take many minutes.
_DELAYS = (0, 1.5)
_REPORT_DELAYS = (*_DELAYS, 3, 5, 8, 13, 21, 30, 30, 30, 30)
_QUEUE_DELAYS = (*_REPORT_DELAYS, *[30] * 20)
_MAX_OVERDUE, _MAX_BASELINES = 32, 4
# Reads on behalf of overdue turns are numbered from here, above any turn's own attempts.
_FIRST_LATE_ATTEMPT = 1000
# A new connection ends the turns that the last one left open.
_ENDS_TURNS = ev.PromptEnded | ev.Handshake
_TRACE_LENGTH = 500
_STALE = "openclaw-media:projection-stale"


@frozen
class TraceEntry:
    """One decision of the coordinator. It contains only codes and ids, never message text or paths."""

    code: str
    reason: str | None
    session_id: str
    operation: str
    attempt: int


class OpenClawCoordinator:
    """Use as `async with OpenClawCoordinator(store, "~/.openclaw"):` around the conversation.

    `transcript` is a path, or an async function from a session key to its newest records.
    """

    def __init__(
        self,
        store: Store,
        transcript: StrPath | Reader,
        *,
        folders: Mapping[str, StrPath] | None = None,
        sleep: Callable[[float], Awaitable[object]] = asyncio.sleep,
    ) -> None:
        self._store, self._transcript, self._folders, self._sleep = store, transcript, folders, sleep
        self._trace: deque[TraceEntry] = deque(maxlen=_TRACE_LENGTH)
        self._tasks: set[asyncio.Task[None]] = set()
        # For each session, what the transcript contained the last few times that the session was opened.
        # Several are kept, since a turn may still be running at the next load.
        self._baselines: defaultdict[str, list[Baseline]] = defaultdict(list)
        # For each session, the turns that were unsettled after their last read. Later turns' reads retry
        # them.
        self._overdue: defaultdict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_MAX_OVERDUE))
        self._late_attempts = itertools.count(_FIRST_LATE_ATTEMPT)
        self._identities: Counter[tuple[str, str | None]] = Counter()

    async def __aenter__(self) -> Self:
        loop, thread = asyncio.get_running_loop(), threading.get_ident()

        def hand_over(step: Step) -> None:  # Any thread may feed the store.
            if threading.get_ident() == thread:
                self._on_step(step)
            elif isinstance(step.event, ev.PromptSent | ev.SessionOpened | _ENDS_TURNS):
                loop.call_soon_threadsafe(self._on_step, step)

        self._stop_observing = self._store.observe(hand_over)
        for session in self._store.state.sessions:  # Supplements are not in the journal, so recover again.
            if session.turns and session_key(session):
                self._spawn(self._after_open(session, restored=True))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stop_observing()
        await asyncio.sleep(0)  # Let steps queued by other threads start their tasks first.
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    @property
    def trace(self) -> list[TraceEntry]:
        """The latest decisions, oldest first."""
        return list(self._trace)

    async def wait(self) -> None:
        """Return once every read and retry so far is over."""
        await asyncio.sleep(0)
        while self._tasks:
            await asyncio.gather(*self._tasks)

    def _on_step(self, step: Step) -> None:
        event, session = step.event, step.state.session(step.session_id or "")
        if isinstance(event, _ENDS_TURNS):
            for changed in filter(None, map(step.state.session, step.changed)):
                for turn in filter(None, map(changed.turn, step.changed[changed.id])):
                    if turn.ended and (changed is session or turn.cut_off):
                        self._spawn(self._after_prompt(changed, turn))
        elif session and isinstance(event, ev.PromptSent):
            self._identities[session.id, dig_text(event.meta, "messageId")] += 1
        elif session and isinstance(event, ev.SessionOpened):
            self._spawn(self._after_open(session))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _after_open(self, opened: Session, *, restored: bool = False) -> None:
        """Recovers the files of the turns so far, with one read for each key that the session has had."""
        current = session_key(opened)
        earlier = [key for key in turns_by_key(opened) if key != current]
        for attempt, key in enumerate([current, *earlier], 1):
            await self._read_history(opened, key, ev.ReadToken(opened.generation, "load", attempt), restored)
        if restored:  # The previous process may have exited before it finished reading for these turns.
            self._overdue[opened.id].extend(
                turn.id for turn in opened.turns if turn.ended and not turn.replayed
            )

    async def _read_history(
        self, opened: Session, key: str | None, token: ev.ReadToken, restored: bool
    ) -> None:
        """Recover the files of past turns, and save a baseline of the records that precede any new prompt."""
        before = _turn_ids(self._sharing(opened, key))
        records = await self._read(opened, key, token)
        if records is None:
            return
        session, sharing = self._now(opened), self._sharing(opened, key)
        unchanged = _turn_ids(sharing) == before and len(session.turns) == len(opened.turns)
        baseline = await asyncio.to_thread(baseline_of, sharing, records)
        if baseline and unchanged and key and key == session_key(opened):
            self._baselines[opened.id] = [*self._baselines[opened.id], baseline][-_MAX_BASELINES:]
        past = {
            each.id
            for each in opened.turns
            if (each.replayed or each.ended) and (opened.id, each.id) in before
        }
        if not past:
            return
        together = None if unchanged and not restored and key == session_key(opened) else False
        decisions = await asyncio.to_thread(
            decide_recovery, sharing, records, ends_together=together, session_ids={session.id}
        )
        ours = [each for each in decisions if not each.supplement or each.supplement.turn_id in past]
        await self._apply(session, token, ours, past)

    async def _after_prompt(self, session: Session, turn: Turn) -> None:
        token = ev.ReadToken(session.generation, turn.id, 1)
        identity = dig_text(turn.prompt.meta, "messageId") if turn.prompt else None
        if not (turn.prompt and turn.prompt.sent):
            return self._note(REJECTED, "unknown-identity", session, token)
        if identity is not None and self._identities[session.id, identity] > 1:
            return self._note(REJECTED, "duplicate-identity", session, token)
        known = TurnRecovery(False, "no-certain-pair", awaits_reply=may_be_queued(turn))
        place = 0
        for attempt in itertools.count(1):
            pauses = (
                _QUEUE_DELAYS if known.awaits_reply else _REPORT_DELAYS if known.awaits_report else _DELAYS
            )
            if place >= len(pauses):
                break
            if pauses[place]:
                await self._sleep(pauses[place])
            # After a reload, keep reading in the new generation. If the user has switched session, stop.
            generation = self._now(session).generation
            if attempt > 1 and generation == token.generation and self._is_stale(session, token):
                break
            token, place = ev.ReadToken(generation, turn.id, attempt), place + 1
            if (found := await self._read_for_turn(session, token)) and (found.matched or not known.matched):
                # Once a queued prompt's reply has arrived, restart the schedule as for a turn that just
                # ended.
                place = 1 if known.awaits_reply and not found.awaits_reply else place
                known = found
        if not known.is_settled and turn.id not in self._overdue[session.id]:
            self._overdue[session.id].append(turn.id)
        return None

    async def _read_for_turn(self, session: Session, token: ev.ReadToken) -> TurnRecovery | None:
        """Read once for the token's turn and the overdue turns. None if the read fails or is stale."""
        overdue = self._overdue[session.id]
        tokens = {token.operation: token}
        for turn_id in overdue:
            tokens.setdefault(turn_id, ev.ReadToken(token.generation, turn_id, next(self._late_attempts)))
        by_key = turns_by_key(self._now(session))
        key = next((key for key in by_key if any(turn.id == token.operation for turn in by_key[key])), None)
        records = await self._read(session, key, *tokens.values())
        if records is None or self._is_stale(session, token):
            return None
        baselines = self._baselines[session.id]
        found = await asyncio.to_thread(
            recover_turns, self._now(session), self._sharing(session, key), tokens, records, baselines
        )
        for turn_id, each in found.items():
            if each.matched or turn_id == token.operation:
                self._note(MATCHED if each.matched else REJECTED, each.reason, session, tokens[turn_id])
                await self._apply(session, tokens[turn_id], each.decisions, {turn_id})
            if each.is_settled and turn_id in overdue and is_current(self._now(session), tokens[turn_id]):
                overdue.remove(turn_id)
        return found.get(token.operation)

    async def _read(self, session: Session, key: str | None, *tokens: ev.ReadToken) -> list[Any] | None:
        for each in tokens:
            self._store.dispatch(ev.ReadStarted(session.id, each))
        source = self._transcript
        try:
            if callable(source):
                return History(list(await source(key))).newest(_WINDOW).records
            history = await asyncio.to_thread(lambda: open_source(source).find(key))
        except Exception as error:  # The reader may be the user's own, and the conversation must go on.
            self._note("openclaw-media:history-request-failed", type(error).__name__, session, tokens[0])
            return None
        return history.newest(_WINDOW).records if history else []

    async def _apply(
        self, session: Session, token: ev.ReadToken, decisions: Iterable[Decision], turn_ids: set[str]
    ) -> None:
        """Dispatch the supplements, and then check on disk whether the turns' files are available.

        The reducer drops stale results. This method records them in the trace, and skips the disk check.
        """
        for decision in decisions:
            if decision.supplement:
                self._store.dispatch(evolve(decision.supplement, token=token))
            if token.operation == "load" or not decision.supplement:
                self._note(decision.code, decision.reason, session, token)
        if self._is_stale(session, token):
            return
        session = self._now(session)
        turns = [turn for turn in map(session.turn, sorted(turn_ids)) if turn]
        state_folder = self._transcript if isinstance(self._transcript, str | os.PathLike) else None
        resolver = Resolver.of(session, folders=self._folders, state_folder=state_folder)
        for answer in await asyncio.to_thread(lambda: list(resolver.events(turns))):
            self._store.dispatch(evolve(answer, token=token))
            verdict = "unavailable" if answer.access.reason else "available"
            self._note(f"openclaw-media:resolution-{verdict}", answer.access.reason, session, token)
        for turn in filter(None, map(self._now(session).turn, sorted(turn_ids))):
            if len(attachments(turn, session.cwd)) < len(list(all_files(turn))):
                self._note(DEDUPED, None, session, token)

    def _now(self, session: Session) -> Session:
        return self._store.state.session(session.id) or session

    def _sharing(self, session: Session, key: str | None) -> list[Session]:
        return sessions_on(key, self._now(session), self._store.state.sessions)

    def _is_stale(self, session: Session, token: ev.ReadToken) -> bool:
        stale = not is_current(self._now(session), token)
        if stale:
            self._note(_STALE, None, session, token)
        return stale

    def _note(self, code: str, reason: str | None, session: Session, token: ev.ReadToken) -> None:
        self._trace.append(TraceEntry(code, reason, session.id, token.operation, token.attempt))


def _turn_ids(sessions: Iterable[Session]) -> set[tuple[str, str]]:
    return {(session.id, turn.id) for session in sessions for turn in session.turns}
