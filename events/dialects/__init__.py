"""What each vendor adds to ACP, turned into the common events. No other folder knows their keys."""

from . import (
    claude,
    codex,
    copilot,
    cursor,
    devin,
    drafts,
    emdash,
    gemini,
    goose,
    grok,
    harbor,
    jetbrains,
    kiro,
    openclaw,
    opencode,
    quota,
    qwen,
    t3code,
    vibe,
)
from .dialect import combined

_VENDORS = (
    claude,
    codex,
    copilot,
    cursor,
    devin,
    drafts,
    gemini,
    goose,
    grok,
    jetbrains,
    kiro,
    openclaw,
    opencode,
    quota,
    qwen,
    vibe,
)
BUILT_IN = combined(module.DIALECT for module in _VENDORS)
# For logs that are not JSON-RPC: each function turns one record into the messages that it stands for.
RECORD_READERS = (emdash.messages_in, harbor.messages_in, t3code.messages_in)
