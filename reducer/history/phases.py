"""The phases of a reload, and the transitions between them.

ACP says that history comes between `session/load` and its answer. Real agents also send it during a
resume or after the answer, and a recording of the agent's side shows no request at all.
"""

from typing import Literal, TypeAlias

Phase: TypeAlias = Literal[
    # No history is arriving.
    "idle",
    "resuming",  # A resume awaits its answer. The agent may resend history unasked.
    "expecting",  # A load was answered, or could not be seen. History may still come.
    # History is arriving, and a request awaits its answer.
    "loading",  # The history may go on after the answer.
    "reading",  # The answer ends the history: a read, a fork or a resume.
    "complete",  # The agent has sent `replay_complete`.
    # History is arriving, and no answer will mark its end.
    "late",  # It was expected.
    "inferred",  # Only its content suggests that it is history.
]
Cue: TypeAlias = Literal[
    "load",
    "read",
    "resume",
    "user_message",  # From the agent.
    "repeated_prompt",  # In an agent-only recording, a user message that looks like history.
    "end_marker",  # `replay_complete`
    "answer",
    "early_answer",  # A response that comes before all existing turns have been resent.
    "other_answer",  # In an agent-only recording, any response that ends no turn.
    "failure",
    "prompt",  # The client sends one, or the agent answers one.
    "live_work",  # Something that cannot be history, such as a permission request.
    "disconnect",
]
# `cut_off` merges the reload if the session had no turns, since nothing else is known. Otherwise it drops it.
Action: TypeAlias = Literal["wait", "begin", "merge", "drop", "cut_off"]
Row: TypeAlias = dict[Cue, tuple[Action, Phase]]

AWAITED: tuple[Phase, ...] = ("loading", "reading", "complete")

# A request is always preceded by a `disconnect` cue, which ends any earlier reload.
_CLOSED: Row = {
    "load": ("begin", "loading"),
    "read": ("begin", "reading"),
    "resume": ("wait", "resuming"),
}
_DUE: Row = _CLOSED | {
    "end_marker": ("wait", "idle"),
    "failure": ("wait", "idle"),
    "prompt": ("wait", "idle"),
}
_OPEN: Row = {"failure": ("drop", "idle"), "prompt": ("merge", "idle")}
_INCOMPLETE: Row = _OPEN | {
    "end_marker": ("wait", "complete"),
    "other_answer": ("wait", "complete"),
    "live_work": ("merge", "expecting"),
    "disconnect": ("cut_off", "idle"),
}
_UNAWAITED: Row = _OPEN | {"end_marker": ("merge", "idle"), "disconnect": ("merge", "idle")}

# A cue that a row does not list changes nothing.
TRANSITIONS: dict[Phase, Row] = {
    "idle": _CLOSED | {"repeated_prompt": ("begin", "inferred")},
    "resuming": _DUE | {"user_message": ("begin", "reading"), "answer": ("wait", "idle")},
    "expecting": _DUE | {"user_message": ("begin", "late")},
    "loading": _INCOMPLETE | {"answer": ("merge", "expecting"), "early_answer": ("wait", "late")},
    "reading": _INCOMPLETE | {"answer": ("merge", "idle")},
    "complete": _OPEN | dict.fromkeys(("answer", "live_work", "disconnect"), ("merge", "idle")),
    "late": _UNAWAITED | dict.fromkeys(("answer", "other_answer", "live_work"), ("merge", "expecting")),
    "inferred": _UNAWAITED | dict.fromkeys(("answer", "other_answer", "live_work"), ("merge", "idle")),
}
