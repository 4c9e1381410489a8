"""What the other folders need of `reducer` beyond its public names. None of it is promised to users."""

from .containers.compare import compare
from .containers.copying import changed
from .containers.index import Index
from .containers.text import Text, growth, last_character, mend_pairs
from .containers.vector import (
    EMPTY,
    VECTOR_TYPES,
    Deferred,
    Vector,
    appended,
    changed_places,
    from_pages,
    pages_of,
    vector,
)
from .cursors import Cursors
from .items import OPEN_STATUSES, is_for_user, joined_chunks, terminal_text
from .messages import is_blank
from .placing import find_item
from .state import WORKING
from .stepping import step
from .supplements import is_current
from .turn_ids import generation_and_place
from .turns import latest_place

__all__ = [
    "EMPTY",
    "OPEN_STATUSES",
    "VECTOR_TYPES",
    "WORKING",
    "Cursors",
    "Deferred",
    "Index",
    "Text",
    "Vector",
    "appended",
    "changed",
    "changed_places",
    "compare",
    "find_item",
    "from_pages",
    "generation_and_place",
    "growth",
    "is_blank",
    "is_current",
    "is_for_user",
    "joined_chunks",
    "last_character",
    "latest_place",
    "mend_pairs",
    "pages_of",
    "step",
    "terminal_text",
    "vector",
]
