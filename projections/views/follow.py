"""What `--follow` prints: the entries of the text view, each when it is finished.

Each turn that changed is drawn again by the text view, and only the entries that are not yet on the screen
are printed. Nothing on the screen is ever rewritten, so the output also suits a pipe or a file.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

from attrs import evolve, fields

from acp_timeline.reducer import Message, Session, State, Turn
from acp_timeline.reducer.containers.vector import changed_places
from acp_timeline.reducer.family import lineage
from acp_timeline.reducer.history.reloads import reload_of

from ..document import types as doc
from ..document.lazy import built
from ..formats.table import Style
from ..redaction import Redactor
from ..safe_text import one_line
from . import facts, phrases
from .conversation import TurnView, asides_of, conversation
from .entries import Checklist, Entry, Job, Note, Words
from .summaries import tally
from .text import CHILD_LEAD, TextView
from .updates import changed_sessions, changed_work, excerpt, has_new_asides

T = TypeVar("T")
# The headings above a line, each with a key: its session, its turn, and then any subagents.
Path: TypeAlias = tuple[tuple[Hashable, list[str]], ...]
_SENTENCE_END = re.compile(r"(?:^|\s)[^\W\d_]+[.!?。]\s*\Z")


class Screen:
    """Prints a timeline as it grows. With a `session_id`, only that session and its subagents are shown."""

    def __init__(
        self,
        write: Callable[[str], object],
        style: Style,
        masks: list[re.Pattern[str]] | None,
        session_id: str | None,
    ) -> None:
        self.session_id = session_id
        self._write, self._view = write, TextView(colour=style.colour, full=style.full)
        self._redactor = None if masks is None else Redactor(masks)
        self._state = State()
        self._is_idle = self._is_final = False
        self._printed: dict[Hashable, list[str]] = {}
        self._headings: list[Hashable] = []
        # By session id and turn id, the turns that have something left to print.
        self._waiting: dict[tuple[str, str], None] = {}
        self._previewed: dict[tuple[str, str], None] = {}
        # By session id and turn number. A heading omits the date and model if the previous turn has the same.
        self._earlier: dict[tuple[str, int], doc.Turn] = {}
        self._titles: dict[str, str | None] = {}

    def show(self, state: State, *, idle: bool = False, final: bool = False) -> None:
        """Print what is new. If the input is `idle`, a message that may still grow is printed too.

        With `final`, nothing more will come, so everything is printed.
        """
        old, self._state = self._state, state
        self._is_idle, self._is_final = idle, final
        if self.session_id is None and (final or state.activity is not old.activity):
            self._asides((), (), state.activity)
        due, self._previewed = self._previewed, {}
        for work in changed_work(old, state):
            wanted = [ids for ids in work if self.session_id in (None, ids[0])]
            # Most events only add to a message, and that finishes no entry.
            (self._waiting if _only_text_grew(old, state, *work[0]) else due).update(
                dict.fromkeys(wanted[-1:])
            )
        due |= self._waiting if idle or final else {}
        turns: dict[str, list[Turn]] = {}
        for session_id, turn_id in due:
            if not (idle or final) and _is_previewed(state, session_id, turn_id):
                self._previewed[session_id, turn_id] = None
            elif (session := state.session(session_id)) and (turn := session.turn(turn_id)):
                turns.setdefault(session_id, []).append(turn)
        for session in state.sessions if idle or final else changed_sessions(old, state, turns):
            if self._is_wanted(session):
                self._session(old.session(session.id) or Session(""), session, turns.get(session.id, []))
        if final and not self._earlier:
            self._print((), "no turns", [self._view.aside(phrases.NO_TURNS)])

    def _is_wanted(self, session: Session) -> bool:
        return self.session_id in (None, *(each.id for each in lineage(self._state, session.id)))

    def _session(self, old: Session, session: Session, turns: list[Turn]) -> None:
        named = self._masked({"id": session.id, "title": session.title, "forked_from": session.forked_from})
        heading = ["", self._view.title(phrases.session_title(cast(doc.Session, named)))]
        path: Path = ((session.id, heading),)
        # Once a subagent has turns, its notices are printed with those turns instead.
        is_top = session.parent_id is None or session.id == self.session_id or not session.turns
        if is_top and (self._is_final or has_new_asides(old, session)):
            self._asides(path, session.notices, session.activity)
        notes = [
            named["forked_from"] and f"Forked from {named['forked_from']}",
            self._titles.get(session.id, session.title) != session.title
            and session.title
            and f"The session is now called: {named['title']}",
        ]
        for note in filter(None, notes):
            self._print(path, (session.id, note), [self._view.aside(str(note))])
        if turns:
            self._titles[session.id] = session.title
            turns.sort(key=lambda turn: session.place_of(turn.id) or 0)
            views = conversation(self._masked(excerpt(self._state, session, turns)))
            for turn, view in zip(turns, views[0].turns, strict=True):
                self._turn(path, (session.id, turn.id), view)
        if self._is_final and session.loading:
            self._print(path, (session.id, "loading"), [self._view.aside(phrases.CUT_LOAD)])

    def _asides(self, path: Path, notices: Iterable[Any], activity: Iterable[Any]) -> None:
        """Print each notice and failed request once. At the end, print repeated ones again with a count."""
        failed = [each for each in activity if getattr(each, "error", None)]
        texts = asides_of(self._masked(built({"notices": list(notices), "activity": failed})))
        for text in phrases.counted(texts) if self._is_final else texts:
            self._print(path, (*(key for key, _ in path), text), [self._view.aside(text)])

    def _turn(self, path: Path, ids: tuple[str, str], shown: TurnView) -> None:
        view, turn = self._view, shown.turn
        before = self._earlier.get((ids[0], shown.number - 1))
        self._earlier[ids[0], shown.number] = {**turn, "prompt": None, "items": [], "terminals": []}
        path += ((shown.key, ["", view.rule(shown.number, facts.start(turn, before))]),)
        is_over = turn["ended"] or self._is_final
        self._print(path, (shown.key, "set aside"), view.set_aside(shown))
        is_complete = is_over
        if not view.folds(turn):
            prompt = turn["prompt"]
            if prompt and (prompt["sent"] or shown.entries or is_over or self._may_flush(prompt["text"])):
                self._print(path, (shown.key, "prompt"), view.prompt(prompt))
            is_complete &= self._entries(path, shown.entries, is_over)
        # Report a turn as unfinished only when no more input can come.
        self._print(path, (shown.key, "changes"), view.changed(shown.changes if is_over else ()))
        self._print(path, (shown.key, "ending"), view.ending(turn if is_over else {**turn, "ended": True}))
        if is_over and (outcome := facts.outcome(turn, before)):
            self._print(
                path, (shown.key, "facts"), [view.paint(f"  ({one_line(' · '.join(outcome))})", "dim")]
            )
        if is_complete:
            self._waiting.pop(ids, None)
        else:
            self._waiting[ids] = None

    def _entries(self, path: Path, entries: Sequence[Entry], is_over: bool) -> bool:
        """Print the finished entries, and return whether that was all of them."""
        is_complete = True
        # A message may continue after another message, possibly with the rest of a secret. So when redacting,
        # only a later job or note shows that it is finished.
        enders = (Job, Note) if self._redactor else (Job, Note, Words, Checklist)
        later = (
            place for place, each in enumerate(entries) if each.line is not None and isinstance(each, enders)
        )
        last = max(later, default=0)
        for place, entry in enumerate(entries):
            if isinstance(entry, Job):
                is_complete &= self._job(path, entry)
            elif isinstance(entry, Words):
                is_complete &= self._words(path, entry, place < last, is_over)
            elif entry.is_running and not self._is_final:
                is_complete = False
            else:
                repeat = 1 + entry.late if isinstance(entry, Note) else None
                self._print(path, entry.key, self._view.entry(entry), repeat)
        return is_complete

    def _words(self, path: Path, words: Words, is_passed: bool, is_over: bool) -> bool:
        lines = list(self._view.entry(evolve(words, text=self._guarded(words.text))))
        if is_passed or (is_over and not words.late) or self._may_flush(words.text):
            self._print(path, words.key, lines, repeat=0)
        return not lines or self._printed.get(words.key) == lines

    def _job(self, path: Path, job: Job) -> bool:
        """Print a call's heading when it starts, then its subagent's work, then its whole entry when it ends.

        Return whether all of it has been printed.
        """
        view, is_over = self._view, self._is_final or not job.is_running
        inside = (*path, (job.key, [view.paint(f"    ┏ {one_line(job.heading, 200)}", "dim")]))
        # A subagent in the background can go on writing after its call has ended.
        ends_now = is_over and job.status != "unfinished" and job.key not in self._printed
        whole = list(view.entry(evolve(job, children=[])))
        if not is_over:
            if self._printed.pop(job.key, None):  # A subagent can be started again.
                self._printed.pop((job.key, "start"), None)
            start = evolve(job, title=self._guarded(job.title), command=self._guarded(job.command))
            start.status = "in_progress" if job.status == "unfinished" else job.status
            if self._printed.get((job.key, "start")) != [start.title, start.command]:
                self._printed[job.key, "start"] = [start.title, start.command]
                self._write_under(path, [view.heading(start), *view.command(start)])
        elif (job.key, "start") not in self._printed:
            self._print(path, job.key, whole, 1 + job.late)
        is_complete = self._entries(inside, job.children, ends_now)
        if is_over:
            if job.children:
                self._print(path, (job.key, "tally"), [view.paint(f"    ┗ {tally(job.children)}", "dim")])
            self._print(path, job.key, whole, 1 + job.late)
        return is_over and is_complete

    def _may_flush(self, text: str) -> bool:
        """Whether to print text that may still grow: when the input is idle or has ended.

        When redacting, a pause may fall inside a secret, so idle text must also end with a full sentence.
        """
        is_safe = self._redactor is None or _SENTENCE_END.search(text[-80:]) is not None
        return self._is_final or (self._is_idle and is_safe)

    def _masked(self, data: T) -> T:
        return cast(T, self._redactor.data(data)) if self._redactor else data

    def _guarded(self, text: str) -> str:
        """Mask the start of a token at the end of the text, since the rest of it may come later."""
        return self._redactor.text(text, may_go_on=True) if self._redactor else text

    def _print(self, path: Path, key: Hashable, drawn: Iterable[str], repeat: int | None = None) -> None:
        """Print the lines under `key`, unless they were already printed.

        If they changed, print the first `repeat` lines again, then the rest from the first changed line on.
        With `repeat=None`, print them all again.
        """
        lines, old = list(drawn), self._printed.get(key, [])
        if lines and lines != old:
            self._printed[key] = lines
            start = len(lines) if repeat is None else repeat
            rest = start
            while lines[rest : rest + 1] == old[rest : rest + 1] != []:
                rest += 1
            self._write_under(path, lines[:start] + lines[rest:])

    def _write_under(self, path: Path, lines: list[str]) -> None:
        """Write the headings in `path` that differ from those last written, and then `lines`."""
        keys, lead = [key for key, _ in path], self._view.paint(CHILD_LEAD, "dim")
        for depth, (_, heading) in enumerate(path, 1):
            if keys[:depth] != self._headings[:depth]:
                self._write("".join(f"{lead * (depth - 3)}{line}\n" for line in heading))
        if len(keys) > 1 or keys != self._headings[: len(keys)]:  # A notice does not interrupt a turn.
            self._headings = keys
        self._write("".join(f"{lead * (len(path) - 2)}{line}".rstrip() + "\n" for line in lines))


def _is_previewed(state: State, session_id: str, turn_id: str) -> bool:
    """Whether the turn belongs to an unfinished reload, and so may yet prove to repeat an existing turn."""
    reload = reload_of(state, session_id)
    return reload is not None and not reload.is_first and reload.has_turn(session_id, turn_id)


def _only_text_grew(old: State, new: State, session_id: str, turn_id: str) -> bool:
    before, after = ((session := state.session(session_id)) and session.turn(turn_id) for state in (old, new))
    if not (before and after) or before.items is after.items or len(before.items) != len(after.items):
        return False
    others = (field.name for field in fields(Turn) if field.name != "items")
    return all(getattr(before, name) is getattr(after, name) for name in others) and all(
        isinstance(message := before.items[place], Message) and bool(message.tail)
        for place in changed_places(before.items, after.items)
    )
