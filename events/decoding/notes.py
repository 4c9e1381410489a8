"""Our own notifications, which stand among the wire's messages in a recording, a journal or a cut.

Neither side sent them, so their `dir` is null. One that a side did send is a vendor's call like any other.
"""

from collections.abc import Mapping
from typing import Any

import attrs

from ..base import Event
from ..content import Cost
from ..own_values import from_data, to_data
from ..synthetic import Disconnected, TurnsLeftOut
from .structure import structure

PREFIX = "_acp_timeline/"
LEFT_OUT, DISCONNECTED, _OWN_EVENT = f"{PREFIX}left_out", f"{PREFIX}disconnected", f"{PREFIX}event"
_PLACE = attrs.fields_dict(Event)


def note(method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def note_of(name: str, event: Event) -> dict[str, Any]:
    """For an event of the application's own. It raises if the event could not be read again."""
    try:
        fields = {key: value for key, value in to_data(event, type(event)).items() if key not in _PLACE}
        from_data(fields, type(event))
    except Exception as error:
        raise TypeError(f"cattrs cannot turn a {type(event).__name__} into JSON and back: {error}") from error
    return note(_OWN_EVENT, name=name, fields=fields)


def decode_note(method: str, params: Any, place: Event, classes: Mapping[str, type[Event]]) -> list[Event]:
    """One that a later release wrote, or whose class is not known, gives nothing."""
    if method == LEFT_OUT:
        session, cost = structure(params["sessionId"], str), params.get("cost")
        return [TurnsLeftOut(session, None if cost is None else structure(cost, Cost))]
    if method == DISCONNECTED:
        return [Disconnected()]
    if method == _OWN_EVENT and (cls := classes.get(params["name"])):
        try:
            return [from_data({**params["fields"], **attrs.asdict(place)}, cls)]
        except Exception as error:  # The class may have validators of its own.
            raise ValueError(f"it does not fit {cls.__name__}: {error!r}") from error
    return []
