"""Summaries of a tree of entries: the files that changed, a tally, and the entries to keep when folding."""

from collections import Counter
from collections.abc import Iterable, Iterator

from . import phrases
from .entries import Entry, Files, Job, Note, Words

_STEPS_IN_BRIEF = 3
_REPORTING_ROLES = ("message", "session_message")
_NOT_DONE = (*phrases.TROUBLES, "unfinished")


def walk(entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        yield entry
        if isinstance(entry, Job):
            yield from walk(entry.children)


def trouble(entry: Entry) -> str:
    word = entry.status if isinstance(entry, Job) else entry.trouble if isinstance(entry, Note) else ""
    return word if word in phrases.TROUBLES else ""


def changes(entries: Iterable[Entry]) -> dict[str, list[Job]]:
    """Each changed file, with the steps that changed it."""
    found: dict[str, list[Job]] = {}
    for step in walk(entries):
        if isinstance(step, Job):
            for path in dict.fromkeys(step.changed):
                found.setdefault(path, []).append(step)
    return found


def tally(entries: list[Entry]) -> str:
    """Count the work, for example `14 tool calls (2 failed), 1 message`."""
    every = list(walk(entries))
    steps = [each for each in every if isinstance(each, Job)]
    figures = []
    for noun, number in Counter(step.noun for step in steps).items():
        statuses = Counter(step.status for step in steps if step.noun == noun)
        short = ", ".join(f"{statuses[word]} {word}" for word in _NOT_DONE if statuses[word])
        name = "tool call" if noun == "Tool" else noun.lower()
        figures.append(phrases.count(number, name) + (f" ({short})" if short else ""))
    said = Counter(
        "thought" if each.role == "thought" else "message" for each in every if isinstance(each, Words)
    )
    figures += [phrases.count(number, noun) for noun, number in said.items()]
    return ", ".join(figures) or "no calls or messages"


def in_brief(entries: list[Entry]) -> list[Entry]:
    """Keep the first steps, edits, delegations, files, problems, unanswered requests and the last message."""
    first = [each for each in entries if isinstance(each, Job)][:_STEPS_IN_BRIEF]
    last = [each for each in entries if isinstance(each, Words) and each.role in _REPORTING_ROLES][-1:]
    kept = set(map(id, (*first, *last)))
    return [
        each
        for each in entries
        if id(each) in kept
        or trouble(each)
        or isinstance(each, Files)
        or (isinstance(each, Note) and (each.text == phrases.NO_REPORT or each.open_request is not None))
        or (isinstance(each, Job) and (each.children or each.changed or each.status in _NOT_DONE))
    ]
