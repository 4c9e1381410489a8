"""`check` replays a recording, and passes each event to the rules before the reducer applies it.

A rule is a generator that takes a `Seen` and the event. It yields a `Breach` for each violation, and a `Note`
for anything that it must remember. The annotation of its `event` parameter selects its events.
"""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, get_type_hints

from attrs import evolve

from acp_timeline.events import Diagnostic, Disconnected, Event
from acp_timeline.events.base import Side

from . import capabilities, entities, form, lifecycle, setup, wire
from .damage import Damage
from .rules import RULES, Finding
from .seen import Breach, Note, Seen, Verdicts

MAX_PER_CODE = 100

_OnEvent: TypeAlias = Callable[[Seen, Any], Verdicts]
# A breach, with the line and the sender of the event that showed it.
_Found: TypeAlias = tuple[Breach, int | None, Side | None]

_ON_EVENT: tuple[_OnEvent, ...] = (
    *(form.calls, form.updates, form.unread_updates, form.diagnostics),
    *(wire.requests, wire.responses, wire.batches, wire.names),
    *(setup.order, setup.resumes, setup.reads),
    *(capabilities.calls, capabilities.prompts, capabilities.updates),
    *(capabilities.logins, capabilities.offered_logins),
    *(lifecycle.endings, lifecycle.cancels, lifecycle.permissions),
    *(entities.tools, entities.compactions, entities.elicitations, entities.terminals),
    *(setup.replays, lifecycle.detached_calls, lifecycle.after_cancel),
)
# These rules find nothing in v1, so they are skipped for most recordings.
_ON_EVENT_EXCEPT_IN_V1 = (wire.content_types, wire.batched_terminals, lifecycle.echoes, lifecycle.states)
_AT_END: tuple[Callable[[Seen], Iterable[Breach]], ...] = (
    wire.requests_at_end,
    *(lifecycle.echoes_at_end, lifecycle.states_at_end, lifecycle.permissions_at_end),
    *(entities.terminals_at_end, entities.turns_at_end),
)


def check(events: Iterable[Event], *, ignore: Iterable[str] = ()) -> list[Finding]:
    """Lists where the traffic breaks ACP or may confuse clients, in line order.

    `ignore` takes codes from `RULES`. At most `MAX_PER_CODE` findings are listed for each code.
    """
    ignored = set(ignore)
    if unknown := ignored - RULES.keys():
        raise ValueError(f"no rule has the code {', '.join(sorted(unknown))}")
    diagnostics: list[Diagnostic] = []
    found = list(_breaches(events, diagnostics))
    damage = Damage(diagnostics)
    findings = [
        _finding(breach, line, sender)
        for breach, line, sender in found
        if breach.code not in ignored and not damage.explains(breach, line)
    ]
    return _bounded(sorted(findings, key=lambda each: each.line or 0))


@functools.cache
def _rules_for(kind: type, is_v1: bool) -> list[_OnEvent]:
    rules = _ON_EVENT if is_v1 else (*_ON_EVENT, *_ON_EVENT_EXCEPT_IN_V1)
    return [rule for rule in rules if issubclass(kind, get_type_hints(rule)["event"])]


def _breaches(events: Iterable[Event], diagnostics: list[Diagnostic]) -> Iterator[_Found]:
    seen = Seen()
    for event in events:
        kind: type = type(event)
        if kind is Disconnected:
            continue  # The reducer would close what a dead agent left open, and hide it from the rules.
        if isinstance(event, Diagnostic):
            diagnostics.append(event)
        seen.begin(event)
        notes = []
        for rule in _rules_for(kind, seen.version == 1):
            for verdict in rule(seen, event):
                if isinstance(verdict, Note):
                    notes.append(verdict)
                else:
                    yield verdict, event.line, event.sender
        seen.advance(event, notes)
    yield from ((breach, None, None) for last_rule in _AT_END for breach in last_rule(seen))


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
