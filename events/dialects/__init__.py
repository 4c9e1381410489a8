"""What each vendor adds to ACP, turned into the common events. No other folder knows their keys."""

from collections.abc import Iterable
from typing import Any

from ..base import Event
from ..connection import Connection
from ..updates import Update
from . import claude, codex, drafts, emdash, goose, harbor, kiro
from .dialect import Dialect

_EVERY = [module.DIALECT for module in (claude, codex, drafts, emdash, goose, harbor, kiro)]

DIALECTS = Dialect(
    **{
        table: {key: read for each in _EVERY for key, read in getattr(each, table).items()}  # type: ignore[arg-type]
        for table in ("meta", "updates", "requests", "results")
    }
)
_META_KEYS = frozenset(DIALECTS.meta)
RECORD_READERS = [each.records for each in _EVERY if each.records]


def read_meta(event: Update, meta: Any, connection: Connection) -> list[Event]:
    """The event as its `_meta` completes it, and then those that follow from that."""
    events: list[Event] = []
    if isinstance(meta, dict) and not _META_KEYS.isdisjoint(meta):
        for key, read in DIALECTS.meta.items():
            if key in meta and isinstance(meta[key], dict):
                event, *more = read(event, meta[key], connection)
                events += more
    return [event, *events]


def read_extension(session_id: str, update: dict[str, Any], connection: Connection) -> Iterable[Event]:
    read = DIALECTS.updates.get(update["sessionUpdate"])
    return read(session_id, update, connection) if read else ()
