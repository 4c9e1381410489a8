"""The agent's messages and thoughts."""

from acp_timeline.events import KEEP, Block, Json, MessageChunk, MessageUpdate, TextBlock

from ._items import Message
from ._log import appended
from ._record import changed, copier, patch_of
from ._state import Session
from ._text import extend
from ._turns import add_item, find_message, put_item, target, with_items, with_turns

_BLANK = Message("agent")
_with_identity, _with_tail = copier(Message, "role", "message_id"), copier(Message, "tail")


def append_chunk(session: Session, event: MessageChunk) -> Session:
    block, message_id = event.content, event.message_id
    if type(block) is TextBlock and not block.text:
        return session
    place = session.running
    if place is None and message_id is None:
        session, place = target(session, event)
    if place is not None:
        turn = session.turns[place]
        items = turn.items
        last = items.last
        if (
            type(last) is Message
            and last.role == event.role
            and (last.message_id == message_id or message_id is None)
            and last.late == turn.ended
            and (turn.sealed < items.size or not event.splits)
        ):
            turn = with_items(turn, items.set(items.size - 1, _extended(last, block)))
            return with_turns(session, session.turns.set(place, turn))

    key = None if message_id is None else f"{event.role}:{message_id}"
    new = _extended(_with_identity(_BLANK, event.role, message_id), block)
    found = find_message(session, key) if key else None
    if key is None or found is None:
        return add_item(*target(session, event), new, event, key)
    # `found` holds the turn's place, then those of the first and of any later, last segment.
    place, first, index = found[0], found[1], found[-1]
    turn = session.turns[place]
    known = turn.items[index]
    if isinstance(known, Message) and (turn.sealed <= index or not event.splits):
        return put_item(session, place, index, _extended(known, block))
    session = changed(session, places=session.places.set(key, (place, first, len(turn.items))))
    return add_item(session, place, new, event, None)


def update_message(session: Session, event: MessageUpdate) -> Session:
    role, key = event.role, f"{event.role}:{event.message_id}"
    if find_message(session, key) is None:
        session = add_item(*target(session, event), Message(role, event.message_id), event, key)
    place, first, *later = session.places[key]
    for index in range(first, later[0] + 1 if later else first + 1):
        segment = session.turns[place].items[index]
        if type(segment) is not Message or segment.role != role or segment.message_id != event.message_id:
            continue
        if event.content is not KEEP:
            segment = changed(segment, blocks=(), tail="", tail_extra=None)
        if index == first:
            for block in event.content if isinstance(event.content, tuple) else ():
                segment = _extended(segment, block)
            segment = changed(
                segment, route=_routed(segment.route, event.route), **patch_of(event, segment.meta)
            )
        session = put_item(session, place, index, segment)
    return (
        session if event.content is KEEP else changed(session, places=session.places.set(key, (place, first)))
    )


def _extended(message: Message, block: Block) -> Message:
    """Adjacent text with equal annotations is one block, so how it was cut leaves no trace."""
    if type(block) is not TextBlock:
        message = _closed(message)
        return changed(message, blocks=appended(message.blocks, block))
    if block.extra == message.tail_extra or not block.text:
        return _with_tail(message, extend(message.tail, block.text))
    return changed(_closed(message), tail=block.text, tail_extra=block.extra)


def _closed(message: Message) -> Message:
    if not message.tail:
        return message
    blocks = appended(message.blocks, TextBlock(str(message.tail), message.tail_extra))
    return changed(message, blocks=blocks, tail="", tail_extra=None)


def _routed(old: Json | None, new: Json | None) -> Json | None:
    return Json.of(old.value | new.value) if old and new else old or new
