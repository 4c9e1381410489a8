"""The chat page in `examples/chat`, in a browser."""

import contextlib
import os
import signal
import socket
import subprocess
import sys

import pytest
from helpers import CHROMIUM, EXAMPLES, ROOT, needs_chromium
from playwright.sync_api import expect, sync_playwright

from acp_timeline import export, read, replay

MARKUP = '<img src=x onerror="window.pwned=1">'
SERVER = [sys.executable, EXAMPLES / "chat/server.py"]

expect.set_options(timeout=20_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        # The page's policy forbids the `eval` with which the test looks at it.
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(bypass_csp=True, viewport={"width": 600, "height": 300})


@contextlib.contextmanager
def server(journal, *agent, url="", stop=signal.SIGINT):
    port = url.rstrip("/").rpartition(":")[2] or "0"
    with subprocess.Popen(
        [*SERVER, "--port", port, "--journal", journal, "--", *agent],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            yield child.stdout.readline().strip()
        finally:
            child.send_signal(stop)


def ask(page, words):
    page.get_by_label("Prompt").fill(words)
    press(page, "Send")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def finish(page, turns):
    """Take whatever answer is offered, until that many turns have ended."""
    done = f"document.querySelectorAll('article')[{turns - 1}]?.turn.ended"
    while (
        page.wait_for_function(
            f"{done} ? 'done' : !!document.querySelector('.permission button')"
        ).json_value()
        != "done"
    ):
        page.evaluate("document.querySelector('.permission button')?.click()")
        page.wait_for_timeout(50)


def shown(page):
    return page.evaluate("import('./chat.js').then((chat) => chat.timeline)")


@needs_chromium
def test_with_play_it_tells_no_lie_never_runs_out_and_ends_equal_to_the_export(page, tmp_path):
    with server(journal := tmp_path / "chat.jsonl") as url:
        assert url.startswith("http://127.0.0.1:")
        page.goto(url)
        ask(page, "  ")
        expect(page.get_by_role("alert")).to_have_text("Write something first.")
        for number, words in enumerate([MARKUP, "Go on"], 1):
            ask(page, words)
            finish(page, number)
        ask(page, "Delete it")
        expect(page.locator(".permission button")).to_have_text(["Reject"])
        page.evaluate("scrollTo(0, 0)")
        finish(page, 3)
        assert page.evaluate("scrollY") == 0
        for number in (4, 5):
            ask(page, "More")
            finish(page, number)
        first, *_, fifth = page.locator("article").all()
        assert (
            fifth.locator(".message").all_inner_texts() == first.locator(".message").all_inner_texts() != []
        )
        expect(page.locator(".prompt")).to_have_text([MARKUP, "Go on", "Delete it", "More", "More"])
        assert shown(page) == export(replay(read(journal))) | {"projections": {"bookmarks": []}}
        assert (page.evaluate("window.pwned"), page.locator("img").count()) == (None, 0)
        for headers in ({"Origin": "http://other.invalid"}, {"Host": "other.invalid"}):
            assert page.request.post(f"{url}act", headers=headers).status == 403


@needs_chromium
def test_a_refusal_a_cancel_and_a_bookmark_outlast_a_killed_agent_and_a_killed_server(page, tmp_path):
    journal, agent = tmp_path / "chat.jsonl", [sys.executable, ROOT / "tests/live/sdk_agent.py", tmp_path]
    answers = page.locator(".permission")
    with server(journal, *agent, stop=signal.SIGKILL) as url:
        page.goto(url)
        ask(page, "wipe")
        press(page, "Refuse")
        press(page, "Bookmark")
        ask(page, "wait")
        expect(answers.nth(1)).to_contain_text("Allow")
        press(page, "Stop")
        ask(page, "crash")
        expect(answers.nth(2)).to_contain_text("Allow")
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        expect(page.locator(".ending")).to_have_text(
            ["Stopped.", "The agent was lost before it had finished."]
        )
        ask(page, "again")
        press(page, "Allow")
        finish(page, 4)
    expect(page.get_by_role("alert")).to_contain_text("connection to the server is lost")
    ask(page, "later")
    with server(journal, *agent, url=url):
        expect(page.get_by_role("alert")).to_be_empty()
        expect(page.get_by_label("Prompt")).to_have_value("later")
        press(page, "Send")
        press(page, "Allow")
        finish(page, 5)
        expect(answers).to_contain_text(["rejected", "cancelled", "unanswered", "allowed", "allowed"])
        expect(page.locator(".tool").first).to_have_text("wipe (failed)")
        expect(page.locator(".mark")).to_have_text(["★", "☆", "☆", "☆", "☆"])
        assert shown(page)["sessions"][0]["generation"] == 2


@pytest.mark.parametrize("agent", [[], ["no-such-agent"], [sys.executable, "-c", "pass"]])
def test_what_keeps_it_from_starting_gets_one_line(tmp_path, agent):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = 0 if agent else taken.getsockname()[1]
        command = [*SERVER, "--port", str(port), "--journal", tmp_path / "chat.jsonl", "--", *agent]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
