"""Completes a cut-off turn with the rest of it from a reload. The turn keeps its id and its items."""

from typing import cast

from acp_timeline.events import Block, Event, TextBlock
from acp_timeline.events.copying import changed

from .. import spending
from ..containers.vector import EMPTY, appended, vector
from ..cursors import Key
from ..items import OPEN_STATUSES, Compaction, Item, Message, Plan, Subagent, Task, ToolCall, is_blank
from ..messages import filled, message_key
from ..placing import add_item, note_place, put_item
from ..state import Session, Turn
from ..turns import change_turn, end_turn, settle
from .evidence import input_of, letters, marks_of, unknown_calls

_UNDECIDED = (*OPEN_STATUSES, "unfinished")


def completed(session: Session, place: int, parts: list[Turn]) -> Session:
    """Complete the turn at `place`. `parts` are the resent turns that matched it."""
    old = session.turns[place]
    if old.replayed and not old.cut_off and len(parts) == 1 and not _has_gone_on(old, parts[0]):
        return session
    work = _Completion(change_turn(session, place, ended=False), place)
    for part in parts:
        if part is not parts[0] and part.prompt:  # A reload sends steering as a prompt.
            work.add(filled(Message("user", line=part.line), part.prompt.content))
        for item in part.items:
            work.add(item)
    session, last = work.session, parts[-1]
    turn, known = session.turns[place], {each.terminal_id for each in old.terminals}
    for terminal in (each for part in parts for each in part.terminals if each.terminal_id not in known):
        turn = changed(
            turn, terminals=appended(turn.terminals, changed(terminal, id=f"t{len(turn.terminals)}"))
        )
    if last.stop_reason:
        turn = changed(
            turn,
            stop_reason=last.stop_reason,
            error=last.error,
            usage=last.usage,
            counting=last.counting,
            cut_off=False,
        )
        return end_turn(spending.note_unseen_end(session, turn), place, changed(turn, ended=True))
    turn = settle(session, changed(turn, ended=True)) if old.ended else turn
    # If the reload adds nothing, the turn stays the same object.
    return changed(session, turns=session.turns.set(place, old if turn == old else turn))


def _has_gone_on(old: Turn, resent: Turn) -> bool:
    """Whether a turn that was still running at an earlier reload has made progress since."""
    before, now = marks_of(old), marks_of(resent)
    return (
        bool(unknown_calls(before, now))
        or (now.reply != before.reply and now.reply.startswith(before.reply))
        or any(item.status in _UNDECIDED for item in old.items if isinstance(item, ToolCall))
        or any(isinstance(item, Subagent | Task) for item in resent.items)
    )


class _Completion:
    def __init__(self, session: Session, place: int) -> None:
        self.session, self._place = session, place
        items = session.turns[place].items
        self._places = {key: index for index, item in enumerate(items) if (key := _key(item))}
        # By title, the existing calls that the reload has not named yet. It may give them other ids.
        self._unnamed: dict[str | None, list[int]] = {}
        # For each speaker: the index of their last message, all of their text, and how much of it was resent.
        self._last: dict[object, int] = {}
        self._blanks: dict[Key, int] = {}
        pieces: dict[object, list[str]] = {}
        for index, item in enumerate(items):
            if isinstance(item, Message) and is_blank(item):
                self._blanks[message_key(item)] = index
            elif isinstance(item, Message):
                self._last[_speaker(item)] = index
                pieces.setdefault(_speaker(item), []).append(letters(item.text))
            elif isinstance(item, ToolCall):
                self._unnamed.setdefault(item.title, []).append(index)
        self._said = {speaker: "".join(each) for speaker, each in pieces.items()}
        self._resent: dict[object, int] = {}
        self._media = [block for item in items if isinstance(item, Message) for block in _media_of(item)]

    def add(self, item: Item) -> None:
        if isinstance(item, Message):
            self._add_message(item)
        elif (index := self._find(item)) is None:
            self._append(item, _key(item))
        else:
            self._put(index, _updated(self._old(index), item))

    def _find(self, item: Item) -> int | None:
        index = self._places.get(_key(item) or (object,))
        if isinstance(item, ToolCall):
            if index is None and (index := self._renamed(item)) is not None:
                self.session = note_place(self.session, (ToolCall, item.tool_call_id), self._place, index)
            if index is not None and isinstance(old := self._old(index), ToolCall):
                self._unnamed[old.title] = [
                    each for each in self._unnamed.get(old.title, ()) if each != index
                ]
        return index

    def _renamed(self, call: ToolCall) -> int | None:
        """The existing call with this one's title, unless their inputs differ."""
        given = input_of(call)
        for index in self._unnamed.get(call.title, ()):
            if given is None or input_of(cast(ToolCall, self._old(index))) in (None, given):
                return index
        return None

    def _add_message(self, message: Message) -> None:
        speaker, text = _speaker(message), letters(message.text)
        media = [block for block in _media_of(message) if block not in self._media]
        said, start = self._said.get(speaker, ""), self._resent.get(speaker, 0)
        if (found := said.find(text, start)) >= 0 and (text or speaker in self._last):
            self._resent[speaker] = found + len(text)
            if media:
                self._append(filled(changed(message, blocks=EMPTY, tail="", tail_extra=None), media), None)
            return
        index = self._last.get(speaker)
        last = None if index is None or start == len(said) else self._old(index)
        self._resent[speaker] = len(said)
        if index is not None and isinstance(last, Message):
            for seen in (said[start:], letters(last.text)):
                if seen and text.startswith(seen):
                    rest = TextBlock(_after(message.text, len(seen), last.text))
                    self._put(index, filled(last, [rest, *media]))
                    if message.message_id is not None:
                        self.session = note_place(self.session, message_key(message), self._place, index)
                    return
        if (index := self._blanks.pop(message_key(message), None)) is not None:
            self._put(index, filled(cast(Message, self._old(index)), message.content))
        elif message.content:
            self._append(message, None if message.message_id is None else message_key(message))

    def _old(self, index: int) -> Item:
        return self.session.turns[self._place].items[index]

    def _put(self, index: int, item: Item) -> None:
        self.session = put_item(self.session, self._place, index, item)

    def _append(self, item: Item, key: Key | None) -> None:
        parent, seals = item.parent_tool_call_id, isinstance(item, ToolCall | Plan)
        self.session = add_item(
            self.session, self._place, item, Event(line=item.line), key, parent, seals=seals
        )


def _speaker(message: Message) -> object:
    return message.role, message.parent_tool_call_id


def _media_of(message: Message) -> list[Block]:
    return [block for block in message.content if type(block) is not TextBlock]


def _key(item: Item) -> Key | None:
    match item:
        case (
            ToolCall(tool_call_id=name)
            | Subagent(session_id=name)
            | Task(task_id=name)
            | Compaction(compaction_id=name)
        ):
            return type(item), name
        case Plan():
            return Plan, item.plan.plan_id, item.parent_tool_call_id
    return None


def _updated(old: Item, resent: Item) -> Item:
    """Give an open item its outcome from the reload. The outcome of a rejected call is always `failed`."""
    match old, resent:
        case ToolCall(), ToolCall() if old.status in _UNDECIDED and resent.status not in _UNDECIDED:
            status = "failed" if old.permission == "rejected" else resent.status
            content, output = resent.content or old.content, resent.raw_output or old.raw_output
            return changed(old, status=status, content=content, raw_output=output)
        case Subagent(), Subagent():
            return changed(old, state=resent.state or old.state)
        case Task(), Task():
            return changed(old, state=resent.state, summary=resent.summary or old.summary)
        case Compaction(), Compaction() if old.status in (None, *OPEN_STATUSES):
            return changed(old, status=resent.status, summary=vector(resent.summary or old.summary))
        case Plan(), Plan():
            return changed(old, plan=resent.plan)
    return old


def _after(text: str, count: int, old: str) -> str:
    """`text` after its first `count` non-space characters, less the white space that `old` ends with."""
    places = (place for place, character in enumerate(text, 1) if not character.isspace())
    end = next(place for number, place in enumerate(places, 1) if number == count)
    return text[end:].removeprefix(old[len(old.rstrip()) :])
