"""One row of figures for a session."""

from collections import Counter

from attrs import frozen

from acp_timeline.reducer import Session
from acp_timeline.reducer.internals import money

from ..document.attachments import attachments
from ..document.derived import duration, session_cost
from ..document.tokens import tokens_of
from ..selectors import changed_files, tool_calls


@frozen
class SessionStats:
    """`tokens` is the sum of the turns'; `context_tokens` is the last `usage_update`'s."""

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


def is_since(started_at: float | None, since: float | None) -> bool:
    return since is None or (started_at or 0) >= since


def session_stats(session: Session, *, since: float | None = None) -> SessionStats:
    """With `since`, only the turns that began at that time or later count."""
    turns = [turn for turn in session.turns if is_since(turn.started_at, since)]
    counts = [(turn, tokens_of(turn)) for turn in turns]
    # A sum that leaves out the turns that cannot be trusted would pass for the session's.
    is_whole = all(count or not turn.usage for turn, count in counts)
    tokens = [count.total for _, count in counts if is_whole and count and count.total is not None]
    seconds = [taken for turn in turns if (taken := duration(turn.started_at, turn.ended_at)) is not None]
    cost = session_cost(
        [turn.cost for turn in turns if turn.cost],
        session.context.cost if session.context and len(turns) == len(session.turns) else None,
    )
    return SessionStats(
        session_id=session.id,
        turns=len(turns),
        tool_calls=dict(sorted(Counter(tool.status for turn in turns for tool in tool_calls(turn)).items())),
        stop_reasons=dict(sorted(Counter(turn.stop_reason for turn in turns if turn.stop_reason).items())),
        errors=sum(turn.error is not None or turn.stop_reason == "error" for turn in turns),
        tokens=sum(tokens) if tokens else None,
        context_tokens=session.context.used if session.context else None,
        cost=money(cost.amount) if cost else None,
        currency=cost.currency if cost else None,
        seconds=round(sum(seconds), 3) if seconds else None,
        files_changed=len({path for turn in turns for path in changed_files(turn)}),
        attachments=sum(len(attachments(turn, session.cwd)) for turn in turns),
    )
