"""The file of a pulled session. Each pull that finds a change appends a whole connection to it."""

import hashlib
import json
import re
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

from acp_timeline.events.json_values import dig, dig_list, dig_text, parse_json

from ..tape import Tape

# The id of the made-up `session/list` call that holds the session's title and date.
LIST_ID = "list"
# These describe the agent as it is now. Every other kind of update is part of the session's history.
_NOT_HISTORY = (
    *("available_commands_update", "config_option_update", "current_mode_update", "notice"),
    *("replay_complete", "session_info_update", "state_update", "usage_update"),
)


def history_in(message: Any) -> dict[str, Any] | None:
    """The message's update, if it is part of a session's history."""
    update = dig(message, "params", "update")
    return update if isinstance(update, dict) and update.get("sessionUpdate") not in _NOT_HISTORY else None


class Summary:
    """Enough of one pull to tell whether another differs from it."""

    def __init__(self) -> None:
        self._digest, self._listed_date = hashlib.sha256(), ""
        self.date = ""

    def add(self, sender: object, message: Any) -> None:
        if update := history_in(message):
            # Message ids may change from one load to the next.
            content = {key: value for key, value in update.items() if key != "messageId"}
            self._digest.update(json.dumps(content, sort_keys=True).encode())
        elif sender == "agent" and dig(message, "id") == LIST_ID:
            for entry in dig_list(message, "result", "sessions"):
                self._listed_date = dig_text(entry, "updatedAt") or ""
                self._digest.update(ascii(dig(entry, "title")).encode())
        elif sender == "agent" and isinstance(message, dict) and "result" in message:
            # Count the responses, so that an interrupted pull has no date and differs from a complete one.
            self.date = self._listed_date
            self._digest.update(b"answered")

    def is_same(self, other: "Summary") -> bool:
        return self._digest.digest() == other._digest.digest()


class SessionFile:
    """`last` summarises the latest pull in the file, if there is one."""

    def __init__(self, folder: Path, agent: str, session_id: str) -> None:
        self._path = folder / _file_name(agent, session_id)
        self.last: Summary | None = None
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, RecursionError):
                    self._read(parse_json(line.decode()))

    def _read(self, record: Any) -> None:
        if self.last is None or dig(record, "msg", "method") == "initialize":
            self.last = Summary()
        self.last.add(dig(record, "dir"), dig(record, "msg"))

    def append(self, lines: IO[bytes]) -> None:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with closing(Tape(self._path)) as tape:
            tape.extend(lines)
            tape.sync()


def _file_name(agent: str, session_id: str) -> str:
    """A file name from the safe characters of the agent's name and the id, made unique by a hash."""
    plain = (
        re.sub(r"[^A-Za-z0-9_]+", "-", each).strip("-")[:24]
        for each in (agent.rpartition("/")[2], session_id)
    )
    digest = hashlib.sha256(ascii((agent, session_id)).encode()).hexdigest()[:8]
    return "-".join(filter(None, (*plain, digest))) + ".jsonl"
