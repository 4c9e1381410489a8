"""Decides which turn an item joins, and finds the item again by its id.

A turn has one *stream* of items for the main agent, and one for each subagent that works inside a tool call.
Items of one stream never split a message of another.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args

from msgspec.structs import replace

from acp_timeline.events import Event
from acp_timeline.events.copying import copier

from .containers.vector import appended
from .cursors import Key, Positions
from .items import Item, Message, Prompt, Task, ToolCall, is_blank
from .state import Session, Turn
from .turns import start_turn, with_items, with_turns, with_turns_and_positions

AnyItem = TypeVar("AnyItem", bound=Item)

# The first chunk of each message goes through one of these.
_PLACED: dict[type, Callable[[Item, str, int | None, float | None, bool, str | None], Item]] = {
    cls: copier(cls, "id", "line", "time", "late", "parent_tool_call_id") for cls in get_args(Item)
}


def current_place(session: Session, parent: str | None) -> int | None:
    """The turn that a stream writes to. For a subagent, the turn of its call, even if it has ended."""
    home = None if parent is None else session._positions.items.find((ToolCall, parent))
    return session._cursors.running if home is None else home[0]


def target(session: Session, event: Event, parent: str | None = None) -> tuple[Session, int]:
    """The turn that a new item joins. Opens a turn if there is none."""
    place = session._cursors.running if parent is None else current_place(session, parent)
    if place is not None:
        return session, place
    if session.turns:
        last = session.turns[-1]
        # In a recording of the agent's side alone, a response is the only boundary between turns.
        one_sided = session.state is None and not (last.prompt and last.prompt.sent)
        if not (one_sided and (last.stop_reason or last.error)) and not session._cursors.unprompted:
            return session, len(session.turns) - 1
    return start_turn(session, None, event), len(session.turns)


def add_item(
    session: Session,
    place: int,
    item: Item,
    event: Event,
    key: Key | None = None,
    parent: str | None = None,
    *,
    seals: bool = False,
) -> Session:
    """Append `item` to its stream, and index it under `key`. With `seals`, earlier messages stop growing."""
    turn, positions = session.turns[place], session._positions
    index, streams = len(turn.items), positions.streams
    item = _PLACED[type(item)](item, f"i{index}", event.line, event.time, turn.ended, parent)
    if type(item) is not Task:  # A task may be announced in the middle of a message, which must not be split.
        sealed = index if seals else (streams.find((place, parent)) or (0, 0))[1]
        streams = streams.set((place, parent), (index, sealed))
    blanks = turn._blanks + (type(item) is Message and is_blank(item))
    turns = session.turns.set(place, with_items(turn, appended(turn.items, item), blanks))
    positions = _noted(positions, key, (place, index)) if key else positions
    return with_turns_and_positions(session, turns, replace(positions, streams=streams))


def put_item(session: Session, place: int, index: int, item: Item) -> Session:
    """Replace an item. Only this and `add_item` change messages, so both update `Turn._blanks`."""
    turns = session.turns
    turn = turns[place]
    blanks = turn._blanks
    if type(item) is Message and (blanks or not item.tail):
        blanks += is_blank(item) - is_blank(cast(Message, turn.items[index]))
    return with_turns(session, turns.set(place, with_items(turn, turn.items.set(index, item), blanks)))


def find_item(session: Session, cls: type[AnyItem], *ids: object) -> tuple[int, int, AnyItem] | None:
    """The turn's place, the item's index in that turn, and the item."""
    found = session._positions.items.find((cls, *ids))
    if found is None:
        return None
    item: Any = session.turns[found[0]].items[found[1]]
    return found[0], found[1], item


def ensure_item(
    session: Session, name: str, blank: AnyItem, event: Event, parent: str | None
) -> tuple[Session, int, int, AnyItem]:
    """Like `find_item`, but first adds `blank` if the name is new."""
    while (found := find_item(session, type(blank), name)) is None:
        session = add_item(*target(session, event, parent), blank, event, (type(blank), name), parent)
    return session, *found


def note_place(session: Session, key: Key, *place: int) -> Session:
    return with_turns_and_positions(session, session.turns, _noted(session._positions, key, place))


def _noted(positions: Positions, key: Key, position: tuple[int, ...]) -> Positions:
    if key[0] is Message or key[0] is Prompt:
        return replace(positions, messages=positions.messages.set(key, position))
    return replace(positions, items=positions.items.set(key, position))


def find_message(session: Session, key: Key) -> tuple[int, ...] | None:
    """The position of a message or a prompt."""
    return session._positions.messages.find(key)


def parent_of(session: Session, tool_call_id: str | None) -> str | None:
    """The parent of a tool call. An elicitation or a task for that call goes in the same stream."""
    found = find_item(session, ToolCall, tool_call_id)
    return found[2].parent_tool_call_id if found else None


def is_over(session: Session, turn: Turn, index: int) -> bool:
    """Whether a message has stopped growing, because a tool call or a plan came after it."""
    stream = (session.place_of(turn.id) or 0, turn.items[index].parent_tool_call_id)
    return index < (session._positions.streams.find(stream) or (0, 0))[1]
