"""The document as plain data, which every output is drawn from."""

from typing import cast

from acp_timeline.reducer import State

from .lazy import built
from .outline import outline
from .types import Data, Document

__all__ = ["Data", "as_document", "export", "exported"]


def export(state: State) -> Data:
    """Everything in `state` as JSON-ready data, which is yours to change."""
    data: Data = built(outline(state))
    return data


def exported(data: Data) -> Data:
    """Guards against the easy mistake of passing a state where its export is due."""
    if not isinstance(data, dict):
        raise TypeError(f"expected the data that export(state) gives, got {type(data).__name__}")
    return data


def as_document(data: Data) -> Document:
    return cast(Document, exported(data))
