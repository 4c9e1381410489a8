"""What a user's type checker, and a plain import, make of the package."""

import ast
import importlib
import inspect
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


def loaded(code):
    return set(
        subprocess.check_output(
            [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"], text=True
        ).split()
    )


def test_folding_loads_only_what_the_reducer_needs():
    modules = loaded("from acp_timeline import read, replay")
    assert not modules & {
        "acp_timeline.projections.timeline",
        "acp_timeline.live",
        "jinja2",
        "rich",
        "asyncio",
        "sqlite3",
        "hypothesis",
        "backports.zstd",
    }


def test_the_commands_that_an_editor_starts_load_nothing_that_they_do_not_use():
    assert not loaded("from acp_timeline.cli import main, record") & {
        "cattrs",
        "acp_timeline.reducer",
        "rich",
    }
    assert not loaded("from acp_timeline.cli import main, play") & {
        "filelock",
        "rapidfuzz",
        "jinja2",
        "markdown_it",
    }


@pytest.mark.parametrize(
    "name", ["", ".events", ".projections", ".projections.redaction", ".projections.views", ".live"]
)
def test_a_name_that_is_loaded_on_demand_is_the_one_that_a_type_checker_sees(name):
    package = importlib.import_module(f"acp_timeline{name}")
    imports = next(each for each in ast.parse(inspect.getsource(package)).body if isinstance(each, ast.If))
    due = {"__package__": package.__name__, "__name__": package.__name__}
    exec(compile(ast.Module(imports.body, []), name, "exec"), due)
    assert [each for each in package.__all__ if getattr(package, each) is not due[each]] == []
    assert set(package.__all__) <= set(dir(package)) and not hasattr(package, "reduse")


def test_an_export_loads_nothing_of_openclaws_file_recovery():
    modules = loaded("from acp_timeline import export")
    assert "acp_timeline.projections.document.export" in modules
    assert [name for name in modules if "openclaw" in name and ".dialects." not in name] == []
