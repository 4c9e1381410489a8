"""The file of a session that was pulled."""

import hashlib
import re
from pathlib import Path

from acp_timeline.events import decode_lines
from acp_timeline.reducer import replay

from ..files import write_whole


def save_pulled(folder: Path, agent: str, session_id: str, lines: list[bytes]) -> None:
    """The new replay takes the place of an earlier one, unless the agent has since forgotten some turns."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    path = folder / _file_name(agent, session_id)
    earlier = path.read_bytes().splitlines(keepends=True) if path.is_file() else []
    if earlier and (together := _turns(earlier + lines)) > _turns(lines):
        lines = earlier + lines if together > _turns(earlier) else earlier
    write_whole(path, lines, private=True)


def _file_name(agent: str, session_id: str) -> str:
    """An id may hold anything, so only its plain characters are used, and a digest keeps names apart."""
    plain = (
        re.sub(r"[^A-Za-z0-9_]+", "-", each).strip("-")[:24]
        for each in (agent.rpartition("/")[2], session_id)
    )
    digest = hashlib.sha256(ascii((agent, session_id)).encode()).hexdigest()[:8]
    return "-".join(filter(None, (*plain, digest))) + ".jsonl"


def _turns(lines: list[bytes]) -> int:
    state = replay(decode_lines(line.decode(errors="replace") for line in lines))
    return sum(len(session.turns) for session in state.sessions)
