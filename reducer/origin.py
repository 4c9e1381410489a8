"""Where events come from: the agent, its connection and the file."""

from attrs import frozen

from acp_timeline.events import Handshake

from .containers.index import Index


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
    """The client's and the agent's handshake on each connection that is not the current one."""

    handshakes: Index[int, tuple[Handshake | None, Handshake | None]] = Index()
