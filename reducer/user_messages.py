"""User messages that come from the agent: the echo of a prompt, a prompt in a reload, or steering."""

from acp_timeline.events import (
    KEEP,
    Block,
    Event,
    MessageChunk,
    MessageUpdate,
    ResourceBlock,
    ResourceLink,
    Steered,
    SteeringSent,
    TextBlock,
    Update,
)
from acp_timeline.events.copying import changed

from . import messages
from .containers.vector import EMPTY, appended, vector
from .items import Message, Prompt, is_blank
from .patching import patch_of
from .placing import add_item, find_message, note_place, target
from .prompts import take_in
from .state import Session
from .turns import change_turn, flag_turn, start_turn, with_cursors


def ends_prompt(event: Event) -> bool:
    """Whether the event ends a streamed prompt. Any update other than a user chunk does."""
    return isinstance(event, Update) and not (isinstance(event, MessageChunk) and event.role == "user")


def await_steering(session: Session, _: SteeringSent) -> Session:
    """If no turn is running, let the next output start one. The agent may reply before it reports a turn."""
    if session._cursors.running is not None:
        return session
    return with_cursors(session, unprompted=True, steered_from=len(session.turns))


def steer(session: Session, event: Steered) -> Session:
    begun = session._cursors.steered_from
    if begun is not None:
        session = with_cursors(session, unprompted=False, steered_from=None)
    if not event.starts_turn:
        message = messages.filled(Message("user"), event.content)
        return session if is_blank(message) else add_item(*target(session, event), message, event)
    prompt, early = Prompt(vector(event.content), sent=True), session.running_turn
    if (
        early is None
        or begun is None
        or begun != session._cursors.running
        or (early.prompt and early.prompt.sent)
    ):
        return with_cursors(start_turn(session, prompt, event), unawaited=len(session.turns))
    if early.prompt:
        prompt = changed(prompt, echo=early.prompt.content, message_id=early.prompt.message_id)
    return with_cursors(change_turn(session, begun, prompt=prompt), unawaited=begun, joining=False)


def append_chunk(session: Session, event: MessageChunk) -> Session:
    block, message_id = event.content, event.message_id
    if found := message_id is not None and find_message(session, (Prompt, message_id)):
        return _extend(session, found[0], block)
    if waiting := _open_sent_prompts(session):
        place = next((place for place, prompt in waiting if _echoes(block, prompt)), None)
        if place is not None:
            return _extend(session, place, block)
        running = session._cursors.running or 0
        if _echoes_steering(session, running, block):
            return session
        doubt = "a user message arrived that is not this prompt; replayed history may be mixed into this turn"
        return flag_turn(messages.append_chunk(session, event), running, "late-replay", doubt, event)
    last = session.turns[-1].prompt if session._cursors.joining else None
    if last and message_id in (None, last.message_id):
        return _extend(session, len(session.turns) - 1, block)
    return _open(session, Prompt(vector([block]), streamed=True, message_id=message_id), event)


def _echoes_steering(session: Session, place: int, block: Block) -> bool:
    turn = session.turns[place]
    last = turn.items[-1] if turn.items and not turn.diagnostics else None
    return isinstance(last, Message) and last.role == "user" and _echoes(block, Prompt(vector(last.content)))


def update_message(session: Session, event: MessageUpdate) -> Session:
    key = (Prompt, event.message_id)
    if find_message(session, key) is None:
        content = event.content if isinstance(event.content, tuple) else ()
        unnamed = [
            (place, prompt) for place, prompt in _open_sent_prompts(session) if prompt.message_id is None
        ]
        alike = (place for place, prompt in unnamed if all(_echoes(block, prompt) for block in content))
        if unnamed:
            session = take_in(session, next(alike, unnamed[0][0]), event.message_id)
        else:
            session = _open(session, Prompt(EMPTY, message_id=event.message_id), event)
    place = session._positions.messages[key][0]
    prompt = session.turns[place].prompt or Prompt(EMPTY)
    fields = patch_of(event, prompt.meta)
    if event.content is not KEEP:
        fields |= {"echo" if prompt.sent else "content": vector(event.content or ()), "streamed": False}
    if session._cursors.joining:
        session = with_cursors(session, joining=False)
    return change_turn(session, place, prompt=changed(prompt, **fields))


def _open(session: Session, prompt: Prompt, event: MessageChunk | MessageUpdate) -> Session:
    session = with_cursors(start_turn(session, prompt, event), joining=True)
    if prompt.message_id is None:
        return session
    return note_place(session, (Prompt, prompt.message_id), len(session.turns) - 1)


def _extend(session: Session, place: int, block: Block) -> Session:
    prompt = session.turns[place].prompt or Prompt(EMPTY)
    if prompt.sent:
        return change_turn(session, place, prompt=changed(prompt, echo=appended(prompt.echo, block)))
    content = appended(prompt.content, block)
    return change_turn(session, place, prompt=changed(prompt, content=content, streamed=True))


def _open_sent_prompts(session: Session) -> list[tuple[int, Prompt]]:
    cursors = session._cursors
    places = () if cursors.running is None else (cursors.running, *cursors.queued)
    return [(place, prompt) for place in places if (prompt := session.turns[place].prompt) and prompt.sent]


def _echoes(block: Block, prompt: Prompt) -> bool:
    """Whether the block echoes the prompt. Agents split echoes anywhere, or replace a file by its URI."""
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
