"""Prints the benchmark tables, and exits 1 if a bound is missed."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import pyrsistent
import workloads as w
from measuring import Bench, Job

from acp_timeline import InputError, read, replay

IS_PURE = type(pyrsistent.pvector()).__name__ == "PythonPVector"
# The bounds leave room for other processors, and for pyrsistent without its C extension.
SLACK = 1.35 if IS_PURE else 1.0
# How much longer ten times the input may take. Linear cost gives 10, and quadratic cost up to 100.
MAX_GROWTH = 20

# A title, the traffic, and the bounds for `replay` and for `reduce` step by step.
TRAFFIC = [
    ("opencode", w.opencode, 4.5, 6.0),
    ("opencode, recorded", w.opencode_recorded, 4.5, 6.0),
    ("OpenClaw", w.openclaw, 8.0, 8.0),
    ("OpenClaw, recorded", w.openclaw_recorded, 8.0, 8.0),
    ("Synthetic", w.usual, 2.2, 5.0),
]
# Each case with its bound, as a multiple of the time of `replay`.
AFTER_THE_FOLD = {"streaming.patching": 7.0, "exporting.checking": 4.0, "exporting.redacting": 4.0}
# A title, the case, the baseline's title and case, and the bound.
LIVE = [
    ("Feeding a journal", "streaming.journal", "a plain `Store`", "streaming.plain_store", 4.0),
    ("Opening a journal", "streaming.cold_open", "`replay`", "folding.fast_fold", 1.8),
    ("Opening it from a checkpoint", "streaming.warm_open", "`replay`", "folding.fast_fold", 0.5),
]
# A title, the case, its recording, and the larger size. `--full` takes ten times that.
SHAPES = [
    ("One message, chunks", "folding.fast_fold", w.one_message, 100_000),
    ("One message step by step, chunks", "folding.step_by_step", w.one_message, 50_000),
    ("One turn, tool calls", "folding.fast_fold", w.one_turn, 10_000),
    ("Interleaved sessions", "folding.fast_fold", w.interleaved, 1_000),
    ("Output repeated in full, updates", "folding.fast_fold", w.repeated_output, 10_000),
    ("Three restarts and reloads, turns", "folding.fast_fold", w.reloads, 2_000),
    ("The same with equal prompts, turns", "folding.fast_fold", w.reloads_of_equal_prompts, 2_000),
    ("Reloads that resend only the newest turns, reloads", "folding.fast_fold", w.partial_reloads, 1_000),
    ("Ten supplements into each old turn, turns", "folding.supplements", w.equal_prompts, 1_000),
    ("Alignment, equal prompts", "folding.alignment", w.equal_prompts, 1_000),
    ("Alignment, shared key and subagents, turns", "folding.alignment_with_reports", w.shared_key, 1_000),
    ("Stepping with changed ids, events", "folding.stepping", w.usual, 20_000),
    ("Text export, events", "exporting.text_export", w.usual, 20_000),
    ("JSON export, events", "exporting.json_export", w.usual, 20_000),
    ("ATIF, events", "exporting.atif_export", w.timed, 20_000),
    ("OTLP, events", "exporting.otlp_export", w.timed, 20_000),
    ("`stats --by turn`, events", "exporting.turn_table", w.timed, 20_000),
    ("`stats --by tool`, events", "exporting.tool_table", w.timed, 20_000),
    ("`find`, events", "exporting.finding", w.timed, 20_000),
    ("Patches for one turn, tool calls", "streaming.patching", w.one_turn, 2_000),
    ("Patches after a recovered file, chunks", "streaming.patching_after_a_file", w.one_message, 10_000),
    ("`--follow --redact`, drawn after each event, events", "following.each_event", w.usual, 5_000),
    ("The `--follow --redact` command on one turn, tool calls", "following.command", w.one_turn, 2_000),
    ("`diff` of one turn, differing lines", "comparing.differing_lines", w.nothing, 10_000),
    ("`diff` of equal turns", "comparing.equal_turns", w.nothing, 2_000),
]
# A title and the case. Each is timed on a folder of `RECORDINGS` files, and on a tenth of that.
FOLDER_WORK = [
    ("`stats`", "folders.serial"),
    ("`stats` in two threads", "folders.threads"),
    ("`stats` in two processes", "folders.processes"),
    ("`replay --session`, one conversation", "folders.one_conversation"),
    ("`find`", "folders.find"),
    ("The HTML archive", "folders.archive"),
]
RECORDINGS = 1_000
# One conversation out of a folder, as a share of the time that `stats` takes on it.
MAX_ONE_CONVERSATION = 0.2


def table(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def row(*cells: object) -> None:
    shown = (f"{each:,.0f}" if each >= 100 or isinstance(each, int) else f"{each:.2f}" for each in cells[1:])
    print(f"| {cells[0]} | {' | '.join(shown)} |", flush=True)


def traffic(bench: Bench, scale: int, own: list[Path]) -> None:
    table("Traffic", "`replay`, × `json.loads`", "Step by step")
    for title, workload, *bounds in [(path.name, path) for path in own] or TRAFFIC:
        jobs = [
            Job(f"folding.{case}", workload, 10_000 * scale)
            for case in ("parse", "fast_fold", "step_by_step")
        ]
        row(title, *bench.bounded(title, jobs, [each * SLACK for each in bounds]).ratios)
    # These recordings are not repeated, since redaction would find every repeated text in its cache.
    table("Recording", "`replay`, ms", "Patches, × `replay`", "`check`", "Redaction")
    for path in own or [w.EXAMPLES / "opencode.jsonl", w.EXAMPLES / "openclaw.jsonl"]:
        jobs = [Job(case, path) for case in ("folding.fast_fold", *AFTER_THE_FOLD)]
        got = bench.bounded(path.name, jobs, [] if own else list(AFTER_THE_FOLD.values()))
        row(path.name, got.seconds[0] * 1000, *got.ratios)


def live(bench: Bench, scale: int, _: object) -> None:
    table("Work, and its baseline", "Events", "Ratio")
    for title, case, name, baseline, bound in LIVE:
        jobs = [Job(each, w.opencode_recorded, 20_000 * scale) for each in (baseline, case)]
        row(f"{title}, × {name}", jobs[0].size, *bench.bounded(title, jobs, [bound]).ratios)


def shapes(bench: Bench, scale: int, _: object) -> None:
    table("Shape", "Size", "Seconds", "× a tenth of it", "Peak MB")
    large = ("Synthetic mix, events", "folding.fast_fold", w.usual, 1_000_000, 1)
    usual = [
        (title, case, workload, size * scale, bench.rounds - 1) for title, case, workload, size in SHAPES
    ]
    for title, case, workload, size, rounds in [large, *usual]:
        got = bench.bounded(
            title, [Job(case, workload, each) for each in (size // 10, size)], [MAX_GROWTH], rounds
        )
        row(title, size, got.seconds[1], *got.ratios, round(got.peak))


def folders(bench: Bench, *_: object) -> None:
    few = RECORDINGS // 10
    table("Work", f"Seconds, {few} recordings", "Peak MB", f"Seconds, {RECORDINGS:,}", "Peak MB")
    for title, case in FOLDER_WORK:
        jobs = [Job(case, w.nothing, size) for size in (few, RECORDINGS)]
        # Peak memory is that of a process, so the small folder also gets a process of its own.
        alone, both = bench.run(jobs[0], rounds=1), bench.bounded(title, jobs, [MAX_GROWTH], rounds=1)
        row(title, both.seconds[0], round(alone.peak), both.seconds[1], round(both.peak))
    table("Work, and its baseline", "Recordings", "Ratio")
    jobs = [Job(f"folders.{case}", w.nothing, RECORDINGS) for case in ("serial", "one_conversation")]
    title = "One conversation, × `stats`"
    row(title, RECORDINGS, *bench.bounded(title, jobs, [MAX_ONE_CONVERSATION], rounds=1).ratios)


def alternatives(bench: Bench, *_: object) -> None:
    """Each case patches the library, so it cannot share a process with its baseline."""
    table("In place of ours", "× ours")
    step, fold = (Job(f"folding.{case}", w.usual, 100_000) for case in ("step_by_step", "fast_fold"))
    patching = Job("streaming.patching", w.one_turn, 10_000)
    for title, theirs, ours in [
        ("The official SDK's `SessionAccumulator`, per event", Job("folding.sdk", w.usual, 1_000), step),
        (
            "attrs' own `evolve` and `__init__`, step by step",
            step._replace(case="containers.with_evolve"),
            step,
        ),
        ("`PMap` for `Index`, in `replay`", fold._replace(case="containers.with_pmap"), fold),
        ("One `PVector` with no pages, in patches", patching._replace(case="containers.unpaged"), patching),
    ]:
        row(title, bench.run(theirs).seconds[0] / theirs.size / (bench.run(ours).seconds[0] / ours.size))


def main() -> int:
    tables = {each.__name__: each for each in (traffic, live, shapes, folders, alternatives)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", metavar="RECORDING", type=Path, nargs="*", help="time only these")
    parser.add_argument("--table", choices=tables, action="append", help="only this table; repeatable")
    parser.add_argument("--full", action="store_true", help="ten times the sizes, and the alternatives too")
    options = parser.parse_args()
    try:
        for path in options.recordings:
            replay(read(path))
    except InputError as error:
        parser.error(str(error))
    names = (
        ["traffic"] if options.recordings else options.table or list(tables)[: None if options.full else -1]
    )
    extension = "without" if IS_PURE else "with"
    print(f"Python {platform.python_version()} {extension} pyrsistent's C extension, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), rounds=5 if options.full else 3)
        for name in names:
            tables[name](bench, 10 if options.full else 1, options.recordings)
    for miss in bench.missed:
        print(f"missed: {miss}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
