"""An archive of conversations: the index page, and the part of a document that each other page shows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from itertools import groupby
from typing import NamedTuple

from attrs import frozen

from ..document.derived import date_of
from ..document.sums import cost_sum
from ..document.types import Document, Session, Turn
from ..safe_text import one_line
from . import facts, phrases
from .conversation import conversation
from .html import render_page

_TITLE_LENGTH = 120
_MARKS = ("failed", "refused", "cut off")


class Mark(NamedTuple):
    """How many turns had this kind of trouble, and the anchor of the first one on the conversation's page."""

    word: str
    turns: int
    anchor: str


@frozen
class Row:
    """What the index says about one conversation. `page` is the name of its file.

    `first_prompt` tells apart conversations that have the same title.
    """

    page: str
    title: str
    first_prompt: str
    last_active: datetime | None
    project: str | None
    agents: list[str]
    turns: int
    inherited: int
    cost: str | None
    marks: list[Mark]


def conversations(document: Document) -> Iterator[Document]:
    """Split a document into one for each top-level session, with its subagents.

    A session is left out if it has no turns, or only copies of turns that another one here ran.
    """
    by_id = {session["id"]: session for session in document["sessions"]}
    families: dict[str, list[Session]] = {}
    for session in document["sessions"]:
        families.setdefault(_top_id(session, by_id), []).append(session)
    # A diagnostic of no turn, such as an unreadable line, could concern any of the conversations.
    of_turns = {
        (each["code"], each["line"]) for turn in _turns(by_id.values()) for each in turn["diagnostics"]
    }
    general = [each for each in document["diagnostics"] if (each["code"], each["line"]) not in of_turns]
    all_inherited = all(turn["inherited"] for turn in _turns(by_id.values()))
    for top_id, family in families.items():
        if any(all_inherited or not turn["inherited"] for turn in _turns(family)):
            family.sort(key=lambda session: session["id"] != top_id)
            yield {**document, "sessions": family, "activity": [], "extensions": [], "diagnostics": general}


def row_of(document: Document, page: str) -> Row:
    """The row of one of `conversations`. Inherited turns count only in the session that ran them."""
    session = document["sessions"][0]
    own = [turn for turn in session["turns"] if not turn["inherited"]]
    agents = [turn["agent"] for turn in own] or [session["agent"]]
    first_prompt = one_line(_first_prompt(own or session["turns"]), _TITLE_LENGTH)
    return Row(
        page=page,
        title=one_line(session["title"] or first_prompt, _TITLE_LENGTH) or phrases.session_title(session),
        first_prompt=first_prompt,
        last_active=_last_active(session, own),
        project=session["cwd"],
        agents=list(dict.fromkeys(filter(None, agents))),
        turns=len(own),
        inherited=len(session["turns"]) - len(own),
        cost=facts.total_cost(cost_sum(own)),
        marks=_marks(document),
    )


def index_page(rows: Iterable[Row]) -> str:
    """The newest conversation comes first, and those with no date come last."""
    newest_first = sorted(rows, key=lambda row: -row.last_active.timestamp() if row.last_active else 0)
    days = [(day, list(rows_of_day)) for day, rows_of_day in groupby(newest_first, _day)]
    return render_page("archive.html", "archive.css", rows=newest_first, days=days)


def _top_id(session: Session, by_id: dict[str, Session]) -> str:
    seen = set()
    while session["id"] not in seen and (parent := session["parent_id"]) is not None and parent in by_id:
        seen.add(session["id"])
        session = by_id[parent]
    return session["id"]


def _turns(sessions: Iterable[Session]) -> Iterator[Turn]:
    return (turn for session in sessions for turn in session["turns"])


def _first_prompt(turns: list[Turn]) -> str:
    """A prompt that the user sent wins over one from a reload, which may be the agent's own summary."""
    prompts = [turn["prompt"] for turn in turns if turn["prompt"] and turn["prompt"]["text"]]
    return min(prompts, key=lambda prompt: not prompt["sent"])["text"] if prompts else ""


def _last_active(session: Session, turns: list[Turn]) -> datetime | None:
    """Reloaded turns have no times, so a conversation that ends with one is dated by the agent's report."""
    times = [turn["ended_at"] or turn["started_at"] for turn in turns]
    if not times or times[-1] is None:
        times.append(_seconds(session["updated_at"]))
    return max(filter(None, map(date_of, times)), default=None)


def _seconds(iso_date: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(iso_date or "")
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _day(row: Row) -> date | None:
    return row.last_active.date() if row.last_active else None


def _marks(document: Document) -> list[Mark]:
    counts: Counter[str] = Counter()
    anchors: dict[str, str] = {}
    for place, session in enumerate(conversation(document), 1):
        for view in (each for each in session.turns if not each.turn["inherited"]):
            for word in view.troubles:
                counts[word] += 1
                steps = (step.anchor for step in view.landmarks if step.status == word)
                anchors.setdefault(word, next(steps, f"turn-{place}-{view.number}"))
    return [Mark(word, counts[word], anchors[word]) for word in _MARKS if word in counts]
