"""Plans. The session holds each as it stands now, and a turn holds it as it stood there."""

from acp_timeline.events import PlanRemoved, PlanUpdate

from ._items import Plan
from ._record import changed
from ._state import Session
from ._turns import add_item, change_turn, find_item, latest_place, put_item, target


def update_plan(session: Session, event: PlanUpdate) -> Session:
    key = f"plan:{event.plan.plan_id!r}"
    session, place = target(changed(session, plans=session.plans.set(event.plan.plan_id, event.plan)), event)
    found = find_item(session, key, Plan)
    if found is None or found[0] != place:
        return add_item(session, place, Plan(event.plan), event, key, seals=True)
    session = put_item(session, place, found[1], changed(found[2], plan=event.plan, removed=False))
    return change_turn(session, place, sealed=len(session.turns[place].items))


def remove_plan(session: Session, event: PlanRemoved) -> Session:
    found = find_item(session, f"plan:{event.plan_id!r}", Plan)
    if found is None:
        return session
    session = changed(session, plans=session.plans.set(event.plan_id, None))
    place, index, plan = found
    return (
        put_item(session, place, index, changed(plan, removed=True))
        if place == latest_place(session)
        else session
    )
