"""Where events come from: the agent, its connection and the file."""

from typing import Any

from attrs import field, frozen

from acp_timeline.events import Handshake, ListedSession

from .containers.vector import EMPTY, Vector

# For a field that only lets the reducer skip work. A checkpoint leaves it out.
NOT_SAVED = {"saved": False}


@frozen
class Agent:
    name: str | None = None
    version: str | None = None


@frozen
class Origin:
    """The connection and file of the current events (in a state), or of the latest event (in a session)."""

    connection: int = 0
    file: str | None = None


@frozen
class Suspended:
    """What the state knew about a connection when the events switched to another one."""

    client: Handshake | None = None
    agent: Handshake | None = None
    listed: tuple[ListedSession, ...] = ()
    _at_restart: Vector[Any] = field(default=EMPTY, alias="_at_restart", metadata=NOT_SAVED)
