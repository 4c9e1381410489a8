"""The pure steps of recovering the files that OpenClaw's ACP adapter drops."""

from ._alignment import Match, align
from ._directives import Directive, find_directives
from ._evidence import Evidence, extract_evidence
from ._keys import TurnKey, prompt_text_blocks, turn_keys
from ._parsing import parse_transcript
from ._recovery import Decision, plan_recovery
from ._sessions import session_key
from ._transcript import Transcript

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
