"""Reads OpenClaw's transcript while a conversation runs, and feeds what it finds to a store."""

import asyncio
import os
import threading
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from typing import Any, Self, TypeAlias

from attrs import evolve, frozen

from acp_timeline.events.internals import dig_text
from acp_timeline.projections.document.attachments import all_files, attachments
from acp_timeline.projections.openclaw import Decision, session_key
from acp_timeline.projections.openclaw.live import Baseline, baseline_of, recover_turn
from acp_timeline.projections.openclaw.recovery import DEDUPED, MATCHED, REJECTED, plan_shared
from acp_timeline.projections.openclaw.sessions import sharing_keys
from acp_timeline.reducer import Session, Step, Turn
from acp_timeline.reducer.internals import is_current

from .. import events as ev
from ..files import StrPath
from ..openclaw.history import History
from ..openclaw.resolver import Resolver
from ..openclaw.source import open_source
from .store import Store

Reader: TypeAlias = Callable[[str | None], Awaitable[Iterable[Any]]]

_WINDOW = 1000
_DELAYS = (0, 1.5)
_REPORT_DELAYS = (3, 5, 8, 13, 21, 30, 30, 30, 30)
_TRACE_LENGTH = 500
_STALE = "openclaw-media:projection-stale"


@frozen
class TraceEntry:
    """One decision. It holds codes and ids, and never any text or path."""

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
        self._baselines: dict[tuple[str, int], Baseline | None] = {}
        self._identities: Counter[tuple[str, str | None]] = Counter()

    async def __aenter__(self) -> Self:
        loop, thread = asyncio.get_running_loop(), threading.get_ident()

        def hand_over(step: Step) -> None:  # Any thread may feed the store.
            if threading.get_ident() == thread:
                self._on_step(step)
            elif isinstance(step.event, ev.PromptSent | ev.SessionOpened | ev.PromptEnded):
                loop.call_soon_threadsafe(self._on_step, step)

        self._stop_observing = self._store.observe(hand_over)
        for session in self._store.state.sessions:  # A journal keeps no files, so they are recovered again.
            if session.turns and session_key(session):
                self._baselines[session.id, session.generation] = None
                self._spawn(self._after_open(session, restored=True))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stop_observing()
        await asyncio.sleep(0)  # Steps that were handed over start their tasks first.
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
        if session is None:
            return
        if isinstance(event, ev.PromptSent):
            self._identities[session.id, dig_text(event.meta, "messageId")] += 1
        elif isinstance(event, ev.SessionOpened) and (session.id, session.generation) not in self._baselines:
            self._baselines[session.id, session.generation] = None
            self._spawn(self._after_open(session))
        elif isinstance(event, ev.PromptEnded) and event.stop_reason not in (None, "cancelled"):
            for turn in filter(None, map(session.turn, step.turn_ids)):
                self._spawn(self._after_prompt(session, turn))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _after_open(self, opened: Session, *, restored: bool = False) -> None:
        """One read: to fill in a loaded history, and to know which records are older than any prompt."""
        token = ev.ReadToken(opened.generation, "load", 1)
        before = sum(len(each.turns) for each in self._sharing(opened) if each.id != opened.id)
        records = await self._read(opened, token)
        if records is None:
            return
        session, sharing = self._now(opened), self._sharing(opened)
        unchanged = sum(len(each.turns) for each in sharing) == before + len(opened.turns)
        if unchanged and session_key(session):
            self._baselines[opened.id, opened.generation] = await asyncio.to_thread(
                baseline_of, sharing, records
            )
        loaded = {turn.id for turn in opened.turns if turn.replayed or (restored and turn.ended)}
        if loaded:
            decisions = await asyncio.to_thread(
                plan_shared, [session], sharing, records, ends_together=unchanged and not restored
            )
            ours = [each for each in decisions if not each.supplement or each.supplement.turn_id in loaded]
            await self._apply(session, token, ours, loaded)

    async def _after_prompt(self, session: Session, turn: Turn) -> None:
        token = ev.ReadToken(session.generation, turn.id, 1)
        identity = dig_text(turn.prompt.meta, "messageId") if turn.prompt else None
        if not (turn.prompt and turn.prompt.sent):
            return self._note(REJECTED, "unknown-identity", session, token)
        if identity is not None and self._identities[session.id, identity] > 1:
            return self._note(REJECTED, "duplicate-identity", session, token)
        awaits_report = False
        for attempt, delay in enumerate((*_DELAYS, *_REPORT_DELAYS), 1):
            if attempt > len(_DELAYS) and not awaits_report:
                break
            if delay:
                await self._sleep(delay)
                if self._is_stale(session, token):
                    break
            token = evolve(token, attempt=attempt)
            if (records := await self._read(session, token)) is None:
                continue
            if self._is_stale(session, token):
                break
            baseline = self._baselines.get((session.id, token.generation))
            found = await asyncio.to_thread(
                recover_turn, self._now(session), self._sharing(session), turn.id, records, baseline
            )
            self._note(MATCHED if found.matched else REJECTED, found.reason, session, token)
            awaits_report = found.awaits_report if found.matched else awaits_report
            await self._apply(session, token, found.decisions, {turn.id})
        return None

    async def _read(self, session: Session, token: ev.ReadToken) -> list[Any] | None:
        self._store.dispatch(ev.ReadStarted(session.id, token))
        key, source = session_key(self._now(session)), self._transcript
        try:
            if callable(source):
                return History(list(await source(key))).newest(_WINDOW).records
            history = await asyncio.to_thread(lambda: open_source(source).find(key))
        except Exception as error:  # The reader may be the user's own, and the conversation must go on.
            self._note("openclaw-media:history-request-failed", type(error).__name__, session, token)
            return None
        return history.newest(_WINDOW).records if history else []

    async def _apply(
        self, session: Session, token: ev.ReadToken, decisions: Iterable[Decision], turn_ids: set[str]
    ) -> None:
        """The reducer drops what is stale. Here that is only noted."""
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

    def _sharing(self, session: Session) -> list[Session]:
        return sharing_keys(self._store.state.sessions).get(session.id, [session])

    def _is_stale(self, session: Session, token: ev.ReadToken) -> bool:
        stale = not is_current(self._now(session), token)
        if stale:
            self._note(_STALE, None, session, token)
        return stale

    def _note(self, code: str, reason: str | None, session: Session, token: ev.ReadToken) -> None:
        self._trace.append(TraceEntry(code, reason, session.id, token.operation, token.attempt))
