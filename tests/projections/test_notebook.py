"""A state, a session and a turn in a notebook."""

import html
import subprocess
import sys

import pytest
from helpers import CHROMIUM, EXAMPLES, IMAGE, needs_chromium, output
from hostile import MARKUP, everywhere
from hypothesis import given, settings
from playwright.sync_api import expect, sync_playwright

from acp_timeline import State, read, replay
from acp_timeline.testing.strategies import damaged_conversations
from acp_timeline.testing.wire import prompt, say, stop, timeline, tool_call, update

BIG = "word " * 200_000


def parts_of(state):
    return [state, *state.sessions, *(turn for session in state.sessions for turn in session.turns)]


def drawn(part):
    return html.unescape(part._repr_html_())


def test_each_prints_short():
    state = timeline(update("session_info_update", title="Greeting"), prompt("Hi"), say(BIG), stop())
    assert list(map(repr, parts_of(state))) == [
        "<State sessions=[<Session 's1' title='Greeting' turns=1>]>",
        "<Session 's1' title='Greeting' turns=1>",
        "<Turn 'g0-t0' prompt='Hi' items=1 stop_reason='end_turn'>",
    ]
    crowd = timeline(everywhere(MARKUP * 50), [say("a", session=f"s{n}") for n in range(500)])
    assert all(len(text) < 1000 and text.isprintable() for text in map(repr, parts_of(crowd)))


@pytest.mark.parametrize("source", ["acp_timeline", "acp_timeline.reducer"])
def test_the_views_are_loaded_by_the_first_drawing(source):
    code = f"""import sys; from {source} import State
print("jinja2" in sys.modules, "holds no turns" in State()._repr_html_())"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "True"]


def test_a_small_state_is_drawn_whole_and_a_turn_alone():
    state = replay(read(EXAMPLES / "opencode.jsonl"))
    assert drawn(state).count("<article") == 4 and "Left out" not in drawn(state)
    turn = drawn(state.sessions[0].turns[1])
    assert "greet.py" in turn and "Delete scratch" not in turn and "Turn 1" not in turn


def test_only_a_state_has_the_work_of_subagents():
    state = timeline(prompt("q"), update("subagent_update", sessionId="kid"), say("its work", session="kid"))
    assert "its work" in drawn(state) and "its work" in drawn(state.session("kid"))
    assert "Left out: the work of subagents" in drawn(state.session("s1"))


HUGE = {
    "turns": (lambda: [each for n in range(500) for each in (prompt("q", id=n), stop(id=n))], "480 turns"),
    "sessions": (lambda: [say("a", session=f"s{n}") for n in range(2, 501)], "480 turns"),
    "calls": (lambda: [tool_call(f"c{n}", content=[output("a" * 900)]) for n in range(1000)], "items"),
    "notices": (
        lambda: [update("notice", severity="info", title=f"{n} " * 99) for n in range(3000)],
        "items",
    ),
    "texts": (lambda: [prompt(BIG), say(BIG), tool_call("c", BIG, rawInput={"data": BIG})], "long texts"),
    "an image": (lambda: [prompt("q", IMAGE | {"data": "aGkh" * 500_000})], "1 item"),
    "a diff": (lambda: [tool_call("c", content=[{"type": "diff", "path": "/a", "newText": BIG}])], "1 item"),
}


@pytest.mark.parametrize(("messages", "missing"), HUGE.values(), ids=HUGE)
def test_a_huge_state_draws_its_newest_part_and_says_what_is_left_out(messages, missing):
    page = timeline(messages(), say("the last word", "m"))._repr_html_()
    frame, _, caption = page.partition("</iframe>")
    assert len(page) < 600_000 and "the last word" in frame and missing in caption


@settings(max_examples=25)
@given(damaged_conversations(any_order=True))
def test_any_traffic_can_be_drawn(messages):
    assert all(part._repr_html_().encode() for part in parts_of(timeline(*([each] for each in messages))))


@needs_chromium
def test_drawings_leave_the_notebook_and_each_other_alone(tmp_path):
    hostile, plain = timeline(everywhere(MARKUP)), replay(read(EXAMPLES / "opencode.jsonl"))
    cells = [part._repr_html_() for part in (plain, plain, State(), *parts_of(hostile))]
    (tmp_path / "notebook.html").write_text("<!doctype html><h1>Mine</h1>", encoding="utf-8")
    look = "[...document.querySelectorAll('body, h1')].map(each => getComputedStyle(each).font)"
    with sync_playwright() as playwright:
        page, asked = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.goto((tmp_path / "notebook.html").as_uri())
        page.on("request", lambda request: asked.append(request.url))
        before = page.evaluate(look)
        page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", "".join(cells))
        first, second, _, third = (page.frame_locator(f"iframe >> nth={n}") for n in range(4))
        second.get_by_role("link", name="Delete scratch.txt.").click()
        expect(second.locator("article:target .prompt")).to_have_text("Delete scratch.txt.")
        expect(second.locator("article:target .prompt")).to_have_css("border-radius", "8px")
        expect(first.locator("article:target")).to_have_count(0)
        expect(third.locator(".prompt").first).to_contain_text("<script>window.ran = 1</script>")
        assert page.evaluate(look) == before and page.locator("[id], style, script, img").count() == 0
        assert asked == []
