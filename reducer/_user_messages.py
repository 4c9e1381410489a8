"""User messages from the agent: an echo of a sent prompt, or a prompt of their own, as in a load."""

from acp_timeline.events import (
    KEEP,
    Block,
    MessageChunk,
    MessageUpdate,
    ResourceBlock,
    ResourceLink,
    TextBlock,
)

from . import _messages
from ._items import Prompt
from ._loads import start_late_replay
from ._log import Log
from ._prompts import prompt_key, take_in
from ._record import changed, patch_of
from ._state import Session
from ._turns import change_turn, find_message, flag_turn, start_turn


def append_chunk(session: Session, event: MessageChunk) -> Session:
    block, message_id = event.content, event.message_id
    if found := message_id is not None and find_message(session, prompt_key(message_id)):
        return _extend(session, found[0], block)
    if waiting := _open_sent_prompts(session):
        place = next((place for place, prompt in waiting if _echoes(block, prompt)), None)
        if place is not None:
            return _extend(session, place, block)
        doubt = "a user message arrived that is not this prompt; replayed history may be mixed into this turn"
        return flag_turn(
            _messages.append_chunk(session, event), session.running or 0, "late-replay", doubt, event
        )
    last = session.turns[-1].prompt if session.joining else None
    if last and message_id in (None, last.message_id):
        return _extend(session, len(session.turns) - 1, block)
    return _open(session, Prompt(Log([block]), streamed=True, message_id=message_id), event)


def update_message(session: Session, event: MessageUpdate) -> Session:
    key = prompt_key(event.message_id)
    if find_message(session, key) is None:
        content = event.content if isinstance(event.content, tuple) else ()
        unnamed = [
            (place, prompt) for place, prompt in _open_sent_prompts(session) if prompt.message_id is None
        ]
        alike = (place for place, prompt in unnamed if all(_echoes(block, prompt) for block in content))
        if unnamed:
            session = take_in(session, next(alike, unnamed[0][0]), event.message_id)
        else:
            session = _open(session, Prompt(Log(), message_id=event.message_id), event)
    place = session.places[key][0]
    prompt = session.turns[place].prompt or Prompt(Log())
    fields = patch_of(event, prompt.meta)
    if event.content is not KEEP:
        fields |= {"echo" if prompt.sent else "content": Log(event.content or ()), "streamed": False}
    return change_turn(changed(session, joining=False), place, prompt=changed(prompt, **fields))


def _open(session: Session, prompt: Prompt, event: MessageChunk | MessageUpdate) -> Session:
    session = start_turn(start_late_replay(session), prompt, event)
    if prompt.message_id is None:
        return changed(session, joining=True)
    places = session.places.set(prompt_key(prompt.message_id), (len(session.turns) - 1,))
    return changed(session, joining=True, places=places)


def _extend(session: Session, place: int, block: Block) -> Session:
    prompt = session.turns[place].prompt or Prompt(Log())
    if prompt.sent:
        return change_turn(session, place, prompt=changed(prompt, echo=prompt.echo.append(block)))
    return change_turn(
        session, place, prompt=changed(prompt, content=prompt.content.append(block), streamed=True)
    )


def _open_sent_prompts(session: Session) -> list[tuple[int, Prompt]]:
    places = () if session.running is None else (session.running, *session.queued)
    return [(place, prompt) for place in places if (prompt := session.turns[place].prompt) and prompt.sent]


def _echoes(block: Block, prompt: Prompt) -> bool:
    """Agents cut an echo anywhere, and some turn a file into text that names it."""
    others = [each for each in prompt.content if not isinstance(each, TextBlock)]
    if not isinstance(block, TextBlock):
        return bool(others)
    resources = [each.resource for each in others if isinstance(each, ResourceBlock)]
    uris = [each.uri for each in others if isinstance(each, ResourceLink)] + [each.uri for each in resources]
    texts = [each.text for each in prompt.content if isinstance(each, TextBlock)]
    texts += [each.text for each in resources if each.text]
    # A chunk may begin or end with half of a surrogate pair.
    piece = block.text.encode(errors="ignore").decode().strip()
    return any(piece in gap.join(texts) for gap in ("", "\n", "\n\n", " ")) or any(
        uri and uri in piece for uri in uris
    )
