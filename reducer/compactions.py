"""Compactions of the agent's context. The timeline keeps the turns that came before a compaction."""

from acp_timeline.events import CompactionSummaryChunk, CompactionUpdate
from acp_timeline.events.copying import changed

from .containers.vector import appended, vector
from .items import Compaction
from .patching import patch_of
from .placing import ensure_item, put_item
from .state import Session


def update_compaction(session: Session, event: CompactionUpdate | CompactionSummaryChunk) -> Session:
    blank, parent = Compaction(event.compaction_id), event.parent_tool_call_id
    session, place, index, item = ensure_item(session, event.compaction_id, blank, event, parent)
    if isinstance(event, CompactionSummaryChunk):
        return put_item(session, place, index, changed(item, summary=appended(item.summary, event.content)))
    fields = patch_of(event, item.meta, "status", "summary", "error")
    if "summary" in fields:
        fields["summary"] = vector(fields["summary"] or ())
    return put_item(session, place, index, changed(item, **fields))
