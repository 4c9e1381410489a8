"""What each side knows of a turn."""

import re
from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from acp_timeline.events.internals import dig, dig_list, dig_text, epoch_seconds
from acp_timeline.reducer import Message, ToolCall

from ..document.directives import words
from .keys import core, looks_internal, normalize, prompt_text_blocks, sent_forms, without_prefix
from .records import Record
from .sessions import Asked
from .transcript import Transcript

_RESET = re.compile(r"/(?:new|reset)(?:\s|$)")


@frozen
class Said:
    """A prompt on ACP's side. `asked` is None for one of several that a fallback load ran together."""

    asked: Asked | None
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
    # The same turn, read with the rows that follow its reply and name no run.
    prolonged: "Stored | None" = None
    # And with every row up to the next user record, as a fallback load shows it.
    as_replayed: "Stored | None" = None


def shown_words(asked: Asked) -> tuple[str, ...]:
    items = asked.turn.items
    return words("\n".join(item.text for item in items if isinstance(item, Message) and item.role == "agent"))


def said_prompts(prompts: Iterable[Asked]) -> Iterator[Said]:
    after_reset = False
    for asked in prompts:
        turn, prompt, previous = asked.turn, asked.prompt, asked.previous
        blocks = prompt_text_blocks(prompt.content)
        texts = [normalize(block) for block in blocks]
        text = normalize("\n".join(blocks))
        after_reset |= _RESET.match(core(text)) is not None
        if not prompt.sent and (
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
        shown = shown_words(asked)
        # A load may open with the session's present `updatedAt`, which says nothing of its old turns.
        trusted = prompt.sent or (previous is not None and previous.updated_during is not None)
        yield Said(
            asked,
            text,
            core(text),
            prefixed=prompt.sent and dig(prompt.meta, "prefixCwd") is not False,
            after_reset=after_reset,
            reply=None if interrupted or turn.diagnostics else shown,
            # Its last word may be cut short.
            so_far=() if turn.ended or turn.diagnostics else shown[:-1],
            broken_off=broken_off,
            replayed=not prompt.sent,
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


def stored_prompts(transcript: Transcript, *, for_a_load: bool) -> Iterator[Stored]:
    turns = transcript.turns
    texts = [normalize(turn.prompt.text) for turn in turns]
    resets = [place for place, text in enumerate(texts) if _RESET.match(core(text))]
    for place, (turn, text) in enumerate(zip(turns, texts, strict=True)):
        stamped = turn if transcript.stamps_late else turns[place - 1] if place else None
        abandoned = not turn.standing and len(turn.runs) == 1 and place + 1 < len(turns)
        unanswered = Stored(
            text,
            core(text),
            sent_forms(text),
            reply=(),
            last_words=(),
            ending="abandoned" if abandoned else None,
            tool_ids=frozenset(),
            received=turn.prompt.received or turn.prompt.stored,
            updated_by=stamped.prompt.stored if stamped else None,
            before_any_reset=transcript.whole
            and not turn.after_reset
            and not (resets and resets[0] <= place),
            after_last_reset=bool(resets) and resets[-1] < place,
        )
        own = turn.runs[0].answers
        sequels = [record for run in turn.runs if run.is_sequel for record in run.answers]
        stored = _answered(unanswered, own)
        if sequels:
            stored = evolve(stored, prolonged=_answered(unanswered, own + sequels))
        if for_a_load and turn.standing != own:
            stored = evolve(stored, as_replayed=_answered(unanswered, turn.standing))
        yield stored


def _answered(stored: Stored, answers: list[Record]) -> Stored:
    if not answers:
        return stored
    finals = [record for record in answers if record.is_final]
    # A command is answered by the gateway alone. Otherwise the model's own last record counts.
    last = next(reversed([record for record in finals if not record.is_copy] or finals), None)
    reason = dig(last.message, "stopReason") if last else None
    if last is None or reason == "aborted" or "openclawAbort" in finals[-1].message:
        ending = None
    else:
        ending = "failed" if reason == "error" else "finished"
    calls = (block for record in answers for block in dig_list(record.message, "content"))
    return evolve(
        stored,
        reply=words("\n".join(record.text for record in answers)),
        last_words=words(last.text) if last and ending == "finished" else (),
        ending=ending,
        tool_ids=frozenset(dig_text(call, "id") or "" for call in calls if dig(call, "type") == "toolCall"),
    )
