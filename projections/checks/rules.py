"""Every rule: its stable code, how binding it is, and what to do about it."""

from typing import Literal, TypeAlias

from attrs import frozen

from acp_timeline.events.base import Side

Level: TypeAlias = Literal["MUST", "SHOULD", "warning"]


@frozen
class Rule:
    level: Level
    side: Side | None
    advice: str


@frozen
class Finding:
    """One violation of a rule. `side` is the side at fault, or None if that is unknown."""

    code: str
    level: Level
    line: int | None
    side: Side | None
    message: str
    advice: str


# A rule with no side blames the sender of the message.
RULES = {
    "setup-order": Rule("MUST", "client", "Wait for initialize, then for the session, before going on."),
    "invalid-message": Rule("MUST", None, "Send valid JSON-RPC 2.0 and nothing else. Logs go to stderr."),
    "malformed": Rule("MUST", None, "Send the fields that the schema requires."),
    "unknown-value": Rule("MUST", None, "Send one of the values that the schema lists."),
    "request-id-reused": Rule("MUST", None, "Give each open request its own id."),
    "answered-twice": Rule("MUST", None, "Answer each request once."),
    "session-option-unadvertised": Rule("MUST", "client", "Check what the agent advertised first."),
    "auth-unadvertised": Rule("MUST", None, "Offer and use only ways to log in that the other side has."),
    "session-method-unadvertised": Rule("MUST", "client", "Check the agent's capabilities first."),
    "client-method-unadvertised": Rule("MUST", "agent", "Check the client's capabilities first."),
    "prompt-block-unadvertised": Rule(
        "MUST", "client", "Send only text and links unless the agent accepts more."
    ),
    "relative-path": Rule("MUST", None, "Send absolute paths."),
    "resume-replays": Rule("MUST", "agent", "Replay history only when asked to."),
    "replay-marker": Rule("MUST", "agent", "End each requested replay with one replay_complete."),
    "resume-without-state": Rule("MUST", "agent", "Send a state_update after any replay, then answer."),
    "missing-stop-reason": Rule("MUST", "agent", "Answer a prompt with a stopReason."),
    "prompt-not-echoed": Rule("MUST", "agent", "Send the user message under the id that accepted it."),
    "missing-message-id": Rule("MUST", "agent", "Give every message, chunk and accepted prompt a messageId."),
    "work-without-state": Rule(
        "MUST", "agent", "Open work with running or requires_action, and close it with idle."
    ),
    "idle-without-reason": Rule("SHOULD", "agent", "Say why the work stopped."),
    "wait-without-state": Rule(
        "SHOULD", "agent", "Report requires_action while a permission blocks the work."
    ),
    "cancel-as-error": Rule("MUST", "agent", "End cancelled work with the stop reason cancelled."),
    "cancel-ignored": Rule("warning", "agent", "Unless the work had already ended, stop with cancelled."),
    "update-after-cancel": Rule(
        "MUST", "agent", "Send a cancelled turn's updates before confirming the cancel."
    ),
    "permission-not-cancelled": Rule(
        "MUST", "client", "On cancel, answer open permission requests with cancelled."
    ),
    "permission-not-withdrawn": Rule(
        "MUST", "agent", "On cancel, send $/cancel_request for the work's open permission requests."
    ),
    "untitled-tool": Rule("SHOULD", "agent", "Give a title in a tool call's first report."),
    "terminal-chunk-encoding": Rule("MUST", "agent", "Encode each chunk as base64 on its own."),
    "batched-terminal-updates": Rule("MUST", "agent", "Send one terminal's updates one by one."),
    "batched-lifecycle": Rule("SHOULD", "client", "Send this request on its own."),
    "terminal-not-released": Rule("MUST", "agent", "Call terminal/release for every terminal."),
    "update-unadvertised": Rule("MUST", "agent", "Check the client's capabilities first."),
    "compaction-order": Rule("MUST", "agent", "Send summary chunks before the final status."),
    "notice-in-replay": Rule("SHOULD", "agent", "Leave notices out of replayed history."),
    "elicitation-unadvertised": Rule("MUST", "agent", "Check the client's elicitation modes first."),
    "elicitation-id-reused": Rule("MUST", "agent", "Give each outstanding URL elicitation its own id."),
    "custom-name": Rule(
        "warning", None, "Unless it is newer ACP, start a custom name with _ and put fields in _meta."
    ),
    "ambiguous-request-id": Rule("warning", None, "Give each open request its own id."),
    "unanswered-request": Rule(
        "warning", "agent", "Unless the recording was stopped, see if the agent died."
    ),
    "unfinished-work": Rule("warning", "agent", "Unless the recording was stopped, see if the agent died."),
    "unfinished-tool": Rule("warning", "agent", "Give each tool call a final status before the turn ends."),
    "unannounced-tool": Rule("warning", "agent", "Send tool_call before tool_call_update."),
    "reused-tool-id": Rule("warning", "agent", "Keep tool call ids unique in a session."),
    "restated-reply": Rule("warning", "agent", "Send a reply once; most clients will show it twice."),
    "late-update": Rule("warning", "agent", "Send a turn's updates before ending it."),
    "late-replay": Rule("warning", "agent", "Finish replaying history before answering the load."),
    "overlapping-prompt": Rule("warning", "client", "Wait for the running prompt to end, or cancel it."),
    "unreadable-line": Rule("warning", None, "Record again; rules that depend on this line may be wrong."),
}
