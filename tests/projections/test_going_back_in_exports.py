"""Undone and inherited turns, and short totals, in ATIF and OTLP."""

import json

import pytest
from dated import record, turn

from acp_timeline import export, read, replay
from acp_timeline.projections.formats import to_atif, to_otlp
from acp_timeline.testing.wire import new_session, say


@pytest.fixture
def data(tmp_path):
    turns = (
        turn(words, say(f"re {words}"), total=total) for words, total in zip("abc", (1, 3, 7), strict=True)
    )
    return export(replay(read(record(tmp_path / "a.jsonl", new_session(), *turns))))


def second_turn_with(data, **fields):
    data["sessions"][0]["turns"][1].update(fields)
    return data


def test_an_undone_turn_is_paid_for_but_is_not_context(data):
    trajectory = json.loads(to_atif(second_turn_with(data, undone=True)))
    assert [step["message"] for step in trajectory["steps"]] == ["a", "re a", "c", "re c"]
    assert trajectory["final_metrics"]["total_cost_usd"] == 7
    assert trajectory["notes"].endswith(": 2.")
    assert to_otlp(data).count("acp.turn.undone") == 1


def test_an_inherited_turn_is_context_but_has_no_figures_and_no_trace(data):
    trajectory = json.loads(to_atif(second_turn_with(data, inherited=True, replayed=True)))
    copied = [step for step in trajectory["steps"] if step.get("is_copied_context")]
    assert [(step["message"], step.get("metrics")) for step in copied] == [("b", None), ("re b", None)]
    assert trajectory["final_metrics"]["total_cost_usd"] == 5
    assert to_otlp(data).count('"traceId"') == 2


def test_a_total_that_lacks_a_turn_is_left_out(data):
    assert json.loads(to_atif(second_turn_with(data, cost=None)))["final_metrics"] == {"total_steps": 6}
