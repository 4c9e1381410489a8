"""A recording as a script for `play`: each request of the client, with all that the agent did for it."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from attrs import Factory, define

from acp_timeline.events import Event, PromptAccepted, Request, Response, StateUpdate
from acp_timeline.events.base import Side
from acp_timeline.events.decoding.methods import OPENERS
from acp_timeline.events.dialects.dialect import REBUILT
from acp_timeline.events.dialects.drafts import READ
from acp_timeline.events.framing.frame import Frame
from acp_timeline.events.json_values import dig, dig_text
from acp_timeline.events.rpc import SENDERS
from acp_timeline.projections.cutting.owners import session_of
from acp_timeline.reducer import State, replay
from acp_timeline.reducer.family import lineage
from acp_timeline.reducer.history.reloads import reload_of
from acp_timeline.reducer.prompts import turn_of_request

_NOTIFICATIONS = ("session/update", "elicitation/complete", "auth/status_update")
# The agent sends updates while one of these requests is open.
_LASTING = ("session/prompt", "session/load", READ)
_INTERNAL_ERROR = -32603


class Move(NamedTuple):
    """`send` a call, `answer` the request, or wait for the client's `response`, `cancel` or `request`."""

    action: Literal["send", "answer", "response", "cancel", "request"]
    message: dict[str, Any]
    time: float | None = None
    line: int | None = None


@define(eq=False)
class Exchange:
    """A client's request, and the moves that answer it.

    `params` is None if the request was not recorded. `--strict` then neither requires nor compares it.
    """

    method: str
    session_id: str | None = None
    params: Any = None
    moves: list[Move] = Factory(list)
    time: float | None = None
    line: int | None = None


class Script:
    def __init__(self, messages: Iterable[tuple[Frame, list[Event]]]) -> None:
        self.exchanges: list[Exchange] = []
        self.is_v2 = False
        # The reducer says which turn or load an update is for.
        self._state = State()
        self._prompts: dict[tuple[str | None, str], Exchange] = {}
        self._loads: dict[str | None, Exchange] = {}
        # The client's open requests, by `id(request)`. A response refers to that same object.
        self._unanswered: dict[int, tuple[Request, Exchange]] = {}
        # The agent's open requests, each with its exchange and the index of its move.
        self._asked: dict[object, tuple[Exchange, int]] = {}
        self._has_client_answers = False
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
        owner, self._state = self._active_exchange(session), replay(events, self._state)
        if isinstance(call, Response):
            if self._sender_of_response(call) == "client":
                self._client_answers(frame, call)
            else:
                self._agent_answers(frame, call, session, owner)
        elif call and _sender_of_call(call) == "client":
            self._client_calls(frame, call, owner)
        elif call or frame.message.get("method") == "session/update":
            self._agent_calls(frame, session, owner or self._active_exchange(session) or self._latest)
        self.is_v2 |= any(isinstance(event, StateUpdate | PromptAccepted) for event in events)
        if session:
            self._sessions[session] = None

    def _sender_of_response(self, call: Response) -> Side:
        return call.sender or ("client" if call.request_id in self._asked else "agent")

    def _active_exchange(self, session: str | None) -> Exchange | None:
        """The exchange of the reload or prompt that is running in this session, or else in a parent."""
        if session is not None and (replaying := reload_of(self._state, session)):
            return self._loads.get(replaying.state.sessions[0].id)
        turns = ((each.id, turn.id) for each in lineage(self._state, session) if (turn := each.running_turn))
        return next(filter(None, map(self._prompts.get, turns)), None)

    def _client_calls(self, frame: Frame, call: Request, working: Exchange | None) -> None:
        if call.request_id is None:
            if call.method == "session/cancel" and working:
                working.moves.append(Move("cancel", frame.message, frame.time, frame.line))
            return
        params = frame.message.get("params") or {}
        is_sure = call.sender is not None and dig(params, "_meta") != REBUILT
        exchange = Exchange(
            call.method, call.session_id, params if is_sure else None, [], frame.time, frame.line
        )
        self.exchanges.append(exchange)
        self._unanswered[id(call)] = call, exchange
        session = None if call.session_id is None else self._state.session(call.session_id)
        if call.method in ("session/load", "session/resume", READ):
            self._loads[call.session_id] = exchange
        elif (
            call.method == "session/prompt"
            and session
            and (turn := turn_of_request(session, call.request_id))
        ):
            self._prompts[session.id, turn.id] = exchange
        if call.method in _LASTING or not self._active_exchange(self._latest.session_id):
            self._latest = exchange

    def _client_answers(self, frame: Frame, call: Response) -> None:
        self._has_client_answers |= call.request_id != call.method  # A rebuilt call's id is its method.
        if asked := self._asked.pop(call.request_id, None):
            exchange, place = asked
            answer = {**frame.message, "method": exchange.moves[place].message["method"]}
            exchange.moves.append(Move("response", answer, frame.time, frame.line))

    def _agent_answers(
        self, frame: Frame, call: Response, session: str | None, working: Exchange | None
    ) -> None:
        _, exchange = self._unanswered.pop(id(call.request), (None, None))
        if exchange is None:
            if self._latest.method or call.method is None:
                return
            # Only the agent's side was recorded, so all moves since the last response belong to this one.
            exchange = Exchange(call.method, call.session_id, None, self._latest.moves)
            self._latest = Exchange("")
            self.exchanges.append(exchange)
        exchange.moves.append(Move("answer", _outcome(frame.message), frame.time, frame.line))
        if exchange.method in OPENERS:
            self._opened.add(session)
        if (
            working
            and working.session_id == exchange.session_id
            and working is not exchange
            and exchange.method not in _LASTING
            and exchange.params is not None
        ):
            # A request that is answered in the middle of a turn, such as steering.
            working.moves.append(Move("request", {"method": exchange.method}, frame.time, exchange.line))

    def _agent_calls(self, frame: Frame, session: str | None, owner: Exchange) -> None:
        message = _call(frame.message, session)
        is_request = SENDERS.get(message["method"]) == "agent" and message["method"] not in _NOTIFICATIONS
        if type(frame.message.get("id")) in (int, float, str) and message["method"] not in _NOTIFICATIONS:
            message["id"] = frame.message["id"]
        elif is_request:
            message["id"] = f"play-{len(self._asked)}"
        if "id" in message:
            self._asked[message["id"]] = owner, len(owner.moves)
        owner.moves.append(Move("send", message, frame.time, frame.line))

    def _finish(self) -> None:
        """Fill in what was not recorded: the client's answers, the handshake and each `session/new`."""
        if not self._has_client_answers:
            for exchange, place in sorted(self._asked.values(), key=lambda each: -each[1]):
                asked = exchange.moves[place]
                exchange.moves.insert(place + 1, asked._replace(action="response"))
        if not self._latest.method and self._latest.moves and self._sessions:
            self.exchanges.append(Exchange("session/prompt", None, None, self._latest.moves))
        if not self.exchanges:
            return
        for name in self._sessions:
            if name not in self._opened and len(list(lineage(self._state, name))) == 1:
                uses = (place for place, each in enumerate(self.exchanges) if each.session_id == name)
                self.exchanges.insert(
                    next(uses, len(self.exchanges)), _made_up("session/new", sessionId=name)
                )
        if all(each.method != "initialize" for each in self.exchanges):
            v2 = {"protocolVersion": 2, "info": {"name": "acp-timeline play", "version": "0"}}
            self.exchanges.insert(0, _made_up("initialize", **(v2 if self.is_v2 else {"protocolVersion": 1})))


def _sender_of_call(call: Request) -> Side:
    """If the sender is unknown, guess the client for a request and the agent for a notification."""
    return call.sender or ("agent" if call.request_id is None else "client")


def _made_up(method: str, **result: Any) -> Exchange:
    return Exchange(method, moves=[Move("answer", {"result": result})])


def _call(message: dict[str, Any], session: str | None) -> dict[str, Any]:
    params = message.get("params")
    if message["method"] == "session/update" and isinstance(params, dict) and session:
        params = {"sessionId": session, **params}
    if dig(params, "_meta") == REBUILT:
        params = {key: value for key, value in message["params"].items() if key != "_meta"}
    return {"method": message["method"], **({"params": params} if isinstance(params, dict | list) else {})}


def _outcome(response: dict[str, Any]) -> dict[str, Any]:
    """A valid result or a valid error, even if the recorded response is neither."""
    error = response.get("error")
    if error is None:
        return {"result": response.get("result")}
    fields = error if isinstance(error, dict) else {}
    code = fields["code"] if type(fields.get("code")) is int else _INTERNAL_ERROR
    words = dig_text(error, "message")
    return {"error": {**fields, "code": code, "message": str(error) if words is None else words}}
