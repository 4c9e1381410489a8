"""Writes `{ts, dir, msg}` lines, with credentials masked, for `record`, `pull`, `cut` and the journal."""

import errno
import json
import os
import stat
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import Any

from acp_timeline.events.base import Side
from acp_timeline.events.json_values import json_bytes, parse_json
from acp_timeline.events.tape_format import TIME_LIMIT
from acp_timeline.projections.redaction.credentials import LOGIN_METHODS, without_credentials

from .compression import MAGIC
from .files import StrPath


class Taken(OSError):
    """Another recorder or store writes to the file."""


class Tape:
    """Appends to a file, and locks it so that the lines of two writers are never mixed.

    `logins` holds the ids of open login requests, so that their answers are masked too.
    """

    def __init__(self, path: StrPath, *, mask: bool = True) -> None:
        self._mask, self._name = mask, os.path.expanduser(path)
        self.logins: list[object] = []
        with ExitStack() as stack:
            self._file = stack.enter_context(open(self._name, "a+b", buffering=0, opener=_private))
            self._facts = os.fstat(self._file.fileno())
            self._is_file = stat.S_ISREG(self._facts.st_mode)
            if self._is_file:
                self._name = os.path.realpath(self._name)
                self._lock(stack)
                self._prepare()
            self._closing = stack.pop_all()

    def _lock(self, stack: ExitStack) -> None:
        from filelock import FileLock, Timeout  # Loaded on use, since `cut` and `play` take no lock.

        name = f"{self._name}.lock"
        try:
            stack.enter_context(FileLock(name, timeout=0, mode=0o600, thread_local=False))
        except Timeout:
            raise Taken(errno.EBUSY, "another store or recorder has it open") from None
        stack.callback(_remove, name)  # Remove the file before unlocking, while it is still ours.

    def _prepare(self) -> None:
        self._file.seek(0)
        if self._file.read(6).startswith(MAGIC):
            raise OSError(errno.EINVAL, "it is compressed, and lines added to it could not be read")
        os.chmod(self._name, 0o600)
        self._file.seek(max(self._file.seek(0, os.SEEK_END) - 1, 0))
        if self._file.read(1) not in (b"", b"\n"):  # An earlier writer was killed in mid-line.
            self.extend([b"\n"])

    def size(self) -> int | None:
        """None once the file has been deleted, moved or replaced. A pipe or a device has the size 0."""
        try:
            facts = os.stat(self._name) if self._is_file else self._facts
        except FileNotFoundError:
            return None
        return facts.st_size if os.path.samestat(facts, self._facts) else None

    def append(self, seconds: float, sender: Side | None, sent: bytes) -> bytes:
        """Write the line for what was `sent`, and return it. On an `OSError`, none of it was written."""
        logins = self.logins.copy()
        self.extend([line := tape_line(seconds, sender, sent, logins, mask=self._mask)])
        self.logins = logins
        return line

    def extend(self, lines: Iterable[bytes]) -> None:
        """Write ready-made lines: all of them or, if that fails or is interrupted, none."""
        written = 0
        try:
            for line in lines:
                rest = memoryview(line)
                while rest:
                    written += (count := self._file.write(rest))
                    rest = rest[count:]
        except BaseException:
            if written and self._is_file:
                self._file.truncate(self._file.tell() - written)
            raise

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._closing.close()


def _private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _remove(name: str) -> None:
    with suppress(OSError):
        os.unlink(name)


def tape_line(
    seconds: float | None, sender: Side | None, sent: bytes, logins: list[object], *, mask: bool = True
) -> bytes:
    """The line that records the message `sent`. Updates `logins` in place."""
    message = _as_json(sender, sent, logins, mask)
    # Readers infer the unit from the magnitude, so a time too small to be a date must stay in seconds.
    stamp = round(seconds * 1000) if seconds and seconds * 1000 > TIME_LIMIT else seconds
    return b'{"ts":%b,"dir":%b,"msg":%b}\n' % (json_bytes(stamp), json_bytes(sender), message)


def _as_json(sender: Side | None, sent: bytes, logins: list[object], mask: bool) -> bytes:
    try:
        message = parse_json(sent.decode())
        members = (message if isinstance(message, list) else [message]) if mask else []
        masked = [_mask_credentials(sender, each, logins) for each in members if isinstance(each, dict)]
    except (ValueError, RecursionError):
        # What cannot be parsed cannot be masked. If it may hold credentials, only its start is kept.
        is_safe = not mask or (sender == "agent" and b'"env"' not in sent)
        return json.dumps(sent[: 2000 if is_safe else 48].decode(errors="replace")).encode()
    return json.dumps(message).encode() if any(masked) else sent.strip().replace(b"\r", b" ")


def _mask_credentials(sender: Side | None, message: dict[str, Any], logins: list[object]) -> bool:
    """Mask in place, and say whether there was anything to mask.

    A login's answer must be masked before any decoder sees it, so it is paired with its request here.
    """
    method, request_id = message.get("method"), message.get("id")
    if method == "initialize":  # A new connection: earlier login requests will get no response.
        logins.clear()
    if request_id in logins and (sender == "client" if method else sender != "client"):
        logins.remove(request_id)  # It is answered, or a new request has taken its id.
        method = method or LOGIN_METHODS[0]
    if message.get("method") in LOGIN_METHODS and request_id is not None:
        logins.append(request_id)
    key = "params" if "method" in message else "result"
    if (safe := without_credentials(method, message.get(key))) == message.get(key):
        return False
    message[key] = safe
    return True
