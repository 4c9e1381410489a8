"""A transcript as turns: each real user record, and the records that answer it."""

import re
from collections.abc import Iterable, Set
from typing import Any

from attrs import Factory, define

from acp_timeline.events._json import dig, dig_list, dig_text

from ._keys import looks_internal, normalize
from ._records import Record, as_record, tool_result

_TASK_SOURCE = re.compile(r"\w+_generate:([\w-]+)")


@define
class Run:
    """A user record, real or internal, and what followed it. `task_id` if it reports a background task."""

    opener: Record
    task_id: str | None = None
    records: list[Record] = Factory(list)


@define
class StoredTurn:
    """The first run answers the prompt. Later ones are OpenClaw's own doing, and never reach live ACP."""

    runs: list[Run]
    after_reset: bool = False
    # The tool call that started each background task, and the tool's name.
    tasks: dict[str, tuple[str | None, str | None]] = Factory(dict)

    @property
    def prompt(self) -> Record:
        return self.runs[0].opener

    @property
    def awaits_image(self) -> bool:
        answered = {run.task_id for run in self.runs if any(is_final(record) for record in run.records)}
        return any(
            name == "image_generate" and task not in answered for task, (_, name) in self.tasks.items()
        )


@define
class Transcript:
    """`strays` belong to no turn: they precede the first, or report a task whose start is not here.

    It is `whole` if it has its header. `stamps_late` is true of the releases that move a session's
    `updatedAt` only after they have stored the prompt.
    """

    turns: list[StoredTurn] = Factory(list)
    strays: list[Run] = Factory(list)
    whole: bool = False
    stamps_late: bool = False


def is_final(record: Record) -> bool:
    """An assistant record after which the model had no more to do."""
    calls = any(dig(block, "type") == "toolCall" for block in dig_list(record.message, "content"))
    mirror = record.message.get("model") == "delivery-mirror"
    return (
        record.role == "assistant"
        and not calls
        and not mirror
        and record.message.get("stopReason") != "toolUse"
    )


def parse_transcript(records: Iterable[Any], sent: Set[str] = frozenset()) -> Transcript:
    """Group records into turns. Text in `sent` came from a real user, however internal it looks."""
    transcript = Transcript()
    owners: dict[str, StoredTurn] = {}
    seen: set[str] = set()
    turn: StoredTurn | None = None
    latest: StoredTurn | None = None
    run: Run | None = None
    after_reset = False
    for raw in records:
        record = as_record(raw)
        if dig(raw, "type") == "session":
            transcript.whole = True
            transcript.stamps_late |= type(raw.get("version")) is int and raw["version"] >= 4
        after_reset |= dig(raw, "type") == "reset"
        # An unreadable row may have been a prompt, so what follows it is nobody's too.
        if dig(raw, "type") in ("session", "reset", "unreadable"):
            turn, run, latest = None, None, None
        # A rewind copies the rows that it keeps.
        if record is None or (raw.get("id") and record.id in seen):
            continue
        seen.add(record.id)
        if record.role != "user":
            if run is None:
                transcript.strays.append(run := Run(record))
            run.records.append(record)
            name, details = tool_result(record)
            if turn and (task := _started_task(record, details)) and task not in owners:
                owners[task], turn.tasks[task] = turn, (dig_text(record.message, "toolCallId"), name)
        elif _is_real(record, sent):
            turn = latest = StoredTurn([run := Run(record)], after_reset)
            transcript.turns.append(turn)
        else:
            run = Run(record, _reported_task(record))
            turn = owners.get(run.task_id) if run.task_id else latest
            (turn.runs if turn else transcript.strays).append(run)
    return transcript


def _is_real(record: Record, sent: Set[str]) -> bool:
    kind = (dig_text(record.message, "provenance", "kind") or "").lower()
    if kind in ("inter_session", "internal_system"):
        return False
    return kind == "external_user" or not looks_internal(record.text) or normalize(record.text) in sent


def _started_task(record: Record, details: Any) -> str | None:
    if record.role != "toolresult" or record.message.get("isError") is True:
        return None
    named = re.match(r"Background task started for image generation \(([\w-]+)\)", record.text)
    by_text = named[1] if named and record.message.get("toolName") == "image_generate" else None
    return dig_text(details, "taskId") or by_text


def _reported_task(record: Record) -> str | None:
    header = re.match(r"\[Inter-session message\] sourceSession=(\S+)", record.text)
    source = dig_text(record.message, "provenance", "sourceSessionKey") or (header[1] if header else "")
    if found := _TASK_SOURCE.match(source):
        return found[1]
    # A completion that names no task still must not fall to whichever turn came last.
    return "?" if dig(record.message, "provenance", "sourceTool") == "image_generate" else None
