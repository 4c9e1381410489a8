"""Which held turn each replayed one repeats. A turn is `prompt|reply|ids`; `!` marks a broken one."""

import pytest
from replaying import A, live

from acp_timeline.reducer.history.matching import Marks, glimpse, marks_of, repeats
from acp_timeline.testing.wire import error, load, prompt, say, timeline, user

LONG = "Itisdoneandalltestspass."


def marks(turn):
    asked, reply, ids = [*turn.lstrip("!").split("|"), "", ""][:3]
    return Marks(
        asked or None, reply, tuple(ids), frozenset(filter(None, [reply])), frozenset(), None, turn[0] == "!"
    )


@pytest.mark.parametrize(
    ("held", "told", "expected"),
    [
        ("go|ok |ok", "go|okmore go|ok|y", [0, 1]),
        ("go|ok", "go|done|z go|ok|y", [None, 0]),
        ("go|ok go fix|ok", "gofix|ok|z go fix|ok", [None, 1, 2]),
        ("go|ok gofix|done", "gofix|ok", [1]),
        ("go|ok|a go|ok", "go[file]|oX|a go|ok|y", [0, 1]),
        ("go go||b", "go|X|b", [1]),
        ("go|no go|ok|a go|no fix|x", "go|ok fix|x|a", [1, 3]),
        ("go|ok fix readthefile|ok", "fix gofix|done", [1, None]),
        (f"go|{LONG}", f"asked|{LONG}", [0]),
        ("|okthen fix|done", "rewriteit|other|z", [None]),
        ("continue|ok", "[cwd]continue|oX", [0]),
        ("continue|ok", "continue2|done", [None]),
        ("!continue|ok", "continue[file]|oX", [0]),
        ("fix fix|okthen", "fiX|okthenmore", [1]),
        ("fix|ok |ok", "fiX|ok gX|ok", [0, 1]),
        ("fixa|ok fixb|ok", "fixX|ok fixY|ok", [0, 1]),
        ("a|1 b|2 fixa|ok", "fixX|ok", [2]),
        ("a|1 b|2 c|3 fixa|ok", "fixX|ok", [None]),
    ],
)
def test_turns_are_paired_by_the_best_evidence(held, told, expected):
    found = repeats(*([marks(each) for each in side.split()] for side in (held, told)))
    assert [found.get(place) for place in range(len(told.split()))] == expected


def first_turn(*traffic):
    return timeline(*traffic).sessions[0].turns[0]


def test_a_turn_is_known_by_its_steering_and_as_broken_only_if_we_saw_it_break():
    assert marks_of(first_turn(prompt("go"), say("a"), user("and more"))).steering == {"andmore"}
    traffic = [live(A), [prompt("go"), error(1)], load(user("go"), say("a"))]
    assert [marks_of(first_turn(each)).is_broken for each in traffic] == [False, True, False]


@pytest.mark.parametrize(
    ("reply", "expected"), [(say(LONG, "m"), {"go", "message m", LONG}), (say(LONG[1:]), {"go"})]
)
def test_a_glimpse_has_only_a_reply_that_is_long_enough_to_tell(reply, expected):
    assert glimpse(first_turn(prompt("go"), reply)) == expected
