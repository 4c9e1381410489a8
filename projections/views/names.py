"""Short names for sessions and paths, and stable keys for turns and entries."""

import hashlib
import re

from attrs import Factory, define

from ..document.types import Subagent
from ..safe_text import one_line

_MAX_ID, _ID_END = 40, 8
_MAX_PATH = 32
_SHELL_OR_PATTERN = frozenset("|;&<>^")
# A path in a title follows a space, a quote or one of `(=,`.
_PATH_START = r"""(?<![^\s"'`(=,])"""
_PATH = re.compile(_PATH_START + r"""(?:[A-Za-z]:)?[^\s"'`(=,:]++""")


@define
class Names:
    """The names to show within the session `main`. `subagents` maps session ids to names."""

    main: str = ""
    cwd: str | None = None
    subagents: dict[str, str] = Factory(dict)

    def session(self, session_id: str | None) -> str:
        if session_id is None:
            return "another session"
        known = "main agent" if session_id == self.main else self.subagents.get(session_id)
        return known or f"session {short_id(session_id)}"

    def relative(self, text: str) -> str:
        """Make each path under the cwd relative to it. Some agents omit a path's leading slash."""
        folder = (self.cwd or "").strip("/\\")
        if not folder or folder not in text:
            return text
        # If the cwd is `/app`, then `app/a.py` is more likely a relative path already.
        slash = "/?" if "/" in folder or "\\" in folder else "/"
        return re.sub(rf"""{_PATH_START}{slash}{re.escape(folder)}[/\\](?=[^\s"'`])""", "", text)


def key_of(*ids: object) -> str:
    """A name for a turn or an entry that is safe as an HTML id, and stays the same as the timeline grows."""
    return "acp-" + hashlib.blake2b(ascii(ids).encode(), digest_size=6).hexdigest()


def short_id(name: str) -> str:
    """Shorten a long id to its end, since related ids often share a prefix."""
    return name if len(name) <= _MAX_ID else "…" + name[-_ID_END:]


def subagent_name(pointer: Subagent) -> str:
    task = one_line(pointer.get("description") or "", _MAX_ID)
    return pointer.get("title") or task or short_id(pointer["session_id"])


def elided(title: str) -> str:
    """Cut each long path from the front, so that the file's name stays visible in a narrow heading."""
    return _PATH.sub(lambda found: _path_end(found[0]), title)


def _path_end(path: str) -> str:
    if len(path) <= _MAX_PATH or not _SHELL_OR_PATTERN.isdisjoint(path):
        return path
    slashes = [found.start() for found in re.finditer(r"[/\\](?=.)", path) if found.start() > 1]
    start = next((each for each in slashes if len(path) - each < _MAX_PATH), None)
    return "…" + path[start or slashes[-1] :] if slashes else path
