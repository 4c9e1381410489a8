"""The document, as lazy parts: which keys it has, and what of the state each comes from."""

from collections.abc import Iterable, Sequence
from typing import Any

from acp_timeline.events import Diagnostic, PlanContent
from acp_timeline.reducer import Message, Prompt, Session, State, Terminal, Turn
from acp_timeline.reducer.internals import Index, changed_places, joined_chunks, terminal_text

from .attachments import attachments
from .items import items
from .lazy import Growing, Lazy, Rows, fields_of
from .rules import Directives, duration
from .tokens import tokens_of
from .types import Data

FORMAT = 1

_SESSION_FIELDS = """mode model loading generation title updated_at cwd state background closed
    parent_id forked_from available_modes config_options available_commands context meta request_meta
    notices activity extensions""".split()
_TURN_FIELDS = """stop_reason error ended cancelled cut_off replayed usage context cost extra model
    parent_turn_id line started_at ended_at""".split()


def outline(state: State) -> Data:
    if not isinstance(state, State):
        raise TypeError(f"expected a State, got {type(state).__name__}; replay(read(path)) makes one")
    return {
        "format": FORMAT,
        "client": state.client,
        "agent": state.agent,
        "sessions": Rows(_session_row, state.sessions),
        "activity": state.activity,
        "extensions": state.extensions,
        "diagnostics": Lazy(lambda each: _diagnostics(each.diagnostics), (state,), same=_same_diagnostics),
    }


def _session_row(sessions: Sequence[Session], place: int) -> Lazy:
    return Lazy(session_outline, (sessions[place],))


def session_outline(session: Session) -> Data:
    return {
        "id": session.id,
        "turns": Rows(turn_row, session.turns, (Directives.of(session),), has_ids=True),
        "agent": session.agent.name,
        "agent_version": session.agent.version,
        "plans": Lazy(_plans, (session.plans,)),
        **{name: getattr(session, name) for name in _SESSION_FIELDS},
    }


def _plans(plans: Index[str, PlanContent]) -> list[PlanContent]:
    return list(plans.values())


def turn_row(turns: Sequence[Turn], place: int, directives: Directives) -> Lazy:
    return Lazy(turn_outline, (turns[place],), (place + 1, directives), id=turns[place].id)


def turn_outline(turn: Turn, number: int, directives: Directives) -> Data:
    return {
        "id": turn.id,
        "number": number,
        "prompt": turn.prompt and Lazy(_prompt, (turn.prompt,)),
        "items": items(turn, directives),
        "attachments": Lazy(_files, (turn,), (directives.cwd,), _same_files),
        "terminals": Rows(_terminal_row, turn.terminals),
        **{name: getattr(turn, name) for name in _TURN_FIELDS},
        "duration": duration(turn.started_at, turn.ended_at),
        "tokens": (turn.usage or turn.counting) and Lazy(tokens_of, (turn,)),
        "agent": turn.agent.name,
        "agent_version": turn.agent.version,
        "diagnostics": Lazy(_diagnostics, (turn.diagnostics,)),
    }


def _prompt(prompt: Prompt) -> Data:
    return {
        "text": prompt.text,
        "content": prompt._blocks(),
        "echo": joined_chunks(prompt.echo),
        "sent": prompt.sent,
        "message_id": prompt.message_id,
        "meta": prompt.meta,
    }


def _files(turn: Turn, cwd: str | None) -> list[Data]:
    return [fields_of(file) for file in attachments(turn, cwd)]


def _same_files(old_sources: tuple[Turn], new_sources: tuple[Turn]) -> bool:
    """Of a turn's items, only a message's blocks name files."""
    (old,), (new,) = old_sources, new_sources
    if old.recovered is not new.recovered or old.access is not new.access or len(old.items) > len(new.items):
        return False
    places = changed_places(old.items, new.items)
    touched = (turn.items[place] for place in places for turn in (old, new) if place < len(turn.items))
    return not any(isinstance(item, Message) and item.blocks for item in touched)


def _terminal_row(terminals: Sequence[Terminal], place: int) -> Lazy:
    return Lazy(_terminal, (terminals[place],))


def _terminal(terminal: Terminal) -> Data:
    fields: dict[str, Any] = fields_of(terminal)
    # After any other byte, the next may go on with the same character.
    fields["output"] = Growing(fields.pop("raw"), terminal_text, str.isascii)
    return fields


def _diagnostics(diagnostics: Iterable[Diagnostic]) -> list[Data]:
    return [{"code": each.code, "line": each.line, "message": each.message} for each in diagnostics]


def _same_diagnostics(old_sources: tuple[State], new_sources: tuple[State]) -> bool:
    (old,), (new,) = old_sources, new_sources
    if (
        (old._faults is not new._faults)
        or old._more_faults != new._more_faults
        or len(old.sessions) > len(new.sessions)
    ):
        return False
    return all(
        old.sessions[place]._doubts is new.sessions[place]._doubts
        if place < len(old.sessions)
        else not new.sessions[place]._doubts
        for place in changed_places(old.sessions, new.sessions)
    )
