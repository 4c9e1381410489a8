"""Law 15: every output agrees on which turn owns a word, a call and a cost."""

import io
import json
import re

from hypothesis import given
from hypothesis import strategies as st

from acp_timeline import Decoder, State, export, reduce, replay
from acp_timeline.events.framing.frame import Frame
from acp_timeline.projections.cutting import choosing
from acp_timeline.projections.cutting.owners import Ownership
from acp_timeline.projections.document import excerpts
from acp_timeline.projections.formats.atif import to_atif
from acp_timeline.projections.formats.otlp import to_otlp
from acp_timeline.projections.formats.table import Style
from acp_timeline.projections.metrics.rows import rows_in_turns
from acp_timeline.projections.search import search
from acp_timeline.projections.views import to_html, to_markdown, to_text
from acp_timeline.projections.views.follow import Screen
from acp_timeline.reading import messages_of
from acp_timeline.stdio.script import Script
from acp_timeline.testing import wire
from acp_timeline.testing.strategies import restarts
from acp_timeline.testing.writer import Writer

WORD = re.compile(r"\b(?:word|call)\d+x")
MOVES = st.sampled_from(["prompt", "say", "say", "call", "cost", "child", "overlap", "cancel", "reload"])


@st.composite
def recordings(draw):
    """Each message and each call has a word of its own. One subagent runs again and again."""
    version = draw(st.sampled_from([1, 2]))
    writer = Writer(version)
    writer.messages += [*writer.opening(), *wire.new_session()]
    writer.prompt("first")
    for n, move in enumerate(draw(st.lists(MOVES | restarts(), max_size=14))):
        if move == "say":
            writer.say(f" word{n}x ", "new")
        elif move == "call":
            writer.call({})
            writer.patch(-1, {"title": f"call{n}x", "status": "completed"})
        elif move == "child":
            writer.say(f" word{n + 100}x ", "new")
            writer.messages += [
                wire.update("subagent_update", sessionId="kid", state={"state": "running"}),
                wire.say(f"word{n}x", f"k{n}", session="kid"),
                wire.update(
                    "subagent_update", sessionId="kid", state={"state": "idle", "stopReason": "end_turn"}
                ),
            ]
        elif move == "cost":
            writer.say(f" word{n}x ", "new")
            writer.usage(n + 1)
        elif isinstance(move, tuple):
            writer.restart([each for each in move[1] if each != "half"], move[2])
        else:
            name, *arguments = {"cancel": ("end", "cancelled"), "reload": ("reload",)}.get(
                move, (move, f"q{n}")
            )
            getattr(writer, name)(*arguments)
    writer.end("end_turn")
    frames = [Frame(message, line, time=1.8e9 + line) for line, message in enumerate(writer.messages, 1)]
    return list(messages_of(frames, Decoder()))


def words(value):
    return set(WORD.findall(value if isinstance(value, str) else json.dumps(value).replace("\\n", " ")))


def under(heading, text):
    """The words under each numbered heading, by its number."""
    found, parts = {}, re.split(heading, text)
    for number, part in zip(parts[1::2], parts[2::2], strict=True):
        found.setdefault(int(number), set()).update(words(part))
    return {number: each for number, each in found.items() if each}


@given(recordings())
def test_every_output_agrees_on_one_history(messages):
    events = [event for _, each in messages for event in each]
    state = replay(events)
    data, session = export(state), state.sessions[0]
    turns, runs = (
        data["sessions"][0]["turns"],
        [turn for each in data["sessions"][1:] for turn in each["turns"]],
    )
    own = {turn["number"]: words(turn["items"]) for turn in turns}
    due = {
        turn["number"]: own[turn["number"]]
        | words([run for run in runs if run["parent_turn_id"] == turn["id"]])
        for turn in turns
    }
    said = {number: each for number, each in due.items() if each}
    costs = [turn["cost"] and turn["cost"]["amount"] for turn in turns]
    assert sum(map(len, due.values())) == len(words([frame.message for frame, _ in messages]))

    assert under(r"── (\d+) ─", to_text(data, full=True)) == said
    assert under(r"## Turn (\d+)", to_markdown(data, full=True)) == said
    assert under(r'<article[^>]* id="[^"]*?(\d+)"', to_html(data)) == said

    printed, shown = io.StringIO(), State()
    screen = Screen(printed.write, Style(full=True), None, None)
    for event in events:
        screen.show(shown := reduce(shown, event))
    assert under(r"── (\d+) ─", printed.getvalue()) == said

    hits = {
        (hit.turn, word)
        for hit in search(data | {"sessions": data["sessions"][:1]}, WORD)
        for word in words(hit.words)
    }
    assert hits == {(number, word) for number, each in own.items() for word in each}

    turn_rows, tool_rows = (list(rows_in_turns(shown, by, None)) for by in ("turn", "tool"))
    assert [row["cost"] for row in turn_rows if row["session_id"] == "s1"] == costs
    assert all(row["title"] in own[row["turn"]] for row in tool_rows if WORD.match(row["title"]))

    recording, prompts = (
        Ownership(messages),
        [e for e in Script(messages).exchanges if e.method == "session/prompt"],
    )
    for turn, cost, exchange in zip(session.turns, costs, prompts, strict=True):
        number = session.place_of(turn.id) + 1
        cut = wire.timeline([each.frame.message for each in choosing.of_turns(recording, session, [turn])])
        assert words([each["turns"] for each in export(cut)["sessions"]]) == due[number]
        assert [each.cost and each.cost.amount for each in cut.sessions[0].turns] == [cost]
        assert words(excerpts.of_turns(state, {"s1": [turn]})) == due[number]
        assert words([move.message for move in exchange.moves]) == due[number]

    trajectory = json.loads(to_atif(data))
    children = {each["trajectory_id"]: each for each in trajectory.get("subagent_trajectories", [])}
    told = []
    for step in trajectory["steps"]:
        told += [[set(), None]] if step["source"] == "user" else []
        told[-1][0] |= words(
            [
                step,
                [each for name, each in children.items() if f'"trajectory_id": "{name}"' in json.dumps(step)],
            ]
        )
        told[-1][1] = step.get("metrics", {}).get("cost_usd", told[-1][1])
    assert told == [[each, cost] for each, cost in zip(due.values(), costs, strict=True)]

    traces = {}
    for resource in json.loads(to_otlp(data, full=True))["resourceSpans"]:
        for span in resource["scopeSpans"][0]["spans"]:
            traces.setdefault(span["traceId"], []).append(span)
    roots = [{each["key"]: each["value"] for each in spans[0]["attributes"]} for spans in traces.values()]
    assert [words(spans) for spans in traces.values()] == list(due.values())
    assert [each.get("acp.cost.amount", {}).get("doubleValue") for each in roots] == costs
