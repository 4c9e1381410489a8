"""Whatever happens to the recording or to stderr, `record` passes all traffic on and adds none."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest
from helpers import COMMAND, as_lines, read_lines

from acp_timeline.testing.wire import say

resource = pytest.importorskip("resource")
TRAFFIC = as_lines(say("x" * 1000)).encode() * 500


def command(path, agent=("cat",)):
    return [*COMMAND, "record", "-o", path, "--", *agent]


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize("stderr", ["broken", "full", "closed"])
def test_a_full_disk_with_no_stderr_to_report_it(tmp_path, stderr):
    def prepare():
        fill_the_disk()
        if stderr == "closed":
            os.close(2)

    unread, pipe = os.pipe()
    with open(unread, "rb") as reader, open(pipe, "wb"):
        if stderr == "broken":
            reader.close()
        elif stderr == "full":
            os.set_blocking(pipe, False)
            with suppress(BlockingIOError):
                while True:
                    os.write(pipe, b"x" * 4096)
            os.set_blocking(pipe, True)
        pipes = {"input": TRAFFIC, "stdout": subprocess.PIPE, "stderr": pipe}
        done = subprocess.run(command(tmp_path / "r"), **pipes, preexec_fn=prepare, timeout=60)
    assert (done.returncode, done.stdout == TRAFFIC) == (0, True)
    assert 50 < len(read_lines(tmp_path / "r")) < 100


def test_with_stderr_closed_a_missing_agent_puts_nothing_on_stdout(tmp_path):
    missing = command(tmp_path / "r", [tmp_path / "missing"])
    done = subprocess.run(missing, input=b"", stdout=subprocess.PIPE, preexec_fn=lambda: os.close(2))
    assert (done.returncode, done.stdout) == (2, b"")


def test_non_blocking_pipes_lose_nothing(tmp_path):
    (stdin, to_agent), (from_agent, stdout) = os.pipe(), os.pipe()
    os.set_blocking(stdin, False)
    os.set_blocking(stdout, False)
    agent = [sys.executable, "-c", "import sys; print(flush=True); print(sys.stdin.read(), end='')"]

    def send():
        with open(to_agent, "wb") as pipe:
            pipe.write(TRAFFIC)

    with (
        subprocess.Popen(command(tmp_path / "r", agent), stdin=stdin, stdout=stdout),
        open(from_agent, "rb") as pipe,
    ):
        os.close(stdin)
        os.close(stdout)
        pipe.readline()  # By now the recorder has found its input empty.
        threading.Thread(target=send).start()
        time.sleep(1)  # And by now its output full.
        assert pipe.read() == TRAFFIC
