"""Notes are the `_acp_timeline/` notifications that this library writes into recordings, with no sender."""

from collections.abc import Mapping
from typing import Any

import attrs

from ..base import Event
from ..content import Cost
from ..json_values import dig, optional
from ..own_values import from_data, to_data
from ..requests import RewindPoint, Rewound
from ..synthetic import ConnectionChanged, Disconnected, TurnsLeftOut
from ..tape_format import CONNECTION, DISCONNECTED, LEFT_OUT, OWN_EVENT, UNDONE, note
from .structure import structure

_COMMON_FIELDS = attrs.fields_dict(Event)


def note_of(name: str, event: Event) -> dict[str, Any]:
    """The note for an application's event. Raises `TypeError` if the event could not be decoded again."""
    try:
        fields = {
            key: value for key, value in to_data(event, type(event)).items() if key not in _COMMON_FIELDS
        }
        from_data(fields, type(event))
    except Exception as error:
        clashes = [
            each.name
            for each in attrs.fields(type(event))
            if each.name in _COMMON_FIELDS and not each.inherited
        ]
        cause = (
            f"the store sets `{clashes[0]}` on every event, so give your field another name"
            if clashes
            else error
        )
        raise TypeError(f"cattrs cannot turn a {type(event).__name__} into JSON and back: {cause}") from error
    return note(OWN_EVENT, name=name, fields=fields)


def decode_note(method: str, params: Any, place: Event, classes: Mapping[str, type[Event]]) -> list[Event]:
    """The events of a note. There are none for an unknown method, or an event that `classes` lacks."""
    if method == LEFT_OUT:
        session, cost = structure(params["sessionId"], str), params.get("cost")
        tokens = optional(params.get("tokens"))
        return [TurnsLeftOut(session, None if cost is None else structure(cost, Cost), tokens)]
    if method == UNDONE:
        session = structure(params["sessionId"], str)
        return [RewindPoint(session, UNDONE), Rewound(session, UNDONE)]
    if method == CONNECTION:
        return [ConnectionChanged(structure(params["connection"], int))]
    if method == DISCONNECTED:
        code = dig(params, "exitCode")
        return [Disconnected(code if type(code) is int else None)]
    if method == OWN_EVENT and (cls := classes.get(params["name"])):
        try:
            return [from_data({**params["fields"], **attrs.asdict(place)}, cls)]
        except Exception as error:  # The class may have validators of its own.
            raise ValueError(f"it does not fit {cls.__name__}: {error!r}") from error
    return []
