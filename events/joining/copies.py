"""Drops turns that another file already has, as when a file is a copy, a prefix or a `cut` of another."""

from collections.abc import Iterable, Iterator

from ..base import Event
from ..content import TextBlock
from ..requests import PromptEnded, PromptSent, Rewound, SessionOpened
from ..updates import MessageChunk, StateUpdate, ToolUpdate
from .parts import Stretch, Visit


def without_copies(visits: Iterable[Visit], mask: str) -> Iterator[Visit]:
    """Drop each stretch whose session, agent, start, text and tool calls another stretch already has.

    Redacted text cannot be compared, so a redacted stretch is compared without its text and calls.
    """
    originals: dict[object, list[Stretch]] = {}

    # By a stretch's identity. The stretch is kept too, so that no other object gets its id.
    texts: dict[int, tuple[Stretch, str]] = {}

    def words_in(stretch: Stretch) -> str:
        if id(stretch) not in texts:
            texts[id(stretch)] = stretch, _words(stretch)
        return texts[id(stretch)][1]

    def is_copy(stretch: Stretch, start: object) -> bool:
        words = words_in(stretch) if start in originals else ""
        others = map(words_in, originals.get(start, ()))
        return any(other.startswith(words) or mask in words + other for other in others)

    for visit in sorted(visits, key=lambda each: each.run.precedence):
        starts = [(visit.session_id, visit.run.agent, _start(stretch)) for stretch in visit.stretches]
        copies = list(map(is_copy, visit.stretches, starts))
        if any(copies):
            has_words = [bool(words_in(stretch)) for stretch in visit.stretches]
            if all(copy for copy, words in zip(copies, has_words, strict=True) if words):
                continue
        for stretch, start in zip(visit.stretches, starts, strict=True):
            originals.setdefault(start, []).append(stretch)
        copied_turns = {
            place for place, copy in enumerate(copies) if copy and has_prompt(visit.stretches[place])
        }
        if copied_turns:
            # The original began the session, so this visit only continues it.
            visit.stretches = [
                [entry for entry in stretch if not opens_new(entry[2])]
                for place, stretch in enumerate(visit.stretches)
                if place not in copied_turns
            ]
        yield visit


def has_prompt(stretch: Stretch) -> bool:
    return any(type(event) is PromptSent for _, _, event in stretch)


def opens_new(event: Event) -> bool:
    return type(event) is SessionOpened and event.is_new


def _start(stretch: Stretch) -> object:
    """Identifies a stretch's start: its time (or its line number, if it has no time) and its method."""
    date, _, event = stretch[0]
    return round(date, 3) or event.line, getattr(event, "method", None)


def _words(stretch: Stretch) -> str:
    return "".join(_words_of(event) for _, _, event in stretch)


def _words_of(event: Event) -> str:
    match event:
        case MessageChunk(content=TextBlock(text=text)):
            return text
        case ToolUpdate():
            return f"\0{event.tool_call_id}\0"
        case PromptEnded(lost=False) | StateUpdate(state="idle"):
            return "\0end\0"  # A turn that has ended is not the start of a longer one.
        case Rewound():
            return f"\0{event.point_id} {event.prompts_kept}\0"
        case PromptSent():
            return "".join(each.text for each in event.content or () if type(each) is TextBlock) + "\0"
    return ""
