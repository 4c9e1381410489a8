"""`acp-timeline laws`, with real processes."""

import functools
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers import COMMAND, EXAMPLES, ROOT, read_lines, run

from acp_timeline import read, replay, testing
from acp_timeline.files import InputError
from acp_timeline.testing import examine, outline, wire

needs_ps = pytest.mark.skipif(not Path("/proc/self").exists(), reason="no /proc, to look for processes in")


def misbehaving(how, tmp_path):
    return [
        sys.executable,
        "-S",
        str(Path(__file__).with_name("misbehaving.py")),
        how,
        str(tmp_path / "pids"),
    ]


def survivors(tmp_path):
    """A killed process may take a moment to go, and stays a zombie if nothing reaps it."""

    def is_alive(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 10
    while (
        alive := [*filter(is_alive, (tmp_path / "pids").read_text().split())]
    ) and time.monotonic() < deadline:
        time.sleep(0.02)
    return alive


@needs_ps
@pytest.mark.parametrize(
    ("how", "code", "words"),
    [
        ("dies", "dies", "exited with code 3"),
        ("hangs", "hangs", "no whole line in 1 s"),
        ("noise", "noise", "debug: a plan"),
    ],
)
def test_a_failing_adapter_is_reported_once_started_again_and_not_left_behind(how, code, words, tmp_path):
    report = examine(misbehaving(how, tmp_path), examples=1, timeout=1)
    (finding,) = [each for each in report.findings if each.got is None]
    assert (finding.code, finding.level, len(finding.messages)) == (code, "law", 6)
    assert words in finding.summary and "no plans" in finding.stderr
    assert "wide-text" in [each.code for each in report.findings]
    assert "no plans here" in str(report)
    assert survivors(tmp_path) == []


def test_a_second_line_is_put_down_to_the_conversation_that_caused_it(tmp_path):
    report = examine(misbehaving("twice", tmp_path), examples=1)
    finding = next(each for each in report.findings if each.code == "out-of-step")
    assert "plan" in json.dumps(finding.messages)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import sys; sys.exit('no such module')", "exited with code 1; its stderr ends: no such module"),
        ("print('Welcome!', flush=True); input()", r"not JSON \(logs belong on stderr\): Welcome!"),
        ("print('[]', flush=True); input()", "gave no outline"),
        ("import sys; sys.stdin.read()", "no whole line"),
    ],
)
def test_a_program_that_is_no_adapter_gets_a_clear_error(code, words):
    with pytest.raises(InputError, match=words):
        examine([sys.executable, "-S", "-c", code], examples=1, timeout=0.2 if "read()" in code else 5)


def test_an_adapter_that_always_dies_does_not_run_on():
    code = "while 'session/prompt' not in input(): print({}, flush=True)"
    report = examine([sys.executable, "-S", "-c", code], examples=5)
    assert [each.code for each in report.findings] == ["dies"] and report.skipped > 50
    assert "skipped" in str(report)


@needs_ps
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_run_that_is_stopped_leaves_no_process(name, tmp_path):
    command = [*COMMAND, "laws", "--examples", "1", "--timeout", "60", "--", *misbehaving("hangs", tmp_path)]
    wakeable = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=wakeable) as process:
        while not (tmp_path / "pids").exists() or len((tmp_path / "pids").read_text().split()) < 2:
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.Signals[name])
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert (process.returncode, survivors(tmp_path)) == (128 + signal.Signals[name], [])


def test_findings_are_saved_as_recordings_beside_their_outlines(tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    options = ["--examples", 1, "--format", "json", "-o", "out/new"]
    done = run("laws", *options, "--", *misbehaving("dies", tmp_path), cwd=work)
    findings, folder = json.loads(done.stdout)["findings"], work / "out/new"
    assert done.returncode == 1 and "scenes" in done.stderr
    assert [path.name for path in work.iterdir()] == ["out"]
    assert len([*folder.iterdir()]) == 2 * len(findings)
    for each in findings:
        saved = [{"dir": x["dir"], "msg": x["msg"]} for x in read_lines(folder / f"{each['code']}.jsonl")]
        assert saved == each["messages"]
        assert json.loads((folder / f"{each['code']}.expected.json").read_bytes()) == each["expected"]
    recording = folder / "wide-text.jsonl"
    assert outline(replay(read(recording)))["s1"][0]["items"][0]["text"] == "é回🎉"
    requests = "".join(json.dumps(x["msg"]) + "\n" for x in read_lines(recording) if x["dir"] == "client")
    played = run("play", "--strict", recording, input=requests)
    assert played.returncode == 0 and "agent_message_chunk" in played.stdout


def test_a_command_that_does_not_exist_is_named():
    done = run("laws", "--examples", 1, "--", "no-such-adapter")
    assert done.returncode == 2 and "cannot start no-such-adapter" in done.stderr


def test_without_the_extra_it_says_what_to_install():
    code = "import sys; sys.modules['hypothesis'] = None\n"
    code += "from acp_timeline.cli.main import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, "laws", "--", "x"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and '".[testing]"' in done.stderr


@pytest.mark.skipif(shutil.which("node") is None, reason="no Node.js on PATH")
def test_the_javascript_example_passes_and_with_a_fault_gives_the_report_in_the_docs(tmp_path):
    folder = shutil.copytree(EXAMPLES / "adapters", tmp_path / "adapters")
    command = ["node", str(folder / "adapter.mjs")]
    assert examine(command, examples=20).passed
    reducer = folder / "reducer.mjs"
    reducer.write_text(reducer.read_text().replace("update.title ?? tool.title", "update.title"))
    first = str(examine(command, examples=1)).split("\n\n")[0]
    assert first in (ROOT / "docs/testing.md").read_text(encoding="utf-8")


@pytest.mark.skipif(find_spec("acp") is None, reason="the official SDK is not installed")
def test_the_sdks_accumulator_keeps_the_protocol():
    report = examine([sys.executable, str(EXAMPLES / "adapters/sdk_accumulator.py")], examples=5)
    assert report.passed and "reload" in [each.code for each in report.findings]


def test_each_public_name_is_documented():
    page = (ROOT / "docs/reference/testing.md").read_text(encoding="utf-8")
    names = [*testing.__all__, *testing.laws.__all__, *wire.__all__]
    assert [name for name in names if not re.search(rf"`{name}[`(]", page)] == []
