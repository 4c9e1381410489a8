"""The chat page in `examples/chat`, in a browser."""

import contextlib
import os
import resource
import signal
import socket
import subprocess
import sys
import time

import pytest
from helpers import CHROMIUM, EXAMPLES, ROOT, as_lines, needs_chromium, permission, read_lines
from playwright.sync_api import expect, sync_playwright

from acp_timeline import export, read, replay
from acp_timeline.live import Store
from acp_timeline.testing.wire import say, stop, tool_call, tool_update, update

MARKUP = '<img src=x onerror="window.pwned=1">'
SERVER = [sys.executable, EXAMPLES / "chat/server.py"]
LONG = "\n\n".join(f"Paragraph {number}" for number in range(60))
DIFF = {"type": "diff", "path": "/w/greet.py", "oldText": "print('hi')\n", "newText": "print('hello')\n"}

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    errors = []
    # The page's policy forbids the `eval` with which the test looks at it.
    with browser.new_page(bypass_csp=True, viewport={"width": 600, "height": 500}) as page:
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


@contextlib.contextmanager
def server(folder, *agent, url="", stop=signal.SIGINT):
    command = [*SERVER, "--port", url.rstrip("/").rpartition(":")[2] or "0", "--", *agent]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=folder
    ) as child:
        try:
            child.url, _, child.notice = child.stdout.readline().strip().partition(" ")
            yield child
        finally:
            child.send_signal(stop)
            child.wait(20)


class Scripted:
    """The server with `scripted_agent.py`."""

    def __init__(self, folder, process):
        self.folder, self.process, self.journal = folder, process, folder / "chat.jsonl"

    def wake(self):
        (self.folder / "ready").touch()

    def send(self, *messages):
        with (self.folder / "say").open("a") as file:
            file.write(as_lines(*messages))

    def received(self):
        return [line["msg"] for line in read_lines(self.journal) if line["dir"] == "client"]

    def end_turn(self, reason="end_turn"):
        *_, last = (each for each in self.received() if each.get("method") == "session/prompt")
        self.send(stop(reason, id=last["id"]))


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "say").touch()
    with server(tmp_path, sys.executable, ROOT / "tests/live/scripted_agent.py", tmp_path) as process:
        yield Scripted(tmp_path, process)


@pytest.fixture
def working(agent, page):
    """The agent, with a turn under way."""
    agent.wake()
    page.goto(agent.process.url)
    ask(page, "go")
    expect(page.get_by_role("status")).to_have_text("Working…")
    return agent


def ask(page, words):
    page.get_by_label("Prompt").fill(words)
    press(page, "Send")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def finish(page, turns):
    """Take whatever answer is offered, until that many turns have ended."""
    while len(page.locator("article:not(:has(.unfinished))").all()) < turns:
        page.evaluate("document.querySelector('.question button')?.click()")
        page.wait_for_timeout(100)


def shown(page):
    return page.evaluate("import('./chat.js').then((chat) => chat.timeline)")


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


@needs_chromium
def test_with_no_agent_it_says_that_a_recording_plays_and_keeps_a_journal_of_its_own(page, tmp_path):
    with server(tmp_path) as process:
        page.goto(url := process.url)
        expect(page.get_by_role("note")).to_have_text(process.notice)
        assert "A recording plays" in process.notice and "-- opencode acp" in process.notice
        for number, words in enumerate([MARKUP, "Go on"], 1):
            ask(page, words)
            finish(page, number)
        ask(page, "Delete it")
        expect(page.locator(".question button")).to_have_text(["Reject"])
        for number in (3, 4):
            finish(page, number)
            ask(page, "More")
        finish(page, 5)
        first, *_, fifth = page.locator("article").all()
        assert fifth.locator(".prose").all_inner_texts() == first.locator(".prose").all_inner_texts() != []
        expect(page.locator(".prompt")).to_have_text([MARKUP, "Go on", "Delete it", "More", "More"])
        own_state = {"projections": {"bookmarks": [], "notice": process.notice}}
        assert shown(page) == export(replay(read(tmp_path / "chat-demo.jsonl"))) | own_state
        assert (page.evaluate("window.pwned"), page.locator("img").count()) == (None, 0)
        for headers in ({"Origin": "http://other.invalid"}, {"Host": "other.invalid"}):
            assert page.request.post(f"{url}act", headers=headers).status == 403
    assert not (tmp_path / "chat.jsonl").exists()


@needs_chromium
def test_a_refusal_a_cancel_and_a_bookmark_outlast_a_killed_agent_and_a_killed_server(page, tmp_path):
    agent, turns = [sys.executable, ROOT / "tests/live/sdk_agent.py", tmp_path], page.locator("article")
    with server(tmp_path, *agent, stop=signal.SIGKILL) as process:
        page.goto(process.url)
        ask(page, "wipe")
        press(page, "Refuse")
        press(page, "Bookmark")
        ask(page, "wait")
        expect(turns.nth(1)).to_contain_text("Allow")
        press(page, "Stop")
        ask(page, "crash")
        expect(turns.nth(2)).to_contain_text("Allow")
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        ask(page, "again")
        expect(turns.nth(3)).to_contain_text("Allow")
    expect(page.get_by_role("alert")).to_contain_text("connection to the server is lost")
    page.get_by_label("Prompt").fill("later")
    with server(tmp_path, *agent, url=process.url):
        expect(page.get_by_role("alert")).to_be_empty()
        press(page, "Send")
        press(page, "Allow")
        finish(page, 5)
        expect(page.locator(".bookmark")).to_have_text(["★", "☆", "☆", "☆", "☆"])
        (session,) = shown(page)["sessions"]
        verdicts = [turn["items"][-1]["verdict"] for turn in session["turns"]]
        assert verdicts == ["rejected", "cancelled", "unanswered", "unanswered", "allowed"]
        drawn = turns.all_inner_texts()
        page.reload()
        expect(turns).to_have_count(5)
        assert turns.all_inner_texts() == drawn


@pytest.mark.parametrize("agent", [[], ["no-such-agent"], [sys.executable, "-c", "pass"]])
def test_a_failure_to_start_is_one_line(tmp_path, agent):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = 0 if agent else taken.getsockname()[1]
        command = [*SERVER, "--port", str(port), "--", *agent]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr


@pytest.mark.parametrize(("number", "is_up"), [(signal.SIGINT, True), (signal.SIGHUP, False)])
def test_one_signal_ends_the_server_and_an_agent_that_ignores_sigterm(agent, number, is_up):
    pids = agent.folder / "pids"
    until(lambda: pids.exists() and pids.read_text())
    if is_up:
        agent.wake()
        until(lambda: "s1" in agent.journal.read_text())
    agent.process.send_signal(number)
    assert (agent.process.communicate(timeout=20)[1], agent.process.returncode) == ("", 0)
    until(lambda: not any(map(is_running, pids.read_text().split())))
    Store.open(agent.journal).close()


@needs_chromium
def test_a_prompt_before_the_agent_is_up_shows_that_it_starts_and_keeps_newly_typed_text(agent, page):
    page.goto(agent.process.url)
    ask(page, "first")
    expect(page.get_by_role("status")).to_have_text("Starting…")
    page.get_by_label("Prompt").press_sequentially("second")
    page.keyboard.press("Enter")
    agent.wake()
    expect(page.get_by_role("status")).to_have_text("Working…")
    expect(page.locator(".prompt")).to_have_text(["first"])
    expect(page.get_by_label("Prompt")).to_have_value("second")


@needs_chromium
def test_sending_moves_the_view_to_the_prompt_and_an_update_leaves_a_reader_alone(working, page):
    working.send(say(LONG))
    expect(page.get_by_text("Paragraph 59")).to_be_in_viewport()
    page.evaluate("scrollTo(0, 0)")
    working.send(say("\n\nDone"))
    working.end_turn()
    expect(page.get_by_role("status")).to_be_empty()
    assert page.evaluate("scrollY") == 0
    ask(page, "edit it")
    expect(page.get_by_text("edit it")).to_be_in_viewport()
    working.send(permission(title="greet.py", kind="edit", content=[DIFF]))
    expect(allow := page.get_by_role("button", name="Allow")).to_be_in_viewport()
    box = allow.bounding_box()
    assert box["y"] + box["height"] <= page.locator("form").bounding_box()["y"]
    expect(page.locator(".question pre")).to_contain_text("+print('hello')", use_inner_text=True)


@needs_chromium
def test_four_lines_of_code_stay_four_lines(agent, page):
    agent.wake()
    page.goto(agent.process.url)
    page.keyboard.insert_text(code := "def f():\n    if x:\n        return 1")
    page.keyboard.press("Shift+Enter")
    page.keyboard.insert_text("f()")
    page.keyboard.press("Enter")
    expect(page.locator(".prompt")).to_be_visible()
    assert page.locator(".prompt").inner_text().strip() == f"{code}\nf()"
    assert agent.received()[-1]["params"]["prompt"][0]["text"] == f"{code}\nf()"


@needs_chromium
def test_a_turn_that_ends_early_gives_the_reason(working, page):
    for number, (reason, words) in enumerate([("refusal", "Refused"), ("max_tokens", "token")]):
        working.end_turn(reason)
        expect(page.locator("article").nth(number).locator("> p").last).to_contain_text(words)
        ask(page, "again")
        expect(page.locator("article")).to_have_count(number + 2)


@needs_chromium
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it limits another process's file size")
def test_a_journal_that_cannot_be_written_gives_the_reason_and_loses_no_typed_text(working, page):
    limits = (working.journal.stat().st_size, resource.RLIM_INFINITY)
    resource.prlimit(working.process.pid, resource.RLIMIT_FSIZE, limits)
    press(page, "Bookmark")
    expect(page.get_by_role("alert")).to_contain_text("File too large")
    working.send(say("lost"))
    expect(page.get_by_role("note")).to_contain_text("journal")
    ask(page, "again")
    expect(page.get_by_label("Prompt")).to_have_value("again")
    expect(page.get_by_role("alert")).to_contain_text("journal")
    expect(page.get_by_role("status")).to_be_empty()


@needs_chromium
def test_a_double_click_answers_one_question_and_leaves_no_warning(working, page):
    working.send(permission("first", "a", title="One"))
    allow = page.get_by_role("button", name="Allow")
    allow.click()
    working.send(permission("second", "b", title="Two"))
    page.locator(".question", has_text="Two").get_by_role("button").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    late = page.request.post(f"{working.process.url}act", data={"answer": "first", "option": "yes"})
    assert (late.ok, late.text()) == (True, "")
    assert [each["id"] for each in working.received() if "result" in each] == ["first"]
    allow.dblclick()
    expect(page.get_by_role("status")).to_have_text("Working…")
    expect(page.get_by_role("alert")).to_be_empty()


@needs_chromium
def test_an_update_keeps_an_open_fold_the_focus_and_a_click_in_progress(working, page):
    plan = [{"content": "Look around", "status": "pending", "priority": "high"}]
    working.send(update("plan", entries=plan), tool_call("a", title="Read", rawOutput="old output"))
    page.get_by_text("Read", exact=True).click()
    working.send(permission("r", "b", title="Two"), update("plan", entries=[]), say("**Bold** words"))
    working.send(tool_update("a", status="completed", rawOutput="new output"))
    expect(page.locator("strong")).to_have_text("Bold")
    expect(page.locator(".tool.completed[open] > summary")).to_be_focused()
    page.get_by_role("button", name="Allow").hover()
    page.mouse.down()
    working.send(say(f"\n\n{LONG}"))
    expect(page.get_by_text("Paragraph 59")).to_be_attached()
    page.mouse.up()
    expect(page.locator(".question")).to_have_count(0)
    page.get_by_role("button", name="Stop").focus()
    working.end_turn()
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()
    expect(page.get_by_role("button", name="Stop")).to_be_focused()
    expect(page.locator(".tool[open]")).to_have_count(1)


@needs_chromium
def test_a_subagents_question_is_unfolded(working, page):
    asking = permission(title="Delete it")
    asking["params"]["sessionId"] = "kid"
    working.send(update("subagent_update", sessionId="kid", state={"state": "running"}), asking)
    press(page, "Allow")
    expect(page.get_by_role("status")).to_have_text("Working…")
    assert working.received()[-1]["result"]["outcome"]["optionId"] == "yes"
