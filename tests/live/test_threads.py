"""A store is fed and read from any thread."""

import asyncio
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from acp_timeline import read, replay
from acp_timeline.live import Store
from acp_timeline.testing.wire import prompt, say


def said(state):
    return state.sessions[0].turns[0].items[0].text


@pytest.fixture
def hasty_threads():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def test_threads_lose_nothing_and_all_see_one_order(tmp_path, hasty_threads):
    observed = []
    with Store.open(tmp_path / "chat.jsonl") as store, ThreadPoolExecutor(3) as pool:
        store.feed(prompt("go"))
        store.observe(lambda step: observed.append(step.event.content.text))
        list(pool.map(lambda letter: [store.feed(say(letter)) for _ in range(1000)], "abc"))
    assert sorted(said(store.state)) == sorted("abc" * 1000)
    assert said(store.state) == "".join(observed) == said(replay(read(tmp_path / "chat.jsonl")))


def test_a_feed_from_a_thread_wakes_an_idle_loop():
    async def main():
        store = Store()
        changes = store.changes()
        threading.Timer(0.05, store.feed, [say("a")]).start()
        async with asyncio.timeout(20):  # Only this timer could wake the loop otherwise, and then it fails.
            return await anext(changes)

    assert said(asyncio.run(main()).state) == "a"


def test_a_program_with_no_event_loop_hears_of_changes():
    store, heard = Store(), queue.Queue()
    stream, changes = store.stream(), store.changes()
    assert next(stream)["sessions"] == []
    stop = store.subscribe(heard.put)
    threading.Timer(0.05, store.feed, [say("a")]).start()
    assert next(stream)[0]["path"] == "/sessions/0"
    assert said(heard.get(timeout=20).state) == "a"
    stop()
    store.close()
    assert [said(change.state) for change in changes] == ["a"]


def test_an_observer_may_wait_for_a_thread_that_feeds():
    store = Store()

    def wait_for_a_feed(step):
        if said(step.state) == "a":
            thread = threading.Thread(target=store.feed, args=[say("b")], daemon=True)
            thread.start()
            thread.join(20)

    store.observe(wait_for_a_feed)
    store.feed(say("a"))
    assert said(store.state) == "ab"


def test_an_async_subscriber_needs_a_loop():
    async def callback(change): ...

    with pytest.raises(TypeError, match="event loop"):
        Store().subscribe(callback)
