"""Short names for sessions and paths."""

import hashlib
import re

from attrs import Factory, define

from ..document.types import Subagent
from ..safe_text import one_line

_MAX_ID, _ID_END = 40, 8
_MAX_PATH = 32
_SHELL_OR_PATTERN = frozenset("|;&<>^")
# What may stand before a path in a title.
_PATH_START = r"""(?<![^\s"'`(=,])"""
_PATH = re.compile(_PATH_START + r"""(?:[A-Za-z]:)?[^\s"'`(=,:]++""")


@define
class Names:
    """What things are called in the session `main`. `subagents` has a name for each session under it."""

    main: str = ""
    cwd: str | None = None
    subagents: dict[str, str] = Factory(dict)

    def session(self, session_id: str | None) -> str:
        if session_id is None:
            return "another session"
        known = "main agent" if session_id == self.main else self.subagents.get(session_id)
        return known or f"session {short_id(session_id)}"

    def relative(self, text: str) -> str:
        """With each path under the cwd relative to it. Some agents leave out a path's first slash."""
        folder = (self.cwd or "").strip("/\\")
        if not folder or folder not in text:
            return text
        # A folder of one name, with no slash before it, may well be another folder.
        slash = "/?" if "/" in folder or "\\" in folder else "/"
        return re.sub(rf"""{_PATH_START}{slash}{re.escape(folder)}[/\\](?=[^\s"'`])""", "", text)


def key_of(*ids: object) -> str:
    """A name for a turn or an entry that is safe as an HTML id, and stays the same as the timeline grows."""
    return "acp-" + hashlib.blake2b(ascii(ids).encode(), digest_size=6).hexdigest()


def short_id(name: str) -> str:
    """A long id is known by its end, since related ids begin alike."""
    return name if len(name) <= _MAX_ID else "…" + name[-_ID_END:]


def subagent_name(pointer: Subagent) -> str:
    task = one_line(pointer.get("description") or "", _MAX_ID)
    return pointer.get("title") or task or short_id(pointer["session_id"])


def elided(title: str) -> str:
    """With each long path cut from the front, so that the file's name shows where there is little room."""
    return _PATH.sub(lambda found: _path_end(found[0]), title)


def _path_end(path: str) -> str:
    if len(path) <= _MAX_PATH or not _SHELL_OR_PATTERN.isdisjoint(path):
        return path
    slashes = [found.start() for found in re.finditer(r"[/\\](?=.)", path) if found.start() > 1]
    start = next((each for each in slashes if len(path) - each < _MAX_PATH), None)
    return "…" + path[start or slashes[-1] :] if slashes else path
