"""The command-line options about an agent's files, and the object that carries them out.

Most commands read neither a transcript nor attached files, so the modules for that are imported on use.
"""

import functools
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import Factory, frozen

from acp_timeline.events import Event
from acp_timeline.projections.document.types import Document
from acp_timeline.projections.safe_text import one_line
from acp_timeline.projections.views.phrases import count
from acp_timeline.reducer import Session, State, replay

from ..files import InputError

if TYPE_CHECKING:
    from acp_timeline.projections.openclaw import Decision

    from ..live.store import Store
    from .coordinator import OpenClawCoordinator
    from .recover import Recoverer
    from .resolver import Resolver
    from .saving import Saver

TRANSCRIPT_HELP = "OpenClaw's state folder, a file in it, or a saved gateway reply"
_SESSIONS_NAMED = 3


@frozen(kw_only=True)
class FileOptions:
    """The values of the flags that `add_file_arguments` adds."""

    transcript: str | None = None
    session_key: str | None = None
    ends_together: bool | None = None
    explain: bool = False
    check_files: bool = False
    map_folder: list[tuple[str, str]] = Factory(list)
    embed: list[str] = Factory(list)
    save_files: str | None = None


def add_file_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("recovering OpenClaw's files").add_argument
    add("--transcript", metavar="PATH", help=TRANSCRIPT_HELP)
    add("--session-key", metavar="KEY", help="the stored session, if the recording does not name it")
    add("--ends-together", action=BooleanOptionalAction, help="both sides end at the same prompt")
    add("--explain", action="store_true", help="say on stderr what became of each piece of evidence")

    add = parser.add_argument_group("local files, which are otherwise left alone").add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("--check-files", action="store_true", help="look whether each attached file is there")
    add("--map-folder", metavar="RECORDED=LOCAL", type=_mapping, help="look in LOCAL instead", **repeated)
    add("--embed", metavar="FOLDER", help="put attached files from FOLDER into the page", **repeated)
    add("--save-files", metavar="FOLDER", help="copy the agent's files into FOLDER, by conversation and turn")


def _mapping(text: str) -> tuple[str, str]:
    recorded, _, local = text.partition("=")
    if not recorded or not local:
        raise ArgumentTypeError(f"expected RECORDED=LOCAL, got {text!r}")
    return recorded, local


class AgentFiles:
    """Recovers, checks, embeds and saves files for one run of a command.

    Call `recover` and then `deliver` for each state, and `finish` at the end. They open the transcript only
    once. `in_groups` says that there is a state for each group of a folder's sessions. `stops_early` says
    that the states end before their recording does, as with `--at`. `masks` are the redaction patterns, or
    None for no redaction.
    """

    def __init__(
        self,
        options: FileOptions,
        *,
        masks: list[re.Pattern[str]] | None = None,
        in_groups: bool = False,
        stops_early: bool = False,
    ) -> None:
        _refuse_conflicts(options)
        self._options, self._masks, self._in_groups = options, masks, in_groups
        self._ends_together = bool(options.ends_together) if stops_early else options.ends_together
        # What the latest `recover` decided.
        self._decisions: tuple[Decision, ...] = ()
        self._printed: set[str] = set()
        self._skipped = 0
        self._has_evidence = False
        self._embed_notes: Counter[str] = Counter()

    @property
    def store_paths(self) -> list[Path]:
        """The files and folders of the transcript, where a command must not write."""
        if self._options.transcript is None:
            return []
        from .source import store_paths

        return store_paths(self._options.transcript)

    def recover(self, state: State, session_id: str | None = None) -> State:
        """The state with its recovered files and, if the options ask for them, the results of disk checks."""
        if self._options.transcript is not None:
            state = self._recovered(state, session_id)
        elif any(map(_is_openclaw, state.sessions)):
            self._warn("OpenClaw drops files from ACP; to put them back, add --transcript ~/.openclaw")
        checks = self._checks(state)
        return replay(checks, state) if checks else state

    def deliver(self, data: Document, state: State) -> None:
        """Embed files in `data`, and save the files of its turns, as far as the options ask for either."""
        if self._options.embed:
            from .embedding import embed_files

            self._embed_notes += embed_files(data, state, self._resolver, self._options.embed)
        if self._options.save_files:
            self._saver.save(data, state, self._decisions)

    def finish(self) -> None:
        """Print the totals. Raises `InputError` if the transcript held none of a folder's conversations."""
        if self._options.transcript is not None:
            self._recoverer.require_a_match()
            self._report_recovery()
        for note, number in self._embed_notes.items():
            self._warn(f"{count(number, 'file')} {note}")
        if self._options.save_files:
            self._warn(self._saver.summary())

    def open_transcript(self) -> None:
        """Raise `InputError` now if the transcript's path is wrong."""
        if self._options.transcript is not None:
            _ = self._recoverer

    def current_events(self, state: State, session_id: str | None) -> list[Event]:
        """For `--follow`: the supplements and file checks that `recover` would apply to `state` now.

        Each call reopens OpenClaw's transcript, which may have grown since the last call.
        """
        events: list[Event] = []
        if self._options.transcript is not None and (session_id is None or state.session(session_id)):
            vars(self).pop("_recoverer", None)
            self._skipped = 0
            try:
                state = self._recovered(state, session_id)
                self._report_recovery()
                events += [each.supplement for each in self._decisions if each.supplement]
            except InputError as error:  # OpenClaw may not have stored the session yet.
                self._warn(str(error))
        return events + self._checks(state)

    def coordinator(self, store: "Store") -> "OpenClawCoordinator | None":
        """For `--follow`: a coordinator that waits for files which reach the transcript after their turn."""
        if self._options.transcript is None:
            return None
        from .coordinator import OpenClawCoordinator

        return OpenClawCoordinator(store, self._options.transcript, folders=dict(self._options.map_folder))

    @functools.cached_property
    def _recoverer(self) -> "Recoverer":
        from .recover import Recoverer

        return Recoverer(
            self._options.transcript or "",
            ends_together=self._ends_together,
            session_key=self._options.session_key,
            in_groups=self._in_groups,
        )

    @functools.cached_property
    def _saver(self) -> "Saver":
        from .saving import Saver

        return Saver(self._options.save_files or "", self._resolver, _say, by_conversation=self._in_groups)

    @functools.cached_property
    def _first_resolver(self) -> "Resolver":
        from .resolver import Resolver

        folders = dict(self._options.map_folder)
        return Resolver.of(Session(""), folders=folders, state_folder=self._options.transcript)

    def _resolver(self, session: Session) -> "Resolver":
        return self._first_resolver.for_session(session)

    def _recovered(self, state: State, session_id: str | None) -> State:
        from acp_timeline.projections.openclaw.recovery import skipped_evidence

        # A file is saved under the session that ran its turn, so recover the conversation's other sessions
        # too.
        recovery = self._recoverer.recover(state, session_id, all_windows=bool(self._options.save_files))
        if not self._in_groups:
            self._recoverer.require_a_match()
        self._decisions = recovery.decisions
        self._skipped += len(skipped_evidence(recovery.decisions))
        self._has_evidence |= bool(recovery.decisions)
        for warning in recovery.warnings:
            self._warn(warning)
        if self._options.explain:
            name_sessions = self._in_groups or len(state.sessions) > 1
            self._print_new(_explanation(state, each, name_sessions) for each in recovery.decisions)
        return recovery.state

    def _report_recovery(self) -> None:
        if self._options.explain:
            self._print_new([] if self._has_evidence else ["the transcript names no files"])
        elif self._skipped:
            files = count(self._skipped, "file")
            self._warn(f"skipped {files} in the transcript with no certain turn; --explain says why")

    def _checks(self, state: State) -> list[Event]:
        options = self._options
        if not (options.check_files or options.map_folder or options.embed or options.save_files):
            return []
        return [event for each in state.sessions for event in self._resolver(each).events(each.turns)]

    def _warn(self, message: str) -> None:
        self._print_new([f"acp-timeline: {message}"])

    def _print_new(self, lines: Iterable[str]) -> None:
        """Print the lines that no earlier call has printed."""
        new = [line for line in lines if line not in self._printed]
        self._printed.update(new)
        if new and self._masks is not None:
            from acp_timeline.projections.redaction import Redactor

            new = Redactor(self._masks).data(new)
        for line in new:
            _say(line)


def _refuse_conflicts(options: FileOptions) -> None:
    needs_transcript = options.explain or options.session_key or options.ends_together is not None
    if needs_transcript and not options.transcript:
        raise InputError("--explain, --session-key and --ends-together need --transcript")
    for folder in (*options.embed, *dict(options.map_folder).values()):
        if not Path(folder).expanduser().is_dir():
            raise InputError(f"{folder}: no such folder")


def _is_openclaw(session: Session) -> bool:
    return "openclaw" in (session.agent.name or "").lower() or session.conversation is not None


def _say(line: str) -> None:
    print(one_line(line), file=sys.stderr)


def _explanation(state: State, decision: "Decision", name_sessions: bool) -> str:
    what = ", ".join(file.uri for file in decision.evidence.attachments) or "(no file)"
    where = "no turn"
    if (supplement := decision.supplement) and (session := state.session(supplement.session_id)):
        where = f"turn {(session.place_of(supplement.turn_id) or 0) + 1} ({supplement.turn_id})"
    if name_sessions:
        ids = decision.session_ids
        more = f" and {len(ids) - _SESSIONS_NAMED} more" if ids[_SESSIONS_NAMED:] else ""
        where = f"session {' or '.join(ids[:_SESSIONS_NAMED])}{more}, {where}"
    return one_line(f"{where}: {what[:300]} [{decision.evidence.kind}; {decision.code}; {decision.reason}]")
