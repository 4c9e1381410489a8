import csv
import gzip
import json
import os
import pty
import signal
import subprocess

import pytest
from helpers import COMMAND, EXAMPLES, ROOT, as_lines, link, run, save

from acp_timeline.cli.main import main
from acp_timeline.testing.wire import new_session, prompt, say, stop, tool_call, tool_update, update

OPENCLAW = [EXAMPLES / "openclaw.jsonl", "--transcript", EXAMPLES / "transcript.jsonl"]
OPENCODE = EXAMPLES / "opencode.jsonl"


@pytest.fixture
def cli(capsys):
    def cli(*arguments):
        code = main([str(each) for each in arguments])
        return code, *capsys.readouterr()

    return cli


def test_the_example_gives_its_baseline(cli):
    assert cli("replay", *OPENCLAW, "--format", "json") == (
        0,
        (ROOT / "tests/example.expected.json").read_text(encoding="utf-8"),
        "",
    )


def test_openclaw_gets_a_hint_a_count_or_an_explanation(cli):
    assert cli("replay", OPENCLAW[0])[2].count("--transcript") == 1
    assert cli("replay", OPENCODE)[2] == ""
    assert "skipped 4 files" in cli("replay", *OPENCLAW, "--at", 11)[2]
    lines = cli("replay", *OPENCLAW, "--at", 11, "--explain")[2].splitlines()
    assert (
        lines[0] == "turn 1 (g0-t0): /tmp/demo/workspace/report.pdf "
        "[declared; openclaw-media:turn-matched; only-pairing]"
    )
    assert lines[1].startswith("no turn: ") and lines[1].endswith("turn-rejected; no-anchor]")


@pytest.mark.parametrize(
    ("name", "start"), [("a.json", "{"), ("a.md", "# "), ("a.HTML", "<!doctype"), ("a.txt", "Session")]
)
def test_the_ending_picks_the_format(cli, tmp_path, name, start):
    assert cli("replay", OPENCODE, "-o", tmp_path / name) == (0, "", "")
    assert (tmp_path / name).read_text(encoding="utf-8").lstrip().startswith(start)


def test_session_at_and_redact(cli, tmp_path):
    path = save(tmp_path / "a", say("one"), say("two /home/ada", session="s2"), say(" three", session="s2"))
    shown = cli("replay", path, "--session", "s2", "--at", 2, "--redact-pattern", "tw.")[1]
    assert "  [redacted] /home/[redacted]\n" in shown and "one" not in shown


def test_files_are_looked_at_and_embedded_only_on_request(cli, tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/a.png").write_text("in")
    (tmp_path / "private.txt").write_text("out")
    path = save(
        tmp_path / "chat", new_session(), *(say(link(uri)) for uri in ("shared/a.png", "private.txt", "gone"))
    )

    def access(*flags):
        return [
            each["access"]
            for each in json.loads(cli("replay", path, "--format", "json", *flags)[1])["sessions"][0][
                "turns"
            ][0]["attachments"]
        ]

    mapped = ["--map-folder", f"/w={tmp_path}"]
    assert (access(), access("--check-files")) == (["unchecked"] * 3, ["unavailable"] * 3)
    assert access(*mapped) == ["available", "available", "unavailable"]
    assert "base64" not in cli("replay", path, "--format", "html", *mapped)[1]
    _, page, warned = cli("replay", path, "--format", "html", *mapped, "--embed", tmp_path / "shared")
    assert (
        "data:image/png;base64,aW4=" in page
        and "b3V0" not in page
        and "1 file not embedded: outside-folders" in warned
    )
    assert "missing; for a recording made elsewhere" in warned


@pytest.mark.parametrize(
    "arguments",
    [
        ["replay", "missing"],
        ["replay", EXAMPLES, "--at", 3],
        ["replay", ROOT / "LICENSE"],
        ["replay", OPENCODE, "--session", "nope"],
        ["replay", OPENCODE, "--transcript", "missing"],
        ["replay", OPENCODE, "--explain"],
        ["replay", OPENCODE, "--embed", "."],
        ["replay", OPENCODE, "-o", OPENCODE],
        ["replay", OPENCODE, "-o", "missing/out.html"],
        ["replay", OPENCODE, "--follow", "--format", "json"],
        ["check", OPENCODE, "--ignore", "typo"],
        ["diff", OPENCODE, "missing"],
        ["stats", "missing"],
        ["play", ROOT / "LICENSE"],
        ["record", "-o", os.devnull, "--", "no-such-agent"],
    ],
)
def test_unusable_input_gets_one_line_and_exit_2(arguments, tmp_path):
    done = run(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("acp-timeline: ")


def test_standard_input_with_a_broken_line_in_an_ascii_locale():
    done = run(
        "replay",
        "-",
        input=as_lines(say("好")) + '{"jsonrpc": "2\n' + as_lines(say("b")),
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
    )
    assert done.returncode == 0 and "好b" in done.stdout and "line 2" in done.stderr


def test_help_and_version():
    assert "examples:" in run("--help").stdout and "examples:" in run("replay", "--help").stdout
    assert run("--version").stdout.startswith("acp-timeline 0.")


def test_a_terminal_gets_colour():
    reader, writer = pty.openpty()
    subprocess.run(
        [*COMMAND, "replay", OPENCODE, "--at", "6"],
        stdout=writer,
        env={**os.environ, "TERM": "xterm", "NO_COLOR": ""},
        check=True,
    )
    assert b"\x1b[1m> Read" in os.read(reader, 9999)


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "replay", OPENCODE], stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


def test_check_exits_1_only_on_a_broken_must(cli, tmp_path):
    warned = save(tmp_path / "a", prompt("q"), tool_call("c"), stop())
    broken = save(tmp_path / "b", new_session(cwd="relative"))
    assert [
        cli("check", *each)[0] for each in ([warned], [broken], [broken, "--ignore", "relative-path"])
    ] == [0, 1, 0]
    assert f"{broken}:1: MUST relative-path (client)" in cli("check", broken)[1]
    assert json.loads(cli("check", warned, "--format", "json")[1])["findings"][0]["code"] == "unfinished-tool"


def test_diff_exits_1_on_a_difference(cli, tmp_path):
    a, b = (save(tmp_path / word, prompt("q"), say(word)) for word in ("yes", "no"))
    assert cli("diff", a, a) == (0, "", "")
    code, shown, _ = cli("diff", a, b)
    assert code == 1 and "-message: yes\n  +message: no" in shown


def test_stats_goes_on_past_a_bad_file_and_writes_no_formula(cli, tmp_path):
    name = "=1+1;@x"
    cost = update("usage_update", session=name, used=5, size=9, cost={"amount": 0.5, "currency": "-x"})
    save(
        tmp_path / "a.jsonl",
        new_session(name),
        prompt("q", session=name),
        tool_call("c", session=name, status="failed"),
        cost,
        stop(usage={"totalTokens": 3}),
    )
    (tmp_path / "b.jsonl").write_text("noise")
    code, table, warned = cli("stats", tmp_path, OPENCODE, "--format", "csv")
    first, second = csv.DictReader(table.splitlines())
    assert (code, warned.count("b.jsonl"), second["turns"], second["files_changed"]) == (0, 1, "4", "1")
    assert [first[key] for key in ("session_id", "currency", "cost", "tool_calls", "tokens")] == [
        "'=1+1;'@x",
        "'-x",
        "0.5",
        "failed=1",
        "3",
    ]
    assert json.loads(cli("stats", tmp_path / "a.jsonl", "--format", "json")[1])[0]["session_id"] == name
    assert cli("stats", OPENCODE)[1].split()[:3] == ["session", "turns", "cost"]


@pytest.mark.parametrize("flags", [[], ["--redact"]])
def test_follow_shows_a_growing_recording_until_ctrl_c(tmp_path, flags):
    path = save(tmp_path / "live", prompt("q"), say("Hel"))
    with subprocess.Popen(
        [*COMMAND, "replay", path, "--follow", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        # A suite started as a background job ignores Ctrl-C, and the child would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        shown = b""

        def append_then_await(text, expected):
            nonlocal shown
            with path.open("a") as file:
                file.write(text)
            while expected not in shown:
                shown += child.stdout.read(1) or pytest.fail("it ended")

        rest = as_lines(say("lo sk-" + "a" * 9))
        append_then_await(rest[:30], b"> q")
        append_then_await(rest[30:], b"> q")
        append_then_await(as_lines(say("a" * 9), tool_call("c")), b"Run (pending)")
        append_then_await(as_lines(tool_update("c", status="completed")), b"Run (completed)")
        child.send_signal(signal.SIGINT)
        assert (child.wait(), child.stderr.read()) == (130, b"")
    assert (b"  Hello [redacted]\n" if flags else b"  Hello sk-" + b"a" * 18 + b"\n") in shown


def test_follow_stops_at_a_truncated_or_gzipped_file(tmp_path):
    path = save(tmp_path / "live", prompt("q"))
    with subprocess.Popen(
        [*COMMAND, "replay", path, "--follow"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        path.write_text("")
        assert (child.wait(20), b"truncated" in child.stderr.read()) == (2, True)
    path.write_bytes(gzip.compress(as_lines(prompt("q")).encode()))
    assert "cannot be followed" in run("replay", path, "--follow").stderr
