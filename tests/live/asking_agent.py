"""`asking_agent.py NAME`: an agent with one session, NAME, that asks leave before it does what it is told."""

import json
import sys

NAME = sys.argv[1]
OPTIONS = [
    {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
    {"optionId": "no", "name": "No", "kind": "reject_once"},
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for message in map(json.loads, sys.stdin):
    method = message.get("method")
    if method == "initialize":
        send(id=message["id"], result={"protocolVersion": 1})
    elif method == "session/new":
        send(id=message["id"], result={"sessionId": NAME})
    elif method == "session/prompt":
        waiting, call = message["id"], {"toolCallId": "c", "title": message["params"]["prompt"][0]["text"]}
        params = {"sessionId": NAME, "toolCall": call, "options": OPTIONS}
        send(id=0, method="session/request_permission", params=params)
    else:
        send(id=waiting, result={"stopReason": "end_turn"})
