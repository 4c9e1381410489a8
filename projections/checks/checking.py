"""`check`: a projection that passes each event by the rules for its type."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias, get_type_hints

from attrs import evolve

from acp_timeline.events import Diagnostic, Disconnected, Event, Request
from acp_timeline.events.internals import Side
from acp_timeline.framework import Projection, fold
from acp_timeline.reducer import reduce
from acp_timeline.reducer.internals import EMPTY, Vector, appended

from . import capabilities, entities, form, lifecycle, setup, wire
from .damage import Damage
from .rules import RULES, Finding
from .seen import Breach, Note, Seen, Verdicts

MAX_PER_CODE = 100

_OnEvent: TypeAlias = Callable[[Seen, Any], Verdicts]
# What was broken, then the line and the sender of the event that showed it.
_Charge: TypeAlias = tuple[Breach, int | None, Side | None]

# A rule gets the events that the annotation of its `event` names.
_ON_EVENT: tuple[_OnEvent, ...] = (
    *(form.calls, form.updates, form.unread_updates, form.diagnostics),
    *(wire.requests, wire.responses, wire.batches, wire.names),
    *(setup.order, setup.resumes, setup.replays),
    *(capabilities.calls, capabilities.prompts, capabilities.updates),
    *(capabilities.logins, capabilities.offered_logins),
    *(lifecycle.detached_calls, lifecycle.echoes, lifecycle.states, lifecycle.endings),
    *(lifecycle.cancels, lifecycle.after_cancel, lifecycle.permissions),
    *(entities.tools, entities.compactions, entities.elicitations, entities.terminals),
)
_AT_END: tuple[Callable[[Seen], Iterable[Breach]], ...] = (
    wire.requests_at_end,
    *(lifecycle.echoes_at_end, lifecycle.states_at_end, lifecycle.permissions_at_end),
    *(entities.terminals_at_end, entities.turns_at_end),
)


class _Checked(NamedTuple):
    seen: Seen = Seen()
    charges: Vector[_Charge] = EMPTY
    diagnostics: Vector[Diagnostic] = EMPTY


@functools.cache
def _rules_for(kind: type) -> list[_OnEvent]:
    return [rule for rule in _ON_EVENT if issubclass(kind, get_type_hints(rule)["event"])]


def _step(checked: _Checked, event: Event) -> _Checked:
    if isinstance(event, Disconnected):
        return checked  # What the agent left open when it died is judged as it left it.
    (seen, charges, diagnostics), notes = checked, checked.seen.notes
    if isinstance(event, Request) and event.method == "initialize":
        seen = seen._replace(connection=seen.connection + 1)
    elif isinstance(event, Diagnostic):
        diagnostics = appended(diagnostics, event)
    kind: type = type(event)
    for rule in _rules_for(kind):
        for verdict in rule(seen, event):
            if isinstance(verdict, Note):
                notes = notes.set(verdict.key, verdict.value)
            else:
                charges = appended(charges, (verdict, event.line, event.sender))
    return _Checked(Seen(reduce(seen.timeline, event), notes, seen.connection), charges, diagnostics)


def check(events: Iterable[Event], *, ignore: Iterable[str] = ()) -> list[Finding]:
    """Where the traffic breaks ACP or trips clients, by line. `ignore` takes codes from `RULES`."""
    ignored = set(ignore)
    if unknown := ignored - RULES.keys():
        raise ValueError(f"no rule has the code {', '.join(sorted(unknown))}")
    (checked,) = fold(events, Projection(_Checked(), _step))
    last = [(verdict, None, None) for rule in _AT_END for verdict in rule(checked.seen)]
    damage = Damage(checked.diagnostics)
    findings = [
        _finding(breach, line, sender)
        for breach, line, sender in (*checked.charges, *last)
        if breach.code not in ignored and not damage.explains(breach, line)
    ]
    return _bounded(sorted(findings, key=lambda each: each.line or 0))


def _finding(breach: Breach, line: int | None, sender: Side | None) -> Finding:
    rule = RULES[breach.code]
    side = breach.side or rule.side or sender
    return Finding(breach.code, rule.level, breach.line or line, side, breach.message, rule.advice)


def _bounded(findings: list[Finding]) -> list[Finding]:
    counts: Counter[str] = Counter()
    kept = []
    for each in findings:
        counts[each.code] += 1
        if counts[each.code] < MAX_PER_CODE:
            kept.append(each)
        elif counts[each.code] == MAX_PER_CODE:
            kept.append(evolve(each, message=f"{each.message} (no more of this code are listed)"))
    return kept
