"""Pairs the sessions and turns of two timelines, and lists those that differ."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple, TypeAlias

from attrs import evolve, frozen

from acp_timeline.reducer import State
from acp_timeline.reducer.containers.text_diff import compare

from ..document.export import export
from ..document.types import Session, Turn
from .lines import KINDS, LIVE_ONLY, Lens

# The indexes of two paired turns. One is None if that side lacks the turn.
_Pair: TypeAlias = tuple[int | None, int | None]

_LOOKAHEAD = 200


@frozen
class Difference:
    """A turn that changed, or that one side lacks.

    `a` and `b` are its numbers on each side, counted from 1. `lines` is a unified diff.
    """

    kind: Literal["only-a", "only-b", "changed"]
    session_id: str
    a: int | None
    b: int | None
    prompt: str
    lines: tuple[str, ...] = ()


def diff(
    a: State, b: State, *, ignore: Iterable[str] = (), mask: Iterable[str | re.Pattern[str]] = ()
) -> list[Difference]:
    """The turns that differ, apart from the kinds to `ignore` and any text that a `mask` matches."""
    ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)
    if unknown := sorted(ignored.difference(KINDS)):
        raise ValueError(f"cannot ignore {', '.join(unknown)}; the kinds are {', '.join(KINDS)}")
    lens = Lens(ignored, tuple(map(re.compile, [mask] if isinstance(mask, str) else mask)))
    differences: list[Difference] = []
    for one, other in _paired_sessions(_sessions(a, lens), _sessions(b, lens)):
        name = next(each["id"] for each in (one, other) if each)
        differences += _differences(name, one["turns"] if one else [], other["turns"] if other else [], lens)
    return differences


def _sessions(state: State, lens: Lens) -> dict[str, Session]:
    return {
        session["id"]: session
        for session in export(state)["sessions"]
        if session["turns"] and not (session["parent_id"] and "subagent" in lens.ignored)
    }


def _paired_sessions(
    left: dict[str, Session], right: dict[str, Session]
) -> Iterator[tuple[Session | None, Session | None]]:
    """Pair sessions by id, and the rest by title or order.

    A subagent pairs only with a subagent of the paired parent, and a top-level session with another such.
    """
    ours, theirs = _by_parent(left, right), _by_parent(right, left)
    pairs: list[tuple[str | None, str | None]] = [(name, name) for name in left if name in right]
    pairs += _by_title(ours.get(None, {}), theirs.get(None, {}))
    for one, other in pairs:
        yield (None if one is None else left[one]), (None if other is None else right[other])
        pairs += _by_title(
            {} if one is None else ours.get(one, {}), {} if other is None else theirs.get(other, {})
        )


def _by_parent(own: dict[str, Session], other: dict[str, Session]) -> dict[str | None, dict[str, str | None]]:
    """The sessions that `other` lacks, grouped by parent id, each with the title that its parent gave it."""
    items = (item for session in own.values() for turn in session["turns"] for item in turn["items"])
    titles = {item["session_id"]: item["title"] for item in items if item["kind"] == "subagent"}
    groups: dict[str | None, dict[str, str | None]] = {}
    for name, session in own.items():
        if name not in other:
            parent = session["parent_id"] if session["parent_id"] in own else None
            groups.setdefault(parent, {})[name] = titles.get(name)
    return groups


def _by_title(
    left: dict[str, str | None], right: dict[str, str | None]
) -> list[tuple[str | None, str | None]]:
    """Pair sessions with equal titles first, and the rest in order."""
    waiting: dict[str | None, list[str]] = {}
    for name in reversed(right):
        waiting.setdefault(right[name], []).append(name)
    found = {name: waiting[title].pop() for name, title in left.items() if waiting.get(title)}
    taken = set(found.values())
    rest = [name for name in left if name not in found], [name for name in right if name not in taken]
    return [*found.items(), *zip_longest(*rest)]


class _Key(NamedTuple):
    """What turns are paired by. `words` and `letters` are the prompt without its white space."""

    lines: tuple[str, ...]
    words: tuple[str, ...]
    letters: str


def _differences(name: str, left: list[Turn], right: list[Turn], lens: Lens) -> Iterator[Difference]:
    for_reloads = evolve(lens, ignored=lens.ignored | LIVE_ONLY)
    has_reload = any(turn["replayed"] for turn in (*left, *right))
    ours, theirs = (
        [_key(turn, for_reloads if has_reload else lens) for turn in side] for side in (left, right)
    )
    for i, j in _paired_turns(ours, theirs):
        if i is not None and j is not None:
            old, new = ours[i].lines, theirs[j].lines
            if has_reload and not (left[i]["replayed"] or right[j]["replayed"]):
                old, new = lens.lines(left[i]), lens.lines(right[j])
            if old != new:
                yield Difference("changed", name, i + 1, j + 1, _prompt(left[i]), _unified(old, new))
        elif i is not None:
            yield Difference("only-a", name, i + 1, None, _prompt(left[i]))
        elif j is not None:
            yield Difference("only-b", name, None, j + 1, _prompt(right[j]))


def _prompt(turn: Turn) -> str:
    return turn["prompt"]["text"] if turn["prompt"] else ""


def _key(turn: Turn, lens: Lens) -> _Key:
    words = [] if "prompt" in lens.ignored else lens.masked(_prompt(turn)).split()
    return _Key(lens.lines(turn), tuple(words), "".join(words))


def _paired_turns(left: list[_Key], right: list[_Key]) -> list[_Pair]:
    """Align the turns once by their whole content and once by prompt, and keep the closer result.

    Either way can pair the wrong turns when turns or prompts repeat.
    """

    def anchored(field: str) -> list[_Pair]:
        pairs: list[_Pair] = []
        for span in compare(*([getattr(key, field) for key in side] for side in (left, right))):
            pairs += zip(span.a, span.b, strict=True) if span.equal else _alike(left, right, span.a, span.b)
        return pairs

    def differing(pairs: list[_Pair]) -> int:
        return sum(i is None or j is None or left[i].lines != right[j].lines for i, j in pairs)

    return min(anchored("lines"), anchored("letters"), key=differing)


def _alike(left: list[_Key], right: list[_Key], ours: range, theirs: range) -> Iterator[_Pair]:
    """Pair turns if one prompt is a prefix of the other.

    If both sides have equally many turns left, also pair the next two if their prompts share most words.
    """
    j = theirs.start
    for i in ours:
        ahead = range(j, min(theirs.stop, j + _LOOKAHEAD))
        match = next((n for n in ahead if _extends(left[i].letters, right[n].letters)), None)
        if match is None and len(ahead) > 0 and ours.stop - i == theirs.stop - j:
            match = j if _rewords(left[i].words, right[j].words) else None
        if match is not None:
            yield from ((None, n) for n in range(j, match))
            j = match + 1
        yield i, match
    yield from ((None, n) for n in range(j, theirs.stop))


def _extends(one: str, other: str) -> bool:
    """Whether one prompt is a prefix of the other. A reload often appends text, such as a linked file's."""
    return one.startswith(other) or other.startswith(one) if one and other else one == other


def _rewords(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    shared = sum(len(span.a) for span in compare(one, other) if span.equal)
    return 2 * shared > max(len(one), len(other))


def _unified(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    """The lines that differ, with one equal line before and after."""
    lines: list[str] = []
    spans = compare(old, new)
    for span in spans:
        if span.equal:
            first = [] if span is spans[0] else [span.a[0]]
            last = [] if span is spans[-1] else [span.a[-1]]
            lines += [f" {old[place]}" for place in dict.fromkeys(first + last)]
        else:
            lines += [f"-{old[place]}" for place in span.a] + [f"+{new[place]}" for place in span.b]
    return tuple(lines)
