"""Which of the turns that are held a replay repeats.

Agents replay badly. They drop and reword parts of a turn, fuse two prompts, tell steering as a prompt, and
give new ids. So turns are paired by the best evidence first, and weaker evidence fills the gaps in between.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from acp_timeline.events import ResourceBlock

from ..containers.growing_text import mend_pairs
from ..containers.text_diff import compare, likeness
from ..items import Item, Message, Prompt, ToolCall, text_of
from ..state import Turn

# Shorter texts, such as "Done.", may well stand in another turn too.
_TELLING_REPLY, _TELLING_PROMPT = 24, 8
_LOOKAHEAD = 50

# Places among the held turns, and among the replayed ones.
_Gap: TypeAlias = tuple[range, range]


class Marks(NamedTuple):
    """What a turn is known by. Texts are without their white space, which replays change."""

    prompt: str | None
    reply: str
    ids: tuple[str, ...]
    texts: frozenset[str]
    steering: frozenset[str]
    parent: str | None
    # It failed or was cut off, so its words may be an error message that no replay has.
    is_broken: bool

    @property
    def every(self) -> set[str]:
        return {*self.ids, *self.texts, *self.steering, *filter(None, [self.prompt])}


def letters(text: str) -> str:
    return "".join(text.split())


def _asked(prompt: Prompt) -> str:
    """Some agents replay an embedded file as text."""
    texts = (
        each.resource.text or "" if isinstance(each, ResourceBlock) else text_of([each])
        for each in prompt.content
    )
    return letters(mend_pairs("".join(texts)))


def id_of(item: Item) -> str | None:
    if isinstance(item, ToolCall):
        return f"call {item.tool_call_id}"
    return f"message {item.message_id}" if isinstance(item, Message) and item.message_id else None


def marks_of(turn: Turn) -> Marks:
    messages = [item for item in turn.items if isinstance(item, Message) and item.parent_tool_call_id is None]
    said = [text for each in messages if each.role == "agent" and (text := letters(each.text))]
    own_id = [f"message {turn.prompt.message_id}"] if turn.prompt and turn.prompt.message_id else []
    return Marks(
        _asked(turn.prompt) if turn.prompt else None,
        "".join(said),
        (*own_id, *filter(None, map(id_of, turn.items))),
        frozenset(said),
        frozenset(letters(each.text) for each in messages if each.role == "user"),
        turn.parent_turn_id,
        turn.stop_reason is None and not turn.replayed,
    )


def repeats(held: Sequence[Marks], told: Sequence[Marks]) -> dict[int, int]:
    """By a replayed turn's place, that of the held turn that it repeats, whole or in part."""
    told = _without_additions(held, told)
    whole = (range(len(held)), range(len(told)))
    found = _paired(held, told, whole, [])
    if len(found) < len(told):
        # A reply that was cut short or added to is passed over for another turn's, and puts all out of step.
        same_prompts = _with_equal(lambda turn: turn.prompt, held, told, whole)
        anchors = [
            (a, b)
            for a, b in same_prompts
            if told[b].reply in held[a].reply or held[a].reply in told[b].reply
        ]
        found = max(found, _paired(held, told, whole, anchors), key=len)
    return found


def _paired(
    held: Sequence[Marks], told: Sequence[Marks], whole: _Gap, anchors: list[tuple[int, int]]
) -> dict[int, int]:
    pairs: dict[int, int] = {}
    gaps = list(_split(whole, iter(anchors), pairs))
    shared = {name for each in held for name in each.ids} & {name for each in told for name in each.ids}
    for key in _keys(shared):
        gaps = [gap for each in gaps for gap in _split(each, _with_equal(key, held, told, each), pairs)]
    for gap in gaps:
        pairs.update((theirs, ours) for ours, theirs in _with_alike_prompts(held, told, gap))
    return dict(_with_parts(held, told, pairs))


def _without_additions(held: Sequence[Marks], told: Sequence[Marks]) -> list[Marks]:
    """An agent may wrap a prompt in context of its own. If the reply is the same, so is the prompt.

    What it put before those prompts, it will have put before the others too.
    """
    prompts = {turn.prompt for turn in held}
    by_reply: dict[str, dict[str, None]] = {}
    for turn in held:
        if turn.prompt and turn.reply:
            by_reply.setdefault(turn.reply, {})[turn.prompt] = None

    def inside(turn: Marks) -> str | None:
        if not turn.prompt or turn.prompt in prompts:
            return None
        found = (each for each in islice(by_reply.get(turn.reply, ()), _LOOKAHEAD) if each in turn.prompt)
        return max(found, key=len, default=None)

    plain = list(map(inside, told))
    starts = Counter(
        (turn.prompt or "").partition(own)[0] for turn, own in zip(told, plain, strict=True) if own
    )
    start = starts.most_common(1)[0][0] if starts else ""
    return [
        turn._replace(prompt=own or turn.prompt.removeprefix(start))
        if turn.prompt and turn.prompt not in prompts
        else turn
        for turn, own in zip(told, plain, strict=True)
    ]


def _keys(shared: set[str]) -> list[Callable[[Marks], Hashable]]:
    """From the best evidence to the weakest. A turn with the key None is not paired by it."""

    def first_id(turn: Marks) -> str | None:
        return next((name for name in turn.ids if name in shared), None)

    return [
        lambda turn: (turn.prompt, turn.reply, first_id(turn)) if turn.reply else None,
        lambda turn: (turn.prompt, name) if (name := first_id(turn)) else None,
        lambda turn: (turn.prompt, turn.reply) if turn.reply else None,
        lambda turn: turn.prompt,
        first_id,
        lambda turn: turn.reply if len(turn.reply) >= _TELLING_REPLY else None,
        lambda turn: turn.parent,
    ]


def _with_equal(
    key: Callable[[Marks], Hashable], held: Sequence[Marks], told: Sequence[Marks], gap: _Gap
) -> Iterator[tuple[int, int]]:
    ours, theirs = (
        [(place, found) for place in places if (found := key(side[place])) is not None]
        for side, places in zip((held, told), gap, strict=True)
    )
    for span in compare([each for _, each in ours], [each for _, each in theirs]):
        if span.equal:
            yield from ((ours[a][0], theirs[b][0]) for a, b in zip(span.a, span.b, strict=True))


def _split(gap: _Gap, found: Iterator[tuple[int, int]], pairs: dict[int, int]) -> Iterator[_Gap]:
    """Note the pairs, and give the gaps between them that have turns on both sides."""
    a, b = gap[0].start, gap[1].start
    for ours, theirs in (*found, (gap[0].stop, gap[1].stop)):
        if a < ours and b < theirs:
            yield range(a, ours), range(b, theirs)
        if theirs < gap[1].stop:
            pairs[theirs] = ours
        a, b = ours + 1, theirs + 1


def _with_alike_prompts(held: Sequence[Marks], told: Sequence[Marks], gap: _Gap) -> Iterator[tuple[int, int]]:
    start = gap[0].start
    for theirs in gap[1]:
        ahead = range(start, min(gap[0].stop, start + _LOOKAHEAD))
        alike = (each for each in ahead if _is_alike(held[each], told[theirs], loosely=each < start + 3))
        if (ours := next(alike, None)) is not None:
            yield ours, theirs
            start = ours + 1


def _is_alike(ours: Marks, theirs: Marks, *, loosely: bool) -> bool:
    """A replay may add to a prompt or fuse it with the next. A recording may lack our prompt."""
    if not (ours.prompt and theirs.prompt):
        return _overlap(ours.reply, theirs.reply, loosely=False)
    if len(ours.prompt) >= _TELLING_PROMPT and theirs.prompt.endswith(ours.prompt):
        return True
    if not (ours.reply and theirs.reply) or (ours.is_broken and len(ours.prompt) >= _TELLING_PROMPT):
        return _overlap(ours.prompt, theirs.prompt, loosely=False)
    return _overlap(ours.prompt, theirs.prompt, loosely=loosely) and _overlap(
        ours.reply, theirs.reply, loosely=loosely
    )


def _overlap(one: str, other: str, *, loosely: bool) -> bool:
    """Whether one holds the other or, `loosely`, nearly so."""
    short, long = sorted((one, other), key=len)
    return bool(short) and (short in long or (loosely and likeness(short[:200], long[:2000]) >= 0.75))


def _with_parts(
    held: Sequence[Marks], told: Sequence[Marks], pairs: dict[int, int]
) -> Iterator[tuple[int, int]]:
    """A replay may tell one turn as several. A later part holds what the earlier ones left out."""
    last = 0
    untold: set[str] = set()
    for place, turn in enumerate(told):
        if place in pairs:
            last = pairs[place]
            untold = {*held[last].ids, *held[last].texts, *held[last].steering}
        elif untold.isdisjoint(turn.every):
            continue
        untold -= turn.every
        yield place, last


def glimpse(turn: Turn) -> set[str]:
    """A few marks of a turn that is still being replayed, which take no walk over it."""
    last = turn.items[-1] if turn.items else None
    text = letters(last.text) if isinstance(last, Message) else ""
    marks = (
        turn.prompt and _asked(turn.prompt),
        last and id_of(last),
        len(text) >= _TELLING_REPLY and text,
    )
    return {each for each in marks if isinstance(each, str)}
