"""Terminals. Each belongs to the turn that first mentioned it, which may be before a tool refers to it."""

from typing import Any

from acp_timeline.events import KEEP, TerminalOutputChunk, TerminalUpdate
from acp_timeline.events.copying import changed

from .containers.growing_text import extend
from .containers.vector import appended
from .items import Terminal
from .patching import patch_of
from .placing import note_place, target
from .state import Session
from .turns import change_turn

_FIELDS = ("command", "cwd", "exit_status", "size", "capabilities", "truncated", "released")


def update_terminal(session: Session, event: TerminalUpdate | TerminalOutputChunk) -> Session:
    key = (Terminal, event.terminal_id)
    found = session._positions.items.find(key)
    is_announced = isinstance(event, TerminalUpdate) and event.announced
    if found is None or (is_announced and found[0] != session._cursors.running):
        session, place = target(session, event)
        terminals, new = (
            session.turns[place].terminals,
            Terminal(
                event.terminal_id,
                id=f"t{len(session.turns[place].terminals)}",
                line=event.line,
                time=event.time,
            ),
        )
        found = (place, len(terminals))
        session = note_place(change_turn(session, place, terminals=appended(terminals, new)), key, *found)
    place, index = found
    terminals = session.turns[place].terminals
    terminal = terminals[index]
    if isinstance(event, TerminalOutputChunk):
        fields: dict[str, Any] = {"raw": extend(terminal.raw, event.data.decode("latin-1"))}
    else:
        fields = patch_of(event, terminal.meta, *_FIELDS)
        if event.output is not KEEP:
            fields["raw"] = (event.output or b"").decode("latin-1")
    return change_turn(session, place, terminals=terminals.set(index, changed(terminal, **fields)))
