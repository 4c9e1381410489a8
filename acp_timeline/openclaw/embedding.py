"""`replay --embed`: puts the bytes of attached files into the document of a page."""

import base64
import mimetypes
from collections import Counter
from collections.abc import Callable

from acp_timeline.projections.document.types import Document
from acp_timeline.reducer import Session, State

from .resolver import TODAYS_VERSION, Resolver, Unavailable

_MAX_FILE, _MAX_TOTAL = 10 * 2**20, 50 * 2**20


def embed_files(
    data: Document, state: State, resolver_for: Callable[[Session], Resolver], folders: list[str]
) -> Counter[str]:
    """Embed the files that come from `folders`. Returns notes for the user, each with its number of files."""
    room = _MAX_TOTAL
    notes: Counter[str] = Counter()
    for session in data["sessions"]:
        resolver = resolver_for(state.session(session["id"]) or Session(""))
        for turn_id, file in ((t["id"], file) for t in session["turns"] for file in t["attachments"]):
            try:
                found = resolver.find(state, file["uri"], within=folders, turn_id=turn_id)
                content = found.read(min(_MAX_FILE, room))
            except Unavailable as reason:
                hint = (
                    "; for a recording made elsewhere, add --map-folder" if str(reason) == "missing" else ""
                )
                notes[f"not embedded: {reason}{hint}"] += 1
                # The declared size could not be checked, so it is not shown.
                file |= {"left_out": str(reason), "size": None}
                continue
            room -= len(content)
            file |= {"data": base64.b64encode(content).decode(), "size": len(content)}
            file["mime_type"] = file["mime_type"] or mimetypes.guess_type(file["name"])[0]
            if not found.is_copy:
                file["todays_version"] = True
                notes[f"embedded in {TODAYS_VERSION}"] += 1
    return notes
