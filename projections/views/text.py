"""The conversation for a terminal."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from rich.color import ColorSystem
from rich.style import Style

from ..document import types as doc
from ..document.export import exported
from ..document.types import Document
from ..safe_text import one_line, printable
from . import facts, phrases
from .conversation import SessionView, TurnView, conversation, general_asides
from .entries import Checklist, Entry, Files, Job, Note, Words
from .sections import Section, body
from .summaries import in_brief, tally, trouble

_PROMPT_LINES, _DIFF_LINES, _OUTPUT_LINES, _LISTED = 30, 30, 6, 10
_COMMAND_LINES = 10
_FOLD_WIDTH, _RULE_WIDTH = 200, 45
_STATUS_STYLES = {
    "completed": "green",
    "failed": "red",
    "refused": "red",
    "cancelled": "yellow",
    "unfinished": "yellow",
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "\\": "cyan"}
_LEADS = {
    "message": ("  ", ""),
    "thought": ("  ┊ ", "dim italic"),
    "user_message": ("  > ", "bold"),
    "session_message": ("  ⇄ ", ""),
}
_OUTPUT_LEAD, CHILD_LEAD = "    │ ", "    ┃"


def to_text(data: Document, *, colour: bool = False, full: bool = False) -> str:
    """Draw exported data as text. Unless `full`, long parts are folded and the input of calls is left out."""
    document, view = exported(data), TextView(colour=colour, full=full)
    lines = [view.aside(aside) for aside in general_asides(document)]
    for session in conversation(document):
        lines += ["", *view.session(session)]
    return "\n".join(lines).strip("\n") + "\n"


class TextView:
    """Turns each part of a conversation into lines. `to_text` and `--follow` both use it."""

    def __init__(self, *, colour: bool, full: bool) -> None:
        self._colours = ColorSystem.STANDARD if colour else None
        self._full = full

    def paint(self, text: str, style: str) -> str:
        return (
            Style.parse(style).render(text, color_system=self._colours) if self._colours and style else text
        )

    def aside(self, text: str) -> str:
        return self.paint(f"! {one_line(text)}", "yellow")

    def title(self, text: str) -> str:
        return self.paint(self._short(text), "bold underline")

    def rule(self, number: int, known: list[str]) -> str:
        heading = f" {one_line(' · '.join(known))} " if known else ""
        return self.paint(f"── {number} ──{heading}".ljust(_RULE_WIDTH, "─").rstrip(), "dim")

    def session(self, shown: SessionView) -> Iterator[str]:
        yield self.title(phrases.session_title(shown.session))
        yield self.paint(one_line(" · ".join(facts.of_session(shown.session))), "dim")
        yield from map(self.aside, shown.asides)
        yield from self.changed(shown.changes if len(shown.turns) > 1 else (), "")
        for turn in shown.turns:
            yield from self._turn(turn)

    def _turn(self, shown: TurnView) -> Iterator[str]:
        yield from ("", self.rule(shown.number, shown.facts), *self.set_aside(shown))
        if not self.folds(shown.turn):
            yield from self.prompt(shown.turn["prompt"])
            for entry in shown.entries:
                yield from self.entry(entry)
        yield from self.changed(shown.changes)
        yield from self.ending(shown.turn)

    def folds(self, turn: doc.Turn) -> bool:
        return bool(phrases.set_aside(turn)) and not self._full

    def set_aside(self, view: TurnView) -> Iterator[str]:
        """Why a turn is not part of the conversation, and a summary if it is folded."""
        if reason := phrases.why_folded(view.turn):
            yield self.paint(f"↩ {reason}", "yellow")
        if self.folds(view.turn):
            yield self.paint(f"> {phrases.prompt_line(view.turn, _FOLD_WIDTH)}", "dim")
            yield self.paint(f"  … {tally(view.entries)} (--full shows all)", "dim")

    def prompt(self, prompt: doc.Prompt | None) -> Iterator[str]:
        if prompt:
            yield from self._prose(prompt["text"], "> ", "bold")
            yield from self._blocks(phrases.other_blocks(prompt["content"]), "> ")

    def changed(self, paths: Iterable[str], lead: str = "  ") -> list[str]:
        lines = [self.paint(f"{lead}± {one_line(path)}", "cyan") for path in paths]
        return self._folded(lines, _LISTED, lead)

    def ending(self, turn: doc.Turn) -> Iterator[str]:
        yield from (f"  {self.aside(phrases.diagnostic_text(each))}" for each in turn["diagnostics"])
        first, _, rest = printable(phrases.ending(turn)).partition("\n")
        style = "red" if "failed" in phrases.ending_troubles(turn) else "yellow"
        yield from (*self._lines(first, "  ■ ", style), *self._lines(rest, "    ", style))

    def entry(self, entry: Entry) -> Iterator[str]:
        if entry.late:
            yield self.paint("  (after the turn ended)", "dim")
        match entry:
            case Words():
                draw = self._prose if entry.role == "user_message" else self._lines
                yield from (*self._route(entry), *draw(entry.text, *_LEADS[entry.role]))
                yield from self._blocks(entry.blocks, "  ")
            case Job():
                yield from (self.heading(entry), *self._inside(entry), *self._children(entry))
            case Note():
                yield from (self.heading(entry), *self._inside(entry))
            case Checklist():
                yield self.paint("  Plan", "magenta")
                yield from (f"    {one_line(line)}" for line in phrases.plan_lines(entry.plan))
                yield from self._lines(phrases.plan_text(entry.plan), "    ")
            case Files():
                yield from self._lines(entry.caption, "  ")
                yield from (line for file in entry.files for line in self._file(file))
            case _:
                assert_never(entry)

    def _route(self, words: Words) -> list[str]:
        return [self.paint(f"  ⇄ {one_line(words.route)}:", "dim")] if words.route else []

    def heading(self, entry: Job | Note) -> str:
        if isinstance(entry, Note):
            mark, style = phrases.STATUS_MARKS.get(entry.trouble, "◆"), _STATUS_STYLES.get(entry.trouble)
            return self.paint(f"  {mark} {self._short(entry.text)}", style or "magenta")
        mark = self.paint(phrases.STATUS_MARKS.get(entry.status, "…"), _STATUS_STYLES.get(entry.status, ""))
        outcome = ", ".join(filter(None, (entry.status, phrases.seconds(entry.duration))))
        facts = one_line(" · ".join([f"({outcome})", *entry.facts]))
        return f"  {mark} {self.paint(self._short(entry.heading), 'bold')} {self.paint(facts, 'dim')}"

    def command(self, job: Job) -> list[str]:
        lines = [self._cut(line) for line in printable(job.command).strip().splitlines()]
        marked = [f"    {' ' if place else '$'} {line}".rstrip() for place, line in enumerate(lines)]
        return self._folded(marked, _COMMAND_LINES, "      ")

    def _inside(self, entry: Job | Note) -> Iterator[str]:
        sections = entry.sections
        if isinstance(entry, Job):
            yield from self.command(entry)
            named = {entry.title, *(path for section in sections for path in section.paths)}
            places = [each for each in entry.locations if not any(each in name for name in named)]
            lines = [self.paint(f"    at {self._short(each)}", "dim") for each in places]
            yield from self._folded(lines, 2, "    ")
        for section in sections:
            if self._full or not (section.is_detail or section.kind == "input"):
                yield from self._section(section)

    def _section(self, section: Section) -> Iterator[str]:
        if heading := section.title or (section.kind if self._full and section.kind != "block" else ""):
            yield "    " + self.paint(one_line(heading), "dim underline")
        lines = text.split("\n") if (text := body(section)) else []
        limit = _DIFF_LINES if section.kind == "diff" else _OUTPUT_LINES
        yield from self._folded([self._output_line(line, section) for line in lines], limit, _OUTPUT_LEAD)

    def _output_line(self, line: str, section: Section) -> str:
        styles = {"diff": _DIFF_STYLES.get(line[:1], ""), "error": "red"}
        return self.paint((_OUTPUT_LEAD + self._cut(line)).rstrip(), styles.get(section.kind, "dim"))

    def _children(self, step: Job) -> Iterator[str]:
        if not step.children:
            return
        yield self.paint(f"    ┏ {tally(step.children)}{'' if self._full else ' (--full shows all)'}", "dim")
        draw = self.entry if self._full else self._briefly
        for child in step.children if self._full else in_brief(step.children):
            yield from ((self.paint(CHILD_LEAD, "dim") + line).rstrip() for line in draw(child))

    def _briefly(self, entry: Entry) -> Iterable[str]:
        if isinstance(entry, Job):
            summary = [*self.command(entry), *self.changed(entry.changed, "    ")]
            inside = self._inside(entry) if trouble(entry) else summary
            return [self.heading(entry), *inside, *self._children(entry)]
        if isinstance(entry, Words):
            lines = [self._short(line) for line in printable(entry.text).split("\n") if line.strip()]
            return [*self._route(entry), *self._folded([f"  {line}" for line in lines], _OUTPUT_LINES, "  ")]
        return self.entry(entry)

    def _blocks(self, blocks: list[doc.Block], lead: str) -> Iterator[str]:
        for block in blocks:
            yield self.paint(f"{lead}+ {one_line(phrases.describe_block(block))}", "cyan")
            if text := phrases.embedded_text(block):
                yield from self._section(Section("block", text))

    def _file(self, file: doc.File) -> Iterator[str]:
        facts = self.paint(f"({one_line(', '.join(phrases.file_facts(file)))})", "dim")
        yield f"  ▣ {self.paint(one_line(file['name']), 'bold cyan')} {facts}"
        yield self.paint(f"    {one_line(file['uri'], None if self._full else 300)}", "dim")

    def _cut(self, line: str) -> str:
        return line if self._full or len(line) <= _FOLD_WIDTH else line[:_FOLD_WIDTH] + "…"

    def _short(self, text: str) -> str:
        return one_line(text, None if self._full else _FOLD_WIDTH)

    def _lines(self, text: str, lead: str, style: str = "") -> list[str]:
        lines = printable(text).strip("\n")
        return (
            [self.paint((lead + line).rstrip(), style) for line in lines.split("\n")] if lines.strip() else []
        )

    def _prose(self, text: str, lead: str, style: str) -> list[str]:
        """Fold what the user wrote, since it may have whole files pasted in."""
        head, rest = (text, "") if self._full else phrases.split_long(printable(text), _PROMPT_LINES)
        more = (
            [self.paint(f"{lead}… {phrases.how_much_more(rest)} (--full shows all)", "dim")] if rest else []
        )
        return [*self._lines(head, lead, style), *more]

    def _folded(self, lines: list[str], limit: int, lead: str) -> list[str]:
        if self._full or len(lines) <= limit + 1:
            return lines
        return [*lines[:limit], self._more(len(lines) - limit, lead)]

    def _more(self, number: int, lead: str) -> str:
        return self.paint(f"{lead}… {phrases.count(number, 'more line')} (--full shows all)", "dim")
