"""The chat page in `examples/chat`, in a browser."""

import contextlib
import signal
import subprocess
import sys

from helpers import CHROMIUM, EXAMPLES, needs_chromium
from playwright.sync_api import expect, sync_playwright

from acp_timeline import export, read, replay

MARKUP = '<img src=x onerror="window.pwned=1">'
NOTE_EACH_TEXT = """window.seen = new Set();
new MutationObserver(() => seen.add(document.querySelector(".thought")?.textContent))
  .observe(document.querySelector("main"), { childList: true })"""


@contextlib.contextmanager
def server(journal, port=0, stop=signal.SIGINT):
    command = [sys.executable, EXAMPLES / "chat/server.py", "--port", str(port), "--journal", journal]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            yield child.stdout.readline().strip()
        finally:
            child.send_signal(stop)


def ask(page, words, turns):
    page.get_by_label("Prompt").fill(words)
    page.get_by_role("button").click()
    page.wait_for_function("n => timeline.sessions[0].turns[n]?.ended", arg=turns - 1)


@needs_chromium
def test_it_streams_survives_a_reload_and_a_restart_and_ends_equal_to_the_export(tmp_path):
    journal = tmp_path / "chat.jsonl"
    with sync_playwright() as playwright:
        # The page's policy forbids the `eval` with which the test looks at it.
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(bypass_csp=True)
        with server(journal, stop=signal.SIGKILL) as url:
            assert url.startswith("http://127.0.0.1:")
            page.goto(url)
            page.evaluate(NOTE_EACH_TEXT)
            ask(page, MARKUP, 1)
            assert page.evaluate("seen.size") > 3
            page.reload()
            expect(page.locator(".prompt")).to_have_text(MARKUP)
            ask(page, "Go on", 2)
            for headers in ({"Origin": "http://other.invalid"}, {"Host": "other.invalid"}):
                assert page.request.post(f"{url}prompt", headers=headers).status == 403
        with server(journal, url.rstrip("/").rpartition(":")[2]):
            page.wait_for_function("line => timeline.client.line > line", arg=1)
            ask(page, "Again", 3)
            expect(page.locator(".prompt")).to_have_text([MARKUP, "Go on", "Again"])
            assert page.evaluate("timeline") == export(replay(read(journal)))
        assert (page.evaluate("window.pwned"), page.locator("img").count()) == (None, 0)
