"""Terminals. Each stands in the turn where it was first heard of, which may be before any tool names it."""

from acp_timeline.events import KEEP, TerminalOutputChunk, TerminalUpdate

from ._items import Terminal
from ._record import changed, patch_of
from ._state import Session
from ._text import extend
from ._turns import change_turn, target

_FIELDS = ("command", "cwd", "exit_status", "size", "capabilities", "truncated", "released")


def update_terminal(session: Session, event: TerminalUpdate | TerminalOutputChunk) -> Session:
    key = f"terminal:{event.terminal_id}"
    found = session.places.find(key)
    if found is None or (
        isinstance(event, TerminalUpdate) and event.announced and found[0] != session.running
    ):
        session, place = target(session, event)
        terminals = session.turns[place].terminals
        found = (place, len(terminals))
        terminals = terminals.append(Terminal(event.terminal_id, line=event.line, time=event.time))
        session = changed(
            change_turn(session, place, terminals=terminals), places=session.places.set(key, found)
        )
    place, index = found
    terminals = session.turns[place].terminals
    terminal = terminals[index]
    if isinstance(event, TerminalOutputChunk):
        fields = {"raw": extend(terminal.raw, event.data.decode("latin-1"))}
    else:
        fields = patch_of(event, terminal.meta, *_FIELDS)
        if event.output is not KEEP:
            fields["raw"] = (event.output or b"").decode("latin-1")
    return change_turn(session, place, terminals=terminals.set(index, changed(terminal, **fields)))
