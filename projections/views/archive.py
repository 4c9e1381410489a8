"""An archive of conversations: the index page, and the part of a document that each other page shows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

from attrs import frozen

from acp_timeline.events.framing.stamps import epoch_seconds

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

    `first_prompt` distinguishes conversations that have the same title.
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


def conversations(document: Document) -> Iterator[tuple[str, Document]]:
    """Split a document into its conversations, and give each with its id.

    A conversation is a top-level session with its subagents, or all such sessions that share a key.
    A session is left out if it has no turns, or only copies of turns that another one here ran.
    """
    by_id = {session["id"]: session for session in document["sessions"]}
    tops = {name: _top(session, by_id) for name, session in by_id.items()}
    with_turns = [session for session in by_id.values() if session["turns"]]
    shown = {
        tops[session["id"]]["id"] for session in [each for each in with_turns if _own(each)] or with_turns
    }
    parts: dict[str, list[Session]] = {}
    for name, top in tops.items():
        if top["id"] in shown:
            parts.setdefault(top["conversation"] or top["id"], []).append(by_id[name])
    # A diagnostic of no turn, such as an unreadable line, could concern any of the conversations.
    of_turns = [each for session in with_turns for turn in session["turns"] for each in turn["diagnostics"]]
    places = {(each["code"], each["line"]) for each in of_turns}
    general = [each for each in document["diagnostics"] if (each["code"], each["line"]) not in places]
    for name, sessions in parts.items():
        yield (
            name,
            {**document, "sessions": sessions, "activity": [], "extensions": [], "diagnostics": general},
        )


def row_of(document: Document, page: str) -> Row:
    """The index row for a document from `conversations`. Inherited turns count only where they ran."""
    by_id = {session["id"]: session for session in document["sessions"]}
    tops = [session for session in by_id.values() if session["parent_id"] not in by_id]
    turns, own = [turn for each in tops for turn in each["turns"]], [t for each in tops for t in _own(each)]
    first_prompt = one_line(_first_prompt(own or turns), _TITLE_LENGTH)
    title = next((each["title"] for each in reversed(tops) if each["title"]), first_prompt)
    agents = [turn["agent"] for turn in own] or [tops[0]["agent"]]
    return Row(
        page=page,
        title=one_line(title, _TITLE_LENGTH) or phrases.session_title(tops[0]),
        first_prompt=first_prompt,
        last_active=max(filter(None, map(_last_active, tops)), default=None),
        project=tops[0]["cwd"],
        agents=list(dict.fromkeys(filter(None, agents))),
        turns=len(own),
        inherited=len(turns) - len(own),
        cost=facts.total_cost(cost_sum(own)),
        marks=_marks(document),
    )


def index_page(rows: Iterable[Row]) -> str:
    """The newest conversation comes first, and those with no date come last."""
    newest_first = sorted(rows, key=lambda row: -row.last_active.timestamp() if row.last_active else 0)
    days = [(day, list(rows_of_day)) for day, rows_of_day in groupby(newest_first, _day)]
    return render_page("archive.html", "archive.css", rows=newest_first, days=days)


def _top(session: Session, by_id: dict[str, Session]) -> Session:
    """The session's top-level ancestor. The loop ends, because the reducer refuses a cycle of subagents."""
    while (parent := session["parent_id"]) is not None and parent in by_id:
        session = by_id[parent]
    return session


def _own(session: Session) -> list[Turn]:
    return [turn for turn in session["turns"] if not turn["inherited"]]


def _first_prompt(turns: list[Turn]) -> str:
    """A prompt that the user sent wins over one from a reload, which may be the agent's own summary."""
    prompts = [turn["prompt"] for turn in turns if turn["prompt"] and turn["prompt"]["text"]]
    return min(prompts, key=lambda prompt: not prompt["sent"])["text"] if prompts else ""


def _last_active(session: Session) -> datetime | None:
    """When the session was last active. If its last turn has no time, `updated_at` is considered too."""
    times = [turn["ended_at"] or turn["started_at"] for turn in _own(session)]
    if not times or times[-1] is None:
        times.append(epoch_seconds(session["updated_at"]))
    return max(filter(None, map(date_of, times)), default=None)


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
