"""The table of agents in docs/evaluating.md is derived from the recordings.

Run this file as a script to print the table.
"""

import re
from collections import defaultdict

from helpers import RECORDINGS, ROOT, needs_shared

from acp_timeline import read, replay
from acp_timeline.events.dialects import BUILT_IN
from acp_timeline.events.json_values import dig
from acp_timeline.projections.document.tokens import tokens_of

# An agent is recognised by a word in the name that it gives, or else in the recording's file name.
AGENTS = {
    "Antigravity": "antigravity",
    "Claude": "claude",
    "Cline": "cline",
    "Codex": "codex",
    "Copilot": "copilot",
    "Cursor": "cursor",
    "DeepSeek": "deepseek",
    "Gemini": "gemini",
    "Goose": "goose",
    "Grok": "grok",
    "Hermes": "hermes",
    "Junie": "junie",
    "Kilo": "kilo",
    "Kiro": "kiro|kas",
    "omp": "omp",
    "OpenClaw": "openclaw",
    "opencode": "opencode",
    "pi": "pi",
    "Qoder": "qoder",
    "Qwen": "qwen",
    "Strands": "strands",
    "Vibe": "vibe",
}
PATTERNS = (
    "adapters/*/*.jsonl",
    "agents/[cgo]*/*.acp.jsonl",
    "folders/*/*.jsonl",
    "openclaw-week/recordings/*",
    "public/*.*.*",
    "wild*/*.*.*",
)
TOKENS = {
    "turn": "per turn",
    "requests": "in parts",
    "running total": "running total",
    "total since opening": "running total",
    "last request": "last request",
    "context": "context size",
}
COLUMNS = ("Versions", "Tokens", "Cost", "Subagents", "Safe `pull`")


def facts(state):
    """Pairs of a column and something that this recording shows."""
    if agent := state.agent:
        yield "Versions", agent.version
        if dig(agent.details, "_meta", "sessionRead", "supported"):
            yield "Safe `pull`", "`_session/read`"
        elif BUILT_IN.harmless_loads.get((agent.name or "").lower()):
            yield "Safe `pull`", "`session/load`"
    for session in state.sessions:
        yield "Subagents", session.parent_id and "own sessions"
        for turn in session.turns:
            if turn.counting or tokens_of(turn):
                yield "Tokens", TOKENS[turn.counting.scope if turn.counting else "turn"]
            elif dig(turn.usage, "totalTokens"):
                yield "Tokens", "last request"
            yield "Cost", "running total" if turn.context and turn.context.cost else turn.cost and "per turn"
            yield "Subagents", any(item.parent_tool_call_id for item in turn.items) and "same session"


def table():
    known = defaultdict(lambda: defaultdict(set))
    for path in (path for pattern in PATTERNS for path in RECORDINGS.glob(pattern)):
        state = replay(read(path))
        names = f"{state.agent and state.agent.name} {path.parent.name} {path.name}".lower()
        words = re.findall("[a-z]+", names)
        agent = next((name for word in words for name in AGENTS if word in AGENTS[name].split("|")), None)
        for column, fact in facts(state) if agent else ():
            known[agent][column].update([fact] if fact else [])
    rows = [("Agent", *COLUMNS)]
    for agent in AGENTS:
        cells = (sorted(known[agent][column], key=in_version_order) for column in COLUMNS)
        rows.append((agent, *map(", ".join, cells)))
    header, *lines = ("|" + "".join(f" {cell} |" if cell else " |" for cell in row) for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *lines]) + "\n"


def in_version_order(text):
    return [int(number) for number in re.findall(r"\d+", text)], text


@needs_shared
def test_the_documented_table_is_what_the_recordings_show():
    assert f"\n\n{table()}\n" in (ROOT / "docs/evaluating.md").read_text(encoding="utf-8")


if __name__ == "__main__":
    print(table(), end="")
