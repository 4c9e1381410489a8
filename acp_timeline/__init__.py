"""Fold Agent Client Protocol traffic into an immutable timeline."""

import importlib
from typing import TYPE_CHECKING

from acp_timeline.events import Attachment, Decoder, MediaSupplement
from acp_timeline.reducer import State, reduce, replay, state_at, steps

from .files import InputError
from .reading import read

if TYPE_CHECKING:
    from acp_timeline.projections import TIMELINE, Projection, diff, export, fold, patches
    from acp_timeline.projections.checks import check

    from .corpus import corpus_stats
    from .openclaw.recover import explain_recovery, recover
    from .openclaw.resolver import Resolver, Unavailable

# Loaded on first use, so that importing the package costs only what the reducer needs.
_LAZY = {
    **dict.fromkeys(("TIMELINE", "Projection", "diff", "export", "fold", "patches"), ".projections"),
    "check": ".projections.checks",
    "corpus_stats": ".corpus",
    **dict.fromkeys(("explain_recovery", "recover"), ".openclaw.recover"),
    **dict.fromkeys(("Resolver", "Unavailable"), ".openclaw.resolver"),
}

__all__ = [
    "TIMELINE",
    "Attachment",
    "Decoder",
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

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name], __name__), name)
