"""Real recordings of a busy OpenClaw: whole, cut at every turn, reloaded, and fed to the coordinator."""

import asyncio
import functools
import json
import re

import pytest
from helpers import RECORDINGS, needs_shared

from acp_timeline import read, recover, replay
from acp_timeline.events import PromptSent
from acp_timeline.events.framing.stamps import epoch_seconds
from acp_timeline.live import OpenClawCoordinator, Store
from acp_timeline.openclaw.source import open_source
from acp_timeline.projections import attachments
from acp_timeline.projections.openclaw.sessions import session_key

pytestmark = needs_shared

BUSY = RECORDINGS / "openclaw-busy"
NAMES = [path.stem for path in sorted(BUSY.glob("*.jsonl"))] or ["absent"]
LIVE = [name for name in NAMES if not name.startswith("load")]
# The store ties these to no single turn.
SKIPPED = {"x-build.pdf", "t-1.csv", "t-2.csv"}


@functools.cache
def truth(name):
    """The session and the number of the prompt for each file."""
    sessions = json.loads((BUSY / "truth.json").read_text("utf-8"))[name]
    due = {file: (id, n) for id, turns in sessions.items() for n, files in enumerate(turns) for file in files}
    # One reply sent this report's file along with the next prompt's, so it stands beside its words.
    return {file: (id, n + (file == "m-sub.csv")) for file, (id, n) in due.items()}


@functools.cache
def records_of(key):
    return open_source(BUSY / "state").find(key).records


def placed(state):
    return {
        (re.sub(r"---[0-9a-f-]{36}", "", file.name), (session.id, number))
        for session in state.sessions
        for number, turn in enumerate(turn for turn in session.turns if turn.prompt)
        for file in attachments(turn, session.cwd)
    }


def split(records):
    copies = [each for each in records if each["type"] == "stored-copy"]
    return [each for each in records if each not in copies], copies


@pytest.mark.parametrize("name", [*LIVE, "load"])
def test_every_file_with_a_certain_turn_is_under_it(name):
    found = placed(recover(replay(read(BUSY / f"{name}.jsonl")), BUSY / "state"))
    assert found == {each for each in truth(name).items() if each[0] not in SKIPPED}


@pytest.mark.parametrize("name", NAMES)
def test_no_cut_of_a_recording_or_its_transcript_moves_a_file(name):
    events, due, seen = list(read(BUSY / f"{name}.jsonl")), set(truth(name).items()), set()
    ends = [place for place, event in enumerate(events) if isinstance(event, PromptSent)]
    for end in (*ends[1:], len(events)):
        state = replay(events[:end])
        # A file of loads holds many sessions, and each is cut while it is the newest.
        prompted = [each for each in state.sessions if each.turns]
        for session in prompted[-2:] if name.startswith("load") else prompted:
            rows, copies = split(records_of(session_key(session)))
            roles = [each.get("message", {}).get("role") for each in rows]
            prompts = [place for place, role in enumerate(roles) if role == "user"]
            lagging = [rows[: last + 1] for last, role in enumerate(roles) if role in ("user", "assistant")]
            windows = [rows[start:] for start in prompts]
            if session.turns[-1].replayed and not session.turns[-1].updated_during:
                # Nothing dates such a load, so a window that went on after it cannot be told from its own.
                loaded = events[end - 1].time
                windows = [
                    [each for each in part if epoch_seconds(each["timestamp"]) < loaded] for part in windows
                ]
            for part in (*lagging, *windows):
                for transcript in (part + copies, {"messages": part + copies}):
                    seen |= placed(recover(state, transcript, session_id=session.id))
    # Its name is still masked where the cut comes before the row that names its copy.
    assert seen and {each for each in seen - due if "…" not in each[0]} == set()


@pytest.mark.parametrize("load", ["load", "load-fallback"])
def test_a_restart_and_a_reload_under_the_same_id_move_and_lose_no_file(load, tmp_path):
    reloaded = {session_key(each): each.id for each in replay(read(BUSY / f"{load}.jsonl")).sessions}
    tried = 0
    for name in LIVE:
        first = BUSY / f"{name}.jsonl"
        before = recover(replay(read(first)), BUSY / "state")
        session = before.sessions[0]
        if other := reloaded.get(session_key(session)):
            again = (BUSY / f"{load}.jsonl").read_text("utf-8").replace(f'"{other}"', f'"{session.id}"')
            (tmp_path / "both").write_text(first.read_text("utf-8") + again, "utf-8")
            after = recover(replay(read(tmp_path / "both")), BUSY / "state", session_id=session.id)
            turns = after.session(session.id).turns
            assert [attachments(each) for each in turns if each.id.startswith("g0")] == [
                attachments(each) for each in session.turns
            ], name
            assert [file.name for file in attachments(turns[-1])] in (
                [f"after-{name}-0.txt"],
                [f"again-{name}.txt"],
            )
            tried += 1
    assert tried >= 7


@pytest.mark.parametrize("name", LIVE)
def test_the_coordinator_finds_what_a_replay_finds(name):
    """The clock is the recording's, and a row can be read from the moment at which it was stored."""
    events, store, sleepers = list(read(BUSY / f"{name}.jsonl")), Store(), []
    now = events[0].time

    async def stored_so_far(key):
        rows, copies = split(records_of(key))
        return [each for each in rows if epoch_seconds(each["timestamp"]) <= now] + copies

    async def sleep(seconds):
        sleepers.append((now + seconds, future := asyncio.Future()))
        await future

    async def advance(coordinator, end):
        nonlocal now
        while True:
            while len(coordinator._tasks) > len(sleepers):
                await asyncio.sleep(0.001)
            first = min(sleepers, key=lambda each: each[0], default=None)
            if first is None or first[0] > end:
                now = end
                return
            sleepers.remove(first)
            now = first[0]
            first[1].set_result(None)

    async def main():
        async with asyncio.timeout(30), OpenClawCoordinator(store, stored_so_far, sleep=sleep) as coordinator:
            for event in events:
                await advance(coordinator, event.time or now)
                store.dispatch(event)
            await advance(coordinator, now + 3600)

    asyncio.run(main())
    assert placed(store.state) == placed(recover(replay(events), BUSY / "state"))
