import itertools

import pytest
from helpers import IMAGE, link
from hypothesis import given
from hypothesis import strategies as st
from openclaw.cases import PREFIX, asked, cancelled, flat, iso, names, reasons, recovered, said, stored

from acp_timeline import export, recover
from acp_timeline.projections.openclaw import subsequences
from acp_timeline.testing.wire import (
    assistant_record,
    error,
    load,
    prompt,
    say,
    timeline,
    tool_call,
    update,
    user,
)

GO = said("go")
HEADER = {"type": "session", "version": 3}


def is_stored_as(text, *blocks):
    return names([said(*blocks)], [stored(text, "a")]) == [["a"]]


def test_a_prompt_with_a_resource_link_aligns():
    acp = [said("Sum up", link("file:///w/in.txt", title="Notes"))]
    (turn,) = recovered(acp, [stored("Sum up\n[Resource link (Notes)] file:///w/in.txt", "a")])
    assert ([file["name"] for file in turn["attachments"]], turn["prompt"]["text"]) == (["a"], "Sum up")


def test_two_attachment_only_prompts_align_from_the_tail():
    acp = [said(IMAGE), said(IMAGE)]
    assert names(acp, [stored("", "a"), stored("", "b")]) == [["a"], ["b"]]
    assert names(acp, [stored("", "b")], ends_together=True) == [[], ["b"]]


def test_repeated_prompts_with_attachments_each_get_their_own_file_once():
    acp = [said("go", link("/w/in"), IMAGE), GO] * 2
    records = flat(
        stored(text, name) for text, name in zip(["go\n[Resource link] /w/in", "go"] * 2, "abcd", strict=True)
    )
    assert names(acp, records) == [["a"], ["b"], ["c"], ["d"]]
    once = recover(timeline(*acp), records)
    assert recover(once, records) is once


def test_a_window_of_the_newest_messages_aligns_to_the_newest_turns():
    records = [stored("go", name) for name in "abcd"]
    assert names([GO] * 4, records, limit=5) == [[], [], ["c"], ["d"]]
    assert reasons([GO] * 4, records, limit=5) == ["no-user-turn", "tail-key", "tail-key"]
    assert names([GO] * 4, records, limit=5, ends_together=False) == [[]] * 4
    assert names([GO] * 2, records, ends_together=True) == [["c"], ["d"]]


def test_a_turn_with_no_agent_text_gets_its_file():
    assert names([said("go", reply="")], [stored("go", "a", reply="")]) == [["a"]]


def test_the_item_is_marked_and_stands_before_the_next_prompt():
    first, second = recovered([GO, said("next")], [stored("go", "a")])
    message, item = first["items"]
    assert (message["kind"], item["kind"], item["source"]) == ("message", "supplement", "openclaw-media")
    assert item["id"] == f"compat:openclaw-media:{first['attachments'][0]['evidence_id']}"
    assert [each["kind"] for each in second["items"]] == ["message"]


def test_text_embedded_link_and_binary_blocks_keep_their_order_in_the_key():
    def resource(**fields):
        return {"type": "resource", "resource": {"uri": "/r", **fields}}

    audio = {"type": "audio", "data": "QVVESU8=", "mimeType": "audio/wav"}
    blocks = [
        "one",
        IMAGE,
        resource(text="two"),
        resource(text=""),
        link("/three"),
        resource(blob="QkxPQg=="),
        audio,
        link(""),
        "four",
    ]
    assert is_stored_as("one\ntwo\n[Resource link] /three\n[Resource link]\nfour", *blocks)


def test_titles_and_uris_are_escaped():
    block = link("/a\nb\x85(c)", title="[x](y)\t\0\x1b\u2028")
    assert is_stored_as(r"[Resource link (\[x\]\(y\)\t\0\x1b\u2028)] /a\nb\x85(c)", block)


def test_a_users_own_markers_are_neither_stripped_nor_evidence():
    text = "[Working directory: /mine]\n\n[Resource link] /x\nMEDIA:/w/mine"
    (turn,) = recovered([said(text)], [stored(text, "a")])
    assert (turn["prompt"]["text"], [file["name"] for file in turn["attachments"]]) == (text, ["a"])


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        (" Cafe\u0301\r\n\x1b[1mx\x07 ", PREFIX + "Café\n[1mx"),
        ("go", "go"),
        ("go", "[Working directory: /w/[a]]\n\ngo"),
        ("go", PREFIX + "go\n[media attached: media://inbound/a.png]"),
        (IMAGE, "[User sent media without caption]"),
    ],
)
def test_openclaws_own_changes_to_a_prompt_are_reproduced(sent, kept):
    assert names([said(sent)], [stored(kept, "a", prefix="")]) == [["a"]]


def test_nothing_is_matched_fuzzily():
    assert reasons([said("Go")], [stored("go", "a")]) == ["no-anchor"]
    assert (
        reasons([said("go")], [stored(PREFIX + "go", "a")])
        == reasons([said(PREFIX + "go")], [stored("go", "a")])
        == ["veto-text"]
    )
    assert names([said(PREFIX + "go", _meta={"prefixCwd": False})], [stored("go", "a")]) == [["a"]]


@pytest.mark.parametrize(("turns", "records"), [(2, 1), (1, 2), (9, 10)])
def test_when_the_tails_may_differ_repeats_are_skipped(turns, records):
    assert reasons([GO] * turns, [stored("go", str(n)) for n in range(records)]) == ["ambiguous"] * records


def test_the_tail_key_is_not_used_where_the_newest_prompts_plainly_differ():
    assert names([GO, GO, said("new")], [stored("go", "a")], ends_together=True) == [[], [], []]
    assert names([GO], [stored("go", "a"), stored("go", "b"), stored("later", "c")], ends_together=True) == [
        []
    ]
    assert names([GO, GO, said("go", reply="Other.")], [stored("go", "a")], ends_together=True) == [
        [],
        [],
        [],
    ]


def test_the_tail_key_gives_way_to_a_cancel():
    acp = [GO, GO, GO, cancelled("go"), GO]
    assert names(acp, [stored("go", name) for name in "bcd"], ends_together=True) == [[], [], [], [], ["d"]]


def test_a_repeat_that_failed_or_still_runs_does_not_take_the_earlier_file():
    failed, running = [prompt("go"), error(1)], [prompt("go"), say("Something else entirely")]
    assert names([GO, failed], [stored("go", "a")], ends_together=True) == [[], []]
    assert names([GO, GO, failed, GO], [stored("go", "b"), stored("go", "c")], ends_together=True) == [
        [],
        [],
        [],
        ["c"],
    ]
    assert names([GO, running], [stored("go", "a")], ends_together=True) == [["a"], []]


def test_a_limit_that_cuts_nothing_makes_no_window():
    assert names([GO], [stored("go", "a"), stored("go", "b")], limit=4) == [[]]


@pytest.mark.parametrize("boundary", [HEADER, {"type": "reset"}])
def test_a_turn_does_not_outlive_a_reset(boundary):
    assert names([GO], [stored("go", "a"), boundary, assistant_record("x", "MEDIA:/w/fresh")]) == [["a"]]


def test_text_that_only_begins_like_a_recovered_directive_stays():
    text = 'Done.\nMEDIA:"/w/a" is stale\nMEDIA:/w/a.bak\nMEDIA:/w/a is stale'
    assert recovered([load(user("go"), say(text))], [stored("go", "a")])[0]["items"][0]["text"] == text


def test_neighbours_settle_a_repeat():
    assert names([GO, said("x"), GO], [stored("go", "a"), stored("x", "b")]) == [["a"], ["b"], []]
    assert reasons([GO, said("x"), GO], [stored("x", "b"), stored("go", "c")]) == ["only-pairing"] * 2


def test_a_cancel_vetoes_a_finished_reply():
    assert names([GO, cancelled("go"), GO], [stored("go", "a"), stored("go", "b")]) == [["a"], [], ["b"]]
    assert reasons([cancelled("go")], [stored("go", "a")]) == ["veto-cancel"]


@pytest.mark.parametrize(
    "ending",
    [
        {"stopReason": "aborted"},
        {"openclawAbort": {}},
        {"stopReason": "toolUse"},
        {"model": "delivery-mirror"},
    ],
)
def test_a_reply_that_never_finished_vetoes_nothing(ending):
    records = [
        asked("a", "go"),
        assistant_record("1", "MEDIA:/w/a", stopReason="toolUse"),
        assistant_record("2", "Other", **ending),
    ]
    assert names([cancelled("go")], records) == names([GO], records) == [["a"]]


def test_a_prompt_that_got_no_reply_is_not_one_that_did():
    assert names([GO], [asked("x", "go"), stored("go", "a")]) == [["a"]]
    assert names(
        [GO], [asked("x", "go"), assistant_record("e", "", stopReason="error"), stored("go", "a")]
    ) == [["a"]]
    assert names([GO], [stored("go", "a"), asked("x", "go")]) == [[]]
    assert names([said("go", reply=""), GO], [asked("x", "go"), stored("go", "a")]) == [[], ["a"]]


@pytest.mark.parametrize(
    ("shown", "kept", "once", "repeated"),
    [
        ("Done now.", "Done\n now. [[reply_to_current]]", True, True),
        ("Donenow.", "Done now.", True, True),
        ("Done.", "Done twice.", True, False),
        ("Done. ⚠ A notice.", "Done.", True, False),
        ("Reply 1", "Reply 12", False, False),
        ("", "Done.", False, False),
        ("", "NO_REPLY", True, True),
        ("Done.", "", False, False),
    ],
)
def test_replies_must_agree_and_more_closely_among_repeats(shown, kept, once, repeated):
    acp, records = [said("go", reply=shown)], [stored("go", "a", reply=kept)]
    assert reasons(acp, records) == ["only-pairing" if once else "veto-reply"]
    assert (
        names([*acp, cancelled("go")], records)[0]
        == names(acp, [*records, stored("go", "b", reply="zzz")])[0]
        == (["a"] if repeated else [])
    )


def test_acp_may_lack_the_text_before_a_tool_call():
    records = [
        asked("a", "go"),
        assistant_record("n", "Looking.", stopReason="toolUse"),
        stored("go", "a")[1],
    ]
    assert names([GO, said("go", reply="Looking.")], records) == [["a"], []]


@pytest.mark.parametrize("interrupted", [[prompt("go"), say("Sta"), error(1)], [prompt("go"), say("Sta")]])
def test_an_interrupted_turns_reply_proves_nothing(interrupted):
    assert names([interrupted], [stored("go", "a")]) == [["a"]]


def test_tool_call_ids_tell_repeats_apart():
    call = assistant_record("t", "") | {
        "message": {"role": "assistant", "content": [{"type": "toolCall", "id": "c2"}]}
    }
    records = [asked("a", "go"), call, stored("go", "a")[1]]
    acp = [said("go", between=[tool_call(name)]) for name in ("c1", "c2")]
    assert (names(acp, records), reasons(acp[:1], records)) == ([[], ["a"]], ["veto-tools"])


def test_a_record_older_than_the_prompt_is_vetoed():
    assert names([said("go", updated=15), said("go", updated=25)], [stored("go", "a", at=10)]) == [["a"], []]
    resumed = [update("session_info_update", updatedAt=iso(10.5)), GO]
    assert reasons(resumed, [stored("go", "a", at=10)]) == ["veto-time"]
    assert reasons([update("session_info_update", updatedAt=iso(10)), GO], [stored("go", "a", at=10)]) == [
        "only-pairing"
    ]


def test_a_record_newer_than_the_turn_is_vetoed():
    records = [stored("go", "a", at=10), stored("go", "b", at=20)]
    assert names([said("go", updated=10.9)], [HEADER, *records]) == [["a"]]
    assert names([said("go", updated=19.5)], [HEADER, *records]) == [[]]
    assert names([said("go", updated=19.5)], [{**HEADER, "version": 4}, *records]) == [["a"]]


def test_a_loads_opening_time_vetoes_nothing_but_its_later_ones_do():
    def info(second):
        return update("session_info_update", updatedAt=iso(second))

    assert names([load(info(99), user("go"), say("Done."))], [stored("go", "a", at=10)]) == [["a"]]
    assert names(
        [load(user("go"), say("Done."), info(15), user("go"), say("Done."))], [stored("go", "a", at=10)]
    ) == [["a"], []]


def test_no_pair_crosses_a_reset():
    acp, new = (
        [GO, said("/new", reply="New."), GO],
        [asked("n", "/new", prefix=""), assistant_record("n", "New.", model="gateway-injected")],
    )
    assert names(acp, [HEADER, stored("go", "a")]) == [["a"], [], []]
    assert names(acp, [HEADER, stored("go", "a"), new, stored("go", "b")]) == [["a"], [], ["b"]]
    assert (
        names(acp, [HEADER, {"type": "reset"}, stored("go", "b")])
        == names(acp, [stored("go", "b")])
        == [[], [], []]
    )
    assert reasons([GO], [HEADER, new, stored("go", "b")]) == ["veto-reset"]
    assert names([said("go", updated=25)], [HEADER, asked("n", "/new", at=10), stored("go", "b", at=20)]) == [
        ["b"]
    ]


def test_a_fallback_load_hides_leaked_directives_and_gives_merged_prompts_no_file():
    history = [
        user(PREFIX + "go"),
        say("Done.\nMEDIA:/w/a"),
        say("\nDone.\n"),
        user(PREFIX + "x"),
        user(PREFIX + "go"),
        say("Done.\nMEDIA:/w/b"),
    ]
    history += [user("[Inter-session message] done"), say("MEDIA:/w/a"), user(PREFIX + "go"), say("Done.")]
    records = [stored("go", "a"), asked("x", "x"), stored("go", "b"), stored("go", "c")]
    turns = recovered([load(*history)], records)
    assert reasons([load(*history)], records) == ["only-pairing", "merged-prompt", "only-pairing"]
    assert [turn["items"][0]["text"] for turn in turns] == ["Done.\nDone.", "Done.\nMEDIA:/w/b", "", "Done."]
    assert turns[0]["items"][0]["sent_text"] == "Done.\nMEDIA:/w/a\nDone.\n"
    assert reasons(
        [load(user(PREFIX + "go"), user("A background task completed. Use it."), say("Done."))],
        [stored("go", "a")],
    ) == ["merged-prompt"]


def test_a_directive_that_a_load_ran_into_other_messages_is_hidden_too():
    leak = [
        user(PREFIX + "go"),
        say("Done."),
        say("MEDIA:/w/a"),
        say("Next.\nSee `MEDIA:/w/a`\n```\nMEDIA:/w/a"),
    ]
    (turn,) = recovered([load(*leak)], [stored("go", "a")])
    assert turn["items"][0]["text"] == "Done.\nNext.\nSee `MEDIA:/w/a`\n```\nMEDIA:/w/a"


def test_the_gateways_copy_of_a_reply_is_not_the_reply():
    copy = assistant_record("x", "a.pdf", model="gateway-injected")
    assert names([GO, GO], [stored("go", "a"), copy, stored("go", "b")]) == [["a"], ["b"]]


def test_a_turn_with_no_prompt_is_no_anchor():
    assert names([say("Hello"), GO], [stored("go", "a")]) == [[], ["a"]]


def test_past_the_bound_on_work_nothing_is_attached(monkeypatch):
    monkeypatch.setattr(subsequences, "MAX_WORK", 0)
    acp, records = (
        [said("go", reply=f"A{n}") for n in range(60)],
        [stored("go", str(n), reply=f"B{n}") for n in range(60)],
    )
    assert reasons(acp, [*records, stored("x", "x")]) == ["work-bound"] * 60 + ["no-anchor"]


@pytest.mark.parametrize("lag", [0, 1])
def test_work_is_linear_in_equal_prompts(monkeypatch, lag):
    monkeypatch.setattr(subsequences, "MAX_WORK", 0)
    state = timeline(*(said("continue", reply=f"Reply {n}") for n in range(1000)))
    records = flat(stored("continue", str(n), reply=f"Reply {n}") for n in range(1000 - lag))
    assert (
        sum(len(turn["attachments"]) for turn in export(recover(state, records))["sessions"][0]["turns"])
        == 1000 - lag
    )


@given(
    st.lists(st.sampled_from("ab"), max_size=5),
    st.lists(st.sampled_from("ab"), max_size=6),
    st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5))),
)
def test_pairings_agree_with_trying_them_all(one, other, vetoed):
    candidates = [
        list(zip(left, right, strict=True))
        for size in range(len(one) + 1)
        for left in itertools.combinations(range(len(one)), size)
        for right in itertools.combinations(range(len(other)), size)
    ]
    every = [
        pairs for pairs in candidates if all(one[i] == other[j] and (i, j) not in vetoed for i, j in pairs)
    ]
    pairings = subsequences.Pairings(one, other, lambda i, j: (i, j) not in vetoed)
    assert pairings.size == len(every[-1])
    for k in range(pairings.size):
        truth = {pairs[k] for pairs in every if len(pairs) == pairings.size}
        assert pairings.options(k) <= truth and (len(pairings.options(k)) == 1) == (len(truth) == 1)
        assert {
            (i, j)
            for i in range(len(one))
            for j in range(len(other))
            if one[i] == other[j] and pairings.allows(k, i, j)
        } == truth
