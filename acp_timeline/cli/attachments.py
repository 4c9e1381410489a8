"""What `replay` is asked to do about files. The code that does it is loaded only if it is needed."""

from argparse import ArgumentTypeError

from attrs import frozen

from acp_timeline.events.internals import dig
from acp_timeline.reducer import State

from .output import warn


@frozen
class Transcript:
    """Where to recover files from, and what the user says of it."""

    path: str
    session_id: str | None
    session_key: str | None
    ends_together: bool | None
    explain: bool


@frozen
class Disk:
    """Where to look for attached files, and the folders from which they may be embedded."""

    folders: dict[str, str]
    embed: list[str]
    state_folder: str | None


def folder_mapping(text: str) -> tuple[str, str]:
    recorded, _, local = text.partition("=")
    if not recorded or not local:
        raise ArgumentTypeError(f"expected RECORDED=LOCAL, got {text!r}")
    return recorded, local


def suggest_transcript(state: State) -> None:
    if any("openclaw" in (s.agent.name or "").lower() or dig(s.meta, "sessionKey") for s in state.sessions):
        warn("OpenClaw drops files from ACP; to put them back, add --transcript ~/.openclaw")
