"""Our reducer is the reference for all others, so it is held to a model that shares no logic with it."""

from collections import defaultdict

from hypothesis import given
from hypothesis import strategies as st

from acp_timeline import Decoder, State, replay
from acp_timeline.events.json_values import dig
from acp_timeline.reducer.containers.growing_text import mend_pairs
from acp_timeline.testing import outline, wire
from acp_timeline.testing.strategies import moves
from acp_timeline.testing.writer import Writer

_KINDS = {"agent_message_chunk": "message", "agent_thought_chunk": "thought"}
_OPEN = ("pending", "in_progress")


class Model:
    """One session as plain dicts: slow, mutable, and easy to check by eye. `children` are its subagents."""

    def __init__(self):
        self._v2 = False
        self._turns = []
        self._is_replay = False
        self._open = []
        self._steering = ""
        self.children = {}

    def outline(self):
        """The session's turns as `outline` gives them, without their ids."""

        def shown(item):
            fields = {key: value for key, value in item.items() if key != "files"}
            return fields | {"text": mend_pairs(item["text"])} if "text" in item else fields

        return [
            {
                "prompt": turn["prompt"],
                "items": [
                    shown(item) for item in turn["items"] if item["kind"] == "tool" or item.get("text")
                ],
                "stop_reason": turn["stop_reason"],
                "files": list(dict.fromkeys(uri for item in turn["items"] for uri in item.get("files", []))),
            }
            for turn in self._turns
        ]

    def feed(self, message):
        method, params, result = message.get("method"), message.get("params", {}), message.get("result", {})
        if params.get("sessionId") in self.children:
            said = {"kind": "message", "text": mend_pairs(params["update"]["content"]["text"])}
            self.children[params["sessionId"]][0]["items"].append(said)
        elif method == "session/update":
            if not self._is_replay:  # These replays hold nothing that was not seen.
                self._update(params["update"])
        elif method == "_session/steering":
            self._steering = params["prompt"][0]["text"]
        elif result.get("outcome") == "injected":
            self._open[0]["items"].append({"kind": "user", "text": self._steering})
            self._end_messages(self._open[0], None)
        elif result.get("outcome") == "startedNewTurn":
            self._add_turn(self._steering)
        elif method == "session/prompt":
            self._is_replay = False
            self._open.append(self._add_turn(params["prompt"][0]["text"], message["id"]))
        elif method == "session/cancel":
            self._settle(self._open[0], "cancelled")
        elif method == "session/request_permission":
            self._open[0]["items"].append({"kind": "permission"})
        elif method in ("session/load", "session/resume"):
            self._is_replay = True
        elif method == "initialize":
            while self._open:
                self._end(None)
        elif "protocolVersion" in result:
            self._v2 = result["protocolVersion"] == 2
        elif method is None and not self._v2 and self._open and self._open[0]["request"] == message["id"]:
            self._end(result.get("stopReason"))

    def _add_turn(self, prompt, request=None):
        # For each stream, `growing` maps ids to the messages that a chunk may extend, and None to the last.
        turn = {
            "prompt": prompt,
            "request": request,
            "items": [],
            "stop_reason": None,
            "growing": defaultdict(dict),
        }
        self._turns.append(turn)
        return turn

    def _end(self, reason):
        turn = self._open.pop(0)
        turn["stop_reason"] = reason
        for growing in turn["growing"].values():
            growing.pop(None, None)
        self._settle(turn, "unfinished")

    def _settle(self, turn, status):
        for item in turn["items"]:
            if item.get("status") in _OPEN:
                item["status"] = status

    def _update(self, update):
        kind = update["sessionUpdate"]
        if not self._turns:
            return
        parent = dig(update, "_meta", "claudeCode", "parentToolUseId")
        homes = [turn for turn in self._turns if parent and self._find(turn, parent)]
        turn = (homes or self._open or self._turns[-1:])[0]
        if kind in _KINDS and update["content"].get("text") != "":
            item = self._message(turn, parent, _KINDS[kind], update.get("messageId"))
            item["text"] += update["content"].get("text", "")
            item["files"] += [update["content"]["uri"]] if "uri" in update["content"] else []
        elif kind == "agent_message":
            item = self._message(turn, parent, "message", update["messageId"])
            item.update(text=update["content"][0]["text"], files=[])
        elif kind in ("tool_call", "tool_call_update"):
            self._tool(turn, parent, update)
        elif kind in ("plan", "plan_update"):
            self._end_messages(turn, parent)
        elif kind == "subagent_update":
            blank = {"prompt": None, "items": [], "files": []}
            (childs_turn,) = self.children.setdefault(update["sessionId"], [blank])
            childs_turn["stop_reason"] = update["state"].get("stopReason")
            turn["growing"][None].pop(None, None)
        elif kind == "state_update" and "stopReason" in update:
            self._end(update["stopReason"])

    def _end_messages(self, turn, parent):
        if not self._v2:
            turn["growing"][parent].clear()

    def _add(self, turn, parent, item):
        turn["items"].append(placed := item | ({"parent": parent} if parent else {}))
        return placed

    def _message(self, turn, parent, kind, name):
        key, growing = name and (kind, name), turn["growing"][parent]
        item = growing.get(key)
        if item is None or item["kind"] != kind:
            item = growing[key] = growing[None] = self._add(
                turn, parent, {"kind": kind, "text": "", "files": []}
            )
        return item

    def _find(self, turn, tool_call_id):
        return next((item for item in turn["items"] if item.get("tool_call_id") == tool_call_id), None)

    def _tool(self, turn, parent, update):
        blank = {"kind": "tool", "tool_call_id": update["toolCallId"], "title": None, "status": "pending"}
        if (tool := self._find(turn, update["toolCallId"])) is None:
            tool = self._add(turn, parent, blank)
            self._end_messages(turn, parent)
        for name in ("title", "status"):
            if update.get(name) is not None:
                tool[name] = update[name]
            elif name in update and self._v2:
                tool[name] = blank[name]


class LooseWriter(Writer):
    """Adds traffic that would be unfair to other reducers, since no agent should send it."""

    def unknown_update(self):
        self._update("vendor_note")

    def any_status(self, status):
        self.patch(0, {})
        if not (self._v2 and status == "in_progress"):
            self._update("tool_call_update", toolCallId=self._tools[0], status=status)


LOOSE = [
    ("unknown_update",),
    *(("any_status", each) for each in ("completed", "failed", "in_progress", None)),
]
MOVES = moves(quirks=True, delegation=True) | st.sampled_from(LOOSE)


def without_ids(turns):
    return [{key: value for key, value in turn.items() if key != "id"} for turn in turns]


@given(st.sampled_from([1, 2]), st.lists(MOVES, min_size=15, max_size=40))
def test_each_message_leaves_the_reducer_where_it_leaves_the_model(version, played):
    writer, model, decoder = LooseWriter(version), Model(), Decoder()
    writer.play(played)
    state, earlier = State(), []
    for message in [*writer.opening(), *writer.messages]:
        model.feed(message)
        state = replay(decoder.feed(message), state)
        shown = outline(state)
        assert without_ids(shown.get(wire.SESSION, [])) == model.outline()
        earlier.append((state, shown))
    assert {child: without_ids(shown[child]) for child in model.children} == model.children
    assert all(outline(old) == then for old, then in earlier[::5])
