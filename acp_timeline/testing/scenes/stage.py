"""Turns moves into a whole conversation, with the extra moves that only scenes use."""

from collections.abc import Iterable

from .. import wire
from ..wire import Message
from ..writer import Move, Writer


def written(moves: Iterable[Move], version: int, session: str = wire.SESSION) -> list[Message]:
    """The set-up, the moves, and the end of the last turn."""
    stage = Stage(version, session)
    stage.messages += [*stage.opening(), *wire.new_session(session)]
    stage.play([*moves, ("end", "end_turn")])
    return stage.messages


class Stage(Writer):
    def together(self, *moves: Move) -> None:
        """Play several moves, which stay together when a scene is shrunk."""
        self.play(moves)

    def during(self, *messages: Message) -> None:
        """Send these while a turn runs."""
        self._in_turn()
        self.messages += messages

    def between(self, *messages: Message) -> None:
        """Send these while no turn runs."""
        self.end("end_turn")
        self.messages += messages

    def early(self, *messages: Message) -> None:
        """Send these before `session/new` is answered. It must be the first move."""
        self.messages[-1:-1] = messages

    def load_first(self, *history: Message) -> None:
        """Load the session in place of `session/new`. It must be the first move."""
        del self.messages[-2:]
        self._reload([], "answered")
        after_request = len(self.opening()) + 1
        self.messages[after_request:after_request] = history

    def allow_forks(self) -> None:
        """The agent advertises `session/fork`."""
        answer = self.messages[1]["result"]
        if self._v2:
            answer["capabilities"]["session"]["fork"] = {}
        else:
            answer["agentCapabilities"]["sessionCapabilities"] = {"fork": {}}

    def load_fork(self, fork: str) -> None:
        """The client loads a fork of this session, and goes on there."""
        self._session = fork
        self.play([("reload",), ("prompt", "more"), ("say", "Bye", "new")])

    def cancel(self) -> None:
        """The client cancels. The turn runs on until the agent ends it."""
        self._in_turn()
        self.messages.append(wire.cancel(self._session))

    def leave_open(self) -> None:
        """Leave the turn running at the end of the conversation."""
        self._prompt_id = None

    def ask_under_the_prompts_id(self) -> None:
        """The agent asks for a permission, and its request has the same id as the client's prompt."""
        self.ask(True)
        for message in self.messages[-2:]:
            message["id"] = self._prompt_id
