"""Arranges the document's flat lists as trees, with each subagent's work under the call that started it."""

from collections.abc import Iterator

from attrs import Factory, define

from .types import Document, Item, Session, Subagent, Turn

# Deeper work is flattened to this depth, so that no output recurses without end.
MAX_DEPTH = 24


@define
class Node:
    """An item. A tool's `children` are the items of the subagent that it started."""

    item: Item
    children: list["Node"] = Factory(list)


def nested(turn: Turn, start: int = 0) -> list[Node]:
    """The turn's items as a tree. `start` is the depth of the turn itself.

    An item goes under an earlier tool call that is its parent, or that refers to its session.
    """
    top: list[Node] = []
    # For each tool call id and session id: the list that receives its children, and their depth.
    under: dict[tuple[str, str | None], tuple[list[Node], int]] = {}
    for item in turn["items"]:
        home = under.get(("tool", item["parent_tool_call_id"]))
        if item["kind"] == "subagent":
            home = under.get(("session", item["session_id"]), home)
        siblings, depth = home or (top, start)
        siblings.append(node := Node(item))
        if item["kind"] == "tool":
            inside = (node.children, depth + 1) if depth < MAX_DEPTH else (siblings, depth)
            under["tool", item["tool_call_id"]] = inside
            under |= {
                ("session", each["session_id"]): inside for each in item["content"] if "session_id" in each
            }
    return top


class Family:
    """Places each turn of a subagent under the `subagent` item (its pointer) in the turn that it worked for.

    `roots` are the sessions that have no pointer in this document.
    """

    def __init__(self, document: Document) -> None:
        by_id = {session["id"]: session for session in document["sessions"]}
        pointers: dict[str, dict[str | None, Subagent]] = {}
        for session in document["sessions"]:
            for turn, pointer in _pointers(session):
                if (child := by_id.get(pointer["session_id"])) and child["parent_id"] == session["id"]:
                    pointers.setdefault(child["id"], {}).setdefault(turn["id"], pointer)
        self.roots: list[Session] = []
        self._runs: dict[int, Session] = {}
        for session in document["sessions"]:
            name, depth = session["id"], 0
            while name in pointers and depth <= MAX_DEPTH:
                name, depth = by_id[name]["parent_id"] or "", depth + 1
            if 0 < depth <= MAX_DEPTH:
                self._share_out(session, pointers[session["id"]])
            else:
                self.roots.append(session)

    def _share_out(self, child: Session, pointers: dict[str | None, Subagent]) -> None:
        """Divides a child's turns, notices and activity among its pointers, by parent turn.

        The first pointer gets whatever has no known parent turn.
        """
        first = next(iter(pointers.values()))
        for pointer in pointers.values():
            self._runs[id(pointer)] = {**child, "turns": [], "notices": [], "activity": []}
        homes: dict[str | None, Session] = {}
        for turn in child["turns"]:
            homes[turn["id"]] = self._runs[id(pointers.get(turn["parent_turn_id"], first))]
            homes[turn["id"]]["turns"].append(turn)
        for notice in child["notices"]:
            homes.get(notice.get("turn_id"), self._runs[id(first)])["notices"].append(notice)
        for call in child["activity"]:
            homes.get(call.get("turn_id"), self._runs[id(first)])["activity"].append(call)

    def child(self, pointer: Subagent) -> Session | None:
        """The child session of a pointer, with only the turns that worked for the pointer's turn."""
        return self._runs.get(id(pointer))


def _pointers(session: Session) -> Iterator[tuple[Turn, Subagent]]:
    return ((turn, item) for turn in session["turns"] for item in turn["items"] if item["kind"] == "subagent")
