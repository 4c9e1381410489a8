import asyncio

from acp_timeline import replay
from acp_timeline.live import Store
from acp_timeline.testing.wire import load, prompt, say, stop, user


async def feed(store, *messages):
    for message in messages:
        store.feed(message)
        await asyncio.sleep(0)
        await asyncio.sleep(0)


def test_a_prompt_shows_at_once_and_its_echo_does_not_double_it():
    store, applied = Store(clock=lambda: 5), []
    store.observe(lambda step: applied.append(step.event))
    store.feed(prompt("q"))
    assert [(turn.id, turn.prompt.text, turn.started_at) for turn in store.state.sessions[0].turns] == [
        ("g0-t0", "q", 5)
    ]
    store.feed(user("q"))
    assert len(store.state.sessions[0].turns) == 1 and replay(applied) == store.state


def test_a_load_is_one_change():
    async def main():
        store, seen = Store(), []
        await feed(store, prompt("q"), stop())
        store.subscribe(seen.append)
        await feed(store, *load(user("q"), say("a"), user("r"), say("b")))
        return seen

    (change,) = asyncio.run(main())
    assert (change.turn_ids, change.replaced) == ({"s1": ("g1-t0", "g1-t1")}, {"s1"})


def test_slow_and_failing_subscribers_hold_nobody_up(caplog):
    async def main():
        store, quick = Store(), []
        store.subscribe(lambda _: asyncio.Event().wait())
        store.subscribe(lambda _: 1 / 0)
        store.observe(lambda _: 1 / 0)
        unsubscribe, behind = store.subscribe(quick.append), store.changes()
        await feed(store, prompt("q"), say("a"), stop())
        unsubscribe()
        await feed(store, prompt("r", id=2))
        store.close()
        return store, quick, [change async for change in behind]

    store, quick, merged = asyncio.run(main())
    assert len(quick) == 3 and caplog.text.count("a subscriber failed") == 4
    assert [(change.state, change.turn_ids) for change in merged] == [
        (store.state, {"s1": ("g0-t0", "g0-t1")})
    ]
