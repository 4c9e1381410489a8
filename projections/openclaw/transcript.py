"""A transcript as turns: each real user record, and the runs that belong to it."""

from attrs import Factory, define, field

from .copies import StoredCopies
from .records import Record
from .tasks import Task


@define(eq=False)
class Continuation:
    """Marks a run whose rows have no run id and come `after` a finished run.

    OpenClaw 2026.7 stores reports this way. `may_be_report` is true if a subagent has yet to report, or if
    the previous run answered no prompt.
    """

    after: Record
    may_be_report: bool


@define(eq=False)
class Run:
    """One stretch of the agent's work. `opener` is its user record or, if none was stored, its first row.

    It has `task_ids` if it reports on tasks, and a `refusal` if its files get no turn.
    """

    opener: Record
    task_ids: tuple[str, ...] = ()
    records: list[Record] = Factory(list)
    id: str | None = None
    turn: "StoredTurn | None" = field(default=None, repr=False)
    refusal: str | None = None
    workspace: str | None = None
    # The index of its opener among the records, and the index of the first record since the session was last
    # idle.
    position: int = 0
    busy_since: int = 0
    # The newest turn in the transcript when this run began.
    follows: "StoredTurn | None" = field(default=None, repr=False)
    # The record that ended the run. It is reset if anything but a gateway's note follows.
    end: Record | None = None
    continuation: Continuation | None = None
    # This run begins where a prompt's reply ended, so it may be more of that reply.
    extends_reply: bool = False
    # Steering adds a message to a run in progress. `host` is the run that this one was steered into, and
    # `steered` are the runs steered into this one. All share the host's run id.
    host: "Run | None" = field(default=None, repr=False)
    steered: "list[Run]" = field(factory=list, repr=False)
    # Its rows have no run id, and were written while another turn's subagent had yet to report.
    may_hold_report: bool = False

    @property
    def answers(self) -> list[Record]:
        return [record for record in self.records if record.role == "assistant"]


@define(eq=False)
class StoredTurn:
    """A prompt and its runs.

    The first run answers the prompt. OpenClaw started the later ones, and live ACP does not show them.
    """

    runs: list[Run]
    after_reset: bool = False
    # The prompt came while the agent was busy. ACP ends such a turn without its reply.
    waited: bool = False
    # The reply has a run id of its own, and is tied to the prompt only by being the next row.
    answered_by_next_run: bool = False
    tasks: dict[str, Task] = Factory(dict)
    # The ids of the tasks whose report is complete.
    reported: set[str] = Factory(set)
    # The assistant's rows from the prompt to the next user record, whichever run wrote them.
    following_rows: list[Record] = Factory(list)

    @property
    def prompt(self) -> Record:
        return self.runs[0].opener

    @property
    def awaits_report(self) -> bool:
        return any(task.reports_back and task.id not in self.reported for task in self.tasks.values())


@define(eq=False)
class Subagent:
    """A subagent that is expected to report back. The record at `position` started it."""

    task: Task
    turn: StoredTurn | None
    position: int


@define(eq=False)
class Transcript:
    """`turns` are ordered by when their prompts were sent, and `runs` by when they began."""

    turns: list[StoredTurn] = Factory(list)
    runs: list[Run] = Factory(list)
    subagents: list[Subagent] = Factory(list)
    copies: StoredCopies = Factory(StoredCopies)
    has_header: bool = False
    # OpenClaw 2026.9 advances a session's `updatedAt` only after it has stored the prompt.
    updates_after_storing: bool = False

    @property
    def is_from_start(self) -> bool | None:
        """Whether the transcript includes the session's first record. None if that is unknown."""
        first = self.runs[0].opener if self.runs else None
        if self.has_header or (first and first.number == 1):
            return True
        return False if first and (first.number or first.parent_id) else None
