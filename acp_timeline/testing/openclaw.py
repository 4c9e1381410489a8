"""Generates OpenClaw conversations: a true history, and a recording and a transcript that may omit turns."""

from datetime import UTC, datetime
from itertools import pairwise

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
    (["Use token=one now"], "Use token=*** now"),
    (["Use token=two now"], "Use token=*** now"),
    (["Use token=sk-abcdefghijklmnopqrstuvwxyz now"], "Use token=sk-abc…wxyz now"),
]
_OUTCOMES = ["done", "done", "done", "foreign", "failed", "cancelled", "cancelled before it was stored"]
# OpenClaw 2026.9 may queue a prompt. Its ACP turn ends with no reply, and the transcript has the reply under
# a new run id.
_QUEUED = ["queued", "collected"]
_COLLECTED = "[Queued messages while agent was busy]\n\n---\nQueued #1 (from ACP)\n"
# Runs that answer no prompt. The first two report on work that an earlier turn started.
_TASKS = ["subagent", "image"]
_OTHER_RUNS = [*_TASKS, "heartbeat", "scheduled job", "other session", "unprompted run"]


@frozen
class OpenClawCase:
    """`files` lists, for each turn of `messages`, the files that were really sent in it.

    `whole` means that the recording and the transcript both have every turn. `tellable` means that they have
    enough information to avoid pairing the wrong turns.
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
    # If set, the reply contains a secret. The transcript has it masked, or both masked and in plain text.
    masking: str | None

    def moment(self, offset: int) -> float:
        return 1_800_000_000 + self.number * 10 + offset


@frozen
class _OtherRun:
    """A run that is stored after the turn numbered `after`. If it is a task, the turn `cause` started it."""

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
    """Cases with repeated prompts, masks, queues, cancels, other clients' turns, and truncation on both
    sides.
    """
    rewrites, timed, distinct = draw(st.booleans()), draw(st.booleans()), draw(st.booleans())
    shapes = draw(
        st.lists(
            st.tuples(
                st.sampled_from(_PROMPTS),
                st.sampled_from(_OUTCOMES + _QUEUED if rewrites else _OUTCOMES),
                st.integers(0, 2),
                st.sampled_from([None, None, "masked", "masked and plain"]),
            ),
            max_size=8,
        )
    )
    history = []
    for number, (prompt, outcome, count, masking) in enumerate(shapes):
        is_answered = outcome in ("done", "foreign", *_QUEUED)
        reply = (f"Reply {number}." if distinct else "Done.") if is_answered else ""
        files = [f"/w/{number}-{n}.txt" for n in range(count) if reply]
        history.append(_Turn(number, prompt, outcome, reply, files, masking if reply else None))

    other_runs = []
    for number, kind in enumerate(draw(st.lists(st.sampled_from(_OTHER_RUNS), max_size=3 if history else 0))):
        after = draw(st.sampled_from(history)).number
        causes = [turn.number for turn in history[: after + 1] if turn.reply]
        if kind not in _TASKS or causes:
            cause = draw(st.sampled_from(causes)) if kind in _TASKS else None
            other_runs.append(_OtherRun(f"late{number}", kind, after, cause))
    other_runs.sort(key=lambda each: each.after)
    # OpenClaw 2026.7 stores no run ids, so these runs can be recognised only if they follow a reply.
    unnamed = [each for each in other_runs if not rewrites and each.kind in ("subagent", "unprompted run")]
    other_runs = [each for each in other_runs if each not in unnamed or history[each.after].reply]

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
        records=[record for turn in stored for record in _records(turn, rewrites, other_runs)],
        files=[
            turn.files
            + [each.file for each in other_runs if each.cause == turn.number and each.after in theirs]
            for turn in said
        ],
        whole=theirs <= ours
        and all(turn.number in theirs for turn in said if "before" not in turn.outcome)
        and not any(each.cause is not None for each in unnamed),
        tellable=(distinct and not any(turn.outcome in _QUEUED for turn in history))
        or ours <= theirs
        or theirs <= ours,
    )


def _messages(turn: _Turn, timed: bool) -> list[Message]:
    cancelled = turn.outcome.startswith("cancelled")
    reply = "" if turn.outcome in _QUEUED else f"{_secret_line(turn)}{turn.reply}"
    return [
        wire.prompt(*turn.prompt[0], id=turn.number),
        *([wire.cancel()] if cancelled else [wire.say(reply)]),
        *([wire.update("session_info_update", updatedAt=_iso(turn.moment(5)))] if timed else []),
        wire.stop("cancelled" if cancelled else "end_turn", id=turn.number),
    ]


def _secret_line(turn: _Turn, *, masked: bool = False) -> str:
    return f"PASSWORD={'***' if masked else f'hunter{turn.number}'}\n" if turn.masking else ""


def _records(turn: _Turn, rewrites: bool, other_runs: list[_OtherRun]) -> list[Message]:
    run, is_queued = f"run{turn.number}", turn.outcome in _QUEUED
    content = f"[Working directory: /w]\n\n{turn.prompt[1]}"
    key = f"{run}:user"
    if turn.outcome == "collected":
        content, key = _COLLECTED + content, f"followup-collect:{turn.number}"
    question = wire.user_record(
        f"u{turn.number}", content, timestamp=turn.moment(1) * 1000, idempotencyKey=key
    )
    question["timestamp"] = _iso(turn.moment(8 if is_queued else 2))
    rows = [_start(each) for each in other_runs if each.cause == turn.number]
    if turn.outcome == "failed":
        rows.append(wire.assistant_record(f"a{turn.number}", "", stopReason="error"))
    elif turn.reply:
        rows.append(_answer(turn, rewrites and not is_queued))
    rows = [
        {**_in_run(row, f"fresh{turn.number}" if is_queued else run, rewrites), "parentId": parent["id"]}
        for parent, row in pairwise([question, *rows])
    ]
    later = [row for each in other_runs if each.after == turn.number for row in _rows_of(each, rewrites)]
    return [question, *rows, *later]


def _answer(turn: _Turn, rewritten: bool) -> Message:
    lines = [turn.reply, *(f"MEDIA:{file}" for file in turn.files if not rewritten)]
    fields = {"openclawDelivery": {"mediaUrls": turn.files}} if rewritten else {}
    masked, plain = (_secret_line(turn, masked=each) + "\n".join(lines) for each in (True, False))
    row = wire.assistant_record(f"a{turn.number}", masked, **fields)
    if turn.masking == "masked and plain":
        row["message"]["content"].append(wire.text(plain))
    return row


def _start(task: _OtherRun) -> Message:
    tool, details = (
        ("sessions_spawn", {"childSessionKey": f"agent:main:subagent:of-{task.name}", "runId": task.name})
        if task.kind == "subagent"
        else ("image_generate", {"taskId": task.name})
    )
    return {"id": f"s-{task.name}", "message": {"role": "toolResult", "toolName": tool, "details": details}}


def _rows_of(each: _OtherRun, named: bool) -> list[Message]:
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
