"""The Agent Trajectory Interchange Format, as `harbor.models.trajectories` defines it."""

from collections.abc import Sequence
from datetime import UTC, datetime

from acp_timeline.events.json_values import dig

from ..document.export import exported
from ..document.nesting import Family, Node, nested
from ..document.sums import cost_sum, token_sum
from ..document.texts import block_text, said
from ..document.types import Compaction, Data, Document, Message, Session, Subagent, Tool, Turn
from ..metrics.calls import Outputs, tool_name, wait_seconds
from ..safe_text import json_text
from .common import UNKNOWN, Unfit, is_clock_time, present

_VERSION = "ATIF-v1.8"
_SOURCES = {"user_message": "user", "session_message": "system"}


def to_atif(data: Document, *, one_line: bool = False) -> str:
    """The top-level session as an ATIF trajectory. With `one_line`, a line of JSON for each such session.

    Without `one_line`, several top-level sessions raise `Unfit`.
    """
    document = exported(data)
    family = Family(document)
    roots = [session for session in family.roots if session["turns"]] or family.roots[:1]
    if len(roots) > 1 and not one_line:
        names = ", ".join(session["id"] for session in roots[:20])
        raise Unfit(
            f"a trajectory holds one session, and there are {len(roots)}: "
            f"write a line for each with -o NAME.jsonl, or pick a --session from {names}"
        )
    try:
        each = [_Trajectory(family).of_session(session) for session in roots]
        each = each or [_Trajectory(family).finished(None, None)]
        return "".join(json_text(trajectory, compact=one_line) + "\n" for trajectory in each)
    except RecursionError:
        raise Unfit("the subagents are nested too deeply for one trajectory; pick a --session") from None


class _Trajectory:
    """Collects one agent's steps. An agent step holds thoughts and a message, then the calls that follow."""

    def __init__(self, family: Family) -> None:
        self._family = family
        self._agent: Turn | Session | None = None
        self._steps: list[Data] = []
        self._subagents: list[Data] = []
        # The agent step that the next thought, message or call is added to.
        self._open: Data | None = None
        # This stays None for a subagent inside its parent's session, which may use another model.
        self._model: str | None = None

    def of_session(self, session: Session) -> Data:
        self._agent = next(iter(session["turns"]), session)
        for turn in session["turns"]:
            if turn["undone"]:  # Its steps would be mistaken for context of the later turns.
                continue
            first, self._outputs = len(self._steps), Outputs(turn)
            self._model = turn["model"]
            if turn["prompt"]:
                self._step("user", said(turn["prompt"]), turn, turn["started_at"])
            self._add(nested(turn), turn, session["id"])
            self._end_turn(turn, self._steps[first:])
        models = (turn["model"] for turn in session["turns"])
        # A subagent has a trajectory for each turn that it worked for.
        is_later = session["parent_id"] is not None and session["turns"] and session["turns"][0]["number"] > 1
        own_id = f"{session['id']}/{session['turns'][0]['id']}" if is_later else session["id"]
        return self.finished(
            session["id"], own_id, next(filter(None, models), session["model"]), session["turns"]
        )

    def finished(
        self, session_id: str | None, own_id: str | None, model: str | None = None, turns: Sequence[Turn] = ()
    ) -> Data:
        steps = self._steps or [{"step_id": 1, "source": "system", "message": UNKNOWN}]
        name, version = (dig(self._agent, key) or UNKNOWN for key in ("agent", "agent_version"))
        fields = {
            "schema_version": _VERSION,
            "session_id": session_id,
            "trajectory_id": own_id if own_id is None else own_id or UNKNOWN,
            "agent": present({"name": name, "version": version, "model_name": model}),
            "notes": _notes(turns, has_steps=bool(self._steps)),
            "steps": steps,
            "final_metrics": {**_totals(turns), "total_steps": len(steps)},
            "subagent_trajectories": self._subagents,
        }
        return present(fields)

    def _add(self, nodes: list[Node], turn: Turn, session_id: str) -> None:
        for node in nodes:
            item = node.item
            if item["kind"] == "tool":
                self._add_call(item, node.children, turn, session_id)
            elif item["kind"] == "subagent":
                if references := self._embed_session(item):
                    _observe(self._agent_step(turn, item["time"]), {"subagent_trajectory_ref": references})
            elif item["kind"] == "compaction":
                self._add_compaction(item, turn)
            elif "text" in item:
                self._add_message(item, turn)  # type: ignore[arg-type]

    def _add_compaction(self, compaction: Compaction, turn: Turn) -> None:
        """Only a compaction that succeeded replaces the earlier context."""
        step = self._step(
            "system", f"Context compaction ({compaction['status'] or UNKNOWN})", turn, compaction["time"]
        )
        if compaction["status"] == "completed":
            step["extra"] = {"context_management": {"type": "compaction", "boundary": "replace"}}
        if summary := "".join(map(block_text, compaction["summary"])) or compaction["error"]:
            _observe(step, {"content": summary})

    def _add_message(self, message: Message, turn: Turn) -> None:
        kind, text = message.get("role", message["kind"]), said(message)
        if message["kind"] == "restated" or not text:
            return
        if kind in _SOURCES:
            self._step(_SOURCES[kind], text, turn, message["time"])
            return
        key = "reasoning_content" if kind == "thought" else "message"
        if self._open and any(map(self._open.get, ("observation", "message", key))):
            self._open = None
        self._agent_step(turn, message["time"])[key] = text

    def _add_call(self, tool: Tool, children: list[Node], turn: Turn, session_id: str) -> None:
        given, step = tool["raw_input"], self._agent_step(turn, tool["time"])
        facts = {"title": tool["title"], "kind": tool["tool_kind"], "locations": tool["locations"]}
        step.setdefault("tool_calls", []).append(
            {
                "tool_call_id": tool["tool_call_id"],
                "function_name": tool_name(tool),
                "arguments": given if isinstance(given, dict) else present({"input": given}),
                "extra": present(facts),
            }
        )
        outcome = {
            "status": tool["status"],
            "seconds": tool["duration"],
            "permission": tool["permission"],
            "wait_seconds": wait_seconds(tool),
            "diffs": [each for each in tool["content"] if each["type"] in ("diff", "changes")],
        }
        result = {
            "content": self._outputs.of(tool),
            "subagent_trajectory_ref": self._embed_children(tool, children, turn, session_id),
            "extra": present(outcome),
        }
        _observe(step, {"source_call_id": tool["tool_call_id"], **present(result)})

    def _embed_children(self, tool: Tool, children: list[Node], turn: Turn, session_id: str) -> list[Data]:
        """Embed a call's subagents, whether they have sessions of their own or work in this one."""
        pointers = (node.item for node in children if node.item["kind"] == "subagent")
        references = [each for pointer in pointers for each in self._embed_session(pointer)]
        inner = _Trajectory(self._family)
        inner._agent, inner._outputs = turn, self._outputs
        inner._add([node for node in children if node.item["kind"] != "subagent"], turn, session_id)
        if inner._steps:
            own_id = f"{session_id}/{turn['id']}/{tool['id']}"
            references += self._embed(inner.finished(session_id, own_id))
        return references

    def _embed_session(self, pointer: Subagent) -> list[Data]:
        session = self._family.child(pointer)
        if session is None:
            return []
        trajectory = _Trajectory(self._family).of_session(session)
        extra = present({"title": pointer["title"], "description": pointer["description"]})
        return self._embed(trajectory | present({"extra": extra}))

    def _embed(self, trajectory: Data) -> list[Data]:
        self._subagents.append(trajectory)
        return [present({key: trajectory.get(key) for key in ("trajectory_id", "session_id")})]

    def _end_turn(self, turn: Turn, steps: list[Data]) -> None:
        """ACP reports figures for a whole turn, so they go on the turn's last agent step."""
        metrics = {} if turn["inherited"] else _metrics(turn)
        ending = {
            "stop_reason": turn["stop_reason"],
            "error": turn["error"],
            "seconds": turn["duration"],
            "attachments": [file["uri"] for file in turn["attachments"] if not file["inline"]],
        }
        requests = dig(turn, "tokens", "requests") if metrics else None
        if figures := present({"metrics": metrics, "llm_call_count": requests, "extra": present(ending)}):
            last = next((step for step in reversed(steps) if step["source"] == "agent"), None)
            (last or self._agent_step(turn, turn["ended_at"])).update(figures)
        self._open = None

    def _agent_step(self, turn: Turn, time: float | None) -> Data:
        if self._open is None:
            self._open = self._step("agent", "", turn, time)
        return self._open

    def _step(self, source: str, message: str, turn: Turn, time: float | None) -> Data:
        replayed = turn["replayed"]
        is_timed = time is not None and is_clock_time(time) and not replayed
        facts = {
            "timestamp": datetime.fromtimestamp(time or 0, UTC).isoformat() if is_timed else None,
            "model_name": self._model if source == "agent" else None,
            "is_copied_context": replayed or None,
        }
        step = {"step_id": len(self._steps) + 1, "source": source, **present(facts), "message": message}
        self._steps.append(step)
        self._open = None
        return step


def _observe(step: Data, result: Data) -> None:
    step.setdefault("observation", {"results": []})["results"].append(result)


def _metrics(turn: Turn) -> Data:
    tokens, cost = turn["tokens"] or {}, turn["cost"]
    in_dollars = cost is not None and cost["currency"].upper() == "USD"
    extra = {
        "total_tokens": tokens.get("total"),
        "cache_creation_input_tokens": tokens.get("cache_write"),
        "cost": {"amount": cost["amount"], "currency": cost["currency"]} if cost and not in_dollars else None,
    }
    fields = {
        "prompt_tokens": tokens.get("input"),
        "completion_tokens": tokens.get("output"),
        "cached_tokens": tokens.get("cache_read"),
        "cost_usd": cost["amount"] if cost and in_dollars else None,
        "extra": present(extra),
    }
    return present(fields)


def _totals(turns: Sequence[Turn]) -> Data:
    """ATIF cannot mark a total as incomplete, so a total is left out if any turn lacks its figure."""
    cost = cost_sum(turns)
    sums = {"prompt_tokens": token_sum(turns, "input"), "completion_tokens": token_sum(turns, "output")}
    totals = {name: each.value for name, each in sums.items() if not each.missing}
    if "prompt_tokens" in totals:  # Some agents omit the cached count where it is zero.
        totals["cached_tokens"] = token_sum(turns, "cache_read").value
    if not cost.missing and (cost.currency or "").upper() == "USD":
        totals["cost_usd"] = cost.value
    return present({f"total_{name}": value for name, value in totals.items()})


def _notes(turns: Sequence[Turn], *, has_steps: bool) -> str:
    undone = ", ".join(str(turn["number"]) for turn in turns if turn["undone"])
    notes = {
        "The recording holds no steps, and the format requires one.": not has_steps,
        f"A rewind undid these turns, which count in final_metrics but have no steps: {undone}.": undone,
    }
    return " ".join(note for note, applies in notes.items() if applies)
