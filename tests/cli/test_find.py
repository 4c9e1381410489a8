from dated import record, resume, turn
from helpers import link, output, permission, run, save

from acp_timeline.testing.wire import (
    assistant_record,
    error,
    load,
    new_session,
    prompt,
    request,
    say,
    stop,
    think,
    tool_call,
    user,
    user_record,
)


def hits(*arguments, cwd):
    done = run("find", *arguments, cwd=cwd)
    return done.returncode, done.stdout.splitlines()


def test_each_kind_of_text_is_searched_once_it_is_joined(tmp_path):
    result = {"content": [output("a \x1b[31mtime\x1b[0mout")], "rawOutput": {"text": "a timeout"}}
    save(
        tmp_path / "a.jsonl",
        prompt("Why the timeout?"),
        think("Timeout…"),
        tool_call("c", rawInput={"script": "cd /w\nrun --timeout 5"}, **result),
        [say("no\n" + "x" * 50 + " time"), say("out, timeout " + "y" * 50), stop()],
    )
    assert hits("-i", "timeout", "a.jsonl", cwd=tmp_path) == (
        0,
        [
            "a.jsonl:1: turn 1, prompt: Why the timeout?",
            "a.jsonl:2: turn 1, thought: Timeout…",
            "a.jsonl:3: turn 1, tool input: run --timeout 5",
            "a.jsonl:3: turn 1, tool output: a timeout",
            f"a.jsonl:4: turn 1, message: …{'x' * 39} timeout, timeout {'y' * 30}…",
        ],
    )
    assert len(hits("^Timeout|^run", "a.jsonl", cwd=tmp_path)[1]) == 2


def test_proposed_changes_and_errors_are_searched(tmp_path):
    edit = {"type": "diff", "path": "/limit.py", "newText": "no limit"}
    save(tmp_path / "a.jsonl", prompt("q"), permission(content=[edit]), error(1, "rate limit"))
    found = {line.split(", ")[1] for line in hits("limit", "a.jsonl", cwd=tmp_path)[1]}
    assert found >= {"permission: /limit.py", "permission: no limit", "error: rate limit"}


def test_a_file_request_that_failed_is_found_in_its_turn(tmp_path):
    failed = [request("fs/read_text_file", "r", sessionId="s1", path="/a.py"), error("r", "no such file")]
    save(tmp_path / "a.jsonl", prompt("1"), stop(), prompt("2"), failed, stop(), prompt("3"))
    found = "a.jsonl:5: turn 2, error: fs/read_text_file /a.py failed: no such file"
    assert hits("no such", "a.jsonl", cwd=tmp_path) == (0, [found])


def test_what_a_reload_leaves_out_is_still_searched(tmp_path):
    save(tmp_path / "a.jsonl", prompt("q"), think("lost"), say("a"), stop(), load(user("q"), say("a")))
    assert hits("lost", "a.jsonl", cwd=tmp_path) == (0, ["a.jsonl:2: turn 1, thought: lost"])


def test_exit_codes_are_greps(tmp_path):
    save(tmp_path / "a.jsonl", prompt("f("))
    hit = ["a.jsonl:1: turn 1, prompt: f("]
    assert hits("absent", "a.jsonl", cwd=tmp_path) == (1, [])
    assert hits("f(", "a.jsonl", cwd=tmp_path) == (2, [])
    among_others = ["a.jsonl:1: session s1, turn 1, prompt: f("]
    assert hits("-F", "f(", "missing", "a.jsonl", cwd=tmp_path) == (2, among_others)
    assert hits("", "a.jsonl", cwd=tmp_path) == (0, hit)


def test_a_secret_is_masked_before_the_search(tmp_path):
    save(tmp_path / "a.jsonl", say("Set DB_PASS=hunter2"), say("x9 here"))
    assert hits("here", "a.jsonl", "--redact", cwd=tmp_path)[1] == [
        "a.jsonl:1: turn 1, message: Set DB_PASS=[redacted] here"
    ]
    assert hits("hunter", "a.jsonl", "--redact", cwd=tmp_path) == (1, [])


def test_a_folder_gives_each_hit_once_with_its_date_session_and_turn_number(tmp_path):
    record(tmp_path / "c.jsonl", new_session(), turn("one", say("heron")))
    record(tmp_path / "b.jsonl", resume(), turn("two", say("walrus")), day=1)
    history = [user("one"), say("heron"), user("two"), say("walrus"), user("three"), say("walrus again")]
    record(tmp_path / "a.jsonl", load(*history), day=2)
    (tmp_path / "copy.jsonl").write_bytes((tmp_path / "b.jsonl").read_bytes())
    (tmp_path / "notes.txt").write_text("walrus")
    assert hits("walrus", ".", cwd=tmp_path) == (
        0,
        [
            "b.jsonl:6: 2026-09-22, session s1, turn 2, message: walrus",
            "a.jsonl:9: session s1, turn 3, message: walrus again",
        ],
    )
    shown = run("replay", ".", "--session", "s1", "--turns", "2", cwd=tmp_path).stdout
    assert [word in shown for word in ("heron", "walrus", "again")] == [False, True, False]


def test_a_sent_file_is_found_once_by_its_name(tmp_path):
    links = [say(link("file:///w/plan.pdf")), say(link("file:///w/7", name="sums.pdf"))]
    save(tmp_path / "a.jsonl", turn("Send them", say("Here."), *links))
    stored = [user_record("u", "Send them"), assistant_record("a", "Here.\nMEDIA:/w/late.pdf")]
    found = hits(r"\.pdf", "a.jsonl", "--transcript", save(tmp_path / "t.jsonl", stored), cwd=tmp_path)[1]
    assert [line.partition(", ")[2] for line in found] == [
        "message: [resource_link: file:///w/plan.pdf]",
        "file: sums.pdf",
        "file: late.pdf",
    ]


def test_a_calls_title_and_raw_output_add_only_what_is_new(tmp_path):
    raw = {"file": "a.log", "stderr": "a.log is locked"}
    call = tool_call("c", "Read /w/a.log", rawInput={"path": "/w/a.log"}, rawOutput=raw)
    save(tmp_path / "a.jsonl", turn("q", call, tool_call("d", "Remove a.log")))
    assert [line.partition(", ")[2] for line in hits("a.log", "a.jsonl", cwd=tmp_path)[1]] == [
        "tool input: /w/a.log",
        "tool output: a.log is locked",
        "tool input: Remove a.log",
    ]


def test_the_rest_of_a_cut_off_turn_is_found_at_that_turns_line(tmp_path):
    record(tmp_path / "a.jsonl", new_session(), prompt("one"), say("Looking."))
    rest = [think("a"), tool_call("c"), say("walrus")]
    record(tmp_path / "b.jsonl", load(user("one"), say("Looking."), *rest), day=1)
    assert hits("walrus", ".", cwd=tmp_path)[1] == [
        "a.jsonl:5: 2026-09-21, session s1, turn 1, message: walrus"
    ]
