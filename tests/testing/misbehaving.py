"""usage: misbehaving.py HOW PIDS. An adapter that misbehaves on a plan, and notes its processes in PIDS."""

import json
import os
import subprocess
import sys
import time

how, pids = sys.argv[1:]


def note(pid):
    with open(pids, "a") as file:
        print(pid, file=file)


note(os.getpid())
for line in sys.stdin:
    updates = [each["msg"].get("params", {}).get("update", {}) for each in json.loads(line)]
    if any(each.get("sessionUpdate") == "plan" for each in updates):
        print("no plans \x1b[31mhere", file=sys.stderr, flush=True)
        if how == "dies":
            sys.exit(3)
        elif how == "hangs":
            note(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"]).pid)
            time.sleep(100)
        elif how == "noise":
            print("debug: a plan")
        elif how == "twice":
            print("{}")
    text = "".join(
        x["content"].get("text", "") for x in updates if x.get("sessionUpdate") == "agent_message_chunk"
    )
    # Its own fault, which the failures must not hide.
    items = [{"kind": "message", "text": text.replace("é", "e")}]
    print(json.dumps({"s1": [{"items": items}]} if "session/prompt" in line else {}), flush=True)
