"""`replay --save-files`: copying a conversation's files into a folder for each turn."""

import base64
import filecmp
import io
import itertools
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from acp_timeline.events import ImageBlock, ResourceBlock
from acp_timeline.projections import attachments
from acp_timeline.projections.document.attachments import agent_blocks, attachment_in
from acp_timeline.projections.document.references import label
from acp_timeline.projections.document.types import Document
from acp_timeline.projections.openclaw import Decision
from acp_timeline.projections.openclaw.deliveries import original_name
from acp_timeline.projections.safe_text import one_line
from acp_timeline.projections.views.phrases import count
from acp_timeline.reducer import Session, State, Turn

from ..files import InputError
from ..openclaw.resolver import Unavailable
from .attachments import Disk
from .output import warn
from .recovering import resolver_for

_NOT_IN_A_NAME = re.compile('[<>:"|?*\ud800-\udfff]|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_MAX_NAME_BYTES, _MAX_ENDING = 200, 12


class _File(NamedTuple):
    """`folder` is relative to the target. `open` may raise `Unavailable`."""

    folder: Path
    name: str
    uri: str
    open: Callable[[], IO[bytes]]


def save_files(target: str, data: Document, state: State, decisions: Sequence[Decision], disk: Disk) -> None:
    """Save the files of the turns in `data`, and say on stderr what became of each."""
    root = Path(target).expanduser()
    outcomes: Counter[str | None] = Counter()
    try:
        root.mkdir(0o700, parents=True, exist_ok=True)
        for file in _files(data, state, decisions, disk):
            try:
                with file.open() as source:
                    path, is_new = _save(source, _subfolder(root, file.folder), _safe_name(file.name))
                _say(f"{'saved' if is_new else 'already there'}: {path}")
                outcomes[None] += 1
            except Unavailable as reason:
                _say(f"not saved: {root / file.folder / file.name} ({reason}), from {file.uri:.200}")
                outcomes[str(reason)] += 1
    except OSError as error:
        raise InputError(f"{error.filename or target}: {error.strerror}") from error
    saved = outcomes.pop(None, 0)
    failed = f", and {outcomes.total()} could not be saved" if outcomes else ""
    hint = (
        "; to read from another folder, add --map-folder"
        if {"missing", "outside-folders"} & {*outcomes}
        else ""
    )
    warn(f"{count(saved, 'file')} in {target}{failed}{hint}")


def _say(line: str) -> None:
    print(one_line(line), file=sys.stderr)


def _files(data: Document, state: State, decisions: Sequence[Decision], disk: Disk) -> Iterator[_File]:
    shown = {each["id"]: {turn["id"] for turn in each["turns"]} for each in data["sessions"]}
    placed = {each.evidence.id for each in decisions if each.supplement}
    by_session: dict[str, list[Decision]] = {}
    for decision in decisions:
        by_session.setdefault(decision.session_ids[0], []).append(decision)
    for number, session in enumerate(state.sessions, 1):
        if session.id not in shown:
            continue
        resolver, own = resolver_for(session, disk), by_session.get(session.id, [])
        within = resolver.own_folders({each.evidence.workspace for each in own if each.evidence.workspace})
        opener = partial(resolver.open, state, within=within)
        home = Path(f"session-{number}" if len(state.sessions) > 1 else "")
        for place, turn in enumerate(session.turns, 1):
            if turn.id in shown[session.id]:
                yield from _of_turn(session, turn, home / f"turn-{place:03}", opener)
        for each in own:
            for file in each.evidence.attachments if each.unplaced and each.evidence.id not in placed else ():
                name = original_name(label(file.uri, file.name))
                yield _File(home / "unplaced", name, file.uri, partial(opener, file))


def _of_turn(session: Session, turn: Turn, folder: Path, opener: Callable[..., IO[bytes]]) -> Iterator[_File]:
    inline = {
        named.uri: block
        for block in agent_blocks(turn)
        if (named := attachment_in(block)) and isinstance(block, ImageBlock | ResourceBlock)
    }
    for file in attachments(turn, session.cwd):
        content = _content(inline[file.uri]) if file.uri in inline else None
        source = (
            partial(opener, file.uri, turn_id=turn.id) if content is None else partial(io.BytesIO, content)
        )
        name = file.name if file.source == "acp" else original_name(file.name)
        yield _File(folder, name, file.uri, source)


def _content(block: ImageBlock | ResourceBlock) -> bytes | None:
    """The file itself, if the agent sent it within the message."""
    if isinstance(block, ResourceBlock) and block.resource.text is not None:
        return block.resource.text.encode(errors="replace")
    encoded = block.data if isinstance(block, ImageBlock) else block.resource.blob
    try:
        return base64.b64decode(encoded or "") or None
    except ValueError:
        return None


def _subfolder(root: Path, relative: Path) -> Path:
    folder = root
    for part in relative.parts:
        folder /= part
        if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
            raise Unavailable(f"{folder} is a link, or no folder")
        folder.mkdir(0o700, exist_ok=True)
    return folder


def _safe_name(name: str) -> str:
    """A name that every common file system takes, and that names a plain file there."""
    name = _NOT_IN_A_NAME.sub("_", label(name, name))
    name = f"_{name}" if _WINDOWS_DEVICE.match(name) else name
    if len(name.encode()) <= _MAX_NAME_BYTES:
        return name
    return name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore") + Path(name).suffix[:_MAX_ENDING]


def _save(source: IO[bytes], folder: Path, name: str) -> tuple[Path, bool]:
    """Where the bytes are now, and whether they are new there. A name that is taken gets a number.

    Only its owner can read the file, since its source may lie in a private folder.
    """
    with tempfile.TemporaryDirectory(prefix=".part", dir=folder) as scratch:
        draft = Path(scratch, "file")
        draft.touch(0o600)
        with draft.open("wb") as file:
            shutil.copyfileobj(source, file)
        first = path = folder / name
        numbers = itertools.count(2)
        while not _claim(path):
            if not path.is_symlink() and filecmp.cmp(draft, path, shallow=False):
                return path, False
            path = folder / f"{first.stem} ({next(numbers)}){first.suffix}"
        return draft.replace(path), True


def _claim(path: Path) -> bool:
    """Create an empty file, unless anything has its name. Two processes cannot both succeed."""
    try:
        path.touch(0o600, exist_ok=False)
    except FileExistsError:
        return False
    return True
