"""How two timelines differ, leaving aside chunking, ids and times."""

import difflib
import json
from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import Any, Literal

from attrs import frozen

from acp_timeline.reducer import State

from ._export import Data, export


@frozen
class Difference:
    """A turn that one side lacks, or that changed. `a` and `b` count from 1; `lines` is a unified diff."""

    kind: Literal["only-a", "only-b", "changed"]
    session_id: str
    a: int | None
    b: int | None
    prompt: str
    lines: tuple[str, ...] = ()


def diff(a: State, b: State) -> list[Difference]:
    """Sessions pair by id, and the rest in order. Turns pair by their prompts."""
    left, right = (
        {each["id"]: each["turns"] for each in export(state)["sessions"] if each["turns"]} for state in (a, b)
    )
    pairs: list[tuple[str | None, str | None]] = [(name, name) for name in left if name in right]
    pairs += zip_longest(
        [name for name in left if name not in right], [name for name in right if name not in left]
    )
    return [
        difference
        for one, other in pairs
        for difference in _session(one or other or "", left.get(one, []), right.get(other, []))
    ]


def _session(session_id: str, left: list[Data], right: list[Data]) -> Iterator[Difference]:
    for i, j in _pairs(left, right):
        if i is not None and j is not None:
            # A replay carries no endings or questions, so their absence is no difference.
            live = not (left[i]["replayed"] or right[j]["replayed"])
            lines = list(
                difflib.unified_diff(_lines(left[i], live), _lines(right[j], live), lineterm="", n=1)
            )
            if lines:
                changes = tuple(line for line in lines[2:] if not line.startswith("@@"))
                yield Difference("changed", session_id, i + 1, j + 1, _prompt(left[i]), changes)
        elif i is not None:
            yield Difference("only-a", session_id, i + 1, None, _prompt(left[i]))
        elif j is not None:
            yield Difference("only-b", session_id, None, j + 1, _prompt(right[j]))


def _pairs(left: list[Data], right: list[Data]) -> Iterator[tuple[int | None, int | None]]:
    """Equal turns pair first. Between them, turns pair where one prompt begins with the other."""
    keys = [[tuple(_lines(turn, live=False)) for turn in side] for side in (left, right)]
    # An equal start is set aside, since the matcher is quadratic in repeats.
    same = next(
        (n for n, (x, y) in enumerate(zip(*keys, strict=False)) if x != y), min(len(left), len(right))
    )
    yield from ((n, n) for n in range(same))
    for _, i1, i2, j1, j2 in difflib.SequenceMatcher(None, keys[0][same:], keys[1][same:]).get_opcodes():
        j, end = same + j1, same + j2
        for i in range(same + i1, same + i2):
            match = next((n for n in range(j, min(end, j + 200)) if _alike(left[i], right[n])), None)
            if match is not None:
                yield from ((None, n) for n in range(j, match))
                j = match + 1
            yield i, match
        yield from ((None, n) for n in range(j, end))


def _prompt(turn: Data) -> str:
    return str(turn["prompt"]["text"]) if turn["prompt"] else ""


def _alike(one: Data, other: Data) -> bool:
    """A reload often adds to a prompt: the text of a linked file, say."""
    short, long = sorted(("".join(_prompt(turn).split()) for turn in (one, other)), key=len)
    return long.startswith(short) if short else not long


def _lines(turn: Data, live: bool) -> list[str]:
    blocks = turn["prompt"]["content"] if turn["prompt"] else []
    # A replay cannot show where one text block ended and the next began.
    text = "".join(block["text"] for block in blocks if block["type"] == "text" and not block.get("hidden"))
    lines = _labelled("prompt", text) + [
        f"prompt {_block(block)}" for block in blocks if block["type"] != "text"
    ]
    items = [item for item in turn["items"] if item["kind"] not in ("restated", "supplement")]
    items = [item for item in items if live or item["kind"] not in ("permission", "elicitation")]
    for kind, run in groupby(items, lambda item: item["kind"]):
        group = list(run)
        lines += _labelled(kind, "".join(item.get("text", "") for item in group))
        lines += [line for item in group for line in _item(item)]
    lines += [line for terminal in turn["terminals"] for line in _labelled("terminal", terminal["output"])]
    lines += [f"file: {file['uri']}" for file in turn["attachments"]]
    if live:
        lines.append(f"ended: {turn['error']['message'] if turn['error'] else turn['stop_reason']}")
    return lines


def _labelled(name: str, text: str | None) -> list[str]:
    return [f"{name}: {line}" for line in (text or "").split("\n") if line.strip()]


def _block(block: Data) -> str:
    return f"{block['type']}: {block.get('resource', block).get('uri') or block.get('mime_type', '')}"


def _item(item: Data) -> list[str]:
    kind = item["kind"]
    if kind == "tool":
        lines = [f"tool: {item['title']} ({item['status']})"]
        lines += [
            f"tool {key}: {_compact(item[key])}"
            for key in ("raw_input", "raw_output")
            if item[key] is not None
        ]
        texts = [
            each["content"].get("text") or _block(each["content"])
            for each in item["content"]
            if "content" in each
        ]
        diffs = [each for each in item["content"] if each["type"] in ("diff", "changes")]
        return (
            lines
            + _labelled("tool output", "".join(texts))
            + [f"tool diff: {_compact(each)}" for each in diffs]
        )
    if kind == "plan":
        entries = [f"plan: {entry['content']} ({entry['status']})" for entry in item["entries"]]
        return entries + _labelled("plan", item.get("content"))
    if "text" in item:
        return [f"{kind} {_block(block)}" for block in item.get("content", []) if block["type"] != "text"]
    facts = [
        str(item[key])
        for key in ("title", "message", "status", "outcome", "option_id", "action")
        if item.get(key)
    ]
    return [f"{kind}: {', '.join(facts)}"]


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
