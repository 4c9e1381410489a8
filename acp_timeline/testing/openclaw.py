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
# Runs that answer no prompt. The first two report on work that an earlier turn started.
_TASKS = ["subagent", "image"]
_INTERLUDES = [*_TASKS, "heartbeat", "scheduled job", "other session", "unprompted run"]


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


@frozen
class _Interlude:
    """It is stored after the turn numbered `after`. If it is a task, the turn `cause` started it."""

    name: str
    kind: str
    after: int
    cause: int | None

    @property
    def file(self) -> str:
        return f"/w/{self.name}.png"


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


@st.composite
def openclaw_cases(draw: st.DrawFn) -> OpenClawCase:
    """Few distinct prompts, cancels, other clients' turns, runs with no prompt, and cuts on both sides."""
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

    interludes = []
    for number, kind in enumerate(draw(st.lists(st.sampled_from(_INTERLUDES), max_size=3 if history else 0))):
        after = draw(st.sampled_from(history)).number
        causes = [turn.number for turn in history[: after + 1] if turn.reply]
        if kind not in _TASKS or causes:
            cause = draw(st.sampled_from(causes)) if kind in _TASKS else None
            interludes.append(_Interlude(f"late{number}", kind, after, cause))
    interludes.sort(key=lambda each: each.after)
    # On 2026.7 no row names its run, so these can be told from a reply only where they follow one.
    unnamed = [each for each in interludes if not rewrites and each.kind in ("subagent", "unprompted run")]
    interludes = [each for each in interludes if each not in unnamed or history[each.after].reply]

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
        records=[record for turn in stored for record in _records(turn, rewrites, interludes)],
        files=[
            turn.files
            + [each.file for each in interludes if each.cause == turn.number and each.after in theirs]
            for turn in said
        ],
        whole=theirs <= ours
        and all(turn.number in theirs for turn in said if "before" not in turn.outcome)
        and not any(each.cause is not None for each in unnamed),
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


def _records(turn: _Turn, rewrites: bool, interludes: list[_Interlude]) -> list[Message]:
    run = f"run{turn.number}"
    content = f"[Working directory: /w]\n\n{turn.prompt[1]}"
    question = wire.user_record(
        f"u{turn.number}", content, timestamp=turn.moment(1) * 1000, idempotencyKey=f"{run}:user"
    )
    question["timestamp"] = _iso(turn.moment(2))
    rows = [_start(each) for each in interludes if each.cause == turn.number]
    name = f"a{turn.number}"
    if turn.outcome == "failed":
        rows.append(wire.assistant_record(name, "", stopReason="error"))
    elif turn.reply and rewrites:
        rows.append(wire.assistant_record(name, turn.reply, openclawDelivery={"mediaUrls": turn.files}))
    elif turn.reply:
        lines = [turn.reply, *(f"MEDIA:{file}" for file in turn.files)]
        rows.append(wire.assistant_record(name, "\n".join(lines)))
    later = [row for each in interludes if each.after == turn.number for row in _interlude(each, rewrites)]
    return [question, *(_in_run(row, run, rewrites) for row in rows), *later]


def _start(task: _Interlude) -> Message:
    tool, details = (
        ("sessions_spawn", {"childSessionKey": f"agent:main:subagent:of-{task.name}", "runId": task.name})
        if task.kind == "subagent"
        else ("image_generate", {"taskId": task.name})
    )
    return {"id": f"s-{task.name}", "message": {"role": "toolResult", "toolName": tool, "details": details}}


def _interlude(each: _Interlude, named: bool) -> list[Message]:
    row = wire.assistant_record(f"a-{each.name}", f"Here is news.\nMEDIA:{each.file}")
    if each.kind == "scheduled job":
        return [{**row, "message": {**row["message"], "model": "automation-result"}}]
    run = {
        "subagent": f"announce:v1:agent:main:subagent:of-{each.name}:{each.name}",
        "image": f"image_generate:{each.name}:ok",
    }.get(each.kind, each.name)
    provenance = {
        "image": {"kind": "inter_session", "sourceSessionKey": f"image_generate:{each.name}"},
        "heartbeat": {"kind": "internal_system", "sourceTool": "heartbeat"},
        "other session": {"kind": "inter_session", "sourceTool": "sessions_send"},
    }.get(each.kind)
    opening = [wire.user_record(f"u-{each.name}", "Wake up.", provenance=provenance)] if provenance else []
    return [*opening, _in_run(row, run, named)]


def _in_run(row: Message, run: str, named: bool) -> Message:
    return {**row, "message": {**row["message"], "__openclaw": {"runId": run}}} if named else row
