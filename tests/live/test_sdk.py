"""Feeding a store from the official SDK: the order of messages, and the life of a connection."""

import asyncio
import contextlib
import sys

import acp
import pytest
from acp.connection import Connection, StreamDirection, StreamEvent
from acp.schema import TextContentBlock
from helpers import ROOT

from acp_timeline.live import Store, sdk_observer, sdk_transport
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
        async with Connection(None, sdk_transport(store, transport)) as connection:
            for words in prompts:
                if words == "late":
                    transport.inbox.put_nowait(say("late"))
                else:
                    with contextlib.suppress(ConnectionError):
                        await connection.send_request(
                            "session/prompt", {"sessionId": "s1", "prompt": [text(words)]}
                        )
                await asyncio.sleep(0.05 if words in ("late", "fail") else 0)
        return store

    return asyncio.run(main())


@pytest.mark.parametrize("early", [0, 1, 2, 3])
def test_three_turns_stay_three_however_slow_the_sending(early):
    assert said(converse(early, "a", "b", "c")) == [("a", ["a!"]), ("b", ["b!"]), ("c", ["c!"])]


def test_what_truly_comes_late_stays_with_its_own_turn():
    assert said(converse(3, "a", "late", "b")) == [("a", ["a!", "late"]), ("b", ["b!"])]


def test_a_prompt_that_could_not_be_sent_ends_as_failed():
    store = converse(0, "fail", "b")
    assert said(store) == [("fail", []), ("b", ["b!"])]
    assert store.state.sessions[0].turns[0].error.message == "not delivered: ConnectionError"


def test_the_observer_needs_no_event_loop():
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
        async with Connection(allow, sdk_transport(store, Asking(0))) as connection:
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
        async with Connection(None, sdk_transport(store, Agent(0))) as connection:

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


def connect(entry, store, transport):
    if entry == "transport":
        return Connection(None, sdk_transport(store, transport))
    observe = sdk_observer(store)

    async def in_a_task(event):
        observe(event)

    return Connection(None, transport, observers=[observe if entry == "observer" else in_a_task])


async def ask(connection, words):
    await connection.send_request("session/prompt", {"sessionId": "s1", "prompt": [text(words)]})


@pytest.mark.parametrize("entry", ["observer", "transport"])
def test_a_second_live_connection_is_refused_and_a_later_one_is_not(entry, caplog):
    async def main():
        async with connect(entry, store, SlowTransport(0)) as first:
            await ask(first, "one")
            async with connect(entry, store, SlowTransport(0)) as second:
                with pytest.raises(RuntimeError) if entry == "transport" else contextlib.nullcontext():
                    await ask(second, "two")
        async with connect(entry, store, SlowTransport(0)) as third:
            await ask(third, "three")

    store = Store()
    asyncio.run(main())
    assert said(store) == [("one", ["one!"]), ("three", ["three!"])]
    assert entry == "transport" or "its own Store" in caplog.text


def test_an_observer_in_an_async_wrapper_does_not_take_the_end_of_a_call_for_a_lost_connection():
    async def main():
        async with connect("async", store, SlowTransport(0)) as connection:
            await ask(connection, "one")
            await ask(connection, "two")
            await asyncio.sleep(0)

    store = Store()
    asyncio.run(main())
    assert [turn.stop_reason for turn in store.state.sessions[0].turns] == ["end_turn"] * 2


@pytest.mark.parametrize("ending", [None, OSError()])
def test_a_transport_that_ends_or_fails_cuts_off_its_turn(ending):
    class Dying(SlowTransport):
        async def send(self, _):
            self.inbox.put_nowait(ending)

        async def receive(self):
            if error := await self.inbox.get():
                raise error

    async def main():
        async with connect("transport", store, Dying(0)) as connection:
            with pytest.raises(ConnectionError):
                await ask(connection, "go")
            return store.state.sessions[0].turns[0].cut_off

    store = Store()
    assert asyncio.run(main())


def test_over_stdio_a_huge_prompt_keeps_its_order_and_a_killed_agent_cuts_off_its_turn():
    class Client:
        async def request_permission(self, **_):
            process.kill()
            await asyncio.Event().wait()

    async def main():
        nonlocal process
        agent = [sys.executable, str(ROOT / "tests/live/asking_agent.py"), "s1"]
        async with acp.spawn_agent_process(Client(), *agent, observers=[sdk_observer(store)]) as pair:
            connection, process = pair
            await connection.initialize(protocol_version=1)
            await connection.new_session(cwd="/w", mcp_servers=[])
            with pytest.raises(ConnectionError):
                await connection.prompt(
                    session_id="s1", prompt=[TextContentBlock(type="text", text="x" * 2**20)]
                )

    store, process = Store(), None
    asyncio.run(main())
    (turn,) = store.state.sessions[0].turns
    assert (len(turn.prompt.text), turn.cut_off, turn.items[-1].outcome) == (2**20, True, "unanswered")
