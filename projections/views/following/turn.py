"""One turn under `--follow`: which of its parts changed, and what of each is new on the screen."""

import codecs
from collections.abc import Hashable, Iterable
from typing import Any

from attrs import Factory, define

from acp_timeline.events.internals import changed
from acp_timeline.reducer import Compaction, Item, Message, Session, Terminal, ToolCall, Turn
from acp_timeline.reducer.internals import EMPTY, OPEN_STATUSES, changed_places, growth, is_over

from ...document import types as doc
from ...document.derived import Directives
from ...document.export import turn_outline
from ...document.items import item_row, supplement_item
from ...document.lazy import built
from ...redaction import settled_length
from ...safe_text import one_line
from .. import facts
from ..entries import Entry, Files, Job, Note, Surroundings, Words, entry_of, terminal_names, terminal_step
from ..names import Names
from ..text import LEADS, OUTPUT_LEAD, OUTPUT_LINES
from .pen import Heading, Pen, Stream, Where, shared_length

# So much of a running call's content is drawn, and the rest at its end. Or each chunk would redraw them all.
_RUNNING_CONTENT = 8
_ABOUT_A_TURN = """ended cut_off stop_reason error cancelled diagnostics
    started_at duration cost agent agent_version model""".split()


@define(eq=False)
class _Shown:
    """What of one thing is on the screen."""

    heading: str = ""
    lines: list[str] = Factory(list)


@define(eq=False)
class _Output:
    """A terminal's. Its bytes may be cut inside a character."""

    stream: Stream
    decoder: codecs.IncrementalDecoder = Factory(lambda: codecs.getincrementaldecoder("utf-8")("replace"))


class TurnFollower:
    def __init__(self, pen: Pen) -> None:
        self._pen, self._view = pen, pen.view
        self._old = self._turn = Turn("")
        self._around, self._where, self._final = Surroundings(Names()), Where(), False
        self._shown: dict[Hashable, _Shown] = {}
        self._streams: dict[int, Stream] = {}
        self._voices: dict[tuple[str, str | None], Stream] = {}
        self._outputs: dict[str, _Output] = {}
        self._changed: dict[str, None] = {}
        # By the call that each stream works for: the place of its last item, and its messages that may go on.
        self._last: dict[str | None, int] = {}
        self._growing: dict[str | None, set[int]] = {}

    def show(
        self, turn: Turn, number: int, session: Session, names: Names, where: Where, final: bool
    ) -> None:
        self._old, self._turn, self._final = self._turn, turn, final
        self._directives, self._around.names = Directives.of(session), names
        before = session.turns[number - 2] if number > 1 else None
        self._where = where.under(Heading(turn.id, lambda: ["", self._rule(number, before)]))
        if where.is_childs and number == 1:
            self._where = where
        old, outline = self._old, turn_outline(turn, number, self._directives)
        if turn.prompt is not old.prompt or not old.items:
            self._prompt(outline["prompt"])
        files = outline["attachments"]
        if new_files := not files.same((old,), (turn,)):
            self._around.files = self._pen.masked(built(files))
        self._items(session)
        for place in self._places(old.terminals, turn.terminals):
            self._terminal(
                old.terminals[place] if place < len(old.terminals) else None, turn.terminals[place]
            )
        if new_files:
            self._files()
        if final or _end_of(turn) != _end_of(old):
            self._end(before)

    def _rule(self, number: int, before: Turn | None) -> str:
        return self._view.rule(
            number, facts.start(self._about(self._turn), self._about(before) if before else None)
        )

    def _about(self, turn: Turn) -> doc.Turn:
        outline = turn_outline(turn, 0, self._directives)
        about: doc.Turn = self._pen.masked({key: built(outline[key]) for key in _ABOUT_A_TURN})
        return about

    def _places(self, old: Any, new: Any) -> Iterable[int]:
        return range(len(new)) if self._final else changed_places(old, new)

    def _prompt(self, part: Any) -> None:
        turn = self._turn
        if turn.prompt:
            prompt: doc.Prompt = built(part)
            if self._pen.redactor and turn.prompt.streamed and not (turn.items or turn.ended or self._final):
                prompt["text"] = _settled(prompt["text"])
            self._print("prompt", self._where, "", self._view.prompt(self._pen.masked(prompt)))

    def _items(self, session: Session) -> None:
        old, items = self._old.items, self._turn.items
        places = self._places(old, items)
        drawn = {place: self._document(place) for place in places if not isinstance(items[place], Message)}
        for each in drawn.values():
            self._around.add(each)
        speaking = {items[place].parent_tool_call_id for place in places if place not in drawn}
        for place in places:
            item, before = items[place], old[place] if place < len(old) else None
            parent = item.parent_tool_call_id
            self._last[parent] = max(place, self._last.get(parent, 0))
            if before is None:
                self._release(parent, session)
            if isinstance(item, Message):
                self._message(place, before, item)
            if isinstance(item, ToolCall) and _returns(before, item) and item.tool_call_id not in speaking:
                self._release(item.tool_call_id, session, returned=True)
            if place in drawn and (entry := entry_of(drawn[place], self._around)):
                self._entry(place, self._where_of(item), entry)
        for parent in list(self._growing) if self._final or self._turn.ended else [None]:
            self._release(parent, session)

    def _row(self, turn: Turn, place: int) -> Any:
        return built(item_row(turn.items, place, turn.replayed, self._directives))

    def _document(self, place: int) -> doc.Item:
        """An item that is no message, less what of it may still grow into a secret."""
        item, turn = self._turn.items[place], self._turn
        if (
            isinstance(item, ToolCall)
            and item.status in OPEN_STATUSES
            and not (self._final or self._pen.full)
        ):
            item = changed(item, content=item.content[:_RUNNING_CONTENT])
        data = built(item_row([item], 0, turn.replayed, self._directives))
        if self._pen.redactor and not self._final:
            if isinstance(item, ToolCall) and item.status in (*OPEN_STATUSES, "unfinished"):
                data |= {"raw_input": None, "raw_output": None, "content": _settled_content(data["content"])}
                data["title"] = item.title and self._pen.redactor.text(data["title"], may_go_on=True)
            elif isinstance(item, Compaction) and item.status in (None, *OPEN_STATUSES):
                data["summary"] = []
        if isinstance(item, ToolCall) and not self._pen.full and self._has_terminal(data):
            data["raw_output"] = None
        masked: doc.Item = self._pen.masked(data)
        return masked

    def _has_terminal(self, tool: doc.Tool) -> bool:
        *named, own = terminal_names(tool)
        return bool(named) or own in self._outputs

    def _where_of(self, item: Item) -> Where:
        parent = item.parent_tool_call_id
        if parent is None:
            return self._where
        call = self._around.tools.get(parent)
        title = (call and (call["title"] or call["name"])) or self._pen.masked(parent)
        heading = Heading(parent, lambda: [self._view.paint(f"    ┏ {one_line(title, 200)}", "dim")])
        return self._where.under(heading, is_childs=True)

    def _entry(self, key: Hashable, where: Where, entry: Entry) -> None:
        if entry.late:
            self._print((key, "late"), where, self._view.late(), ())
        if isinstance(entry, Job):
            self._changed |= dict.fromkeys(entry.changed)
        if isinstance(entry, Job | Note):
            self._print(key, where, self._view.heading(entry), self._view.inside(entry))
        else:
            entry.late = False
            self._print(key, where, "\n".join(self._view.entry(entry)), ())

    def _print(self, key: Hashable, where: Where, heading: str, body: Iterable[str]) -> None:
        """The heading if it changed, and the lines from the first that did."""
        shown, lines = self._shown.setdefault(key, _Shown()), list(body)
        new = lines[shared_length(lines, shown.lines) :]
        if heading and (heading != shown.heading or (new and self._pen.last is not shown)):
            self._pen.lines(where, shown, heading.split("\n"))
        self._pen.lines(where, shown, new)
        shown.heading, shown.lines = heading, lines

    def _message(self, place: int, before: Item | None, message: Message) -> None:
        stream, where = self._streams.get(place), self._where_of(message)
        added, blocks = None, []
        if stream and isinstance(before, Message) and self._only_grew(before, message):
            added = growth(before.tail, message.tail)
        if stream is None or added is None:
            row = self._row(self._turn, place)
            if "route" in row:
                row["route"] = self._pen.masked(row["route"])
            words = entry_of(row, self._around)
            if not isinstance(words, Words):
                return
            earlier = self._row(self._old, place)["text"] if stream else ""
            stream = self._streams.setdefault(place, Stream(self._pen, *LEADS[words.role]))
            voice = (message.role, message.parent_tool_call_id)
            if before is None and voice in self._voices:
                stream.go_on_from(self._voices[voice])
            self._voices[voice] = stream
            if not words.text.startswith(earlier):
                stream.restart()
            added, blocks = words.text.removeprefix(earlier), self._pen.masked(words.blocks)
            self._print((place, "late"), where, self._view.late() if words.late else "", ())
            self._print((place, "route"), where, "", self._view.route(words))
        stream.write(where, stream.take(added, is_whole=False))
        self._growing.setdefault(message.parent_tool_call_id, set()).add(place)
        if blocks:
            self._print(place, where, "", self._view.blocks(blocks, "  "))

    def _only_grew(self, old: Message, new: Message) -> bool:
        is_plain = old.tail_extra is None and new.tail_extra is None and not self._directives.may_hide(new)
        return is_plain and old.blocks is new.blocks

    def _release(self, parent: str | None, session: Session, *, returned: bool = False) -> None:
        """Shows the held ends of a stream's messages that are over."""
        turn, growing = self._turn, self._growing.get(parent, set())
        for place in sorted(growing):
            message: Any = turn.items[place]
            stream = self._streams[place]
            # A message with an id may go on after another message, but not after a call.
            is_passed = place < self._last[parent] and (
                message.message_id is None or is_over(session, turn, place)
            )
            # A subagent may work on after its turn, and nothing says when a late message is over.
            is_own = not message.late and parent is None
            has_ended = turn.ended and (is_own or stream.ends_a_sentence)
            if is_passed or has_ended or returned or self._final:
                stream.write(self._where_of(message), stream.take("", is_whole=True))
                growing.remove(place)
        if not growing:
            self._growing.pop(parent, None)

    def _terminal(self, old: Terminal | None, terminal: Terminal) -> None:
        name = terminal.terminal_id
        if name not in self._outputs:
            limit = None if self._pen.full else OUTPUT_LINES
            self._outputs[name] = _Output(Stream(self._pen, OUTPUT_LEAD, "dim", limit))
        output, is_whole = self._outputs[name], self._final or terminal.released
        if (added := growth(old.raw if old else "", terminal.raw)) is None:
            added = str(terminal.raw)
            output.stream.restart()
            output.decoder.reset()
        is_whole = is_whole or terminal.exit_status is not None
        text = output.stream.take(output.decoder.decode(added.encode("latin-1"), is_whole), is_whole=is_whole)
        bare = changed(self._turn, terminals=EMPTY.append(changed(terminal, raw="")))
        (data,) = self._pen.masked(built(turn_outline(bare, 0, self._directives)["terminals"]))
        step = terminal_step(data)
        step.status = "in_progress" if step.status == "unfinished" and not is_whole else step.status
        is_interrupted = self._pen.last is not output.stream and not output.stream.left_out
        if text.strip() and is_interrupted:
            self._shown.pop(("terminal", name), None)
        self._entry(("terminal", name), self._where, step)
        output.stream.write(self._where, text)
        if is_whole and (number := output.stream.left_out):
            # A command that fails says why at its end.
            last = list(output.stream.last_lines) if step.status == "failed" else []
            more = [self._view.more(number - len(last), OUTPUT_LEAD)] if number > len(last) else []
            lines = [self._view.paint(OUTPUT_LEAD + line, "dim") for line in last]
            self._print(("more", name), self._where, "", [*more, *lines])

    def _files(self) -> None:
        for supplement in self._turn.supplements:
            item = self._pen.masked(built(supplement_item(supplement)))
            if entry := entry_of(item, self._around):
                self._entry(supplement.id, self._where, entry)
        for file in self._around.files:
            if not file["inline"]:
                self._entry(("file", file["uri"]), self._where, Files([file]))

    def _end(self, before: Turn | None) -> None:
        turn, is_over = self._about(self._turn), self._turn.ended or self._final
        if is_over:
            self._print("changed", self._where, "", self._view.changed(self._changed))
        else:
            turn["ended"] = True  # That it is unfinished is news only when nothing more can come.
        self._print("ending", self._where, "", self._view.ending(turn))
        if is_over and (known := facts.outcome(turn, self._about(before) if before else None)):
            self._print(
                "facts", self._where, self._view.paint(f"  ({one_line(' · '.join(known))})", "dim"), ()
            )


def _end_of(turn: Turn) -> tuple[object, ...]:
    return (
        turn.ended,
        turn.stop_reason,
        turn.error,
        turn.cancelled,
        turn.diagnostics,
        turn.ended and turn.cost,
    )


def _returns(before: Item | None, call: ToolCall) -> bool:
    """Whether the call has just ended, and with it any subagent that it waited for."""
    was_open = isinstance(before, ToolCall) and before.status in OPEN_STATUSES
    return was_open and call.status in ("completed", "failed")


def _settled(text: str) -> str:
    return text[: settled_length(text)]


def _settled_content(content: list[doc.ToolContent]) -> list[doc.ToolContent]:
    """Of a running call, the lines of text that are safe, and what holds no text."""
    text = "".join(each["content"].get("text", "") for each in content if "content" in each)
    kept = [each for each in content if each["type"] in ("terminal", "session")]
    return [{"type": "content", "content": {"type": "text", "text": _settled(text)}}, *kept]
