"""One row of figures for a session."""

from collections import Counter

from attrs import frozen

from acp_timeline.reducer import Session, Turn

from ..document.attachments import attachments
from ..document.derived import duration
from ..document.sums import add_up
from ..document.tokens import tokens_of
from ..selectors import changed_files, tool_calls


@frozen
class SessionStats:
    """`tokens` and `cost` sum the turns that report them. `context_tokens` is the latest context usage."""

    session_id: str
    turns: int
    tool_calls: dict[str, int]
    stop_reasons: dict[str, int]
    errors: int
    tokens: int | None
    context_tokens: int | None
    cost: float | None
    currency: str | None
    seconds: float | None
    files_changed: int
    attachments: int
    turns_without_cost: int
    turns_without_tokens: int


def counted_turns(session: Session, since: float | None) -> list[Turn]:
    """The turns that began at `since` or later, without inherited ones, which count where they ran."""
    own = (turn for turn in session.turns if not turn.inherited)
    return [turn for turn in own if since is None or (turn.started_at or 0) >= since]


def session_stats(session: Session, *, since: float | None = None) -> SessionStats:
    """With `since`, only the turns that began at that time or later count."""
    turns = counted_turns(session, since)
    tokens = add_up(count.total if count else None for count in map(tokens_of, turns))
    currency = next((turn.cost.currency for turn in reversed(turns) if turn.cost), None)
    cost = add_up(
        turn.cost.amount if turn.cost and turn.cost.currency == currency else None for turn in turns
    )
    seconds = add_up(duration(turn.started_at, turn.ended_at) for turn in turns).value
    return SessionStats(
        session_id=session.id,
        turns=len(turns),
        tool_calls=dict(sorted(Counter(tool.status for turn in turns for tool in tool_calls(turn)).items())),
        stop_reasons=dict(sorted(Counter(turn.stop_reason for turn in turns if turn.stop_reason).items())),
        errors=sum(turn.error is not None or turn.stop_reason == "error" for turn in turns),
        tokens=None if tokens.value is None else int(tokens.value),
        context_tokens=session.context.used if session.context else None,
        cost=cost.value,
        currency=currency,
        seconds=seconds and round(seconds, 3),
        files_changed=len({path for turn in turns for path in changed_files(turn)}),
        attachments=sum(len(attachments(turn, session.cwd)) for turn in turns),
        turns_without_cost=cost.missing,
        turns_without_tokens=tokens.missing,
    )
