"""Vetoes: facts that rule out a pair of turns, or rule out a run's files within a paired turn."""

import math

from attrs import evolve

from .directives import prose, words
from .masks import revealed, stands_for
from .prompts import without_prefix
from .sessions import PromptedTurn
from .subsequences import TooMuchWork
from .transcript import Continuation, Run, Transcript
from .turn_facts import AcpFacts, StoredFacts, shown_text, was_interrupted


def veto(acp: AcpFacts, stored: StoredFacts, repeated: bool) -> str | None:
    """The reason why two prompts with equal keys cannot be the same prompt, or None."""
    reason = _veto(acp, stored, repeated)
    other_readings = (stored.with_later_rows, stored.as_replayed if acp.replayed else None)
    if reason and any(each and _veto(acp, each, repeated) is None for each in other_readings):
        return None
    return reason


def run_veto(prompted: PromptedTurn, run: Run, transcript: Transcript) -> str | None:
    """The reason to reject a run that the transcript ties only loosely to its turn, or None.

    The run is checked against what ACP showed for that turn.
    """
    turn = prompted.turn
    if run.continuation:
        try:
            is_more = _is_more_of_the_reply(prompted, run, run.continuation, transcript)
        except TooMuchWork:
            return "work-bound"
        return None if is_more else "after-reply"
    if not (run.turn and run is run.turn.runs[0] and was_interrupted(turn)):
        return None
    # The prompt's own run may have died without writing a row. The next run then looks like its reply.
    if run.turn.answered_by_next_run and turn.error:
        return "other-run"
    if run.may_hold_report and run.end:
        last_words = words(run.end.text)
        return None if last_words and _within(last_words, words(shown_text(turn))) else "after-reply"
    return None


def _is_more_of_the_reply(
    prompted: PromptedTurn, run: Run, continuation: Continuation, transcript: Transcript
) -> bool:
    text = shown_text(prompted.turn)
    added = words(revealed(prose("\n".join(record.text for record in run.records)), prose(text)))
    if not added:  # With no text to compare, only the retry of a failed reply is safe.
        return not continuation.may_be_report and continuation.after.message.get("stopReason") != "stop"
    # A fallback load shows every row in stored order, whichever run wrote it, so its text proves nothing.
    if not prompted.prompt.sent and (continuation.may_be_report or not transcript.has_header):
        return False
    shown, before = words(text), words(continuation.after.text)
    return _within(before + added if _within(before, shown) else added, shown)


def _veto(acp: AcpFacts, stored: StoredFacts, repeated: bool) -> str | None:
    typed_prefix = acp.prefixed and acp.text == stored.text != without_prefix(stored.text)
    if typed_prefix or not any(stands_for(form, acp.text) for form in stored.forms):
        return "text"
    if stored.received and not (acp.not_before or 0) <= stored.received <= (acp.not_after or math.inf):
        return "time"
    if acp.updated and stored.earliest_update and stored.earliest_update > acp.updated:
        return "time"
    if acp.after_reset and stored.before_any_reset:
        return "reset"
    if stored.after_last_reset and not acp.after_reset and not (acp.updated and stored.earliest_update):
        return "reset"
    if acp.cancelled and stored.ending == "finished":
        return "cancel"
    if acp.tool_ids and stored.tool_ids and acp.tool_ids.isdisjoint(stored.tool_ids):
        return "tools"
    if acp.reply is None:
        comparable = repeated and stored.ending == "finished" and not stored.masked_texts
        return "reply" if comparable and not _within(acp.so_far, stored.reply) else None
    if _replies_agree(acp, acp.reply, stored, repeated):
        return None
    if stored.masked_texts:
        reply, last_words = (words(revealed(text, prose(acp.shown))) for text in stored.masked_texts)
        if _replies_agree(acp, acp.reply, evolve(stored, reply=reply, last_words=last_words), repeated):
            return None
    return "reply"


def _replies_agree(acp: AcpFacts, reply: tuple[str, ...], stored: StoredFacts, repeated: bool) -> bool:
    """Whether ACP's reply matches the stored one.

    ACP may drop words or add a notice. For a repeated prompt that was seen live, it may only drop words.
    """
    if stored.ending is None or reply == stored.reply or "".join(reply) == "".join(stored.reply):
        return True
    if not reply:
        return stored.waited or not stored.last_words
    nothing_added, ends_alike = _within(reply, stored.reply), _within(stored.last_words, reply)
    if repeated and not acp.replayed:
        return nothing_added and ends_alike
    return (nothing_added and (ends_alike or not repeated)) or (ends_alike and bool(stored.last_words))


def _within(part: tuple[str, ...], whole: tuple[str, ...]) -> bool:
    """Whether `whole` has all the words of `part`, in their order."""
    rest = iter(whole)
    return all(word in rest for word in part)
