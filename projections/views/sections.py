"""What stands inside a tool call: its input, output and diffs."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from attrs import define

from acp_timeline.events.internals import dig, dig_text
from acp_timeline.reducer.internals import compare

from ..document.types import Block, Terminal, ToolContent
from ..safe_text import printable
from .parts import count, describe_block, embedded_text

_CONTEXT = 3
_FENCE = re.compile(r"(`{3,}+|~{3,}+) *+([^`\s]*+)[^`]*+")


@define
class Section:
    """A `brief` is prose about a job. `paths` are a diff's files, and `block` is content that is not text."""

    kind: Literal["input", "output", "raw output", "diff", "block", "error", "brief"]
    text: str
    title: str = ""
    paths: tuple[str, ...] = ()
    block: Block | None = None


def content_sections(contents: Iterable[ToolContent]) -> Iterator[Section]:
    for content in contents:
        block = content.get("content")
        if content["type"] == "diff" and "new_text" in content:
            path = content.get("path", "")
            yield Section(
                "diff", file_diff(content.get("old_text") or "", content["new_text"]), path, (path,)
            )
        elif "changes" in content:
            changes = content["changes"]
            names = [(each["operation"], each.get("old_path"), each.get("path")) for each in changes]
            title = ", ".join(" ".join(filter(None, name)) for name in names)
            moved = [
                each["old_path"] for each in changes if each["operation"] == "move" and "old_path" in each
            ]
            paths = (*moved, *(each["path"] for each in changes if "path" in each))
            yield Section("diff", dig_text(content, "patch", "text") or "", title, paths)
        elif block and (text := block.get("text") or embedded_text(block)):
            yield Section("output", text)
        elif block and block["type"] != "text":
            yield Section("block", describe_block(block), block=block)
        elif "session_id" in content:
            yield Section("output", f"See session {content['session_id']}")
        elif not block and content["type"] != "terminal":
            yield Section("block", content["type"], block={"type": content["type"]})


def terminal_status(terminal: Terminal) -> str:
    return "unfinished" if terminal["exit_status"] is None else "failed" if _exit(terminal) else "completed"


def terminal_facts(terminal: Terminal) -> list[str]:
    facts = [_exit(terminal), "output truncated" if terminal["truncated"] else ""]
    return [fact for fact in facts if fact]


def _exit(terminal: Terminal) -> str:
    code = dig(terminal["exit_status"], "signal") or dig(terminal["exit_status"], "exitCode")
    return f"exit {code}" if code else ""


def terminal_section(terminal: Terminal) -> Section:
    lines = [terminal["command"] and f"$ {terminal['command']}", terminal["output"].rstrip("\n")]
    return Section("output", "\n".join(filter(None, lines)), ", ".join(terminal_facts(terminal)))


def file_diff(old: str, new: str) -> str:
    """Hunks with no line numbers: nothing on the wire tells a whole file from a snippet of one."""
    before, after = (printable(text).removesuffix("\n").split("\n") if text else [] for text in (old, new))
    if old == new:
        return "(unchanged)" if old else "(an empty file)"
    if before == after:
        is_last = old.rstrip("\r\n") == new.rstrip("\r\n")
        return f"(only {'the last line end' if is_last else 'line ends or terminal codes'} changed)"
    lines: list[str] = []
    spans = compare(before, after)
    for span in spans:
        removed = before[span.a.start : span.a.stop]
        if span.equal:
            lines += _context(
                removed, 0 if span is spans[0] else _CONTEXT, 0 if span is spans[-1] else _CONTEXT
            )
        else:
            lines += [f"-{line}" for line in removed] + [f"+{after[place]}" for place in span.b]
    return "\n".join(lines)


def _context(equal: list[str], head: int, tail: int) -> list[str]:
    lines = [f" {line}" for line in equal]
    if (skipped := len(lines) - head - tail) > 1:
        lines[head : head + skipped] = [f"@@ {count(skipped, 'unchanged line')} @@"]
    return lines


def fenced_parts(text: str) -> list[tuple[str, str]]:
    """Output as runs of lines, each with its fence's language. The rest is not read as Markdown."""
    runs: list[tuple[str, list[str]]] = [("", [])]
    fence = ""
    for line in printable(text).split("\n"):
        if fence and line.startswith(fence) and not line.rstrip().strip(fence[0]):
            fence = ""
            runs.append(("", []))
        elif not fence and (opening := _FENCE.fullmatch(line)):
            fence = opening[1]
            runs.append((opening[2], []))
        else:
            runs[-1][1].append(line)
    if fence:  # It may be the underline of a heading, or a pointer in a traceback.
        return [("", printable(text))]
    return [(language, "\n".join(lines)) for language, lines in runs if any(map(str.strip, lines))]


def body(section: Section) -> str:
    """A section's text, less a fence around all of it."""
    if section.kind == "output" and len(parts := fenced_parts(section.text)) == 1:
        return parts[0][1].rstrip()
    return printable(section.text).rstrip()
