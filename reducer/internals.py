"""What the other folders need of `reducer` beyond its public names. None of it is promised to users."""

from .containers.growing_text import Text, ending, growth, last_character, mend_pairs, start_through
from .containers.index import Index
from .containers.text_diff import Span, compare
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
from .family import children, family, lineage, with_subagents
from .history.reloads import expects_history, is_loading, original_of, reload_of, taking
from .items import OPEN_STATUSES, is_blank, is_for_user, joined_chunks, terminal_text
from .listing import listed_sessions
from .numbering import generation_and_number
from .placing import find_item, is_over
from .prompts import turn_of_request
from .questions import owed_answers
from .running_totals import money
from .state import WORKING
from .stepping import changed_turns, step
from .supplements import is_current
from .turns import latest_place

__all__ = [
    "EMPTY",
    "OPEN_STATUSES",
    "VECTOR_TYPES",
    "WORKING",
    "Deferred",
    "Index",
    "Span",
    "Text",
    "Vector",
    "appended",
    "changed_places",
    "changed_turns",
    "children",
    "compare",
    "ending",
    "expects_history",
    "family",
    "find_item",
    "from_pages",
    "generation_and_number",
    "growth",
    "is_blank",
    "is_current",
    "is_for_user",
    "is_loading",
    "is_over",
    "joined_chunks",
    "last_character",
    "latest_place",
    "lineage",
    "listed_sessions",
    "mend_pairs",
    "money",
    "original_of",
    "owed_answers",
    "pages_of",
    "reload_of",
    "start_through",
    "step",
    "taking",
    "terminal_text",
    "turn_of_request",
    "vector",
    "with_subagents",
]
