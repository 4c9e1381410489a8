"""Which resent turns count as existing ones. A turn is `prompt|reply|call titles`."""

import pytest
from helpers import turns
from reloading import RESTART

from acp_timeline.testing.wire import cancel, error, load, new_session, prompt, say, stop, tool_call, user

LONG = "The tests pass now, and I have also brought the changelog and the reference pages up to date again."


def work(turn, ids=None):
    _, reply, calls = [*turn.split("|"), "", ""][:3]
    made = [tool_call(f"{each} {ids}", each, status="completed") for each in calls.split()]
    return [*made, *([say(reply, ids)] if reply else [])]


def seen(turn, ids=None):
    """A prompt that starts with `!` was cancelled, one with `?` failed, and one with `~` was cut off."""
    asked = turn.split("|")[0]
    endings = {"!": [cancel(), stop("cancelled")], "?": [error(1, "Internal: API Error: 500")], "~": RESTART}
    return [prompt(asked.lstrip("!?~")), *work(turn, ids), *endings.get(asked[0], [stop()])]


def resent(turn, ids=None):
    return [user(turn.split("|")[0]), *work(turn, ids)]


def added(existing, history):
    found = turns(new_session(), existing, RESTART, load(*history), RESTART)
    return sum(turn["replayed"] for turn in found)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("go|Done.|ls", "go|Done."),
        ("go|One.\nTwo.", "go|Two."),
        ("go|Done.", "[in /w]\ngo|Done."),
        ("go|Done.", "An earlier prompt.go|Done."),
        ("Cafe\u0301\x07|Done.", "Café|Done."),
        ("go|Here.", "go|Here.\nMEDIA:/w/a.pdf"),
        ("go|A.\nB.|ls", "go|A.\n[Function Call: ls]\nB.|ls"),
        ("send||message", "send|Your file."),
        ("!go|Once upon", "go|Once upon a time"),
        ("?go", "go|API Error: 500"),
        ("~go|Wor", "go|Working."),
        (f"/review|{LONG}", f"Review the changes|{LONG}"),
    ],
)
def test_what_agents_do_to_a_turn_makes_no_new_one(old, new):
    assert added(seen(old), resent(new)) == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("continue|Done.|rm", "continue|Done.|push"),
        ("continue|Done.", "continue|Done.|push"),
        ("continue|Done.", "continue|Done. I also dropped the table."),
        ("continue|Renamed it.", "continue|Deleted it."),
        ("Run the tests|Done.", "Run the tests again|Done."),
        ("continue|Done.", "Please continue|Done."),
        ("Do it|I cannot help with that request.", "Try this|I cannot help with that request."),
        ("!yes", "yes|Dropped."),
        ("?yes", "yes|Dropped."),
        ("~go|Reading", "go|Writing."),
        ("~go|Rea", "go|Reading.|rm"),
        ("~go", "goNever mind|Deleted."),
    ],
)
def test_other_work_or_an_edited_prompt_is_a_new_turn(old, new):
    assert added(seen(old), resent(new)) == 1


@pytest.mark.parametrize(("first_id", "expected"), [("a", 1), ("x", 0)], ids=["stable", "fresh"])
def test_new_ids_make_a_new_turn_only_where_the_agent_keeps_its_ids(first_id, expected):
    existing = [*seen("plan|A plan.", "a"), *seen("continue|Done.", "b")]
    assert added(existing, [*resent("plan|A plan.", first_id), *resent("continue|Done.", "c")]) == expected


@pytest.mark.parametrize(("asked", "expected"), [("[in /w]", 0), ("[Link] file:///w/a", 0), ("again", 1)])
def test_a_prompt_of_files_alone_does_not_match_words(asked, expected):
    link = {"type": "resource_link", "uri": "file:///w/a", "name": "a"}
    assert added([prompt(link), say("Here."), stop()], resent(f"{asked}|Here.")) == expected


def test_an_id_that_a_restarted_agent_uses_again_is_no_match():
    assert added(seen("go|Renamed it.", "m1"), resent("go|Deleted it.", "m1")) == 1


def test_turns_with_ids_match_in_any_order():
    existing = [*seen("one|A.", "a"), *seen("two|B.", "b")]
    assert added(existing, [*resent("two|B.", "b"), *resent("one|A.", "a")]) == 0


def test_a_turn_far_from_the_end_is_found():
    existing = [each for number in range(100) for each in seen(f"q{number}|a{number}")]
    assert added(existing, resent("q3|a3")) == 0


def test_a_retry_uses_up_no_number_so_later_turns_keep_the_ids_in_stored_journals():
    history = [*resent("plan|A plan."), *resent("continue|Deleted it.")]
    found = turns(
        new_session(), seen("plan|A plan."), seen("continue|Renamed it."), load(*history), seen("on|Ok.")
    )
    assert [turn["id"] for turn in found] == ["g0-t0", "g0-t1", "g1-t1b", "g1-t2"]
