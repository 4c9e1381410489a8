"""The laws for a Python reducer, one function each. Most inspect its states, which `examine` cannot see.

Each runs Hypothesis with a fixed seed, for as many examples as the active profile says. On a failure it
raises `LawBroken` with the smallest traffic that it found. With `any_order`, a law is also tested on
arbitrary messages in arbitrary order.
"""

import copy
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import accumulate, pairwise, permutations
from pathlib import Path
from typing import Any

from attrs import evolve
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from acp_timeline.events import Attachment, MediaSupplement, ReadToken

from . import wire
from .anything import ENVELOPES, any_traffic
from .applying import applied
from .examining.adapters import InProcess
from .examining.asking import Asker
from .examining.engine import compare
from .examining.traffic import random_moves, recut
from .history_traffic import HistoryCase, histories
from .openclaw import OpenClawCase, openclaw_cases
from .strategies import conversations, damaged_conversations, event_lists, moves, opening, restarts
from .subject import Subject
from .writer import Writer

__all__ = [
    "LawBroken",
    "agrees_with_model",
    "chunking_is_invisible",
    "deterministic",
    "files_keep_their_turn",
    "files_show_once",
    "folds_compose",
    "history_stands",
    "ids_are_unique",
    "merges_lose_nothing",
    "never_raises",
    "patches_lead_anywhere",
    "sessions_are_independent",
    "states_never_change",
    "stores_go_on",
    "supplements_are_upserts",
    "supplements_stay_in_their_turn",
]

_TRAFFIC = conversations(quirks=True)
# Tried before any random traffic, so that a basic fault is found at once and needs no shrinking.
_SIMPLEST = [wire.prompt("go"), wire.say("Hi")]
_FOLD_ELSEWHERE = """import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
subject, cases = pickle.load(sys.stdin.buffer)
states = [subject.run(case) for case in cases]
pickle.dump([(state, repr(subject.view(state))) for state in states], sys.stdout.buffer)"""


class LawBroken(AssertionError):
    """A law does not hold. `messages` is the traffic on which it fails."""

    def __init__(self, what: str, messages: list[Any]) -> None:
        super().__init__("\n".join([f"{what}, on:", *(json.dumps(each, default=repr) for each in messages)]))
        self.messages = messages


def _require(holds: object, what: str, messages: list[Any]) -> None:
    if not holds:
        raise LawBroken(what, messages)


def _needed(part: Callable[..., Any] | None, name: str) -> Callable[..., Any]:
    if part is None:
        raise ValueError(f"this law needs Subject({name}=...)")
    return part


def _traffic(any_order: bool) -> st.SearchStrategy[list[Any]]:
    return any_traffic() | conversations(quirks=True, delegation=True) if any_order else _TRAFFIC


def _for_all(
    *strategies: st.SearchStrategy[Any], first: tuple[Any, ...] = ()
) -> Callable[[Callable[..., None]], None]:
    """Run the decorated check at once: on the arguments in `first`, if any, and then on random ones."""
    quiet = settings(
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    return lambda check: quiet(given(*strategies)(example(*first)(check) if first else check))()


def deterministic(subject: Subject, *, other_processes: bool = True, any_order: bool = False) -> None:
    """Law 1: the same events give the same state, in any process.

    With `other_processes`, `subject` and its states must be picklable.
    """
    cases = []

    @_for_all(_traffic(any_order))
    def _(messages: list[Any]) -> None:
        cases.append(messages)
        _require(
            subject.run(messages) == subject.run(messages), "two folds of the same events differ", messages
        )

    for seed in ("1", "2") if other_processes else ():
        child = subprocess.run(
            [sys.executable, "-c", _FOLD_ELSEWHERE],
            input=pickle.dumps(sys.path) + pickle.dumps((subject, cases)),
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONHASHSEED": seed},
            check=True,
        )
        for messages, (state, shown) in zip(cases, pickle.loads(child.stdout), strict=True):
            ours = subject.run(messages)
            _require(
                (state, shown) == (ours, repr(subject.view(ours))),
                f"hash seed {seed} changes the state",
                messages,
            )


def states_never_change(subject: Subject, *, any_order: bool = False) -> None:
    """Law 2: an earlier state never changes, even if the caller then clears the messages that it passed."""

    def wipe(value: Any) -> None:
        if isinstance(value, dict | list):
            for each in list(value.values() if isinstance(value, dict) else value):
                wipe(each)
            value.clear()

    @_for_all(_traffic(any_order), first=(_SIMPLEST,))
    def _(messages: list[Any]) -> None:
        passed, state, kept = copy.deepcopy(messages), subject.fold([]), []
        for each in passed if subject.takes_messages else wire.events(passed):
            kept.append((state, copy.deepcopy(state)))
            state = subject.step(state, each)
        kept.append((state, copy.deepcopy(state)))
        wipe(passed)
        _require(all(old == snapshot for old, snapshot in kept), "an earlier state changed", messages)


def folds_compose(subject: Subject, *, any_order: bool = False) -> None:
    """Law 3: folding in two parts, or with `subject.replay`, equals folding once, in any line format."""

    @_for_all(_traffic(any_order), st.integers(0, 40), st.sampled_from(list(ENVELOPES)))
    def _(messages: list[Any], cut: int, envelope: str) -> None:
        inputs = list(subject.inputs(messages, envelope))
        once = subject.fold(inputs)
        # A copy, and an unrelated run in between, expose anything that is kept outside the state.
        halfway = copy.deepcopy(subject.fold(inputs[:cut]))
        subject.run([wire.prompt("elsewhere"), wire.say("elsewhere")])
        _require(
            subject.fold(inputs[cut:], halfway) == once, f"folding in two parts differs at {cut}", messages
        )
        if subject.replay:
            fast = subject.replay(subject.inputs(messages, envelope), subject.fold([]))
            resumed = subject.replay(inputs[cut:], subject.fold(inputs[:cut]))
            _require(fast == resumed == once, f"the fast fold differs where lines are {envelope}", messages)


def chunking_is_invisible(subject: Subject, *, any_order: bool = False) -> None:
    """Law 4: how the agent's text was cut into chunks changes nothing in the view."""

    @_for_all(_traffic(any_order), st.integers(1, 4), first=(_SIMPLEST, 1))
    def _(messages: list[Any], at: int) -> None:
        cut = recut(messages, lambda text: (text[:at], text[at:]))
        _require(
            subject.view(subject.run(cut)) == subject.view(subject.run(messages)),
            "other chunks give another view",
            cut,
        )


def sessions_are_independent(subject: Subject) -> None:
    """Law 5: interleaving two sessions changes neither of them. `view` must be keyed by session id."""

    @_for_all(st.data(), st.sampled_from([1, 2]))
    def _(data: st.DataObject, version: int) -> None:
        alone = {
            name: data.draw(conversations(version=version, quirks=True, session=name, setup=False))
            for name in "ab"
        }
        order = data.draw(st.permutations([name for name, messages in alone.items() for _ in messages]))
        streams = {name: iter(messages) for name, messages in alone.items()}
        mixed = opening(version) + [next(streams[name]) for name in order]
        together = subject.view(subject.run(mixed))
        for name, messages in alone.items():
            expected = subject.view(subject.run(opening(version) + messages)).get(name)
            _require(together.get(name) == expected, f"session {name} depends on the other", mixed)


def never_raises(subject: Subject, *, any_order: bool = False) -> None:
    """Law 6: no JSON value makes decoding or reducing raise."""

    @_for_all(damaged_conversations(any_order=any_order))
    def _(messages: list[Any]) -> None:
        try:
            subject.view(
                subject.fold(
                    messages if subject.takes_messages else wire.events(*([each] for each in messages))
                )
            )
        except Exception as error:
            raise LawBroken(f"it raised {error!r}", messages) from error


def agrees_with_model(
    subject: Subject, *, version: int | None = None, quirks: bool = True, delegation: bool = False
) -> None:
    """The subject's view, which must be an outline, equals our reducer's.

    Unlike in `examine`, a difference that ACP allows is a failure too.
    """
    randoms = random_moves(settings().max_examples, quirks=quirks, delegation=delegation)
    for each in [version] if version else [1, 2]:
        asker = Asker(InProcess(subject), each)
        _, differences = compare(asker, each, randoms, quirks=quirks, delegation=delegation)
        for found in (*asker.findings, *differences):
            what = f"{found.summary} Expected {found.expected!a}, got {found.got!a}"
            raise LawBroken(what, [line["msg"] for line in found.messages])


def _with_a_turn(subject: Subject) -> Callable[[Callable[[list[Any], Any, MediaSupplement], None]], None]:
    """A decorator that runs a check on random traffic, one of its turns, and a supplement for that turn."""

    def run(check: Callable[[list[Any], Any, MediaSupplement], None]) -> None:
        @_for_all(_TRAFFIC, st.integers(0, 9), first=(_SIMPLEST, 0))
        def _(messages: list[Any], which: int) -> None:
            if turns := subject.view(subject.run(messages)).get(wire.SESSION):
                turn = turns[which % len(turns)]
                check(
                    messages, turn, MediaSupplement(wire.SESSION, turn["id"], "x", 0, [Attachment("/out/x")])
                )

    return run


def _files(subject: Subject, messages: list[Any], *supplements: MediaSupplement) -> Any:
    turns = subject.view(subject.run(messages, *supplements))[wire.SESSION]
    return next(turn["files"] for turn in turns if turn["id"] == supplements[0].turn_id)


def supplements_are_upserts(subject: Subject) -> None:
    """Law 7: applying a supplement again replaces it in place, and the order of arrival changes nothing."""

    @_with_a_turn(subject)
    def _(messages: list[Any], turn: Any, x: MediaSupplement) -> None:
        y = evolve(x, evidence_id="y", position=1, attachments=[Attachment("/out/y")])
        x_again = evolve(x, position=2, attachments=[Attachment("/out/z")])
        _require(subject.run(messages, x, x) == subject.run(messages, x), "twice differs from once", messages)
        _require(
            subject.run(messages, x, y) == subject.run(messages, y, x),
            "the order of arrival changes the state",
            messages,
        )
        replaced = _files(subject, messages, x, y, x_again)
        _require(replaced == [*turn["files"], "/out/z", "/out/y"], "a replaced item moved", messages)


def supplements_stay_in_their_turn(subject: Subject) -> None:
    """Law 8: a supplement adds only to its own turn's files, and a stale one changes nothing."""

    @_with_a_turn(subject)
    def _(messages: list[Any], turn: Any, x: MediaSupplement) -> None:
        before = subject.view(subject.run(messages))
        turns = [
            {**each, "files": [*each["files"], "/out/x"]} if each == turn else each
            for each in before[wire.SESSION]
        ]
        _require(
            subject.view(subject.run(messages, x)) == {**before, wire.SESSION: turns},
            "more changed than its turn",
            messages,
        )
        stale = (
            evolve(x, turn_id="none"),
            evolve(x, session_id="none"),
            evolve(x, token=ReadToken(99, x.turn_id, 1)),
        )
        _require(
            subject.view(subject.run(messages, *stale)) == before, "a stale supplement counted", messages
        )


def files_show_once(subject: Subject) -> None:
    """Law 9: a turn shows each file once, and prefers a file sent through ACP to a recovered one."""

    @_with_a_turn(subject)
    def _(messages: list[Any], turn: Any, x: MediaSupplement) -> None:
        native = [Attachment(uri.removeprefix("file://")) for uri in turn["files"]]
        twin = evolve(x, evidence_id="y", position=1, attachments=[Attachment("file:///out/x"), *native])
        _require(
            _files(subject, messages, twin, x) == [*turn["files"], "/out/x"], "a file shows twice", messages
        )


def files_keep_their_turn(subject: Subject) -> None:
    """Law 10: `recover` puts no file under another turn, and misses none if no turn is missing."""
    recover = _needed(subject.recover, "recover")

    @_for_all(openclaw_cases())
    def _(case: OpenClawCase) -> None:
        turns = subject.view(recover(subject.run(case.messages), case.records)).get(wire.SESSION, [])
        got, shown = [turn["files"] for turn in turns], case.messages + case.records
        right = all(set(found) <= set(due) for found, due in zip(got, case.files, strict=True))
        _require(right or not case.tellable, f"a file is under the wrong turn: {got}", shown)
        _require(got == case.files or not case.whole, f"a file was missed: {got}", shown)


def ids_are_unique(subject: Subject) -> None:
    """Law 11: turn ids are unique within a session, and item ids within a turn."""
    export = _needed(subject.export, "export")

    @_for_all(_traffic(any_order=True))
    def _(messages: list[Any]) -> None:
        for session in export(subject.run(messages))["sessions"]:
            turns = session["turns"]
            for group in (turns, *(turn["items"] for turn in turns)):
                ids = [each["id"] for each in group]
                _require(len(set(ids)) == len(ids), f"an id stands twice in {ids}", messages)


def patches_lead_anywhere(subject: Subject) -> None:
    """Law 12: applying `patches(a, b)` to `export(a)` gives `export(b)`, for any two states."""
    export, patches = _needed(subject.export, "export"), _needed(subject.patches, "patches")
    inputs = any_traffic() if subject.takes_messages else event_lists(any_order=True)
    inputs |= histories().map(lambda case: list(subject.inputs(case.messages)))

    @_for_all(inputs, inputs, st.integers(0, 40))
    def _(first: list[Any], second: list[Any], fork: int) -> None:
        states = list(accumulate(first, subject.step, initial=subject.fold([])))
        early = states[fork % len(states)]
        far = [early, states[-1], subject.fold(second, early)]
        for old, new in (*pairwise(states), *permutations(far, 2)):
            got = applied(export(old), patches(old, new))
            _require(got == export(new), "the patches lead elsewhere", [*first, *second])


def stores_go_on(subject: Subject) -> None:
    """Law 13: closing a store and opening it again, with or without a checkpoint, changes nothing."""
    open_store = _needed(subject.open_store, "open_store")

    def run(parts: list[list[Any]], keeps_checkpoints: bool) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            journal = Path(folder) / "journal.jsonl"
            for part in parts:
                with open_store(journal, clock=lambda: 1.8e9) as store:
                    for message in part:
                        store.feed(message)
                for cache in set() if keeps_checkpoints else set(Path(folder).iterdir()) - {journal}:
                    cache.unlink()
            return store.state

    @_for_all(_traffic(any_order=True), st.integers(0, 40), st.booleans())
    def _(messages: list[Any], cut: int, keeps_checkpoints: bool) -> None:
        cut %= len(messages) + 1
        reopened = run([messages[:cut], messages[cut:]], keeps_checkpoints)
        _require(
            reopened == run([messages], False), f"reopening after {cut} messages changes the state", messages
        )


def history_stands(subject: Subject) -> None:
    """Law 14: a restart and a reload, even one that is lossy or cut off, change no turn that had ended."""

    @_for_all(st.sampled_from([1, 2]), st.lists(moves(quirks=True, delegation=True), max_size=12), restarts())
    def _(version: int, before: list[Any], restart: Any) -> None:
        writer = Writer(version)
        writer.messages += [*opening(version), *wire.new_session()]
        writer.play([*before, ("end", "end_turn")])
        seen = subject.view(subject.run(writer.messages))
        writer.restart(*restart[1:])
        _require(
            subject.view(subject.run(writer.messages)) == seen,
            "a reload changed what was seen",
            writer.messages,
        )


def merges_lose_nothing(subject: Subject) -> None:
    """Law 16: each resent reply and call shows once, under its own prompt. A second reload adds nothing."""

    @_for_all(histories())
    def _(case: HistoryCase) -> None:
        turns = subject.view(subject.run(case.messages)).get(wire.SESSION, [])
        for work, prompt in case.work.items():
            prompts = [turn["prompt"] or "" for turn in turns for item in turn["items"] if work in str(item)]
            _require(len(prompts) == 1, f"{work!r} shows {len(prompts)} times", case.messages)
            _require(prompts[0].endswith(prompt), f"{work!r} is under {prompts[0]!r}", case.messages)
        twice = [*case.messages, *case.again]
        _require(
            subject.view(subject.run(twice)).get(wire.SESSION, []) == turns,
            "a second merge changed the turns",
            twice,
        )
