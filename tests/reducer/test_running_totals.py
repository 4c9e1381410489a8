"""A turn's cost and tokens are right or empty, across restarts, windows and other clients' turns."""

import json
import re

import pytest
from dated import record, resume, turn
from helpers import RECORDINGS, needs_shared

from acp_timeline import export, read, replay
from acp_timeline.testing import wire
from acp_timeline.testing.wire import handshake, load, new_session, prompt, say, stop, tool_call, user

APART = {"_claude/origin": {}}


def priced(words, total, session="s1", **meta):
    cost = {"amount": total, "currency": "USD"}
    usage = wire.update("usage_update", session=session, used=1, size=9, cost=cost, _meta=meta)
    return [prompt(words, session=session), say(f"re {words}", session=session), usage, stop()]


def history(*prompts):
    return load(*(each for words in prompts for each in (user(words), say(f"re {words}"))))


def exited(code):
    return wire.request("_acp_timeline/disconnected", exitCode=code)


def every_turn(state):
    return [turn for session in export(state)["sessions"] for turn in session["turns"]]


def costs(*messages, folder=None):
    state = replay(read(folder)) if folder else wire.timeline(handshake(), new_session(), *messages)
    return [turn["cost"] and turn["cost"]["amount"] for turn in every_turn(state)]


def tokens(*messages):
    return [turn["tokens"] and turn["tokens"].get("total") for turn in every_turn(wire.timeline(*messages))]


def counted(given, made, *work, context=None):
    size = [] if context is None else [wire.update("usage_update", used=context, size=10**6)]
    usage = {"inputTokens": given, "outputTokens": made, "totalTokens": given + made}
    return [prompt("go"), *work, say("A"), *size, stop(usage=usage)]


def named(name, version="1"):
    hello, answer = handshake()
    return [hello, wire.result("init", **answer["result"], agentInfo={"name": name, "version": version})]


@pytest.mark.parametrize(("total", "expected"), [(5, 3), (1, None)])
def test_a_restart_prices_the_next_turn_unless_the_total_fell(total, expected):
    after = [*priced("b", total), *priced("c", total + 4)]
    assert costs(priced("a", 2), handshake(), resume(), after) == [2, expected, 4]


@pytest.mark.parametrize(("ending", "expected"), [([exited(0)], 3), ([exited(137)], None), ([], None)])
def test_an_agent_that_counts_in_each_process_resumes_only_after_a_clean_exit(ending, expected):
    after = [*priced("b", 5, **APART), *priced("c", 6, **APART)]
    assert costs(priced("a", 2, **APART), ending, handshake(), resume(), after) == [2, expected, 1]


@pytest.mark.parametrize(("work", "expected"), [([tool_call("c")], None), ([], 3)])
def test_a_turn_that_worked_and_got_no_total_leaves_the_next_unpriced(work, expected):
    assert costs(priced("a", 2), turn("b", *work), priced("c", 5), priced("d", 6)) == [2, None, expected, 1]


def test_work_after_the_last_total_of_a_killed_turn_is_not_charged_to_the_next():
    assert costs(priced("a", 2)[:-1], handshake(), resume(), priced("b", 5))[1] is None


@pytest.mark.parametrize("is_found_later", [False, True])
def test_another_clients_turn_is_not_charged_to_ours(is_found_later):
    ours = [*priced("c", 9), *priced("d", 10)]
    rest = [*resume(), *ours, *history(*"abcd")] if is_found_later else [*history(*"ab"), *ours]
    assert costs(priced("a", 2), handshake(), rest) == [2, None, None, 1]


def test_a_total_that_comes_with_a_load_prices_the_next_turn():
    *loading, answer = history(*"ab")
    assert costs(priced("a", 2), handshake(), loading, priced("", 7)[2], answer, priced("c", 9)) == [
        2,
        None,
        2,
    ]


@pytest.mark.parametrize(("meta", "expected"), [({}, None), (APART, 3)])
def test_a_fork_starts_at_zero_only_for_an_agent_that_counts_in_each_process(meta, expected):
    fork = [wire.request("session/fork", "f", sessionId="s1", cwd="/w"), wire.result("f", sessionId="s2")]
    after = [*priced("b", 3, "s2", **meta), *priced("c", 4, "s2", **meta)]
    assert costs(priced("a", 2, **meta), fork, after) == [2, expected, 1]


@pytest.mark.parametrize(
    ("totals", "meta", "expected"),
    [
        pytest.param([1, 3, 7, 15], {}, [1, 2, 4, 8], id="one total"),
        pytest.param([4, 2, 9, 3], {}, [4, None, 5, 1], id="the second window's is lower"),
        pytest.param([1, 5, 3, 15], {}, [1, None, 2, 10], id="the first window's is lower"),
        pytest.param([1, 1, 2, 4], {}, [1, None, 1, 3], id="they are equal"),
        pytest.param([1, 3, 5, 15], APART, [1, None, 4, 12], id="the dialect knows"),
    ],
)
def test_two_windows_take_turns(totals, meta, expected):
    def window(number):
        return wire.request("_acp_timeline/connection", connection=number)

    one, two, three, four = (
        priced(words, total, **meta) for words, total in zip("abcd", totals, strict=True)
    )
    assert costs(one, window(1), handshake(), resume(), two, window(0), three, window(1), four) == expected


def test_turns_that_run_at_once_cannot_share_out_one_total(tmp_path):
    slow = turn("slow", *[say("on ")] * 20, total=7)
    record(tmp_path / "a.jsonl", new_session(), priced("a", 1), slow, priced("b", 9), priced("c", 10))
    record(tmp_path / "b.jsonl", resume(), priced("quick", 3), start=10_000)
    assert costs(folder=tmp_path) == [1, None, None, None, 1]


RISING = [counted(1000 * n, 10 * n, tool_call(f"c{n}")) for n in range(1, 6)]


def test_counts_that_rise_over_five_turns_are_a_running_total():
    assert tokens(new_session(), *RISING[:4]) == [1010, 2020, 3030, 4040]
    assert tokens(new_session(), *RISING) == [1010] * 5
    assert tokens(resume(), *RISING) == [None, *[1010] * 4]


def test_a_running_total_is_remembered_across_a_restart():
    after = [*counted(9000, 90), *counted(9500, 95)]
    assert tokens(new_session(), *RISING, handshake(), resume(), after)[5:] == [None, 505]


def test_counts_that_once_fell_or_keep_their_output_are_each_turns_own():
    assert tokens(new_session(), counted(2000, 5), *RISING) == [2005, 1010, 2020, 3030, 4040, 5050]
    assert tokens(new_session(), *(counted(n, 20) for n in range(30))) == list(range(20, 50))


def test_a_fall_after_five_rising_turns_leaves_them_all_empty():
    assert tokens(new_session(), *RISING, counted(500, 5), counted(400, 4)) == [*[None] * 6, 404]


def test_one_request_that_adds_the_size_of_the_context_shows_a_running_total():
    first = counted(2000, 20, tool_call("c"), context=1050)
    assert tokens(first, counted(3100, 30, context=1100)) == [2020, 1110]
    assert tokens(first, counted(3100, 30, context=3100)) == [2020, 3130]


@pytest.mark.parametrize(("context", "expected"), [(1000, None), (1010, None), (520, 1010), (None, 1010)])
def test_a_figure_the_size_of_the_context_is_not_that_of_a_turn_with_calls(context, expected):
    assert tokens(counted(1000, 10, tool_call("c"), context=context)) == [expected]


def test_the_name_decides_only_for_the_release_that_was_measured():
    work = counted(1000, 10, tool_call("c"))
    assert [tokens(named("OpenCode", version), work) for version in ("1.19", "2.0")] == [[None], [1010]]


def test_a_total_since_opening_starts_again_with_each_load():
    before, after = [*counted(100, 1), *counted(300, 3)], [*counted(900, 9), *counted(1000, 10)]
    found = tokens(named("Copilot"), new_session(), before, named("Copilot"), resume(), after)
    assert found == [101, 202, 909, 101]


def test_totals_in_updates_count_a_failed_turn():
    def totals(number):
        return wire.update("usage_update", _meta={"totalTokens": number, "lastTurnTotalTokens": 0})

    *loading, answer = history("old")
    failed, last = [prompt("a"), say("A"), totals(700), wire.error(1)], [prompt("b"), totals(750), stop()]
    assert tokens(loading, totals(500), answer, failed, last) == [None, 200, 50]


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, 1010),
        ({"cachedReadTokens": 5000}, 6010),
        ({"thoughtTokens": 40}, 1050),
        ({"cachedReadTokens": 5}, None),
    ],
)
def test_a_missing_total_is_added_up_unless_its_parts_may_overlap(more, expected):
    assert tokens(prompt("go"), stop(usage={"inputTokens": 1000, "outputTokens": 10, **more})) == [expected]


@needs_shared
@pytest.mark.parametrize(
    "name", ["week", "copilot-1.0.102", "kilo-7.7.9", "mistral-vibe-3.0.2", "qwen-code-0.24.4"]
)
def test_real_figures_are_right_or_empty_whatever_the_agent_is_called(name, tmp_path):
    for path in (RECORDINGS / "folders" / name).iterdir():
        renamed = re.sub(rb'"agentInfo":\{"name":"', rb"\g<0>not ", path.read_bytes())
        (tmp_path / path.name).write_bytes(renamed)
    truth = json.loads((RECORDINGS / "folders" / f"{name}.json").read_bytes())
    due = {(key, each["prompt"][:5]): each for key in truth for each in truth[key]}
    right = 0
    for session in export(replay(read(tmp_path)))["sessions"]:
        for each in session["turns"]:
            expected = due.get((session["id"], each["prompt"]["text"][:5]), {})
            for key, part in (("tokens", "total"), ("cost", "amount")):
                if each[key] and key in expected:
                    assert each[key][part] in map(pytest.approx, expected[key]), expected
                    right += 1
    assert right >= len(due) / 3


def test_a_turn_loses_its_cost_when_a_later_reload_shows_a_turn_before_it():
    total = wire.update("usage_update", used=1, size=9, cost={"amount": 1, "currency": "USD"})
    traffic = [history("a"), total, handshake(), resume(), priced("c", 6)]
    assert costs(*traffic) == [None, 5]
    assert costs(*traffic, handshake(), history("a", "b", "c")) == [None] * 3


def test_a_total_from_one_load_does_not_cover_the_turns_that_a_later_load_adds():
    *loading, answer = history("a")
    first = [*loading, priced("", 2)[2], answer]
    assert costs(handshake(), first, history(*"ab"), priced("c", 9), priced("d", 10)) == [None, None, None, 1]


def test_another_clients_turn_before_our_first_is_not_charged_to_it():
    assert costs(priced("b", 5), priced("c", 6), handshake(), history(*"abc")) == [None, None, 1]


def test_work_that_only_a_reload_showed_is_not_charged_to_the_next_turn():
    *loading, answer = history("a")
    ended = wire.update("state_update", state="idle", stopReason="end_turn")
    reload = [*loading, tool_call("unseen"), ended, answer]
    assert costs(priced("a", 2)[:-1], handshake(), reload, priced("b", 9), priced("c", 10))[1:] == [None, 1]
