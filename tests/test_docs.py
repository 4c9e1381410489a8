"""The docs' examples run, and their tables name what exists."""

import doctest
import re
import shlex
import shutil

import pytest
from helpers import EXAMPLES, ROOT, run

from acp_timeline import export, read, recover, replay
from acp_timeline.projections.checks import RULES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_examples_run_and_links_lead_somewhere(path, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = path.read_text(encoding="utf-8")
    assert doctest.testfile(str(path), module_relative=False, encoding="utf-8").failed == 0
    for command in re.findall(r"(?m)^\$ acp-timeline (.+)", text):
        assert run(*shlex.split(command, comments=True)).returncode == ("exits 1" in command), command
    assert [
        link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (path.parent / link).exists()
    ] == []


def test_the_architecture_page_names_real_files():
    named = re.findall(r"`(\w+/[\w/.]+\.py)`", page("architecture.md"))
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_every_rule_is_listed_at_its_level():
    listed = re.findall(r"\| `([\w-]+)` \| (MUST|SHOULD|warning) ", page("reference/checking.md"))
    assert dict(listed) == {code: rule.level for code, rule in RULES.items()}


def test_every_key_of_the_export_is_listed():
    state = recover(replay(read(EXAMPLES / "openclaw.jsonl")), EXAMPLES / "transcript.jsonl")
    data = export(replay(read(EXAMPLES / "opencode.jsonl"), state))
    turns = [turn for session in data["sessions"] for turn in session["turns"]]
    parts = [part for turn in turns for part in (turn, turn["prompt"], *turn["items"], *turn["attachments"])]
    assert {
        key
        for each in (data, *data["sessions"], *parts)
        for key in each
        if f"`{key}`" not in page("reference/json.md")
    } == set()
