"""The pure steps of recovering the files that OpenClaw's ACP adapter drops."""

from ..document.directives import Directive, find_directives
from .alignment import Match, align
from .evidence import Evidence, extract_evidence
from .keys import TurnKey, prompt_text_blocks, turn_keys
from .parsing import parse_transcript
from .recovery import Decision, plan_recovery
from .sessions import session_key
from .transcript import Transcript

__all__ = [
    "Decision",
    "Directive",
    "Evidence",
    "Match",
    "Transcript",
    "TurnKey",
    "align",
    "extract_evidence",
    "find_directives",
    "parse_transcript",
    "plan_recovery",
    "prompt_text_blocks",
    "session_key",
    "turn_keys",
]
