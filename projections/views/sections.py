"""Sections: the labelled parts inside a call or a permission, such as its input, output and diffs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from attrs import define, evolve

from acp_timeline.events.json_values import dig, dig_text

from ..document.types import Block, Terminal, ToolContent
from ..safe_text import printable
from .diffs import LEGEND, file_diff, with_blanks_shown
from .names import short_id
from .phrases import describe_block, embedded_text
from .raw_values import packed_in, readable

_FENCE = re.compile(r"(`{3,}+|~{3,}+) *+([^`\s]*+)[^`]*+")


@define
class Section:
    """One labelled part of an entry. The kind `brief` is prose, such as a task's description.

    `paths` are a diff's files, and `block` is content that is not text. A section with `is_detail` is folded
    on the page, and the other views show it only with `--full`.
    """

    kind: Literal["command", "input", "progress", "output", "raw output", "diff", "block", "error", "brief"]
    text: str
    title: str = ""
    paths: tuple[str, ...] = ()
    block: Block | None = None
    is_detail: bool = False


def numbered(sections: Iterable[Section]) -> Iterator[tuple[str, Section]]:
    """Give each section a name, such as `diff-2`, that stays the same when other kinds come and go."""
    seen: Counter[str] = Counter()
    for section in sections:
        kind = section.kind.replace(" ", "-") + ("-detail" if section.is_detail else "")
        seen[kind] += 1
        yield f"{kind}-{seen[kind]}", section


def is_diff(content: ToolContent) -> bool:
    return content["type"] in ("diff", "changes")


def content_sections(contents: Iterable[ToolContent]) -> Iterator[Section]:
    for content in contents:
        block = content.get("content")
        if content["type"] == "diff" and "new_text" in content:
            path = content.get("path", "")
            yield _diff(file_diff(content.get("old_text") or "", content["new_text"]), path, (path,))
        elif "changes" in content:
            changes = content["changes"]
            names = [(each["operation"], each.get("old_path"), each.get("path")) for each in changes]
            title = ", ".join(" ".join(filter(None, name)) for name in names)
            moved = [
                each["old_path"] for each in changes if each["operation"] == "move" and "old_path" in each
            ]
            paths = (*moved, *(each["path"] for each in changes if "path" in each))
            yield _diff(dig_text(content, "patch", "text") or "", title, paths)
        elif block and (text := block.get("text") or embedded_text(block)):
            value = packed_in(text)
            yield (
                Section("output", readable(value), "output, from JSON") if value else Section("output", text)
            )
        elif block and block["type"] != "text":
            yield Section("block", describe_block(block), block=block)
        elif "session_id" in content:
            yield Section("output", f"See session {short_id(content['session_id'])}")
        elif not block and content["type"] != "terminal":
            yield Section("block", content["type"], block={"type": content["type"]})


def _diff(text: str, title: str, paths: tuple[str, ...]) -> Section:
    shown = with_blanks_shown(text)
    return Section("diff", shown, title if shown == text else f"{title} ({LEGEND})", paths)


def marked(sections: Iterable[Section], word: str) -> list[Section]:
    """Add a word such as `refused` to the title of each diff."""
    return [
        evolve(each, title=f"{each.title} ({word})") if each.kind == "diff" else each for each in sections
    ]


def terminal_status(terminal: Terminal) -> str:
    return "unfinished" if terminal["exit_status"] is None else "failed" if _exit(terminal) else "completed"


def terminal_facts(terminal: Terminal) -> list[str]:
    facts = [_exit(terminal), "output truncated" if terminal["truncated"] else ""]
    return [fact for fact in facts if fact]


def _exit(terminal: Terminal) -> str:
    code = dig(terminal["exit_status"], "signal") or dig(terminal["exit_status"], "exitCode")
    return f"exit {code}" if code else ""


def terminal_section(terminal: Terminal, shown_command: str) -> Section:
    command = terminal["command"] if terminal["command"] != shown_command else None
    lines = [command and f"$ {command}", terminal["output"].rstrip("\n")]
    return Section("output", "\n".join(filter(None, lines)), ", ".join(terminal_facts(terminal)))


def fenced_parts(text: str) -> list[tuple[str, str]]:
    """Split output at its code fences, into pairs of a language and text. No other Markdown is parsed."""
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
    if fence:  # An unclosed fence may be the underline of a heading, or a pointer in a traceback.
        return [("", printable(text))]
    return [(language, "\n".join(lines)) for language, lines in runs if any(map(str.strip, lines))]


def body(section: Section) -> str:
    """A section's text, without a code fence that surrounds all of it."""
    if section.kind == "output" and len(parts := fenced_parts(section.text)) == 1:
        return parts[0][1].rstrip()
    return printable(section.text).rstrip()
