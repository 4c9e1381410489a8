"""The page in Chromium: wide and on a phone, light and dark."""

import re

import pytest
from helpers import CHROMIUM, needs_chromium, output
from playwright.sync_api import expect, sync_playwright

from acp_timeline import Decoder, export, replay
from acp_timeline.projections.views import to_html
from acp_timeline.testing import wire
from acp_timeline.testing.wire import prompt, say, stop, timeline, tool_call, tool_update

pytestmark = needs_chromium
CHILD = {"_meta": {"claudeCode": {"parentToolUseId": "task"}}}
# Eight pixels square and transparent, with a black and a white diagonal.
CLEAR = (
    "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAQAAABuBnYAAAAAKUlEQVR42mNg+M+ABP6Def9RuXCh/2hq"
    "Ubgg2f8YRsGFkBT/xzCK4T8AVoYX6ZTZpPoAAAAASUVORK5CYII="
)
PROSE = """# The `main` function
| left | right |
|:--|--:|
| a | 1 |

> Quoted, with a [link](https://example.com).

```python
@cached
def f(x: int = 12):  # Why
    return f"{x}\\n" if x is not None else print(ValueError)
```
"""
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    f()\nValueError: no'
# The lowest contrast of any text against what lies behind it.
CONTRAST = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(each => each / 255)
    .map(each => each <= 0.04045 ? each / 12.92 : ((each + 0.055) / 1.055) ** 2.4)
    .reduce((sum, each, n) => sum + each * [0.2126, 0.7152, 0.0722][n], 0.05);
  const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("body *")]
    .filter(each => [...each.childNodes].some(node => node.nodeType === 3 && node.data.trim()))
    .map(each => light(getComputedStyle(each).color) / light(behind(each)))
    .map(ratio => Math.max(ratio, 1 / ratio)));
}"""
# As a reader does, so that each turn on the way is drawn.
READ_UP_TO = """async last => {
  for (let n = 1; n <= last; n++) {
    document.getElementById(`turn-1-${n}`).scrollIntoView();
    await new Promise(requestAnimationFrame);
  }
}"""


def sample():
    edit = {
        "type": "diff",
        "path": "/w/a.py",
        "oldText": "same\n" * 9 + "was\n",
        "newText": "same\n" * 9 + "is\n",
    }
    options = [{"optionId": "n", "name": "No", "kind": "reject_once"}]
    asked = {"toolCallId": "r", "title": "Edit b.py", "content": [edit | {"path": "/w/b.py"}]}
    messages = [
        prompt("Mend it", {"type": "resource", "resource": {"uri": "file:///w/n.txt", "text": "notes"}}),
        wire.think("Let me see"),
        say(PROSE),
        say({"type": "image", "data": CLEAR, "mimeType": "image/png"}),
        tool_call(
            "t", "Run the whole test suite " * 12 + "to its end", kind="execute", rawInput={"n": [1, True]}
        ),
        tool_update("t", status="failed", content=[output(f"{TRACEBACK}\n```python\nimport a\n```")]),
        tool_call("task", "Delegate"),
        tool_call("e", "Edit a.py", kind="edit", content=[edit], locations=[{"path": "/w/a.py"}], **CHILD),
        tool_update("e", status="completed"),
        tool_call("f", "Check", status="failed", **CHILD),
        tool_update("task", status="completed"),
        wire.request("session/request_permission", 5, sessionId="s1", toolCall=asked, options=options),
        wire.result(5, outcome={"outcome": "selected", "optionId": "n"}),
        wire.cancel(),
        stop("cancelled"),
    ]
    decoder = Decoder()
    events = [event for n, each in enumerate(messages) for event in decoder.feed(each, time=1000.0 + n)]
    return to_html(export(replay(events)))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(params=[(width, theme) for width in (1200, 390) for theme in ("light", "dark")], ids=str)
def open_page(request, browser, tmp_path):
    width, theme = request.param
    page = browser.new_page(viewport={"width": width, "height": 700}, color_scheme=theme)

    def open_page(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_page
    page.close()


def style(locator, name):
    return locator.first.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def test_all_of_it_can_be_read(open_page):
    page = open_page(sample())
    title = page.locator(".tool", has=page.locator(".bar")).first.locator(".title")
    assert title.bounding_box()["width"] > 250 and title.bounding_box()["height"] < 50
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert title.evaluate("element => element.scrollHeight <= element.clientHeight + 1")
    assert page.evaluate(CONTRAST) >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [style(page.locator(f"td >> nth={n}"), "textAlign") for n in (0, 1)] == ["left", "right"]
    assert style(page.locator(".prose h3 code"), "fontSize") == style(page.locator(".prose h3"), "fontSize")
    assert "rgb(180, 180, 180)" in style(page.locator("main img"), "backgroundImage")
    assert page.locator(".tool").first.locator("pre").all_inner_texts()[:2] == [TRACEBACK, "import a\n"]


def test_links_lead_to_a_folded_diff_and_to_the_turn(open_page):
    for place in ("header", "article"):
        page = open_page(sample() + f"<!-- {place} -->")
        expect(page.locator(".children .gi")).to_be_hidden()
        expect(page.locator(".tally.bad")).to_have_text("↳ 2 tool calls (1 failed)")
        page.locator(f"{place} .changes a").click()
        expect(page.locator(".children .gi")).to_be_in_viewport()
    page.locator("h2 a").click()
    assert page.url.endswith("#turn-1-1")
    assert page.locator("nav li small").all_inner_texts() == ["failed", "refused", "cancelled"]


def test_the_outline_is_usable_at_300_turns(open_page):
    turns = [
        (prompt(f"question {n}", id=n), stop("cancelled" if n == 253 else "end_turn", id=n))
        for n in range(1, 301)
    ]
    page = open_page(to_html(export(timeline(*map(list, turns)))))
    page.get_by_role("link", name="251–300").click()
    marked = page.locator("nav li", has_text="cancelled")
    expect(marked).to_be_in_viewport()
    marked.click()
    expect(page.locator("article:target .prompt")).to_have_text("question 253")
    expect(page.locator("article:target")).to_be_in_viewport()
    if page.viewport_size["width"] < 900:
        page.locator("article:target .back a").click()
    expect(marked).to_be_in_viewport()


def page_of(*messages):
    return to_html(export(timeline(*messages)))


def test_a_long_input_or_output_wraps_and_keeps_its_lines(open_page):
    report = "word " * 3000 + "\nsecond line\n" + "x" * 3000
    page = open_page(page_of(tool_call("c", rawInput={"report": report}, rawOutput={"items": [report]})))
    page.locator(".tool > summary").click()
    assert page.locator("pre").count() == 2
    for box in page.locator("pre").all():
        assert box.evaluate("element => element.scrollWidth <= element.clientWidth")
        assert "second line" in map(str.strip, box.inner_text().split("\n"))


def test_the_outline_leads_past_a_long_prompt_to_a_subagent_and_to_the_reason_for_a_failure(open_page):
    raw = {**{f"field{n}": n for n in range(40)}, "stderr": "no such file"}
    page = open_page(
        page_of(
            prompt("pasted text\n" * 500 + "the question"),
            say("filler\n\n" * 60),
            tool_call("task", "Explore"),
            *(tool_call(f"c{n}", status="completed", **CHILD) for n in range(30)),
            tool_call("f", "Check", status="failed", rawInput=raw | {"stderr": ""}, rawOutput=raw, **CHILD),
        )
    )
    assert page.locator(".prompt").bounding_box()["height"] < 320
    expect(page.locator("nav li small")).to_have_text(["failed", "unfinished"])
    page.locator("nav").get_by_role("link", name="Explore").click()
    expect(page.locator(".title", has_text="Explore")).to_be_in_viewport()
    page.locator("nav").get_by_role("link", name="Check").click()
    expect(page.locator(".title", has_text="Check")).to_be_in_viewport()
    expect(page.get_by_text("no such file", exact=True)).to_be_in_viewport()
    page.get_by_text("491 more lines").click()
    expect(page.get_by_text("the question")).to_be_visible()


@pytest.mark.parametrize("kind", ["read", "execute"])
def test_a_folded_title_shows_the_name_of_its_file(open_page, kind):
    cwd, inner = "/srv/" + "projects/" * 12 + "demo", "packages/" * 12 + "wanted.py"
    page = open_page(page_of(wire.new_session(cwd=cwd), tool_call("c", f"Read '{cwd}/{inner}'", kind=kind)))
    title = page.locator(".tool .title")
    assert title.inner_text() == "Read '…/packages/packages/wanted.py'"
    assert title.evaluate("element => element.scrollHeight <= element.clientHeight + 1")
    title.click()
    assert title.inner_text() == (f"Read '{inner}'" if kind == "read" else f"Read '{cwd}/{inner}'")


def test_a_reload_stays_at_its_turn(browser, tmp_path):
    turns = [[prompt(f"question {n}", id=n), say("words\n\n" * 14), stop(id=n)] for n in range(1, 301)]
    (tmp_path / "page.html").write_text(page_of(*turns), encoding="utf-8")
    page = browser.new_page(viewport={"width": 1200, "height": 700})
    page.goto((tmp_path / "page.html").as_uri())
    page.evaluate(READ_UP_TO, 61)
    page.reload()
    expect(page.locator("#turn-1-61 .prompt")).to_be_in_viewport()
    page.close()


def long_page(turns, failures=()):
    def turn(n):
        call = tool_call(
            f"c{n}", status="failed" if n in failures else "completed", content=[output("a\n" * 8)]
        )
        return [prompt(f"question {n}", id=n), call, stop(id=n)]

    return page_of(*map(turn, range(1, turns + 1)))


@pytest.fixture(scope="module")
def six_hundred_turns(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "page.html"
    path.write_text(long_page(600, failures=(77, 420)), encoding="utf-8")
    return path.as_uri()


@pytest.mark.parametrize("width", [1200, 390])
def test_a_reload_stays_at_the_linked_turn_though_it_closes_the_calls(browser, six_hundred_turns, width):
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.goto(six_hundred_turns)
    for place in range(6):
        page.locator(".tool > summary").nth(place).click()
    page.locator("nav a[href='#turn-1-203']").click()
    page.reload()
    page.wait_for_function(
        "() => Math.abs(document.getElementById('turn-1-203').getBoundingClientRect().top) < 5"
    )
    page.close()


@pytest.mark.parametrize("width", [1200, 390])
def test_every_range_link_is_visible_and_those_with_failures_are_marked(browser, six_hundred_turns, width):
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.goto(six_hundred_turns)
    links = page.locator(".ranges a")
    expect(links).to_have_count(12)
    for link in links.all():
        expect(link).to_be_in_viewport(ratio=0.99)
    assert page.locator(".ranges .bad").all_inner_texts() == ["51–100 ✗", "401–450 ✗"]
    links.nth(8).click()
    ranges, first = page.locator(".ranges").bounding_box(), page.locator("#outline-1-9").bounding_box()
    assert ranges["y"] + ranges["height"] <= first["y"] < 200
    page.close()


def test_a_very_long_conversation_has_no_more_range_links():
    links = re.findall(r'<a href="#outline-1-(\d+)">(\d+–\d+)', long_page(620))
    assert (len(links), links[1], links[-1]) == (7, ("3", "101–200"), ("13", "601–620"))


def test_an_embedded_file_is_one_entry_and_downloads_under_its_name(browser):
    resource = {"uri": "file:///w/report.pdf", "mimeType": "application/pdf", "blob": "aGk="}
    page = browser.new_page()
    page.set_content(page_of(prompt("q"), say({"type": "resource", "resource": resource}), stop()))
    expect(page.locator(".chip, .file")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="report.pdf").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("report.pdf", b"hi")
    page.close()
