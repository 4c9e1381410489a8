import re

import pytest
from helpers import CHROMIUM, EXAMPLES, needs_chromium
from hostile import MARKUP, everywhere
from playwright.sync_api import expect, sync_playwright

from acp_timeline import export, read, replay
from acp_timeline.projections.views import to_html
from acp_timeline.testing.wire import prompt, stop, timeline

pytestmark = needs_chromium


@pytest.fixture
def open_page(tmp_path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(
            viewport={"width": 375, "height": 500}
        )
        asked, logged = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: logged.append(message.text))
        page.route(re.compile("^http"), lambda route: route.abort())

        def open_page(html):
            (tmp_path / "page.html").write_text(html, encoding="utf-8")
            page.goto((tmp_path / "page.html").as_uri())
            return page, asked, logged

        yield open_page


def test_a_real_recording_by_keyboard_at_phone_width(open_page):
    page, _, logged = open_page(to_html(export(replay(read(EXAMPLES / "opencode.jsonl")))))
    tool = page.locator("details.tool").first
    expect(tool.get_by_text("def greet(name)").first).to_be_hidden()
    tool.locator("summary").first.press("Enter")
    expect(tool.get_by_text("def greet(name)").first).to_be_visible()
    expect(page.locator("#turn-1-3")).not_to_be_in_viewport()
    page.get_by_role("link", name="Delete scratch.txt.").press("Enter")
    expect(page.locator("#turn-1-3")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert logged == []


@pytest.mark.parametrize("with_policy", [True, False])
def test_markup_runs_nothing_and_loads_nothing(open_page, with_policy):
    html = to_html(export(timeline(everywhere(MARKUP))))
    assert "default-src 'none'" in html
    page, asked, logged = open_page(
        html if with_policy else html.replace("Content-Security-Policy", "ignored")
    )
    for summary in page.locator("summary").all():
        summary.click()
    assert page.evaluate("window.ran") is None
    assert page.locator("script, main img, main link, a[href^=javascript]").count() == 0
    assert ([url for url in asked if not url.endswith("page.html")], logged) == ([], [])
    assert "<script>window.ran = 1</script>" in page.locator(".prose").first.inner_text()


def test_the_outline_of_a_long_conversation_leads_to_each_turn(open_page):
    messages = [each for n in range(1, 121) for each in (prompt(f"question {n}", id=n), stop(id=n))]
    page, _, _ = open_page(to_html(export(timeline(messages))))
    for n in (101, 50, 51, 120):
        page.get_by_role("link", name=f"question {n}", exact=True).press("Enter")
        expect(page.locator("article:target .prompt")).to_have_text(f"question {n}")
        expect(page.locator("article:target")).to_be_in_viewport()
