"""Every shape of recording gives the timeline of the plain one."""

import bz2
import gzip
import json
import lzma
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard
from helpers import allow, as_lines, permission
from hypothesis import given
from hypothesis import strategies as st

from acp_timeline import Decoder, InputError, export, read, replay
from acp_timeline.events import decode_lines
from acp_timeline.events.framing import pretty
from acp_timeline.testing import outline
from acp_timeline.testing.wire import (
    error,
    events,
    handshake,
    new_session,
    prompt,
    request,
    say,
    stop,
    timeline,
    tool_call,
)

MESSAGES = [
    *handshake(),
    *new_session(),
    prompt("Grüße {", id=1),
    say("你好 "),
    say('"}]'),
    permission(id=1),
    allow(1),
    stop(),
    prompt("r", id=2),
    tool_call("d"),
    error(2),
]
SENDERS = list({event.line: event.sender for event in events(MESSAGES)}.values())
PLAIN = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in MESSAGES)
EXPECTED = outline(timeline(MESSAGES))
START = 1_800_000_000


def each(wrap):
    return [
        wrap(message, sender == "client", START + n)
        for n, (message, sender) in enumerate(zip(MESSAGES, SENDERS, strict=True))
    ]


def zed(message, out, _):
    kind = "response" if "method" not in message else "request" if "id" in message else "notification"
    body = message.get("params", message.get("result", message.get("error")))
    return {
        "_direction": "outgoing" if out else "incoming",
        "_type": kind,
        "id": message.get("id"),
        "method": message.get("method", "session/prompt"),
        "params": body,
    }


def iso(time):
    return f"2027-01-15T08:00:{time - START:02}Z"


TIMED = {
    "milliseconds": as_lines(
        each(lambda m, out, t: {"ts": t * 1000, "dir": "out" if out else "in", "msg": m})
    ),
    "nanoseconds": as_lines(each(lambda m, out, t: {"time_ns": t * 10**9, "frame": m})),
    "iso and a string": as_lines(
        each(lambda m, out, t: {"at": iso(t), "direction": "a" if out else "b", "json": json.dumps(m)})
    ),
    "log prefix": "".join(
        each(
            lambda m, out, t: (
                f"{iso(t)[:-1]},000 [ {t}] {{main}} - {'OUT' if out else 'IN'}: {json.dumps(m)}\n"
            )
        )
    ),
    "twice in a document": json.dumps(
        {
            "exportedAt": 1,
            "messages": each(
                lambda m, _, t: {
                    "timestamp": t,
                    "method": m.get("method"),
                    "raw": json.dumps(m),
                    "payload": m,
                }
            ),
        },
        indent=4,
    ),
}
SHAPES = {
    **TIMED,
    "header and own records": as_lines(
        {"format": 1}, MESSAGES[:5], {"type": "turn", "request_id": "x", "result": {}}, MESSAGES[5:]
    ),
    "no jsonrpc": as_lines([{k: v for k, v in m.items() if k != "jsonrpc"} for m in MESSAGES]),
    "request or response": as_lines([{"request" if "method" in m else "response": m} for m in MESSAGES]),
    "inline labels": as_lines(each(lambda m, out, _: {**m, "dir": "up" if out else "down"})),
    "arrows": "# a comment\n"
    + "".join(each(lambda m, out, _: f"{'C->S' if out else 'S->C'} {json.dumps(m)}\n")),
    "one label for both": "".join(f"[INFO] {json.dumps(m)}\n" for m in MESSAGES),
    "sse": "".join(f"event: message\ndata: {json.dumps(m)}\n\n" for m in MESSAGES),
    "array": json.dumps(MESSAGES),
    "pretty array": json.dumps(MESSAGES, indent=2),
    "pretty array with no indent": json.dumps(MESSAGES, indent=0),
    "array with one a line": "[\n" + ",\n".join(map(json.dumps, MESSAGES)) + "\n]\n",
    "array opened on the first message's line": "[" + ",\n".join(map(json.dumps, MESSAGES)) + "]\n",
    "history": json.dumps({"session": {"id": 1}, "history": MESSAGES}, indent="\t"),
    "history on one line": json.dumps({"history": MESSAGES}),
    "zed": json.dumps([{"_direction": "stderr", "_type": "stderr", "params": "noise"}, *each(zed)], indent=2),
    "jq": "".join(json.dumps(m, indent=2) + "\n" for m in MESSAGES),
    "pretty with a prefix": "".join(f"[SEND] {json.dumps(m, indent=2)}\n" for m in MESSAGES),
    "no line ends": "".join(map(json.dumps, MESSAGES)),
    "stray lines": PLAIN.replace("\n", '\n\nwarning: [slow] {disk},\nINFO {"pid": 4}\nconfig {\n42\n'),
}
SAVED = {
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "bom": PLAIN.encode("utf-8-sig"),
    "two boms": b"".join(line.encode("utf-8-sig") for line in PLAIN.splitlines(keepends=True)),
    "powershell": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
    "zstd": zstandard.compress(PLAIN.encode()),
    "zstd, a frame for each line": b"".join(
        map(zstandard.compress, PLAIN.encode().splitlines(keepends=True))
    ),
    "no last line end": PLAIN.rstrip().encode(),
}


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "chat").write_bytes(content.encode() if isinstance(content, str) else content)
        return replay(read(tmp_path / "chat"))

    return load


def faults(state):
    return [(each.code, each.line) for each in state.diagnostics]


@pytest.mark.parametrize("name", SHAPES)
def test_shape(load, name):
    state = load(SHAPES[name])
    assert (outline(state), faults(state)) == (EXPECTED, [])
    assert state.sessions[0].turns[1].error.message == "failed"


@pytest.mark.parametrize("name", TIMED)
def test_times(load, name):
    turn = load(TIMED[name]).sessions[0].turns[0]
    assert (turn.started_at, turn.ended_at) == (START + 4, START + 9)


@pytest.mark.parametrize("name", SAVED)
def test_as_people_save_it(load, name):
    assert load(SAVED[name]) == load(PLAIN)


def test_bare_updates(load):
    state = load(as_lines(say("a")["params"], say("b")["params"]["update"]))
    assert outline(state)["s1"][0]["items"] == [{"kind": "message", "text": "ab"}]


def test_labels_settle_which_side_answered(load):
    tagged = [("out", prompt("q")), ("in", permission(id=1)), ("in", error(1))]
    assert (
        load(as_lines([{"dir": label, "msg": message} for label, message in tagged]))
        .sessions[0]
        .turns[0]
        .error
    )


def test_a_document_gives_each_message_its_line(load):
    text = SHAPES["pretty array"]
    line = load(text).sessions[0].turns[0].line
    assert "session/prompt" in text.splitlines()[line + 2]


def test_a_lone_surrogate_is_read(load):
    assert outline(load(as_lines(say("\ud83c"))))["s1"][0]["items"][0]["text"] == "\ud83c"


@pytest.mark.parametrize(
    "cut", [lambda line: line[:-9], lambda line: line[70:], lambda line: line[:18], lambda line: line[:1]]
)
def test_a_broken_line_costs_only_that_line(load, cut):
    lines = PLAIN.splitlines()
    lines[5] = cut(lines[5])
    state = load("\n".join(lines))
    assert faults(state) == [("broken-line", 6)]
    assert outline(state) == outline(timeline(MESSAGES[:5], MESSAGES[6:]))


def test_a_message_written_after_a_cut_one_is_read(load):
    state = load(as_lines(say("lost"))[:40] + as_lines(say("kept")))
    assert (faults(state), outline(state)["s1"][0]["items"][0]["text"]) == ([("broken-line", 1)], "kept")


@pytest.mark.parametrize("broken", [2, 3])
def test_a_broken_prompt_or_response_leaves_the_other_replies_in_place(load, broken):
    traffic = [message for n in (1, 2, 3) for message in (prompt("q", id=n), say(str(n)), stop(id=n))]
    lines = as_lines(traffic).splitlines()
    lines[broken] = lines[broken][:-5]
    assert [[item["text"] for item in turn["items"]] for turn in outline(load("\n".join(lines)))["s1"]] == [
        ["1"],
        ["2"],
        ["3"],
    ]


@pytest.mark.parametrize("name", ["pretty array", "jq", "history"])
def test_damage_in_a_document_costs_one_message(load, name):
    text = SHAPES[name].replace('"text": "\\u4f60\\u597d "', '"text": "\\u4f6')
    line = next(n for n, each in enumerate(text.splitlines(), 1) if each.endswith("\\u4f6"))
    state = load(text)
    assert (faults(state), outline(state)) == (
        [("broken-line", line)],
        outline(timeline(MESSAGES[:5], MESSAGES[6:])),
    )


@pytest.mark.parametrize(
    "content",
    [SHAPES["pretty array"][:-200], SHAPES["array"][:-100], SAVED["gzip"][:-12], SAVED["powershell"][:-31]],
)
def test_a_cut_file_gives_what_it_holds_and_says_so(load, content):
    state = load(content)
    assert outline(state)["s1"][0] == EXPECTED["s1"][0]
    assert state.diagnostics


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstandard.compress])
def test_a_compressed_file_that_breaks_off_keeps_what_came_before(load, pack):
    state = load(pack(PLAIN.encode()) + pack(as_lines(say("more")).encode())[:-9])
    assert outline(state)["s1"][0] == EXPECTED["s1"][0]
    assert "cut-file" in [each.code for each in state.diagnostics]


def test_a_zip_is_refused_as_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "chat.zip", "w") as archive:
        archive.writestr("chat.jsonl", PLAIN)
    with pytest.raises(InputError, match="zip archive"):
        replay(read(tmp_path / "chat.zip"))


def test_another_encoding_is_named(load):
    state = load(as_lines(say("a")).encode() + json.dumps(say("é"), ensure_ascii=False).encode("cp1252"))
    assert faults(state) == [("bad-encoding", 2)]


def test_lines_past_the_limits_are_refused_and_the_rest_read(load):
    state = load(
        as_lines(say("a"), say("x" * 2**26)) + '{"jsonrpc":' + "[" * 100_000 + "\n" + as_lines(say("b"))
    )
    assert faults(state) == [("line-too-long", 2), ("too-deep", 3)]
    assert outline(state)["s1"][0]["items"][0]["text"] == "ab"


def test_a_document_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(pretty, "MAX_DOCUMENT", 500)
    with pytest.raises(InputError, match="document is longer"):
        load(SHAPES["pretty array"])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"hello\n",
        b'{"a": 1}',
        bytes(range(256)),
        as_lines(request("initialize", 1, protocolVersion="2025-06-18"), request("tools/list", 2)),
    ],
)
def test_a_file_with_no_acp_is_refused(load, content):
    with pytest.raises(InputError, match="no ACP messages found"):
        load(content)


def test_lines_are_streamed():
    lines = iter(as_lines([say("a")] * 5).splitlines())
    next(decode_lines(lines))
    assert len(list(lines)) == 4


@pytest.mark.parametrize("name", sorted(SHAPES))
def test_joining_chunks_leaves_no_trace(name):
    lines = SHAPES[name].splitlines(keepends=True)
    assert replay(decode_lines(lines)) == replay(list(decode_lines(lines)))


def test_a_replay_does_not_read_ahead_past_a_large_line():
    lines = iter(as_lines([tool_call("c", title="x" * 100_000)] * 5).splitlines())
    next(decode_lines(lines).joined())
    assert len(list(lines)) == 4


def test_a_callers_decoder_does_not_run_ahead_in_a_file(tmp_path):
    (tmp_path / "chat").write_text(as_lines([say("a")] * 5), encoding="utf-8")
    decoder = Decoder()
    next(read(tmp_path / "chat", decoder=decoder))
    assert [event.line for event in decoder.feed(say("b"))] == [2]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_gives_each_event_without_waiting_for_the_next(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "pipe", "r+b", buffering=0) as writer, ThreadPoolExecutor(1) as pool:
        writer.write(as_lines([say("a")] * 2).encode())
        stream = read(tmp_path / "pipe")
        first_two = pool.submit(lambda: [next(stream).line, next(stream).line])
        with writer:
            assert first_two.result(timeout=30) == [1, 2]


@pytest.mark.parametrize("count", [47, 48, 49, 200])
def test_a_file_read_in_batches_gives_the_events_of_its_lines(tmp_path, count):
    text = as_lines([tool_call(str(n), title="x" * 100_000 * (n == 20)) for n in range(count)])
    (tmp_path / "chat").write_text(text, encoding="utf-8")
    events = list(decode_lines(text.splitlines()))
    assert (len(events), list(read(tmp_path / "chat"))) == (count, events)
    assert replay(read(tmp_path / "chat")) == replay(events)


def test_a_reading_that_has_begun_can_be_replayed_on(tmp_path):
    (tmp_path / "chat").write_text(PLAIN, encoding="utf-8")
    stream = read(tmp_path / "chat")
    assert replay(stream, replay([next(stream), next(stream)])) == replay(read(tmp_path / "chat"))


@given(
    st.sampled_from(sorted(SHAPES)),
    st.lists(
        st.tuples(st.integers(0, 9999), st.integers(0, 30), st.text('{}[]",:\\\n 0e\ud83c', max_size=4)),
        max_size=4,
    ),
)
def test_no_damage_makes_reading_raise(name, edits):
    text = SHAPES[name]
    for at, length, new in edits:
        text = text[: at % len(text)] + new + text[at % len(text) + length :]
    assert export(replay(decode_lines(text.splitlines(keepends=True))))["format"] == 1


@pytest.mark.parametrize(
    ("field", "first", "last", "seconds"),
    [
        ("t_ms", 2000, 4500, 2.5),
        ("elapsed_us", 0, 500_000, 0.5),
        ("t", 2000, 4500, None),
        ("t", 18e8, 18e8 + 2, 2),
    ],
)
def test_a_time_counts_only_if_its_unit_is_known(load, field, first, last, seconds):
    (turn,) = (
        load(as_lines({field: first, "frame": prompt("go")}, {field: last, "frame": stop()}))
        .sessions[0]
        .turns
    )
    assert (turn.ended_at and turn.ended_at - turn.started_at) == seconds


def test_a_response_that_names_its_method_needs_no_id(load):
    call = {"kind": "request", "method": "session/prompt", "params": prompt("go")["params"]}
    answer = {"kind": "response", "method": "session/prompt", "result": {"stopReason": "refusal"}}
    state = load(as_lines({"frame": call}, {"frame": answer}))
    assert ([turn.stop_reason for turn in state.sessions[0].turns], faults(state)) == (["refusal"], [])
