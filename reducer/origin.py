"""Where events come from: the agent, its connection and the file."""

from typing import Any

from attrs import field, frozen

from acp_timeline.events import Handshake

from .containers.index import Index
from .containers.vector import Vector


@frozen
class Agent:
    name: str | None = None
    version: str | None = None


@frozen
class Origin:
    """The state has the origin of the current events, and a session has that of its latest event."""

    connection: int = 0
    file: str | None = None


@frozen
class OtherConnections:
    """For each connection that is not the current one: both handshakes, and its `State._at_restart`."""

    handshakes: Index[int, tuple[Handshake | None, Handshake | None]] = Index()
    _at_restart: Index[int, Vector[Any]] = field(default=Index(), alias="_at_restart")
