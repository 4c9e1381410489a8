"""What the other folders need of `events` beyond its public names. None of it is promised to users."""

from .base import RequestId, Side
from .connection import Connection
from .content import BLOCK_TYPES, PROGRESS, TOOL_CONTENT_TYPES
from .copying import changed, copier, maker
from .decoding.methods import OPENERS, REQUEST_CANCELLED
from .decoding.notes import note_of
from .decoding.stream import EventStream
from .decoding.structure import MALFORMED, structure
from .dialects import harbor
from .dialects.dialect import MADE_UP_IDS, REBUILT
from .dialects.harbor import SUMMARY_FILE
from .framing.frame import Fault, Frame
from .framing.lines import Framer, frames_of
from .framing.stamps import EARLIEST_DATE, epoch_seconds
from .json_values import TOO_DEEP, as_count, dig, dig_list, dig_text, json_bytes, optional, parse_json
from .message import as_message, as_plain, as_sent, flaw
from .own_values import from_data, to_data
from .rpc import OTHER_SIDE, SENDERS, method_by_shape
from .synthetic import Source
from .tape_format import DISCONNECTED, LEFT_OUT, MAX_LINE, NOTE_PREFIX, TIME_LIMIT, note
from .updates import Role

__all__ = [
    "BLOCK_TYPES",
    "DISCONNECTED",
    "EARLIEST_DATE",
    "LEFT_OUT",
    "MADE_UP_IDS",
    "MALFORMED",
    "MAX_LINE",
    "NOTE_PREFIX",
    "OPENERS",
    "OTHER_SIDE",
    "PROGRESS",
    "REBUILT",
    "REQUEST_CANCELLED",
    "SENDERS",
    "SUMMARY_FILE",
    "TIME_LIMIT",
    "TOOL_CONTENT_TYPES",
    "TOO_DEEP",
    "Connection",
    "EventStream",
    "Fault",
    "Frame",
    "Framer",
    "RequestId",
    "Role",
    "Side",
    "Source",
    "as_count",
    "as_message",
    "as_plain",
    "as_sent",
    "changed",
    "copier",
    "dig",
    "dig_list",
    "dig_text",
    "epoch_seconds",
    "flaw",
    "frames_of",
    "from_data",
    "harbor",
    "json_bytes",
    "maker",
    "method_by_shape",
    "note",
    "note_of",
    "optional",
    "parse_json",
    "structure",
    "to_data",
]
