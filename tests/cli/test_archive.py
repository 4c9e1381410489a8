import html
import re
import shutil

import pytest
from dated import record, refused, resume, turn
from helpers import CHROMIUM, RECORDINGS, needs_chromium, needs_shared, run, save
from hostile import MARKUP
from playwright.sync_api import expect, sync_playwright

from acp_timeline import export
from acp_timeline.projections import redact
from acp_timeline.projections.views import to_html
from acp_timeline.projections.views.archive import conversations, index_page, row_of
from acp_timeline.testing.wire import error, load, new_session, prompt, say, timeline, update, user


@pytest.fixture
def folder(tmp_path):
    """Session s1 runs on Monday and Wednesday, and s2 on Tuesday. The files' names sort the other way."""
    folder = tmp_path / "recordings"
    filler = [turn(f"Step {n}", say("Done.\n\n" * 9), total=n / 10) for n in range(2, 9)]
    record(
        folder / "c.jsonl", new_session(cwd="/work/shop"), turn("Tidy up", say("heron"), total=0.1), *filler
    )
    failing = [prompt("Set DB_PASS=hunter2x9", session="s2"), error(1, "overloaded")]
    record(folder / "b.jsonl", new_session("s2", "/work/blog"), failing, day=1)
    record(folder / "a.jsonl", resume(), turn("Go on", *refused("rm -rf build"), say("walrus")), day=2)
    return folder


def archive(folder, *flags, **options):
    return run("replay", folder, "--format", "html", "-o", f"{folder.parent}/site/", *flags, **options)


def files_in(site):
    return {path.name: path.read_text(encoding="utf-8") for path in site.iterdir()}


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.partition("<body>")[2])).split())


def rows(data):
    return [row_of(each, "page.html") for _, each in conversations(data)]


def test_the_index_lists_conversations_by_day_and_each_page_holds_one(folder):
    assert archive(folder).returncode == 0
    files = files_in(folder.parent / "site")
    index = files.pop("index.html")
    assert re.fullmatch(
        "Conversations 2 conversations · 10 turns .* "
        "Wednesday, 2026-09-23 12:00 Tidy up /w.* · 9 turns · ≥ 0.8 USD 1 refused "
        "Tuesday, 2026-09-22 12:00 Set DB_PASS=hunter2x9 /work/blog · 1 turn 1 failed",
        words(index),
    )
    pages = [files[name] for name in dict.fromkeys(re.findall(r'href="([\w-]+\.html)', index))]
    found = [[word for word in ("heron", "walrus", "overloaded") if word in page] for page in pages]
    assert found == [["heron", "walrus"], ["overloaded"]]


def test_a_later_run_with_redaction_leaves_no_earlier_page_behind(folder):
    archive(folder)
    (folder.parent / "site/notes.html").write_text("mine")
    assert archive(folder, "--redact-pattern", "s2|heron").returncode == 0
    files = files_in(folder.parent / "site")
    assert (len(files), files["notes.html"]) == (4, "mine")
    assert [name for name, page in files.items() if "hunter2" in page or "heron" in page] == []


@pytest.mark.parametrize("name", ["index.html", "conversation-*.html"])
@pytest.mark.parametrize("change", ["replaced", "edited", "linked"])
def test_a_file_that_the_archive_did_not_write_stops_it_before_any_change(folder, name, change):
    archive(folder)
    path = next((folder.parent / "site").glob(name))
    if change == "linked":
        path.symlink_to(path.rename(folder.parent / "kept.html"))
    else:
        path.write_text("mine" if change == "replaced" else path.read_text().replace("<body>", "<body>note"))
    before = files_in(path.parent)
    done = archive(folder, "--redact")
    assert (done.returncode, path.name in done.stderr, files_in(path.parent)) == (2, True, before)


@pytest.mark.parametrize(("private", "mode"), [(None, 0o644), ("a.jsonl", 0o600), (".", 0o600)])
def test_the_archive_is_no_more_readable_than_its_recordings(folder, private, mode):
    for path in (folder, *folder.iterdir()):
        path.chmod(0o700 if private and path == folder / private else 0o755)
    archive(folder, umask=0o022)
    assert {path.stat().st_mode & 0o777 for path in (folder.parent / "site").iterdir()} == {mode}


def test_an_archive_may_stand_beside_its_recordings_but_no_output_replaces_one(folder):
    assert [run("replay", ".", "-o", "site/", cwd=folder).returncode for _ in range(2)] == [0, 0]
    assert len(files_in(folder / "site")) == 3
    done = run("replay", ".", "--format", "json", "-o", "a.jsonl", cwd=folder)
    assert (done.returncode, "this is an input" in done.stderr) == (2, True)


def test_a_run_that_finds_no_turn_keeps_the_earlier_archive(folder):
    archive(folder)
    shutil.rmtree(folder)
    record(folder / "a.jsonl", new_session())
    assert (archive(folder).returncode, len(files_in(folder.parent / "site"))) == (2, 3)


def test_inherited_turns_count_only_in_the_session_that_ran_them():
    data = export(timeline(new_session(), turn("one", *refused("rm"), total=1), turn("two", total=1.5)))
    data["sessions"][0]["turns"][0]["inherited"] = True
    (row,) = rows(data)
    assert (row.title, row.turns, row.inherited, row.cost, row.marks) == ("two", 1, 1, "0.5 USD", [])


def test_a_session_that_only_repeats_another_gets_no_page():
    data = export(timeline(turn("one"), turn("one", session="copy")))
    data["sessions"][1]["turns"][0]["inherited"] = True
    assert list(dict(conversations(data))) == ["s1"]
    assert len(rows(data | {"sessions": data["sessions"][1:]})) == 1


def test_sessions_on_one_key_share_a_page_and_a_row():
    opened = [
        update("session_info_update", session=name, _meta={"sessionKey": "main"}) for name in ("s1", "s2")
    ]
    data = export(timeline(*opened, turn("one"), turn("two", *refused("rm", "s2"), session="s2")))
    ((_, document),), (row,) = conversations(data), rows(data)
    assert (row.title, row.turns, [mark.word for mark in row.marks]) == ("one", 2, ["refused"])
    assert f'id="{row.marks[0].anchor}"' in to_html(document)


def test_subagents_stay_with_their_parent_when_their_ids_are_masked():
    work = [
        update("subagent_update", sessionId="k1"),
        update("subagent_update", session="k1", sessionId="k2"),
    ]
    data = redact(export(timeline(turn("one", *work, say("deep", session="k2")))), [r"k\d"])
    assert [len(part["sessions"]) for _, part in conversations(data)] == [3]


def test_a_subagent_is_part_of_its_parents_conversation():
    work = [update("subagent_update", sessionId="kid"), say("helping", session="kid")]
    data = export(timeline(new_session("empty"), turn("one", *work), turn("two", session="s2")))
    assert [[each["id"] for each in part["sessions"]] for _, part in conversations(data)] == [
        ["s1", "kid"],
        ["s2"],
    ]


@pytest.mark.parametrize(("reported", "day"), [("2026-09-22T23:30:00-02:00", "2026-09-23"), ("?", "No date")])
def test_a_reloaded_conversation_is_dated_by_the_agents_report(reported, day):
    data = export(timeline(load(user("one"), say("1")), update("session_info_update", updatedAt=reported)))
    assert day in words(index_page(rows(data)))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@needs_chromium
@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.parametrize("is_real", [False, pytest.param(True, marks=needs_shared)])
def test_from_the_index_to_a_refused_command_and_back(browser, folder, width, is_real):
    site = folder.parent / "site"
    run("replay", RECORDINGS / "folders/week" if is_real else folder, "--format", "html", "-o", f"{site}/")
    page, logged = browser.new_page(viewport={"width": width, "height": 700}, offline=True), []
    page.on("console", lambda message: logged.append(message.text))
    page.goto((site / "index.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_role("link", name="refused").last.click()
    command = page.locator("main .refused > summary", has_text="rm ").first
    expect(command).to_be_in_viewport()
    page.get_by_role("link", name="All conversations").first.click()
    expect(page.get_by_role("heading", name="Conversations")).to_be_in_viewport()
    assert logged == []


@needs_chromium
def test_recorded_text_stays_text_in_the_index(browser, tmp_path):
    text = MARKUP + "x" * 300
    messages = [new_session("../../" + text, text), turn(text, session="../../" + text)]
    run("replay", save(tmp_path / "a.jsonl", *messages), "-o", f"{tmp_path}/site/")
    page = browser.new_page(viewport={"width": 375, "height": 700}, offline=True)
    page.goto((tmp_path / "site/index.html").as_uri())
    assert page.locator("script, img, main link").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("link", name="<script>window.ran").click()
    expect(page.locator("article")).to_have_count(1)
