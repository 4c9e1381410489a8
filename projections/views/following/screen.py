"""What `--follow` prints. It never goes back over what is on the screen, and reads only what changed."""

import re
from collections import deque
from collections.abc import Callable, Iterator

from acp_timeline.reducer import Session, State
from acp_timeline.reducer.internals import changed_places, lineage

from ...document.lazy import built
from ...formats.table import Style
from ...redaction import Redactor
from .. import phrases
from ..names import Names, short_id
from .pen import Heading, Pen, Where
from .turn import TurnFollower


class Screen:
    """Text that grew is continued. Anything else that changed, such as a tool's status, is printed again."""

    def __init__(
        self,
        write: Callable[[str], object],
        style: Style,
        masks: list[re.Pattern[str]] | None,
        session_id: str | None,
    ) -> None:
        self._pen, self._only = Pen(write, style, None if masks is None else Redactor(masks)), session_id
        self._state = State()
        self._sessions: dict[str, _SessionFollower] = {}
        self._subagents: dict[str, str] = {}
        self._names_by_top: dict[tuple[str, str | None], Names] = {}

    def show(self, state: State, *, final: bool = False) -> None:
        """With `final`, nothing more will come, so nothing is held back."""
        old, self._state = self._state, state
        if state is old and not final:
            return
        calls = (built(state.activity[place]) for place in changed_places(old.activity, state.activity))
        for failure in phrases.failures(calls):
            self._pen.aside(Where(), failure.text)
        for place in range(len(state.sessions)) if final else changed_places(old.sessions, state.sessions):
            session = state.sessions[place]
            if session.id not in self._sessions and self._is_wanted(session):
                self._sessions[session.id] = _SessionFollower(self._pen)
            if follower := self._sessions.get(session.id):
                follower.show(session, self._names(session), final)
        if final and not any((state.session(name) or Session(name)).turns for name in self._sessions):
            missing = self._only is not None and self._only not in self._sessions
            self._pen.aside(Where(), f"There is no session {self._only}." if missing else phrases.NO_TURNS)

    def _names(self, session: Session) -> Names:
        *_, main = lineage(self._state, session.id)
        if (key := (main.id, main.cwd)) not in self._names_by_top:
            known = self._pen.masked({"id": main.id, "cwd": main.cwd})
            self._names_by_top[key] = Names(known["id"], known["cwd"], self._subagents)
        return self._names_by_top[key]

    def _is_wanted(self, session: Session) -> bool:
        return self._only is None or any(each.id == self._only for each in lineage(self._state, session.id))

    def end_line(self) -> None:
        self._pen.end_line()


class _SessionFollower:
    def __init__(self, pen: Pen) -> None:
        self._pen = pen
        self._old = Session("")
        self._title: str | None = None
        self._turns: dict[str, TurnFollower] = {}
        self._told: set[tuple[int, str]] = set()
        self._notices: dict[str, set[int]] = {}

    def show(self, session: Session, names: Names, final: bool) -> None:
        old, self._old = self._old, session
        where = Where((self._heading(session, names),), session.parent_id is not None)
        if not self._turns:
            self._title = session.title
        asides = deque(sorted(set(self._asides(old, session)) - self._told))
        self._told.update(asides)
        for place in range(len(session.turns)) if final else changed_places(old.turns, session.turns):
            turn = session.turns[place]
            while asides and asides[0][0] < (turn.line or 0):
                self._pen.aside(where, asides.popleft()[1])
            if turn.id not in self._turns:
                self._turns[turn.id] = TurnFollower(self._pen)
            self._turns[turn.id].show(turn, place + 1, session, names, where, final)
        for _, text in asides:
            self._pen.aside(where, text)
        # A title often comes in the middle of a sentence, so it waits for the turn's end.
        if session.title and session.title != self._title and (final or session.running_turn is None):
            self._title = session.title
            self._pen.aside(where, f"The session is now called: {session.title}")
        for text, places in self._notices.items() if final else ():
            if len(places) > 1:
                self._pen.aside(where, phrases.times(text, len(places)))
        if final and session.loading:
            self._pen.aside(where, phrases.CUT_LOAD)

    def _heading(self, session: Session, names: Names) -> Heading:
        def lines() -> list[str]:
            known = self._pen.masked(
                {"id": session.id, "parent_id": session.parent_id, "title": session.title}
            )
            title = names.subagents.get(known["id"]) or phrases.session_title(known)
            if (parent := known["parent_id"]) is not None:
                title += f", subagent of {names.subagents.get(parent) or short_id(parent)}"
            return ["", self._pen.view.title(title)]

        return Heading(session.id, lines)

    def _asides(self, old: Session, new: Session) -> Iterator[tuple[int, str]]:
        """A notice is printed when it first comes. Its count waits for the end."""
        for place in changed_places(old.notices, new.notices):
            line, text = new.notices[place].line or 0, phrases.notice_text(built(new.notices[place]))
            if text not in self._notices:
                yield line, text
            self._notices.setdefault(text, set()).add(place)
        calls = (built(new.activity[place]) for place in changed_places(old.activity, new.activity))
        yield from ((failure.line, failure.text) for failure in phrases.failures(calls))
