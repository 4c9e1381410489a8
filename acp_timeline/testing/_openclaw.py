"""A model of OpenClaw: one true history, seen in part by an ACP recording and in part by a transcript."""

from datetime import UTC, datetime

from attrs import frozen
from hypothesis import strategies as st

from . import wire
from .wire import Message

_IMAGE = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
_LINK = {"type": "resource_link", "uri": "file:///w/in.txt", "name": "in.txt"}
_PROMPTS: list[tuple[list[str | Message], str]] = [
    (["continue"], "continue"),
    (["again"], "again"),
    ([_IMAGE], ""),
    (["Read", _LINK], "Read\n[Resource link] file:///w/in.txt"),
]
_OUTCOMES = ["done", "done", "done", "foreign", "failed", "cancelled", "cancelled before it was stored"]


@frozen
class OpenClawCase:
    """`files` lists, for each turn of `messages`, the files that were truly sent in it.

    It is `whole` if both sides hold every turn, and `tellable` if they hold enough to rule out a wrong pair.
    """

    messages: list[Message]
    records: list[Message]
    files: list[list[str]]
    whole: bool
    tellable: bool


@frozen
class _Turn:
    number: int
    prompt: tuple[list[str | Message], str]
    outcome: str
    reply: str
    files: list[str]

    def moment(self, offset: int) -> float:
        return 1_800_000_000 + self.number * 10 + offset


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


@st.composite
def openclaw_cases(draw: st.DrawFn) -> OpenClawCase:
    """Few distinct prompts, cancels, other clients' turns, and either side cut at either end."""
    rewrites, timed, distinct = draw(st.booleans()), draw(st.booleans()), draw(st.booleans())
    shapes = draw(
        st.lists(
            st.tuples(st.sampled_from(_PROMPTS), st.sampled_from(_OUTCOMES), st.integers(0, 2)), max_size=8
        )
    )
    history = []
    for number, (prompt, outcome, count) in enumerate(shapes):
        reply = (f"Reply {number}." if distinct else "Done.") if outcome in ("done", "foreign") else ""
        history.append(
            _Turn(number, prompt, outcome, reply, [f"/w/{number}-{n}.txt" for n in range(count) if reply])
        )

    def part(turns: list[_Turn]) -> list[_Turn]:
        return (
            turns[draw(st.integers(0, 3)) : len(turns) - draw(st.integers(0, 3))]
            if draw(st.booleans())
            else turns
        )

    said = part([turn for turn in history if turn.outcome != "foreign"])
    stored = part([turn for turn in history if turn.outcome != "cancelled before it was stored"])
    ours, theirs = {turn.number for turn in said}, {turn.number for turn in stored}
    return OpenClawCase(
        messages=[*wire.new_session(), *(message for turn in said for message in _messages(turn, timed))],
        records=[record for turn in stored for record in _records(turn, rewrites)],
        files=[turn.files for turn in said],
        whole=theirs <= ours and all(turn.number in theirs for turn in said if "before" not in turn.outcome),
        tellable=distinct or ours <= theirs or theirs <= ours,
    )


def _messages(turn: _Turn, timed: bool) -> list[Message]:
    cancelled = turn.outcome.startswith("cancelled")
    return [
        wire.prompt(*turn.prompt[0], id=turn.number),
        *([wire.cancel()] if cancelled else [wire.say(turn.reply)]),
        *([wire.update("session_info_update", updatedAt=_iso(turn.moment(5)))] if timed else []),
        wire.stop("cancelled" if cancelled else "end_turn", id=turn.number),
    ]


def _records(turn: _Turn, rewrites: bool) -> list[Message]:
    content = f"[Working directory: /w]\n\n{turn.prompt[1]}"
    question = wire.user_record(f"u{turn.number}", content, timestamp=turn.moment(1) * 1000)
    question["timestamp"] = _iso(turn.moment(2))
    name = f"a{turn.number}"
    if not turn.reply:
        return (
            [question, wire.assistant_record(name, "", stopReason="error")]
            if turn.outcome == "failed"
            else [question]
        )
    if rewrites:
        return [question, wire.assistant_record(name, turn.reply, openclawDelivery={"mediaUrls": turn.files})]
    return [
        question,
        wire.assistant_record(name, "\n".join([turn.reply, *(f"MEDIA:{file}" for file in turn.files)])),
    ]
