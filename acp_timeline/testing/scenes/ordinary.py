"""Scenes of well-formed traffic."""

from collections.abc import Iterator

from .. import wire
from ..protocol_rules import RULES, Rule
from .scene import (
    ALL_AGENTS,
    CALL,
    NOT_RECORDED,
    PROMPT,
    Scene,
    between,
    during,
    output,
    patch,
    say,
    think,
)

_NO_IDS = "Gemini, Kiro, Goose, Cursor, Copilot, OpenClaw and others"
_IDS = "Claude, Codex, opencode, Junie"
_V2 = "Claude, Codex"
_DONE = patch(status="completed")


def ordinary_scenes(version: int) -> Iterator[Scene]:
    yield from _turns(version)
    yield from _text(version)
    yield from _text_with_no_ids() if version == 1 else _whole_messages()
    yield from _tools(version)
    yield from _plans_and_loads(version)
    if version == 2:
        yield from _plans_by_id()
        yield from _states_that_are_not_idle()


def _turns(version: int) -> Iterator[Scene]:
    yield Scene("reply", "The agent's text is shown.", ALL_AGENTS, [say("Hi")], "text")
    yield Scene("prompt", "A prompt is shown once.", ALL_AGENTS, [PROMPT], "prompts")
    yield Scene(
        "stop-reason",
        "A turn keeps the stop reason that the agent gave.",
        ALL_AGENTS,
        [PROMPT, ("end", "max_tokens")],
        "stop-reason",
    )
    yield Scene(
        "same-prompt", "The same prompt twice is two turns.", ALL_AGENTS, [say("Hi"), PROMPT], "prompts"
    )
    yield Scene(
        "no-reply",
        "A prompt that got no reply does not join the next.",
        "any agent whose turn has no text",
        [PROMPT, ("prompt", "more")],
        "prompts",
    )
    yield Scene(
        "second-turn",
        "Each reply belongs to its own turn.",
        ALL_AGENTS,
        [say("one"), ("prompt", "more"), say("two")],
        "text turns",
    )
    if version == 2:
        idle = wire.update("state_update", state="idle", stopReason="end_turn")
        yield Scene(
            "repeated-idle",
            "A repeated `idle` ends no further turn.",
            _V2,
            [PROMPT, between(idle)],
            "stop-reason",
            Rule("IdleStateUpdate", "They MUST NOT be counted as new completions or cancellations."),
        )
        echo = wire.update("user_message", messageId="u", content=[wire.text("go")])
        running = wire.update("state_update", state="running")
        yield Scene(
            "early-echo",
            "A prompt is shown once, also if its echo comes before its response.",
            _V2,
            [between(wire.prompt("go"), echo, wire.result(1, messageId="u"), running, idle)],
            "prompts",
            RULES[2]["prompts"],
        )


def _text(version: int) -> Iterator[Scene]:
    yield Scene(
        "same-id",
        "Chunks with one `messageId` are one message.",
        _IDS,
        [say("Hel", "same"), say("lo", "same")],
        "text messages",
    )
    yield Scene(
        "new-id",
        "A new `messageId` starts a new message.",
        "Claude, Codex",
        [say("one", "new"), say("two", "new")],
        "text messages",
    )
    yield Scene(
        "spaces",
        "Spaces and line breaks inside a message are kept, also in a chunk of their own.",
        ALL_AGENTS,
        [say("one", "same"), say(" \n", "same"), say("two", "same")],
        "messages",
    )
    yield Scene("wide-text", "Text outside ASCII is kept.", ALL_AGENTS, [say("é回🎉")], "text")
    yield Scene(
        "repeated-chunks",
        "Chunks that repeat are joined as sent.",
        "OpenClaw",
        [say("ha"), say("ha")],
        "text",
    )
    yield Scene(
        "overlapping-chunks",
        "Chunks that overlap are joined as sent.",
        "any agent, by chance",
        [say("ha"), say("hat")],
        "text",
    )
    thinkers = "Claude, Codex, Gemini, Kiro, opencode"
    yield Scene("thought", "A thought is not shown as a message.", thinkers, [think("Hm")], "text")
    yield Scene(
        "reply-after-thought", "A reply does not join a thought.", thinkers, [think("Hm"), say("Hi")], "text"
    )
    yield Scene(
        "shared-id",
        "A thought and a message with one `messageId` are two items.",
        "Claude",
        [think("Hm", "new"), say("Hi", "shared")],
        "text",
        Rule("MessageId", "messages of different types may share an ID and remain distinct messages")
        if version == 2
        else None,
    )
    yield Scene(
        "id-around-call",
        "Text with one `messageId` before and after a tool call is "
        + ("two segments, in the order seen." if version == 1 else "one message, where it began."),
        "Claude, Codex",
        [say("one", "same"), CALL, say("two", "same")],
    )


def _text_with_no_ids() -> Iterator[Scene]:
    one, two = say("one"), say("two")
    yield Scene("no-ids", "Chunks with no `messageId` join.", _NO_IDS, [one, two])
    yield Scene(
        "thoughts-with-no-ids",
        "Thought chunks with no `messageId` join.",
        "Gemini, Kiro",
        [think("one"), think("two")],
    )
    yield Scene(
        "text-around-thought", "A thought starts a new message.", "Codex, Gemini", [one, think("Hm"), two]
    )
    yield Scene("text-around-call", "A tool call starts a new message.", _NO_IDS, [one, CALL, two])
    yield Scene(
        "text-around-plan", "A plan starts a new message.", NOT_RECORDED, [one, ("plan", "Read"), two]
    )
    yield Scene("text-around-usage", "A usage update splits no message.", "Codex", [one, ("usage", 1), two])
    yield Scene(
        "text-around-session-info",
        "A session's new title splits no message.",
        "Goose, Kiro",
        [one, during(wire.update("session_info_update", title="Notes")), two],
    )
    yield Scene(
        "text-around-progress",
        "An update to an earlier tool call splits no message.",
        "Goose",
        [CALL, one, _DONE, two],
        "text messages",
    )


def _whole_messages() -> Iterator[Scene]:
    rule = RULES[2]["text"]
    yield Scene(
        "whole-message",
        "A whole message replaces its chunks, and later chunks extend it.",
        _V2,
        [say("draft"), ("replace", "Hel"), say("lo")],
        "text",
    )
    yield Scene(
        "replaced-chunks",
        "A whole message replaces its chunks.",
        _V2,
        [say("draft"), ("replace", "Hi")],
        "text",
    )
    patches = Rule(
        "AgentMessage", "an omitted field leaves existing message content unchanged, `null` clears the value"
    )
    first = wire.say("Hi", "m")
    yield Scene(
        "omitted-content",
        "A message update with no `content` keeps the text.",
        NOT_RECORDED,
        [during(first, wire.update("agent_message", messageId="m"))],
        "text",
        patches,
    )
    yield Scene(
        "null-content",
        "A message update with null `content` clears the text.",
        NOT_RECORDED,
        [during(first, wire.update("agent_message", messageId="m", content=None))],
        "text",
        patches,
    )
    yield Scene(
        "interleaved-messages",
        "A chunk extends the message with its `messageId`, also after another message has begun.",
        NOT_RECORDED,
        [during(wire.say("Hel", "m"), wire.say("Bye", "n"), wire.say("lo", "m"))],
        "text messages",
        rule,
    )


def _tools(version: int) -> Iterator[Scene]:
    yield Scene("call", "A tool call is shown once, with its title.", ALL_AGENTS, [CALL], "tools title")
    yield Scene("call-ends", "An update changes its tool call.", ALL_AGENTS, [CALL, _DONE], "tools status")
    yield Scene(
        "call-runs",
        "A tool call is `in_progress` while the agent says so.",
        ALL_AGENTS,
        [patch(status="in_progress"), ("leave_open",)],
        "status",
        RULES[version]["status"],
    )
    yield Scene(
        "new-title",
        "An update's title replaces the first one.",
        "Claude, Goose, Junie, opencode",
        [CALL, patch(title="Read a.py")],
        "title",
        Rule("ToolCallUpdate", "Update the human-readable title.") if version == 1 else None,
    )
    yield Scene(
        "omitted-title",
        "An update with no title keeps the title.",
        "Claude, Codex, Gemini, Kiro and others",
        [CALL, _DONE],
        "title",
    )
    yield Scene(
        "omitted-status",
        "An update with no status keeps the status.",
        "Claude, Codex, Goose, Kiro",
        [CALL, _DONE, patch(content=output("ok"))],
        "status",
    )
    # v1's own pages say this only of `name`, `rawInput` and `rawOutput`, so quote the migration guide.
    null = Rule("v2/migration.mdx", "v1 treats `null` like omission") if version == 1 else None
    does = "keeps" if version == 1 else "clears"
    yield Scene(
        "null-title",
        f"A null title {does} the title.",
        NOT_RECORDED,
        [CALL, patch(title=None)],
        "title",
        null,
    )
    yield Scene(
        "null-output",
        f"Null content {does} a call's output.",
        NOT_RECORDED if version == 1 else "Codex",
        [CALL, patch(content=output("ok")), patch(content=None)],
        "output",
        null,
    )
    if version == 1:
        moves = [CALL, _DONE, patch(status=None)]
        yield Scene("null-status", "A null status keeps the status.", NOT_RECORDED, moves, "status", null)
    yield Scene(
        "parallel-calls",
        "An update goes to the call with its id, which need not be the newest.",
        "Claude, Codex, Kiro, opencode and others",
        [CALL, CALL, patch(status="failed")],
        "tools status",
    )
    yield Scene(
        "update-after-text",
        "An update finds its tool call, also after text.",
        "Goose",
        [CALL, say("Hi"), _DONE],
        "tools status",
    )
    yield Scene(
        "repeated-output",
        "An update's content replaces the output so far.",
        "Claude, Codex, Gemini, Kiro, opencode, OpenClaw",
        [CALL, patch(content=output("one")), patch(content=output("one two"))],
        "output",
    )
    askers = "Claude, Codex, Gemini, Kiro and others"
    yield Scene("permission", "A permission adds no second call.", askers, [("ask", True)], "tools title")
    if version == 1:
        yield Scene(
            "same-request-id",
            "Each side numbers its own requests, so the answer to a permission does not end a prompt.",
            "Gemini, Kiro",
            [("ask_under_the_prompts_id",)],
            "stop-reason",
            RULES[1]["stop-reason"],
        )
    else:
        pieces = [
            wire.update("tool_call_content_chunk", toolCallId="c", content=output(text)[0]) for text in "ab"
        ]
        yield Scene(
            "output-chunks",
            "Content chunks extend a call's output.",
            NOT_RECORDED,
            [during(wire.tool_update("c", title="Run"), *pieces)],
            "output",
            Rule("ToolCallContentChunk", "Tool-call content chunks append one `ToolCallContent` item"),
        )


def _plans_and_loads(version: int) -> Iterator[Scene]:
    read, write = ("plan", "Read"), ("plan", "Write")
    yield Scene("new-plan", "A plan replaces the one before it.", "Codex", [read, write], "plan")
    yield Scene(
        "plan-in-each-turn",
        "Each turn keeps the plan as it was in that turn.",
        "Codex",
        [read, PROMPT, write],
        "plan earlier-plans",
    )
    loaders = "Claude, Codex, Gemini, opencode, OpenClaw"
    question, answer = ("u", "m") if version == 2 else (None, None)
    yield Scene(
        "load",
        "A session that is loaded shows its history.",
        loaders,
        [("load_first", wire.user("go", question), wire.say("Hi", answer))],
    )
    yield Scene("reload", "After a reload, each turn is shown once.", loaders, [say("Hi"), ("reload",)])


def _plans_by_id() -> Iterator[Scene]:
    entries = [{"content": "Write", "priority": "low", "status": "pending"}]
    other = wire.update("plan_update", plan={"type": "items", "planId": "other", "entries": entries})
    yield Scene(
        "two-plans",
        "An update replaces the plan with its `planId`, and no other.",
        NOT_RECORDED,
        [("plan", "Read"), during(other), ("plan", "Test")],
        "plan",
        RULES[2]["plan"],
    )
    yield Scene(
        "removed-plan",
        "A plan that the agent removes is no longer shown.",
        NOT_RECORDED,
        [("plan", "Read"), during(wire.update("plan_removed", planId="p"))],
        "plan",
        Rule("PlanRemoved", "The plan ID to remove."),
    )
    yield Scene(
        "unknown-plan-removed",
        "The removal of an unknown plan changes nothing.",
        NOT_RECORDED,
        [("plan", "Read"), during(wire.update("plan_removed", planId="other"))],
        "plan",
        Rule("PlanRemoved", "Clients MUST ignore a removal for an unknown ID."),
    )


def _states_that_are_not_idle() -> Iterator[Scene]:
    rules = {
        "unknown": Rule(
            "StateUpdate", "This replaces previously confirmed activity without ending the work or session."
        ),
        "_custom": Rule("StateUpdate", "Clients MUST NOT treat an unrecognized state as `idle`"),
    }
    for state, rule in rules.items():
        update = during(wire.update("state_update", state=state))
        end = ("end", "max_tokens")
        # The first turn is plain, so that a general fault is not blamed on this scene. In the second,
        # text or a stop reason may go astray. The third stays open, and may get a made-up stop reason.
        later = "together", say("one", "same"), update, say("two", "same"), end, update, ("leave_open",)
        yield Scene(
            f"{state.strip('_')}-state",
            f"The state `{state}` does not end the turn.",
            NOT_RECORDED,
            [say("Hi"), end, later],
            "text turns stop-reason",
            rule,
        )
