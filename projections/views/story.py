"""The document in reading order: a subagent's work under its call, and each failure in its turn."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from attrs import define

from acp_timeline.reducer.internals import WORKING

from ..document import types as doc
from ..document.nesting import Family, Node, nested
from . import facts, parts
from .entries import Entry, Files, Job, Note, Surroundings, Words, entry_of, terminal_step
from .names import Names
from .sections import Section

_STEPS_IN_BRIEF = 3
_NOT_DONE = (*parts.TROUBLES, "unfinished")


@define
class ToldTurn:
    turn: doc.Turn
    number: int
    facts: list[str]
    entries: list[Entry]

    @property
    def changes(self) -> dict[str, list[Job]]:
        return changes(self.entries)

    @property
    def troubles(self) -> list[str]:
        found = parts.ending_troubles(self.turn) | set(map(trouble, walk(self.entries)))
        words = [*(each for each in parts.TROUBLES if each in found), parts.unended(self.turn)]
        return list(filter(None, words))

    @property
    def landmarks(self) -> list[Job]:
        """The steps that a reader looks for: those that handed work on, and those that failed."""
        steps = (each for each in walk(self.entries) if isinstance(each, Job))
        return [each for each in steps if each.noun == "Subagent" or each.children or each.status == "failed"]


@define
class ToldSession:
    session: doc.Session
    asides: list[str]
    turns: list[ToldTurn]

    @property
    def changes(self) -> dict[str, list[tuple[ToldTurn, Job]]]:
        found: dict[str, list[tuple[ToldTurn, Job]]] = {}
        for turn in self.turns:
            for path, steps in turn.changes.items():
                found.setdefault(path, []).append((turn, steps[0]))
        return found


def story(document: doc.Document) -> list[ToldSession]:
    """The sessions that stand under no other. Those with nothing to show are left out, unless all are so."""
    family = Family(document)
    sessions = [_session(each, family, _names(each), 0) for each in family.roots]
    return [each for each in sessions if each.turns or each.asides] or sessions


def general_asides(document: doc.Document) -> list[str]:
    """What belongs to no session."""
    failed = parts.counted(failure.text for failure in parts.failures(document["activity"]))
    return failed if any(session["turns"] for session in document["sessions"]) else [*failed, parts.NO_TURNS]


def _names(top: doc.Session) -> Names:
    """A subagent stands at the top where it is shown alone."""
    if top["parent_id"] is None:
        return Names(top["id"], top["cwd"])
    return Names(cwd=top["cwd"], subagents={top["id"]: "this subagent"})


def _session(session: doc.Session, family: Family, names: Names, depth: int) -> ToldSession:
    # The session's own heading has what the first turn began with.
    pairs = pairwise([*session["turns"][:1], *session["turns"]])
    turns = [
        ToldTurn(turn, turn["number"], facts.of_turn(turn, before), _turn(turn, family, names, depth))
        for before, turn in pairs
    ]
    asides = [parts.notice_text(notice) for notice in session["notices"]]
    by_id = {told.turn["id"]: told for told in turns}
    for failure in parts.failures(session["activity"]):
        if failure.path is not None and failure.turn_id in by_id:
            _add_failure(by_id[failure.turn_id].entries, failure)
        else:
            asides.append(failure.text)
    return ToldSession(session, parts.counted(asides), turns)


def _add_failure(entries: list[Entry], failure: parts.Failure) -> None:
    """A file request names no call. It goes in the one just before it, if that failed on no other file."""
    place = bisect_right(entries, failure.line, key=lambda entry: entry.line or failure.line + 1)
    call = entries[place - 1] if place else None
    if (
        isinstance(call, Job)
        and (call.noun, call.status, call.children) == ("Tool", "failed", [])
        and all(each.startswith(failure.path or "") for each in call.locations)
    ):
        call.sections.insert(0, Section("error", failure.text))
    else:
        entries.insert(place, Note(failure.text, "failed", line=failure.line))


def _turn(turn: doc.Turn, family: Family, names: Names, depth: int) -> list[Entry]:
    terminals = {each["terminal_id"]: each for each in turn["terminals"]}
    around = Surroundings(names, turn["attachments"], terminals)
    for item in turn["items"]:
        around.add(item)
    entries = _entries(nested(turn, depth), around, family, depth)
    entries += map(terminal_step, around.terminals.values())
    if cards := [file for file in turn["attachments"] if not file["inline"]]:
        entries.append(Files(cards))
    return entries


def _entries(nodes: list[Node], around: Surroundings, family: Family, depth: int) -> list[Entry]:
    entries = []
    for node in nodes:
        entry = entry_of(node.item, around)
        if isinstance(entry, Job):
            entry.children = _entries(node.children, around, family, depth + 1)
            if node.item["kind"] == "subagent" and (child := family.child(node.item)):
                _add_work(entry, _session(child, family, around.names, depth + 1))
        if entry:
            entries.append(entry)
    return entries


def _add_work(pointer: Job, child: ToldSession) -> None:
    pointer.children += _flattened(child)
    pointer.status = _status(pointer.status, child.session)
    if len(child.turns) == 1:
        run = child.turns[0].turn
        pointer.time, pointer.duration = run["started_at"], run["duration"]
        pointer.facts += filter(None, [facts.price(run["cost"])])


def _status(reported: str, child: doc.Session) -> str:
    """A close or a restart ends a subagent's work with no report."""
    last = child["turns"][-1] if child["turns"] else None
    if reported not in WORKING or not last or not last["ended"] or last["stop_reason"]:
        return reported
    return "cancelled" if last["cancelled"] else "unfinished"


def _flattened(child: ToldSession) -> Iterator[Entry]:
    """A subagent's session, as one run of entries."""
    yield from map(Note, child.asides)
    for told in child.turns:
        if len(child.turns) > 1 or told.number > 1:
            yield Note(" · ".join([f"Run {told.number}", *told.facts]))
        if prompt := told.turn["prompt"]:
            yield Words("user_message", prompt["text"], parts.other_blocks(prompt["content"]))
        yield from told.entries
        yield from map(Note, parts.doubts(told.turn))
        if ending := parts.ending(told.turn):
            troubles = parts.ending_troubles(told.turn)
            yield Note(ending, next((each for each in parts.TROUBLES if each in troubles), ""))


def walk(entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        yield entry
        if isinstance(entry, Job):
            yield from walk(entry.children)


def trouble(entry: Entry) -> str:
    word = entry.status if isinstance(entry, Job) else entry.trouble if isinstance(entry, Note) else ""
    return word if word in parts.TROUBLES else ""


def changes(entries: Iterable[Entry]) -> dict[str, list[Job]]:
    """Each changed file, with the steps that changed it."""
    found: dict[str, list[Job]] = {}
    for step in walk(entries):
        if isinstance(step, Job):
            for path in dict.fromkeys(step.changed):
                found.setdefault(path, []).append(step)
    return found


def tally(entries: list[Entry]) -> str:
    """A subagent's work in figures, such as `14 tool calls (2 failed), 1 message`."""
    every = list(walk(entries))
    steps = [each for each in every if isinstance(each, Job)]
    figures = []
    for noun, number in Counter(step.noun for step in steps).items():
        statuses = Counter(step.status for step in steps if step.noun == noun)
        short = ", ".join(f"{statuses[word]} {word}" for word in _NOT_DONE if statuses[word])
        name = "tool call" if noun == "Tool" else noun.lower()
        figures.append(parts.count(number, name) + (f" ({short})" if short else ""))
    said = Counter(
        "thought" if each.role == "thought" else "message" for each in every if isinstance(each, Words)
    )
    figures += [parts.count(number, noun) for noun, number in said.items()]
    return ", ".join(figures) or "no calls or messages"


def in_brief(entries: list[Entry]) -> list[Entry]:
    """Of a subagent's work: its start, its changes, what it handed on, what went wrong, its last word."""
    first = [each for each in entries if isinstance(each, Job)][:_STEPS_IN_BRIEF]
    last = [each for each in entries if isinstance(each, Words) and each.role == "message"][-1:]
    kept = set(map(id, (*first, *last)))
    return [
        each
        for each in entries
        if id(each) in kept
        or trouble(each)
        or isinstance(each, Files)
        or (isinstance(each, Job) and (each.children or each.changed or each.status in _NOT_DONE))
    ]
