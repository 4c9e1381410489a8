"""The public `Decoder`: JSON-RPC messages in, events out."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
from msgspec import UNSET

from ..base import Diagnostic, Event, Side
from ..connection import Connection, OpenRequests
from ..content import RpcError
from ..copying import maker, placed
from ..dialects.dialect import Dialect
from ..framing.frame import Fault, Frame
from ..json_values import TOO_DEEP, Json, dig_text, json_bytes
from ..message import Message, as_message, as_plain, flaw, given
from ..requests import Batch, PromptEnded, PromptSent, Request, Response
from ..rpc import OTHER_SIDE, SENDERS, method_by_shape
from ..tape_format import DISCONNECTED, NOTE_PREFIX
from ..updates import ExtraFields, ReplayComplete
from . import interleaving, notes
from .methods import decode_error, decode_request, decode_result
from .structure import MALFORMED, structure
from .updates import UPDATE_KINDS, decode_update
from .vendors import Vendors

_NO_PARAMS, _NOTHING = Json("null"), Message("2.0")
_new_request, _new_response = maker(Request), maker(Response)
_LIKE_A_LOADS_ANSWER = (None, "session/new", "session/set_config_option")
_ACP_ONLY = ("session/", "fs/", "terminal/")


class Decoder:
    """Decodes the messages of one connection, in the order that they passed.

    `updates` maps a vendor's update kinds to your own attrs classes; see `ExtensionUpdate`.
    `dialects` are read besides the built-in ones. `events` names the application's own, for a journal.
    """

    def __init__(
        self,
        *,
        updates: Mapping[str, type] | None = None,
        dialects: Iterable[Dialect] = (),
        events: Mapping[str, type[Event]] | None = None,
    ) -> None:
        self.own_events = dict(events or {})
        for name, own in self.own_events.items():
            if not (
                isinstance(name, str)
                and isinstance(own, type)
                and issubclass(own, Event)
                and "__attrs_attrs__" in vars(own)
            ):
                raise ValueError(f"events must map names to attrs subclasses of Event, got {name!r}: {own!r}")
        self._vendors = Vendors(dialects, updates)
        for kind, cls in self._vendors.classes.items():
            if kind in UPDATE_KINDS or not attrs.has(cls):
                raise ValueError(
                    f"updates must map kinds outside stable ACP to attrs classes, got {kind!r}: {cls!r}"
                )
        self.connection = Connection()
        self._given_up: list[Request] = []

    def feed(
        self, message: Any, *, line: int | None = None, sender: Side | None = None, time: float | None = None
    ) -> list[Event]:
        """Decode one message, or a list of them. Bad traffic gives a `Diagnostic` and never raises.

        Without `line`, messages are counted from 1. Without `sender`, it is inferred.
        """
        line = self.connection.line + 1 if line is None else line
        return self.decode(Frame(as_message(message), line, sender, time))

    def decode(self, frame: Frame, for_check: bool = True) -> list[Event]:
        """The readers below leave the sender in `frame`. What they give no line gets that of the frame.

        Only `check` reads the copy of its params that an update has in `sent`, so a fold may do without.
        """
        message, connection = frame.message, self.connection
        events: list[Event] = []
        connection.line = frame.line or connection.line
        if fault := flaw(message):
            if isinstance(message, list | Fault):
                return self._batch(frame) if isinstance(message, list) else self._lose(message, frame.line)
            frame.sender = SENDERS.get(dig_text(as_plain(message), "method") or "") or frame.sender
            events.append(Diagnostic("invalid-message", f"not valid JSON-RPC: {fault}"))
            if not isinstance(message, Message) or not isinstance(
                given(message.id), str | int | float | None
            ):
                message = _NOTHING
        try:
            method = message.method
            if method == "session/update":
                frame.sender = "agent"
                self._update(frame, events, for_check)
            elif message.result is not UNSET or message.error is not UNSET:
                self._response(frame, events)
            elif isinstance(method, str) and method.startswith(NOTE_PREFIX) and frame.sender is None:
                self._note(frame, method, events)
            elif isinstance(method, str):
                self._request(frame, method, events)
        except MALFORMED as error:
            events.append(_malformed(message, error))
        except RecursionError:
            events.append(Diagnostic("too-deep", TOO_DEEP))
        for event in events:
            if event.line is None:
                return self._placed(events, frame)
        return self._placed(events, frame) if self._given_up else events

    _decode = decode

    @property
    def _connection(self) -> Connection:
        return self.connection

    @property
    def fingerprint(self) -> str | None:
        """Text that differs between decoders that may decode differently, for use as a cache key.

        It is None if one of the `dialects` has no `version`, because a change to it could not be noticed.
        """
        classes = sorted((self._vendors.classes | self.own_events).items())
        fields = [(name, [(each.name, each.type) for each in attrs.fields(cls)]) for name, cls in classes]
        versions = [dialect.version for dialect in self._vendors.own]
        return None if None in versions else ascii((fields, versions))

    def _placed(self, events: list[Event], frame: Frame) -> list[Event]:
        """A request stays as it is, since its response will name that very object."""
        every = self._ends_of_given_up(frame.line) if self._given_up else []
        for event in events:
            is_placed = event.line is not None or type(event) is Request
            every.append(event if is_placed else placed(event, frame.line, frame.sender, frame.time))
        return every

    def _batch(self, frame: Frame) -> list[Event]:
        # A batch holds no batches, and None is as invalid.
        members = (None if isinstance(each, list) else as_message(each) for each in frame.message)
        frames = (Frame(member, frame.line, frame.sender, frame.time) for member in members)
        events = [event for each in frames for event in self.decode(each)]
        senders = {event.sender for event in events} - {None}
        if len(senders) != 1:  # An array that holds both directions is a saved conversation.
            return events
        return [Batch(len(events), line=frame.line, sender=senders.pop(), time=frame.time), *events]

    def _lose(self, fault: Fault, line: int | None) -> list[Event]:
        """Keep an unreadable line from costing the turns around it, if it was a prompt or its answer."""
        connection, diagnostic = self.connection, Diagnostic(fault.code, fault.cause, line=line)
        if fault.lost is None or '"sessionUpdate"' in fault.lost:
            return [diagnostic]
        if '"session/prompt"' not in fault.lost:
            connection.unsure = connection.requests.of_method("session/prompt")
            return [diagnostic]
        named = re.search(r'"sessionId":\s*"([^"\\]+)"', fault.lost)
        return [
            diagnostic,
            PromptSent(named[1] if named else connection.session or "", None, line=line, sender="client"),
        ]

    def _update(self, frame: Frame, events: list[Event], for_check: bool) -> None:
        params = frame.message.params
        connection, update = self.connection, params["update"]
        session = params.get("sessionId", connection.session or "")
        if session != connection.session or session is None:
            connection.enter(structure(session, str))
        if session in connection.left_behind:
            events += interleaving.of_old_session(connection)
        try:
            sent = json_bytes(params) if for_check else b""
            events += decode_update(session, update, connection, self._vendors, frame, sent)
        except MALFORMED:
            events.append(ExtraFields(session, "malformed", Json.of(update)))  # Keep what was sent.
            raise
        if len(params) > 2:
            extra = {key: value for key, value in params.items() if key not in ("sessionId", "update")}
            events.append(ExtraFields(session, "session/update", Json.of(extra)))

    def _note(self, frame: Frame, method: str, events: list[Event]) -> None:
        place = Event(line=frame.line or self.connection.line, time=frame.time)
        events += notes.decode_note(method, frame.message.params, place, self.own_events)
        if method == DISCONNECTED:
            self.connection.requests = OpenRequests(heard_client=self.connection.requests.heard_client)
            self.connection.unsure = []

    def fresh(self) -> "Decoder":
        """The same decoder, at the start of a connection."""
        return Decoder(updates=self._vendors.classes, dialects=self._vendors.own, events=self.own_events)

    def _request(self, frame: Frame, method: str, events: list[Event]) -> None:
        connection, raw = self.connection, frame.message.params
        params = raw if isinstance(raw, dict) else {}
        frame.sender = SENDERS.get(method) or frame.sender
        session = named if isinstance(named := params.get("sessionId"), str) and named else None
        if method == "session/prompt":
            connection.enter(session := session or connection.session or "")
            if connection.unsure:
                self._give_up([each for each in connection.unsure if each.session_id == session])
        elif method == "initialize":
            connection.abandoned = list(connection.requests.by_id)
            self._give_up(connection.requests.of_method("session/prompt"))
            connection.requests, connection.unsure = OpenRequests(), []
        elif method == "$/cancel_request" and (about := connection.requests.with_id(params.get("requestId"))):
            frame.sender = frame.sender or about[-1].sender
        elif method.startswith("elicitation/"):
            session = self._elicitation_session(method, params, session)

        if not connection.is_acp:
            connection.is_acp = method in SENDERS and (session is not None or method.startswith(_ACP_ONLY))
        if session is not None:
            connection.sessions.add(session)
        call = _new_request(
            method,
            Json.of(raw),
            given(frame.message.id),
            session,
            method not in SENDERS,
            line=frame.line,
            sender=frame.sender,
            time=frame.time,
        )
        if connection.handshakes > 1 or method == "initialize":
            events += interleaving.of_request(call, connection)
        if call.request_id is not None:
            connection.requests.add(call)
        events.append(call)
        events += decode_request(call, params, connection, self._vendors)
        # Vendors also send their kinds under their own method.
        classes = self._vendors.classes
        if classes and session is not None and dig_text(params, "update", "sessionUpdate") in classes:
            events.append(self._vendors.extension(session, params["update"]))

    def _elicitation_session(self, method: str, params: dict[str, Any], session: str | None) -> str | None:
        """An elicitation may name only the request that it is about, and its completion only itself."""
        connection, name = self.connection, dig_text(params, "elicitationId")
        if method != "elicitation/create":
            return session or connection.elicitations.pop(name or "", None)
        about = connection.requests.with_id(params.get("requestId"))
        session = session or next((each.session_id for each in about if each.sender == "client"), None)
        if session and name:
            connection.elicitations[name] = session
        return session

    def _give_up(self, prompts: list[Request]) -> None:
        requests = self.connection.requests
        for prompt in prompts:
            if prompt in requests.with_id(prompt.request_id):
                requests.remove(prompt)
                self._given_up.append(prompt)

    def _ends_of_given_up(self, line: int | None) -> list[Event]:
        """Nobody sent these, and nobody knows when they were."""
        prompts, self._given_up = self._given_up, []
        return [
            PromptEnded(prompt.session_id or "", prompt.request_id, lost=True, line=line)
            for prompt in prompts
        ]

    def _response(self, frame: Frame, events: list[Event]) -> None:
        message, connection = frame.message, self.connection
        raw, failure, request_id = given(message.result), given(message.error), given(message.id)
        call = request = connection.requests.answer(message, frame.sender)
        if request is None:
            events += interleaving.of_unpaired_response(request_id, connection)
            call = self._unseen_call(message, frame.sender)
        method, session = (call.method, call.session_id) if call else (None, None)
        frame.sender = frame.sender or OTHER_SIDE[call.sender if call else None]
        error = None
        if failure is not None:
            error = structure(failure if isinstance(failure, dict) else {"message": failure}, RpcError)
        result, extension = None if error else Json.of(raw), method is not None and method not in SENDERS
        events.append(
            _new_response(
                method,
                result,
                error,
                request_id,
                session,
                extension,
                request,
                line=frame.line,
                sender=frame.sender,
                time=frame.time,
            )
        )
        if request is None and error is None and self._may_end_a_load(method, frame.sender):
            events.append(ReplayComplete(dig_text(raw, "sessionId") or connection.session or ""))
        is_doubtful = connection.is_interleaved and (request is None or request_id in connection.ambiguous)
        if call is None or (is_doubtful and call.sender == "agent"):
            return  # No answer is better than another window's.
        events += (
            decode_error(call, error)
            if error
            else decode_result(call, raw if isinstance(raw, dict) else {}, connection, self._vendors)
        )

    def _may_end_a_load(self, method: str | None, sender: Side | None) -> bool:
        """With the agent's side alone, an answer that ends no turn is the only sign that a replay is over."""
        connection = self.connection
        is_one_sided = not (connection.requests.heard_client or sender == "client" or connection.v2)
        return is_one_sided and connection.session is not None and method in _LIKE_A_LOADS_ANSWER

    def _unseen_call(self, response: Message, sender: Side | None) -> Request | None:
        """In a recording of one side, a response's shape tells its method. Its session is the latest."""
        latest = self.connection.session
        method = method_by_shape(response.result)
        if given(response.error) and given(response.id) is not None and sender != "client" and latest:
            method = None if self.connection.requests.heard_client else "session/prompt"
        if method is None:
            return None
        session = None if method in ("initialize", "session/new") else latest
        if method == "session/prompt":
            self.connection.enter(session := session or "")
        return Request(method, _NO_PARAMS, given(response.id), session, sender=SENDERS[method])


def _malformed(message: Message, error: Exception) -> Diagnostic:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    what = dig_text(message.params, "update", "sessionUpdate") or dig_text(message.method) or "response"
    return Diagnostic("malformed", f"unreadable {what[:80]}: {cause[:200]}")
