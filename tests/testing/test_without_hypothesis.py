"""The builders work without the extra `testing`, since the tutorial uses them."""

import subprocess
import sys

from acp_timeline import testing

SCRIPT = """
import sys
sys.modules["hypothesis"] = None
from acp_timeline.testing import outline, wire
from acp_timeline.testing.wire import say
print(outline(wire.timeline(say("Hi")))["s1"][0]["items"][0]["text"])
"""


def test_wire_and_outline_import_without_hypothesis():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("Hi\n", "")


def test_every_public_name_loads():
    assert [name for name in testing.__all__ if not hasattr(testing, name)] == []
