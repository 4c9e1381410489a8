"""What a user's type checker, and a plain import, make of the package."""

import re
import subprocess
import sys

import pytest
from helpers import ROOT


def test_a_misspelt_import_fails_a_type_check(tmp_path):
    program = tmp_path / "program.py"
    program.write_text("from acp_timeline import export, patches\nfrom acp_timeline import reduse\n")
    options = ["--config-file=", "--follow-imports=silent", "--cache-dir", tmp_path]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *options, program], capture_output=True, text=True, cwd=ROOT
    )
    assert [line.split(":")[1] for line in done.stdout.splitlines() if ": error:" in line] == ["2"]


def test_importing_loads_only_what_the_reducer_needs():
    code = "import sys, acp_timeline; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "acp_timeline.reducer" in loaded
    assert not loaded & {"acp_timeline.projections", "acp_timeline.live", "jinja2", "rich", "asyncio"}


def test_the_commands_that_an_editor_starts_load_no_library_that_they_do_not_use():
    code = "import sys; from acp_timeline.cli import main, play, record; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "acp_timeline.stdio.recorder" in loaded
    assert not loaded & {"filelock", "rapidfuzz", "jinja2", "markdown_it"}


def test_an_export_loads_nothing_of_openclaw():
    code = "import sys; from acp_timeline import export; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "acp_timeline.projections.document.export" in loaded
    assert [name for name in loaded if "openclaw" in name] == []


@pytest.mark.parametrize("room", ["events", "reducer"])
def test_other_folders_come_in_by_the_public_names_or_the_shared_internals(room):
    others = {"acp_timeline", "reducer", "projections"} - {room}
    files = [path for folder in others for path in (ROOT / folder).rglob("*.py")]
    modules = {
        name for path in files for name in re.findall(rf"from acp_timeline\.{room}(\S*)", path.read_text())
    }
    assert modules == {"", ".internals"}
