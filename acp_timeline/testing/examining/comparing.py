"""Compares what a reducer shows with what ours does, and reports each distinct difference once."""

from attrs import frozen

from .. import wire
from ..outlines import Outline
from ..protocol_rules import RULES, Rule, fixed_parts
from ..scenes.scene import Scene
from ..scenes.stage import written
from .asking import Asker
from .parts import Part, differing, narrowed
from .report import Finding
from .traffic import Moves, contains, kinds_of, our_outline, shrunk, with_senders, without_one


@frozen
class _Compared:
    """A conversation's two outlines and the `parts` that differ. `fixed` names the parts that ACP decides."""

    expected: Outline
    got: Outline
    parts: list[Part]
    fixed: set[str]

    def breaks(self, part: Part) -> bool:
        return part in self.parts and part.name in self.fixed

    def expected_value(self, part: Part) -> object:
        return part.of(self.expected, self.expected, self.expected)


class Comparer:
    """Collects findings. Compare the scenes first, because a scene explains a finding best."""

    def __init__(self, asker: Asker, version: int, given: set[str]) -> None:
        self.findings: list[Finding] = []
        self._asker, self._version, self._given = asker, version, given
        # Each protocol breach so far: the part that differed, and the kinds of its messages.
        self._breaches: list[tuple[Part, list[str]]] = []
        self._reported: set[Part] = set()
        self._compared: dict[str, _Compared] = {}

    def scene(self, scene: Scene) -> None:
        compared = self._compare(scene.moves)
        for part in compared.parts:
            if part.name in scene.parts.split() and not self._shows_with_less(scene, part, compared):
                rule = scene.rule or (RULES[self._version][part.name] if compared.breaks(part) else None)
                self._add(scene.moves, part, rule, scene)
                self._reported.update(compared.parts)
                return

    def _shows_with_less(self, scene: Scene, part: Part, whole: _Compared) -> bool:
        """Whether the fault also shows with a move left out, and so is more general than the scene.

        If the scene shows a protocol breach, the smaller conversation must show a breach too, not a `choice`.
        """
        is_breach = scene.rule.binding if scene.rule else whole.breaks(part)
        size = len(written(scene.moves, self._version))
        for fewer in without_one(scene.moves):
            if len(written(fewer, self._version)) < size:
                less = self._compare(fewer)
                is_same = part in less.parts and less.expected_value(part) == whole.expected_value(part)
                if less.breaks(part) or (is_same and not is_breach):
                    return True
        return False

    def breaches(self, moves: Moves) -> None:
        """Report protocol breaches. Skip any that contains the messages of a known one in the same part."""
        if not fixed_parts(moves, self._version):
            return
        compared = self._compare(moves)
        for part in filter(compared.breaks, compared.parts):
            few = self._shrunk(moves, part, to_a_breach=True)
            kinds = kinds_of(written(few, self._version))
            if not any(part == known and contains(kinds, each) for known, each in self._breaches):
                self._add(few, part, RULES[self._version][part.name])

    def choices(self, moves: Moves) -> None:
        """Report differences that ACP allows. They combine endlessly, so report each part at most once."""
        for part in self._compare(moves).parts:
            if part not in self._reported:
                few = self._shrunk(moves, part, to_a_breach=False)
                self.breaches(few)
                if part not in self._reported:
                    self._add(few, part, None)

    def _shrunk(self, moves: Moves, part: Part, *, to_a_breach: bool) -> Moves:
        def fails(fewer: Moves) -> bool:
            compared = self._compare(fewer)
            return compared.breaks(part) if to_a_breach else part in compared.parts

        return shrunk(moves, fails, guess=1)

    def _compare(self, moves: Moves) -> _Compared:
        if (key := repr([*moves])) not in self._compared:
            self._compared[key] = self._compare_anew(moves)
        return self._compared[key]

    def _compare_anew(self, moves: Moves) -> _Compared:
        if (shown := self._asker.shown(moves)) is None:
            return _Compared({}, {}, [], set())
        ours = our_outline(written(moves, self._version))
        if "sessions" not in self._given:
            ours = {wire.SESSION: ours.get(wire.SESSION, [])}
        expected, got = narrowed(ours, self._given), narrowed(shown, self._given)
        return _Compared(expected, got, differing(got, expected), fixed_parts(moves, self._version))

    def _add(self, moves: Moves, part: Part, rule: Rule | None, scene: Scene | None = None) -> None:
        messages, compared = written(moves, self._version), self._compare(moves)
        is_breach = rule is not None and rule.binding
        self._reported.add(part)
        self._breaches += [(part, kinds_of(messages))] if is_breach else []
        self.findings.append(
            Finding(
                scene.code if scene else f"{'wrong' if is_breach else 'other'}-{part.name}",
                "protocol" if is_breach else "choice",
                part.fault,
                with_senders(messages),
                compared.expected,
                compared.got,
                rule.cited(self._version) if rule else None,
                scene.behaviour if scene else None,
                scene.agents if scene else None,
            )
        )
