"""A state, session or turn in a notebook: the newest part of the page, in a sandboxed frame."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from markupsafe import Markup

from acp_timeline.reducer import Session, State, Turn
from acp_timeline.reducer.containers.vector import EMPTY
from acp_timeline.reducer.family import with_subagents

from ..document.excerpts import newest
from ..document.export import outline, session_outline, turn_data
from ..document.lazy import built
from ..document.types import Data, Document
from ..safe_text import json_text
from .conversation import conversation
from .html import fragment, page, render_page
from .phrases import count
from .updates import UNDRAWN

_MAX_TURNS = 20
# Limits in characters: for all the data that is drawn, measured as JSON, and for a single text.
_MAX_SIZE, _MAX_TEXT = 200_000, 5000
# The frame keeps the page's style and ids apart from the notebook's, and its sandbox lets nothing run.
_FRAME = Markup(
    '<iframe sandbox title="ACP timeline" srcdoc="{}" '
    'style="box-sizing: border-box; width: 100%; height: 480px; border: 1px solid #8888; resize: vertical">'
    "</iframe>"
)
_CAPTION = Markup("<p><small>Left out: {}. <code>to_html(export(state))</code> draws all.</small></p>")


def draw(part: State | Session | Turn) -> str:
    if isinstance(part, State):
        state, sessions = part, list(part.sessions)
    else:
        state, sessions = State(), [part if isinstance(part, Session) else Session("", EMPTY.append(part))]
    excerpt = _Excerpt()
    data = excerpt.of(state, sessions)
    if isinstance(part, Turn):
        body = fragment(conversation(cast(Document, data))[0].turns[0])
        html = render_page("layout.html", body=Markup(body))
    else:
        html = page(cast(Document, data))
    # Without a base, a link within the page would load the notebook's own address into the frame.
    frame = _FRAME.format(html.replace("<head>", '<head><base href="about:srcdoc">', 1))
    missing = excerpt.left_out()
    if not isinstance(part, State) and _delegates(data):
        missing.append("the work of subagents, which is in their own sessions")
    return str(frame + _CAPTION.format("; ".join(missing)) if missing else frame)


def _delegates(data: Data) -> bool:
    turns = (turn for session in data["sessions"] for turn in session["turns"])
    return any(item["kind"] == "subagent" for turn in turns for item in turn["items"])


def _chosen(state: State, sessions: list[Session]) -> Mapping[str, Sequence[Turn]]:
    """The newest turns, and after them what subagents did for them."""
    ids = {each.id for each in sessions}
    roots = [each for each in sessions if each.parent_id not in ids]
    chosen = dict(reversed(newest(roots, _MAX_TURNS).items()))
    for name, turns in list(chosen.items()):
        if session := state.session(name):
            chosen |= with_subagents(state, session, turns)
    return chosen


def _is_indivisible(holder: Data, key: str) -> bool:
    """Whether a value must not be clipped, because that would give a false diff or a broken image."""
    return key in ("old_text", "new_text", "blob") or (key == "data" and "mime_type" in holder)


class _Excerpt:
    """Takes the newest turns and items until the size limit is reached, and counts what it leaves out."""

    def __init__(self) -> None:
        self._room = _MAX_SIZE
        self._turns = self._items = 0
        self._has_clipped = False

    def of(self, state: State, sessions: list[Session]) -> Data:
        by_id, chosen = {each.id: each for each in sessions}, _chosen(state, sessions)
        self._turns = sum(len(each.turns) for each in sessions)
        chosen = chosen or {each.id: () for each in sessions[-_MAX_TURNS:]}
        kept = {name: self._session(by_id[name], turns) for name, turns in chosen.items() if self._room > 0}
        data: Data = built(outline(state) | {"sessions": [], "extensions": []})
        data["activity"] = self._some([call for call in data["activity"] if "error" in call])
        data["diagnostics"] = self._some(data["diagnostics"])
        return data | {"sessions": [kept[name] for name in by_id if name in kept]}

    def left_out(self) -> list[str]:
        found = (
            (self._turns, count(self._turns, "turn")),
            (self._items, count(self._items, "item")),
            (self._has_clipped, "the ends of long texts"),
        )
        return [words for number, words in found if number]

    def _session(self, session: Session, turns: Sequence[Turn]) -> Data:
        data: Data = built(session_outline(session) | UNDRAWN | {"turns": []})
        notices, failed = data["notices"], [call for call in data["activity"] if "error" in call]
        data = self._taken(data | {"notices": [], "activity": []})
        newest_first = [self._turn(turn_data(session, each)) for each in reversed(turns) if self._room > 0]
        data["turns"] = newest_first[::-1]
        return data | {"notices": self._some(notices), "activity": self._some(failed)}

    def _turn(self, turn: Data) -> Data:
        self._turns -= 1
        lists = {key: turn.pop(key) for key in ("items", "terminals", "attachments", "diagnostics")}
        blocks = turn["prompt"]["content"] if turn["prompt"] else []
        turn["prompt"] = turn["prompt"] and turn["prompt"] | {"content": [], "echo": []}
        turn = self._taken(turn)
        if turn["prompt"]:
            turn["prompt"]["content"] = self._some([each for each in blocks if each["type"] != "text"])
        return turn | {key: self._some(each) for key, each in lists.items()}

    def _taken(self, thing: Data) -> Data:
        short: Data = self._clipped(thing)
        self._room -= len(json_text(short, compact=True))
        return short

    def _some(self, things: list[Any]) -> list[Any]:
        kept = []
        for thing in reversed(things):
            short = self._clipped(thing)
            if (size := len(json_text(short, compact=True))) <= self._room:
                self._room -= size
                kept.append(short)
            else:
                self._items += 1
        return kept[::-1]

    def _clipped(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: each if _is_indivisible(value, key) else self._clipped(each)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [self._clipped(each) for each in value]
        if isinstance(value, str) and len(value) > _MAX_TEXT:
            self._has_clipped = True
            return f"{value[:_MAX_TEXT]}\n… {len(value) - _MAX_TEXT:,} characters left out"
        return value
