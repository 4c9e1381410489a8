"""Fold Agent Client Protocol traffic into an immutable timeline.

Start with `framework.py`, which has `Event`, `Projection` and `fold`.
"""

from typing import TYPE_CHECKING

from .on_demand import on_demand

if TYPE_CHECKING:
    from acp_timeline.events import Attachment, Decoder, MediaSupplement
    from acp_timeline.projections import TIMELINE, diff, export, patches
    from acp_timeline.projections.checks import check
    from acp_timeline.reducer import State, reduce, replay, state_at, steps

    from .corpus import corpus_stats
    from .files import InputError
    from .framework import Event, Projection, fold
    from .openclaw.recover import explain_recovery, recover
    from .openclaw.resolver import Resolver, Unavailable
    from .reading import read

__all__ = [
    "TIMELINE",
    "Attachment",
    "Decoder",
    "Event",
    "InputError",
    "MediaSupplement",
    "Projection",
    "Resolver",
    "State",
    "Unavailable",
    "check",
    "corpus_stats",
    "diff",
    "explain_recovery",
    "export",
    "fold",
    "patches",
    "read",
    "recover",
    "reduce",
    "replay",
    "state_at",
    "steps",
]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.
    __getattr__, __dir__ = on_demand(
        globals(),
        """.framework .files .events .projections .reducer .reading .openclaw.resolver .openclaw.recover
        .projections.checks .corpus""",
    )
