"""The files that a transcript says were sent."""

import re
from collections.abc import Iterator

from attrs import evolve, frozen

from acp_timeline.events import Attachment
from acp_timeline.events.internals import Source, dig_text

from ..document.directives import find_directives, prose, reference_refusal
from ..document.references import digest, is_relative, label, normalized
from .deliveries import named_files, paired_by_name, plain_name, shown_files
from .records import Record, tool_result
from .tasks import Task, source_of
from .transcript import Run, Transcript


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
    """All evidence, and all that only looks like it, turn by turn, in transcript order."""
    return [in_session(each, cwd) for _, each in evidence_by_run(transcript, cwd)]


def evidence_by_run(transcript: Transcript, cwd: str | None) -> Iterator[tuple[Run, Evidence]]:
    for run in transcript.strays:
        is_image = run.task_ids and source_of(run.opener).startswith("image_generate:")
        for each in _of_run(run, Task("", "image_generate", None) if is_image else None, cwd):
            yield run, evolve(each, refusal=each.refusal or run.refusal)
    for place, turn in enumerate(transcript.turns):
        in_turn = (
            (run, each)
            for run in turn.runs
            for each in _of_run(run, turn.tasks.get(run.task_ids[0]) if run.task_ids else None, cwd)
        )
        for position, (run, each) in enumerate(in_turn):
            yield run, evolve(each, turn=place, position=position)


def in_session(evidence: Evidence, cwd: str | None) -> Evidence:
    """A file keeps its workspace only where that is not the cwd of the session that gets it."""
    if cwd is None or not any(file.workspace for file in evidence.attachments):
        return evidence
    files = (
        evolve(file, workspace=None) if normalized(file.workspace or "") == normalized(cwd) else file
        for file in evidence.attachments
    )
    return evolve(evidence, attachments=tuple(files))


def _of_run(run: Run, task: Task | None, cwd: str | None) -> list[Evidence]:
    folder = run.workspace or cwd
    found = list(_named(run, folder))
    if task and task.tool == "image_generate" and run.opener.role == "user":
        found = list(_image(run, found, task.call, folder))
    shown = [(record, file) for record in run.records for file in shown_files(record, folder)]
    if shown:
        found = _completed(found, [file for _, file in shown]) + list(_unaccounted(found, shown))
    return [_in_workspace(each, run.workspace) for each in found] if run.workspace else found


def _evidence_id(record: Record, group: str, reference: str) -> str:
    return f"openclaw-media:{digest(record.id, group, normalized(reference))}"


def _named(run: Run, cwd: str | None) -> Iterator[Evidence]:
    for record in run.records:
        taken = set()
        for kind, file, refusal in named_files(record, cwd):
            if normalized(file.uri, cwd) not in taken:
                # The id leaves out `kind`: OpenClaw rewrites a directive into a declared file.
                yield Evidence(_evidence_id(record, record.role, file.uri), kind, (file,), refusal)
            if refusal is None:
                taken.add(normalized(file.uri, cwd))


def _in_workspace(evidence: Evidence, workspace: str) -> Evidence:
    files = (
        evolve(file, workspace=workspace) if is_relative(file.uri) else file for file in evidence.attachments
    )
    return evolve(evidence, attachments=tuple(files))


def _completed(found: list[Evidence], shown: list[Attachment]) -> list[Evidence]:
    """The gateway's row of a delivery knows the file's type, its size and where its copy is."""
    uris = list(dict.fromkeys(file.uri for each in found if not each.refusal for file in each.attachments))
    pairs = paired_by_name(uris, [file.name or file.uri for file in shown])
    by_uri = {uris[ours]: shown[theirs] for ours, theirs in pairs.items()}

    def complete(file: Attachment) -> Attachment:
        other = by_uri.get(file.uri, file)
        return evolve(
            file,
            mime_type=file.mime_type or other.mime_type,
            size=other.size if file.size is None else file.size,
            stored_copy=file.stored_copy or other.stored_copy,
        )

    return [evolve(each, attachments=tuple(map(complete, each.attachments))) for each in found]


def _unaccounted(found: list[Evidence], shown: list[tuple[Record, Attachment]]) -> Iterator[Evidence]:
    """Deliveries that no evidence names. They are not used, but they are not passed over in silence."""
    files = [file for each in found for file in each.attachments]
    known = {plain_name(name) for file in files for name in (file.uri, file.name) if name}
    for record, file in shown:
        if plain_name(file.name or file.uri) not in known:
            yield Evidence(_evidence_id(record, "shown", file.uri), "shown", (file,), "shown-only")


def _image(run: Run, sent: list[Evidence], call: str | None, cwd: str | None) -> Iterator[Evidence]:
    """A generation's images and caption, then whatever else its reply sent."""
    # The task's own description stands earlier in this text, and is anyone's to write.
    report = run.opener.text.rpartition("</prompt-data>")[2]
    named = [line.reference for line in find_directives(report, cwd) if not line.refusal]
    named = named or [
        uri
        for uri in re.findall(r'(?m)^\d+\. type=image .*\bpath="([^"\n]+)"', report)
        if not reference_refusal(uri, cwd)
    ]
    replied = [each.attachments[0] for each in sent if not each.refusal]
    copies = {file.uri: file.stored_copy for file in replied}
    images = [Attachment(uri, stored_copy=copies.get(uri)) for uri in dict.fromkeys(named)] or replied
    yield Evidence(
        _evidence_id(run.opener, "image-generation", run.task_ids[0]),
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
