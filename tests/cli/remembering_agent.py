"""`remembering_agent.py JSON`: an agent whose sessions, and whose faults, the JSON object describes."""

import json
import sys
import time

PLAN = json.loads(sys.argv[1])
SESSIONS, V2 = PLAN.get("sessions", {}), PLAN.get("version") == 2


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def tell(session, prompts):
    for words in prompts:
        for role in ("user", "agent"):
            update = {"sessionUpdate": f"{role}_message_chunk", "content": {"type": "text", "text": words}}
            send(
                method="session/update",
                params={"sessionId": session, "update": update | {"messageId": role + words}},
            )


for message in map(json.loads, sys.stdin):
    method, params, id = message.get("method"), message.get("params", {}), message["id"]
    name = params.get("sessionId")
    if method is None:
        assert "error" in message or message["result"]["outcome"]["outcome"] == "cancelled"
    elif method == "initialize":
        able = PLAN.get("able", {"loadSession": True, "sessionCapabilities": {"list": {}}})
        send(
            id=id, result={"protocolVersion": 2} if V2 else {"protocolVersion": 1, "agentCapabilities": able}
        )
    elif PLAN.get("locked"):
        send(id=id, error={"code": -32000, "message": "Authentication required"})
    elif method == "session/list":
        place = int(params.get("cursor", 0))
        page = [
            {"sessionId": each, "cwd": "/w", "title": f"On {each}"}
            for each in list(SESSIONS)[place : place + 1]
        ]
        send(id=id, result={"sessions": page, "nextCursor": str(min(place + 1, len(SESSIONS)))})
    elif name == "fails":
        send(id=id, error={"code": -32603, "message": "broken"})
    elif name == "dies":
        sys.exit("out of luck")
    elif name == "hangs":
        time.sleep(60)
    elif name == "late":
        send(id=id, result={})
        time.sleep(0.8)
        tell(name, SESSIONS[name])
    else:
        assert method == ("session/resume" if V2 else "session/load")
        if name == "asks":
            send(id="a", method="session/request_permission", params={"sessionId": name, "options": []})
            send(
                id="b", method="fs/write_text_file", params={"sessionId": name, "path": "/w/a", "content": ""}
            )
        tell(name, SESSIONS[name])
        send(id=id, result={})
