"""What was seen stands, and a replay adds only what it alone knows."""

import pytest
from helpers import RECORDINGS, V2, allow, brief, needs_shared, permission, state_update, turns
from reloading import RESTART, A, B, C, child, live, resent, resume, spent, story

from acp_timeline import Decoder, export, patches, read, recover, replay
from acp_timeline.events import Cost
from acp_timeline.reducer.history import matching
from acp_timeline.testing.wire import (
    error,
    events,
    load,
    new_session,
    prompt,
    request,
    result,
    say,
    stop,
    text,
    think,
    timeline,
    tool_call,
    tool_update,
    update,
    user,
)

WAYS = {
    "a load": lambda history: load(*history),
    "a resume": lambda history: resume(*history),
    "after the answer": lambda history: [*load(), *history],
    "around the answer": lambda history: [*load(*history[:1]), *history[1:]],
}


@pytest.mark.parametrize("way", WAYS.values(), ids=list(WAYS))
def test_held_turns_stay_the_same_objects_and_a_front_end_hears_next_to_nothing(way):
    refused = [
        prompt("tidy"),
        tool_call("c"),
        permission(),
        allow(),
        tool_update("c", status="failed"),
        stop(),
    ]
    decoder = Decoder()

    def fold(messages, *state):
        return replay([event for each in messages for event in decoder.feed(each)], *state)

    before = fold([*RESTART, *new_session(), *refused, *live(A), *RESTART])
    after = fold(way([user("tidy"), tool_call("c", status="completed"), *resent(A)]), before)
    assert list(map(id, after.sessions[0].turns)) == list(map(id, before.sessions[0].turns))
    assert [each["path"] for each in patches(before, after)] == ["/sessions/0/generation"]


@pytest.mark.parametrize("way", WAYS.values(), ids=list(WAYS))
@pytest.mark.parametrize("then", [[], [prompt("on")]], ids=["at the end", "before a prompt"])
def test_another_clients_turn_joins(way, then):
    got = story(new_session(), live(A), RESTART, way(resent(A, B)), then)
    assert got == [A, B, *[("on",)] * len(then)]


@pytest.mark.parametrize(
    ("existing", "history", "due"),
    [
        (live(B), resent(A, B), [A, B]),
        (live(A, C), resent(A, B, C), [A, B, C]),
        (live(A, B, C), resent(A, C), [A, B, C]),
        (live(A, C), [*resent(A), user("[a mark]"), update("plan_removed", planId="x"), *resent(C)], [A, C]),
        (live(A, B), resent(("onetwo", "Second.")), [A, B]),
        (live(A, A), resent(("<context/>one", "First."), A), [A, A]),
        (
            live(("go", "c")),
            resent(("go", "a"), ("go", "b"), ("go", "c")),
            [("go", "a"), ("go", "b"), ("go", "c")],
        ),
        (live(("go", "ok")), resent(("go", "ok"), ("go", "ok")), [("go", "ok")] * 2),
        (
            live(("/compact", "Done.")),
            resent(("other", "Done.")),
            [("other", "Done."), ("/compact", "Done.")],
        ),
    ],
    ids=[
        "older",
        "between",
        "missing",
        "mark",
        "fused",
        "wrapped",
        "equal prompts",
        "equal turns",
        "short reply",
    ],
)
def test_a_new_turn_stands_at_its_place(existing, history, due):
    assert story(existing, RESTART, load(*history)) == due


def test_a_turn_that_comes_in_between_is_one_patch_and_later_news_finds_its_turn():
    start = [*live(A), prompt("two"), tool_call("c"), stop(), *RESTART]
    reload = load(*resent(A, C), user("two"), tool_call("c"))
    added = [
        each["path"] for each in patches(timeline(start), timeline(start, reload)) if "/turns" in each["path"]
    ]
    assert added == ["/sessions/0/turns/1", "/sessions/0/turns/2/number"]
    session = timeline(start, reload, tool_update("c", status="failed"), live(B)).sessions[0]
    assert [session.place_of(turn.id) for turn in session.turns] == [0, 1, 2, 3]
    assert session.turns[2].items[0].status == "failed"


def test_steering_that_is_replayed_as_a_prompt_is_no_turn():
    steer = [
        request("_session/steering", 9, sessionId="s1", prompt=[text("In French")]),
        result(9, outcome="injected"),
    ]
    start = [prompt("count"), say("One"), *steer, say("Deux"), stop()]
    assert turns(start, load(*resent(("count", "One"), ("In French", "Deux")))) == turns(start)


def test_a_replay_completes_a_turn_that_was_cut_off_and_keeps_what_only_we_saw():
    start = [prompt("go"), think("hm"), tool_call("c"), permission(), allow(), say("Hello, "), *RESTART]
    history = [
        user("go"),
        tool_call("other-id", status="completed"),
        say("Hello, world"),
        tool_call("d", "Next"),
    ]
    (turn,) = turns(start, load(*history))
    assert (turn["id"], turn["cut_off"], turn["replayed"]) == ("g0-t0", True, False)
    assert brief(turn) == ["hm", "c:completed", "permission", "Hello, world", "d:unfinished"]
    assert not any(item["late"] for item in turn["items"])
    assert turns(start, load(*history), RESTART, load(*history)) == [turn]


def test_work_that_outlived_its_connection_goes_on_in_its_turn():
    begun = [prompt("go"), result(1, messageId="u"), state_update("running"), say("Hel", "m")]
    again = request("session/resume", "r", sessionId="s1", cwd="/w", replayFrom={"type": "start"})
    history = [
        user("go", "u"),
        say("Hello", "m"),
        update("replay_complete"),
        state_update("running"),
        result("r"),
    ]
    (turn,) = turns(V2, begun, V2, again, history, say("!", "m"), state_update("idle", "end_turn"))
    assert (turn["id"], brief(turn), turn["stop_reason"], turn["cut_off"]) == (
        "g0-t0",
        ["Hello!"],
        "end_turn",
        False,
    )


@pytest.mark.parametrize("ending", [[error("load")], RESTART, load(id=2), []])
def test_a_load_that_fails_or_is_cut_off_changes_no_turn(ending):
    start = live(A, B)
    assert turns(start, load(*resent(C, A), user("tw"))[:-1], ending) == turns(start)


def test_a_replay_seen_from_the_agents_side_doubles_nothing():
    first = [RESTART[1], result(1, sessionId="s1"), say("First.", "m"), stop(id=2)]
    again = [
        RESTART[1],
        user("one"),
        say("First.", "m"),
        *resent(B),
        result(1),
        say("Third.", "n"),
        stop(id=2),
    ]
    assert story(first, again) == story(first, again[1:]) == [(None, "First."), B, (None, "Third.")]


def test_a_replayed_turn_has_no_times():
    decoder = Decoder()
    messages = load(user("q"), tool_call("c", status="completed"))
    (turn,) = replay(event for each in messages for event in decoder.feed(each, time=5.0)).sessions[0].turns
    assert (turn.replayed, turn.started_at, turn.items[0].time, turn.items[0].ended_at) == (
        True,
        None,
        None,
        None,
    )


def test_a_renamed_subagent_is_one_child():
    def run(name):
        return [
            child(name, "running"),
            say("found", session=name),
            child(name, "idle", stopReason="end_turn"),
        ]

    start = [prompt("go"), *run("kid"), stop(), *RESTART]
    after = [
        child("s1:kid", "idle", stopReason="cancelled"),
        update("session_info_update", session="s1:kid", title="T"),
    ]
    before, state = timeline(start), timeline(start, load(user("go"), *run("s1:kid")), after)
    assert [(each.id, each.turns) for each in state.sessions] == [
        (each.id, each.turns) for each in before.sessions
    ]
    assert state.session("kid").title == "T"


def test_a_restarted_agent_may_use_a_call_id_again():
    def work(title):
        return [
            prompt("go"),
            state_update("running"),
            tool_update("c", title=title, status="completed"),
            state_update("idle", "end_turn"),
        ]

    assert [turn["items"][0]["title"] for turn in turns(V2, work("old"), V2, resume(), work("new"))] == [
        "old",
        "new",
    ]


def test_each_turn_names_its_agent():
    def agent(name):
        return [RESTART[0], result("init", protocolVersion=1, agentInfo={"name": name, "version": "1"})]

    got = turns(agent("old"), live(A), agent("new"), load(*resent(A)), live(B))
    assert [turn["agent"] for turn in got] == ["old", "new"]


@pytest.mark.parametrize(
    ("opening", "first"),
    [
        (new_session(), 0.3),
        ([], None),
        (load(*resent(A)), None),
        ([*resume(), spent(0.1)], 0.2),
        (
            [*new_session(), prompt("one"), say("First."), spent(0.1), stop(), *RESTART, *load(*resent(A))],
            0.2,
        ),
        (
            [
                *new_session(),
                prompt("one"),
                say("First."),
                spent(0.1),
                stop(),
                *RESTART,
                *load(*resent(A, B)),
            ],
            None,
        ),
    ],
    ids=["new", "unknown", "loaded", "resent", "reloaded", "used elsewhere"],
)
def test_a_turns_cost_is_its_own_or_null(opening, first):
    paid = [
        prompt("x"),
        spent(0.25),
        spent(0.3),
        stop(),
        prompt("y"),
        stop(),
        prompt("z"),
        spent(0.7),
        stop(),
    ]
    costs = [turn.cost for turn in timeline(opening, paid).sessions[0].turns[-3:]]
    assert costs == [first and Cost(first, "USD"), None, Cost(0.4, "USD")]


def test_a_total_that_is_told_on_opening_is_no_turns():
    start = [*new_session(), prompt("x"), spent(1), stop(), *RESTART]
    assert turns(start, resume(), spent(5)) == turns(start)


def test_a_logged_call_belongs_to_the_turn_of_its_request():
    read_file = request("fs/read_text_file", "f", sessionId="s1", path="/w/a")
    state = timeline(prompt("a"), prompt("b", id=2), read_file, stop(), error("f"), stop(id=2))
    assert [each.turn_id for each in state.sessions[0].activity] == ["g0-t0"] * 2


def test_ten_thousand_equal_turns_are_matched_without_trying_all_pairs(monkeypatch):
    tried, strength = [], matching.strength
    monkeypatch.setattr(
        matching, "strength", lambda *pair, **more: tried.append(0) or strength(*pair, **more)
    )
    existing = [("continue", "ok")] * 10_000
    state = replay(events(live(*existing), load(*resent(A, *existing[1:], B))))
    assert len(state.sessions[0].turns) == 10_002 and len(tried) < 200_000


@needs_shared
def test_real_reloads_keep_every_turn_and_add_one():
    lives = [*RECORDINGS.glob("adapters/*/live.jsonl"), *RECORDINGS.glob("agents/[!ga]*/live.acp.jsonl")]
    for path in lives:
        before = replay(read(path))
        after = replay(read(path.with_name(path.name.replace("live", "load"))), before)
        old, new = ([turn for session in each.sessions for turn in session.turns] for each in (before, after))
        assert (len(new) - len(old), set(map(id, old)) - set(map(id, new))) == (1, set()), path
    assert len(lives) == 9


@needs_shared
def test_a_reload_costs_no_recovered_file(tmp_path):
    def files(state, store):
        found = export(recover(state, store))["sessions"][0]["turns"]
        return {
            (turn["id"], file["uri"])
            for turn in found
            for file in turn["attachments"]
            if turn["id"].startswith("g0")
        }

    loads = list(RECORDINGS.glob("openclaw/*/*/load*.acp.jsonl"))
    for path in loads:
        first, store = path.with_name("live.acp.jsonl"), path.parent.parent / "state"
        before, name = replay(read(first)), replay(read(path)).sessions[0].id
        again = path.read_text().replace(f'"sessionId":"{name}"', f'"sessionId":"{before.sessions[0].id}"')
        (tmp_path / "both").write_text(first.read_text() + again)
        assert files(replay(read(tmp_path / "both")), store) == files(before, store), path
    assert len(loads) > 30


def test_wrapped_prompts_with_equal_replies_stay_in_step_past_a_reply_that_was_added_to():
    asked = [("next", "Here."), ("next", "Here."), ("delegate it", ""), ("next", "Here.")]
    live = [each for words, reply in asked for each in (prompt(words), say(reply), stop())]
    resent = [
        ("next", "Here."),
        ("next", "Here.\n[Function Call: report]"),
        ("delegate it", "NO_REPLY"),
        *[("next", "Here.")] * 2,
    ]
    history = [each for words, reply in resent for each in (user(f"[in /w] {words}"), say(reply))]
    turns = timeline(live, load(*history)).sessions[0].turns
    assert [turn.prompt.text for turn in turns if turn.replayed] == ["[in /w] next"] and len(turns) == 5
