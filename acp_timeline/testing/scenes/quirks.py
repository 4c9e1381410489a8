"""Scenes of the odd things that real agents do, and of cancels and restarts."""

from collections.abc import Iterator

from .. import wire
from ..protocol_rules import Rule
from ..wire import Message
from ..writer import Move
from .scene import (
    ALL_AGENTS,
    CALL,
    NOT_RECORDED,
    PROMPT,
    Scene,
    announcement,
    chunk,
    during,
    patch,
    say,
)

_LINK = {"type": "resource_link", "uri": "file:///w/a.pdf", "name": "a.pdf"}
_RESOURCE = {"type": "resource", "resource": {"uri": "file:///w/b.txt", "text": "notes"}}
_PERMISSION_UPDATES_CALL = Rule(
    "ToolCallPermissionSubject",
    "Clients apply this to their stored tool call exactly like a `tool_call_update` notification, in the "
    "order it was received, before showing the prompt. A first-seen `toolCallId` creates the tool call.",
)


def quirk_scenes(version: int) -> Iterator[Scene]:
    yield from _messages(version)
    yield from _out_of_turn(version)
    yield from _tools(version)
    yield from _endings(version)
    yield from _reloads(version)
    yield from _only_in_v1() if version == 1 else ()


def _messages(version: int) -> Iterator[Scene]:
    yield Scene(
        "empty-chunk",
        "An empty chunk makes no empty message.",
        "Claude, opencode",
        [("empty_chunk",)],
        "empty-messages",
    )
    yield Scene(
        "attachments",
        "A `resource_link` or a `resource` from the agent is a file of its turn.",
        NOT_RECORDED,
        [during(wire.say(_LINK, "m"), wire.say(_RESOURCE, "m"))],
        "files",
    )
    yield Scene(
        "extension",
        "An extension that the client does not know changes nothing.",
        "Claude, Codex, Kiro",
        [say("one"), ("extension", "note"), say("two")],
    )


def _out_of_turn(version: int) -> Iterator[Scene]:
    commands = wire.update("available_commands_update", availableCommands=[])
    yield Scene(
        "early-update",
        "An update that comes before `session/new` is answered does no harm, and opens no turn.",
        "Claude, Copilot, Goose, OpenClaw",
        [("early", commands), say("Hi")],
        "text turns turn-ends",
    )
    yield Scene(
        "early-chunk",
        "Text that comes before `session/new` is answered is kept.",
        NOT_RECORDED,
        [("early", chunk(version, "Welcome", "m"))],
        "text",
    )
    yield Scene(
        "late-chunk",
        "Text that comes after a turn's end joins that turn.",
        "Claude, Codex",
        [("late", "Bye")],
    )
    yield Scene(
        "late-update",
        "An update finds its tool call in an earlier turn.",
        "Claude",
        [
            during(announcement(version, "c", "Run")),
            PROMPT,
            during(wire.tool_update("c", status="completed")),
        ],
        "tools status turns",
    )


def _permission(version: int, id: str, title: str) -> list[Message]:
    call = {"toolCallId": id, "title": title}
    about: Message = (
        {"toolCall": call}
        if version == 1
        else {"title": "Run?", "subject": {"type": "tool_call", "toolCall": call}}
    )
    options = [{"optionId": "yes", "name": "Allow", "kind": "allow_once"}]
    return [
        wire.request("session/request_permission", "r", sessionId=wire.SESSION, options=options, **about),
        wire.result("r", outcome={"outcome": "selected", "optionId": "yes"}),
    ]


def _tools(version: int) -> Iterator[Scene]:
    done = wire.tool_update("c", status="completed")
    applied = _PERMISSION_UPDATES_CALL if version == 2 else None
    yield Scene(
        "unannounced-call",
        "An update for a call that was never announced makes the call.",
        "Kiro",
        [during(done)],
        "tools status",
        Rule("v2/migration.mdx", "The first update with an unseen `toolCallId` creates the tool call.")
        if version == 2
        else None,
    )
    yield Scene(
        "call-in-permission",
        "A call that is announced only in its permission takes its title from there.",
        "Codex, Gemini",
        [during(*_permission(version, "c", "Edit a.py"), done)],
        "tools title",
        applied,
    )
    yield Scene(
        "title-in-permission",
        "A permission's title replaces that of its call.",
        "Codex, Kiro, opencode",
        [during(announcement(version, "c", "edit"), *_permission(version, "c", "Edit a.py"))],
        "tools title",
        applied,
    )
    yield Scene(
        "permission-with-own-id",
        "A permission under an id that is never used again "
        + ("is not a call." if version == 1 else "creates a call."),
        "Cursor, Pi",
        [CALL, during(*_permission(version, "own", "Run?"))],
        "tools",
        applied,
    )
    terminal = [{"type": "terminal", "terminalId": "t"}]
    started = announcement(
        version, "c", "Run", content=terminal, _meta={"terminal_info": {"terminal_id": "t"}}
    )
    deltas = [wire.tool_update("c", _meta={"terminal_output": {"terminal_id": "t", "data": x}}) for x in "ab"]
    yield Scene(
        "output-deltas",
        "Output in `_meta.terminal_output` is appended.",
        "Claude, Codex, Pi",
        [during(started, *deltas)],
        "tools output",
    )
    yield Scene(
        "unfinished-call",
        "A call that is open when its turn ends is `unfinished`: neither running nor failed.",
        "Hermes, Kiro",
        [CALL],
        "open-status",
    )


def _endings(version: int) -> Iterator[Scene]:
    page = "v1/prompt-turn.mdx" if version == 1 else "v2/prompt-lifecycle.mdx"
    cancel, confirm = ("cancel",), ("finish", "cancelled")
    yield Scene(
        "cancel",
        "A cancel marks the turn's open calls `cancelled` at once.",
        ALL_AGENTS,
        [CALL, cancel, ("leave_open",)],
        "open-status",
        Rule(page, "The Client SHOULD preemptively mark all non-finished tool calls", binding=False),
    )
    yield Scene(
        "cancelled-turn",
        "A cancelled turn keeps its text, and has the stop reason `cancelled`.",
        ALL_AGENTS,
        [("together", say("Hi"), ("end", "cancelled"))],
        "text prompts stop-reason",
    )
    yield Scene(
        "result-after-cancel",
        "A final status that comes after a cancel wins.",
        "Gemini, Kiro, opencode",
        [CALL, cancel, patch(status="failed"), confirm],
        "status",
    )
    yield Scene(
        "progress-after-cancel",
        "Progress that comes after a cancel does not reopen the call.",
        NOT_RECORDED,
        [CALL, cancel, patch(status="in_progress"), confirm],
        "open-status",
    )
    yield Scene(
        "cancel-ends-normally",
        "The stop reason stays as sent, also `end_turn` after a cancel.",
        "Copilot",
        [cancel],
        "stop-reason",
    )
    yield Scene(
        "failed-prompt",
        "An error ends the turn, and the next reply goes to the next turn.",
        "Claude, Codex, Gemini, opencode, OpenClaw",
        [("fail",), say("Hi")],
        "text prompts turns stop-reason",
    )


def _restart_after_turn(losses: list[str], ending: str) -> Move:
    return "together", ("end", "end_turn"), ("restart", losses, ending)


def _reloads(version: int) -> Iterator[Scene]:
    image = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
    hidden = {"type": "text", "text": "context", "annotations": {"audience": ["assistant"]}}
    blocks: list[str | Message] = ["Look", _RESOURCE, image, hidden]
    id = "u" if version == 2 else None
    yield Scene(
        "prompt-of-blocks",
        "On a load, the user's text, files and images are one prompt. Text for the assistant is hidden.",
        "opencode, OpenClaw",
        [("load_first", *(wire.user(block, id) for block in blocks))],
        "prompts",
    )
    mark = wire.user("[Request interrupted by user]", id and "mark")
    yield Scene(
        "interruption-mark",
        "The mark of an interrupted turn in a reload is not a prompt.",
        "Claude",
        [("load_first", wire.user("go", id), chunk(version, "Hi", "m"), mark)],
        "prompts",
    )
    yield Scene(
        "lossy-reload",
        "What a reload leaves out is still shown.",
        "Claude, Codex",
        [say("Hi"), _restart_after_turn(["no reply"], "answered")],
        "text",
    )
    yield Scene(
        "failed-reload", "A load that fails changes no turn.", NOT_RECORDED, [say("Hi"), ("reload", False)]
    )
    yield Scene(
        "restart-in-turn",
        "A new `initialize` ends the open turn, and its open calls are `unfinished`.",
        "any agent that crashes",
        [CALL, ("restart", [], "answered"), say("Hi")],
        "text tools turns open-status",
    )


def _only_in_v1() -> Iterator[Scene]:
    yield Scene("echo", "A prompt that the agent echoes is shown once.", NOT_RECORDED, [("echo", "go")])
    yield Scene(
        "restated-message",
        "Text with no `messageId`, then the same text with one, is two messages. A view may hide one.",
        NOT_RECORDED,
        [("restate", "Hi")],
    )
    yield Scene(
        "overlapping-prompts",
        "Updates stay with the running turn until it is answered, then go to the next.",
        "Gemini, opencode, OpenClaw",
        [("overlap", "more")],
    )
    unanswered = wire.prompt("more", id="never")
    yield Scene(
        "unanswered-prompt",
        "A prompt that overlaps and is never answered does not take the next turn's reply.",
        "Codex",
        [during(unanswered), PROMPT, say("Hi")],
    )
    yield Scene(
        "late-replay",
        "Each turn is shown once, even if the history comes after the load's response.",
        "Gemini",
        [say("Hi"), _restart_after_turn([], "early")],
    )
    yield Scene(
        "prompts-apart",
        "On a load, any other update between the user's chunks ends a prompt.",
        "any agent whose turn has no text",
        [("load_first", wire.user("one"), wire.tool_call("c", status="completed"), wire.user("two"))],
        "prompts",
    )
    first = wire.tool_call("c", "Read"), wire.tool_update("c", status="completed")
    again = wire.tool_call("c", "Edit", status="in_progress"), wire.tool_update("c", status="failed")
    yield Scene(
        "id-reused-in-later-turn",
        "A `toolCallId` that is announced again in a later turn is a new call.",
        "DeepSeek, and any agent that passes on its model's ids",
        [during(*first), ("together", PROMPT, during(*again))],
        "tools title status",
    )
    yield Scene(
        "id-reused-in-turn",
        "A `toolCallId` that is announced as open after its call has ended is a new call.",
        "any agent that passes on its model's ids",
        [during(*first, *again)],
        "tools title status",
    )
