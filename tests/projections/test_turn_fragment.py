"""One turn as a fragment of HTML, for an application's own page."""

import re

import pytest
from helpers import CHROMIUM, EXAMPLES, needs_chromium, output
from hostile import MARKUP, everywhere
from hypothesis import given, settings
from playwright.sync_api import expect, sync_playwright

from acp_timeline import State, export, read, reduce, replay
from acp_timeline.projections.views import changed_turns, stylesheet, to_html, turn_html, updates
from acp_timeline.testing import wire
from acp_timeline.testing.strategies import event_lists
from acp_timeline.testing.wire import prompt, say, stop, think, timeline, tool_call, tool_update, update

EDIT = {"type": "diff", "path": "/w/a.py", "oldText": "was\n", "newText": "becomes\n"}


def first_turn(*messages):
    return turn_html(timeline(*messages), "s1", "g0-t0")


def asks(**call):
    return wire.request("session/request_permission", "r1", sessionId="s1", toolCall=call, options=[])


def test_a_fragment_holds_what_the_page_draws_for_its_turn():
    state = replay(read(EXAMPLES / "opencode.jsonl"))
    page, session = to_html(export(state)), state.sessions[0]
    for turn in session.turns:
        fragment = turn_html(state, session.id, turn.id)
        assert fragment[fragment.index('<div class="prompt">') :].strip() in page


def test_a_fragment_has_its_own_subagents_and_no_other_turn():
    kid = update("subagent_update", sessionId="kid", title="Helper")
    first = [prompt("one"), kid, say("its work", session="kid"), stop()]
    fragment = first_turn(first, prompt("two", id=2), say("later"))
    assert "Helper" in fragment and "its work" in fragment and "later" not in fragment


def test_no_other_turn_is_built(monkeypatch):
    state = timeline(*([prompt("q", id=n), say("a"), stop(id=n)] for n in range(1, 50)))
    built, build = [], updates.turn_data
    monkeypatch.setattr(updates, "turn_data", lambda *given: built.append(given[1].id) or build(*given))
    turn_html(state, "s1", "g0-t30")
    assert built == ["g0-t30"]


def test_a_turn_that_is_not_there_is_named():
    with pytest.raises(KeyError, match="no turn 'g0-t9' in session 's1'"):
        turn_html(timeline(prompt("q")), "s1", "g0-t9")


def test_every_fold_keeps_its_id_while_the_turn_grows():
    messages = [
        prompt("line\n" * 40),
        think("hm"),
        tool_call("a", content=[output("so far")], rawOutput={"n": 1}),
        tool_call("b"),
        tool_update("a", status="failed", rawInput={"path": "x"}),
        stop(),
    ]
    earlier = set()
    for end in range(1, len(messages) + 1):
        fragment = first_turn(*messages[:end])
        ids = re.findall(r'<details[^>]* id="([^"]+)"', fragment)
        assert len(set(ids)) == fragment.count("<details") and earlier <= set(ids)
        earlier = set(ids)
    assert len(earlier) == 5


@pytest.mark.parametrize(
    ("messages", "due"),
    [
        ([tool_call("c", "Edit"), asks(toolCallId="c", content=[EDIT])], "+becomes"),
        ([tool_call("c", "Edit", content=[EDIT]), asks(toolCallId="c")], "+becomes"),
        (
            [tool_call("c", "Tidy", kind="execute", rawInput={"command": "rm a"}), asks(toolCallId="c")],
            "rm a",
        ),
        ([tool_call("c", "Fetch", rawInput={"url": "somewhere"}), asks(toolCallId="c")], "url: somewhere"),
    ],
)
def test_a_waiting_permission_shows_what_it_would_allow(messages, due):
    question = first_turn(prompt("q"), *messages).partition('data-request="&#34;r1&#34;"')[2]
    assert "waiting for an answer" in question and due in question and "<details" not in question


@settings(max_examples=20)
@given(event_lists(quirks=True))
def test_drawing_only_the_changed_turns_keeps_every_turn_up_to_date(events):
    state, drawn = State(), {}
    for event in events:
        old, state = state, reduce(state, event)
        drawn |= {ids: turn_html(state, *ids) for ids in changed_turns(old, state)}
    for session in state.sessions:
        for turn in () if session.parent_id else session.turns:
            assert drawn[session.id, turn.id] == turn_html(state, session.id, turn.id)


@needs_chromium
def test_a_fragment_runs_nothing_and_its_style_leaves_the_rest_of_the_page_alone():
    state = timeline(everywhere(MARKUP))
    fragments = "".join(turn_html(state, *ids) for ids in changed_turns(State(), state))
    look = """[...document.querySelectorAll('html, body, #own, #own *')]
        .map(getComputedStyle).map(style => [...style].map(name => style.getPropertyValue(name)))"""
    own = '<div id="own"><a href="#">a</a><pre>b</pre><details class="note">c</details></div>'
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_content(f"<!doctype html>{own}<main hidden>{fragments}</main>")
        before = page.evaluate(look)
        page.add_style_tag(content=stylesheet())
        assert page.evaluate(look) == before
        expect(page.locator(".prompt").first).to_have_css("background-color", "rgb(234, 242, 253)")
        expect(page.locator(".prompt").first).to_contain_text("<script>window.ran = 1</script>")
        assert page.evaluate("window.ran") is None and page.locator("script, img").count() == 0
