"""The coordinator, on a fake clock and with a transcript that the test writes."""

import asyncio
import functools

import pytest
from openclaw.cases import (
    EPOCH,
    asked,
    flat,
    in_session,
    named,
    queued,
    report,
    said,
    spawning,
    stored,
    tool_result,
)

from acp_timeline import replay
from acp_timeline.live import OpenClawCoordinator, Store
from acp_timeline.projections import attachments
from acp_timeline.testing.wire import (
    assistant_record,
    cancel,
    error,
    handshake,
    load,
    new_session,
    prompt,
    say,
    stop,
    update,
    user,
    user_record,
)

GO = said("go")
IMAGE_TASK = [stored("draw", "x")[0], tool_result("s", "image_generate", {"taskId": "T"})]
IMAGE_DONE = [
    user_record(
        "d", "MEDIA:/w/i.png", provenance={"kind": "inter_session", "sourceSessionKey": "image_generate:T"}
    ),
    assistant_record("r", "Ready."),
]


class World:
    def __init__(self, folder):
        self.folder, self.records, self.applied, self.slept = folder, [], [], []
        self.now, self.gate, self._sleepers = 0.0, None, []
        self.store = Store(clock=lambda: EPOCH + self.now)
        self.store.observe(lambda step: self.applied.append(step.event))
        self.coordinator = OpenClawCoordinator(
            self.store, self._read, folders={"/w": folder}, sleep=self._sleep
        )

    async def _read(self, _key):
        records, gate = flat(self.records), self.gate
        if gate:
            await gate
        return records

    async def _sleep(self, seconds):
        self.slept.append(seconds)
        self._sleepers.append((self.now + seconds, future := asyncio.Future()))
        await future

    async def settle(self):
        """Run until every task of the coordinator sleeps, or waits at the gate."""
        await asyncio.sleep(0)
        while not self.gate and len(self.coordinator._tasks) > len(self._sleepers):
            await asyncio.sleep(0.001)

    async def feed(self, *messages):
        for message in flat(messages):
            self.store.feed(message)
        await self.settle()

    async def advance(self, seconds):
        end = self.now + seconds
        while due := [each for each in self._sleepers if each[0] <= end]:
            self._sleepers.remove(first := min(due, key=lambda each: each[0]))
            self.now = first[0]
            first[1].set_result(None)
            await self.settle()
        self.now = end

    async def open_gate(self, error=None):
        gate, self.gate = self.gate, None
        gate.set_exception(error) if error else gate.set_result(None)
        await self.settle()

    def files(self, field="name", session=0):
        return [
            [getattr(file, field) for file in attachments(turn, "/w")]
            for turn in self.store.state.sessions[session].turns
        ]

    def codes(self):
        return [entry.code.removeprefix("openclaw-media:") for entry in self.coordinator.trace]


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def live(test):
    @functools.wraps(test)
    def run(world, **parameters):
        async def main():
            async with asyncio.timeout(20), world.coordinator:
                await test(world, **parameters)

        asyncio.run(main())
        assert replay(world.applied) == world.store.state

    return run


async def begin(world):
    await world.feed(new_session(_meta={"sessionKey": "k"}))


@live
async def test_the_retry_upgrades_an_unavailable_file_in_place(world):
    await begin(world)
    world.records += [stored("go", "secret-name\nMEDIA:/w/b")]
    await world.feed(GO)
    assert world.files("access") == [["unavailable"] * 2]
    (world.folder / "secret-name").touch()
    await world.advance(100)
    assert (world.files(), world.files("access"), world.slept) == (
        [["secret-name", "b"]],
        [["available", "unavailable"]],
        [1.5],
    )
    assert "resolution-available" in world.codes() and "secret" not in repr(world.coordinator.trace)


@pytest.mark.parametrize("meanwhile", ["load", "switch", "prompt"])
@live
async def test_a_late_result_survives_only_a_new_prompt_but_a_load_reads_again(world, meanwhile):
    await begin(world)
    world.records, world.gate = [stored("go", "a")], asyncio.Future()
    await world.feed(GO)
    if meanwhile == "switch":
        world.store.select("other")
    else:
        await world.feed(load() if meanwhile == "load" else said("next")[0])
    await world.open_gate()
    await world.advance(100)
    assert world.files() == {"prompt": [["a"], []], "load": [["a"]], "switch": [[]]}[meanwhile]
    assert ("projection-stale" in world.codes()) == (meanwhile != "prompt")


@live
async def test_a_result_of_an_earlier_attempt_is_dropped(world):
    await begin(world)
    world.records = [stored("go", "a")]
    await world.feed(GO)
    (first,) = [event for event in world.applied if type(event).__name__ == "MediaSupplement"]
    world.records = [
        [
            stored("go", "a")[0],
            assistant_record("a-a", "Done.", __openclaw={"media": [{"path": "/w/a", "fileName": "A"}]}),
        ]
    ]
    await world.advance(2)
    world.store.dispatch(first)
    assert world.files() == [["A"]]


@pytest.mark.parametrize("timed", [False, True])
@live
async def test_two_equal_prompts_with_the_transcript_lagging(world, timed):
    world.records = [stored("go", "old", at=-50 if timed else None)]
    await begin(world)
    await world.feed(GO)
    assert world.files() == [[]]
    world.records.append(stored("go", "a", at=0 if timed else None))
    await world.advance(10)
    await world.feed(GO)
    assert world.files() == [["a"], []]
    world.records.append(stored("go", "b", at=10 if timed else None))
    await world.advance(10)
    assert world.files() == [["a"], ["b"]]


@live
async def test_with_no_baseline_only_a_time_is_proof(world):
    world.records = [stored("go", "a"), stored("then", "b", at=0)]
    await world.feed(GO, said("then"))
    assert world.files() == [[], ["b"]]


@pytest.mark.parametrize(
    ("ready_after", "delays"), [(10, [1.5, 3, 5, 8]), (999, [1.5, 3, 5, 8, 13, 21, 30, 30, 30, 30])]
)
@live
async def test_an_image_task_backs_off_and_ends(world, ready_after, delays):
    await begin(world)
    world.records = [IMAGE_TASK]
    await world.feed(said("draw", reply=""))
    await world.advance(ready_after)
    await world.feed(said("meanwhile")[0])
    world.records += [stored("meanwhile", "m")[0], IMAGE_DONE]
    await world.advance(999)
    assert (world.slept, world.files()) == (delays, [["i.png"] if ready_after == 10 else [], []])


@pytest.mark.parametrize(("reports_back", "delays"), [(True, [1.5, 3, 5, 8]), (False, [1.5])])
@live
async def test_a_subagent_is_awaited_as_an_image_is(world, reports_back, delays):
    await begin(world)
    world.records = [spawning("go", "a", expectsCompletionMessage=reports_back)]
    await world.feed(GO)
    await world.advance(10)
    await world.feed(said("meanwhile")[0])
    world.records += [stored("meanwhile", "m")[0], report("a") if reports_back else []]
    await world.advance(999)
    assert (world.slept, world.files()) == (delays, [["a", "late-a"] if reports_back else ["a"], []])


@pytest.mark.parametrize("timed", [False, True])
@live
async def test_sessions_with_one_key_each_get_their_own_files(world, timed):
    world.records = [stored("go", "old", at=-50 if timed else None)]
    await begin(world)
    await world.feed(new_session("s2", _meta={"sessionKey": "k"}))
    for name, session in zip("abcd", ["s1", "s2"] * 2, strict=True):
        await world.feed(in_session(session))
        world.records.append(stored("go", name, at=world.now if timed else None))
        await world.advance(10)
    assert (world.files(), world.files(session=1)) == ([["a"], ["c"]], [["b"], ["d"]])


@live
async def test_a_load_reads_the_newest_thousand_messages_once(world):
    world.records = [stored("go", str(n)) for n in range(501)]
    await world.feed(load(*[user("go"), say("Done.")] * 501))
    assert (world.files(), world.slept) == ([[], *([str(n)] for n in range(1, 501))], [])
    assert len(world.coordinator.trace) == 500


@live
async def test_a_failed_read_leaves_the_timeline_as_it_was(world):
    await begin(world)
    world.records, world.gate = [stored("go", "a")], asyncio.Future()
    await world.feed(GO)
    before = world.store.state
    await world.open_gate(OSError("/private/path"))
    assert (world.store.state is before, world.codes()) == (True, ["history-request-failed"])
    await world.advance(2)
    assert world.files() == [["a"]] and "private" not in repr(world.coordinator.trace)


@live
async def test_a_duplicate_identity_attaches_nothing(world):
    await begin(world)
    world.records = [stored("one", "a"), stored("two", "b")]
    await world.feed(said("one", _meta={"messageId": "m"}))
    await world.feed(said("two", _meta={"messageId": "m"}))
    assert (world.files(), world.coordinator.trace[-1].reason) == ([["a"], []], "duplicate-identity")


@pytest.mark.parametrize("ending", [[cancel(), stop("cancelled")], [error(1)], handshake(1)])
@live
async def test_a_turn_that_was_cancelled_failed_or_cut_off_is_read_too(world, ending):
    await world.feed(handshake(1))
    await begin(world)
    world.records = [asked("a", "go"), assistant_record("a", "MEDIA:/w/a", stopReason="toolUse")]
    await world.feed(prompt("go"), ending)
    assert world.files() == [["a"]]


@pytest.mark.parametrize("wait", [4, 400])
@live
async def test_a_queued_prompt_is_read_for_until_it_is_answered(world, wait):
    await begin(world)
    await world.feed(said("pw=secret", reply=""))
    question, answer = queued("pw=***", "a")
    for row in (question, answer):
        await world.advance(wait / 2)
        world.records.append(row)
    await world.advance(9999)
    assert world.files() == [["a"]] and wait <= sum(world.slept) <= wait + 32 and world.slept[-1] == 1.5


@live
async def test_a_report_that_comes_after_the_last_read_is_found_with_the_next_prompt(world):
    await begin(world)
    world.records = [spawning("go", "a")]
    await world.feed(GO)
    await world.advance(999)
    world.records += [report("a"), stored("next", "b")]
    await world.feed(said("next"))
    assert world.files() == [["a", "late-a"], ["b"]]


@live
async def test_live_and_replayed_turns_all_get_their_files_over_a_restart_and_a_reload(world):
    await begin(world)
    world.records = [spawning("go", "a")]
    await world.feed(GO)
    await world.advance(5)
    world.records += [named("elsewhere", "b")]
    history = [user("go"), say("Done."), user("elsewhere"), say("Done.")]
    await world.feed(handshake(1), load(*history))
    await world.advance(5)
    world.records += [report("a")]
    await world.advance(20)
    assert world.files() == [["a", "late-a"], ["b"]]
    world.records += [named("go", "c")]
    await world.feed(GO)
    assert world.files() == [["a", "late-a"], ["b"], ["c"]]
    assert [turn.replayed for turn in world.store.state.sessions[0].turns] == [False, True, False]


def test_earlier_turns_keep_their_files_when_a_load_changes_the_key():
    def names(key):
        return update("session_info_update", _meta={"sessionKey": key})

    stores = {"agent:main:old": stored("go", "a"), "agent:main:new": []}

    async def read(key):
        return stores[key]

    async def sleep(_):
        pass

    async def main():
        store = Store()
        for message in flat([new_session(), names("agent:main:old"), GO, load(names("agent:main:new"))]):
            store.feed(message)
        async with OpenClawCoordinator(store, read, sleep=sleep) as coordinator:
            await coordinator.wait()
            stores["agent:main:new"] += stored("go", "b")
            for message in GO:
                store.feed(message)
            await coordinator.wait()
        return [[file.name for file in attachments(turn)] for turn in store.state.sessions[0].turns]

    assert asyncio.run(main()) == [["a"], ["b"]]
