"""A recording as exchanges: each request of the client, and all that the agent did about it."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from attrs import Factory, define

from acp_timeline.events import Event, PromptAccepted, Request, Response, StateUpdate, SubagentUpdate
from acp_timeline.events.internals import OPENERS, REBUILT, SENDERS, Frame, Side, dig, dig_text, session_of

_NOTIFICATIONS = ("session/update", "elicitation/complete")
_LASTING = ("session/prompt", "session/load")
_INTERNAL_ERROR = -32603


class Step(NamedTuple):
    """`send` a call, `answer` the request, or wait for the client's `response`, `cancel` or `request`."""

    action: Literal["send", "answer", "response", "cancel", "request"]
    message: dict[str, Any]
    time: float | None = None
    line: int | None = None


@define(eq=False)
class Exchange:
    """`params` is None where the request is not known for sure, so no client can be held to it."""

    method: str
    session_id: str | None = None
    params: Any = None
    steps: list[Step] = Factory(list)
    time: float | None = None
    line: int | None = None


class Script:
    def __init__(self, messages: Iterable[tuple[Frame, list[Event]]]) -> None:
        self.exchanges: list[Exchange] = []
        self.is_v2 = False
        self._unanswered: dict[object, Exchange] = {}
        # Prompts and loads take their session's updates, oldest first, until they are over.
        self._working: dict[str | None, list[Exchange]] = {}
        self._parents: dict[str | None, str] = {}
        # The agent's open requests, each with the place of its step.
        self._asked: dict[object, tuple[Exchange, int]] = {}
        self._hears_answers = False
        self._latest = Exchange("")
        self._opened: set[str | None] = set()
        self._sessions: dict[str, None] = {}
        for frame, events in messages:
            if isinstance(frame.message, dict) and events:
                self._add(frame, events)
        self._finish()

    def _add(self, frame: Frame, events: list[Event]) -> None:
        call = next((each for each in events if isinstance(each, Request | Response)), None)
        session = session_of(events) or None
        if isinstance(call, Response):
            if self._sender_of_response(call) == "client":
                self._client_answers(frame, call)
            else:
                self._agent_answers(frame, call, session)
        elif call and _sender_of_call(call) == "client":
            self._client_calls(frame, call)
        elif call or frame.message.get("method") == "session/update":
            self._agent_calls(frame, session)
        for event in events:
            if isinstance(event, SubagentUpdate):
                self._parents.setdefault(event.child_id, self._parents.get(session, event.session_id))
            elif isinstance(event, StateUpdate | PromptAccepted):
                self.is_v2 = True
            if isinstance(event, StateUpdate) and event.state == "idle":
                del self._working.get(session, [])[:1]
        if session:
            self._sessions[session] = None

    def _sender_of_response(self, call: Response) -> Side:
        return call.sender or ("client" if call.request_id in self._asked else "agent")

    def _at_work(self, session: str | None) -> Exchange | None:
        queue = self._working.get(session) or self._working.get(self._parents.get(session, session))
        return queue[0] if queue else None

    def _client_calls(self, frame: Frame, call: Request) -> None:
        working = self._at_work(call.session_id)
        if call.request_id is None:
            if call.method == "session/cancel" and working:
                working.steps.append(Step("cancel", frame.message, frame.time, frame.line))
            return
        params = frame.message.get("params") or {}
        is_sure = call.sender is not None and dig(params, "_meta") != REBUILT
        exchange = Exchange(
            call.method, call.session_id, params if is_sure else None, [], frame.time, frame.line
        )
        self.exchanges.append(exchange)
        self._unanswered[call.request_id] = exchange
        if call.method == "initialize":  # Nothing that was open on the last connection goes on.
            self._working.clear()
        if call.method in _LASTING:
            self._working.setdefault(call.session_id, []).append(exchange)
        if call.method in _LASTING or not any(self._working.values()):
            self._latest = exchange

    def _client_answers(self, frame: Frame, call: Response) -> None:
        self._hears_answers |= call.request_id != call.method  # A rebuilt call has its method for an id.
        if asked := self._asked.pop(call.request_id, None):
            exchange, place = asked
            answer = {**frame.message, "method": exchange.steps[place].message["method"]}
            exchange.steps.append(Step("response", answer, frame.time, frame.line))

    def _agent_answers(self, frame: Frame, call: Response, session: str | None) -> None:
        exchange = self._unanswered.pop(call.request_id, None)
        if exchange is None:
            if self._latest.method or call.method is None:
                return
            # With the agent's side alone, a response closes all that came since the last.
            exchange = Exchange(call.method, call.session_id, None, self._latest.steps)
            self._latest = Exchange("")
            self.exchanges.append(exchange)
        exchange.steps.append(Step("answer", _outcome(frame.message), frame.time, frame.line))
        if exchange.method in OPENERS:
            self._opened.add(session)
        queue = self._working.get(exchange.session_id, [])
        if exchange in queue and dig(frame.message, "result", "messageId") is None:
            queue.remove(exchange)
        elif queue and exchange.method not in _LASTING and exchange.params is not None:
            # Steering, say, which is answered in the midst of a turn.
            queue[0].steps.append(Step("request", {"method": exchange.method}, frame.time, exchange.line))

    def _agent_calls(self, frame: Frame, session: str | None) -> None:
        owner = self._at_work(session) or self._latest
        message = _call(frame.message, session)
        is_request = SENDERS.get(message["method"]) == "agent" and message["method"] not in _NOTIFICATIONS
        if type(frame.message.get("id")) in (int, float, str) and message["method"] not in _NOTIFICATIONS:
            message["id"] = frame.message["id"]
        elif is_request:
            message["id"] = f"play-{len(self._asked)}"
        if "id" in message:
            self._asked[message["id"]] = owner, len(owner.steps)
        owner.steps.append(Step("send", message, frame.time, frame.line))

    def _finish(self) -> None:
        """Make up for what was not recorded: the client's answers, a handshake, a session's start."""
        if not self._hears_answers:
            for exchange, place in sorted(self._asked.values(), key=lambda each: -each[1]):
                asked = exchange.steps[place]
                exchange.steps.insert(place + 1, asked._replace(action="response"))
        if not self._latest.method and self._latest.steps and self._sessions:
            self.exchanges.append(Exchange("session/prompt", None, None, self._latest.steps))
        if not self.exchanges:
            return
        for name in self._sessions:
            if name not in self._opened and name not in self._parents:
                uses = (place for place, each in enumerate(self.exchanges) if each.session_id == name)
                self.exchanges.insert(
                    next(uses, len(self.exchanges)), _made_up("session/new", sessionId=name)
                )
        if all(each.method != "initialize" for each in self.exchanges):
            v2 = {"protocolVersion": 2, "info": {"name": "acp-timeline play", "version": "0"}}
            self.exchanges.insert(0, _made_up("initialize", **(v2 if self.is_v2 else {"protocolVersion": 1})))


def _sender_of_call(call: Request) -> Side:
    """A recording may not tell who sent a vendor's call. Most requests are a client's, and most news not."""
    return call.sender or ("agent" if call.request_id is None else "client")


def _made_up(method: str, **result: Any) -> Exchange:
    return Exchange(method, steps=[Step("answer", {"result": result})])


def _call(message: dict[str, Any], session: str | None) -> dict[str, Any]:
    params = message.get("params")
    if message["method"] == "session/update" and isinstance(params, dict) and session:
        params = {"sessionId": session, **params}
    if dig(params, "_meta") == REBUILT:
        params = {key: value for key, value in message["params"].items() if key != "_meta"}
    return {"method": message["method"], **({"params": params} if isinstance(params, dict | list) else {})}


def _outcome(response: dict[str, Any]) -> dict[str, Any]:
    """Either a result or an error, whatever the recorder made of it."""
    error = response.get("error")
    if error is None:
        return {"result": response.get("result")}
    fields = error if isinstance(error, dict) else {}
    code = fields["code"] if type(fields.get("code")) is int else _INTERNAL_ERROR
    words = dig_text(error, "message")
    return {"error": {**fields, "code": code, "message": str(error) if words is None else words}}
