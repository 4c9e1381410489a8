"""The document in reading order: a subagent's work under its call, and each failure in its turn."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from attrs import define, evolve

from acp_timeline.events.json_values import dig_list
from acp_timeline.reducer.state import WORKING

from ..document import types as doc
from ..document.nesting import Family, Node, nested
from . import facts, phrases
from .entries import Entry, Files, Job, Note, Surroundings, Words, entry_of, terminal_step
from .names import Names, key_of, subagent_name
from .sections import Section
from .subagent_messages import end_with_report, without_echoes
from .summaries import changes, trouble, walk


@define
class TurnView:
    """A turn that is ready to draw. `facts` are the parts of its heading, such as its time and cost."""

    turn: doc.Turn
    key: str
    number: int
    facts: list[str]
    entries: list[Entry]

    @property
    def changes(self) -> dict[str, list[Job]]:
        return changes(self.entries)

    @property
    def troubles(self) -> list[str]:
        found = phrases.ending_troubles(self.turn) | set(map(trouble, walk(self.entries)))
        words = [*(each for each in phrases.TROUBLES if each in found), phrases.unended(self.turn)]
        return list(filter(None, words))

    @property
    def landmarks(self) -> list[Job]:
        return [each for each in walk(self.entries) if isinstance(each, Job) and each.is_landmark]

    @property
    def has_failure(self) -> bool:
        return not {"failed", "refused"}.isdisjoint(self.troubles)


@define
class SessionView:
    """A session that is ready to draw. `asides` are the notices and failures shown above its turns."""

    session: doc.Session
    asides: list[str]
    turns: list[TurnView]

    @property
    def changes(self) -> dict[str, list[tuple[TurnView, Job]]]:
        found: dict[str, list[tuple[TurnView, Job]]] = {}
        for turn in self.turns:
            for path, steps in () if turn.turn["inherited"] else turn.changes.items():
                found.setdefault(path, []).append((turn, steps[0]))
        return found


def conversation(document: doc.Document) -> list[SessionView]:
    """The top-level sessions. Empty ones are left out, unless every session is empty."""
    family = Family(document)
    sessions = [_session(each, family, _names(each), 0) for each in family.roots]
    return [each for each in sessions if each.turns or each.asides] or sessions


def general_asides(document: doc.Document) -> list[str]:
    """The failed requests that belong to no session, and a warning if there are no turns."""
    failed = phrases.counted(failure.text for failure in phrases.failures(document["activity"]))
    return (
        failed if any(session["turns"] for session in document["sessions"]) else [*failed, phrases.NO_TURNS]
    )


def _names(top: doc.Session) -> Names:
    """The names to show within `top`, which is itself a subagent if that is shown without its parent.

    Only a session from `updates.excerpt` has the key `subagents`.
    """
    known = {each["session_id"]: subagent_name(each) for each in dig_list(top, "subagents")}
    if top["parent_id"] is None:
        return Names(top["id"], top["cwd"], known)
    return Names(cwd=top["cwd"], subagents=known | {top["id"]: "this subagent"})


def _session(session: doc.Session, family: Family, names: Names, depth: int) -> SessionView:
    # The first turn is compared with itself, since the session's heading has its date, agent and model.
    pairs = pairwise([*session["turns"][:1], *session["turns"]])
    turns = []
    for before, turn in pairs:
        key = key_of(session["id"], turn["id"])
        entries = _turn(turn, key, family, names, depth)
        turns.append(TurnView(turn, key, turn["number"], facts.of_turn(turn, before), entries))
    by_id = {view.turn["id"]: view for view in turns}
    for failure in phrases.failures(session["activity"]):
        if failure.path is not None and failure.turn_id in by_id:
            _add_failure(by_id[failure.turn_id], failure)
    return SessionView(session, phrases.counted(asides_of(session)), turns)


def asides_of(session: doc.Session) -> list[str]:
    """The notices and failed requests shown above the turns. A failed file request goes in its turn."""
    failed = (each for each in phrases.failures(session["activity"]) if each.path is None or not each.turn_id)
    return [*map(phrases.notice_text, session["notices"]), *(each.text for each in failed)]


def _add_failure(view: TurnView, failure: phrases.Failure) -> None:
    """Adds a failed file request to its turn, as a note or inside a tool call.

    The request names no tool call, so it goes in the preceding call only if that failed on the same file.
    """
    entries, key = view.entries, key_of(view.key, failure.line, failure.text)
    place = bisect_right(entries, failure.line, key=lambda entry: entry.line or failure.line + 1)
    call = entries[place - 1] if place else None
    if (
        isinstance(call, Job)
        and (call.noun, call.status, call.children) == ("Tool", "failed", [])
        and all(each.startswith(failure.path or "") for each in call.locations)
    ):
        call.sections.insert(0, Section("error", failure.text))
    else:
        entries.insert(
            place, Note(failure.text, "failed" if failure.is_fault else "", key=key, line=failure.line)
        )


def _turn(turn: doc.Turn, key: str, family: Family, names: Names, depth: int) -> list[Entry]:
    terminals = {each["terminal_id"]: each for each in turn["terminals"]}
    around = Surroundings(names, key, turn["attachments"], terminals)
    for item in turn["items"]:
        around.add(item)
    entries = without_echoes(_entries(nested(turn, depth), around, family, depth), key)
    for name, terminal in around.terminals.items():
        entries.append(evolve(terminal_step(terminal), key=key_of(key, "terminal", name)))
    # A file that a message carries is shown in that message, so it needs no card.
    messages = (each for each in walk(entries) if isinstance(each, Words) and each.role == "message")
    carried = {phrases.block_uri(block) for each in messages for block in each.blocks}
    if cards := [file for file in turn["attachments"] if not file["inline"] and file["uri"] not in carried]:
        entries.append(Files(cards, key=key_of(key, "files")))
    return entries


def _entries(nodes: list[Node], around: Surroundings, family: Family, depth: int) -> list[Entry]:
    entries = []
    for node in nodes:
        entry = entry_of(node.item, around)
        if isinstance(entry, Job):
            entry.children = _entries(node.children, around, family, depth + 1)
            child = family.child(node.item) if node.item["kind"] == "subagent" else None
            if child:
                _add_work(entry, _session(child, family, around.names, depth + 1))
            end_with_report(entry, child and child["id"])
        if entry:
            entries.append(entry)
    return entries


def _add_work(pointer: Job, child: SessionView) -> None:
    pointer.children += _flattened(child)
    pointer.status = _status(pointer.status, child.session)
    pointer.is_running = pointer.status not in phrases.STATUS_MARKS
    if len(child.turns) == 1:
        run = child.turns[0].turn
        pointer.time, pointer.duration = run["started_at"], run["duration"]
        pointer.facts += filter(None, [facts.price(run["cost"])])


def _status(reported: str, child: doc.Session) -> str:
    """A subagent's status. Closing the session or restarting the agent ends it with no status update."""
    last = child["turns"][-1] if child["turns"] else None
    if reported not in WORKING or not last or not last["ended"] or last["stop_reason"]:
        return reported
    return "cancelled" if last["cancelled"] else "unfinished"


def _flattened(child: SessionView) -> Iterator[Entry]:
    """A subagent's session, as one list of entries."""
    first = child.turns[0].key if child.turns else child.session["id"]
    yield from (Note(text, key=key_of(first, text)) for text in child.asides)
    for run in child.turns:
        if len(child.turns) > 1 or run.number > 1:
            yield Note(" · ".join([f"Run {run.number}", *run.facts]), key=run.key)
        if prompt := run.turn["prompt"]:
            blocks = phrases.other_blocks(prompt["content"])
            yield Words("user_message", prompt["text"], blocks, key=key_of(run.key, "prompt"))
        yield from run.entries
        for number, text in enumerate(map(phrases.diagnostic_text, run.turn["diagnostics"])):
            yield Note(text, key=key_of(run.key, "diagnostic", number))
        if ending := phrases.ending(run.turn):
            troubles = phrases.ending_troubles(run.turn)
            worst = next((each for each in phrases.TROUBLES if each in troubles), "")
            yield Note(ending, worst, key=key_of(run.key, "ending"), is_running=not run.turn["ended"])
