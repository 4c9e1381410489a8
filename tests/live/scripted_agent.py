"""`scripted_agent.py FOLDER`: an agent that the test drives, message by message.

It opens a session once `FOLDER/ready` exists, and then sends each line that is appended to `FOLDER/say`.
It ignores SIGTERM and the end of its input, and so does a child process of its own.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])

signal.signal(signal.SIGTERM, signal.SIG_IGN)
signal.alarm(120)  # A failed test must not leave it running.
if (child := os.fork()) == 0:
    time.sleep(120)
    sys.exit()
(FOLDER / "pids").write_text(f"{os.getpid()} {child}")
while not (FOLDER / "ready").exists():
    time.sleep(0.02)
for result in ({"protocolVersion": 1}, {"sessionId": "s1"}):
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(input())["id"], "result": result}), flush=True)
with (FOLDER / "say").open() as lines:
    while True:
        print(lines.read(), end="", flush=True)
        time.sleep(0.02)
