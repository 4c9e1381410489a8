"""Our own form of recording, which `record`, `cut` and the journal write with credentials masked."""

import errno
import json
import os
import stat
from typing import Any

from acp_timeline.events.internals import Side, json_bytes, parse_json

from .files import GZIP_MAGIC, StrPath

LOGIN_METHODS = ("authenticate", "auth/login", "providers/set")

_MASK = "[masked]"


class Tape:
    """`logins` holds the ids of the login requests that are open, whose answers are masked too."""

    def __init__(self, path: StrPath, *, mask: bool = True) -> None:
        self._mask = mask
        self.logins: list[object] = []
        name = os.path.expanduser(path)
        self._file = open(name, "a+b", buffering=0, opener=lambda at, how: os.open(at, how, 0o600))  # noqa: SIM115
        facts = os.fstat(self._file.fileno())
        self._is_file = stat.S_ISREG(facts.st_mode)
        if self._is_file:
            self._file.seek(0)
            if self._file.read(2) == GZIP_MAGIC:
                self._file.close()
                raise OSError(errno.EINVAL, "it is gzipped, and lines added to it could not be read")
            os.chmod(name, 0o600)
            self._file.seek(max(facts.st_size - 1, 0))
            if self._file.read(1) not in (b"", b"\n"):  # An earlier writer was killed in mid-line.
                self._write(b"\n")

    def append(self, milliseconds: float, sender: Side | None, sent: bytes) -> bytes:
        """Write the line for what was `sent`, and return it. On an `OSError`, none of it was written."""
        logins = self.logins.copy()
        self._write(line := tape_line(milliseconds, sender, sent, logins, mask=self._mask))
        self.logins = logins
        return line

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _write(self, data: bytes) -> None:
        written = 0
        try:
            while written < len(data):
                written += self._file.write(memoryview(data)[written:])
        except OSError:
            if written and self._is_file:
                self._file.truncate(self._file.tell() - written)
            raise


def tape_line(
    milliseconds: float | None, sender: Side | None, sent: bytes, logins: list[object], *, mask: bool = True
) -> bytes:
    """The line for what was `sent`. It keeps `logins` up to date."""
    message = _as_json(sender, sent, logins, mask)
    return b'{"ts":%b,"dir":%b,"msg":%b}\n' % (json_bytes(milliseconds), json_bytes(sender), message)


def _as_json(sender: Side | None, sent: bytes, logins: list[object], mask: bool) -> bytes:
    try:
        message = parse_json(sent.decode())
    except (ValueError, RecursionError):
        # What cannot be parsed cannot be masked, so of a client's line only the start is kept.
        kept = sent[: 48 if mask and sender != "agent" else 2000]
        return json.dumps(kept.decode(errors="replace")).encode()
    members = (message if isinstance(message, list) else [message]) if mask else []
    masked = [_mask_secrets(sender, each, logins) for each in members if isinstance(each, dict)]
    return json.dumps(message).encode() if any(masked) else sent.strip().replace(b"\r", b" ")


def _mask_secrets(sender: Side | None, message: dict[str, Any], logins: list[object]) -> bool:
    """Mask in place, and say whether there was anything to mask."""
    params = message.get("params")
    if message.get("method") in LOGIN_METHODS:
        logins.append(message.get("id"))
        message["params"] = _masked(params)
        return True
    if sender != "client" and "method" not in message and message.get("id") in logins:
        logins.remove(message.get("id"))
        message.update({"result": _masked(message["result"])} if "result" in message else {})
        return True
    servers = params.get("mcpServers") if isinstance(params, dict) else None
    listed = servers.values() if isinstance(servers, dict) else servers if isinstance(servers, list) else ()
    for server in listed:
        if isinstance(server, dict):
            server.update({key: _masked(server[key]) for key in ("env", "headers") if key in server})
    return bool(listed)


def _masked(value: Any) -> Any:
    """Strings go. Structure stays, with the names of variables and of the way to log in."""
    if isinstance(value, dict):
        kept = ("methodId", "name") if "value" in value else ("methodId",)
        return {key: field if key in kept else _masked(field) for key, field in value.items()}
    if isinstance(value, list):
        return [_masked(each) for each in value]
    return _MASK if isinstance(value, str) else value
