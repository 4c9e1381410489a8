"""Which turn an item joins, and finding it there again."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from acp_timeline.events import Event
from acp_timeline.events.internals import copier

from .containers.vector import appended
from .cursors import Key
from .items import Item, Task, ToolCall
from .state import Session, Turn
from .turns import start_turn, with_cursors, with_items, with_turns, with_turns_and_cursors

AnyItem = TypeVar("AnyItem", bound=Item)

# The first chunk of each message goes through one of these.
_PLACED: dict[type, Callable[[Item, str, int | None, float | None, bool, str | None], Item]] = {
    cls: copier(cls, "id", "line", "time", "late", "parent_tool_call_id") for cls in get_args(Item)
}


def current_place(session: Session, parent: str | None) -> int | None:
    """The turn that a stream writes to now. A subagent's is that of its call, even once it has ended."""
    home = None if parent is None else session._cursors.places.find((ToolCall, parent))
    return session._cursors.running if home is None else home[0]


def target(session: Session, event: Event, parent: str | None = None) -> tuple[Session, int]:
    """The turn that a new item joins, opened if there is none."""
    place = session._cursors.running if parent is None else current_place(session, parent)
    if place is not None:
        return session, place
    if session.turns:
        last = session.turns[-1]
        # With the agent's side alone, nothing but a response parts one turn from the next.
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
    """Append `item` to its stream, to be found again under `key`. With `seals`, earlier messages are over."""
    turn, cursors = session.turns[place], session._cursors
    index, streams = len(turn.items), cursors.streams
    item = _PLACED[type(item)](item, f"i{index}", event.line, event.time, turn.ended, parent)
    if type(item) is not Task:  # It is announced whenever it starts, which may be in mid-word.
        sealed = index if seals else (streams.find((place, parent)) or (0, 0))[1]
        streams = streams.set((place, parent), (index, sealed))
    places = cursors.places.set(key, (place, index)) if key else cursors.places
    turns = session.turns.set(place, with_items(turn, appended(turn.items, item), turn._blanks))
    return with_turns_and_cursors(session, turns, replace(cursors, places=places, streams=streams))


def put_item(session: Session, place: int, index: int, item: Item) -> Session:
    turn = session.turns[place]
    return with_turns(
        session, session.turns.set(place, with_items(turn, turn.items.set(index, item), turn._blanks))
    )


def find_item(session: Session, cls: type[AnyItem], *ids: object) -> tuple[int, int, AnyItem] | None:
    """The turn's place, the item's place in it, and the item."""
    found = session._cursors.places.find((cls, *ids))
    if found is None:
        return None
    item: Any = session.turns[found[0]].items[found[1]]
    return found[0], found[1], item


def ensure_item(
    session: Session, name: str, blank: AnyItem, event: Event, parent: str | None
) -> tuple[Session, int, int, AnyItem]:
    """As `find_item`, after adding `blank` if the name is new."""
    while (found := find_item(session, type(blank), name)) is None:
        session = add_item(*target(session, event, parent), blank, event, (type(blank), name), parent)
    return session, *found


def note_place(session: Session, key: Key, *place: int) -> Session:
    return with_cursors(session, places=session._cursors.places.set(key, place))


def find_message(session: Session, key: Key) -> tuple[int, ...] | None:
    """The places noted for a message or a prompt, unless its id is from before the session was resumed."""
    found = session._cursors.places.find(key)
    return found if found and found >= session._cursors.forgotten else None


def parent_of(session: Session, tool_call_id: str | None) -> str | None:
    """What is said about a tool stands in that tool's stream."""
    found = find_item(session, ToolCall, tool_call_id)
    return found[2].parent_tool_call_id if found else None


def is_over(session: Session, turn: Turn, index: int) -> bool:
    """Whether a call or a plan has come after a message, so that it will grow no more."""
    stream = (session.place_of(turn.id) or 0, turn.items[index].parent_tool_call_id)
    return index < (session._cursors.streams.find(stream) or (0, 0))[1]
