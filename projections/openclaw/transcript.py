"""A transcript as turns: each real user record, and the runs that belong to it."""

from attrs import Factory, define, field

from .records import Record
from .tasks import Task


@define
class Doubt:
    """`rows` come `after` a run had ended and name none, which is how 2026.7 would store a report.

    They are `contested` if a subagent has yet to report, or if what ended was no reply. Unless the
    transcript is `whole`, a subagent may have been started before it begins.
    """

    rows: list[Record]
    after: Record
    contested: bool
    whole: bool


@define
class Run:
    """One spell of the agent's work. `opener` is its user record or, if none was stored, its first row.

    It has `task_ids` if it reports on tasks, and a `refusal` if it belongs to no `turn`.
    """

    opener: Record
    task_ids: tuple[str, ...] = ()
    records: list[Record] = Factory(list)
    id: str | None = None
    turn: "StoredTurn | None" = field(default=None, eq=False, repr=False)
    refusal: str | None = None
    workspace: str | None = None
    # The record that ended it, if nothing but the gateway's notes has come since.
    end: Record | None = None
    # It goes on where a prompt's reply ended, and may be more of that reply.
    is_sequel: bool = False
    doubt: Doubt | None = None

    @property
    def answers(self) -> list[Record]:
        return [record for record in self.records if record.role == "assistant"]


@define
class StoredTurn:
    """The first run answers the prompt. Later ones are OpenClaw's own doing, and never reach live ACP."""

    runs: list[Run]
    after_reset: bool = False
    tasks: dict[str, Task] = Factory(dict)
    # The ids of those whose report is complete.
    reported: set[str] = Factory(set)
    # The assistant's rows from the prompt to the next user record, whichever run wrote them.
    standing: list[Record] = Factory(list)

    @property
    def prompt(self) -> Record:
        return self.runs[0].opener

    @property
    def awaits_report(self) -> bool:
        return any(task.reports_back and task.id not in self.reported for task in self.tasks.values())


@define
class Transcript:
    """`strays` belong to no turn: they precede the first, or no prompt that is here caused them.

    It is `whole` if it has its header. `stamps_late` is true of the releases that move a session's
    `updatedAt` only after they have stored the prompt.
    """

    turns: list[StoredTurn] = Factory(list)
    strays: list[Run] = Factory(list)
    whole: bool = False
    stamps_late: bool = False
