"""The conversation as Markdown. Recorded text cannot load anything or break out of its quote or fence."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, assert_never

from markdown_it import MarkdownIt

from ..document import types as doc
from ..document.export import exported
from ..document.types import Document
from ..safe_text import one_line, printable
from . import facts, phrases
from .conversation import SessionView, TurnView, conversation, general_asides
from .entries import Checklist, Entry, Files, Job, Note, Words
from .sections import Section, body
from .summaries import in_brief, tally, trouble

_FOLD_LINES, _PROMPT_WIDTH = 40, 200
# Four columns wide, so that tab stops are the same as when `_is_inert` parsed the text.
_CHILD_LEAD = "  > "


class _Inspector(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # Find every link that a more permissive renderer would make.


# Renderers differ on tables, whose cells can split a code span.
_INSPECTORS = (_Inspector("commonmark"), _Inspector("commonmark").enable("table"))


def to_markdown(data: Document, *, full: bool = False) -> str:
    """Exported data as Markdown. Long prompts, tool output and subagents' work are cut, unless `full`."""
    document = exported(data)
    blocks = [f"**Note:** {_inline(aside)}" for aside in general_asides(document)]
    for session in conversation(document):
        blocks += _session(session, full)
    if faults := document["diagnostics"]:
        blocks += [
            "## Diagnostics",
            _listed(map(phrases.diagnostic_text, faults)),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _inline(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&#!@$]|^[-+=]|(?<=\d)[.)](?= )", r"\\\g<0>", one_line(text))


def _fenced(text: str, language: str = "text") -> str:
    code = printable(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def _quoted(text: str) -> str:
    """Put the text in a block quote, which closes any Markdown that the text leaves open.

    Use a code fence instead if it has HTML, images, link definitions or links with unusual schemes.
    """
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
            # The parser ignores text that is nested too deeply, so that could hide anything.
            if token.type in ("html_block", "html_inline", "image") or odd_link or token.level > 15:
                return False
        if found.get("references"):
            return False
    return True


def _listed(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_inline(line)}" for line in lines)


def _session(view: SessionView, full: bool) -> Iterator[str]:
    yield f"# {_inline(phrases.session_title(view.session))}"
    yield _inline(" · ".join(facts.of_session(view.session)))
    yield from (f"**Note:** {_inline(aside)}" for aside in view.asides)
    if len(view.turns) > 1 and (changes := view.changes):
        yield "**Files changed**"
        where = {path: ", ".join(str(turn.number) for turn, _ in uses) for path, uses in changes.items()}
        yield _listed(f"{path} (turn {numbers})" for path, numbers in where.items())
    for turn in view.turns:
        yield from _turn(turn, full)


def _turn(view: TurnView, full: bool) -> Iterator[str]:
    yield f"## Turn {view.number}"
    yield _inline(" · ".join(view.facts))
    reason = phrases.why_folded(view.turn)
    yield reason and f"**{reason}**"
    if reason and not full:
        yield from (
            _quoted(phrases.prompt_line(view.turn, _PROMPT_WIDTH)),
            f"*Folded: {tally(view.entries)}*",
        )
    else:
        if prompt := view.turn["prompt"]:
            yield from ("**User**", _quoted(prompt["text"] if full else _shortened(prompt["text"])))
            yield from _blocks(phrases.other_blocks(prompt["content"]), full)
        for entry in view.entries:
            yield from _entry(entry, full)
    if changes := view.changes:
        yield from ("**Files changed**", _listed(changes))
    first, _, rest = printable(phrases.ending(view.turn)).partition("\n")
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
            mark = f"{phrases.STATUS_MARKS[entry.status]} " if trouble(entry) else ""
            heading = " · ".join([f"{entry.title} ({entry.status})", *entry.facts, *entry.locations])
            yield f"{mark}**{entry.noun}:** {_inline(heading)}{late}"
            yield entry.command and _fenced(entry.command if full else _cut(entry.command), "sh")
            if not briefly or trouble(entry):
                yield from _sections(entry.sections, full)
            yield _children(entry.children, full)
        case Note():
            yield from (f"*{_inline(entry.text)}*{late}", *_sections(entry.sections, full))
        case Checklist():
            steps = "\n".join(phrases.plan_lines(entry.plan))
            yield from ("**Plan**", steps and _fenced(steps), _quoted(phrases.plan_text(entry.plan)))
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
        yield f"Attached: {_inline(phrases.describe_block(block))}"
        if text := phrases.embedded_text(block):
            yield _fenced(text if full else _cut(text))


def _sections(sections: list[Section], full: bool) -> Iterator[str]:
    for section in sections:
        if full or not section.is_detail:
            text = body(section) if full else _cut(body(section))
            yield _inline(section.title or section.kind.capitalize()) + ":"
            yield text and _fenced(text, "diff" if section.kind == "diff" else "text")


def _shortened(text: str) -> str:
    head, rest = phrases.split_long(printable(text), _FOLD_LINES)
    return f"{head}\n\n… {phrases.how_much_more(rest)}" if rest else head


def _cut(text: str) -> str:
    lines = text.rstrip("\n").split("\n")
    if len(lines) > _FOLD_LINES:
        lines[_FOLD_LINES:] = [f"… {phrases.count(len(lines) - _FOLD_LINES, 'more line')}"]
    return "\n".join(lines)


def _file(file: doc.File) -> str:
    return f"- **{_inline(file['name'])}** ({_inline(', '.join([file['uri'], *phrases.file_facts(file)]))})"
