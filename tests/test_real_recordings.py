"""Real agents' traffic, against what is known of it."""

import json
import re
import subprocess
import sys

import pytest
from helpers import RECORDINGS, SHARED, needs_shared, read_lines

from acp_timeline import diff, export, read, recover, replay
from acp_timeline.projections.openclaw import decide_recovery
from acp_timeline.projections.views import to_text
from acp_timeline.reducer import Message

pytestmark = needs_shared


def each_of(*patterns):
    paths = sorted(
        path for pattern in patterns for path in RECORDINGS.glob(pattern) if path.name != "SOURCES.tsv"
    )
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(RECORDINGS)))


def turns_of(state):
    return [turn for session in export(state)["sessions"] for turn in session["turns"]]


@pytest.mark.parametrize("part", ["agents", "wild", "openclaw", "cuts"])
def test_score(part):
    done = subprocess.run([sys.executable, SHARED / "score.py", part], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@each_of("public/*", "agents/*/load.acp.jsonl", "agents/*/overlap.acp.jsonl")
def test_no_agent_text_is_lost(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".json":
        messages = [each["payload"] for each in json.loads(text)["messages"]]
    else:
        records = [
            json.loads(line[line.index('{"') :])
            for line in text.splitlines()
            if "agent_message_chunk" in line
        ]
        messages = [each.get("msg") or each.get("frame") or each.get("message") or each for each in records]
    updates = [each["params"]["update"] for each in messages if each.get("method") == "session/update"]
    sent = "".join(
        each["content"].get("text", "") for each in updates if each["sessionUpdate"] == "agent_message_chunk"
    )
    state = replay(read(path))
    items = [item for session in state.sessions for turn in session.turns for item in turn.items]
    kept = "".join(item.text for item in items if isinstance(item, Message) and item.role == "agent")
    if "v2" not in path.parent.name:  # There, whole messages replace chunks.
        assert kept.encode("utf-16", "surrogatepass") == sent.encode("utf-16", "surrogatepass")
    assert {each.code for each in state.diagnostics} <= {"overlapping-prompt", "late-replay"}


@each_of("agents/opencode*/overlap.acp.jsonl")
def test_each_overlapping_answer_stands_under_its_own_prompt(path):
    got = [
        (turn["prompt"]["text"][:5], [item["text"][:5] for item in turn["items"]])
        for turn in turns_of(replay(read(path)))
    ]
    assert got == [("Count", ["First"]), ("Actua", ["Secon"])] * 2


@each_of("agents/*/*.directions.tsv")
def test_inferred_directions(path):
    rows = [line.split("\t") for line in path.read_text().splitlines() if line[0].isdigit()]
    events = read(path.with_name(path.name.replace("directions.tsv", "acp.jsonl")))
    assert {(event.line, event.sender) for event in events if event.sender} == {
        (int(row[0]), row[1]) for row in rows
    }


@each_of("agents/gemini*")
def test_diff_shows_the_turns_that_a_reload_drops(path):
    differences = diff(replay(read(path / "live.acp.jsonl")), replay(read(path / "load.acp.jsonl")))
    assert {"Tell a long story.", "This one will fail."} <= {
        each.prompt for each in differences if each.kind == "only-a"
    }


@each_of("openclaw/*/*/load-fallback.acp.jsonl")
def test_a_fallback_load_gets_no_wrong_file_and_shows_no_recovered_directive(path):
    truth = json.loads(path.with_name("truth.json").read_text(encoding="utf-8"))["turns"]
    due = {}
    for turn in truth:
        prompt = read_lines(path.with_name(turn["recording"]))[turn["prompt_line"] - 1]["params"]["prompt"]
        words = tuple(re.findall(r"[A-Za-z]{4,}", " ".join(block.get("text", "") for block in prompt)))
        due |= {uri.rsplit("/", 1)[-1]: (words, turn["turn_index"]) for uri in turn["attachments"]}
    state = recover(replay(read(path)), path.parents[1] / "state")
    shown, order = to_text(export(state), full=True), []
    for turn in turns_of(state):
        for file in turn["attachments"]:
            name = file["uri"].rsplit("/", 1)[-1]
            if name == "not-mine.txt":  # Another client's turn, which this load replays and the truth lacks.
                assert turn["items"][0]["text"] == "From elsewhere."
                continue
            words, index = due.get(name) or due[re.sub(r"---[0-9a-f-]{36}", "", name)]
            assert all(word[:3] in turn["prompt"]["text"] for word in words)
            assert not re.search(rf"(?im)^ *MEDIA: *['\"]?{re.escape(file['uri'])}", shown)
            order.append((index, turn["id"]))
    assert order == sorted(order, key=lambda pair: pair[0])
    assert len(dict(order)) == len({turn_id for _, turn_id in order}) == len(set(order))


@each_of("openclaw/*/*/snapshots/*.jsonl")
def test_a_snapshot_gives_the_final_evidence_ids(path):
    early, final = read_lines(path), read_lines(path.parents[1] / "transcript.jsonl")
    shared = {each.get("id") for each in early} & {each.get("id") for each in final}

    def ids(records):
        sessions = replay(read(path.parents[1] / "live.acp.jsonl")).sessions
        decisions = decide_recovery(sessions, [each for each in records if each.get("id") in shared])
        return {each.evidence.id for each in decisions if not each.evidence.refusal}

    assert ids(early) == ids(final)


@each_of("openclaw/*/main/sessions.get.json")
def test_saved_replies_give_what_the_store_gives(path):
    state = replay(read(path.with_name("live.acp.jsonl")))
    # On 2026.7 a reply lacks the gateway's rows, which give an image's type and its stored copy.
    saved, stored = (
        [[(file["uri"], file["evidence_id"]) for file in turn["attachments"]] for turn in turns_of(each)]
        for each in (recover(state, path), recover(state, path.parents[1] / "state"))
    )
    assert saved == stored and any(saved)
