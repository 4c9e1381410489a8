"""Giving each record to the run that wrote it, and each run to the turn that caused it."""

from collections.abc import Iterable, Set
from typing import Any

from acp_timeline.events.internals import dig, dig_text

from ..document.references import is_absolute
from .keys import INTERRUPTED, looks_internal, normalize
from .records import Record, as_record
from .tasks import Task, reported_tasks, source_of, started_task
from .transcript import Doubt, Run, StoredTurn, Transcript

_MAX_KEY_PARTS = 12


def parse_transcript(records: Iterable[Any], sent: Set[str] = frozenset()) -> Transcript:
    """Group records into turns. Text in `sent` came from a real user, however internal it looks."""
    parser = _Parser(sent)
    for raw in records:
        parser.add(raw)
    return parser.transcript


class _Parser:
    def __init__(self, sent: Set[str]) -> None:
        self.transcript = Transcript()
        self._sent = sent
        self._seen: set[str] = set()
        self._runs: dict[str, Run] = {}
        # Each task and the turn that started it, under every name that a report may use.
        self._tasks: dict[str, tuple[Task, StoredTurn | None]] = {}
        self._silent_subagents: dict[str, StoredTurn | None] = {}
        # The run that takes a row which names none, and the turn in which rows stand.
        self._current: Run | None = None
        self._standing_in: StoredTurn | None = None
        self._after_reset = False
        self._workspace: str | None = None

    def add(self, raw: Any) -> None:
        record = as_record(raw)
        if record is None:
            self._control(raw)
        # A rewind copies the rows that it keeps.
        elif not (raw.get("id") and record.id in self._seen):
            self._seen.add(record.id)
            if record.role == "user":
                self._user(record)
            else:
                self._row(record)

    def _control(self, raw: Any) -> None:
        kind = dig(raw, "type")
        if kind == "session":
            self.transcript.whole = True
            self.transcript.stamps_late |= type(raw.get("version")) is int and raw["version"] >= 4
        if kind in ("session", "window"):
            folder = dig_text(raw, "cwd") or ""
            self._workspace = folder if is_absolute(folder) else None
        self._after_reset |= kind == "reset"
        # An unreadable row may have been a prompt, so what follows it is nobody's too.
        if kind in ("session", "reset", "unreadable"):
            self._current = self._standing_in = None

    def _user(self, record: Record) -> None:
        self._standing_in = None
        if _is_real(record, self._sent):
            turn = self._standing_in = StoredTurn([], self._after_reset)
            self.transcript.turns.append(turn)
            self._current = self._start(record, record.run_id, turn)
        elif self._current and _resumes(record, self._current):
            self._current = self._start(record, record.run_id, self._current.turn)
        else:
            self._current = self._unprompted(record, record.run_id)

    def _row(self, record: Record) -> None:
        run = self._run_of(record)
        run.records.append(record)
        if record.role == "assistant" and self._standing_in:
            self._standing_in.standing.append(record)
        # These two are written beside whatever is running.
        if not (record.is_copy or record.is_automation):
            self._current = run
        if record.role == "assistant" and not (record.is_copy and run.end):
            run.end = record if record.is_final and record.message.get("stopReason") else None
        if run.turn and record.is_final:
            run.turn.reported.update(run.task_ids)
        if (task := started_task(record)) and task.id not in self._tasks:
            self._remember(task, run)

    def _remember(self, task: Task, run: Run) -> None:
        turn = None if run.doubt else run.turn
        self._tasks[task.id] = task, turn
        if turn:
            turn.tasks[task.id] = task
        if task.child:
            self._tasks[task.child] = task, turn
            if task.reports_back:
                self._silent_subagents[task.id] = turn

    def _run_of(self, record: Record) -> Run:
        run, name = self._current, record.run_id or self._named_by_key(record)
        if name in self._runs:
            return self._runs[name]
        if name and run and _may_be_named(run, name):
            run.id, self._runs[name] = name, run
            return run
        if name or run is None or record.is_automation:
            return self._unprompted(record, name)
        goes_on = record.role == "assistant" and not record.is_copy
        return self._sequel(record, run, run.end) if goes_on and run.end and run.turn else run

    def _named_by_key(self, record: Record) -> str | None:
        parts = record.key.removeprefix("cli-assistant:").split(":", _MAX_KEY_PARTS)
        starts = (":".join(parts[:end]) for end in range(len(parts), 0, -1))
        # The gateway keys its notes by their run. A model's backend may have keys of its own.
        foreign = record.is_copy and self._current is not None and self._current.id is not None
        return next((each for each in starts if each in self._runs), record.key if foreign else None) or None

    def _sequel(self, record: Record, ended: Run, end: Record) -> Run:
        """More from the model after its last word: a retry of that reply, or a subagent's report."""
        silent, whole = self._silent_subagents, self.transcript.whole
        in_reply = ended.is_sequel or (ended.turn is not None and ended is ended.turn.runs[0])
        if silent and whole and all(turn is ended.turn for turn in silent.values()):
            run = self._start(record, None, ended.turn, (silent.popitem()[0],))
        else:
            run = self._start(record, None, ended.turn)
            run.doubt = Doubt(run.records, end, bool(silent) or not in_reply, whole)
        run.is_sequel = in_reply
        return run

    def _unprompted(self, opener: Record, name: str | None) -> Run:
        """A run that answers no prompt. It has a turn only if that one turn started all it reports on."""
        names = reported_tasks(opener, name, self._tasks)
        started = [self._tasks[each] for each in names if each in self._tasks]
        for task, _ in started:
            self._silent_subagents.pop(task.id, None)
        turn = started[0][1] if started else None
        if turn and len(started) == len(names) and all(owner is turn for _, owner in started):
            return self._start(opener, name, turn, tuple(task.id for task, _ in started))
        run = self._start(opener, name, None, names)
        if names:
            run.refusal = "several-turns" if turn and len(started) == len(names) else "unproven-task"
        return run

    def _start(
        self, opener: Record, name: str | None, turn: StoredTurn | None, task_ids: tuple[str, ...] = ()
    ) -> Run:
        run = Run(opener, task_ids, id=name, turn=turn, workspace=self._workspace)
        if name:
            self._runs[name] = run
        if turn:
            turn.runs.append(run)
        else:
            promptless = self._current is None or self._current.refusal == "no-user-turn"
            run.refusal = "no-user-turn" if promptless else "other-run"
            self.transcript.strays.append(run)
        return run


def _is_real(record: Record, sent: Set[str]) -> bool:
    kind = (dig_text(record.message, "provenance", "kind") or "").lower()
    if kind in ("inter_session", "internal_system"):
        return False
    return kind == "external_user" or not looks_internal(record.text) or normalize(record.text) in sent


def _resumes(record: Record, run: Run) -> bool:
    """Whether an internal user record carries on `run`, as after a restart, and starts nothing of its own."""
    if run.doubt:
        return False
    tool = dig(record.message, "provenance", "sourceTool")
    if tool == "main_session_restart_recovery" or record.text.startswith(INTERRUPTED):
        end = run.end
        return end is None or end.message.get("stopReason") != "stop" or "openclawAbort" in end.message
    has_a_cause = tool or source_of(record) or record.run_id or record.text.startswith("[OpenClaw ")
    return not has_a_cause and not run.task_ids


def _may_be_named(run: Run, name: str) -> bool:
    """A run whose user record gave no id takes that of its rows. Only OpenClaw's own ids have a colon."""
    is_open = run.id is None and run.end is None
    return is_open and (":" not in name or any(task in name for task in run.task_ids))
