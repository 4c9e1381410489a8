"""Plans. The session has the latest version of each, and a turn keeps the version that it ended with."""

from acp_timeline.events import PlanRemoved, PlanUpdate
from acp_timeline.events.copying import changed

from .items import Plan
from .placing import add_item, find_item, put_item, target
from .state import Session
from .turns import latest_place, with_positions


def update_plan(session: Session, event: PlanUpdate) -> Session:
    plan, parent = event.plan, event.parent_tool_call_id
    if parent is None:  # A subagent's plan is not the session's.
        session = changed(session, plans=session.plans.set(plan.plan_id, plan))
    session, place = target(session, event, parent)
    found = find_item(session, Plan, plan.plan_id, parent)
    if found is None or found[0] != place:
        return add_item(session, place, Plan(plan), event, (Plan, plan.plan_id, parent), parent, seals=True)
    session = put_item(session, place, found[1], changed(found[2], plan=plan, removed=False))
    streams = session._positions.streams
    last, _ = streams[place, parent]
    return with_positions(session, streams=streams.set((place, parent), (last, last + 1)))


def remove_plan(session: Session, event: PlanRemoved) -> Session:
    found = find_item(session, Plan, event.plan_id, event.parent_tool_call_id)
    if found is None:
        return session
    if event.parent_tool_call_id is None:
        session = changed(session, plans=session.plans.set(event.plan_id, None))
    place, index, plan = found
    is_current = place == latest_place(session)
    return put_item(session, place, index, changed(plan, removed=True)) if is_current else session
