"""A recording as exchanges: each request of the client, and all that the agent did about it."""

from typing import Any

from attrs import Factory, define

from acp_timeline.events import Event, Request, Response, StateUpdate
from acp_timeline.events._json import dig


@define(eq=False)
class Exchange:
    """`steps` pairs an action with a message: `send`, `answer`, `await` a response, or await a `cancel`."""

    method: str
    session_id: str | None = None
    prompt: Any = None
    steps: list[tuple[str, dict[str, Any]]] = Factory(list)


def exchanges(messages: list[tuple[Any, list[Event]]]) -> list[Exchange]:
    script: list[Exchange] = []
    unanswered: dict[object, Exchange] = {}
    # Prompts and loads take their session's updates, oldest first, until they are over.
    working: dict[str | None, list[Exchange]] = {}
    asked: dict[object, Exchange] = {}
    latest = Exchange("")
    for message, events in messages:
        event = next((each for each in events if each.sender), None)
        if event is None or not isinstance(message, dict):
            continue
        session = getattr(event, "session_id", None)
        queue = working.setdefault(session, [])
        owner = queue[0] if queue else latest
        if event.sender == "client" and isinstance(event, Request):
            if event.request_id is not None:
                latest = unanswered[event.request_id] = Exchange(
                    event.method, session, dig(message, "params", "prompt")
                )
                script.append(latest)
                queue += [latest] if event.method in ("session/prompt", "session/load") else []
            elif event.method == "session/cancel":
                owner.steps.append(("cancel", message))
        elif event.sender == "client" and isinstance(event, Response):
            asked.pop(event.request_id, owner).steps.append(("await", message))
        elif isinstance(event, Response):
            exchange = unanswered.pop(event.request_id, None)
            if exchange is None:
                if latest.method or event.method is None:
                    continue
                # With the agent's side alone, a response closes all that came since the last.
                exchange, latest = Exchange(event.method, session, None, latest.steps), Exchange("")
                script.append(exchange)
            exchange.steps.append(("answer", message))
            if dig(message, "result", "messageId") is None:
                queue[:] = [each for each in queue if each is not exchange]
        elif event.sender == "agent":
            owner.steps.append(("send", message))
            if isinstance(event, Request) and event.request_id is not None:
                asked[event.request_id] = owner
                owner.steps += [] if owner.method else [("await", {"id": event.request_id})]
            elif isinstance(event, StateUpdate) and event.state == "idle" and len(queue) > 0:
                del queue[0]
    return script
