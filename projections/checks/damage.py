"""Damage to the recording itself, such as lost lines. Breaches that it may explain are not reported."""

import math
from bisect import bisect_left
from collections.abc import Iterable

from acp_timeline.events import Diagnostic

from .seen import Breach

# These diagnostics do not mean that a message was lost.
_HARMLESS = ("unknown-content", "bad-encoding", "invalid-message", "doubled-frames")
# A doubled line can trigger these rules falsely, and also every rule about a missing message.
_BY_COPIES = (
    *("batched-terminal-updates", "compaction-order", "permission-not-cancelled", "resume-replays"),
    *("cancel-ignored", "late-replay", "late-update", "overlapping-prompt"),
    *("restated-reply", "reused-tool-id"),
)


class Damage:
    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        every = list(diagnostics)
        self._is_doubled = any(each.code == "doubled-frames" for each in every)
        self._is_interleaved = any(each.code == "interleaved-connections" for each in every)
        # Only the line of the first unread record is known.
        unread = (each.line or 0 for each in every if each.code == "unread-records")
        self._unread_from = min(unread, default=math.inf)
        self._lost = sorted(each.line or 0 for each in every if each.code not in _HARMLESS)

    def explains(self, breach: Breach, noticed_at: int | None) -> bool:
        """Whether damage may explain a breach. `noticed_at` is its line, or None if found at the end."""
        if self._is_interleaved:  # Requests and answers cannot be paired reliably.
            return breach.code != "unreadable-line"
        if breach.since is None:
            return self._is_doubled and breach.code in _BY_COPIES
        until = math.inf if noticed_at is None else noticed_at
        is_lost = bisect_left(self._lost, breach.since) < bisect_left(self._lost, until)
        return is_lost or self._is_doubled or self._unread_from < until
