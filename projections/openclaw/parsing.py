"""Assigns each record to the run that wrote it, and each run to the turn that caused it."""

from collections.abc import Iterable, Set
from typing import Any

from attrs import evolve

from acp_timeline.events.json_values import dig, dig_text

from ..document.references import is_absolute
from .copies import STORED_COPY
from .prompts import INTERRUPTED, collected_prompts, looks_internal, normalize
from .records import Record, as_record
from .reports import refuse_shared_reports
from .tasks import Task, reported_tasks, source_of, started_task
from .transcript import Continuation, Run, StoredTurn, Subagent, Transcript

_MAX_KEY_PARTS = 12
# A pause of this many seconds means that the session was idle, so no subagent was waiting to report.
_IDLE = 30
# A queued prompt is moved back past at most this many prompts that were sent after it.
_MAX_OVERTAKEN = 100


def parse_transcript(records: Iterable[Any], sent: Set[str] = frozenset()) -> Transcript:
    """Group records into turns. A text in `sent` came from a real user, even if it looks internal."""
    rows = [(raw, as_record(raw)) for raw in records]
    parser = _Parser(sent, {each.run_id for _, each in rows if each and each.role == "assistant"})
    for raw, record in rows:
        parser.add(raw, record)
    refuse_shared_reports(parser.transcript)
    return parser.transcript


class _Parser:
    def __init__(self, sent: Set[str], answered_runs: Set[str | None]) -> None:
        self.transcript = Transcript()
        self._sent, self._answered_runs = sent, answered_runs
        self._seen: set[str] = set()
        self._runs: dict[str, Run] = {}
        # Each task and the turn that started it, under every name that a report may use.
        self._tasks: dict[str, tuple[Task, StoredTurn | None]] = {}
        self._unreported: dict[str, StoredTurn | None] = {}
        # The run that gets any row with no run id.
        self._current: Run | None = None
        # The newest turn. `_open_turn` is the same turn, but only until the next user record of any kind.
        self._newest: StoredTurn | None = None
        self._open_turn: StoredTurn | None = None
        # The previous message. `_previous_ids` has its id, and those of the notes and control records since.
        self._previous: Record | None = None
        self._previous_ids: set[str] = set()
        self._position = self._busy_since = 0
        self._after_reset = False
        self._workspace: str | None = None

    def add(self, raw: Any, record: Record | None) -> None:
        if record is None:
            self._control(raw)
        # A rewind copies the rows that it keeps.
        elif not (raw.get("id") and record.id in self._seen):
            self._seen.add(record.id)
            self._position += 1
            if (self._pause_before(record) or 0) > _IDLE and self._current and self._current.end:
                self._busy_since = self._position
            if record.role == "user":
                self._user(record)
            else:
                self._row(record)
            if record.is_copy:  # The gateway's note about the last run may be stored after the next prompt.
                self._previous_ids.add(record.id)
            else:
                self._previous, self._previous_ids = record, {record.id}

    def _pause_before(self, record: Record) -> float | None:
        """Seconds from storing the previous row to receiving this record.

        Negative for a prompt that was sent before the previous row was written.
        """
        previous = self._previous
        return record.received - previous.stored if previous and previous.stored and record.received else None

    def _control(self, raw: Any) -> None:
        kind, transcript = dig(raw, "type"), self.transcript
        if kind == "session":
            transcript.has_header = True
            transcript.updates_after_storing |= type(raw.get("version")) is int and raw["version"] >= 4
        if kind in ("session", "window"):
            folder = dig_text(raw, "cwd") or ""
            self._workspace = folder if is_absolute(folder) else None
        if kind == STORED_COPY:
            transcript.copies.add(raw)
        if dig_text(raw, "parentId") in self._previous_ids and (name := dig_text(raw, "id")):
            self._previous_ids.add(name)
        self._after_reset |= kind == "reset"
        # An unreadable row may have been a prompt, so the rows after it have no known turn.
        if kind in ("session", "reset", "unreadable"):
            self._current = self._open_turn = None

    def _user(self, record: Record) -> None:
        self._open_turn, current = None, self._current
        if _is_real(record, self._sent):
            self._prompt(record)
        elif current and current.id and record.key.endswith(":active-wake"):
            self._steered_report(record, current)
        elif current and _resumes(record, current):
            self._current = self._start(record, record.run_id, current.turn)
        else:
            self._current = self._unprompted(record, record.run_id)

    def _prompt(self, record: Record) -> None:
        texts = [record.text] if normalize(record.text) in self._sent else collected_prompts(record.text)
        target = dig_text(record.message, "__openclaw", "steerTargetRunId")
        waited = bool(target) or texts != [record.text] or (self._pause_before(record) or 0) < 0
        if not waited:
            self._busy_since = self._position
        # A record of several prompts has the time of the last, and one reply answers them all.
        earlier = [evolve(record, text=text, received=None, stored=None) for text in texts[:-1]]
        for prompt in (*earlier, evolve(record, text=texts[-1])):
            run = self._add_turn(prompt, waited)
            run.refusal = "several-turns" if earlier else None
        if target:
            self._take_id(target, run)

    def _add_turn(self, record: Record, waited: bool) -> Run:
        turn = self._newest = self._open_turn = StoredTurn([], self._after_reset, waited)
        self._current = self._start(record, record.run_id, turn)
        turns = self.transcript.turns
        place = len(turns)
        while place > max(len(turns) - _MAX_OVERTAKEN, 0) and _overtook(turns[place - 1], record):
            place -= 1
        turn.waited |= place < len(turns)
        turns.insert(place, turn)
        return self._current

    def _steered_report(self, record: Record, host: Run) -> None:
        """Handles a report that arrived while `host` was running. Later rows keep the host's run id."""
        run = self._current = self._unprompted(record, None)
        prompted = host.turn if host.turn and host is host.turn.runs[0] else None
        if host.end is None and prompted and not prompted.waited:
            # One reply now answers both the prompt and the report. ACP shows it in the host's turn, so its
            # files go there too.
            self._current = host
            if run.turn:
                run.turn.reported.update(run.task_ids)
            return
        if host.end is None and (host.refusal or host.turn is not run.turn):
            run.refusal = run.refusal or "several-turns"
        self._take_id(host.id or "", run)

    def _take_id(self, name: str, run: Run) -> None:
        """Assigns all later rows with this run id to `run`."""
        if (earlier := self._runs.get(name)) and earlier is not run:
            run.host = earlier.host or earlier
            run.host.steered.append(run)
        run.id, self._runs[name] = name, run

    def _row(self, record: Record) -> None:
        run = self._run_of(record)
        run.records.append(record)
        self.transcript.updates_after_storing |= record.run_id is not None
        if record.role == "assistant" and self._open_turn:
            self._open_turn.following_rows.append(record)
        # Mirrors and automation results can be written while another run is under way.
        if not (record.is_copy or record.is_automation):
            self._current = run
        if record.role == "assistant" and not (record.is_copy and run.end):
            run.end = record if record.is_final and record.message.get("stopReason") else None
        if run.end is record and not (record.run_id or record.is_copy):
            run.may_hold_report = next(iter(self._unreported.values()), run.turn) is not run.turn
        if run.turn and record.is_final:
            run.turn.reported.update(run.task_ids)
        if (task := started_task(record)) and task.id not in self._tasks:
            self._remember(task, run)

    def _remember(self, task: Task, run: Run) -> None:
        turn = None if run.continuation or run.refusal else run.turn
        self._tasks[task.id] = task, turn
        if turn:
            turn.tasks[task.id] = task
        if task.child:
            self._tasks[task.child] = task, turn
            if task.reports_back:
                self._unreported[task.id] = turn
                self.transcript.subagents.append(Subagent(task, turn, self._position))

    def _run_of(self, record: Record) -> Run:
        run, name = self._current, record.run_id or self._named_by_key(record)
        if name in self._runs:
            return self._runs[name]
        if name and run and _may_be_named(run, name):
            self._take_id(name, run)
            return run
        if name and run and run.turn and self._answers_queued_prompt(record, run):
            run.turn.waited = run.turn.answered_by_next_run = True
            self._take_id(name, run)
            return run
        if name or run is None or record.is_automation:
            return self._unprompted(record, name)
        goes_on = record.role == "assistant" and not record.is_copy
        return self._continuation(record, run, run.end) if goes_on and run.end and run.turn else run

    def _answers_queued_prompt(self, record: Record, run: Run) -> bool:
        """Whether `record` begins the reply to a queued prompt, which opened `run`.

        A queued prompt runs under a fresh run id. The first row of that run has the prompt as its parent.
        """
        turn, prompt = run.turn, run.opener
        if not (turn and run is turn.runs[0] and prompt.id in self._previous_ids):
            return False
        if (
            run.id in self._answered_runs
            or ":" in (record.run_id or ":")
            or record.is_automation
            or record.is_copy
        ):
            return False
        if record.parent_id:
            return record.parent_id in self._previous_ids
        # History fetched from the gateway has no parent ids, but its messages are numbered without gaps.
        return turn.waited or record.number is not None

    def _named_by_key(self, record: Record) -> str | None:
        parts = record.key.removeprefix("cli-assistant:").split(":", _MAX_KEY_PARTS)
        starts = (":".join(parts[:end]) for end in range(len(parts), 0, -1))
        # The idempotency key of a gateway's note starts with its run's id. A model's backend may use
        # unrelated keys.
        foreign = record.is_copy and self._current is not None and self._current.id is not None
        return next((each for each in starts if each in self._runs), record.key if foreign else None) or None

    def _continuation(self, record: Record, ended: Run, end: Record) -> Run:
        """Starts a run for a row that follows a finished run: a retry, or a subagent's report."""
        unreported = self._unreported
        in_reply = ended.extends_reply or (ended.turn is not None and ended is ended.turn.runs[0])
        if unreported and self.transcript.has_header and all(t is ended.turn for t in unreported.values()):
            run = self._start(record, None, ended.turn, (unreported.popitem()[0],))
        else:
            run = self._start(record, None, ended.turn)
            run.continuation = Continuation(end, bool(unreported) or not in_reply)
        run.extends_reply, run.refusal = in_reply, ended.refusal
        return run

    def _unprompted(self, opener: Record, name: str | None) -> Run:
        """Starts a run that answers no prompt. It gets a turn only if that turn started all its tasks."""
        names = reported_tasks(opener, name, self._tasks)
        started = [self._tasks[each] for each in names if each in self._tasks]
        for task, _ in started:
            self._unreported.pop(task.id, None)
        turn = started[0][1] if started else None
        ids = tuple(self._tasks[each][0].id if each in self._tasks else each for each in names)
        if turn and len(started) == len(names) and all(owner is turn for _, owner in started):
            return self._start(opener, name, turn, ids)
        run = self._start(opener, name, None, ids)
        if names:
            run.refusal = "several-turns" if turn and len(started) == len(names) else "unproven-task"
        return run

    def _start(
        self, opener: Record, name: str | None, turn: StoredTurn | None, task_ids: tuple[str, ...] = ()
    ) -> Run:
        run = Run(opener, task_ids, id=name, turn=turn, workspace=self._workspace, follows=self._newest)
        run.position, run.busy_since = self._position, self._busy_since
        self.transcript.runs.append(run)
        if name:
            self._runs[name] = run
        if turn:
            turn.runs.append(run)
        else:
            promptless = self._current is None or self._current.refusal == "no-user-turn"
            run.refusal = "no-user-turn" if promptless else "other-run"
        return run


def _is_real(record: Record, sent: Set[str]) -> bool:
    kind = (dig_text(record.message, "provenance", "kind") or "").lower()
    if kind in ("inter_session", "internal_system"):
        return False
    return kind == "external_user" or not looks_internal(record.text) or normalize(record.text) in sent


def _overtook(turn: StoredTurn, queued: Record) -> bool:
    """Whether this turn's prompt was sent after the `queued` one and yet stored before it."""
    other = turn.prompt
    if not (other.received and other.stored and queued.received and queued.stored):
        return False
    return other.received > queued.received and other.stored <= queued.stored


def _resumes(record: Record, run: Run) -> bool:
    """Whether an internal user record resumes `run`, as after a restart, and does not start a new run."""
    if run.continuation or (run.turn and run.refusal):
        return False
    tool = dig(record.message, "provenance", "sourceTool")
    if tool == "main_session_restart_recovery" or record.text.startswith(INTERRUPTED):
        end = run.end
        return end is None or end.message.get("stopReason") != "stop" or "openclawAbort" in end.message
    has_a_cause = tool or source_of(record) or record.run_id or record.text.startswith("[OpenClaw ")
    return not has_a_cause and not run.task_ids


def _may_be_named(run: Run, name: str) -> bool:
    """Whether `run` may take the id `name` from one of its rows, because its user record has no run id.

    An id with a colon belongs to a run that OpenClaw started itself, so it must name one of `run`'s tasks.
    """
    is_open = run.id is None and run.end is None
    return is_open and (":" not in name or any(task in name for task in run.task_ids))
