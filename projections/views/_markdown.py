"""The conversation as Markdown. Recorded text can neither load anything nor leave its quote or fence."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt

from .._export import Data
from .._safe import one_line, printable
from . import _parts as parts

_FOLD_LINES = 40
_LANGUAGES = {"input": "json", "diff": "diff"}


class _Inspector(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # To see the links that a laxer renderer would make.


# Renderers differ on tables, whose cells can split a code span.
_INSPECTORS = (_Inspector("commonmark"), _Inspector("commonmark").enable("table"))


def to_markdown(data: Data, *, full: bool = False) -> str:
    """Exported data as Markdown. Long tool output is cut unless `full`."""
    blocks = [f"**Note:** {_inline(aside)}" for aside in parts.asides(data)]
    for session in parts.shown_sessions(data):
        blocks += [
            f"# {_inline(parts.session_title(session))}",
            _inline(" · ".join(parts.session_facts(session))),
        ]
        blocks += [f"**Note:** {_inline(aside)}" for aside in parts.asides(session)]
        for number, turn in enumerate(session["turns"], 1):
            blocks += [f"## Turn {number}", *_turn(turn, full)]
    if data["diagnostics"]:
        faults = [f"- Line {each['line'] or '?'}: {_inline(each['message'])}" for each in data["diagnostics"]]
        blocks += ["## Diagnostics", "\n".join(faults)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _inline(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&#!@$]|^[-+=]|(?<=\d)[.)](?= )", r"\\\g<0>", one_line(text))


def _fenced(text: str, language: str = "text") -> str:
    body = printable(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"


def _quoted(text: str) -> str:
    """A quote bounds whatever is inside. Text with HTML, an image or an odd link is fenced instead."""
    quote = "\n".join(f"> {line}".rstrip() for line in printable(text).strip("\n").split("\n"))
    return "" if not text.strip() else quote if _is_inert(quote) else _fenced(text)


def _is_inert(markdown: str) -> bool:
    if "<" not in markdown and "[" not in markdown:
        return True
    for inspector in _INSPECTORS:
        found: dict[str, Any] = {}
        for token in (
            each for block in inspector.parse(markdown, found) for each in (block, *(block.children or ()))
        ):
            href = str(token.attrGet("href") or "").lower()
            odd_link = re.match(r"[^/?#]*:", href) and not href.startswith(
                ("http:", "https:", "mailto:", "file:")
            )
            # The parser stops looking at some depth.
            if token.type in ("html_block", "html_inline", "image") or odd_link or token.level > 15:
                return False
        if found.get("references"):
            return False
    return True


def _turn(turn: Data, full: bool) -> Iterator[str]:
    if prompt := turn["prompt"]:
        yield from ("**User**", _quoted(prompt["text"]))
        yield "\n".join(
            f"- Attached: {_inline(parts.describe_block(each))}" for each in parts.other_blocks(prompt)
        )
    for item, sections in parts.turn_parts(turn):
        kind = parts.kind_of(item)
        late = " (after the turn ended)" if item.get("late") else ""
        if kind == "tool":
            yield f"**Tool:** {_inline(parts.tool_title(item))} ({_inline(item['status'])}){late}"
            yield from _sections(sections, full)
        elif kind == "supplement":
            yield from (_quoted(item.get("caption", "")), _files(parts.generated(turn, item)))
        elif "text" in item:
            speaker = "Agent" if kind == "message" else kind.replace("_", " ").capitalize()
            yield from (f"**{speaker}**{late}", _quoted(item["text"]))
            yield "\n".join(f"- {_inline(parts.describe_block(each))}" for each in parts.loose_blocks(item))
        elif kind == "plan":
            yield from ("**Plan**", _fenced("\n".join(parts.plan_lines(item))))
        else:
            yield f"*{_inline(parts.note(item))}*"
    yield _files(parts.cards(turn))
    if ending := parts.ending(turn):
        yield f"**{_inline(ending)}**"


def _sections(sections: list[parts.Section], full: bool) -> Iterator[str]:
    has_result = any(section.kind in ("output", "diff") for section in sections)
    for section in sections:
        if section.kind == "raw output" and has_result and not full:
            continue
        lines = section.text.rstrip("\n").split("\n")
        if not full and len(lines) > _FOLD_LINES:
            lines[_FOLD_LINES:] = [f"… {parts.count(len(lines) - _FOLD_LINES, 'more line')}"]
        yield _inline(section.title or section.kind.capitalize()) + ":"
        yield _fenced("\n".join(lines), _LANGUAGES.get(section.kind, "text"))


def _files(files: list[Data]) -> str:
    facts = (", ".join([file["uri"], *parts.file_facts(file)]) for file in files)
    return "\n".join(
        f"- **{_inline(file['name'])}** ({_inline(each)})" for file, each in zip(files, facts, strict=True)
    )
