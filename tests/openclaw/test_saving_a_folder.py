"""`replay FOLDER --save-files`: each delivery once, and never with another delivery's bytes."""

import hashlib
import json
import tarfile

import pytest
from helpers import RECORDINGS, needs_shared, save
from openclaw.cases import flat, said, stored

from acp_timeline.cli.main import main
from acp_timeline.testing.wire import load, new_session, prompt, say, stop, update

WEEK = RECORDINGS / "openclaw-week"


def window(session, key, text):
    named = [update("session_info_update", session=session, _meta={"sessionKey": key})] if key else []
    return [
        new_session(session),
        *named,
        prompt(text, session=session),
        say("Done.", session=session),
        stop(),
    ]


class Home:
    """A folder of recordings, a store of release 2026.7, which keeps no copies, and a workspace."""

    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys
        for name in ("recordings", "state", "w"):
            (folder / name).mkdir()

    def record(self, session, key, text):
        save(self.folder / f"recordings/{session}.jsonl", *window(session, key, text))

    def store(self, **conversations):
        index = {f"agent:main:{name}": {"sessionId": name} for name in conversations}
        (self.folder / "state/sessions.json").write_text(json.dumps(index))
        for name, records in conversations.items():
            save(self.folder / f"state/{name}.jsonl", *flat(records))

    def save(self, *flags, transcript="state"):
        for name in "abc":
            (self.folder / "w" / name).write_text(name)
        out = self.folder / "out"
        arguments = ["replay", self.folder / "recordings", "--transcript", self.folder / transcript]
        arguments += ["--map-folder", f"/w={self.folder}/w", "--save-files", out, *flags]
        self.code = main([str(each) for each in arguments])
        self.stderr = self._capsys.readouterr().err
        return {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}


@pytest.fixture
def home(tmp_path, capsys):
    return Home(tmp_path, capsys)


def sent_at(text, name, second):
    question, answer = stored(text, name, at=second)
    return [question, answer | {"id": f"a-{second}", "timestamp": question["timestamp"]}]


def test_each_conversation_and_each_later_window_has_a_folder(home):
    home.record("s1", "agent:main:one", "Plan it")
    home.record("s2", "agent:main:one", "More")
    home.record("s3", "agent:main:two", "Plan it")
    home.store(one=[stored("Plan it", "a"), stored("More", "b")], two=[stored("Plan it", "c")])
    due = {"plan-it (one)/turn-001/a", "plan-it (one)/session s2/turn-001/b", "plan-it (two)/turn-001/c"}
    assert home.save() == home.save("--session", "s2") == due


@pytest.mark.parametrize("names", ["a", "ab"])
def test_equal_prompts_in_two_files_with_no_times_get_no_turn(home, names):
    home.record("s1", "agent:main:one", "go")
    home.record("s2", "agent:main:one", "go")
    home.store(one=[stored("go", name) for name in names])
    assert home.save() == {f"go (one)/unplaced/{name}" for name in names}


def test_other_agents_in_the_folder_are_no_error_and_get_no_files(home):
    home.record("other", None, "go")
    home.record("ours", "agent:main:one", "go")
    home.store(one=[stored("go", "a")])
    assert (home.save(), home.code) == ({"go (one)/turn-001/a"}, 0)
    assert "no transcript" not in home.stderr


def test_a_store_with_none_of_the_conversations_is_an_error(home):
    home.record("s", "agent:main:one", "go")
    home.store(two=[stored("go", "a")])
    assert (home.save(), home.code) == (set(), 2)
    assert "holds no session agent:main:one" in home.stderr


def test_a_chosen_key_gives_its_files_to_no_other_conversation(home):
    home.record("s1", "agent:main:one", "go")
    home.record("s2", "agent:main:two", "go")
    home.store(one=[stored("go", "a")], two=[stored("go", "b")])
    assert home.save("--session-key", "two") == {"go (two)/turn-001/b"}


def test_a_lone_transcript_serves_one_conversation_only(home):
    home.record("s1", "agent:main:one", "go")
    save(home.folder / "lone", *stored("go", "a"))
    assert (home.save(transcript="lone"), home.code) == ({"go (one)/turn-001/a"}, 0)
    home.record("s2", "agent:main:two", "go")
    assert (home.save(transcript="lone"), home.code) == ({"go (one)/turn-001/a"}, 2)


@pytest.mark.parametrize("where", ["one", "unrecorded"])
@pytest.mark.parametrize("second", [10, 30])
def test_a_path_that_was_sent_again_is_gone_even_if_no_recording_shows_that(home, where, second):
    home.record("s", "agent:main:one", "go")
    turns = {"one": [(20, "go")], "unrecorded": []}
    turns[where].append((second, "elsewhere"))
    records = {
        key: [row for at, text in sorted(each) for row in sent_at(text, "a", at)]
        for key, each in turns.items()
    }
    for number, row in enumerate(flat(records.values())):
        row["id"] = str(number)
    home.store(**records)
    is_last = second < 20
    assert home.save() == ({"go (one)/turn-001/a"} if is_last else set())
    assert ("(today's version" if is_last else "(gone: ") in home.stderr


def test_inline_content_with_no_name_is_saved(home):
    def image(data, mime_type="image/png"):
        return say({"type": "image", "mimeType": mime_type, "data": data})

    blocks = [image("aGk="), image("aG8="), image("aGk="), image("aGk=", "image/../x")]
    save(home.folder / "recordings/s.jsonl", new_session(), *said("go", between=blocks))
    main(["replay", str(home.folder / "recordings"), "--save-files", str(home.folder / "out")])
    saved = {path.name: path.read_text() for path in home.folder.glob("out/*/turn-001/*")}
    assert saved == {"image.png": "hi", "image (2).png": "ho", "image": "hi"}


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    folder = tmp_path_factory.mktemp("week")
    with tarfile.open(WEEK / "home.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    mapped = {"/tmp/demo/workspace": folder / "workspace", "/tmp/demo/home/.openclaw": folder / "state"}
    return folder, [f"--transcript={folder}/state", *(f"--map-folder={a}={b}" for a, b in mapped.items())]


@needs_shared
def test_a_real_week_gives_each_file_once_in_its_prompts_folder(week, tmp_path, capsys):
    assert main(["replay", str(WEEK / "recordings"), *week[1], "--save-files", str(tmp_path)]) == 0
    folders = {}
    for path in (path for path in tmp_path.rglob("*") if path.is_file()):
        own = path if path.parent.name == "unplaced" else path.parent
        folders.setdefault(own, []).append(hashlib.sha256(path.read_bytes()).hexdigest())
    prompts = json.loads((WEEK / "truth.json").read_text("utf-8"))
    kept = [each for each in prompts if each["prompt"] not in ("Send me the budget.", "Fix the total.")]
    due = [sorted(file["sha256"] for file in each["files"]) for each in kept if each["files"]]
    assert sorted(map(sorted, folders.values())) == sorted(due)
    assert capsys.readouterr().err.count("(gone: ") == 2


@needs_shared
def test_a_session_that_was_loaded_by_key_saves_under_the_windows_that_ran_its_turns(week, tmp_path):
    def saved(*flags):
        main(["replay", str(WEEK / "recordings"), *week[1], "--save-files", str(tmp_path), *flags])
        return {path for path in tmp_path.glob("*(main)/**/*") if path.is_file()}

    by_key = saved("--session", "agent:main:main")
    assert len(by_key) == 13 and saved() == by_key


@needs_shared
@pytest.mark.parametrize("allowed", ["workspace", "workspace/in"])
def test_a_tools_copy_is_embedded_if_its_original_is_in_the_folder(week, tmp_path, allowed):
    folder, flags = week
    (folder / allowed).mkdir(exist_ok=True)
    page = tmp_path / "page.html"
    main(
        [
            "replay",
            str(WEEK / "recordings/wed.jsonl"),
            *flags,
            "--last=1",
            f"--embed={folder / allowed}",
            f"-o{page}",
        ]
    )
    assert ("data:application/" in page.read_text("utf-8")) == (allowed == "workspace")


def test_a_turn_keeps_the_key_that_it_had(home):
    renamed = update("session_info_update", _meta={"sessionKey": "agent:main:two"})
    save(home.folder / "recordings/s.jsonl", *window("s1", "agent:main:one", "go"), load(renamed), said("go"))
    home.store(one=[stored("go", "a")], two=[stored("go", "b")])
    assert home.save() == {"go (one)/turn-001/a", "go (two)/turn-002/b"}
