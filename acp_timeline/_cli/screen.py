"""What `--follow` prints. It never goes back over what is on the screen."""

import re
import sys
from typing import Any

from acp_timeline.projections import export, patches, redact
from acp_timeline.projections._document.lazy import built
from acp_timeline.projections._document.outline import turn_outline
from acp_timeline.projections._document.rules import Directives, shown
from acp_timeline.projections._formats import Style
from acp_timeline.projections._safe import json_text, one_line
from acp_timeline.projections.views._text import TextView
from acp_timeline.reducer import State
from acp_timeline.reducer._vector import changed_places

from .output import wants_colour

_RESET = "\x1b[0m"


class PatchPrinter:
    def __init__(self) -> None:
        self._state: State | None = None

    def show(self, state: State, *, final: bool = False) -> None:
        if self._state is None:
            print(json_text(export(State()), compact=True), flush=True)
        if state is not self._state and (operations := patches(self._state or State(), state)):
            print(json_text(operations, compact=True), flush=True)
        self._state = state

    def end_line(self) -> None:
        """Each of its lines is whole."""


class Screen:
    """Text that grew is continued. Anything else that changed, such as a tool's status, is printed again."""

    def __init__(self, style: Style, masks: list[re.Pattern[str]] | None, session_id: str | None) -> None:
        self._masks, self._only = masks, session_id
        self._view = TextView(colour=style.colour, full=style.full)
        self._state = State()
        self._changed: dict[tuple[str, str], None] = {}
        self._printed: dict[tuple[str, str, str], str] = {}
        self._open: tuple[str, str, str] | None = None
        self._session: str | None = None

    def show(self, state: State, *, final: bool = False) -> None:
        for number in changed_places(self._state.sessions, state.sessions):
            new = shown(state.sessions[number])
            old = self._state.session(new.id)
            if self._only in (None, new.id):
                places = changed_places(shown(old).turns if old else (), new.turns)
                self._changed.update(dict.fromkeys((new.id, new.turns[each].id) for each in places))
        self._state = state
        changed, self._changed = self._changed, {}
        for session_id, turn_id in changed:
            session = self._state.session(session_id)
            if session is None or (place := (session := shown(session)).place_of(turn_id)) is None:
                continue
            data: dict[str, Any] = {
                "heading": f"Session {session_id}",
                "turn": built(turn_outline(session.turns[place], Directives.of(session))),
            }
            if self._masks is not None:
                data = self._redacted(data, hold_back=not final and place == len(session.turns) - 1)
                self._changed.update({(session_id, turn_id): None} if data["held"] else {})
            if session_id != self._session:
                self.end_line()
                print("\n" + self._view.paint(one_line(data["heading"]), "bold underline"))
                self._session = session_id
            for name, lines in self._view.pieces(data["turn"], place + 1):
                self._print((session_id, turn_id, name), "\n".join(lines).removesuffix(_RESET))
        sys.stdout.flush()

    def _redacted(self, data: dict[str, Any], *, hold_back: bool) -> dict[str, Any]:
        """An unfinished line may end in half a secret, which no pattern would know, so it waits."""
        turn = data["turn"]
        growing = [(item, "text") for item in turn["items"][-1:] if item.get("text")]
        growing += [(terminal, "output") for terminal in turn["terminals"] if terminal["exit_status"] is None]
        held = hold_back and not turn["ended"] and bool(growing)
        for holder, key in growing if held else ():
            holder[key] = holder[key].rpartition("\n")[0]
        return {**redact(data, self._masks or ()), "held": held}

    def _print(self, key: tuple[str, str, str], text: str) -> None:
        old = self._printed.get(key, "")
        if text == old or not text:
            return
        grew = bool(old) and text.startswith(old)
        if not (grew and key == self._open):
            self.end_line()
        new = text[len(old) :] if grew else text
        sys.stdout.write(new.removeprefix("\n") if grew and self._open is None else new)
        self._printed[key], self._open = text, key

    def end_line(self) -> None:
        if self._open:
            print(_RESET if wants_colour() else "", flush=True)
            self._open = None
