"""Runs the scenes, random traffic, laws and growth timings against a process or a Python `Subject`."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from attrs import evolve

from ..protocol_rules import fixed_parts
from ..scenes import scenes
from ..scenes.scene import say
from ..scenes.stage import written
from ..subject import Subject
from . import consistency
from .adapters import Adapter, InProcess, Process
from .asking import Asker
from .comparing import Comparer
from .growth import SHAPES
from .growth import growth as time_shape
from .parts import GIVABLE, given_in
from .report import LEVELS, Finding, Growth, Report
from .traffic import Moves, in_two_sessions, made_plain, our_outline, random_moves, with_senders, without_one

# A progress callback. It takes a stage's name and its steps, and yields the steps.
Progress: TypeAlias = Callable[[str, Sequence[Any]], Iterable[Any]]

_GREETING: Moves = [say("Hi")]


def _silently(_: str, steps: Sequence[Any]) -> Iterable[Any]:
    return steps


def examine(
    reducer: Subject | Sequence[str],
    *,
    version: int = 1,
    examples: int = 100,
    growth: bool = False,
    timeout: float = 5,
    progress: Progress = _silently,
) -> Report:
    """Find the faults of a `Subject` whose view is an outline, or of the adapter that a command starts.

    `examples` is the number of random conversations. A command has `timeout` seconds for each answer.
    """
    if version not in (1, 2):
        raise ValueError(f"version must be 1 or 2, got {version!r}")
    if isinstance(reducer, str):
        raise TypeError(f"give the command as a list of words, such as {reducer.split()!r}")
    adapter: Adapter = (
        InProcess(reducer)
        if isinstance(reducer, Subject)
        else Process(reducer, with_senders(written([], version)), timeout)
    )
    try:
        asker, randoms = Asker(adapter, version), random_moves(examples)
        given, findings = compare(asker, version, randoms, progress=progress)
        adapter.stop()  # Determinism is checked by comparing a new process with the old one.
        findings += _laws(asker, version, randoms, given, progress)
        timed = (
            [time_shape(adapter, version, each) for each in progress("growth", [*SHAPES])] if growth else []
        )
    finally:
        adapter.stop()
    findings = [*asker.findings, *findings, *(each for each in timed if isinstance(each, Finding))]
    return Report(
        version,
        _numbered(sorted(findings, key=lambda each: LEVELS.index(each.level))),
        [name for name in GIVABLE if name not in given],
        asker.asked,
        len(asker.skipped),
        [each for each in timed if isinstance(each, Growth)],
    )


def compare(
    asker: Asker,
    version: int,
    randoms: list[Moves],
    *,
    quirks: bool = True,
    delegation: bool = True,
    progress: Progress = _silently,
) -> tuple[set[str], list[Finding]]:
    """The keys and kinds that the adapter supports, and the findings where it differs from our reducer."""
    named = scenes(version, quirks=quirks, delegation=delegation)
    answers = [asker.shown(scene.moves) for scene in progress("scenes", named)]
    given = given_in(filter(None, [*answers, asker.shown(_GREETING, in_two_sessions)]))
    comparer = Comparer(asker, version, given)
    for scene in named:
        comparer.scene(scene)
    for scene in named:
        for moves in (scene.moves, *without_one(scene.moves)):
            comparer.breaches(moves)
    for moves in progress("random traffic", randoms):
        comparer.breaches(made_plain(moves, version))
    for moves in progress("random traffic with quirks", [*(scene.moves for scene in named), *randoms]):
        comparer.choices(moves)
    return given, [*([] if "message" in given else _shows_nothing(asker, version)), *comparer.findings]


def _shows_nothing(asker: Asker, version: int) -> list[Finding]:
    """The finding for an adapter that never shows the agent's text, which is the only required output."""
    if (got := asker.shown(_GREETING)) is None:
        return []
    messages = written(_GREETING, version)
    summary = 'No scene gives an item such as {"kind": "message", "text": "Hi"}.'
    return [Finding("shows-nothing", "law", summary, with_senders(messages), our_outline(messages), got)]


def _laws(
    asker: Asker, version: int, randoms: list[Moves], given: set[str], progress: Progress
) -> list[Finding]:
    staged = [scene.moves for scene in scenes(version)]
    # Only scenes that ACP fully specifies can run in a second session. Others may hard-code a session id.
    movable = [moves for moves in staged if fixed_parts(moves, version)]
    return [
        *consistency.determinism(asker, version, progress("determinism", [*staged, *randoms])),
        *consistency.chunking(asker, version, progress("chunking", [*staged, *randoms])),
        *consistency.independence(asker, version, progress("two sessions", [*movable, *randoms]), given),
    ]


def _numbered(findings: list[Finding]) -> list[Finding]:
    """Make the codes unique, since they name the saved files: the second `dies` becomes `dies-2`."""
    seen, numbered = Counter[str](), []
    for each in findings:
        seen[each.code] += 1
        numbered.append(each if seen[each.code] == 1 else evolve(each, code=f"{each.code}-{seen[each.code]}"))
    return numbered
