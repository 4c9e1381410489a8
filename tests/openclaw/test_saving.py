"""`replay --save-files`, and what a replay loads when it has no files to look for."""

import json
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXAMPLES, IMAGE, RECORDINGS, link, needs_shared, save
from openclaw.cases import in_run, late, named, said, stored

from acp_timeline.cli.main import main
from acp_timeline.testing.wire import new_session, say, user_record

GO = said("go")


class Place:
    def __init__(self, folder, capsys):
        self.folder, self.workspace, self.out, self._capsys = folder, folder / "w", folder / "out", capsys
        self.workspace.mkdir()

    def write(self, *names):
        for name in names:
            (self.workspace / name).parent.mkdir(exist_ok=True)
            (self.workspace / name).write_text(name)

    def run(self, acp, records=None, *flags):
        """The saved files and their contents."""
        flags += ("--transcript", save(self.folder / "transcript", *records)) if records else ()
        recording = save(self.folder / "chat", new_session(), *acp)
        arguments = ["replay", recording, "--map-folder", f"/w={self.workspace}", "--save-files", self.out]
        self.code = main([str(each) for each in (*arguments, *flags)])
        self.shown, self.stderr = self._capsys.readouterr()
        files = (path for path in self.out.rglob("*") if path.is_file())
        return {path.relative_to(self.out).as_posix(): path.read_text() for path in files}


@pytest.fixture
def place(tmp_path, capsys):
    return Place(tmp_path, capsys)


def sends(*blocks):
    return said("go", between=[say(each) for each in blocks])


def test_native_and_recovered_files_are_saved_by_turn_and_only_for_their_owner(place):
    place.write("native", "a", "b")
    acp = [sends(link("/w/native")), GO, GO]
    saved = place.run(acp, [stored("go", name) for name in ("a", "b", "gone")], "--format", "json")
    assert saved == {"turn-001/native": "native", "turn-001/a": "a", "turn-002/b": "b"}
    assert {stat.S_IMODE(each.stat().st_mode) for each in (place.out, *place.out.rglob("*"))} == {
        0o600,
        0o700,
    }
    assert f"saved: {place.out}/turn-002/b (today's version" in place.stderr
    assert "turn-003/gone (missing), from " in place.stderr
    assert "3 files in" in place.stderr and "1 could not be saved" in place.stderr
    assert place.code == 0 and json.loads(place.shown)["sessions"]


def test_only_the_turns_that_are_shown_are_saved(place):
    place.write("a", "b")
    assert place.run([GO, GO], [stored("go", "a"), stored("go", "b")], "--last", 1) == {"turn-002/b": "b"}


def test_each_of_several_sessions_has_a_folder(place):
    place.write("a")
    assert place.run([GO, new_session("../x"), say(link("/w/a"), session="../x")]) == {"(x)/turn-001/a": "a"}


def test_a_file_that_came_within_the_message_is_saved_as_it_came(place):
    place.write("a.txt")
    resource = {"type": "resource", "resource": {"uri": "file:///w/a.txt", "text": "as sent"}}
    saved = place.run([sends(resource, IMAGE | {"uri": "/w/i.png"})])
    assert saved == {"turn-001/a.txt": "as sent", "turn-001/i.png": "hi"}


def test_files_with_no_turn_are_saved_apart_and_other_conversations_are_not(place):
    def background(name):
        woken = user_record(name, "Done.", provenance={"kind": "internal_system", "sourceTool": "exec"})
        return [woken, in_run(f"x{name}", late(name))]

    place.write("old", "late-old", "a", "late-ours", "theirs", "late-theirs")
    records = [named("old", "old"), background("old"), named("go", "a"), background("ours")]
    saved = place.run([GO], [*records, named("theirs", "theirs"), background("theirs")])
    assert set(saved) == {"turn-001/a", "unplaced/late-ours"} and "late-ours" not in place.shown


def test_an_ambiguous_file_is_unplaced(place):
    place.write("a")
    assert place.run([GO, GO], [stored("go", "a")]) == {"unplaced/a": "a"}


def test_nothing_that_differs_is_overwritten_and_a_second_run_adds_nothing(place):
    place.write("x/a.txt", "y/a.txt")
    (place.out / "turn-001").mkdir(parents=True)
    (place.out / "turn-001/a.txt").write_text("mine")
    acp = [sends(link("/w/x/a.txt"), link("/w/y/a.txt"))]
    due = {"turn-001/a.txt": "mine", "turn-001/a (2).txt": "x/a.txt", "turn-001/a (3).txt": "y/a.txt"}
    assert place.run(acp) == place.run(acp) == due
    assert place.stderr.count("already there: ") == 2


def test_nothing_is_read_from_elsewhere(place):
    (private := place.folder / "private").write_text("private")
    (place.workspace / "alias").symlink_to(private)
    uris = [str(private), "/w/alias", "/w/../private", "https://example.invalid/a"]
    assert place.run([new_session(cwd="/"), sends(*map(link, uris))]) == {}
    assert all(f"({reason})" in place.stderr for reason in ("outside-folders", "traversal", "not-local"))


def test_the_workspace_needs_no_mapping(place):
    (own := place.folder / "own").mkdir()
    (own / "a").write_text("own")
    assert place.run([new_session(cwd=str(own)), sends(link("a"))]) == {"turn-001/a": "own"}


@pytest.mark.parametrize(
    "name", ["../../x", "..", "/x", "C:x", "nul.txt", "é" * 300 + ".pdf", "a\x1b[2J\ud800"]
)
def test_no_name_leads_out_of_its_folder(place, name):
    place.write("a")
    (saved,) = place.run([sends(link("/w/a", name=name))])
    assert Path(saved).parent.name == "turn-001" and "\x1b" not in place.stderr


def test_no_link_in_the_target_is_followed(place):
    place.write("a", "b")
    (outside := place.folder / "outside").mkdir()
    (place.out / "turn-002").mkdir(parents=True)
    (place.out / "turn-001").symlink_to(outside)
    (place.out / "turn-002/a").symlink_to(outside / "a")
    assert place.run([sends(link("/w/b")), sends(link("/w/a"))]) == {"turn-002/a (2)": "a"}
    assert list(outside.iterdir()) == [] and "is a link" in place.stderr


@pytest.mark.parametrize("flags", [["--redact"], ["--follow"], ["--format", "patches"]])
def test_flags_that_do_not_go_with_it_are_refused(place, flags):
    assert (place.run([GO], None, *flags), place.code) == ({}, 2)


def test_the_target_may_be_neither_a_file_nor_in_the_store(place):
    place.out.touch()
    assert (place.run([GO]), place.code) == ({}, 2)
    place.out = place.workspace / "files"
    assert (place.run([GO], None, "--transcript", place.workspace), place.code) == ({}, 2)
    assert "this is an input" in place.stderr


@needs_shared
def test_openclaws_copies_are_saved_with_no_workspace_at_hand(tmp_path):
    busy = RECORDINGS / "openclaw-busy"
    for name, due in (
        ("stored-reference", "turn-002/sk-quarterly-report-2026.pdf"),
        ("cancel", "turn-003/c-tool.pdf"),
        ("prompt-during-report", "turn-002/d-invoice.pdf"),
    ):
        flags = ["--transcript", busy / "state", "--save-files", tmp_path / name]
        assert main([str(each) for each in ("replay", busy / f"{name}.jsonl", *flags)]) == 0
        assert (tmp_path / name / due).read_bytes() == (busy / "workspace" / Path(due).name).read_bytes()


def test_a_replay_with_no_transcript_loads_nothing_of_recovery():
    code = "import sys; from acp_timeline.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "replay", EXAMPLES / "openclaw.jsonl"]
    loaded = (
        subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split()
    )
    assert "acp_timeline.cli.replay" in loaded
    assert [name for name in loaded if "projections.openclaw" in name or name in ("asyncio", "sqlite3")] == []
