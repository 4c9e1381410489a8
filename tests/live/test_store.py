import asyncio

from acp_timeline import Attachment, MediaSupplement, export, replay
from acp_timeline.events import PromptSent
from acp_timeline.live import Store
from acp_timeline.testing.applying import applied
from acp_timeline.testing.wire import load, prompt, say, stop, timeline, user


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
        await feed(store, prompt("q"), say("a"), stop())
        store.subscribe(seen.append)
        await feed(store, *load(user("q"), say("a"), user("r"), say("b")))
        return seen

    (change,) = asyncio.run(main())
    assert change.turn_ids == {"s1": ("g1-t1",)}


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


def test_every_observer_sees_events_in_the_order_applied():
    store, seen = Store(), []
    file = MediaSupplement("s1", "g0-t0", "e", 0, [Attachment("/w/a.pdf")])
    store.observe(lambda step: isinstance(step.event, PromptSent) and store.dispatch(file))
    store.observe(lambda step: step.event is file and store.feed(say("a")))
    store.observe(seen.append)
    store.feed(prompt("q"))
    assert [type(step.event).__name__ for step in seen] == [
        "Request",
        "PromptSent",
        "MediaSupplement",
        "MessageChunk",
    ]
    assert replay(step.event for step in seen) == seen[-1].state == store.state


def test_a_reader_that_joins_at_any_point_gets_the_export_and_goes_on_with_no_gap():
    async def follow(store, pace):
        stream = store.stream()
        data = await anext(stream)
        async for operations in stream:
            applied(data, operations)
            await asyncio.sleep(pace)
        return data

    async def main():
        store, readers = Store(), []
        for message in (
            prompt("q"),
            say("a"),
            say("b"),
            stop(),
            *load(user("q"), say("ab")),
            *load(user("cut"))[:-1],
        ):
            readers += [asyncio.create_task(follow(store, pace)) for pace in (0, 0.01)]
            await feed(store, message)
        store.close()
        return export(store.state), await asyncio.gather(*readers, follow(store, 0))

    due, got = asyncio.run(main())
    assert got == [due] * 21


def test_a_change_carries_its_operations():
    async def main():
        store, seen = Store(timeline(say("a"))), []
        store.subscribe(seen.append)
        await feed(store, say("b"))
        return seen

    (change,) = asyncio.run(main())
    assert change.operations == [{"op": "append", "path": "/sessions/0/turns/0/items/0/text", "value": "b"}]
