"""The document in reading order: a subagent's work under its call, and each failure in its turn."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator

from attrs import define

from acp_timeline.reducer.internals import WORKING

from ..document import types as doc
from ..document.nesting import Family, Node, nested
from . import parts
from .entries import Entry, Files, Job, Note, Surroundings, Words, entry_of, terminal_step
from .sections import Section

_STEPS_IN_BRIEF = 3


@define
class ToldTurn:
    turn: doc.Turn
    number: int
    entries: list[Entry]

    @property
    def changes(self) -> dict[str, list[Job]]:
        return changes(self.entries)

    @property
    def troubles(self) -> list[str]:
        found = parts.ending_troubles(self.turn) | set(map(trouble, walk(self.entries)))
        return [each for each in parts.TROUBLES if each in found]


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
    sessions = [_session(session, family, 0) for session in family.roots]
    return [each for each in sessions if each.turns or each.asides] or sessions


def general_asides(document: doc.Document) -> list[str]:
    """What belongs to no session."""
    failed = [failure.text for failure in parts.failures(document["activity"])]
    return failed if any(session["turns"] for session in document["sessions"]) else [*failed, parts.NO_TURNS]


def _session(session: doc.Session, family: Family, depth: int) -> ToldSession:
    turns = [_turn(turn, family, depth) for turn in session["turns"]]
    asides = [parts.notice_text(notice) for notice in session["notices"]]
    by_id = {told.turn["id"]: told for told in turns}
    for failure in parts.failures(session["activity"]):
        if failure.path is not None and failure.turn_id in by_id:
            _add_failure(by_id[failure.turn_id].entries, failure)
        else:
            asides.append(failure.text)
    return ToldSession(session, asides, turns)


def _add_failure(entries: list[Entry], failure: parts.Failure) -> None:
    """A file request names no call. It goes in the one just before it, if that failed on no other file."""
    place = bisect_right(entries, failure.line, key=lambda entry: entry.line or failure.line + 1)
    call = entries[place - 1] if place else None
    if (
        isinstance(call, Job)
        and (call.noun, call.status, call.children) == ("Tool", "failed", [])
        and all(each.startswith(failure.path or "") for each in call.locations)
    ):
        call.sections.append(Section("error", failure.text))
    else:
        entries.insert(place, Note(failure.text, "failed", line=failure.line))


def _turn(turn: doc.Turn, family: Family, depth: int) -> ToldTurn:
    around = Surroundings(turn["attachments"], {each["terminal_id"]: each for each in turn["terminals"]})
    for item in turn["items"]:
        around.add(item)
    entries = _entries(nested(turn, depth), around, family, depth)
    entries += map(terminal_step, around.terminals.values())
    if cards := [file for file in turn["attachments"] if not file["inline"]]:
        entries.append(Files(cards))
    return ToldTurn(turn, turn["number"], entries)


def _entries(nodes: list[Node], around: Surroundings, family: Family, depth: int) -> list[Entry]:
    entries = []
    for node in nodes:
        entry = entry_of(node.item, around)
        if isinstance(entry, Job):
            entry.children = _entries(node.children, around, family, depth + 1)
            if node.item["kind"] == "subagent" and (child := family.child(node.item)):
                entry.children += _flattened(_session(child, family, depth + 1))
                entry.status = _status(entry.status, child)
        if entry:
            entries.append(entry)
    return entries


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
            yield Note(f"Run {told.number}")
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
    """A subagent's work in figures, such as `14 tool calls, 1 message, 2 failed`."""
    every = list(walk(entries))
    nouns = Counter(
        "tool call" if each.noun == "Tool" else each.noun.lower() for each in every if isinstance(each, Job)
    )
    nouns.update(
        "thought" if each.role == "thought" else "message" for each in every if isinstance(each, Words)
    )
    troubles = Counter(map(trouble, every))
    figures = [parts.count(number, noun) for noun, number in nouns.items()]
    figures += [f"{troubles[word]} {word}" for word in parts.TROUBLES if troubles[word]]
    return ", ".join(figures) or parts.count(len(every), "item")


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
        or (isinstance(each, Job) and (each.children or each.changed))
    ]
