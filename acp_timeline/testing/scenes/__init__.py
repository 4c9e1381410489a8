"""Named conversations, each of which shows one thing that agents do."""

from .delegation import delegation_scenes
from .going_back import going_back_scenes
from .ordinary import ordinary_scenes
from .quirks import quirk_scenes
from .scene import Scene


def scenes(version: int, *, quirks: bool = True, delegation: bool = True) -> list[Scene]:
    """All scenes for this version of ACP, with the simplest first."""
    return [
        *ordinary_scenes(version),
        *(quirk_scenes(version) if quirks else ()),
        *(going_back_scenes(version) if quirks else ()),
        *(delegation_scenes(version) if delegation else ()),
    ]
