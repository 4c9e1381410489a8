"""The pure steps of recovering the files that OpenClaw's ACP adapter drops.

`parsing` groups a transcript's records into turns, and `evidence` finds the files in them. `alignment` pairs
those turns with ACP's. `recovery` joins the two results into supplement events.
"""

from .evidence import Evidence
from .recovery import Decision, decide_recovery

__all__ = ["Decision", "Evidence", "decide_recovery"]
