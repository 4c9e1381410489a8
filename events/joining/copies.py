"""Drops turns that another file already has, as when a file is a copy, a prefix or a `cut` of another."""

from collections.abc import Callable, Iterable, Iterator

from ..base import Event
from ..content import TextBlock
from ..requests import PromptEnded, PromptSent, Rewound, SessionOpened
from ..updates import MessageChunk, StateUpdate, ToolUpdate
from .parts import Stretch, Visit, has_prompt
from .starts import Start, starts_of

_END = "\0end\0"


def without_copies(visits: Iterable[Visit], mask: str) -> Iterator[Visit]:
    """Drop each stretch whose session, agent, start, text and tool calls another stretch already has."""
    ordered = sorted(visits, key=lambda each: each.run.precedence)
    all_starts = starts_of(ordered)
    originals: dict[Start, list[Stretch]] = {}

    # By a stretch's identity. The stretch is kept too, so that no other object gets its id.
    texts: dict[int, tuple[Stretch, str]] = {}

    def words_in(stretch: Stretch) -> str:
        if id(stretch) not in texts:
            texts[id(stretch)] = stretch, _words(stretch)
        return texts[id(stretch)][1]

    def holds(whole: Stretch, part: Stretch) -> bool:
        return _holds(words_in(whole), words_in(part), mask, is_dated=bool(part[0][0]))

    continuing = _drop_beginnings(all_starts, holds)
    for visit in (each for each in ordered if each.stretches):
        starts = all_starts[visit]
        copies = [
            any(holds(other, stretch) for other in originals.get(start, ()))
            for stretch, start in zip(visit.stretches, starts, strict=True)
        ]
        if any(copies):
            has_words = [bool(words_in(stretch)) for stretch in visit.stretches]
            if all(copy for copy, words in zip(copies, has_words, strict=True) if words):
                continue
        for stretch, start in zip(visit.stretches, starts, strict=True):
            originals.setdefault(start, []).append(stretch)
        copied_turns = {
            place for place, copy in enumerate(copies) if copy and has_prompt(visit.stretches[place])
        }
        if copied_turns or visit in continuing:
            # The original began the session, so this visit only continues it.
            visit.stretches = [
                [entry for entry in stretch if not opens_new(entry[2])]
                for place, stretch in enumerate(visit.stretches)
                if place not in copied_turns
            ]
        yield visit


def _drop_beginnings(
    all_starts: dict[Visit, list[Start]], holds: Callable[[Stretch, Stretch], bool]
) -> set[Visit]:
    """Drop a visit's last turn if a later visit has more of it. Return those later visits."""
    last_turns: dict[Start, list[Visit]] = {}
    continuing = set()
    for visit, starts in all_starts.items():
        for stretch, start in zip(visit.stretches, starts, strict=True):
            earlier = last_turns.get(start, [])
            for other in list(earlier):
                if holds(stretch, other.stretches[-1]) and not holds(other.stretches[-1], stretch):
                    other.stretches.pop()
                    all_starts[other].pop()
                    earlier.remove(other)
                    continuing.add(visit)
        if visit.open and has_prompt(visit.stretches[-1]):
            last_turns.setdefault(starts[-1], []).append(visit)
    return continuing


def _holds(whole: str, part: str, mask: str, *, is_dated: bool) -> bool:
    """Whether `part` is a copy of `whole`, or of its beginning.

    Redacted text cannot be compared. An equal time is then enough, but an equal line number is not.
    """
    if mask not in whole + part:
        return whole.startswith(part)
    one, other = whole.partition(mask)[0], part.partition(mask)[0]
    agrees = is_dated or one.startswith(other) or other.startswith(one)
    return agrees and (_END in whole or _END not in part)


def opens_new(event: Event) -> bool:
    return type(event) is SessionOpened and event.is_new


def _words(stretch: Stretch) -> str:
    return "".join(_words_of(event) for _, _, event in stretch)


def _words_of(event: Event) -> str:
    match event:
        case MessageChunk(content=TextBlock(text=text)):
            return text
        case ToolUpdate():
            return f"\0{event.tool_call_id}\0"
        case PromptEnded(lost=False) | StateUpdate(state="idle"):
            return _END  # A turn that has ended is not the start of a longer one.
        case Rewound():
            return f"\0{event.point_id} {event.prompts_kept}\0"
        case PromptSent():
            return "".join(each.text for each in event.content or () if type(each) is TextBlock) + "\0"
    return ""
