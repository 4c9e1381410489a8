"""The agent's messages and thoughts."""

from collections.abc import Callable, Iterable

from acp_timeline.events import KEEP, Block, Json, MessageChunk, MessageUpdate, Retried, TextBlock
from acp_timeline.events.copying import changed, copier, maker
from acp_timeline.events.json_values import dig

from .containers.growing_text import Text, extend
from .containers.vector import EMPTY, appended
from .cursors import Key
from .items import Message
from .patching import patch_of
from .placing import add_item, current_place, find_message, note_place, put_item, target
from .state import Session
from .turns import start_turn

_new_message = maker(Message)
_with_tail: Callable[[Message, Text], Message] = copier(Message, "tail")


def append_chunk(session: Session, event: MessageChunk) -> Session:
    block, message_id, parent = event.content, event.message_id, event.parent_tool_call_id
    if type(block) is TextBlock and not block.text:
        return session
    place = session._cursors.running if parent is None else current_place(session, parent)
    if place is None and message_id is None:
        session, place = target(session, event)
    if place is not None and (stream := session._positions.streams.find((place, parent))):
        (index, sealed), turn = stream, session.turns[place]
        last = turn.items[index]
        if (
            type(last) is Message
            and last.role == event.role
            and (last.message_id == message_id or message_id is None)
            and last.late == turn.ended
            and (sealed <= index or not event.splits)
        ):
            return put_item(session, place, index, _extended(last, block))
    return _append_elsewhere(session, event)


def _append_elsewhere(session: Session, event: MessageChunk) -> Session:
    """Handle a chunk that does not continue the last item. Its id decides which message it belongs to."""
    parent, key = event.parent_tool_call_id, None if event.message_id is None else message_key(event)
    new = _extended(_new_message(event.role, event.message_id), event.content)
    found = find_message(session, key) if key else None
    # History comes in order, so an id from one of its earlier turns was reused by a restarted agent.
    if key is None or found is None or (session.loading and found[0] != current_place(session, parent)):
        return add_item(*target(session, event, parent), new, event, key, parent)
    # `found` is the turn's place, the index of the first segment, and that of the last one if there are
    # several.
    place, first, index = found[0], found[1], found[-1]
    items, (_, sealed) = session.turns[place].items, session._positions.streams[place, parent]
    known = items[index]
    if isinstance(known, Message) and (sealed <= index or not event.splits):
        return put_item(session, place, index, _extended(known, event.content))
    return add_item(note_place(session, key, place, first, len(items)), place, new, event, None, parent)


def void_attempt(session: Session, _: Retried) -> Session:
    """Empty the agent's messages and thoughts since the last tool call, plan or user message."""
    place = session._cursors.running
    if place is None:
        return session
    last, sealed = session._positions.streams.find((place, None)) or (-1, 0)
    for index in range(last, sealed - 1, -1):
        item = session.turns[place].items[index]
        if type(item) is Message and item.parent_tool_call_id is None:
            if item.role not in ("agent", "thought"):
                break
            emptied = changed(item, blocks=EMPTY, tail="", tail_extra=None)
            session = put_item(session, place, index, emptied)
    return session


def update_message(session: Session, event: MessageUpdate) -> Session:
    key, parent = message_key(event), event.parent_tool_call_id
    if find_message(session, key) is None:
        session = start_turn(session, None, event) if _is_new_task(session, event) else session
        session, place = target(session, event, parent)
        session = add_item(session, place, Message(event.role, event.message_id), event, key, parent)
    place, first, *later = session._positions.messages[key]
    for index in range(first, (later[0] if later else first) + 1):
        old = session.turns[place].items[index]
        if type(old) is not Message or message_key(old) != key:
            continue
        new = old if event.content is KEEP else changed(old, blocks=EMPTY, tail="", tail_extra=None)
        if index == first:
            new = filled(new, event.content if isinstance(event.content, tuple) else ())
            new = changed(new, route=_routed(new.route, event.route), **patch_of(event, new.meta))
        session = put_item(session, place, index, new)
    return session if event.content is KEEP else note_place(session, key, place, first)


def _is_new_task(session: Session, event: MessageUpdate) -> bool:
    """Whether this is a new task for an idle subagent. It arrives before the subagent reports `running`."""
    if session.parent_id is None or session._cursors.running is not None:
        return False
    sender, recipient = (dig(event.route, key) for key in ("senderSessionId", "recipientSessionId"))
    return recipient == session.id or sender not in (None, session.id)


def filled(message: Message, blocks: Iterable[Block]) -> Message:
    for block in blocks:
        message = _extended(message, block)
    return message


def message_key(message: Message | MessageChunk | MessageUpdate) -> Key:
    return (Message, message.role, message.message_id, message.parent_tool_call_id)


def _extended(message: Message, block: Block) -> Message:
    """Append a block. Adjacent text with equal annotations is joined, so chunk boundaries disappear."""
    if type(block) is not TextBlock:
        message = _closed(message)
        return changed(message, blocks=appended(message.blocks, block))
    if block.extra is message.tail_extra or block.extra == message.tail_extra or not block.text:
        return _with_tail(message, extend(message.tail, block.text))
    return changed(_closed(message), tail=extend("", block.text), tail_extra=block.extra)


def _closed(message: Message) -> Message:
    if not message.tail:
        return message
    blocks = appended(message.blocks, TextBlock(str(message.tail), message.tail_extra))
    return changed(message, blocks=blocks, tail="", tail_extra=None)


def _routed(old: Json | None, new: Json | None) -> Json | None:
    return Json.of(old.value | new.value) if old and new else old or new
