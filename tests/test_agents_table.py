"""The table of agents in docs/evaluating.md is derived from the recordings.

Run this file as a script to print the table.
"""

import re
from collections import defaultdict

from helpers import RECORDINGS, ROOT, needs_shared

from acp_timeline import read, replay
from acp_timeline.events.dialects import BUILT_IN
from acp_timeline.events.json_values import dig
from acp_timeline.projections import tool_calls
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
            yield "Subagents", any(tool.parent_tool_call_id for tool in tool_calls(turn)) and "same session"


def table():
    known = defaultdict(lambda: defaultdict(dict))
    for path in (path for pattern in PATTERNS for path in RECORDINGS.glob(pattern)):
        state = replay(read(path))
        names = f"{state.agent and state.agent.name} {path.parent.name} {path.name}".lower()
        words = re.findall("[a-z]+", names)
        agent = next((name for word in words for name in AGENTS if word in AGENTS[name].split("|")), None)
        if agent is None:
            continue
        versions = re.findall(r"^\d+\.[\d.]+", (state.agent and state.agent.version) or "")
        for column, fact in [*facts(state), *(("Versions", each) for each in versions)]:
            if fact:
                known[agent][column].setdefault(fact, []).extend(versions)
    rows = [("Agent", *COLUMNS)]
    for agent in AGENTS:
        versions = sorted(known[agent]["Versions"], key=as_numbers)
        cells = (cell(known[agent][column], versions) for column in COLUMNS[1:])
        rows.append((agent, ", ".join(versions), *cells))
    header, *lines = ("|" + "".join(f" {text} |" if text else " |" for text in row) for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *lines]) + "\n"


def cell(seen_in, versions):
    """Each fact, with the earliest version that shows it if that is not the agent's earliest."""
    firsts = {fact: min(seen_in[fact], key=as_numbers, default=None) for fact in sorted(seen_in)}
    return ", ".join(
        fact if first is None or first == versions[0] else f"{fact} ({first})"
        for fact, first in firsts.items()
    )


def as_numbers(version):
    return [int(number) for number in re.findall(r"\d+", version)]


@needs_shared
def test_the_documented_table_is_what_the_recordings_show():
    assert f"\n\n{table()}\n" in (ROOT / "docs/evaluating.md").read_text(encoding="utf-8")


if __name__ == "__main__":
    print(table(), end="")
