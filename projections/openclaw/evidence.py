"""Evidence: the files that a transcript says were sent."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from operator import itemgetter
from typing import Any

from attrs import evolve, frozen

from acp_timeline.events import Attachment
from acp_timeline.events.json_values import dig_text
from acp_timeline.events.synthetic import Source

from ..document.references import digest, is_relative, normalized
from .deliveries import (
    named_files,
    original_name,
    paired_by_name,
    places_by_name,
    plain_name,
    shown_files,
    with_original,
)
from .directives import find_directives, prose, reference_refusal
from .masks import has_mask
from .records import Record, tool_result
from .tasks import source_of
from .transcript import Run, Transcript


@frozen
class Evidence:
    """One delivery of files. `turn` is the index of its turn in the transcript.

    A `refusal` is the reason why it does not count as a delivery, although it looks like one.
    """

    id: str
    kind: str
    attachments: tuple[Attachment, ...]
    refusal: str | None = None
    turn: int | None = None
    position: int = 0
    source: Source = "openclaw-media"
    caption: str | None = None
    after_tool: str | None = None
    workspace: str | None = None


def evidence_by_run(transcript: Transcript, cwd: str | None) -> Iterator[tuple[Run, Evidence]]:
    """All evidence, refused or not: first that of the runs with no turn, then turn by turn."""
    found: dict[Run, list[Evidence]] = {}
    answered = [run for run in transcript.runs if run.records]
    next_starts = {run: later.records[0].stored for run, later in pairwise(answered)}
    for host in (run for run in transcript.runs if not run.host):
        for run, evidence in _of_runs([host, *host.steered], cwd).items():
            found[run] = _with_copies(evidence, run, transcript, next_starts.get(run))
    for run in (run for run in transcript.runs if not run.turn):
        yield from ((run, each) for each in found[run])
    for place, turn in enumerate(transcript.turns):
        in_turn = ((run, each) for run in turn.runs for each in found[run])
        for position, (run, each) in enumerate(in_turn):
            yield run, evolve(each, turn=place, position=position)


def overwritten(transcripts: Iterable[Transcript]) -> set[tuple[str, str]]:
    """The evidence id and path of each delivery whose path is sent again later, in any of the transcripts."""
    by_path: dict[str, list[tuple[float, str]]] = {}
    for transcript in transcripts:
        for run, each in evidence_by_run(transcript, None):
            time = (run.records[-1] if run.records else run.opener).stored or 0
            for file in () if each.refusal else each.attachments:
                path = normalized(file.copied_from or file.uri, run.workspace)
                by_path.setdefault(path, []).append((time, each.id))
    found = set()
    for path, deliveries in by_path.items():
        # The sort is stable, so records with no times keep the order of their transcript.
        _, last = sorted(deliveries, key=itemgetter(0))[-1]
        found |= {(evidence_id, path) for _, evidence_id in deliveries if evidence_id != last}
    return found


def in_session(evidence: Evidence, cwd: str | None) -> Evidence:
    """Marks relative paths with the agent's workspace, if that differs from the session's cwd."""
    workspace = evidence.workspace
    if workspace is None or (cwd is not None and normalized(workspace) == normalized(cwd)):
        return evidence
    files = (
        evolve(file, workspace=workspace) if is_relative(file.uri) else file for file in evidence.attachments
    )
    return evolve(evidence, attachments=tuple(files))


def _of_runs(runs: list[Run], cwd: str | None) -> dict[Run, list[Evidence]]:
    """Reads runs that share an id together, since the gateway describes all their files at the end."""
    folder = runs[0].workspace or cwd
    found = {run: _of_run(run, folder) for run in runs}
    shown = [(run, row, file) for run in runs for row in run.records for file in shown_files(row, folder)]
    if not shown:
        return found
    every = [each for run in runs for each in found[run]]
    completed = iter(_with_files(every, _completed(_files(every), [file for _, _, file in shown])))
    found = {run: [next(completed) for _ in found[run]] for run in runs}
    files = (file for each in every for file in each.attachments)
    known = {plain_name(name) for file in files for name in (file.uri, file.name) if name}
    for run, row, file in shown:
        # A delivery that no evidence names gets no turn, but it is reported.
        if plain_name(file.name or file.uri) not in known:
            found[run].append(Evidence(_evidence_id(row, "shown", file.uri), "shown", (file,), "shown-only"))
    return found


def _of_run(run: Run, cwd: str | None) -> list[Evidence]:
    found = list(_named(run, cwd))
    task = run.turn.tasks.get(run.task_ids[0]) if run.turn and run.task_ids else None
    is_image = task.tool == "image_generate" if task else source_of(run.opener).startswith("image_generate:")
    if is_image and run.task_ids and run.opener.role == "user":
        return list(_image(run, found, task.call if task else None, cwd))
    return found


def _with_copies(
    found: list[Evidence], run: Run, transcript: Transcript, end: float | None
) -> list[Evidence]:
    if not found:
        return found
    copies, start = transcript.copies, run.records[0].stored if run.records else None
    files = [copies.unmasked(file) for file in copies.claimed(_files(found), start, end)]
    return [evolve(each, workspace=run.workspace) for each in _with_files(found, files)]


def _files(found: list[Evidence]) -> list[Attachment]:
    return [file for each in found if not each.refusal for file in each.attachments]


def _with_files(found: list[Evidence], files: list[Attachment]) -> list[Evidence]:
    """The same evidence, with `files` in place of those that `_files` returned."""
    rest = iter(files)
    return [
        each if each.refusal else evolve(each, attachments=tuple(islice(rest, len(each.attachments))))
        for each in found
    ]


def _evidence_id(record: Record, group: str, reference: str) -> str:
    return f"openclaw-media:{digest(record.id, group, normalized(reference))}"


def _named(run: Run, cwd: str | None) -> Iterator[Evidence]:
    arguments: dict[str | None, Any] = {}
    for record in run.records:
        arguments |= record.tool_arguments
        taken: dict[str, str] = {}
        repeats: Counter[str] = Counter()
        for kind, file, refusal in named_files(record, cwd):
            if kind == "message-tool":
                file = with_original(file, arguments.get(dig_text(record.message, "toolCallId")), cwd)
            name = normalized(file.uri, cwd)
            # Equal masks may hide different names.
            if name not in taken or (taken[name] == kind and has_mask(name)):
                # The id leaves out `kind`: OpenClaw rewrites a directive into a declared file.
                group = f"{record.role}{repeats[name] or ''}"
                yield Evidence(_evidence_id(record, group, file.uri), kind, (file,), refusal)
            if refusal is None:
                taken.setdefault(name, kind)
                repeats[name] += 1


def _completed(files: list[Attachment], shown: list[Attachment]) -> list[Attachment]:
    """Adds each file's type, size and stored copy from the gateway's row about the delivery."""
    uris, names = [file.uri for file in files], [file.name or file.uri for file in shown]
    distinct = list(dict.fromkeys(uris))
    by_uri = {distinct[ours]: shown[theirs] for ours, theirs in paired_by_name(distinct, names).items()}
    others = [by_uri.get(file.uri, file) for file in files]
    # Files with equal names are matched by order, provided that all of them were delivered.
    theirs = places_by_name(names, plain_name)
    for name, places in places_by_name(uris, plain_name).items():
        copies = [shown[place] for place in theirs.get(name, ())]
        if len(copies) == len(places) and all(each.stored_copy for each in copies):
            for place, copy in zip(places, copies, strict=True):
                others[place] = copy
    return [
        evolve(
            file,
            mime_type=file.mime_type or other.mime_type,
            size=other.size if file.size is None else file.size,
            stored_copy=file.stored_copy or other.stored_copy,
        )
        for file, other in zip(files, others, strict=True)
    ]


def _image(run: Run, sent: list[Evidence], call: str | None, cwd: str | None) -> Iterator[Evidence]:
    """The evidence of an image generation: its images and caption, then any other files in its reply."""
    # Skip the text up to this tag. It is the task's description, which the model or the user wrote.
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
    originals = {original_name(image.uri) for image in images}
    for each in sent:
        is_copy = each.kind == "message-tool" and original_name(each.attachments[0].uri) in originals
        yield evolve(each, refusal="copy-of-image") if is_copy and not each.refusal else each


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
