"""The conversation as Markdown. Recorded text can neither load anything nor leave its quote or fence."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, assert_never

from markdown_it import MarkdownIt

from ..document import types as doc
from ..document.export import exported
from ..document.types import Document
from ..safe_text import one_line, printable
from . import facts, parts
from .entries import Checklist, Entry, Files, Job, Note, Words
from .sections import Section, body
from .story import ToldSession, ToldTurn, general_asides, in_brief, story, tally, trouble

_FOLD_LINES = 40
# Four columns wide, so that tabs stop where they did when the text was inspected.
_CHILD_LEAD = "  > "


class _Inspector(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # To see the links that a laxer renderer would make.


# Renderers differ on tables, whose cells can split a code span.
_INSPECTORS = (_Inspector("commonmark"), _Inspector("commonmark").enable("table"))


def to_markdown(data: Document, *, full: bool = False) -> str:
    """Exported data as Markdown. Long prompts, tool output and subagents' work are cut, unless `full`."""
    document = exported(data)
    blocks = [f"**Note:** {_inline(aside)}" for aside in general_asides(document)]
    for session in story(document):
        blocks += _session(session, full)
    if faults := document["diagnostics"]:
        blocks += [
            "## Diagnostics",
            _listed(f"Line {each['line'] or '?'}: {each['message']}" for each in faults),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _inline(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&#!@$]|^[-+=]|(?<=\d)[.)](?= )", r"\\\g<0>", one_line(text))


def _fenced(text: str, language: str = "text") -> str:
    code = printable(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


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


def _listed(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_inline(line)}" for line in lines)


def _session(told: ToldSession, full: bool) -> Iterator[str]:
    yield f"# {_inline(parts.session_title(told.session))}"
    yield _inline(" · ".join(facts.of_session(told.session)))
    yield from (f"**Note:** {_inline(aside)}" for aside in told.asides)
    if len(told.turns) > 1 and (changes := told.changes):
        yield "**Files changed**"
        where = {path: ", ".join(str(turn.number) for turn, _ in uses) for path, uses in changes.items()}
        yield _listed(f"{path} (turn {numbers})" for path, numbers in where.items())
    for turn in told.turns:
        yield from _turn(turn, full)


def _turn(told: ToldTurn, full: bool) -> Iterator[str]:
    yield f"## Turn {told.number}"
    yield _inline(" · ".join(told.facts))
    if prompt := told.turn["prompt"]:
        yield from ("**User**", _quoted(prompt["text"] if full else _shortened(prompt["text"])))
        yield from _blocks(parts.other_blocks(prompt["content"]), full)
    for entry in told.entries:
        yield from _entry(entry, full)
    if changes := told.changes:
        yield from ("**Files changed**", _listed(changes))
    first, _, rest = printable(parts.ending(told.turn)).partition("\n")
    yield from (first and f"**{_inline(first)}**", rest and _fenced(rest))


def _entry(entry: Entry, full: bool, *, briefly: bool = False) -> Iterator[str]:
    late = " (after the turn ended)" if entry.late else ""
    match entry:
        case Words():
            is_cut = briefly or (entry.role == "user_message" and not full)
            yield f"**{_inline(entry.speaker)}**{late}"
            yield _quoted(_shortened(entry.text) if is_cut else entry.text)
            yield from _blocks(entry.blocks, full)
        case Job():
            mark = f"{parts.STATUS_MARKS[entry.status]} " if trouble(entry) else ""
            told = " · ".join([f"{entry.title} ({entry.status})", *entry.facts, *entry.locations])
            yield f"{mark}**{entry.noun}:** {_inline(told)}{late}"
            if not briefly or trouble(entry):
                yield from _sections(entry.sections, full)
            yield _children(entry.children, full)
        case Note():
            yield from (f"*{_inline(entry.text)}*{late}", *_sections(entry.sections, full))
        case Checklist():
            steps = "\n".join(parts.plan_lines(entry.plan))
            yield from ("**Plan**", steps and _fenced(steps), _quoted(parts.plan_text(entry.plan)))
        case Files():
            yield from (_quoted(entry.caption), "\n".join(map(_file, entry.files)))
        case _:
            assert_never(entry)


def _children(entries: list[Entry], full: bool) -> str:
    if not entries:
        return ""
    blocks = [f"*Its work: {tally(entries)}{'' if full else ', in brief'}*"]
    for entry in entries if full else in_brief(entries):
        blocks += _entry(entry, full, briefly=not full)
    lines = "\n\n".join(filter(None, blocks)).split("\n")
    return "\n".join(_CHILD_LEAD + line if line else _CHILD_LEAD.rstrip() for line in lines)


def _blocks(blocks: list[doc.Block], full: bool) -> Iterator[str]:
    for block in blocks:
        yield f"Attached: {_inline(parts.describe_block(block))}"
        if text := parts.embedded_text(block):
            yield _fenced(text if full else _cut(text))


def _sections(sections: list[Section], full: bool) -> Iterator[str]:
    for section in sections:
        if full or not section.is_detail:
            text = body(section) if full else _cut(body(section))
            yield _inline(section.title or section.kind.capitalize()) + ":"
            yield text and _fenced(text, "diff" if section.kind == "diff" else "text")


def _shortened(text: str) -> str:
    head, rest = parts.split_long(printable(text), _FOLD_LINES)
    return f"{head}\n\n… {parts.how_much_more(rest)}" if rest else head


def _cut(text: str) -> str:
    lines = text.rstrip("\n").split("\n")
    if len(lines) > _FOLD_LINES:
        lines[_FOLD_LINES:] = [f"… {parts.count(len(lines) - _FOLD_LINES, 'more line')}"]
    return "\n".join(lines)


def _file(file: doc.File) -> str:
    return f"- **{_inline(file['name'])}** ({_inline(', '.join([file['uri'], *parts.file_facts(file)]))})"
