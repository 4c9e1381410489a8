import pytest
from helpers import IMAGE, V2, brief, briefs, items, link, session, state_update, turns

from acp_timeline.testing.wire import (
    prompt,
    say,
    stop,
    text,
    think,
    timeline,
    tool_call,
    tool_update,
    update,
    user,
)

PLAN = update("plan", entries=[])


def whole(content, id="m", **fields):
    return update(
        "agent_message", messageId=id, content=content and [text(each) for each in content], **fields
    )


def test_chunks_with_no_id_join_and_a_new_role_starts_a_message():
    got = items(think("a"), think("b"), say("c"), say("d"), think("e"))
    assert [(item["kind"], item["text"], item["line"]) for item in got] == [
        ("thought", "ab", 1),
        ("message", "cd", 3),
        ("thought", "e", 5),
    ]


@pytest.mark.parametrize("between", [tool_call("c"), PLAN, think("x")])
def test_what_parts_two_chunks(between):
    assert briefs(say("a"), between, say("b"))[0][::2] == ["a", "b"]


def test_a_change_to_the_plan_parts_two_chunks():
    assert briefs(PLAN, say("a"), PLAN, say("b"), say("c")) == [["plan", "a", "bc"]]


@pytest.mark.parametrize(
    "between",
    [
        update("usage_update", used=1, size=2),
        update("session_info_update", title="t"),
        update("_odd"),
        tool_update("c", status="in_progress"),
    ],
)
def test_what_does_not_part_two_chunks(between):
    assert briefs(tool_call("c"), say("a"), between, say("b"))[0][1:] == ["ab"]


def test_a_new_id_starts_a_message_and_no_id_extends_one():
    got = items(say("a", "1"), say("b", "2"), say("c"), say("d", "1"))
    assert [(item["message_id"], item["text"]) for item in got] == [("1", "ad"), ("2", "bc")]


def test_in_v1_a_tool_call_parts_one_id_into_segments():
    assert briefs(say("a", "m"), tool_call("c"), say("b", "m"), think("t"), say("c", "m")) == [
        ["a", "c:pending", "bc", "t"]
    ]


def test_in_v2_a_message_keeps_its_place():
    assert briefs(V2, say("a", "m"), tool_update("c"), say("b", "m")) == [["ab", "c:pending"]]


def test_a_whole_message_replaces_every_segment_and_no_other():
    parts = [say("a", "m"), tool_call("c"), say("other", "n"), say("b", "m"), tool_call("d"), say("c", "m")]
    assert briefs(parts, whole(["new"])) == [["new", "c:pending", "other", "d:pending"]]


def test_a_whole_message_keeps_clears_and_is_extended():
    start = [*V2, whole(["a", IMAGE, "b"])]
    assert briefs(start, update("agent_message", messageId="m", _meta={"k": 1}), say("c", "m")) == [["abc"]]
    assert briefs(start, whole(None)) == briefs(start, whole([])) == [[]]
    (item,) = items(start, whole(["x"]), say("y", "m"))
    assert (item["text"], item.get("content"), item["line"]) == ("xy", None, 3)


def test_meta_patches_by_key_in_v2():
    patches = [
        update("agent_message", messageId="m", _meta=meta)
        for meta in ({"a": 1, "b": {"x": 1}}, {"a": None, "b": {"y": 2}, "c": 3}, 5)
    ]
    assert items(V2, whole(["a"]), patches)[0]["meta"] == {"b": {"y": 2}, "c": 3}
    assert items(V2, whole(["a"]), patches, whole(["a"], _meta=None))[0]["meta"] is None


def test_a_thought_and_a_message_may_share_an_id():
    assert briefs(think("a", "m"), say("b", "m"), think("c", "m"), say("d", "m")) == [["ac", "bd"]]


def test_an_empty_chunk_makes_no_message_and_its_meta_is_kept():
    got = session(prompt("q"), say("", _meta={"phase": "final"}))
    assert got["turns"][0]["items"] == []
    assert got["extensions"][0]["payload"] == {"_meta": {"phase": "final"}}


def test_repeated_chunks_are_joined_as_sent():
    assert briefs(say("ha "), say("ha "), say("a ha")) == [["ha ha a ha"]]


@pytest.mark.parametrize("lead", ["", "x" * 5000])
def test_halves_of_a_character_join(lead):
    assert briefs(say(lead + "\ud83c"), say("\udf89"), say("\ud83c")) == [[lead + "🎉\ud83c"]]


def test_a_restated_reply_is_kept_but_is_one_message():
    assert [item["kind"] for item in items(say("Hi"), say("Hi", "m"))] == ["message", "restated"]
    assert [item["kind"] for item in items(say("Hi"), say("Hi!", "m"))] == ["message", "message"]


def test_blocks_keep_their_order_and_text_for_the_assistant_is_hidden():
    secret = {**text("hint"), "annotations": {"audience": ["assistant"]}}
    both = {**text("!"), "annotations": {"audience": ["assistant", "user"]}}
    (item,) = items(say("a"), say(IMAGE), say(secret), say(secret), say("b"), say(both))
    assert item["text"] == "ab!"
    assert [(each.get("text"), "hidden" in each) for each in item["content"]] == [
        ("a", False),
        (None, False),
        ("hinthint", True),
        ("b", False),
        ("!", False),
    ]
    assert item["content"][2]["extra"] == {"annotations": {"audience": ["assistant"]}}


def test_native_attachments_stand_in_declared_order():
    embedded = {"type": "resource", "resource": {"uri": "file:///w/b.txt", "text": "b"}}
    (turn,) = turns(
        prompt("q", link("file:///w/mine.txt")), say(link("file:///w/a.pdf")), say("Done"), say(embedded)
    )
    assert [(each["name"], each["source"], each["access"]) for each in turn["attachments"]] == [
        ("a.pdf", "acp", "unchecked"),
        ("b.txt", "acp", "unchecked"),
    ]


def test_messages_between_sessions_keep_their_route():
    first = update("session_message", messageId="m", senderSessionId="a", content=[text("do ")])
    (item,) = items(
        first,
        update("session_message_chunk", messageId="m", content=text("it")),
        update("session_message", messageId="m", recipientSessionId="b"),
    )
    assert (item["kind"], item["text"], item["route"]) == (
        "session_message",
        "do it",
        {"senderSessionId": "a", "recipientSessionId": "b"},
    )


@pytest.mark.parametrize(
    "echo",
    [
        [],
        [user("Read"), user(" it")],
        [user("Read it\nnow")],
        [user("Read itnow")],
        [user(IMAGE)],
        [user("[@a](file:///w/a)")],
    ],
)
def test_an_echo_does_not_double_the_prompt(echo):
    (turn,) = turns(prompt("Read it", "now", link("file:///w/a")), echo, say("ok"), stop())
    assert (turn["prompt"]["text"], brief(turn), turn["diagnostics"]) == ("Read it\nnow", ["ok"], [])
    assert bool(turn["prompt"]["echo"]) == bool(echo)


def test_an_embedded_resource_may_be_echoed_as_text_or_by_name():
    embedded = {"type": "resource", "resource": {"uri": "file:///w/b.txt", "text": "body"}}
    assert briefs(prompt("🎉", embedded), user("body"), user("<file:///w/b.txt>"), user("\ud83c")) == [[]]


def test_the_echo_of_a_waiting_prompt_goes_to_that_prompt():
    got = turns(prompt("one"), prompt("two", id=2), user("two"))
    assert [turn["prompt"]["echo"] for turn in got] == [[], [text("two")]]


@pytest.mark.parametrize("stranger", ["something else", IMAGE])
def test_a_user_chunk_that_is_no_echo_is_kept_and_flagged_once(stranger):
    (turn,) = turns(prompt("one"), user(stranger), say("a"), user(stranger))
    assert [item.get("role", item["kind"]) for item in turn["items"]] == [
        "user_message",
        "message",
        "user_message",
    ]
    assert [(each["code"], each["line"]) for each in turn["diagnostics"]] == [("late-replay", 2)]


def test_user_chunks_make_one_prompt_until_any_other_update():
    got = turns(
        user("a"),
        user(link("file:///w/a")),
        user(IMAGE),
        user("b"),
        update("usage_update", used=1, size=2),
        user("c"),
        say(""),
        user("d"),
    )
    assert [turn["prompt"]["text"] for turn in got] == ["ab", "c", "d"]
    assert [block["type"] for block in got[0]["prompt"]["content"]] == [
        "text",
        "resource_link",
        "image",
        "text",
    ]
    assert [turn["prompt"]["sent"] for turn in got] == [False] * 3
    assert briefs(prompt("q", link("file:///w/a")), user("no echo")) == [["no echo"]]


def test_user_chunks_follow_their_ids():
    got = turns(user("a", "1"), user("b"), user("c", "2"), say("x"), user("d", "1"))
    assert [(turn["prompt"]["message_id"], turn["prompt"]["text"]) for turn in got] == [
        ("1", "abd"),
        ("2", "c"),
    ]


def test_a_whole_user_message_rebuilds_its_prompt():
    replaced = update("user_message", messageId="u", content=[text("x"), text("y")], _meta={"k": 1})
    (turn,) = turns(V2, user("a", "u"), replaced, update("user_message", messageId="u"))
    assert (turn["prompt"]["text"], turn["prompt"]["meta"]) == ("x\ny", {"k": 1})
    assert [turn["prompt"]["text"] for turn in turns(replaced, user("z"))] == ["x\ny", "z"]


def test_a_v2_echo_may_come_before_the_acknowledgement():
    echo = update("user_message", messageId="u", content=[text("rewritten")])
    accepted = {"jsonrpc": "2.0", "id": 1, "result": {"messageId": "u"}}
    (turn,) = turns(
        V2,
        prompt("q"),
        echo,
        accepted,
        state_update("running"),
        say("a", "m"),
        state_update("idle", "end_turn"),
    )
    assert (turn["prompt"]["text"], turn["prompt"]["message_id"], turn["prompt"]["echo"]) == (
        "q",
        "u",
        [text("rewritten")],
    )
    assert turn["stop_reason"] == "end_turn"


def test_a_v2_echo_finds_the_prompt_with_its_text():
    state = timeline(
        V2, prompt("one"), prompt("two", id=2), update("user_message", messageId="u", content=[text("two")])
    )
    assert [turn.prompt.message_id for turn in state.sessions[0].turns] == [None, "u"]


def test_a_tool_call_or_a_plan_parts_a_message_whatever_comes_after_it():
    assert briefs(say("a", "m"), tool_call("c"), think("t"), say("b", "m")) == [["a", "c:pending", "t", "b"]]
    assert briefs(say("a", "m"), PLAN, say("b", "m"), PLAN, say("c", "m")) == [["a", "plan", "b", "c"]]


def test_a_later_segment_takes_more_chunks_until_the_message_is_replaced():
    start = [say("a", "m"), tool_call("c"), say("b", "m"), think("t")]
    marked = update("agent_message", messageId="m", _meta={"k": 1})
    whole = update("agent_message", messageId="m", content=[text("x")])
    assert briefs(start, marked, say("y", "m")) == [["a", "c:pending", "by", "t"]]
    assert briefs(start, whole, say("y", "m")) == [["x", "c:pending", "t", "y"]]


def test_an_announced_and_an_emptied_message_are_both_hidden_but_one_with_meta_is_not():
    announced, emptied = (
        update("agent_message", messageId="n"),
        update("agent_message", messageId="m", content=[]),
    )
    assert briefs(V2, say("a", "m"), announced, emptied) == [[]]
    (item,) = items(V2, announced, update("agent_message", messageId="o", _meta={"k": 1}))
    assert (item["message_id"], item["meta"]) == ("o", {"k": 1})


def test_replaced_text_leaves_no_annotations_behind():
    noted = {**text("a"), "annotations": {"priority": 1}}
    image = update("agent_message", messageId="m", content=[IMAGE])
    assert timeline(say(noted, "m"), image) == timeline(say("a", "m"), image)


def test_a_block_for_the_assistant_alone_is_marked_hidden():
    (item,) = items(say({**text("a"), "annotations": {"audience": ["assistant"]}}), say("b"))
    assert [block.get("hidden") for block in item["content"]] == [True, None]


def test_a_sent_prompt_keeps_its_blocks_apart():
    assert turns(prompt("a", "b"))[0]["prompt"]["content"] == [text("a"), text("b")]


def test_half_of_a_pair_that_is_never_completed_stays_beside_a_whole_one():
    assert briefs(say("\ud83c"), say("\udf89\ud83c")) == [["🎉\ud83c"]]


def test_a_stray_user_message_flags_the_running_turn():
    got = turns(prompt("q"), stop(), prompt("r", id=2), user("other"))
    assert [[each["code"] for each in turn["diagnostics"]] for turn in got] == [[], ["late-replay"]]


@pytest.mark.parametrize("gap", ["", " ", "\n", "\n\n"])
def test_an_echo_may_join_the_prompts_blocks(gap):
    (turn,) = turns(prompt("one", "two"), user(f"one{gap}two"))
    assert (turn["prompt"]["echo"], turn["items"]) == ([text(f"one{gap}two")], [])


def test_a_user_message_may_be_announced_before_its_chunks():
    def announced(**meta):
        return update("user_message", messageId="u", _meta=meta)

    (turn,) = turns(V2, announced(a=1), user("Hel", "u"), user("lo", "u"), announced(b=2))
    assert (turn["prompt"]["text"], turn["prompt"]["meta"]) == ("Hello", {"a": 1, "b": 2})
    assert turns(V2, prompt("q"), announced())[0]["prompt"]["message_id"] == "u"


def test_a_prompt_of_one_chunk_is_streamed():
    assert timeline(user("q")).sessions[0].turns[0].prompt.streamed
