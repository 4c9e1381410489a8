"""One transcript record, read from OpenClaw's store or fetched from its gateway."""

import json
from itertools import pairwise
from typing import Any

from attrs import frozen

from acp_timeline.events import Attachment
from acp_timeline.events.decoding.structure import MALFORMED, structure
from acp_timeline.events.framing.stamps import epoch_seconds
from acp_timeline.events.json_values import dig, dig_list, dig_text

from ..document.references import OUTGOING, digest
from .masks import stands_for


@frozen
class Record:
    """`received` is when the gateway got the message, and `stored` is when it wrote the record."""

    id: str
    role: str
    text: str
    message: dict[str, Any]
    received: float | None
    stored: float | None
    parent_id: str | None

    @property
    def is_copy(self) -> bool:
        """Whether this is a note by the gateway, or its mirror of a delivery that is in another record."""
        return self.message.get("model") in ("gateway-injected", "delivery-mirror")

    @property
    def is_automation(self) -> bool:
        """The result of a scheduled job or a heartbeat that ran elsewhere."""
        return self.message.get("model") == "automation-result"

    @property
    def is_final(self) -> bool:
        """Whether this is an assistant record that ends the model's work."""
        if self.role != "assistant" or self.message.get("model") == "delivery-mirror":
            return False
        calls = any(dig(block, "type") == "toolCall" for block in dig_list(self.message, "content"))
        return not calls and self.message.get("stopReason") != "toolUse"

    @property
    def tool_arguments(self) -> dict[str | None, Any]:
        """The arguments of each tool call in this record, by the call's id."""
        calls = (block for block in dig_list(self.message, "content") if dig(block, "type") == "toolCall")
        return {dig_text(call, "id"): dig(call, "arguments") for call in calls}

    @property
    def key(self) -> str:
        """The record's idempotency key. Most keys are built from a run's id."""
        own = dig_text(self.message, "idempotencyKey")
        return own or dig_text(self.message, "__openclaw", "idempotencyKey") or ""

    @property
    def run_id(self) -> str | None:
        """The id of the run that wrote the record. In OpenClaw 2026.7 only user records have one."""
        if self.role == "user" and self.key.endswith(":user"):
            return self.key.removesuffix(":user")
        return dig_text(self.message, "__openclaw", "runId")

    @property
    def number(self) -> int | None:
        """The message's number in the session, from 1. Gateway history has it instead of `parent_id`."""
        number = dig(self.message, "__openclaw", "seq")
        return number if type(number) is int else None


def as_record(raw: Any) -> Record | None:
    """Parses a record, or returns None for a control record, which has no role.

    History fetched from the gateway has bare messages, with their id under `__openclaw`.
    """
    wrapped = isinstance(dig(raw, "message"), dict)
    message = raw["message"] if wrapped else raw
    role = dig_text(message, "role")
    if role is None:
        return None
    content = message.get("content")
    texts = [dig_text(block, "text") or "" for block in dig_list(content) if dig(block, "type") == "text"]
    if role.lower() == "assistant":
        # A reply that contains a secret may be stored twice: first masked, then plain.
        kept = (one for one, other in pairwise(texts) if one == other or not stands_for(one, other))
        texts = [*kept, *texts[-1:]]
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
        parent_id=dig_text(raw, "parentId"),
    )


def tool_result(record: Record) -> tuple[str | None, Any]:
    """A tool result's name and details. For the `tool_call` wrapper, those of the tool that it called."""
    name, details = dig_text(record.message, "toolName"), record.message.get("details")
    if name == "tool_call":
        return dig_text(details, "tool", "name"), dig(details, "result", "details")
    return name, details


def described(uri: str, facts: Any) -> Attachment:
    """A file, with whatever `facts` declare about it."""
    name = dig_text(facts, "fileName") or dig_text(facts, "label") or dig_text(facts, "name")
    mime_type = dig_text(facts, "contentType") or dig_text(facts, "mimeType")
    try:
        size = structure(dig(facts, "sizeBytes"), int)
    except MALFORMED:
        size = None
    url = dig_text(facts, "url") or ""
    return Attachment(uri, name, mime_type, size, stored_copy=url if url.startswith(OUTGOING) else None)
