"""The facts that ACP and the transcript each have about a turn, in a form that can be compared.

A *fallback load* is a reload that OpenClaw builds from the transcript's text, because it no longer has the
original ACP updates. It shows internal records as prompts, and joins prompts that had no reply between them.
"""

import re
from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from acp_timeline.events.framing.stamps import epoch_seconds
from acp_timeline.events.json_values import dig
from acp_timeline.reducer import Message, ToolCall, Turn
from acp_timeline.reducer.numbering import generation_and_number

from .directives import prose, words
from .masks import has_mask
from .prompts import (
    bare_text,
    collected_prompts,
    looks_internal,
    normalize,
    prompt_text,
    prompt_text_blocks,
    sent_forms,
    without_prefix,
)
from .records import Record
from .sessions import PromptedTurn
from .transcript import StoredTurn, Transcript

_RESET = re.compile(r"/(?:new|reset)(?:\s|$)")
_INTERNAL_IN_A_LOAD = (
    "<<<BEGIN_OPENCLAW_INTERNAL",
    "A background task completed.",
    "[Subagent Context] Every subagent",
    "[OpenClaw exec completion]",
    "[OpenClaw heartbeat poll]",
    "[cron:",
)
# The client's time for a prompt can be this many seconds later than the gateway's.
_SLACK = 0.25
# Two times agree if they differ by at most this many seconds.
CLOSE = 1


@frozen
class AcpFacts:
    """A turn as ACP shows it. `prompted` is None for each of several prompts that a fallback load joined."""

    prompted: PromptedTurn | None
    text: str
    key: str
    # How many times the session had been loaded when the turn first appeared.
    generation: int
    prefixed: bool = False
    after_reset: bool = False
    shown: str = ""
    # The words of `shown`. None if they cannot be compared, for example because the turn was interrupted.
    reply: tuple[str, ...] | None = None
    # The words so far of a turn that still runs.
    so_far: tuple[str, ...] = ()
    # The turn failed, was cancelled, or ended with no reply, as a queued prompt does.
    may_not_be_stored: bool = False
    replayed: bool = False
    cancelled: bool = False
    tool_ids: frozenset[str] = frozenset()
    # On the gateway's clock: bounds on when the prompt was sent, and the turn's last `updatedAt`.
    not_before: float | None = None
    not_after: float | None = None
    updated: float | None = None


@frozen
class StoredFacts:
    """A turn as the transcript has it. `ending` is `finished`, `failed`, `abandoned`, or None if unknown."""

    text: str
    key: str
    forms: frozenset[str]
    waited: bool
    received: float | None
    # A lower bound on the session's `updatedAt` during this turn.
    earliest_update: float | None
    before_any_reset: bool
    after_last_reset: bool
    ending: str | None
    reply: tuple[str, ...] = ()
    last_words: tuple[str, ...] = ()
    # The texts behind `reply` and `last_words`, if the reply contains a mask.
    masked_texts: tuple[str, str] | None = None
    tool_ids: frozenset[str] = frozenset()
    # The same turn plus the later rows that live ACP may show in it: continuations and steered runs.
    with_later_rows: "StoredFacts | None" = None
    # The same turn plus every row up to the next user record, as a fallback load shows it.
    as_replayed: "StoredFacts | None" = None


def shown_text(turn: Turn) -> str:
    return "\n".join(item.text for item in turn.items if isinstance(item, Message) and item.role == "agent")


def was_interrupted(turn: Turn) -> bool:
    return turn.error is not None or turn.cut_off or turn.cancelled or turn.stop_reason == "cancelled"


def may_be_queued(turn: Turn) -> bool:
    """Whether the turn looks queued: it ended with `end_turn` and no output. A model error looks the same."""
    has_calls = any(isinstance(item, ToolCall) for item in turn.items)
    return turn.stop_reason == "end_turn" and not has_calls and not shown_text(turn).strip()


def was_sent_at(turn: Turn, received: float, *, slack: float = 0) -> bool:
    """Whether the gateway's time for a prompt falls within this turn, as the client timed it."""
    started, ended = turn.started_at or 0, turn.ended_at or received
    return started > 0 and started - _SLACK - slack <= received <= ended + slack


def acp_facts(prompts: Iterable[PromptedTurn]) -> list[AcpFacts]:
    facts, bound = list(_acp_facts(prompts)), None
    # An `updatedAt` that changed during a turn is later than that turn's prompt and all earlier prompts.
    for place, each in reversed(list(enumerate(facts))):
        if (
            each.updated
            and each.prompted
            and each.updated != epoch_seconds(each.prompted.turn.updated_before)
        ):
            bound = each.updated + CLOSE
        if bound:
            facts[place] = evolve(each, not_after=bound)
    return facts


def _acp_facts(prompts: Iterable[PromptedTurn]) -> Iterator[AcpFacts]:
    after_reset = False
    for prompted in prompts:
        turn, prompt = prompted.turn, prompted.prompt
        text = prompt_text(prompt.content)
        generation = generation_and_number(turn.id)[0]
        after_reset |= _RESET.match(bare_text(text)) is not None
        if not prompt.sent:
            blocks = [normalize(block) for block in prompt_text_blocks(prompt.content)]
            parts = [normalize(part) for block in blocks for part in collected_prompts(block)]
            if any(map(_is_internal, parts)) or any(without_prefix(part) != part for part in parts[1:]):
                real = (part for part in parts if not _is_internal(part))
                yield from (
                    AcpFacts(None, part, bare_text(part), generation, after_reset=after_reset, replayed=True)
                    for part in real
                )
                continue
            text = text if parts == blocks else "\n".join(parts)
        unfinished = was_interrupted(turn) or not turn.ended
        shown = shown_text(turn)
        yield AcpFacts(
            prompted,
            text,
            bare_text(text),
            generation,
            prefixed=prompt.sent and dig(prompt.meta, "prefixCwd") is not False,
            after_reset=after_reset,
            shown=shown,
            reply=None if unfinished or turn.diagnostics else words(shown),
            # Its last word may be cut short.
            so_far=() if turn.ended or turn.diagnostics else words(shown)[:-1],
            may_not_be_stored=was_interrupted(turn) or (prompt.sent and may_be_queued(turn)),
            replayed=not prompt.sent,
            cancelled=turn.stop_reason == "cancelled",
            tool_ids=frozenset(item.tool_call_id for item in turn.items if isinstance(item, ToolCall)),
            not_before=_not_before(prompted),
            updated=None if unfinished else epoch_seconds(turn.updated_during),
        )


def _not_before(prompted: PromptedTurn) -> float | None:
    turn, previous = prompted.turn, prompted.previous
    before, during = epoch_seconds(turn.updated_before), epoch_seconds(turn.updated_during)
    if not prompted.prompt.sent:
        # A load may begin with the session's current `updatedAt`, which says nothing about its old turns.
        earlier = epoch_seconds(previous.updated_during) if previous else None
        return min(before, earlier) if before and earlier else None
    if during and turn.started_at and turn.ended_at and turn.started_at < during <= turn.ended_at:
        # The turn was timed live, so the gateway got the prompt at most one turn's length before `during`.
        return max(before or 0, during - (turn.ended_at - turn.started_at) - CLOSE)
    return before


def _is_internal(text: str) -> bool:
    """Whether this is one of OpenClaw's own records, which a fallback load resends as a user's prompt."""
    return looks_internal(text) or text.startswith(_INTERNAL_IN_A_LOAD)


def stored_facts(transcript: Transcript, *, for_a_load: bool) -> Iterator[StoredFacts]:
    turns = transcript.turns
    texts = [normalize(turn.prompt.text) for turn in turns]
    resets = [place for place, text in enumerate(texts) if _RESET.match(bare_text(text))]
    for place, (turn, text) in enumerate(zip(turns, texts, strict=True)):
        own = turn.runs[0]
        unanswered = StoredFacts(
            text,
            bare_text(text),
            sent_forms(text),
            turn.waited,
            received=turn.prompt.received or turn.prompt.stored,
            earliest_update=_earliest_update(transcript, place),
            before_any_reset=transcript.has_header
            and not turn.after_reset
            and not (resets and resets[0] <= place),
            after_last_reset=bool(resets) and resets[-1] < place,
            ending="abandoned" if _was_abandoned(turn, place + 1 < len(turns)) else None,
        )
        later_runs = [*(run for run in turn.runs if run.extends_reply), *own.steered]
        later = [record for run in later_runs for record in run.answers]
        stored = _answered(unanswered, own.answers)
        if later:
            stored = evolve(stored, with_later_rows=_answered(unanswered, own.answers + later))
        if for_a_load and turn.following_rows != own.answers:
            stored = evolve(stored, as_replayed=_answered(unanswered, turn.following_rows))
        yield stored


def _earliest_update(transcript: Transcript, place: int) -> float | None:
    turns = transcript.turns
    own, previous = turns[place], turns[place - 1] if place else None
    stamped = own if transcript.updates_after_storing else previous
    if stamped is None:
        return None
    # A prompt that waited is stored long after ACP ended its turn.
    return stamped.prompt.received if own.waited or stamped.waited else stamped.prompt.stored


def _was_abandoned(turn: StoredTurn, has_next: bool) -> bool:
    return has_next and not turn.following_rows and len(turn.runs) == 1


def _answered(stored: StoredFacts, answers: list[Record]) -> StoredFacts:
    if not answers:
        return stored
    finals = [record for record in answers if record.is_final]
    # Only the gateway answers a slash command. For other prompts, use the model's last record.
    last = next(reversed([record for record in finals if not record.is_copy] or finals), None)
    reason = dig(last.message, "stopReason") if last else None
    if last is None or reason == "aborted" or "openclawAbort" in finals[-1].message:
        ending = None
    else:
        ending = "failed" if reason == "error" else "finished"
    text = "\n".join(record.text for record in answers)
    last_text = last.text if last and ending == "finished" else ""
    return evolve(
        stored,
        reply=words(text),
        last_words=words(last_text),
        masked_texts=(prose(text), prose(last_text)) if has_mask(text) else None,
        ending=ending,
        tool_ids=frozenset(call or "" for record in answers for call in record.tool_arguments),
    )
