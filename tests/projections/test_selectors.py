from helpers import allow, output, permission

from acp_timeline import TIMELINE, Projection, diff, fold, replay
from acp_timeline.events import Cost
from acp_timeline.projections import changed_files, cost, final_answer, tool_calls, usage
from acp_timeline.testing.wire import (
    events,
    load,
    new_session,
    prompt,
    say,
    stop,
    think,
    timeline,
    tool_call,
    update,
    user,
)


def turn(*messages):
    return timeline(prompt("q"), *messages).sessions[0].turns[0]


def test_the_final_answer_leaves_out_narration_thoughts_and_restatements():
    assert final_answer(turn(say("Looking."), tool_call("c"), think("hm"), say("42"), say("42", "m"))) == "42"
    assert final_answer(turn(say("Looking."), tool_call("c"))) == ""


def test_a_refused_edit_changed_nothing_though_it_completed():
    edit = tool_call("c", content=[{"type": "diff", "path": "/a", "newText": ""}], status="completed")
    asked = permission()
    asked["params"]["options"][0]["kind"] = "reject_once"
    assert changed_files(turn(edit, permission(), allow())) == ["/a"]
    assert changed_files(turn(edit, asked, allow())) == []


def test_changed_files_come_from_completed_tools():
    edit = {"type": "diff", "path": "/a", "newText": ""}
    move = {"type": "diff", "changes": [{"operation": "move", "oldPath": "/b", "path": "/c"}]}
    got = turn(
        tool_call("1", status="completed", content=[edit, move, edit]),
        tool_call("2", status="failed", content=[{**edit, "path": "/no"}]),
        *(
            tool_call(kind, status="completed", kind=kind, locations=[{"path": f"/{kind}"}])
            for kind in ("read", "delete")
        ),
    )
    assert (changed_files(got), len(tool_calls(got))) == (["/a", "/b", "/c", "/delete"], 4)


def test_a_turns_cost_is_the_rise_in_the_total():
    def spent(amount):
        return [
            prompt("q"),
            update("usage_update", used=1, size=2, cost={"amount": amount, "currency": "USD"}),
            stop(usage={"totalTokens": 7}),
        ]

    (session,) = timeline(new_session(), spent(2), prompt("q"), stop(), spent(5)).sessions
    assert [cost(session, each) for each in session.turns] == [Cost(2, "USD"), None, Cost(3, "USD")]
    assert [usage(each) for each in session.turns[:2]] == [{"totalTokens": 7}, {}]


def test_an_own_projection_folds_beside_the_timeline_in_one_pass():
    traffic = events(say("a"), say("b"))
    assert fold(iter(traffic), TIMELINE, Projection(0, lambda count, _: count + 1)) == (replay(traffic), 2)


def test_diff_ignores_chunking_ids_and_what_a_replay_cannot_carry():
    live = timeline(
        prompt("q"),
        say("a", "1"),
        say("b", "2"),
        tool_call("c", status="completed"),
        permission(),
        allow(),
        stop(),
    )
    assert (
        diff(
            live,
            timeline(
                load(
                    user("q", session="x"),
                    say("ab", session="x"),
                    tool_call("d", status="completed", session="x"),
                    session="x",
                )
            ),
        )
        == []
    )


def test_diff_names_dropped_added_and_changed_turns():
    def chat(*pairs):
        return timeline(
            *([prompt(text), tool_call("c", content=[output(answer)]), stop()] for text, answer in pairs)
        )

    found = diff(chat("a1", "b1", "c1", "d1"), chat("a1", "c2", "d1", "e1"))
    assert [(each.kind, each.a, each.b, each.prompt) for each in found] == [
        ("only-a", 2, None, "b"),
        ("changed", 3, 2, "c"),
        ("only-b", None, 4, "e"),
    ]
    assert {"-tool output: 1", "+tool output: 2"} <= set(found[1].lines)
    assert (
        diff(timeline(prompt("q"), stop()), timeline(prompt("q"), stop("refusal")))[0].lines[-1]
        == "+ended: refusal"
    )
