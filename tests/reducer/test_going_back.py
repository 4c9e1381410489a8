"""Rewinds, forks, reads, and failures that an agent reports outside its response."""

import pytest
from helpers import V2, session, state_update, turns
from reloading import RESTART, A, B, C, live, resent, resume, run_of, story

from acp_timeline.testing.wire import (
    error,
    load,
    new_session,
    prompt,
    request,
    result,
    say,
    stop,
    timeline,
    tool_call,
    update,
    user,
)


def point(name):
    return update("cursor_update", cursorId=f"before:{name}", anchor={"type": "agent_message"})


def rewind(name, rewound=True):
    return [
        request("_session/rewind", "r", sessionId="s1", cursorId=f"before:{name}"),
        result("r", rewound=rewound),
    ]


def by_index(index, **params):
    call = request("_x.ai/rewind/execute", "r", sessionId="s1", targetPromptIndex=index, **params)
    return [call, result("r", success=True)]


def undone(*traffic):
    return [turn["undone"] for turn in turns(*traffic)]


THREE = [
    *new_session(),
    *live(A),
    *(each for q, a in (B, C) for each in (prompt(q), point(q), say(a), stop())),
]


@pytest.mark.parametrize(
    ("going_back", "expected"),
    [
        (rewind("two"), [False, True, True]),
        (rewind("three"), [False, False, True]),
        (rewind("two", rewound=False), [False] * 3),
        ([rewind("two")[0], error("r")], [False] * 3),
        (by_index(0), [True] * 3),
        (by_index(0, mode="files_only"), [False] * 3),
        ([*by_index(2), update("rewind_marker", target_prompt_index=2)], [False, False, True]),
        ([*by_index(1), *live(B, C), *by_index(2)], [False, True, True, False, True]),
    ],
)
def test_a_rewind_marks_the_turns_from_its_target_on(going_back, expected):
    assert undone(THREE, going_back) == expected


def test_a_cursor_from_a_reload_leads_to_the_existing_turn():
    history = load(*resent(A), user("two"), point("x"), say("Second."))
    assert undone(live(A, B), RESTART, history, rewind("x")) == [False, True]


@pytest.mark.parametrize("going_back", [rewind("lost"), by_index(1)])
def test_a_rewind_whose_target_is_not_known_changes_no_turn_and_says_so(going_back):
    state = timeline(request("session/resume", 5, sessionId="s1"), result(5), live(A), going_back)
    assert ([each.code for each in state.diagnostics], state.sessions[0].turns[0].undone) == (
        ["unknown-rewind"],
        False,
    )


def test_a_rewind_to_the_very_start_needs_no_counting():
    assert undone(resume(), live(A, B), by_index(0)) == [True, True]


@pytest.mark.parametrize("traffic", [[live(A, B), by_index(1)], [new_session(), live(A, B), by_index(5)]])
def test_an_index_that_cannot_be_counted_undoes_nothing(traffic):
    assert undone(*traffic) == [False, False]


def test_a_turn_that_is_run_again_elsewhere_after_a_rewind_is_new():
    traffic = [THREE, rewind("three"), RESTART, load(*resent(A, B, C))]
    assert (story(*traffic), undone(*traffic)) == ([A, B, C, C], [False, False, True, False])


def history(name, *pairs, ids=""):
    return [
        each
        for q, a in pairs
        for each in (user(q, session=name), say(a, (ids and ids + q) or None, session=name))
    ]


def fork(*early):
    return [request("session/fork", "f", sessionId="s1", cwd="/w"), *early, result("f", sessionId="s2")]


def inherited(*traffic):
    return {each.id: [turn.inherited for turn in each.turns] for each in timeline(*traffic).sessions}


@pytest.mark.parametrize(
    "copying",
    [fork(*history("s2", A, C)), [*fork(), *load(*history("s2", A, C), session="s2")]],
    ids=["before the answer", "at a load"],
)
def test_a_forks_copies_are_inherited(copying):
    assert inherited(live(A, B), copying) == {"s1": [False, False], "s2": [True, False]}
    copy = timeline(live(A, B), copying).session("s2")
    assert (copy.forked_from, copy.loading, copy.turns[0].replayed) == ("s1", False, True)


def test_one_shared_id_shows_a_fork_and_its_other_copies():
    parent = [*live(A), prompt("edit"), tool_call("c7"), stop(), *live(B)]
    edit = [user("edit", session="s2"), tool_call("c7", session="s2")]
    copy = load(*history("s2", A), *edit, *history("s2", B, C), session="s2")
    assert inherited(parent, copy)["s2"] == [True, True, True, False]
    assert timeline(parent, copy).session("s2").forked_from == "s1"


def test_a_copy_may_include_the_reply_to_a_prompt_that_the_agent_left_out():
    parent = live(A, ("/compact", "A summary."), B)
    assert inherited(parent, fork(*history("s2", ("one", "First.A summary."), B)))["s2"] == [True, True]


def test_equal_text_alone_makes_no_fork():
    assert inherited(live(A), load(*history("s2", A), session="s2"))["s2"] == [False]


def test_a_forks_own_turn_with_its_parents_words_and_new_ids_is_its_own():
    parent = load(*history("s1", A, B, ids="p"))
    copy = load(*history("s2", A, ids="p"), *history("s2", B, ids="f"), session="s2")
    assert inherited(parent, fork(), copy)["s2"] == [True, False]


def test_what_a_parent_ran_after_the_fork_is_not_inherited():
    traffic = [live(A), fork(), live(B), RESTART, load(*history("s2", A, B), session="s2")]
    assert inherited(*traffic)["s2"] == [True, False]


def test_a_parent_inherits_nothing_from_its_fork():
    in_fork = [prompt("two", session="s2"), say("Second.", session="s2"), stop()]
    assert inherited(live(A), fork(), in_fork, RESTART, load(*history("s1", A, B)))["s1"] == [False, False]


def test_a_forks_copy_completes_an_original_that_was_cut_off():
    copy = load(*history("s2", A, ids="m"), tool_call("c", "rm -rf old", session="s2"), session="s2")
    state = timeline(prompt("one"), say("First.", "mone"), RESTART, fork(), copy)
    assert state.session("s1").turns[0].items[-1].title == "rm -rf old"


def test_a_prompt_that_the_agent_put_between_two_copies_is_inherited():
    copy = [*history("s2", A), user("A summary.", "summary", session="s2")]
    copy += [user("two", "next", session="s2"), say("Second.", session="s2")]
    assert inherited(live(A, B), fork(*copy))["s2"] == [True, True, True]


@pytest.mark.parametrize(
    ("first", "second", "is_copy"),
    [
        ({"title": "edit foo.py"}, {"title": "edit bar.py"}, False),
        ({"title": "ls", "rawInput": {"cmd": "ls"}}, {"title": "pwd", "rawInput": {"cmd": "pwd"}}, False),
        ({"title": "sh check.sh"}, {"title": "Shell"}, True),
        ({"title": "ls", "rawInput": {"argv": "ls"}}, {"title": "exec", "rawInput": {"cmd": "ls"}}, True),
    ],
)
def test_a_shared_call_id_shows_a_copy_unless_it_stands_for_other_work(first, second, is_copy):
    parent = [prompt("go"), tool_call("call_1", **first), say("Done."), stop()]
    work = [tool_call("call_1", **second, session="s2"), say("Done.", session="s2")]
    assert inherited(parent, load(user("go", session="s2"), *work, session="s2"))["s2"] == [is_copy]


def test_a_fork_may_be_answered_with_the_id_of_a_subagent_that_is_being_reloaded():
    state = timeline(live(A), load()[0], update("subagent_update", sessionId="s2"), fork())
    assert state.session("s2").forked_from == "s1"


def test_the_parent_keeps_its_turns_where_the_fork_is_loaded_first():
    found = inherited(fork(), load(*history("s2", A, C), session="s2"), load(*history("s1", A, B)))
    assert found == {"s2": [True, False], "s1": [False, False]}


def test_a_subagent_of_an_inherited_turn_is_not_counted_again():
    parent = [prompt("go"), say("Asking.", "m"), *run_of("kid", "Found."), stop()]
    asked = [user("go", session="s2"), say("Asking.", "m", session="s2")]
    for name, expected in (("kid", {}), ("twin", {"twin": [True]})):
        traffic = [parent, fork(), load(*asked, *run_of(name, "Found.", of="s2"), session="s2")]
        assert inherited(*traffic) == {"s1": [False], "kid": [False], "s2": [True], **expected}
        assert timeline(*traffic).session("kid").parent_id == "s1"


def test_sessions_with_one_key_are_one_conversation():
    def key(name, value="main"):
        return update("session_info_update", session=name, _meta={"sessionKey": value})

    traffic = [key("s1"), live(A), key("s1", "other"), load(*history("s2", A, B), key("s2"), session="s2")]
    first, second = timeline(*traffic).sessions
    assert (inherited(*traffic)["s2"], second.forked_from) == ([True, False], None)
    assert (first.turns[0].conversation, first.conversation) == ("agent:main:main", "agent:main:other")


def read(*resent, **params):
    return [request("_session/read", 8, sessionId="s1", cwd="/w", **params), *resent, result(8)]


def test_a_read_of_the_newest_turns_goes_last():
    assert story(live(A), read(*resent(B), replayFrom={"type": "cursor"})) == [A, B]


def test_a_later_read_completes_a_turn_that_was_running_at_an_earlier_one():
    begun = [user("go"), say("Reading.")]
    assert story(read(*begun), read(*begun, tool_call("c", status="completed"), say("Done."))) == [
        ("go", "Reading.", "c:completed", "Done.")
    ]


def failure(severity, title):
    return {"jetbrains": {"air": {"sessionFailure": {"severity": severity, "title": title}}}}


SYSTEM_ERROR = update("session_info_update", _meta={"codex": {"threadStatus": {"type": "systemError"}}})


@pytest.mark.parametrize(
    "traffic",
    [
        [prompt("go"), stop(_meta=failure("error", "Quota"))],
        [
            *V2,
            prompt("go"),
            state_update("running"),
            update("state_update", state="idle", stopReason="end_turn", _meta=failure("error", "Quota")),
        ],
        [prompt("go"), SYSTEM_ERROR, say("Quo"), say("ta\n"), stop()],
    ],
)
def test_a_turn_that_ends_normally_may_have_failed(traffic):
    assert [(turn["stop_reason"], turn["error"]["message"]) for turn in turns(traffic)] == [
        ("end_turn", "Quota")
    ]


def test_a_retry_warning_is_a_notice():
    found = session(prompt("go"), update("session_info_update", _meta=failure("warning", "Retrying")), stop())
    assert ([each["title"] for each in found["notices"]], found["turns"][0]["error"]) == (["Retrying"], None)


def test_a_fork_can_go_back_to_a_point_that_only_its_parent_showed():
    own = [prompt("four", session="s2"), say("Fourth.", session="s2"), stop()]
    back = [
        request("_session/rewind", "r", sessionId="s2", cursorId="before:three"),
        result("r", rewound=True),
    ]
    state = timeline(THREE, fork(), own, back)
    assert [[turn.undone for turn in each.turns] for each in state.sessions] == [[False] * 3, [True]]
    assert not state.diagnostics
