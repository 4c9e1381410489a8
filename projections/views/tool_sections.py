"""The sections of a tool call, in reading order. A failed call begins with the reason."""

from attrs import evolve

from ..document import types as doc
from ..document.texts import block_text, is_progress
from .phrases import count
from .raw_values import exit_in, readable, reasons_in
from .sections import Section, body, content_sections, marked, terminal_section

# The reason for a failure is at the start of a long output or, more often, at its end.
_FIRST_LINES, _LAST_LINES = 2, 4
_UNSURE = "may not have been applied"
DIFF_MARKS = {"failed": "not applied", "refused": "refused", "cancelled": _UNSURE, "unfinished": _UNSURE}


def call_sections(
    tool: doc.Tool, status: str, content: list[doc.ToolContent], terminals: list[doc.Terminal], command: str
) -> list[Section]:
    inputs = [] if tool["raw_input"] in (None, {}) else [Section("input", readable(tool["raw_input"]))]
    progress_text = "".join(
        block_text(each["content"]) for each in content if "content" in each and is_progress(each)
    )
    progress = [Section("progress", progress_text, "progress")] if progress_text else []
    results = [*content_sections(each for each in content if not is_progress(each))]
    results += (terminal_section(each, command) for each in terminals)
    if status in DIFF_MARKS:
        results = marked(results, DIFF_MARKS[status])
    raw = tool["raw_output"]
    raw_sections = [] if raw in (None, {}, "") else [Section("raw output", readable(raw))]
    if status != "failed":
        has_result = any(each.text for each in results)
        return [*inputs, *progress, *results, *(evolve(each, is_detail=has_result) for each in raw_sections)]
    outputs = [each for each in results if each.kind == "output"]
    others = [each for each in results if each.kind != "output"]
    if not _has_output(content, terminals) and (found := reasons_in(raw)):
        outputs = [
            Section("output", text, ", ".join(filter(None, (name, exit_in(raw))))) for name, text in found
        ]
    if not any(each.text for each in outputs):
        return [*outputs, *raw_sections, *others, *inputs, *progress]
    return [
        *as_reason(outputs),
        *others,
        *inputs,
        *progress,
        *(evolve(each, is_detail=True) for each in raw_sections),
    ]


def _has_output(content: list[doc.ToolContent], terminals: list[doc.Terminal]) -> bool:
    texts = [block_text(each["content"]) for each in content if "content" in each and not is_progress(each)]
    return any(map(str.strip, [*texts, *(each["output"] for each in terminals)]))


def as_reason(outputs: list[Section]) -> list[Section]:
    """Shorten a long output to its first and last lines, and add all of it as a detail."""
    sections = []
    for output in outputs:
        lines = body(output).split("\n")
        skipped = len(lines) - _FIRST_LINES - _LAST_LINES
        if skipped > 1:
            ends = [*lines[:_FIRST_LINES], f"… {count(skipped, 'line')} …", *lines[-_LAST_LINES:]]
            whole = evolve(output, title="all of the output", is_detail=True)
            sections += [evolve(output, text="\n".join(ends)), whole]
        else:
            sections.append(output)
    return sections
