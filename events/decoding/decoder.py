"""The public `Decoder`: JSON-RPC messages in, events out."""

import copy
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
from ..requests import Batch, LoadStarted, PromptEnded, PromptSent, Request, Response
from ..rpc import OTHER_SIDE, SENDERS, method_by_shape
from ..tape_format import CONNECTION, DISCONNECTED, NOTE_PREFIX
from ..updates import ExtraFields, ReplayComplete
from . import interleaving, notes
from .methods import decode_error, decode_request, decode_result
from .structure import MALFORMED, structure
from .updates import UPDATE_KINDS, decode_update
from .vendors import Vendors

_NO_PARAMS, _NOTHING = Json("null"), Message("2.0")
_new_request, _new_response = maker(Request), maker(Response)
_LIKE_A_LOADS_ANSWER = (None, "session/new", "session/set_config_option")
# The fields of `Connection` that all connections in one file share.
_PER_FILE = {"line", "is_acp", "sessions"}
_ACP_ONLY = ("session/", "fs/", "terminal/")


class Decoder:
    """Decodes the messages of one connection, in the order that they passed.

    `updates` maps a vendor's update kinds to your own attrs classes; see `ExtensionUpdate`.
    `dialects` are used in addition to the built-in ones.
    `events` gives your own event classes the names under which a journal stores them.

    `connection` is what the decoder remembers between messages. Save and set it to resume decoding later.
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
        # Prompts whose response will never come. The next decoded frame reports them as ended.
        self._lost_prompts: list[Request] = []
        # A file with `CONNECTION` notes holds several connections, which are numbered.
        self._connection_number, self._other_connections = 0, dict[int, Connection]()

    def feed(
        self, message: Any, *, line: int | None = None, sender: Side | None = None, time: float | None = None
    ) -> list[Event]:
        """Decode one message, or a list of them. Bad traffic gives a `Diagnostic` and never raises.

        Without `line`, messages are counted from 1. Without `sender`, it is inferred.
        """
        line = self.connection.line + 1 if line is None else line
        return self.decode(Frame(as_message(message), line, sender, time))

    def decode(self, frame: Frame, for_check: bool = True) -> list[Event]:
        """Decode a frame of a recording, and set `frame.sender` if the message shows who sent it.

        With `for_check`, each update keeps a copy of its params in `sent`. Only `check` needs that.
        """
        message, connection = frame.message, self.connection
        events: list[Event] = []
        connection.line = frame.line or connection.line
        if fault := flaw(message):
            if isinstance(message, list | Fault):
                return (
                    self._batch(frame) if isinstance(message, list) else self._unreadable(message, frame.line)
                )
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
            elif frame.sender is None and isinstance(method, str) and method.startswith(NOTE_PREFIX):
                self._note(frame, method, events)
            elif isinstance(method, str):
                self._request(frame, method, events)
        except MALFORMED as error:
            events.append(_malformed(message, error))
        except RecursionError:
            events.append(Diagnostic("too-deep", TOO_DEEP))
        for event in events:
            if event.line is None:
                return self._with_positions(events, frame)
        return self._with_positions(events, frame) if self._lost_prompts else events

    def fresh(self) -> "Decoder":
        """A new decoder with the same options, at the start of a connection."""
        return Decoder(updates=self._vendors.classes, dialects=self._vendors.own, events=self.own_events)

    @property
    def fingerprint(self) -> str | None:
        """Text that differs between decoders that may decode differently, for use as a cache key.

        It is None if one of the `dialects` has no `version`, because a change to it could not be noticed.
        """
        classes = sorted((self._vendors.classes | self.own_events).items())
        fields = [(name, [(each.name, each.type) for each in attrs.fields(cls)]) for name, cls in classes]
        versions = [dialect.version for dialect in self._vendors.own]
        return None if None in versions else ascii((fields, versions))

    def _with_positions(self, events: list[Event], frame: Frame) -> list[Event]:
        """Add the frame's line, sender and time to the events, and report any lost prompts first.

        A `Request` is not copied, because its response refers to that same object.
        """
        every = self._end_lost_prompts(frame.line) if self._lost_prompts else []
        for event in events:
            is_placed = event.line is not None or type(event) is Request
            every.append(event if is_placed else placed(event, frame.line, frame.sender, frame.time))
        return every

    def _batch(self, frame: Frame) -> list[Event]:
        # Batches cannot be nested. Replacing an inner one by None reports it as invalid.
        members = (None if isinstance(each, list) else as_message(each) for each in frame.message)
        frames = (Frame(member, frame.line, frame.sender, frame.time) for member in members)
        events = [event for each in frames for event in self.decode(each)]
        senders = {event.sender for event in events} - {None}
        if len(senders) != 1:  # An array with messages from both sides is a saved conversation, not a batch.
            return events
        return [Batch(len(events), line=frame.line, sender=senders.pop(), time=frame.time), *events]

    def _unreadable(self, fault: Fault, line: int | None) -> list[Event]:
        """Report an unreadable line. If it may have held a prompt or its response, keep the turns apart."""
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
            if structure(session, str) not in connection.sessions and _is_forks_history(update, connection):
                events.append(LoadStarted(session, is_read=True))
            connection.enter(session)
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
        elif method == CONNECTION:
            self._switch_connection(structure(frame.message.params["connection"], int))

    def _switch_connection(self, number: int) -> None:
        """Switch to another connection's state. Change it in place, because readers keep a reference."""
        current = self.connection
        self._other_connections[self._connection_number] = copy.copy(current)
        other = self._other_connections.get(number) or Connection()
        for name in attrs.fields_dict(Connection).keys() - _PER_FILE:
            setattr(current, name, getattr(other, name))
        self._connection_number = number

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
        # Some vendors send their update kinds under a method of their own.
        classes = self._vendors.classes
        if classes and session is not None and dig_text(params, "update", "sessionUpdate") in classes:
            events.append(self._vendors.extension(session, params["update"]))

    def _elicitation_session(self, method: str, params: dict[str, Any], session: str | None) -> str | None:
        """Find an elicitation's session, from its request id or elicitation id if it names no session."""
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
                self._lost_prompts.append(prompt)

    def _end_lost_prompts(self, line: int | None) -> list[Event]:
        """These events have no sender and no time, because no message caused them."""
        prompts, self._lost_prompts = self._lost_prompts, []
        return [
            PromptEnded(prompt.session_id or "", prompt.request_id, lost=True, line=line)
            for prompt in prompts
        ]

    def _response(self, frame: Frame, events: list[Event]) -> None:
        message, connection = frame.message, self.connection
        raw = None if message.result is UNSET else message.result
        failure = None if message.error is UNSET else message.error
        request_id = None if message.id is UNSET else message.id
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
            return  # Drop a response that could belong to either connection.
        events += (
            decode_error(call, error, connection)
            if error
            else decode_result(call, raw if isinstance(raw, dict) else {}, connection, self._vendors, frame)
        )

    def _may_end_a_load(self, method: str | None, sender: Side | None) -> bool:
        """If only the agent's side was recorded, a response that ends no turn shows that a reload is over."""
        connection = self.connection
        is_one_sided = not (connection.requests.heard_client or sender == "client" or connection.v2)
        return is_one_sided and connection.session is not None and method in _LIKE_A_LOADS_ANSWER

    def _unseen_call(self, response: Message, sender: Side | None) -> Request | None:
        """Infer an unrecorded request: its method from the response's shape, in the latest session."""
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


def _is_forks_history(update: Any, connection: Connection) -> bool:
    """Whether an update for an unknown session is the history of a fork that has not been answered yet.

    Some agents send that history before the fork's id. During a prompt, the session may be a subagent.
    """
    is_prompt = (dig_text(update, "sessionUpdate") or "").startswith("user_message")
    requests = connection.requests
    return bool(requests.of_method("session/fork")) and (
        is_prompt or not requests.of_method("session/prompt")
    )


def _malformed(message: Message, error: Exception) -> Diagnostic:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    what = dig_text(message.params, "update", "sessionUpdate") or dig_text(message.method) or "response"
    return Diagnostic("malformed", f"unreadable {what[:80]}: {cause[:200]}")
