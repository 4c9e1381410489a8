"""The pure steps of recovering the files that OpenClaw's ACP adapter drops."""

from .evidence import Evidence
from .recovery import Decision, decide_recovery

__all__ = ["Decision", "Evidence", "decide_recovery"]
