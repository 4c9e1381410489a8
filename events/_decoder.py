"""The public `Decoder`: JSON-RPC messages in, events out."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import msgspec

from ._base import Diagnostic, Event, Side
from ._calls import Batch, Handshake, PromptEnded, PromptSent, Request, Response, SessionOpened
from ._content import RpcError, TextBlock
from ._decode_calls import decode_error, decode_request, decode_result
from ._decode_updates import CHUNK_ROLES, UPDATE_KINDS, Place, decode_update
from ._fast import TextMessage, TextParams
from ._json import TOO_DEEP, Json, dig, dig_text
from ._pairing import OTHER_SIDE, SENDERS, OpenRequests, Pending, method_by_shape
from ._structure import MALFORMED, structure
from ._updates import ExtensionUpdate, ExtraFields, MessageChunk

_NO_PARAMS = Json("null")


class Decoder:
    """Decodes the messages of one connection, in the order that they passed.

    `updates` maps a vendor's update kinds to your own attrs classes; see `ExtensionUpdate`.
    """

    def __init__(self, *, updates: Mapping[str, type] | None = None) -> None:
        self._own = dict(updates or {})
        for kind, cls in self._own.items():
            if kind in UPDATE_KINDS or not attrs.has(cls):
                raise ValueError(
                    f"updates must map kinds outside stable ACP to attrs classes, got {kind!r}: {cls!r}"
                )
        self._requests = OpenRequests()
        self._elicitations: dict[str, str] = {}
        self._unsure: list[Pending] = []
        self._session: str | None = None
        self._v2 = False
        self._line = 0

    def feed(
        self, message: Any, *, line: int | None = None, sender: Side | None = None, time: float | None = None
    ) -> list[Event]:
        """Decode one message, or a list of them. Bad traffic gives a `Diagnostic` and never raises.

        Without `line`, messages are counted from 1. Without `sender`, it is inferred.
        """
        self._line = line = self._line + 1 if line is None else line
        try:
            params = msgspec.convert(message, TextMessage).params
        except ValueError:
            return self._feed_plain(message, line, sender, time)
        return [self._text_chunk(params, params.update.content.text, line, time)]

    def _text_chunk(
        self, params: TextParams, text: str, line: int, time: float | None = None
    ) -> MessageChunk:
        update = params.update
        self._session = session = params.session_id
        chunk = object.__new__(MessageChunk)  # Its `__init__` would cost as much as parsing the line.
        fields = {
            "line": line,
            "sender": "agent",
            "time": time,
            "session_id": session,
            "role": CHUNK_ROLES[update.session_update],
            "content": TextBlock(text),
            "message_id": update.message_id,
            "splits": not self._v2,
        }
        object.__setattr__(chunk, "__dict__", fields)
        return chunk

    def _feed_plain(self, message: Any, line: int, sender: Side | None, time: float | None) -> list[Event]:
        place: Place = {"line": line, "sender": sender, "time": time}
        if not isinstance(message, list):
            return self._decode(message, place)
        events = [event for member in message for event in self._decode(member, place.copy())]
        senders = {event.sender for event in events} - {None}
        # An array that holds both directions is a saved conversation, not a batch.
        return (
            [Batch(len(events), line=line, sender=senders.pop(), time=time), *events]
            if len(senders) == 1
            else events
        )

    def _lose(self, fault: Diagnostic, text: str) -> list[Event]:
        """Keep an unreadable line from costing the turns around it, if it was a prompt or its answer."""
        if '"sessionUpdate"' in text:
            return [fault]
        if '"session/prompt"' not in text:
            self._unsure = self._requests.prompts()
            return [fault]
        named = re.search(r'"sessionId":\s*"([^"\\]+)"', text)
        return [
            fault,
            PromptSent(named[1] if named else self._session or "", None, line=fault.line, sender="client"),
        ]

    def _decode(self, message: Any, place: Place) -> list[Event]:
        events: list[Event] = []
        if flaw := _flaw(message):
            if isinstance(message, dict):
                place["sender"] = SENDERS.get(dig_text(message, "method") or "") or place["sender"]
            events.append(Diagnostic("invalid-message", f"not valid JSON-RPC: {flaw}", **place))
            if not isinstance(message, dict) or not isinstance(message.get("id"), str | int | float | None):
                return events
        method = message.get("method")
        try:
            if method == "session/update":
                self._update(message.get("params"), place, events)
            elif "result" in message or "error" in message:
                events.extend(self._response(message, place))
            elif isinstance(method, str):
                events.extend(self._request(method, message, place))
        except MALFORMED as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            what = (
                dig_text(message, "params", "update", "sessionUpdate")
                or dig_text(message, "method")
                or "response"
            )
            events.append(Diagnostic("malformed", f"unreadable {what[:80]}: {cause[:200]}", **place))
        except RecursionError:
            events.append(Diagnostic("too-deep", TOO_DEEP, **place))
        return events

    def _update(self, params: Any, place: Place, events: list[Event]) -> None:
        place["sender"] = "agent"
        update = params["update"]
        self._session = session = structure(params.get("sessionId", self._session or ""), str)
        try:
            events += decode_update(session, update, place, self._v2, self._own)
        except MALFORMED:
            # Keep what was sent, beside the diagnostic.
            events.append(ExtraFields(session, "malformed", Json.of(update), **place))
            raise
        if len(params) > 2:
            extra = {key: value for key, value in params.items() if key not in ("sessionId", "update")}
            events.append(ExtraFields(session, "session/update", Json.of(extra), **place))

    def _request(self, method: str, message: dict[str, Any], place: Place) -> Iterator[Event]:
        raw, request_id = message.get("params"), message.get("id")
        params = raw if isinstance(raw, dict) else {}
        place["sender"] = SENDERS.get(method) or place["sender"]
        session = dig_text(params, "sessionId") or self._elicitations.pop(
            dig_text(params, "elicitationId") or "", None
        )
        if about := self._requests.with_id(params.get("requestId")):
            if method == "$/cancel_request":
                place["sender"] = place["sender"] or about[-1].sender
            elif method == "elicitation/create" and session is None:
                session = next((each.session_id for each in about if each.sender == "client"), None)
        if method == "elicitation/create" and session and (key := dig_text(params, "elicitationId")):
            self._elicitations[key] = session

        if method == "initialize":
            yield from self._abandon(self._requests.prompts(), place)
            self._requests, self._unsure = OpenRequests(), []
        elif method == "session/prompt":
            self._session = session = session or self._session or ""
            yield from self._abandon([each for each in self._unsure if each.session_id == session], place)
        request = Pending(method, place["sender"], request_id, session, Json.of(raw))
        if request_id is not None:
            self._requests.add(request)
        yield Request(method, request.params, request_id, session, method not in SENDERS, **place)
        yield from decode_request(request, params, place, self._v2)
        kind = dig_text(params, "update", "sessionUpdate")
        if kind in self._own and session is not None:  # Vendors also send their kinds under their own method.
            own = decode_update(session, params["update"], place, self._v2, self._own)
            yield from (event for event in own if isinstance(event, ExtensionUpdate))

    def _abandon(self, prompts: list[Pending], place: Place) -> Iterator[Event]:
        for prompt in prompts:
            if prompt in self._requests.with_id(prompt.request_id):
                self._requests.remove(prompt)
                yield PromptEnded(prompt.session_id or "", prompt.request_id, line=place["line"])

    def _response(self, message: dict[str, Any], place: Place) -> Iterator[Event]:
        raw, failure, request_id = message.get("result"), message.get("error"), message.get("id")
        request = self._requests.answer(message, place["sender"]) or self._unseen_request(
            message, place["sender"]
        )
        method, session = (request.method, request.session_id) if request else (None, None)
        place["sender"] = place["sender"] or OTHER_SIDE[request.sender if request else None]
        extension = method is not None and method not in SENDERS
        if failure is not None:
            error = structure(failure if isinstance(failure, dict) else {"message": failure}, RpcError)
            yield Response(method, None, error, request_id, session, extension, **place)
            yield from decode_error(request, error, place) if request else ()
            return
        yield Response(method, Json.of(raw), None, request_id, session, extension, **place)
        for event in (
            decode_result(request, raw if isinstance(raw, dict) else {}, place, self._v2) if request else ()
        ):
            if isinstance(event, Handshake):
                self._v2 = (event.protocol_version or 1) >= 2
            elif isinstance(event, SessionOpened):
                self._session = event.session_id
            yield event

    def _unseen_request(self, response: dict[str, Any], sender: Side | None) -> Pending | None:
        """In a recording of one side, a response's shape tells its method. Its session is the latest."""
        method = method_by_shape(response.get("result"))
        if response.get("error") and response.get("id") is not None and sender != "client" and self._session:
            method = None if self._requests.heard_client else "session/prompt"
        if method is None:
            return None
        session = None if method in ("initialize", "session/new") else self._session
        if method == "session/prompt":
            session = session or ""
        return Pending(method, SENDERS[method], response.get("id"), session, _NO_PARAMS)


def _flaw(message: Any) -> str | None:
    """How a message breaks JSON-RPC. A missing `jsonrpc` is no flaw: recorders drop it."""
    if not isinstance(message, dict):
        return "a message must be an object"
    if message.get("jsonrpc", "2.0") != "2.0":
        return 'jsonrpc must be "2.0"'
    if "id" in message and type(message["id"]) not in (str, int, float, type(None)):
        return "id must be a string or a number"
    if "result" in message or "error" in message:
        error = message.get("error")
        if error is not None and message.get("result") is not None:
            return "a response has both result and error"
        if error is not None and (type(dig(error, "code")) is not int or dig_text(error, "message") is None):
            return "an error needs an integer code and a message"
        return None if "id" in message else "a response needs an id"
    if not isinstance(message.get("method"), str):
        return "it has no method, result or error"
    params = message.get("params")
    return (
        None if params is None or isinstance(params, (dict, list)) else "params must be an object or an array"
    )
