"""What is sent to an adapter is valid ACP, and what is expected of it is right."""

import json
from functools import cache

import jsonschema
import pytest
from helpers import SHARED, needs_shared
from hypothesis import given

from acp_timeline import check
from acp_timeline.testing import json_values, wire
from acp_timeline.testing.examining import traffic
from acp_timeline.testing.examining.growth import SHAPES
from acp_timeline.testing.examining.parts import PARTS
from acp_timeline.testing.protocol_rules import RULES, fixed_parts
from acp_timeline.testing.scenes import scenes
from acp_timeline.testing.scenes.stage import written

OTHER = {"client": "agent", "agent": "client"}
versions = pytest.mark.parametrize("version", [1, 2])


@cache
def conversations(version):
    """Each kind of conversation that a run sends, also while it shrinks a scene."""
    staged = [scene.moves for scene in scenes(version)]
    randoms = traffic.random_moves(100)
    whole = [*staged, *randoms, *(traffic.made_plain(each, version) for each in randoms), *SHAPES.values()]
    return [
        *(written(moves, version) for moves in whole),
        *(written(fewer, version) for moves in staged for fewer in traffic.without_one(moves)),
        *(traffic.by_character(moves, version) for moves in staged),
        *(traffic.in_two_sessions([m for m in each if m[0] != "restart"], version) for each in randoms[:20]),
    ]


@cache
def definitions(version, file="schema.json"):
    return json.loads((SHARED / f"schema/2.14/v{version}/{file}").read_text(encoding="utf-8"))["$defs"]


@cache
def faults_in(version, method, is_response, caller, payload):
    """The definition must be of that method, and for the side that is called."""
    is_unstable = method == "session/fork" or "cursor_update" in payload
    known = definitions(version, "schema.unstable.json" if is_unstable else "schema.json")
    (name,) = (
        name
        for name, each in known.items()
        if (each.get("x-method"), each.get("x-side")) == (method, OTHER[caller])
        and name.endswith("Response") == is_response
    )
    validator = jsonschema.Draft202012Validator({"$defs": known, "$ref": f"#/$defs/{name}"})
    return [error.message for error in validator.iter_errors(json.loads(payload))]


@needs_shared
@versions
def test_every_message_fits_the_schema_and_comes_from_the_right_side(version):
    for messages in conversations(version):
        asked = {}
        for line in traffic.with_senders(messages):
            message, sender = line["msg"], line["dir"]
            if method := message.get("method"):
                asked[sender, message.get("id")] = method
                about, payload = (method, False, sender), message["params"]
            else:
                about, payload = (
                    (asked.pop((OTHER[sender], message["id"])), True, OTHER[sender]),
                    message.get("result"),
                )
            if not about[0].startswith("_") and "error" not in message:
                assert faults_in(version, *about, json.dumps(payload)) == [], message


@needs_shared
def test_the_schema_check_can_fail():
    assert faults_in(1, "session/update", False, "agent", json.dumps(wire.update("_vendor_note")["params"]))
    assert faults_in(2, "session/update", False, "agent", json.dumps(wire.say("no id")["params"]))


@versions
def test_no_conversation_breaks_a_must_and_any_parser_can_read_it(version):
    for messages in conversations(version):
        assert [each for each in check(wire.events(messages)) if each.level == "MUST"] == []
        assert json.loads(json.dumps(messages, ensure_ascii=False, allow_nan=False).encode()) == messages


@given(json_values())
def test_json_values_are_json(value):
    assert json.dumps(value, allow_nan=False) == json.dumps(value)


@needs_shared
@versions
def test_a_rule_quotes_the_definition_that_it_names(version):
    def descriptions(node):
        if isinstance(node, dict):
            yield " ".join(str(node.get("description", "")).split())
        for each in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from descriptions(each)

    for rule in {*RULES[version].values(), *filter(None, (scene.rule for scene in scenes(version)))}:
        if not rule.source.endswith(".mdx"):
            assert any(rule.words in each for each in descriptions(definitions(version)[rule.source])), rule


@versions
def test_scenes_have_codes_of_their_own_and_name_real_parts(version):
    named, parts = scenes(version), {part.name for part in PARTS}
    assert len({scene.code for scene in named}) == len(named)
    assert {name for scene in named for name in scene.parts.split()} | RULES[version].keys() <= parts


@versions
def test_plain_traffic_stays_plain_and_most_of_it_is_left(version):
    plain = [traffic.made_plain(moves, version) for moves in traffic.random_moves(100)]
    assert all(fixed_parts(moves, version) for moves in plain)
    assert sum(len(moves) >= 3 for moves in plain) > 50


def brief(turn):
    items = [
        item.get("text") or ":".join(filter(None, (item["title"], item["status"], item["output"])))
        for item in turn["items"]
    ]
    return " ".join([f"{turn['prompt']}>", *items, *turn["plan"], *turn["files"], turn["stop_reason"] or "-"])


RIGHT = {
    (1, "repeated-chunks"): ["go> haha end_turn"],
    (1, "shared-id"): ["go> Hm Hi end_turn"],
    (1, "id-around-call"): ["go> one Run:unfinished two end_turn"],
    (1, "text-around-plan"): ["go> one two Read end_turn"],
    (1, "text-around-progress"): ["go> Run:completed onetwo end_turn"],
    (1, "text-around-session-info"): ["go> onetwo end_turn"],
    (1, "null-title"): ["go> Run:unfinished end_turn"],
    (1, "null-status"): ["go> Run:completed end_turn"],
    (1, "null-output"): ["go> Run:unfinished:ok end_turn"],
    (1, "call-runs"): ["go> Run:in_progress -"],
    (1, "repeated-output"): ["go> Run:unfinished:one two end_turn"],
    (1, "output-deltas"): ["go> Run:unfinished:ab end_turn"],
    (1, "same-request-id"): ["go> Run:unfinished end_turn"],
    (1, "new-plan"): ["go> Write end_turn"],
    (1, "plan-in-each-turn"): ["go> Read end_turn", "go> Write end_turn"],
    (1, "attachments"): ["go> file:///w/a.pdf file:///w/b.txt end_turn"],
    (1, "late-update"): ["go> Run:completed end_turn", "go> end_turn"],
    (1, "call-in-permission"): ["go> Edit a.py:completed end_turn"],
    (1, "result-after-cancel"): ["go> Run:failed cancelled"],
    (1, "progress-after-cancel"): ["go> Run:cancelled cancelled"],
    (1, "prompt-of-blocks"): ["Look> -"],
    (1, "late-replay"): ["go> Hi end_turn"],
    (1, "lossy-reload"): ["go> Hi end_turn"],
    (1, "unanswered-prompt"): ["go> end_turn", "more> -", "go> Hi end_turn"],
    (1, "id-reused-in-later-turn"): ["go> Read:completed end_turn", "go> Edit:failed end_turn"],
    (2, "repeated-idle"): ["go> end_turn"],
    (2, "early-echo"): ["go> end_turn"],
    (2, "whole-message"): ["go> Hello end_turn"],
    (2, "omitted-content"): ["go> Hi end_turn"],
    (2, "null-content"): ["go> end_turn"],
    (2, "interleaved-messages"): ["go> Hello Bye end_turn"],
    (2, "null-title"): ["go> unfinished end_turn"],
    (2, "null-output"): ["go> Run:unfinished end_turn"],
    (2, "output-chunks"): ["go> Run:unfinished:ab end_turn"],
    (2, "permission-with-own-id"): ["go> Run:unfinished Run?:unfinished end_turn"],
    (2, "two-plans"): ["go> Test Write end_turn"],
    (2, "removed-plan"): ["go> end_turn"],
    (2, "unknown-plan-removed"): ["go> Read end_turn"],
    (2, "unknown-state"): ["go> Hi max_tokens", "go> onetwo max_tokens", "go> -"],
    (2, "custom-state"): ["go> Hi max_tokens", "go> onetwo max_tokens", "go> -"],
    (2, "unannounced-call"): ["go> completed end_turn"],
}


def test_scenes_expect_the_right_values():
    due = {
        (version, scene.code): list(map(brief, traffic.our_outline(written(scene.moves, version))["s1"]))
        for version in (1, 2)
        for scene in scenes(version)
        if (version, scene.code) in RIGHT
    }
    assert due == RIGHT


def outline_of(version, code):
    (scene,) = (each for each in scenes(version) if each.code == code)
    return traffic.our_outline(written(scene.moves, version))


@versions
@pytest.mark.parametrize(("code", "undone"), [("rewind", True), ("refused-rewind", None)])
def test_only_a_rewind_that_succeeds_undoes_a_turn(version, code, undone):
    assert [turn.get("undone") for turn in outline_of(version, code)["s1"]] == [None, undone]


@versions
@pytest.mark.parametrize(
    ("code", "own"), [("fork", ["more> Bye end_turn"]), ("history-before-fork-answer", [])]
)
def test_a_fork_shows_its_parents_turn(version, code, own):
    shown = {session: list(map(brief, turns)) for session, turns in outline_of(version, code).items()}
    assert shown == {"s1": ["go> Hi end_turn"], "s2": ["go> Hi -", *own]}


def test_a_v2_reload_keeps_the_ids_of_its_messages():
    messages = written([("say", "one", "new"), ("say", "two", "new"), ("reload",)], 2)
    ids = [id for each in messages if (id := each.get("params", {}).get("update", {}).get("messageId"))]
    assert len(set(ids)) == 3 and ids[:3] == ids[3:]
