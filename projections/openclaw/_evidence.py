"""The files that a transcript says were sent."""

import re
from collections.abc import Iterator

from attrs import evolve, frozen

from acp_timeline.events import Attachment
from acp_timeline.events._json import dig_text
from acp_timeline.events._synthetic import Source

from .._references import digest, label, normalized
from ._directives import find_directives, reference_refusal, without_directives
from ._records import Record, declared_files, delivered_files, tool_result
from ._transcript import Run, Transcript


@frozen
class Evidence:
    """`turn` is a place in `Transcript.turns`. With a `refusal`, this is no evidence, and says why."""

    id: str
    kind: str
    attachments: tuple[Attachment, ...]
    refusal: str | None = None
    turn: int | None = None
    position: int = 0
    source: Source = "openclaw-media"
    caption: str | None = None
    after_tool: str | None = None


def extract_evidence(transcript: Transcript, cwd: str | None = None) -> list[Evidence]:
    """All evidence and all refused `MEDIA:` lines, turn by turn, in transcript order."""
    found = []
    for run in transcript.strays:
        refusal = "unproven-task" if run.task_id else "no-user-turn"
        each_one = _image(run, None, cwd) if run.task_id else _in_run(run, cwd)
        found += [evolve(each, refusal=each.refusal or refusal) for each in each_one]
    for place, turn in enumerate(transcript.turns):
        in_turn: list[Evidence] = []
        for run in turn.runs:
            call, tool = turn.tasks.get(run.task_id or "", (None, None))
            in_turn += _image(run, call, cwd) if tool == "image_generate" else _in_run(run, cwd)
        found += [evolve(each, turn=place, position=position) for position, each in enumerate(in_turn)]
    return found


def prose(text: str) -> str:
    """An assistant's text less what is addressed to OpenClaw."""
    text = re.sub(r"\[\[[^\[\]\n]{0,200}\]\]|NO_REPLY", "", without_directives(text, lambda _: True))
    return text.strip()


def _evidence_id(record: Record, group: str, reference: str) -> str:
    return f"openclaw-media:{digest(record.id, group, normalized(reference))}"


def _in_run(run: Run, cwd: str | None) -> Iterator[Evidence]:
    for record in run.records:
        name, details = tool_result(record)
        if record.role == "toolresult" and name == "message":
            files = [
                ("message-tool", file, reference_refusal(file.uri, cwd)) for file in delivered_files(details)
            ]
        elif record.role == "assistant" and not record.is_copy:
            files = [("declared", file, reference_refusal(file.uri, cwd)) for file in declared_files(record)]
            lines = find_directives(record.text, cwd)
            files += [("directive", Attachment(line.reference), line.refusal) for line in lines]
        else:
            continue
        taken = set()
        for kind, file, refusal in files:
            if normalized(file.uri, cwd) not in taken:
                # The id leaves out `kind`: OpenClaw rewrites a directive into a declared file.
                yield Evidence(_evidence_id(record, record.role, file.uri), kind, (file,), refusal)
            if refusal is None:
                taken.add(normalized(file.uri, cwd))


def _image(run: Run, call: str | None, cwd: str | None) -> Iterator[Evidence]:
    """A generation's images and caption, then whatever else its reply sent."""
    # The task's own description stands earlier in this text, and is anyone's to write.
    report = run.opener.text.rpartition("</prompt-data>")[2]
    named = [line.reference for line in find_directives(report, cwd) if not line.refusal]
    named = named or [
        uri
        for uri in re.findall(r'(?m)^\d+\. type=image .*\bpath="([^"\n]+)"', report)
        if not reference_refusal(uri, cwd)
    ]
    sent = list(_in_run(run, cwd))
    images = [Attachment(uri) for uri in dict.fromkeys(named)] or [
        e.attachments[0] for e in sent if not e.refusal
    ]
    yield Evidence(
        _evidence_id(run.opener, "image-generation", run.task_id or ""),
        "image-generation",
        tuple(images),
        source="image-generation",
        caption=_caption(run),
        after_tool=call,
    )
    originals = {_original_name(image.uri) for image in images}
    for each in sent:
        is_copy = each.kind == "message-tool" and _original_name(each.attachments[0].uri) in originals
        yield evolve(each, refusal="copy-of-image") if is_copy and not each.refusal else each


def _original_name(uri: str) -> str:
    return re.sub(r"---[0-9a-f-]{36}", "", label(uri))


def _caption(run: Run) -> str | None:
    texts = []
    for record in run.records:
        name, details = tool_result(record)
        if record.role == "assistant" and not record.is_copy:
            texts.append(prose(record.text))
        elif name == "message":
            texts.append(dig_text(details, "sourceReply", "text") or "")
    status = re.search(r"(?m)^status: (?!completed)(.+)$", run.opener.text)
    failure = f"Image generation: {status[1]}" if status else None
    return next((text for text in reversed(texts) if text), failure)
