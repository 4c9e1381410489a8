"""Who works for whom. The document's lists are flat, and these give them as trees."""

from collections.abc import Iterator

from attrs import Factory, define

from acp_timeline.reducer.internals import generation_and_place

from .types import Document, Item, Session, Subagent, Turn

# Deeper work stands at this depth, so that no output recurses without end.
MAX_DEPTH = 24


@define
class Node:
    """An item. A tool's `children` are the items of the subagent that it started."""

    item: Item
    children: list["Node"] = Factory(list)


def nested(turn: Turn, start: int = 0) -> list[Node]:
    """Each item once: under the call that is its parent or that points to its session, if that came first.

    `start` is the depth at which the turn itself stands.
    """
    top: list[Node] = []
    # By a tool's id, or a session's: the list that takes its children, and their depth.
    under: dict[tuple[str, str | None], tuple[list[Node], int]] = {}
    for item in turn["items"]:
        home = under.get(("tool", item.get("parent_tool_call_id")))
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
    """Each session stands once: under the pointer in its parent's turns, or else among the `roots`."""

    def __init__(self, document: Document) -> None:
        by_id = {session["id"]: session for session in document["sessions"]}
        pointed = {
            child["id"]: (session["id"], pointer)
            for session in document["sessions"]
            for pointer in _pointers(session)
            if (child := by_id.get(pointer["session_id"])) and child["parent_id"] == session["id"]
        }
        self.roots: list[Session] = []
        self._children: dict[int, Session] = {}
        for session in document["sessions"]:
            name, depth = session["id"], 0
            while name in pointed and depth <= MAX_DEPTH:
                name, depth = pointed[name][0], depth + 1
            if 0 < depth <= MAX_DEPTH:
                self._children[id(pointed[session["id"]][1])] = session
            else:
                self.roots.append(session)

    def child(self, pointer: Subagent) -> Session | None:
        """The session to show under a pointer of this document."""
        return self._children.get(id(pointer))


def _pointers(session: Session) -> Iterator[Subagent]:
    return (item for turn in session["turns"] for item in turn["items"] if item["kind"] == "subagent")


def turn_number(turn: Turn) -> int:
    """From 1, in its session, however many of the turns are shown."""
    return generation_and_place(turn["id"])[1] + 1
