"""Detects a log that has each frame more than once, as proxies and debug buffers write it."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby, islice, pairwise
from typing import Any, NamedTuple

import msgspec

from ..message import Message, given
from ..rpc import SENDERS
from .frame import Fault, Frame

# A log that doubles frames does so throughout, so only its start is checked.
_SAMPLE = 200
_encode = msgspec.json.Encoder(order="sorted").encode


class _Seen(NamedTuple):
    """`content` leaves out the id, which a proxy changes."""

    content: bytes
    method: str | None
    id: Any
    is_chunk: bool


def flag_doubles(frames: Iterator[Frame]) -> Iterator[Frame]:
    return chain(_watched(islice(frames, _SAMPLE)), frames)


def _watched(frames: Iterator[Frame]) -> Iterator[Frame]:
    sample: list[_Seen] = []
    line = None
    for frame in frames:
        line, is_own = frame.line, frame.sender and not frame.label
        if isinstance(frame.message, Message) and not is_own and (seen := _seen(frame.message)):
            sample.append(seen)
        yield frame
    if _each_in_a_run(sample) or _all_again(sample):
        cause = "each frame seems to stand more than once in this log, so text may be doubled"
        yield Frame(Fault("doubled-frames", cause), line)


def _seen(message: Message) -> _Seen | None:
    try:
        content = _encode([message.method, message.params, given(message.result), given(message.error)])
    except (ValueError, RecursionError):
        return None
    method = None if message.method is None else str(message.method)
    return _Seen(content, method, given(message.id), b'_chunk"' in content)


def _of_agent(sample: list[_Seen]) -> list[_Seen]:
    """The agent's frames. Some logs double only those."""
    return [each for each in sample if SENDERS.get(each.method or "") != "client"]


def _each_in_a_run(sample: list[_Seen]) -> bool:
    """Whether each frame is followed by its copy. One or two repeated chunks are normal."""
    runs = [list(run) for _, run in groupby(_of_agent(sample), lambda each: each.content)]
    runs = runs[:-1] if runs and len(runs[-1]) == 1 else runs
    needed = 4 if all(run[0].is_chunk for run in runs) else 2
    return len(runs) >= needed and all(len(run) > 1 for run in runs)


def _all_again(sample: list[_Seen]) -> bool:
    """Whether copies come in batches: nearly every frame appears twice, and so does a response."""
    counts = Counter(each.content for each in _of_agent(sample))
    calls = [each for each in sample if each.id is not None]
    answered_twice = any(first == second and first.method is None for first, second in pairwise(calls))
    return answered_twice and len(counts) >= 3 and sum(n > 1 for n in counts.values()) >= 0.9 * len(counts)
