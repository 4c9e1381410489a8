"""Recordings to measure with: real traffic, a synthetic mix, and the shapes that make reducers slow."""

import json
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from acp_timeline import Decoder
from acp_timeline.testing import wire
from acp_timeline.testing.wire import Message

EXAMPLES = Path(__file__).parents[1] / "examples"
WORDS = ["a", "reducer", "takes", "every", "event", "and", "gives", "state", "消息", "文件"]


def example(name: str) -> tuple[str, str]:
    """The text of an example recording, and the id of its session."""
    text = (EXAMPLES / name).read_text(encoding="utf-8")
    (session,) = set(re.findall(r'"sessionId": ?"([^"]+)"', text))
    return text, session


def _repeated(name: str, lines: int) -> Iterator[Message]:
    """An example again and again, each time under a new session id. The last copy is whole."""
    text, session = example(name)
    for copy in range(lines // text.count("\n")):
        yield from map(json.loads, text.replace(session, f"{session}-{copy}").splitlines())


def recorded(messages: Iterable[Message], day: int = 0) -> Iterator[Message]:
    """Wrap the messages as `acp-timeline record` saves them."""
    decoder, start = Decoder(), 1_800_000_000_000 + day * 86_400_000
    for n, message in enumerate(messages):
        yield {"ts": start + n * 20, "dir": decoder.feed(message)[-1].sender, "msg": message}


def opencode(lines: int) -> Iterator[Message]:
    return _repeated("opencode.jsonl", lines)


def opencode_recorded(lines: int) -> Iterator[Message]:
    return recorded(opencode(lines))


def openclaw(lines: int) -> Iterator[Message]:
    return _repeated("openclaw.jsonl", lines)


def openclaw_recorded(lines: int) -> Iterator[Message]:
    return recorded(openclaw(lines))


def nothing(_: int) -> list[Message]:
    """For a case that makes its own input."""
    return []


def usual(events: int) -> Iterator[Message]:
    """Turns of 100 updates: a prompt, 89 chunks of text, three tool calls of three updates, and usage."""
    word = random.Random(0).choice
    for turn in range(events // 100):
        yield wire.user(f"question {turn}", f"u{turn}")
        yield from (wire.think(word(WORDS) + " ", f"t{turn}") for _ in range(15))
        for step in range(3):
            call = f"c{turn}.{step}"
            yield from (wire.say(word(WORDS) + " ", f"m{call}") for _ in range(10))
            yield wire.tool_call(
                call, "Read", kind="read", rawInput={"path": "/w/a"}, locations=[{"path": "/w/a"}]
            )
            yield wire.tool_update(call, status="in_progress")
            yield wire.tool_update(call, status="completed", content=_output("x = 1\n" * 30))
        yield from (wire.say(word(WORDS) + " ", f"m{turn}") for _ in range(44))
        yield wire.update("usage_update", used=turn, size=200_000)


def timed(events: int) -> Iterator[Message]:
    return recorded(usual(events))


def one_message(chunks: int) -> Iterator[Message]:
    return (wire.say("word ") for _ in range(chunks))


def one_turn(tools: int) -> Iterator[Message]:
    yield wire.prompt("go")
    yield from (wire.tool_call(f"c{n}") for n in range(tools))
    yield from (wire.tool_update(f"c{n}", status="completed") for n in range(tools))
    yield wire.stop()


def interleaved(sessions: int) -> Iterator[Message]:
    return (wire.say("word ", session=f"s{n}") for _ in range(20) for n in range(sessions))


def repeated_output(updates: int) -> Iterator[Message]:
    """Each tool repeats all of its output 1,000 times, as it grows to 10 kB."""
    for n in range(updates):
        yield wire.tool_update(f"c{n // 1000}", content=_output("some text\n" * (n % 1000 + 1)))


def equal_prompts(turns: int) -> Iterator[Message]:
    for n in range(turns):
        yield from (wire.prompt("continue", id=n), wire.say("Done."), wire.stop(id=n))


def reloads(turns: int, words: str = "question {}") -> Iterator[Message]:
    """The agent is restarted three times, and each reload has all but every tenth turn."""
    yield from (*wire.handshake(), *wire.new_session())
    for n in range(turns):
        yield from (wire.prompt(words.format(n), id=n), wire.say(words.format(n)), wire.stop(id=n))
    history = [say(words.format(n)) for n in range(turns) if n % 10 for say in (wire.user, wire.say)]
    for _ in range(3):
        yield from (*wire.handshake(), *wire.load(*history))


def reloads_of_equal_prompts(turns: int) -> Iterator[Message]:
    return reloads(turns, "continue")


def partial_reloads(count: int) -> Iterator[Message]:
    """After each two turns the agent is restarted, and its reload has only the newest three."""
    yield from (*wire.handshake(), *wire.new_session())
    for n in range(2 * count):
        yield from (wire.prompt(f"question {n}", id=n), wire.say(f"answer {n}"), wire.stop(id=n))
        if n % 2:
            newest = range(max(n - 2, 0), n + 1)
            history = [each for k in newest for each in (wire.user(f"question {k}"), wire.say(f"answer {k}"))]
            yield from (*wire.handshake(), *wire.load(*history))


def transcript(turns: int) -> list[Message]:
    pairs = (
        (wire.user_record(f"u{n}", "continue"), wire.assistant_record(f"a{n}", f"Done.\nMEDIA:/w/{n}"))
        for n in range(turns)
    )
    return [record for pair in pairs for record in pair]


def shared_key(turns: int) -> Iterator[Message]:
    """Ten turns for each session, which all have one key and take turns."""
    sessions = [f"s{n}" for n in range(turns // 10)]
    for session in sessions:
        yield from wire.new_session(session, _meta={"sessionKey": "main"})
    for n, session in enumerate(sessions * 10):
        yield wire.prompt("continue", id=n, session=session)
        yield from (wire.say("Done.", session=session), wire.stop(id=n))


def delegating_transcript(turns: int) -> list[Message]:
    """Each turn starts a subagent, and they all report after the last turn."""
    records, reports = [], []
    for n in range(turns):
        own, announced = ({"__openclaw": {"runId": run}} for run in (f"r{n}", f"announce:v1:k{n}:c{n}"))
        details = {"childSessionKey": f"k{n}", "runId": f"c{n}"}
        records += [
            wire.user_record(f"u{n}", "continue", idempotencyKey=f"r{n}:user"),
            {"id": f"s{n}", "role": "toolResult", "toolName": "sessions_spawn", "details": details, **own},
            wire.assistant_record(f"a{n}", "Done.", **own),
        ]
        reports.append(wire.assistant_record(f"l{n}", f"Ready.\nMEDIA:/w/{n}", **announced))
    return records + reports


def _output(text: str) -> list[Message]:
    return [{"type": "content", "content": wire.text(text)}]


def write(path: Path, messages: Iterable[Message]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(
            json.dumps(each, ensure_ascii=False, separators=(",", ":")) + "\n" for each in messages
        )
    return path
