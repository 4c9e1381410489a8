"""What each side knows of a turn."""

import re
from collections.abc import Iterator

from attrs import frozen

from acp_timeline.events._framing.stamps import epoch_seconds
from acp_timeline.events._json import dig, dig_list, dig_text
from acp_timeline.reducer import Message, Session, ToolCall, Turn

from ._evidence import prose
from ._keys import core, looks_internal, normalize, prompt_text_blocks, sent_forms, without_prefix
from ._transcript import Transcript, is_final

_RESET = re.compile(r"/(?:new|reset)(?:\s|$)")


@frozen
class Said:
    """A prompt on ACP's side. `turn_id` is None for one of several that a fallback load ran together."""

    turn_id: str | None
    text: str
    key: str
    prefixed: bool = False
    after_reset: bool = False
    # None where the reply proves nothing, as when the turn was interrupted.
    reply: tuple[str, ...] | None = None
    # The words so far of a turn that still runs.
    so_far: tuple[str, ...] = ()
    # It failed or was cancelled, so it may never have been stored.
    broken_off: bool = False
    replayed: bool = False
    cancelled: bool = False
    tool_ids: frozenset[str] = frozenset()
    not_before: float | None = None
    updated: float | None = None


@frozen
class Stored:
    """A prompt on the transcript's side. `ending` is `finished`, `failed`, `abandoned` or unknown."""

    text: str
    key: str
    forms: frozenset[str]
    reply: tuple[str, ...]
    last_words: tuple[str, ...]
    ending: str | None
    tool_ids: frozenset[str]
    received: float | None
    # The session's `updatedAt` during this turn cannot be earlier.
    updated_by: float | None
    before_any_reset: bool
    after_last_reset: bool


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[A-Za-z0-9]+|\S", prose(text)))


def said_prompts(session: Session) -> Iterator[Said]:
    after_reset = False
    earlier: Turn | None = None
    for turn in session.turns:
        previous, earlier = earlier, turn
        if turn.prompt is None:
            continue
        blocks = prompt_text_blocks(turn.prompt.content)
        texts = [normalize(block) for block in blocks]
        text = normalize("\n".join(blocks))
        after_reset |= _RESET.match(core(text)) is not None
        if not turn.prompt.sent and (
            any(map(_is_report, texts)) or any(without_prefix(t) != t for t in texts[1:])
        ):
            yield from (
                Said(None, each, core(each), after_reset=after_reset)
                for each in texts
                if not _is_report(each)
            )
            continue
        broken_off = turn.error is not None or turn.cancelled or turn.stop_reason == "cancelled"
        interrupted = broken_off or not turn.ended
        messages = [item.text for item in turn.items if isinstance(item, Message) and item.role == "agent"]
        # A load may open with the session's present `updatedAt`, which says nothing of its old turns.
        trusted = turn.prompt.sent or (previous is not None and previous.updated_during is not None)
        yield Said(
            turn.id,
            text,
            core(text),
            prefixed=turn.prompt.sent and dig(turn.prompt.meta, "prefixCwd") is not False,
            after_reset=after_reset,
            reply=None if interrupted or turn.diagnostics else _words("\n".join(messages)),
            # Its last word may be cut short.
            so_far=() if turn.ended or turn.diagnostics else _words("\n".join(messages))[:-1],
            broken_off=broken_off,
            replayed=not turn.prompt.sent,
            cancelled=turn.stop_reason == "cancelled",
            tool_ids=frozenset(item.tool_call_id for item in turn.items if isinstance(item, ToolCall)),
            not_before=epoch_seconds(turn.updated_before) if trusted else None,
            updated=None if interrupted else epoch_seconds(turn.updated_during),
        )


def _is_report(text: str) -> bool:
    """An internal record, which a fallback load replays as if the user had said it."""
    return looks_internal(text) or text.startswith(
        ("<<<BEGIN_OPENCLAW_INTERNAL", "A background task completed.")
    )


def stored_prompts(transcript: Transcript) -> Iterator[Stored]:
    turns = transcript.turns
    texts = [normalize(turn.prompt.text) for turn in turns]
    resets = [place for place, text in enumerate(texts) if _RESET.match(core(text))]
    for place, (turn, text) in enumerate(zip(turns, texts, strict=True)):
        answers = [record for record in turn.runs[0].records if record.role == "assistant"]
        finals = [record for record in answers if is_final(record)]
        # A command is answered by the gateway alone. Otherwise the model's own last record counts.
        last = next(reversed([record for record in finals if not record.is_copy] or finals), None)
        reason = dig(last.message, "stopReason") if last else None
        if last is None or reason == "aborted" or "openclawAbort" in finals[-1].message:
            ending = "abandoned" if not answers and len(turn.runs) == 1 and place + 1 < len(turns) else None
        else:
            ending = "failed" if reason == "error" else "finished"
        calls = (block for record in answers for block in dig_list(record.message, "content"))
        stamped = turn if transcript.stamps_late else turns[place - 1] if place else None
        yield Stored(
            text,
            core(text),
            sent_forms(text),
            reply=_words("\n".join(record.text for record in answers)),
            last_words=_words(last.text) if last and ending == "finished" else (),
            ending=ending,
            tool_ids=frozenset(
                dig_text(call, "id") or "" for call in calls if dig(call, "type") == "toolCall"
            ),
            received=turn.prompt.received or turn.prompt.stored,
            updated_by=stamped.prompt.stored if stamped else None,
            before_any_reset=transcript.whole
            and not turn.after_reset
            and not (resets and resets[0] <= place),
            after_last_reset=bool(resets) and resets[-1] < place,
        )
