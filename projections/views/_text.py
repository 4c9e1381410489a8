"""The conversation for a terminal."""

from collections.abc import Iterator

from rich.color import ColorSystem
from rich.style import Style

from .._export import Data
from .._safe import one_line, printable
from . import _parts as parts

_PROMPT_LINES, _DIFF_LINES, _OUTPUT_LINES = 30, 30, 6
_FOLD_WIDTH = 200
_STATUS_STYLES = {"completed": "green", "failed": "red", "cancelled": "yellow", "unfinished": "yellow"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_LEADS = {
    "thought": ("  ┊ ", "dim italic"),
    "user_message": ("  › ", "bold"),
    "session_message": ("  ⇄ ", ""),
}


def to_text(data: Data, *, colour: bool = False, full: bool = False) -> str:
    """Exported data as text. Tool output is folded, and input left out, unless `full`."""
    view = TextView(colour=colour, full=full)
    lines = [view.aside(aside) for aside in parts.asides(data)]
    for session in parts.shown_sessions(data):
        lines += ["", *view.heading(session)]
        for number, turn in enumerate(session["turns"], 1):
            lines += [line for _, piece in view.pieces(turn, number) for line in piece]
    return "\n".join(lines).strip("\n") + "\n"


class TextView:
    def __init__(self, *, colour: bool, full: bool) -> None:
        self._colours = ColorSystem.STANDARD if colour else None
        self._full = full

    def paint(self, text: str, style: str) -> str:
        return (
            Style.parse(style).render(text, color_system=self._colours) if self._colours and style else text
        )

    def aside(self, text: str) -> str:
        return self.paint(f"! {one_line(text)}", "yellow")

    def heading(self, session: Data) -> list[str]:
        facts = self.paint(one_line(" · ".join(parts.session_facts(session))), "dim")
        title = self.paint(one_line(parts.session_title(session), 100), "bold underline")
        return [title, facts, *map(self.aside, parts.asides(session))]

    def pieces(self, turn: Data, number: int) -> Iterator[tuple[str, list[str]]]:
        """A turn's lines in named groups, so that a follower can print only the groups that changed."""
        prompt = turn["prompt"]
        lines = ["", self.paint(f"── {number} " + "─" * 40, "dim")]
        if prompt:
            lines += self._folded(self._lines(prompt["text"], "> ", "bold"), _PROMPT_LINES, "> ")
            lines += [
                self.paint(f"> + {one_line(parts.describe_block(each))}", "cyan")
                for each in parts.other_blocks(prompt)
            ]
        yield "prompt", lines
        for place, (item, sections) in enumerate(parts.turn_parts(turn)):
            yield f"item {item.get('terminal_id', place)}", list(self._item(turn, item, sections))
        yield "files", [line for file in parts.cards(turn) for line in self._file(file)]
        doubts = [f"line {each['line']}: {each['message']}" for each in turn["diagnostics"]]
        yield "doubts", [f"  {self.aside(doubt)}" for doubt in doubts]
        if ending := parts.ending(turn):
            yield "ending", [self.paint(f"  ■ {one_line(ending)}", "red" if turn["error"] else "yellow")]

    def _lines(self, text: str, lead: str, style: str = "") -> list[str]:
        body = printable(text).strip("\n")
        return (
            [self.paint((lead + line).rstrip(), style) for line in body.split("\n")] if body.strip() else []
        )

    def _item(self, turn: Data, item: Data, sections: list[parts.Section]) -> Iterator[str]:
        kind = parts.kind_of(item)
        if item.get("late"):
            yield self.paint("  (after the turn ended)", "dim")
        if kind == "tool":
            yield from self._tool(item, sections)
        elif kind == "supplement":
            yield from self._lines(item.get("caption", ""), "  ")
            yield from (line for file in parts.generated(turn, item) for line in self._file(file))
        elif "text" in item:
            yield from self._lines(item["text"], *_LEADS.get(kind, ("  ", "")))
            yield from (
                self.paint(f"  + {one_line(parts.describe_block(b))}", "cyan")
                for b in parts.loose_blocks(item)
            )
        elif kind == "plan":
            yield self.paint("  Plan", "magenta")
            yield from (f"    {one_line(line)}" for line in parts.plan_lines(item))
        else:
            yield self.paint(
                f"  ◆ {one_line(parts.note(item), None if self._full else _FOLD_WIDTH)}", "magenta"
            )

    def _tool(self, tool: Data, sections: list[parts.Section]) -> Iterator[str]:
        status = tool["status"]
        mark = self.paint(parts.STATUS_MARKS.get(status, "…"), _STATUS_STYLES.get(status, ""))
        facts = ", ".join(filter(None, (one_line(status), parts.seconds(tool["duration"]))))
        title = one_line(parts.tool_title(tool), None if self._full else _FOLD_WIDTH)
        yield f"  {mark} {self.paint(title, 'bold')} {self.paint(f'({facts})', 'dim')}"
        if not self._full:
            results = [section for section in sections if section.kind != "input"]
            sections = [section for section in results if section.kind != "raw output"] or results
        for section in sections:
            if heading := section.title or (section.kind if self._full and section.kind != "block" else ""):
                yield self.paint(f"    {one_line(heading)}", "dim underline")
            lines = printable(section.text).rstrip().split("\n") if section.text.strip() else []
            drawn = [self._output_line(line, section.kind == "diff") for line in lines]
            yield from self._folded(drawn, _DIFF_LINES if section.kind == "diff" else _OUTPUT_LINES, "    │ ")

    def _output_line(self, line: str, is_diff: bool) -> str:
        cut = line if self._full or len(line) <= _FOLD_WIDTH else line[:_FOLD_WIDTH] + "…"
        return self.paint(f"    │ {cut}".rstrip(), _DIFF_STYLES.get(line[:1], "") if is_diff else "dim")

    def _folded(self, lines: list[str], limit: int, lead: str) -> list[str]:
        if self._full or len(lines) <= limit + 1:
            return lines
        return [
            *lines[:limit],
            self.paint(f"{lead}… {len(lines) - limit} more lines (--full shows all)", "dim"),
        ]

    def _file(self, file: Data) -> Iterator[str]:
        facts = self.paint(f"({one_line(', '.join(parts.file_facts(file)))})", "dim")
        yield f"  ▣ {self.paint(one_line(file['name']), 'bold cyan')} {facts}"
        yield self.paint(f"    {one_line(file['uri'], 300)}", "dim")
