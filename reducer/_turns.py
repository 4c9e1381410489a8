"""Opening and closing turns, and placing items in them."""

from typing import Any, TypeVar, cast

from acp_timeline.events import Diagnostic, Event

from ._items import OPEN_STATUSES, Elicitation, Item, Permission, Prompt, ToolCall
from ._record import changed, copier
from ._state import Session, Turn

AnyItem = TypeVar("AnyItem", bound=Item)

_BLANK = Turn("")

# Most events make these copies, so they skip the look-up in `changed`.
with_turns, with_items = copier(Session, "turns"), copier(Turn, "items")
_with_new_item, _with_new_place = copier(Turn, "items", "sealed"), copier(Session, "turns", "places")


def change_turn(session: Session, place: int, **fields: Any) -> Session:
    return with_turns(session, session.turns.set(place, changed(session.turns[place], **fields)))


def append_turn(session: Session, prompt: Prompt | None, event: Event) -> Session:
    turn = changed(
        _BLANK,
        id=f"g{session.generation}-t{len(session.turns)}",
        prompt=prompt,
        line=event.line,
        started_at=event.time,
        updated_before=session.updated_at,
    )
    return changed(session, turns=session.turns.append(turn))


def start_turn(session: Session, prompt: Prompt | None, event: Event) -> Session:
    """Open a turn that takes the updates from now on. The one that took them is over."""
    if session.running is not None:
        session = end_turn(session, session.running)
    return changed(append_turn(session, prompt, event), running=len(session.turns), stalled_at=None)


def end_turn(session: Session, place: int, **ending: Any) -> Session:
    turn = changed(session.turns[place], ended=True, **ending)
    turn = settle(turn, cancel=turn.cancelled or turn.stop_reason == "cancelled")
    queued = tuple(each for each in session.queued if each != place)
    session = changed(session, turns=session.turns.set(place, turn), queued=queued, joining=False)
    if place != session.running:
        return session
    if not queued:
        return changed(session, running=None, stalled_at=None)
    # Some agents answer two prompts as one, and never end the second.
    newest = max(queued)
    rest = tuple(each for each in queued if each != newest)
    return changed(session, running=newest, queued=rest, stalled_at=len(session.turns[newest].items))


def settle(turn: Turn, *, cancel: bool) -> Turn:
    """Leave nothing in the turn looking as if it still ran."""
    items = turn.items
    for place, item in enumerate(turn.items):
        if type(item) is ToolCall:
            if item.status in OPEN_STATUSES:
                items = items.set(place, changed(item, status="cancelled" if cancel else "unfinished"))
        elif cancel and type(item) is Permission and item.outcome is None:
            items = items.set(place, changed(item, outcome="cancelled"))
        elif cancel and type(item) is Elicitation and item.action is None:
            items = items.set(place, changed(item, action="cancel"))
    return turn if items is turn.items else changed(turn, items=items)


def latest_place(session: Session) -> int | None:
    """The running turn, or else the last."""
    if session.running is not None:
        return session.running
    return len(session.turns) - 1 if session.turns else None


def target(session: Session, event: Event) -> tuple[Session, int]:
    """The turn that a new item joins, opened if there is none."""
    if session.running is not None:
        return session, session.running
    if session.turns:
        last = session.turns[-1]
        # With the agent's side alone, nothing but a response parts one turn from the next.
        one_sided = session.state is None and not (last.prompt and last.prompt.sent)
        if not (one_sided and (last.stop_reason or last.error)):
            return session, len(session.turns) - 1
    return start_turn(session, None, event), len(session.turns)


def add_item(
    session: Session,
    place: int,
    item: Item,
    event: Event,
    key: str | None,
    *,
    seals: bool = False,
) -> Session:
    """Append `item` to the turn at `place`, to be found again under `key`."""
    turn = session.turns[place]
    count = len(turn.items)
    item = changed(item, line=event.line, time=event.time, late=turn.ended)
    turn = _with_new_item(turn, turn.items.append(item), count if seals else turn.sealed)
    places = session.places.set(key, (place, count)) if key else session.places
    return _with_new_place(session, session.turns.set(place, turn), places)


def find_item(session: Session, key: str, _: type[AnyItem]) -> tuple[int, int, AnyItem] | None:
    """The turn's place, the item's place in it, and the item."""
    found = session.places.find(key)
    if found is None:
        return None
    item: Any = session.turns[found[0]].items[found[1]]
    return found[0], found[1], item


def ensure_item(
    session: Session, key: str, blank: AnyItem, event: Event
) -> tuple[Session, int, int, AnyItem]:
    """As `find_item`, after adding `blank` if the key is new."""
    if found := find_item(session, key, type(blank)):
        return session, *found
    session = add_item(*target(session, event), blank, event, key)
    place, index = session.places[key]
    return session, place, index, cast(AnyItem, session.turns[place].items[index])


def find_message(session: Session, key: str) -> tuple[int, ...] | None:
    """The places noted for a message or a prompt, unless its id is from before the session was resumed."""
    found = session.places.find(key)
    return found if found and found[0] >= session.forgotten else None


def put_item(session: Session, place: int, index: int, item: Item) -> Session:
    turn = session.turns[place]
    turn = with_items(turn, turn.items.set(index, item))
    return with_turns(session, session.turns.set(place, turn))


def flag_turn(session: Session, place: int, code: str, message: str, event: Event) -> Session:
    """Note a doubt on a turn, once for each code."""
    noted = session.turns[place].diagnostics
    if any(each.code == code for each in noted):
        return session
    return change_turn(session, place, diagnostics=(*noted, Diagnostic(code, message, line=event.line)))
