"""Harbor's runs: a record for each callback of its client, and a summary with the prompt beside them."""

import re
from typing import Any

from ..json_values import dig, dig_text
from .dialect import Fields, prompt, prompt_answer, rebuilt

EVENTS_FILE, SUMMARY_FILE = "acp-events.jsonl", "acp-summary.json"
# The subfolders of a run in which these files may be.
FOLDERS = (".", "agent")

_INTERNAL_ERROR = -32603
# Each callback's method, and the record's keys that form its result. None means no result was logged.
_CALLS: dict[str, tuple[str, tuple[str, ...] | None]] = {
    "request_permission": ("session/request_permission", None),
    "read_text_file": ("fs/read_text_file", None),
    "write_text_file": ("fs/write_text_file", None),
    "create_terminal": ("terminal/create", ("terminalId",)),
    "terminal_output": ("terminal/output", None),
    "wait_for_terminal_exit": ("terminal/wait_for_exit", ("exitCode", "signal")),
    "kill_terminal": ("terminal/kill", ()),
    "release_terminal": ("terminal/release", ()),
}


def messages_in(record: Fields) -> list[Fields]:
    kind, payload = record.get("event_type"), record.get("payload")
    if not (isinstance(kind, str) and isinstance(payload, dict)):
        return []
    if kind in ("ext_method", "ext_notification") and (method := dig_text(payload, "method")):
        # The SDK removes the leading underscore from extension methods.
        return [{"method": "_" + method.removeprefix("_"), "params": payload.get("params")}]
    if kind not in _CALLS:
        return []
    method, answered = _CALLS[kind]
    fields = {re.sub("_(.)", lambda found: found[1].upper(), key): value for key, value in payload.items()}
    result = None if answered is None else {key: fields.pop(key, None) for key in answered}
    return rebuilt(method, fields, result)


def around(summary: Any, first_session: str | None) -> tuple[list[Fields], list[Fields]]:
    """The messages that a summary stands for: those before the run's records, and those after."""
    session = dig_text(summary, "session", "sessionId") or first_session or ""
    before: list[Fields] = []
    if isinstance(handshake := dig(summary, "initialize"), dict):
        before.append({"id": "initialize", "result": handshake})
    if isinstance(opened := dig(summary, "session"), dict):
        before += rebuilt("session/new", {"cwd": dig(summary, "workspace")}, {**opened, "sessionId": session})
    if dig(summary, "set_model_response", "configOptions"):
        before += rebuilt("session/set_config_option", {"sessionId": session}, summary["set_model_response"])
    elif model := dig_text(summary, "resolved_session_model_id"):
        before += rebuilt("session/set_model", {"sessionId": session, "modelId": model}, {})
    if (instruction := dig_text(summary, "instruction")) is None:
        return before, []
    before.append(prompt(session, [{"type": "text", "text": instruction}]))
    if (failure := dig_text(summary, "error", "message")) is not None and not summary.get("prompt_response"):
        return before, [prompt_answer(session, error={"code": _INTERNAL_ERROR, "message": failure})]
    result = summary.get("prompt_response")
    return before, [prompt_answer(session, result=result)] if result else []
