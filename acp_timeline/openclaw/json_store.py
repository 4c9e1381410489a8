"""Reads transcripts from JSON files: those of OpenClaw 2026.7, and saved gateway replies."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from acp_timeline.events.json_values import dig, dig_list, dig_text

from ..files import InputError, as_text, open_binary
from .history import History, history_of, is_message, parsed


def _text(path: Path) -> str:
    with open_binary(path) as file, as_text(file, path) as text:
        return text.read()


def read_file(path: Path) -> tuple[History, str | None]:
    """Read JSON Lines, a saved gateway reply or a trajectory export. Also returns its session key, if any."""
    text = _text(path)
    document = parsed(text)
    reply = dig(document, "result") or dig(document, "payload") or document
    key = dig_text(reply, "sessionKey")
    if isinstance(dig(reply, "messages"), list):
        lossy = f"{path}: chat.history cuts long text and may drop file references; prefer sessions.get"
        return History(reply["messages"], True, (lossy,) if key else ()), key
    history = (
        History(records) if (records := dig_list(reply, "entries") or dig_list(reply)) else _lines(path, text)
    )
    if not any(is_message(record) or dig(record, "type") == "session" for record in history.records):
        raise InputError(f"{path}: not an OpenClaw transcript (no session header and no message records)")
    return history, key


def _lines(path: Path, text: str) -> History:
    lines = [(number, parsed(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return history_of([(f"{path}: line {number}", record) for number, record in lines])


def indexed_sessions(index: Path) -> dict[str, Callable[[], History]]:
    entries = parsed(_text(index))
    if not isinstance(entries, dict) or (
        entries and not any(dig_text(each, "sessionId") for each in entries.values())
    ):
        raise InputError(f"{index}: unknown layout (expected session keys, each with a sessionId)")
    return {key: functools.partial(_indexed_history, index.parent, entry) for key, entry in entries.items()}


def _indexed_history(folder: Path, entry: Any) -> History:
    """Join all of a session's files. OpenClaw's `/new` command renames the old file and starts another."""
    current = dig_text(entry, "sessionId")
    family = [*(name for name in dig_list(entry, "usageFamilySessionIds") if name != current), current]
    files = sorted(folder.glob("*.jsonl*"))
    paths = [path for name in family for path in files if _belongs(path.name, str(name))]
    if not paths:
        raise InputError(f"{folder}: the transcript {current}.jsonl is missing")
    parts = [_lines(path, _text(path)) for path in paths]
    warnings = tuple(warning for part in parts for warning in part.warnings)
    return History([record for part in parts for record in part.records], warnings=warnings)


def _belongs(name: str, session_id: str) -> bool:
    return name == f"{session_id}.jsonl" or name.startswith(f"{session_id}.jsonl.reset.")
