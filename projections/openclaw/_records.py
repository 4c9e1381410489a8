"""One transcript record, whether from a store or from a gateway reply."""

import json
from collections.abc import Iterator
from typing import Any

from attrs import frozen

from acp_timeline.events import Attachment
from acp_timeline.events._decoding.structure import MALFORMED, structure
from acp_timeline.events._framing.stamps import epoch_seconds
from acp_timeline.events._json import dig, dig_list, dig_text

from .._references import digest

_DELIVERED = {
    "status": "ok",
    "deliveryStatus": "sent",
    "sourceReplySink": "internal-ui",
    "sourceReplyDeliveryMode": "message_tool_only",
}


@frozen
class Record:
    """`received` is when the gateway got the message, and `stored` when it wrote it."""

    id: str
    role: str
    text: str
    message: dict[str, Any]
    received: float | None
    stored: float | None

    @property
    def is_copy(self) -> bool:
        """The gateway's own note, or its mirror of a delivery that another record holds."""
        return self.message.get("model") in ("gateway-injected", "delivery-mirror")


def as_record(raw: Any) -> Record | None:
    """None for a control record. A gateway reply gives bare messages, with their id under `__openclaw`."""
    wrapped = isinstance(dig(raw, "message"), dict)
    message = raw["message"] if wrapped else raw
    role = dig_text(message, "role")
    if role is None:
        return None
    content = message.get("content")
    texts = [dig_text(block, "text") or "" for block in dig_list(content) if dig(block, "type") == "text"]
    identity = (
        raw.get("id") or dig(message, "__openclaw", "id") or message.get("timestamp") or raw.get("timestamp")
    )
    stored = raw.get("timestamp") if wrapped else dig(message, "__openclaw", "recordTimestampMs")
    return Record(
        id=str(identity or digest(json.dumps(content, sort_keys=True))),
        role=role.lower(),
        text=content if isinstance(content, str) else "\n".join(texts),
        message=message,
        received=epoch_seconds(message.get("timestamp")),
        stored=epoch_seconds(stored),
    )


def tool_result(record: Record) -> tuple[str | None, Any]:
    """A tool's name and details, seen through the `tool_call` wrapper."""
    name, details = dig_text(record.message, "toolName"), record.message.get("details")
    if name == "tool_call":
        return dig_text(details, "tool", "name"), dig(details, "result", "details")
    return name, details


def delivered_files(details: Any) -> Iterator[Attachment]:
    """What a `message` tool call sent to this very conversation."""
    if any(dig(details, key) != value for key, value in _DELIVERED.items()):
        return
    reply = dig(details, "sourceReply")
    uris = dict.fromkeys(
        uri for uri in (dig(reply, "mediaUrl"), *dig_list(reply, "mediaUrls")) if isinstance(uri, str)
    )
    yield from _described(list(uris), dig_list(reply, "attachments"))


def declared_files(record: Record) -> Iterator[Attachment]:
    """The files that an assistant record lists in structured form."""
    for media in dig_list(record.message, "__openclaw", "media"):
        if uri := dig_text(media, "path") or dig_text(media, "url"):
            yield _attachment(uri, media)
    uris = [uri for uri in dig_list(record.message, "openclawDelivery", "mediaUrls") if isinstance(uri, str)]
    shown = [
        block for block in dig_list(record.message, "openclawDisplayContent") if dig(block, "type") != "text"
    ]
    yield from _described(uris, [dig(block, "attachment") or block for block in shown])


def _described(uris: list[str], descriptions: list[Any]) -> list[Attachment]:
    """Descriptions name no path, so they count only where there is one for each."""
    if len(uris) != len(descriptions):
        return [Attachment(uri) for uri in uris]
    return [_attachment(uri, description) for uri, description in zip(uris, descriptions, strict=True)]


def _attachment(uri: str, facts: Any) -> Attachment:
    name = dig_text(facts, "fileName") or dig_text(facts, "label") or dig_text(facts, "name")
    mime_type = dig_text(facts, "contentType") or dig_text(facts, "mimeType")
    try:
        size = structure(dig(facts, "sizeBytes"), int)
    except MALFORMED:
        size = None
    return Attachment(uri, name, mime_type, size)
