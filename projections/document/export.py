"""The export: which keys it has, and which part of the state each one comes from."""

from collections.abc import Iterable, Sequence
from typing import Any

from acp_timeline.events import Diagnostic
from acp_timeline.reducer import Prompt, Session, State, Terminal, Turn
from acp_timeline.reducer.containers.growing_text import Text, last_character
from acp_timeline.reducer.containers.vector import EMPTY, changed_places
from acp_timeline.reducer.items import joined_chunks, terminal_text

from .attachments import attachments
from .derived import duration
from .file_context import FileContext, context_of
from .items import items
from .lazy import Derived, Growing, Lazy, Rows, Shape, Shaped, built, fields_of, opened
from .tokens import tokens_of
from .types import Data, Document

FORMAT = 1


def export(state: State) -> Document:
    """Everything in `state` as JSON-ready data, which is yours to change."""
    data: Document = built(document(state))
    return data


def exported(data: Document) -> Document:
    """Catches the easy mistake of passing a state in place of its export."""
    if not isinstance(data, dict):
        raise TypeError(f"expected the data that export(state) gives, got {type(data).__name__}")
    return data


def document(state: State) -> Shaped:
    if not isinstance(state, State):
        raise TypeError(f"expected a State, got {type(state).__name__}; replay(read(path)) makes one")
    return Shaped(_STATE, state)


def outline(state: State) -> Data:
    data: Data = opened(document(state))
    return data


def session_outline(session: Session) -> Data:
    data: Data = opened(Shaped(_SESSION, session))
    return data


def turn_data(session: Session, turn: Turn) -> Data:
    """The export of one turn of the session."""
    data: Data = built(_turn_row(session.turns, session.place_of(turn.id) or 0, context_of(session)))
    return data


def _session_row(sessions: Sequence[Session], place: int) -> Shaped:
    return Shaped(_SESSION, sessions[place])


def _turn_row(turns: Sequence[Turn], place: int, files: FileContext) -> Shaped:
    turn = turns[place]
    return Shaped(_TURN, turn, (place + 1, files), turn.id)


def _turns(session: Session) -> Rows:
    files = context_of(session)
    return Rows(_turn_row, session.turns, (files,), have_ids=True, affected=files.affects_turn)


def _as_they_are(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


_STATE = Shape(
    format=Derived(lambda _: FORMAT),
    **_as_they_are("client agent"),
    sessions=Derived(lambda state: Rows(_session_row, state.sessions), "sessions"),
    **_as_they_are("activity extensions"),
    diagnostics=Derived(
        lambda state: Lazy(lambda each: _diagnostics(each.diagnostics), (state,), same=_same_diagnostics),
        "sessions _faults _more_faults",
    ),
)
_SESSION = Shape(
    id="id",
    turns=Derived(_turns, "turns cwd _recovered"),
    agent="agent.name",
    agent_version="agent.version",
    plans=Derived(lambda session: list(session.plans.values()), "plans"),
    mode=Derived(lambda session: session.mode, "config_options current_mode_id"),
    **_as_they_are(
        """model loading generation title updated_at cwd state background closed parent_id forked_from
        conversation
        available_modes config_options available_commands context meta request_meta notices activity
        extensions"""
    ),
)
_TURN = Shape(
    id="id",
    number=Derived(lambda turn, number, _: number),
    prompt=Derived(lambda turn, *_: turn.prompt and Lazy(_prompt, (turn.prompt,)), "prompt"),
    items=Derived(lambda turn, _, files: items(turn, files), "items recovered replayed"),
    attachments=Derived(
        lambda turn, _, files: Lazy(_files, (turn,), (files.cwd,), _same_files),
        "items recovered access",
    ),
    terminals=Derived(lambda turn, *_: Rows(_terminal_row, turn.terminals), "terminals"),
    **_as_they_are(
        """stop_reason error ended cancelled cut_off replayed undone inherited usage context cost extra model
        parent_turn_id file line started_at ended_at"""
    ),
    duration=Derived(lambda turn, *_: duration(turn.started_at, turn.ended_at), "started_at ended_at"),
    tokens=Derived(
        lambda turn, *_: (turn.usage or turn.counting) and tokens_of(turn),
        "usage counting items context cancelled",
    ),
    agent="agent.name",
    agent_version="agent.version",
    diagnostics=Derived(lambda turn, *_: _diagnostics(turn.diagnostics), "diagnostics"),
)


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
    """Whether two versions of a turn have the same files. Only a message's blocks can name one."""
    (old,), (new,) = old_sources, new_sources
    if old.recovered is not new.recovered or old.access is not new.access or len(old.items) > len(new.items):
        return False
    for place in changed_places(old.items, new.items):
        if getattr(new.items[place], "blocks", None) or (
            place < len(old.items) and getattr(old.items[place], "blocks", None)
        ):
            return False
    return True


def _terminal_row(terminals: Sequence[Terminal], place: int) -> Lazy:
    return Lazy(_terminal, (terminals[place],))


def _terminal(terminal: Terminal) -> Data:
    fields: dict[str, Any] = fields_of(terminal)
    fields["output"] = Growing(fields.pop("raw"), terminal_text, _more_output)
    return fields


def _more_output(old: Text, more: str) -> str | None:
    """The text that `more` adds. None if `old` ends in a non-ASCII byte, as a character may be split."""
    return terminal_text(more) if last_character(old).isascii() else None


def _diagnostics(diagnostics: Iterable[Diagnostic]) -> list[Data]:
    return [
        {"code": each.code, "line": each.line, "message": each.message}
        | ({"file": each.file} if each.file else {})
        for each in diagnostics
    ]


def _same_diagnostics(old_sources: tuple[State], new_sources: tuple[State]) -> bool:
    (old,), (new,) = old_sources, new_sources
    if (
        (old._faults is not new._faults)
        or old._more_faults != new._more_faults
        or len(old.sessions) > len(new.sessions)
    ):
        return False
    for place in changed_places(old.sessions, new.sessions):
        if new.sessions[place]._doubts is not (
            old.sessions[place]._doubts if place < len(old.sessions) else EMPTY
        ):
            return False
    return True
