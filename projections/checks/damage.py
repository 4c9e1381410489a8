"""What is wrong with the recording itself, and which charges that may explain."""

import math
from bisect import bisect_left
from collections.abc import Iterable

from acp_timeline.events import Diagnostic

from .seen import Breach

# These lose no message.
_HARMLESS = ("unknown-content", "bad-encoding", "invalid-message", "doubled-frames")
# Rules that a doubled line can set off falsely, besides those that rest on something not being seen.
_BY_COPIES = (
    *("batched-terminal-updates", "compaction-order", "permission-not-cancelled", "resume-replays"),
    *(
        "cancel-ignored",
        "late-replay",
        "late-update",
        "overlapping-prompt",
        "restated-reply",
        "reused-tool-id",
    ),
)


class Damage:
    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        every = list(diagnostics)
        self._is_doubled = any(each.code == "doubled-frames" for each in every)
        self._is_interleaved = any(each.code == "interleaved-connections" for each in every)
        # Of these, only the first line is known.
        unread = (each.line or 0 for each in every if each.code == "unread-records")
        self._unread_from = min(unread, default=math.inf)
        self._lost = sorted(each.line or 0 for each in every if each.code not in _HARMLESS)

    def explains(self, breach: Breach, noticed_at: int | None) -> bool:
        """`noticed_at` is None at the end of the recording."""
        if self._is_interleaved:  # Nobody can tell who said what to whom.
            return breach.code != "unreadable-line"
        if breach.since is None:
            return self._is_doubled and breach.code in _BY_COPIES
        until = math.inf if noticed_at is None else noticed_at
        is_lost = bisect_left(self._lost, breach.since) < bisect_left(self._lost, until)
        return is_lost or self._is_doubled or self._unread_from < until
