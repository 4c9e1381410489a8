"""The rules of ACP that decide what an outline must show, each with a quotation.

A difference that one of these rules covers is a `protocol` finding. Any other is a `choice`.
"""

from collections.abc import Sequence

from attrs import frozen

from .writer import Move


@frozen
class Rule:
    """A quotation. `source` is a definition in that version's schema (release 2.14), or a page of the spec.

    A rule that is not `binding` is a SHOULD, so breaking it is only a choice.
    """

    source: str
    words: str
    binding: bool = True

    def cited(self, version: int) -> str:
        where = "spec" if self.source.endswith(".mdx") else f"v{version} schema"
        return f'ACP {where}, {self.source}: "{self.words}"'


_ONE_CALL = Rule("ToolCallId", "Unique identifier for a tool call within a session.")
_V1_PATCH = Rule(
    "ToolCallUpdate",
    "All fields except the tool call ID are optional - only changed fields need to be included.",
)
_V2_PATCH = Rule(
    "ToolCallUpdate",
    "omitted fields leave the existing tool call value unchanged, `null` clears or unsets the value, and "
    "concrete values replace the previous value",
)
_SAME_ID = "All chunks belonging to the same message share the same `messageId`."

# Rules by version, and then by the part of the outline that they decide.
RULES = {
    1: {
        "text": Rule("SessionUpdate", "A chunk of the agent's response being streamed."),
        "messages": Rule(
            "ContentChunk", f"{_SAME_ID} A change in `messageId` indicates a new message has started."
        ),
        "prompts": Rule("v1/prompt-turn.mdx", "The turn begins when the Client sends a `session/prompt`"),
        "turns": Rule(
            "v1/prompt-turn.mdx",
            "starting with a user message and continuing until the Agent completes its response",
        ),
        "stop-reason": Rule("PromptResponse", "Indicates why the agent stopped processing the turn."),
        "tools": _ONE_CALL,
        "title": _V1_PATCH,
        "status": _V1_PATCH,
        "output": Rule("ToolCallUpdate", "Replace the content collection."),
        "plan": Rule("Plan", "The Client MUST replace the entire checklist with each update."),
    },
    2: {
        "text": Rule(
            "AgentMessage",
            "that array replaces any content previously accumulated for the message, including content from "
            "earlier chunks. Later chunks with the same `messageId` append to the current content.",
        ),
        "messages": Rule("ContentChunk", f"{_SAME_ID} Chunks for different messages can interleave."),
        "prompts": Rule(
            "PromptResponse",
            "The corresponding user-message session update carries this same identifier and may arrive "
            "before or after this response.",
        ),
        "turns": Rule(
            "StateUpdate",
            "the Agent MUST report `running` when foreground work starts, or `requires_action` if it starts "
            "blocked on user action, and `idle` when it ends",
        ),
        "stop-reason": Rule("IdleStateUpdate", "Why foreground work stopped."),
        "tools": _ONE_CALL,
        "title": _V2_PATCH,
        "status": _V2_PATCH,
        "output": Rule(
            "ToolCallUpdate",
            "concrete arrays replace the previous collection, and both `null` and `[]` clear the collection",
        ),
        "plan": Rule("PlanUpdate", "Replaces the whole plan with this `planId`"),
    },
}


def is_plain(move: Move, version: int) -> bool:
    """Whether ACP fully specifies the result of this move."""
    match move:
        case ("say", _, naming, *_):
            return version == 2 or naming != "shared"
        case ("patch", _, fields):
            # In v1, a null field falls under a separate rule, which only the `null-*` scenes check.
            return version == 2 or None not in fields.values()
        case ("end", reason):
            # A client may hide a turn that was refused or cancelled.
            return reason in ("end_turn", "max_tokens")
        case ("ask", allowed):
            return bool(allowed)
    return move[0] in ("prompt", "call", "replace", "plan", "terminal", "usage")


def fixed_parts(moves: Sequence[Move], version: int) -> set[str]:
    """The parts of the outline that `RULES` decide for this conversation."""
    have_ids = {version == 2 or move[2] != "none" for move in moves if move[0] == "say"}
    # v1 does not say where a chunk with no id goes among chunks that have one.
    if len(have_ids) > 1 or not all(is_plain(move, version) for move in moves):
        return set()
    # A client may show one message as two, around a tool call or a plan.
    only_text_with_ids = have_ids == {True} and all(move[0] in ("say", "prompt", "end") for move in moves)
    return RULES[version].keys() - (() if only_text_with_ids else {"messages"})
