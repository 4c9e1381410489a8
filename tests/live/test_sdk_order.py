"""The SDK shows a request to its observers only once it has been sent."""

import asyncio
import contextlib

import pytest
from acp.connection import Connection, StreamDirection, StreamEvent

from acp_timeline.live import Store, sdk, sdk_observer
from acp_timeline.testing import outline
from acp_timeline.testing.wire import say, stop, text


class SlowTransport:
    """As HTTP with a slow 202: some of the agent's answer comes before `send` returns."""

    def __init__(self, early):
        self.inbox, self._early = asyncio.Queue(), early

    async def send(self, message):
        words = message["params"]["prompt"][0]["text"]
        answer = [say(words), say("!"), stop(id=message["id"])]
        for each in answer[: self._early]:
            self.inbox.put_nowait(each)
        await asyncio.sleep(0.01)
        if words == "fail":
            raise ConnectionError
        for each in answer[self._early :]:
            self.inbox.put_nowait(each)

    async def receive(self):
        return await self.inbox.get()

    async def close(self):
        pass


def said(store):
    return [(turn["prompt"], [item["text"] for item in turn["items"]]) for turn in outline(store.state)["s1"]]


def converse(early, *prompts):
    async def main():
        store, transport = Store(), SlowTransport(early)
        observe = sdk_observer(store)
        async with Connection(None, transport, observers=[lambda event: observe(event)]) as connection:
            for words in prompts:
                if words == "late":
                    transport.inbox.put_nowait(say("late"))
                else:
                    with contextlib.suppress(ConnectionError):
                        await connection.send_request(
                            "session/prompt", {"sessionId": "s1", "prompt": [text(words)]}
                        )
                await asyncio.sleep(0.05 if words in ("late", "fail") else 0)
        return said(store)

    return asyncio.run(main())


@pytest.mark.parametrize("early", [0, 1, 2, 3])
def test_three_turns_stay_three_however_slow_the_sending(early):
    assert converse(early, "a", "b", "c") == [("a", ["a!"]), ("b", ["b!"]), ("c", ["c!"])]


def test_what_truly_comes_late_stays_with_its_own_turn():
    assert converse(3, "a", "late", "b") == [("a", ["a!", "late"]), ("b", ["b!"])]


def test_what_was_held_for_a_request_that_failed_is_not_lost(monkeypatch):
    monkeypatch.setattr(sdk, "_PATIENCE_SECONDS", 0.002)
    assert converse(1, "fail") == [(None, ["fail"])]


def test_with_no_connection_nothing_is_held():
    store = Store()
    sdk_observer(store)(StreamEvent(StreamDirection.INCOMING, say("a")))
    assert said(store) == [(None, ["a"])]


def test_our_answer_waits_behind_the_request_that_it_answers():
    class Asking(SlowTransport):
        async def send(self, message):
            if "method" in message:
                params = {"sessionId": "s1", "toolCall": {"toolCallId": "t"}, "options": []}
                self.inbox.put_nowait(
                    {"jsonrpc": "2.0", "id": 7, "method": "session/request_permission", "params": params}
                )
                await asyncio.sleep(0.05)
                self.inbox.put_nowait(stop(id=message["id"]))

    async def allow(*_):
        return {"outcome": {"outcome": "selected", "optionId": "yes"}}

    async def main():
        async with Connection(allow, Asking(0), observers=[sdk_observer(store)]) as connection:
            await connection.send_request("session/prompt", {"sessionId": "s1", "prompt": [text("go")]})

    store = Store()
    asyncio.run(main())
    (turn,) = store.state.sessions[0].turns
    assert turn.items[-1].option_id == "yes"


def test_a_cancel_with_a_slow_202_stays_with_its_own_turn():
    class Agent(SlowTransport):
        async def send(self, message):
            if message["method"] == "session/cancel":
                self.inbox.put_nowait(stop("cancelled", id=0))
                await asyncio.sleep(0.02)

    async def main():
        store = Store()
        async with Connection(None, Agent(0), observers=[sdk_observer(store)]) as connection:

            def ask():
                params = {"sessionId": "s1", "prompt": [text("go")]}
                return asyncio.create_task(connection.send_request("session/prompt", params))

            first = ask()
            await asyncio.sleep(0)
            cancel = asyncio.create_task(connection.send_notification("session/cancel", {"sessionId": "s1"}))
            await first
            second = ask()
            await cancel
            second.cancel()
        return [turn.cancelled for turn in store.state.session("s1").turns]

    assert asyncio.run(main()) == [True, False]
