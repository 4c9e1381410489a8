"""The document as plain data, which every output is drawn from."""

from acp_timeline.reducer import State

from .lazy import built
from .outline import document
from .types import Document


def export(state: State) -> Document:
    """Everything in `state` as JSON-ready data, which is yours to change."""
    data: Document = built(document(state))
    return data


def exported(data: Document) -> Document:
    """Guards against the easy mistake of passing a state where its export is due."""
    if not isinstance(data, dict):
        raise TypeError(f"expected the data that export(state) gives, got {type(data).__name__}")
    return data
