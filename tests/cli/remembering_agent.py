"""`remembering_agent.py JSON`: an agent with old sessions. A session's name chooses how it misbehaves.

The object has `sessions` (prompts by id), and may have `name`, `version`, `reads`, `able`, `date`, `page`,
`locked` and `log` (a file that gets each message).
"""

import json
import os
import subprocess
import sys
import time

PLAN = json.loads(sys.argv[1])
SESSIONS, V2 = PLAN.get("sessions", {}), PLAN.get("version") == 2


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(session, kind, **fields):
    send(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})


def say(session, role, words):
    """Its message ids differ in each process."""
    content = {"type": "text", "text": words}
    update(session, f"{role}_message_chunk", content=content, messageId=f"{role}{words[:9]}{os.getpid()}")


def send_history(session):
    update(session, "usage_update", used=os.getpid(), size=1)
    for words in SESSIONS[session]:
        say(session, "user", words)
        say(session, "agent", words)


def log(**entry):
    if "log" in PLAN:
        with open(PLAN["log"], "a") as file:
            print(json.dumps(entry), file=file)


def initialize(id, params):
    info, meta = (
        {"name": PLAN.get("name", "elephant"), "version": "1"},
        {"sessionRead": {"supported": PLAN.get("reads", True)}},
    )
    able = PLAN.get("able", {"loadSession": True, "sessionCapabilities": {"list": {}, "close": {}}})
    if not V2:
        send(
            id=id, result={"protocolVersion": 1, "agentCapabilities": able, "agentInfo": info, "_meta": meta}
        )
    elif params["protocolVersion"] == 2:
        send(id=id, result={"protocolVersion": 2, "info": info, "_meta": meta})
    else:
        send(id=id, error={"code": -32602, "message": "v2 only"})


def list_sessions(id, params):
    start = int(params.get("cursor", 0))
    end = start + PLAN.get("page", 1)
    page = [
        {"sessionId": each, "cwd": "/w", "title": f"On {each}", "updatedAt": PLAN.get("date")}
        for each in list(SESSIONS)[start:end]
    ]
    send(id=id, result={"sessions": page, "nextCursor": str(end) if end < len(SESSIONS) else None})


def fetch(id, name):
    if name == "fails":
        send(id=id, error={"code": -32603, "message": "broken"})
        return
    if name == "dies":
        sys.exit("out of luck")
    if name == "hangs":
        log(pids=[os.getpid(), subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid])
        time.sleep(60)
    while name == "floods":
        say(name, "agent", "x" * 1000)
        time.sleep(0.001)
    if name == "late":
        send(id=id, result={})
        time.sleep(0.8)
        send_history(name)
        return
    if name == "asks":
        send(id="a", method="session/request_permission", params={"sessionId": name, "options": []})
        send(id="b", method="fs/write_text_file", params={"sessionId": name, "path": "/w/a", "content": ""})
    send_history(name)
    if name == "parent":
        update(name, "subagent_update", sessionId="child")
        say("child", "agent", "The child's work")
    send(id=id, result={})
    if name == "dies later":
        sys.exit()
    if name == "works":
        update(name, "tool_call", toolCallId="t", title="Going on with the goal")
    while name == "never stops":
        say(name, "agent", "More work")
        time.sleep(0.1)


for message in map(json.loads, sys.stdin):
    method, params, id = message.get("method"), message.get("params", {}), message.get("id")
    log(method=method, params=params)
    if method is None:
        assert "error" in message or message["result"]["outcome"]["outcome"] == "cancelled"
    elif method == "initialize":
        initialize(id, params)
    elif PLAN.get("locked"):
        send(id=id, error={"code": -32000, "message": "Authentication required"})
    elif method == "session/list":
        list_sessions(id, params)
    elif method == "session/close":
        send(id=id, result={})
        say(params["sessionId"], "agent", "A straggler, which belongs to no later session")
    elif method != "session/cancel":
        assert method in ("_session/read", "session/resume" if V2 else "session/load")
        fetch(id, params["sessionId"])
