import json
import multiprocessing
import os
import signal

import pytest
from distributed import Client, Future, LocalCluster, wait
from helpers import run, save

from acp_timeline import corpus_stats
from acp_timeline.cli.main import main
from acp_timeline.reading import folder, read_frames
from acp_timeline.testing.wire import prompt, stop, tool_call


def test_one_job_two_jobs_and_dask_give_the_same_rows(tmp_path):
    for n in range(1000):
        turn = [prompt("q", session=f"s{n}"), tool_call("c", session=f"s{n}"), stop()]
        save(tmp_path / f"{n:04}.jsonl", *[turn] * (n % 5 + 1))
    one, two = (
        json.loads(run("stats", tmp_path, "--format", "json", "--jobs", jobs).stdout) for jobs in (1, 2)
    )
    assert one == two and [row["turns"] for row in one] == [n % 5 + 1 for n in range(1000)]

    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        on_dask = list(corpus_stats([tmp_path], client.get_executor()))
        # Dask remembers a call for as long as its future lives, as those of an unfinished run do.
        path, other = tmp_path / "growing", tmp_path / "0000.jsonl"
        save(path, prompt("q"), tool_call("a"))
        released = set(client.futures)  # The last run's keys may linger, and would never finish again.
        unfinished = corpus_stats([other, path], client.get_executor(), by="tool")
        wait([Future(key, client) for key in set(client.futures) - released], timeout=60)
        save(path, prompt("q"), tool_call("a"), tool_call("b"))
        _, grown = corpus_stats([other, path], client.get_executor(), by="tool")
        assert [len(list(unfinished)[1].rows), len(grown.rows)] == [1, 2]
    assert on_dask == list(corpus_stats([tmp_path]))
    assert [(each.path, each.sessions[0].tool_calls) for each in on_dask] == [
        (row["file"], row["tool_calls"]) for row in one
    ]


def run_out_of_memory():
    raise MemoryError


def be_killed():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize(("jobs", "fail"), [(1, run_out_of_memory), (2, run_out_of_memory), (2, be_killed)])
def test_a_file_too_large_for_memory_gets_one_line(tmp_path, monkeypatch, capsys, jobs, fail):
    if jobs > 1 and multiprocessing.get_start_method() != "fork":
        pytest.skip("only a forked worker has the failing reader")
    for name in "abcd":
        save(tmp_path / f"{name}.jsonl", prompt("q", session=name))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        folder,
        "read_frames",
        lambda path, decoder: fail() if path == "b.jsonl" else read_frames(path, decoder),
    )
    code = main(["stats", ".", "--by", "turn", "--format", "json", "--jobs", str(jobs)])
    out, warned = capsys.readouterr()
    assert [row["file"] for row in json.loads(out)] == ["a.jsonl", "c.jsonl", "d.jsonl"]
    assert (code, warned.count("\n")) == (2, 1) and "b.jsonl" in warned and "memory" in warned


def test_one_path_may_stand_alone_and_an_export_is_no_recording(tmp_path):
    run("replay", save(tmp_path / "a.jsonl", prompt("q"), tool_call("c"), stop()), "-o", tmp_path / "b.json")
    recording, export = corpus_stats(tmp_path)
    assert (len(recording.rows), export.rows) == (1, ())
    assert (export.passed_over, export.error) == (True, None)
    assert "not a recording" in next(corpus_stats(tmp_path / "b.json")).error
