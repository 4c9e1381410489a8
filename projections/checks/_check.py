"""`check`: a projection that passes each event by every rule."""

from collections.abc import Iterable

from attrs import frozen

from acp_timeline.events import Event
from acp_timeline.reducer import reduce
from acp_timeline.reducer._index import Index
from acp_timeline.reducer._vector import EMPTY, Vector, appended

from .._fold import Projection, fold
from . import _entities, _lifecycle, _setup, _wire
from ._rules import RULES, Finding
from ._seen import Broke, Note, Seen

MAX_PER_CODE = 100

_ON_EVENT = (
    *(_wire.readable, _wire.batches, _wire.paths, _wire.names),
    *(_setup.order, _setup.resume, _setup.advertised_calls, _setup.advertised_updates),
    *(
        _lifecycle.stop_reason,
        _lifecycle.echoes,
        _lifecycle.states,
        _lifecycle.cancels,
        _lifecycle.permissions,
    ),
    *(_entities.tools, _entities.compactions, _entities.elicitations, _entities.terminals),
)
_AT_END = (
    _lifecycle.echoes_at_end,
    _lifecycle.permissions_at_end,
    _entities.terminals_at_end,
    _entities.turns_at_end,
)


@frozen(slots=False)
class _Checked:
    seen: Seen = Seen()
    findings: Vector[Finding] = EMPTY
    counts: Index[str, int] = Index()

    def add(self, broke: Broke, event: Event) -> "_Checked":
        rule, count = RULES[broke.code], self.counts.find(broke.code) or 0
        if count >= MAX_PER_CODE:
            return self
        message = broke.message + (" (no more of this code are listed)" if count + 1 == MAX_PER_CODE else "")
        finding = Finding(
            broke.code, rule.level, broke.line or event.line, rule.side or event.sender, message, rule.advice
        )
        return _Checked(self.seen, appended(self.findings, finding), self.counts.set(broke.code, count + 1))


def _step(checked: _Checked, event: Event) -> _Checked:
    seen, notes = checked.seen, checked.seen.notes
    for rule in _ON_EVENT:
        for verdict in rule(seen, event):
            if isinstance(verdict, Note):
                notes = notes.set(verdict.key, verdict.value)
            else:
                checked = checked.add(verdict, event)
    return _Checked(Seen(reduce(seen.timeline, event), notes), checked.findings, checked.counts)


def check(events: Iterable[Event], *, ignore: Iterable[str] = ()) -> list[Finding]:
    """Where the traffic breaks ACP or trips clients, by line. `ignore` takes codes from `RULES`."""
    ignored = set(ignore)
    if unknown := ignored - RULES.keys():
        raise ValueError(f"no rule has the code {', '.join(sorted(unknown))}")
    (checked,) = fold(events, Projection(_Checked(), _step))
    for broke in [verdict for rule in _AT_END for verdict in rule(checked.seen)]:
        checked = checked.add(broke, Event())
    return sorted(
        (each for each in checked.findings if each.code not in ignored), key=lambda each: each.line or 0
    )
