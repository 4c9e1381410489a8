"""What a decoder remembers between messages."""

from typing import Any

from attrs import Factory, define
from msgspec import UNSET

from .base import RequestId, Side
from .content import UsageScope
from .message import Message
from .requests import Request
from .rpc import RESULT_KEYS, SENDERS, method_by_shape


@define
class OpenRequests:
    """The unanswered requests. Each side numbers its own requests, so two of them can have the same id."""

    by_id: dict[RequestId | None, list[Request]] = Factory(dict)
    heard_client: bool = False
    agent_only: bool = False

    def add(self, request: Request) -> None:
        self.heard_client |= request.sender == "client"
        others = self.by_id.get(request.request_id)
        kept = [each for each in others if each.sender != request.sender] if others else ()
        self.by_id[request.request_id] = [*kept, request]

    def with_id(self, request_id: Any) -> list[Request]:
        return self.by_id.get(request_id, []) if isinstance(request_id, (int, str, float)) else []

    def of_method(self, method: str) -> list[Request]:
        return [each for group in self.by_id.values() for each in group if each.method == method]

    def remove(self, request: Request) -> None:
        group = self.by_id[request.request_id]
        group.remove(request)
        if not group:
            del self.by_id[request.request_id]

    def answer(self, response: Message, sender: Side | None) -> Request | None:
        """Remove and return the request that `response` answers. Match by sender, shape, then recency."""
        shape = method_by_shape(response.result)
        if sender is None and shape is None and self.agent_only and not self.heard_client:
            sender = "agent"
        best = None
        for each in self.with_id(response.id):
            possible = each.sender != sender if sender else not shape or each.sender in (SENDERS[shape], None)
            if possible and (best is None or _fits(each, response, shape) >= _fits(best, response, shape)):
                best = each
        if best is None:
            self.agent_only |= shape is not None and SENDERS[shape] == "client"
        else:
            self.remove(best)
        return best


def _fits(request: Request, response: Message, shape: str | None) -> bool:
    if shape:
        return request.method == shape
    return response.error is not UNSET or request.method not in RESULT_KEYS.values()


@define
class Launch:
    """An open tool call that starts a subagent inside its own session.

    With `is_blocking`, the parent sends no text until the call ends. `child_id` is the subagent's own id.
    """

    description: str | None
    is_blocking: bool = False
    child_id: str | None = None


@define
class Connection:
    """The decoder's memory of one connection. It is plain data, so that a checkpoint can store it."""

    v2: bool = False
    line: int = 0
    usage_scope: UsageScope = "turn"
    # MCP and LSP are JSON-RPC too, and have an `initialize` of their own.
    is_acp: bool = False
    # The latest session. Traffic that names no session belongs to it.
    session: str | None = None
    sessions: set[str] = Factory(set)
    requests: OpenRequests = Factory(OpenRequests)
    # Open prompts whose answer may have been on an unreadable line.
    unsure: list[Request] = Factory(list)
    # The session of each URL elicitation, because `elicitation/complete` does not name the session.
    elicitations: dict[str, str] = Factory(dict)
    # The sessions that the client opened on this connection, and those that it opened only on earlier ones.
    opened: set[str] = Factory(set)
    left_behind: set[str] = Factory(set)
    # The ids of the requests that were open when this connection began.
    abandoned: list[RequestId | None] = Factory(list)
    # Request ids that are open on two connections, so that a response could belong to either.
    ambiguous: list[RequestId | None] = Factory(list)
    handshakes: int = 0
    is_interleaved: bool = False
    # By session, then by tool call id.
    launches: dict[str, dict[str, Launch]] = Factory(dict)
    # The session of each open request in which a vendor asks the user something, by method and id.
    questions: dict[tuple[str, RequestId | None], str] = Factory(dict)
    # Whatever the dialects need to remember, by topic.
    notes: dict[str, dict[str, str]] = Factory(dict)

    def enter(self, session: str) -> None:
        self.session, self.is_acp = session, True
        self.sessions.add(session)
