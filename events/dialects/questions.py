"""A vendor's own request that waits for the user becomes an elicitation."""

from collections.abc import Iterator

from ..base import Event
from ..connection import Connection
from ..json_values import Json, dig, dig_list, dig_text
from ..requests import ElicitationAnswered, ElicitationRequested, Request
from .dialect import Fields

_ACTIONS = {"answered": "accept", "accepted": "accept", "approved": "accept", "cancelled": "cancel"}


def ask(call: Request, message: str, connection: Connection) -> Iterator[Event]:
    """Turn a vendor's request into an elicitation. If it names no session, use the latest session."""
    session = call.session_id or connection.session
    if session is not None and call.request_id is not None:
        connection.questions[call.method, call.request_id] = session
        tool = dig_text(call.params, "toolCallId")
        yield ElicitationRequested(session, call.request_id, message, tool_call_id=tool, extra=call.params)


def ask_each(call: Request, params: Fields, connection: Connection) -> Iterator[Event]:
    """Like `ask`, for a request with a list of `questions`. They are joined into one message."""
    texts = (dig_text(each, "prompt") or dig_text(each, "question") for each in dig_list(params, "questions"))
    return ask(call, "\n".join(filter(None, texts)) or dig_text(params, "title") or "", connection)


def answer(call: Request, result: Fields, connection: Connection) -> Iterator[Event]:
    """Decode the user's answer. `outcome` is a string, or an object with that string and the answers."""
    fields = result["outcome"] if isinstance(result.get("outcome"), dict) else result
    outcome, answers = dig_text(fields, "outcome"), dig(fields, "answers")
    action = _ACTIONS.get(outcome, "decline") if outcome else "error"
    if (session := connection.questions.pop((call.method, call.request_id), None)) is not None:
        yield ElicitationAnswered(session, call.request_id, action, Json.of(answers) if answers else None)
