"""Adds the notes that a cut needs so that its turns keep their figures and their marks.

Those depend on messages that the cut may lack: an earlier running total, the point that a rewind names,
or the other window's prompt that cut a turn off. A session gets notes only if the cut would otherwise
replay differently.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from attrs import asdict

from acp_timeline import events as ev
from acp_timeline.events.copying import changed
from acp_timeline.events.framing.frame import Frame
from acp_timeline.events.tape_format import DISCONNECTED, LEFT_OUT, UNDONE, note
from acp_timeline.reducer import Session, Turn, replay
from acp_timeline.reducer.spending import totals_before

from ..document.tokens import tokens_of
from .owners import Owned, TurnName


def with_notes(cut: list[Owned], turns: Mapping[str, Sequence[Turn]]) -> list[Owned]:
    """`turns` are the cut's turns by session, as the whole recording has them."""
    alone = replay(e for each in cut for e in (ev.ConnectionChanged(each.unit.connection[0]), *each.events))

    def of_sessions_that_differ(fact: Callable[[Turn], object]) -> dict[TurnName, Turn]:
        return {
            (name, turn.id): turn
            for name, due in turns.items()
            if list(map(fact, due)) != list(map(fact, (alone.session(name) or Session(name)).turns))
            for turn in due
        }

    cut = list(_with_totals(cut, of_sessions_that_differ(lambda turn: (turn.cost, tokens_of(turn)))))
    cut = _with_cut_offs(cut, of_sessions_that_differ(lambda turn: turn.cut_off))
    return list(_with_undone(cut, of_sessions_that_differ(lambda turn: turn.undone)))


def _with_totals(cut: list[Owned], turns: dict[TurnName, Turn]) -> Iterator[Owned]:
    """Insert a note of the running totals at each turn's start, before its first message with a total."""
    # A turn that failed has no `usage`, but its updates may have given the same total.
    last_tokens = {
        name: event.tokens
        for owned in cut
        for event in owned.events
        if isinstance(event, ev.UsageUpdate) and event.tokens
        for name in owned.unit.owners
    }
    for owned in cut:
        for name in sorted(owned.unit.owners & turns.keys()) if any(map(_has_total, owned.events)) else ():
            turn = turns.pop(name)
            cost, tokens = totals_before(changed(turn, usage=turn.usage or last_tokens.get(name)))
            totals = {"cost": cost and asdict(cost), **({"tokens": tokens.value} if tokens else {})}
            yield _beside(owned, note(LEFT_OUT, sessionId=name[0], **totals))
        yield owned


def _has_total(event: ev.Event) -> bool:
    if isinstance(event, ev.UsageUpdate):
        return bool(event.cost or event.tokens)
    return isinstance(event, ev.PromptEnded | ev.StateUpdate) and event.usage is not None


def _with_cut_offs(cut: list[Owned], turns: dict[TurnName, Turn]) -> list[Owned]:
    """Add a disconnect after a cut-off turn, if that turn has the last message of its connection."""
    cut_off = {name for name, turn in turns.items() if turn.cut_off}
    last = {owned.unit.connection: owned for owned in cut}.values()
    open_ends = {each for each in last if each.unit.owners & cut_off and not _is_disconnect(each)}
    return [
        each
        for owned in cut
        for each in ([owned, _beside(owned, note(DISCONNECTED))] if owned in open_ends else [owned])
    ]


def _is_disconnect(owned: Owned) -> bool:
    return any(isinstance(event, ev.Disconnected) for event in owned.events)


def _with_undone(cut: list[Owned], turns: dict[TurnName, Turn]) -> Iterator[Owned]:
    """Add an `undone` note after each undone turn's first message, and drop that session's rewinds.

    A rewind may name a point that the cut lacks, and would then miss the turn.
    """
    undone = {name for name, turn in turns.items() if turn.undone}
    sessions = {session for session, _ in undone}
    rewinds = {
        owned.unit
        for owned in cut
        if any(isinstance(each, ev.Rewound) and each.session_id in sessions for each in owned.events)
    }
    for owned in (each for each in cut if each.unit not in rewinds):
        yield owned
        if len(owned.unit.turns) == 1 and owned.unit.turns <= undone:
            undone -= owned.unit.turns
            yield from (_beside(owned, note(UNDONE, sessionId=session)) for session, _ in owned.unit.turns)


def _beside(owned: Owned, message: dict[str, Any]) -> Owned:
    return Owned(Frame(message, None, None, owned.frame.time), [], owned.unit)
