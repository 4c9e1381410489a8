"""The facts that forbid a pair."""

from ..document.directives import words
from .anchors import Said, Stored, shown_words
from .keys import without_prefix
from .sessions import Asked
from .transcript import Doubt


def veto(said: Said, stored: Stored, repeated: bool) -> str | None:
    """Why two prompts with one key cannot be the same prompt, if anything tells."""
    reason = _veto(said, stored, repeated)
    other_readings = (stored.prolonged, stored.as_replayed if said.replayed else None)
    if reason and any(each and _veto(said, each, repeated) is None for each in other_readings):
        return None
    return reason


def vouches_for(asked: Asked, doubt: Doubt) -> bool:
    """Whether ACP shows that rows which name no run were part of this turn's reply."""
    said = words("\n".join(record.text for record in doubt.rows))
    if not said:
        return not doubt.contested
    # A fallback load shows every row where it stands, whichever run wrote it.
    if not asked.prompt.sent and (doubt.contested or not doubt.whole):
        return False
    shown, before = shown_words(asked), words(doubt.after.text)
    return _within(before + said if _within(before, shown) else said, shown)


def _veto(said: Said, stored: Stored, repeated: bool) -> str | None:
    typed_prefix = said.prefixed and said.text == stored.text != without_prefix(stored.text)
    if said.text not in stored.forms or typed_prefix:
        return "text"
    if said.not_before and stored.received and stored.received < said.not_before:
        return "time"
    if said.updated and stored.updated_by and stored.updated_by > said.updated:
        return "time"
    if said.after_reset and stored.before_any_reset:
        return "reset"
    if stored.after_last_reset and not said.after_reset and not (said.updated and stored.updated_by):
        return "reset"
    if said.cancelled and stored.ending == "finished":
        return "cancel"
    if said.tool_ids and stored.tool_ids and said.tool_ids.isdisjoint(stored.tool_ids):
        return "tools"
    if repeated and stored.ending == "finished" and not _within(said.so_far, stored.reply):
        return "reply"
    return None if said.reply is None or _replies_agree(said, said.reply, stored, repeated) else "reply"


def _replies_agree(said: Said, reply: tuple[str, ...], stored: Stored, repeated: bool) -> bool:
    """ACP may drop words of a reply, or add a notice. Among repeats of a prompt, only dropping is allowed."""
    if stored.ending is None or reply == stored.reply or "".join(reply) == "".join(stored.reply):
        return True
    if not reply:
        return not stored.last_words
    nothing_added, ends_alike = _within(reply, stored.reply), _within(stored.last_words, reply)
    if repeated and not said.replayed:
        return nothing_added and ends_alike
    return (nothing_added and (ends_alike or not repeated)) or (ends_alike and bool(stored.last_words))


def _within(part: tuple[str, ...], whole: tuple[str, ...]) -> bool:
    rest = iter(whole)
    return all(word in rest for word in part)
