import json

from distributed import Client, LocalCluster
from helpers import run, save

from acp_timeline import corpus_stats
from acp_timeline.testing.wire import prompt, stop, tool_call


def test_one_job_two_jobs_and_dask_give_the_same_rows(tmp_path):
    for n in range(1000):
        save(tmp_path / f"{n:04}.jsonl", *([prompt("q"), tool_call("c"), stop()] for _ in range(n % 5 + 1)))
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
    assert on_dask == list(corpus_stats([tmp_path]))
    assert [(each.path, each.sessions[0].tool_calls) for each in on_dask] == [
        (row["file"], row["tool_calls"]) for row in one
    ]
