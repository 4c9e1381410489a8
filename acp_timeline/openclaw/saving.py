"""`replay --save-files`: copies the agent's files into a folder for each conversation and turn."""

import base64
import filecmp
import io
import itertools
import mimetypes
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from acp_timeline.events import AudioBlock, Block, ImageBlock, ResourceBlock
from acp_timeline.events.dialects.openclaw import full_key
from acp_timeline.projections.document.attachments import agent_blocks, attachment_in, attachments
from acp_timeline.projections.document.derived import date_of
from acp_timeline.projections.document.references import label, scheme
from acp_timeline.projections.document.types import Document
from acp_timeline.projections.openclaw import Decision
from acp_timeline.projections.openclaw.deliveries import original_name
from acp_timeline.projections.openclaw.prompts import bare_text, normalize
from acp_timeline.projections.openclaw.sessions import Conversation, conversations
from acp_timeline.projections.views.phrases import count
from acp_timeline.reducer import Session, State, Turn

from ..files import InputError
from .resolver import TODAYS_VERSION, Found, Resolver, Unavailable

_NOT_IN_A_NAME = re.compile('[<>:"|?*\ud800-\udfff]|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_UUID = re.compile(r"([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MAX_NAME_BYTES, _MAX_ENDING, _MAX_SLUG = 200, 12, 32
_CAUSES = {"overwritten": "gone: no copy was kept, and the path was sent again later"}


class _File(NamedTuple):
    """`folder` is relative to the target. `content` is the bytes, or a function that finds the file."""

    folder: Path
    name: str
    uri: str
    content: bytes | Callable[[], Found]


class Saver:
    """Saves the files of any number of states, and calls `say` with a status line for each file.

    Each conversation gets a folder, unless there is only one session and `by_conversation` is off.
    """

    def __init__(
        self,
        target: str,
        resolver_for: Callable[[Session], Resolver],
        say: Callable[[str], None],
        *,
        by_conversation: bool,
    ) -> None:
        self._target, self._root = target, Path(target).expanduser()
        self._resolver_for, self._say, self._by_conversation = resolver_for, say, by_conversation
        self._folders: set[str] = set()
        self._saved: set[Path] = set()
        self._failures: Counter[str] = Counter()

    def save(self, data: Document, state: State, decisions: Sequence[Decision]) -> None:
        """Save the files of the turns in `data`."""
        try:
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            for file in self._files(data, state, decisions):
                try:
                    self._save(file)
                except Unavailable as error:
                    cause = _CAUSES.get(str(error), error)
                    path = self._root / file.folder / file.name
                    self._say(f"not saved: {path} ({cause}), from {file.uri:.200}")
                    self._failures[str(error)] += 1
        except OSError as error:
            raise InputError(f"{error.filename or self._target}: {error.strerror}") from error

    def summary(self) -> str:
        text = f"{count(len(self._saved), 'file')} in {self._target}"
        if self._failures:
            text += f", and {self._failures.total()} could not be saved"
        if self._failures.keys() & {"missing", "outside-folders"}:
            text += "; to read from another folder, add --map-folder"
        return text

    def _save(self, file: _File) -> None:
        found = file.content if isinstance(file.content, bytes) else file.content()
        with io.BytesIO(found) if isinstance(found, bytes) else found.open() as source:
            path, is_new = _write(source, _subfolder(self._root, file.folder), _safe_name(file.name))
        note = "" if isinstance(found, bytes) or found.is_copy else f" ({TODAYS_VERSION})"
        self._say(f"{'saved' if is_new else 'already there'}: {path}{note}")
        self._saved.add(path)

    def _files(self, data: Document, state: State, decisions: Sequence[Decision]) -> Iterator[_File]:
        shown = {each["id"]: {turn["id"] for turn in each["turns"]} for each in data["sessions"]}
        owners = _owners(state, shown, decisions)
        workspaces = {each.evidence.workspace for each in decisions if each.evidence.workspace}
        homes: dict[str, tuple[Path, Callable[..., Found]]] = {}
        for conversation in conversations(state.sessions):
            is_alone = not self._by_conversation and len(state.sessions) == 1
            home = Path("" if is_alone else self._new_folder(conversation))
            for place, part in enumerate(conversation.sessions):
                session = state.session(part.id) or part
                resolver = self._resolver_for(session)
                within = resolver.own_folders(workspaces)
                find: Callable[..., Found] = partial(resolver.find, state, within=within)
                if session.id in shown:
                    homes.setdefault(session.id, (home, find))
                # Turn numbers restart in each session, so every session after the first gets a subfolder.
                folder = home / _window_name(part) if place else home
                for turn in part.turns:
                    own = folder / f"turn-{(session.place_of(turn.id) or 0) + 1:03}"
                    with_native = turn.id in shown.get(session.id, ()) and not turn.inherited
                    yield from _files_of(turn, session.cwd, own, find, owners, with_native)
        placed = {each.evidence.id for each in decisions if each.supplement}
        for decision in decisions:
            session_id = next((each for each in decision.session_ids if each in homes), None)
            if decision.unplaced and session_id is not None and decision.evidence.id not in placed:
                placed.add(decision.evidence.id)
                home, find = homes[session_id]
                for file in decision.evidence.attachments:
                    content = partial(find, file, evidence_id=decision.evidence.id)
                    yield _File(
                        home / "unplaced", original_name(label(file.uri, file.name)), file.uri, content
                    )

    def _new_folder(self, conversation: Conversation) -> str:
        """Such as `2026-12-29 send-me-the-report (main)`: the date, the first prompt, and the key or id."""
        first = conversation.sessions[0]
        prompts = (_slug(bare_text(normalize(turn.prompt.text))) for turn in first.turns if turn.prompt)
        key = full_key(conversation.key).removeprefix("agent:main:") if conversation.key else first.id
        name = plain = " ".join(
            filter(None, [_day(first), next(filter(None, prompts), ""), f"({_slug(key)})"])
        )
        numbers = itertools.count(2)
        while name in self._folders:
            name = f"{plain} {next(numbers)}"
        self._folders.add(name)
        return name


def _window_name(session: Session) -> str:
    return " ".join(filter(None, [_day(session), f"session {_slug(session.id)}"]))


def _day(session: Session) -> str:
    dates = (date_of(turn.started_at) for turn in session.turns)
    return next((f"{date:%Y-%m-%d}" for date in dates if date), "")


def _slug(text: str) -> str:
    """The first words in lower case, joined by hyphens. A UUID is cut to its first eight digits."""
    return "-".join(re.findall(r"[^\W_]+", _UUID.sub(r"\1", text[:200].lower())))[:_MAX_SLUG].rstrip("-")


def _owners(state: State, shown: dict[str, set[str]], decisions: Sequence[Decision]) -> dict[str, Turn]:
    """For each piece of evidence in the `shown` turns, the one turn under which it is saved.

    If several turns show it, prefer one that was seen live. An inherited turn is the last choice, for when
    the original turn could not be paired with the transcript.
    """
    # If a session with inherited turns is shown whole, include files that were paired only in other sessions.
    whole = (each for each in state.sessions if len(shown.get(each.id, ())) == len(each.turns))
    heirs = {each.id for each in whole if any(turn.inherited for turn in each.turns)}
    wanted = {each.evidence.id for each in decisions if not heirs.isdisjoint(each.session_ids)}
    turns = [(turn, turn.id in shown.get(each.id, ())) for each in state.sessions for turn in each.turns]
    owners: dict[str, Turn] = {}
    for turn, is_shown in sorted(turns, key=lambda pair: (pair[0].inherited, pair[0].replayed)):
        for supplement in turn.supplements:
            owners.setdefault(supplement.evidence_id, turn)
            if is_shown:
                wanted.add(supplement.evidence_id)
    return {name: turn for name, turn in owners.items() if name in wanted}


def _files_of(
    turn: Turn,
    cwd: str | None,
    folder: Path,
    find: Callable[..., Found],
    owners: dict[str, Turn],
    with_native: bool,
) -> Iterator[_File]:
    """The recovered files that the turn owns. If `with_native` is true, also the files sent through ACP."""
    inline = set()
    for block in agent_blocks(turn) if with_native else ():
        if (content := _content(block)) is not None:
            uri = named.uri if (named := attachment_in(block)) else ""
            inline.add(uri)
            yield _File(folder, _inline_name(block, uri), uri, content)
    for file in attachments(turn, cwd):
        is_ours = owners.get(file.evidence_id) is turn if file.evidence_id else with_native
        if is_ours and file.uri not in inline:
            name = original_name(file.name) if file.evidence_id else file.name
            yield _File(folder, name, file.uri, partial(find, file.uri, turn_id=turn.id))


def _content(block: Block) -> bytes | None:
    """The file itself, if the agent sent it within the message."""
    if isinstance(block, ResourceBlock):
        if block.resource.text is not None:
            return block.resource.text.encode(errors="replace")
        encoded = block.resource.blob
    else:
        encoded = block.data if isinstance(block, ImageBlock | AudioBlock) else None
    try:
        return base64.b64decode(encoded or "") or None
    except ValueError:
        return None


def _inline_name(block: Block, uri: str) -> str:
    """The file name in the block's URI, or a generic name such as `image.png` if there is none."""
    if uri and scheme(uri) != "data":
        return label(uri)
    mime_type = getattr(getattr(block, "resource", block), "mime_type", None) or ""
    kind, _, subtype = mime_type.partition("/")
    ending = mimetypes.guess_extension(mime_type) or (f".{subtype}" if subtype.isalnum() else "")
    return (kind if kind in ("image", "audio") else "file") + ending


def _subfolder(root: Path, relative: Path) -> Path:
    folder = root
    for part in relative.parts:
        folder /= part
        if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
            raise Unavailable(f"{folder} is a link, or no folder")
        folder.mkdir(0o700, exist_ok=True)
    return folder


def _safe_name(name: str) -> str:
    """A name that is valid on every common file system, and is neither a path nor a device."""
    name = _NOT_IN_A_NAME.sub("_", label(name, name))
    name = f"_{name}" if _WINDOWS_DEVICE.match(name) else name
    if len(name.encode()) <= _MAX_NAME_BYTES:
        return name
    return name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore") + Path(name).suffix[:_MAX_ENDING]


def _write(source: IO[bytes], folder: Path, name: str) -> tuple[Path, bool]:
    """Returns the path of the file, and whether it is new. A name that is taken gets a number.

    Only its owner can read the file, since its source may be in a private folder.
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
