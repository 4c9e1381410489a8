"""Compactions of the agent's context. The history before one stays."""

from acp_timeline.events import CompactionSummaryChunk, CompactionUpdate

from ._items import Compaction
from ._log import Log
from ._record import changed, patch_of
from ._state import Session
from ._turns import ensure_item, put_item


def compaction_key(compaction_id: str) -> str:
    return f"compaction:{compaction_id}"


def update_compaction(session: Session, event: CompactionUpdate | CompactionSummaryChunk) -> Session:
    key = compaction_key(event.compaction_id)
    session, place, index, item = ensure_item(session, key, Compaction(event.compaction_id), event)
    if isinstance(event, CompactionSummaryChunk):
        return put_item(session, place, index, changed(item, summary=item.summary.append(event.content)))
    fields = patch_of(event, item.meta, "status", "summary", "error")
    if "summary" in fields:
        fields["summary"] = Log(fields["summary"] or ())
    return put_item(session, place, index, changed(item, **fields))
