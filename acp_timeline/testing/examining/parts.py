"""The parts of an outline. Each is compared separately, so that a fault in one does not hide another."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from attrs import frozen

from ..outlines import Outline
from ..writer import TITLE

_Turns: TypeAlias = list[dict[str, Any]]

_TURN_KEYS = ("prompt", "stop_reason", "files", "plan")
_TOOL_KEYS = ("tool_call_id", "title", "status", "output")
_TEXTS = ("message", "thought")
_KINDS = (*_TEXTS, "tool", "user")
# Everything that an outline may contain. `turns` and `sessions` mean support for several of each.
GIVABLE = (*_TURN_KEYS, *_KINDS, *_TOOL_KEYS, "parent", "turns", "sessions")


def given_in(outlines: Iterable[Outline]) -> set[str]:
    """Which of `GIVABLE` an adapter has given at least once."""
    given: set[str] = set()
    for outline in outlines:
        given |= {"sessions"} if len(outline) > 1 else set()
        for turns in outline.values():
            given |= {"turns"} if len(turns) > 1 else set()
            given.update(key for turn in turns for key in turn)
            for item in _items(turns):
                if item.get("kind") == "tool" or (item.get("kind") in _KINDS and item.get("text")):
                    given |= {item["kind"], *item}
    return (given | ({"turns"} if given & {"prompt", "stop_reason"} else set())) & set(GIVABLE)


def narrowed(outline: Outline, given: set[str]) -> Outline:
    """The outline reduced to the keys and kinds that the adapter gives, with each of those keys present."""

    def item_of(item: dict[str, Any]) -> dict[str, Any]:
        keys = [key for key in _TOOL_KEYS if key in given] if item["kind"] == "tool" else ["text"]
        keys += ["parent"] if "parent" in given and item.get("parent") else []
        return {key: item.get(key) for key in ("kind", *keys)}

    def turn_of(turn: dict[str, Any]) -> dict[str, Any]:
        items = [item_of(item) for item in _items([turn]) if item.get("kind") in given & set(_KINDS)]
        return {key: turn.get(key) for key in _TURN_KEYS if key in given} | {"items": items}

    def as_one(turns: _Turns) -> _Turns:
        files = [file for turn in turns for file in turn.get("files") or []]
        return [{"items": _items(turns), "files": files, "plan": _last_plan(turns)}]

    # A client may remove a turn that was rewound, or mark it.
    current = {
        session: [each for each in turns if not each.get("undone")] for session, turns in outline.items()
    }
    return {
        session: [turn_of(turn) for turn in (turns if "turns" in given else as_one(turns))]
        for session, turns in current.items()
        if turns
    }


def _items(turns: _Turns, *kinds: str) -> list[dict[str, Any]]:
    return [item for turn in turns for item in turn.get("items", []) if not kinds or item["kind"] in kinds]


def _squeezed(text: str | None) -> str:
    """The text without white space. A client may trim a message, or join two with a blank line."""
    return "".join((text or "").split())


def _text(turns: _Turns) -> list[str]:
    return ["".join(_squeezed(item["text"]) for item in _items(turns, kind)) for kind in _TEXTS]


def _messages(turns: _Turns, kind: str) -> list[str]:
    return [text for item in _items(turns, kind) if (text := (item["text"] or "").strip())]


def _tools(turns: _Turns) -> list[dict[str, Any]]:
    return sorted(_items(turns, "tool"), key=lambda tool: tool.get("tool_call_id") or "")


def _tool_ids(turns: _Turns) -> list[str | None]:
    return [tool.get("tool_call_id") for tool in _tools(turns)]


def _beside_ours(turns: _Turns, ours: _Turns, key: str) -> list[tuple[Any, Any]]:
    """Each tool's value, and the value that our reducer has for that tool."""
    return [(a.get(key), b.get(key)) for a, b in zip(_tools(turns), _tools(ours), strict=False)]


def _titles(turns: _Turns, ours: _Turns) -> list[Any]:
    """Each call's title. Where our reducer has none, accept any placeholder except the cleared title."""
    return [title if expected else title == TITLE for title, expected in _beside_ours(turns, ours, "title")]


def _statuses(turns: _Turns, ours: _Turns, *, sent: bool) -> list[str]:
    """The statuses that the agent sent or, if `sent` is false, those that a client must infer.

    A missing status counts as `pending`.
    """
    pairs = _beside_ours(turns, ours, "status")
    return [
        got or "pending"
        for got, expected in pairs
        if (expected in ("in_progress", "completed", "failed")) == sent
    ]


def _last_plan(turns: _Turns) -> list[str]:
    return next((turn["plan"] for turn in reversed(turns) if turn.get("plan")), [])


def _places(turns: _Turns) -> list[Any]:
    """The text and tool calls of each turn. Empty turns are skipped."""
    contents = [(_text([turn]), _tool_ids([turn]), turn.get("prompt")) for turn in turns]
    return [(text, tools) for text, tools, prompt in contents if any(text) or tools or prompt]


def _shown(turns: _Turns) -> list[dict[str, Any]]:
    return [item for item in _items(turns) if item["kind"] == "tool" or _squeezed(item["text"])]


@frozen
class Part:
    """One aspect of an outline. `read` extracts it from a session's turns, given our turns for reference.

    A part is compared only if the parts that it `needs` agree. `fault` describes a difference.
    """

    name: str
    fault: str
    read: Callable[[_Turns, _Turns], Any]
    needs: str = ""

    def of(self, outline: Outline, ours: Outline, sessions: Iterable[str]) -> list[Any]:
        return [self.read(outline.get(each, []), ours.get(each, [])) for each in sessions]


# A part comes after those that it needs.
PARTS = [
    Part("text", "The agent's text is lost, doubled or changed.", lambda turns, _: _text(turns)),
    Part(
        "prompts",
        "A prompt is lost, doubled or changed.",
        lambda turns, _: [prompt for turn in turns if (prompt := _squeezed(turn.get("prompt")))],
    ),
    Part(
        "stop-reason",
        "A stop reason is lost, made up or changed.",
        lambda turns, _: [turn["stop_reason"] for turn in turns if turn.get("stop_reason")],
    ),
    Part("tools", "A tool call is lost or doubled.", lambda turns, _: _tool_ids(turns)),
    Part("title", "A tool call has another title.", _titles, "tools"),
    Part(
        "status",
        "A tool call does not have the status that the agent gave it.",
        lambda turns, ours: _statuses(turns, ours, sent=True),
        "tools",
    ),
    Part(
        "open-status",
        "A tool call that the agent never ended has another status.",
        lambda turns, ours: _statuses(turns, ours, sent=False),
        "tools",
    ),
    Part(
        "output",
        "A tool call's output is lost, doubled or changed.",
        lambda turns, _: [_squeezed(tool.get("output")) for tool in _tools(turns)],
        "tools",
    ),
    # ACP does not say in which order several plans are shown.
    Part("plan", "The latest plan is not shown as it was sent.", lambda turns, _: sorted(_last_plan(turns))),
    Part(
        "earlier-plans",
        "An earlier turn shows another plan.",
        lambda turns, _: [sorted(turn["plan"]) for turn in turns if turn.get("plan")],
        "plan",
    ),
    Part(
        "files",
        "Other files are shown.",
        lambda turns, _: [file for turn in turns for file in turn.get("files") or []],
    ),
    Part("steering", "The user's messages inside a turn differ.", lambda turns, _: _messages(turns, "user")),
    Part(
        "empty-messages",
        "An empty message is shown.",
        lambda turns, _: sum(not item["text"] for item in _items(turns, *_TEXTS)),
    ),
    Part(
        "turns",
        "Text or a tool call is in another turn.",
        lambda turns, _: _places(turns),
        "text prompts tools",
    ),
    Part(
        "turn-ends",
        "There is an empty turn, or a stop reason is on another turn.",
        lambda turns, _: [turn.get("stop_reason") for turn in turns or [{}]],
        "turns stop-reason",
    ),
    Part(
        "messages",
        "Messages are split or joined, or their spaces change.",
        lambda turns, _: [_messages(turns, kind) for kind in _TEXTS],
        "text",
    ),
    Part(
        "order",
        "Items are in another order.",
        lambda turns, _: [(item["kind"], item.get("tool_call_id")) for item in _shown(turns)],
        "messages tools steering",
    ),
    Part(
        "parent",
        "A subagent's work is under another call.",
        lambda turns, _: [item.get("parent") for item in _shown(turns)],
        "order",
    ),
]


def differing(got: Outline, ours: Outline) -> list[Part]:
    """The parts in which the outlines differ. Both outlines must be `narrowed`."""
    sessions, agreeing, found = sorted({*got, *ours}), set[str](), []
    for part in PARTS:
        if agreeing.issuperset(part.needs.split()):
            if part.of(got, ours, sessions) == part.of(ours, ours, sessions):
                agreeing.add(part.name)
            else:
                found.append(part)
    return found
