"""Whether a resent turn is the same as an existing one.

Two turns are the same if their prompts agree and nothing contradicts the match. A reply or a tool call
that the existing turn lacks contradicts it, and so do new ids from an agent that keeps its ids.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from acp_timeline.events import ResourceBlock, TextBlock

from ..containers.growing_text import mend_pairs
from ..items import Message, Prompt, ToolCall, text_of
from ..state import Turn

# Strengths of a match. The pairing maximises their sum, so weak matches never outvote an exact one.
NONE, WEAK, EXACT, BY_ID = 0, 2, 10**5, 10**10
# An equal reply of this length identifies a turn, even if the agent has rewritten the prompt.
_LONG_REPLY = 80
# What agents add to a stored reply: a note in brackets, a CONSTANT_NAME, or a label with a file's name.
_ADDED_NOTES = re.compile(r"\[.*\]|[A-Z]+_[A-Z_]+.*|[A-Z]{3,}:.*(/|\.[a-z]).*|[a-z]+:/.*")
_CONTEXT = re.compile(r"^(\[[^\]]*\])*")

# The kinds of id that an agent keeps in a reload. The flag is True for turns from an earlier reload.
# It is False for live turns: some agents keep ids between reloads, but use other ids in the live turn.
StableIds: TypeAlias = tuple[tuple[str, bool], ...]


class Call(NamedTuple):
    id: str
    title: str | None
    input: str | None
    # The length of the reply before this call, not counting white space.
    offset: int


class Marks(NamedTuple):
    """The features by which turns are compared. White space is removed, because reloads change it."""

    turn: Turn
    prompt_blocks: tuple[str, ...]
    prompt: str
    reply_lines: tuple[str, ...]
    reply: str
    steering: tuple[str, ...]
    calls: tuple[Call, ...]
    # Each is a kind of id (`prompt`, `message` or `call`) and the id.
    ids: tuple[tuple[str, str], ...]
    # The first id of the resent turn that last matched this one.
    alias: tuple[str, str] | None = None
    # A reload may leave out the next prompt, such as `/compact`, and join its reply to this one.
    next_reply: str = ""


class Habits(NamedTuple):
    """What a whole reload shows about its agent."""

    stable_ids: StableIds = ()
    resends_calls: bool = True


def letters(text: str) -> str:
    return "".join(text.split())


def without_context(prompt: str) -> str:
    """Drop what an agent puts in brackets before a prompt, such as the working directory."""
    return _CONTEXT.sub("", prompt, count=1)


def ids_of(turn: Turn) -> tuple[tuple[str, str], ...]:
    ids = [("prompt", turn.prompt.message_id)] if turn.prompt and turn.prompt.message_id else []
    for item in turn.items:
        if type(item) is ToolCall:
            ids.append(("call", item.tool_call_id))
        elif type(item) is Message and item.role != "thought" and item.message_id:
            ids.append(("message", item.message_id))
    return tuple(ids)


def input_of(call: ToolCall) -> str | None:
    return call.raw_input.text if call.raw_input and call.raw_input.text != "{}" else None


def marks_of(turn: Turn, alias: tuple[str, str] | None = None) -> Marks:
    lines: list[str] = []
    steering, calls, size = [], [], 0
    for item in turn.items:
        if type(item) is ToolCall:
            calls.append(Call(item.tool_call_id, item.title, input_of(item), size))
        elif type(item) is Message and item.parent_tool_call_id is None:
            if item.role == "agent":
                more = [line for line in map(letters, item.text.splitlines()) if line]
                lines += more
                size += sum(map(len, more))
            elif item.role == "user":
                steering.append(letters(item.text))
    blocks = _texts_of(turn.prompt) if turn.prompt else ()
    return Marks(
        turn,
        blocks,
        "".join(blocks),
        tuple(lines),
        "".join(lines),
        tuple(steering),
        tuple(calls),
        ids_of(turn),
        alias,
    )


def _texts_of(prompt: Prompt) -> tuple[str, ...]:
    """An embedded file counts as text, because some agents resend it as text."""
    texts = (
        each.resource.text or "" if isinstance(each, ResourceBlock) else text_of([each])
        for each in prompt._blocks()
    )
    return tuple(filter(None, map(_as_stored, texts)))


def _as_stored(text: str) -> str:
    """Some agents normalise a prompt's accents and take out its control characters."""
    text = letters(mend_pairs(text))
    return unicodedata.normalize(
        "NFC", text if text.isprintable() else "".join(filter(str.isprintable, text))
    )


def may_grow(turn: Turn) -> bool:
    """Whether a reload may add to the turn. It may not once we have seen the turn end."""
    return not turn.ended or turn.cut_off or (turn.replayed and not turn.stop_reason)


def strength(old: Marks, new: Marks, habits: Habits, *, is_open: bool) -> int:
    """How strongly `new` matches `old`. `is_open` means that `old` may have continued unrecorded."""
    shares_id = share_an_id(old, new)
    if shares_id and not (old.reply or old.calls or new.prompt.endswith(old.prompt)) and not _has_files(old):
        return NONE  # The agent joined this unanswered prompt to the next one, which owns the work.
    if not shares_id and old.turn.undone > new.turn.undone:
        return NONE
    if not shares_id and old.alias not in new.ids and _has_new_ids(old, new, habits):
        return NONE
    is_equal = old.reply == new.reply and not unknown_calls(old, new)
    if not _prompts_agree(old, new, shares_id):
        return EXACT if is_equal and len(old.reply) >= _LONG_REPLY else NONE
    if shares_id:
        # A restarted agent may use an id again, so the replies must not be wholly different.
        agrees = _share_a_line(old, new) or is_open or (_was_stopped(old) and not unknown_calls(old, new))
        return BY_ID + is_equal * EXACT if agrees else NONE
    if is_equal and (old.reply or new.calls):
        return EXACT + 1 + (len(old.calls) == len(new.calls)) * (1 + len(new.calls))
    if old.reply and not unknown_calls(old, new) and _adds_only_notes(old, new):
        return EXACT
    if not is_open:
        return WEAK if adds_nothing(old, new, habits) else NONE
    has_same_calls = old.calls and not unknown_calls(new, old)
    return (EXACT if has_same_calls else WEAK) if _goes_on(old, new, habits) else NONE


def _has_new_ids(old: Marks, new: Marks, habits: Habits) -> bool:
    kinds = {kind for kind, _ in old.ids} & {kind for kind, _ in new.ids}
    if kinds and old.turn.replayed and old.calls and not new.calls:
        return True  # An earlier reload included the calls, so `new` is a different turn.
    return any((kind, old.turn.replayed) in habits.stable_ids for kind in kinds)


def _prompts_agree(old: Marks, new: Marks, shares_id: bool) -> bool:
    """Whether the prompts may be the same.

    In a reload, agents add context to a prompt, turn its files into text, or join it to adjacent prompts.
    """
    if old.turn.parent_turn_id and old.turn.parent_turn_id == new.turn.parent_turn_id:
        return True
    if old.prompt == new.prompt and old.prompt:
        return True
    short, long = (old, new) if len(old.prompt) <= len(new.prompt) else (new, old)
    if _gaps(short.prompt_blocks, long.prompt) is None or (not shares_id and _is_edit(short, long)):
        return False
    if short.turn.prompt and not short.prompt and not shares_id:
        rest = without_context(long.prompt)  # A prompt of files alone is resent as nothing, or as links.
        return not rest or "/" in rest
    if (
        shares_id
        or _has_files(short)
        or not long.prompt
        or (short.prompt and long.prompt.endswith(short.prompt))
    ):
        return True
    # The extra text may be the next prompt, and then the reply could belong to that prompt.
    return bool(new.reply and (old.reply or (short.prompt and old.turn.stop_reason == "end_turn")))


def _has_files(marks: Marks) -> bool:
    return bool(marks.turn.prompt and any(type(each) is not TextBlock for each in marks.turn.prompt.content))


def _is_edit(short: Marks, long: Marks) -> bool:
    """Whether the longer prompt is the user's edit of the shorter one.

    A user adds words after a space. An agent adds them in brackets, on a new line, or with no gap.
    """
    if not (short.prompt and short.turn.prompt and long.turn.prompt):
        return False
    whole, part = long.turn.prompt.text, short.turn.prompt.text.strip() or "\0"
    return all(
        found and (re.fullmatch(r"[\w,.] ", before[-2:]) or re.match(r"[,.]? \w", after))
        for before, found, after in (whole.partition(part), whole.rpartition(part))
    )


def is_same_call(old: Call | None, new: Call) -> bool:
    """Whether two calls with one id are one call. A restarted agent may use an id again.

    A reload often describes a call in another form, so only descriptions of the same form can disagree:
    inputs with the same first key or, if either has no input, titles with the same first word.
    """
    if old is None:
        return False
    if old.title and new.title and (old.title in new.title or new.title in old.title):
        return True
    if old.input and new.input:
        return old.input == new.input or old.input.partition(":")[0] != new.input.partition(":")[0]
    return not (old.title and new.title) or old.title.partition(" ")[0] != new.title.partition(" ")[0]


def share_an_id(old: Marks, new: Marks) -> bool:
    """A call's id counts only if it stands for the same call in both turns."""
    if any(kind != "call" for kind, _ in set(old.ids).intersection(new.ids)):
        return True
    calls = {each.id: each for each in old.calls}
    return any(is_same_call(calls.get(each.id), each) for each in new.calls)


def unknown_calls(old: Marks, new: Marks) -> list[Call]:
    """The calls of `new` that `old` does not have, under the same id or another."""
    by_id, inputs = {each.id: each for each in old.calls}, {each.input for each in old.calls}
    titles, bare_titles = (
        {each.title for each in old.calls},
        {each.title for each in old.calls if not each.input},
    )

    def is_known(call: Call) -> bool:
        return call.input in inputs or call.title in bare_titles if call.input else call.title in titles

    return [call for call in new.calls if not (is_same_call(by_id.get(call.id), call) or is_known(call))]


def adds_nothing(old: Marks, new: Marks, habits: Habits) -> bool:
    """Whether `new` has no call or reply beyond those of `old`, apart from what agents are known to add."""
    if unknown_calls(old, new):
        return False
    said = old.reply + (letters(old.turn.error.message) if old.turn.error else "")
    if all(line in said for line in new.reply_lines):
        return True
    if old.turn.error and {kind for kind, _ in new.ids} == {"prompt"}:
        return True  # Model messages would have ids, so the agent itself wrote this text.
    if _gaps(old.reply_lines, new.reply) is None:
        return False
    return (
        _adds_only_notes(old, new)
        # The agent stored more than it had sent when it was stopped.
        or (_was_stopped(old) and bool(old.reply or new.turn.cancelled))
        # A reload without calls may show what a call sent to the user as text.
        or (bool(old.calls) and not habits.resends_calls)
    )


def _adds_only_notes(old: Marks, new: Marks) -> bool:
    added = _gaps(old.reply_lines, new.reply)
    return added is not None and all(
        text in old.reply or text == old.next_reply or _ADDED_NOTES.fullmatch(text) for text in added
    )


def _goes_on(old: Marks, new: Marks, habits: Habits) -> bool:
    """Whether one of the two is the beginning of the other."""
    more = unknown_calls(old, new)
    if more and (unknown_calls(new, old) or more[0].offset < len(old.reply)):
        return False
    if habits.resends_calls and len(new.reply) > len(old.reply) and unknown_calls(new, old):
        return False
    return _gaps(old.reply_lines, new.reply) is not None or all(each in old.reply for each in new.reply_lines)


def _share_a_line(old: Marks, new: Marks) -> bool:
    """Lines with no letter or digit do not count, because unrelated replies share lines such as ```."""
    return not (old.reply and new.reply) or any(
        line in other.reply and (line == one.reply or any(map(str.isalnum, line)))
        for one, other in ((old, new), (new, old))
        for line in one.reply_lines
    )


def _was_stopped(marks: Marks) -> bool:
    return marks.turn.cancelled or (marks.turn.stop_reason != "end_turn" and not marks.turn.replayed)


def _gaps(parts: Iterable[str], whole: str) -> list[str] | None:
    """The text around the parts, or None unless `whole` holds all of them in order."""
    gaps, start = [], 0
    for part in parts:
        if (found := whole.find(part, start)) < 0:
            return None
        gaps.append(whole[start:found])
        start = found + len(part)
    return [*gaps, whole[start:]]
