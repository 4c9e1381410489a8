"""Law 17: reading a folder does not depend on file names, on copies, or on how runs were split into files."""

import gzip
import json
import tempfile
from itertools import pairwise
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from acp_timeline import export, read, replay
from acp_timeline.reading.folder import Folder
from acp_timeline.testing.strategies import conversations

NOON = 1_799_064_000_000


@st.composite
def runs(draw, session="s1", start=NOON):
    """One window's traffic as lines, with a list for each connection. Messages may share a millisecond."""
    messages = draw(conversations(quirks=True, delegation=True, setup=True, session=session))
    step = draw(st.sampled_from([0.4, 1000]))
    starts = [place for place, each in enumerate(messages) if each.get("method") == "initialize"]
    lines = [json.dumps({"ts": start + int(n * step), "msg": each}) + "\n" for n, each in enumerate(messages)]
    return [lines[first:last] for first, last in pairwise([*starts, None])]


@st.composite
def layouts(draw, window):
    """The runs of a window, split into files in any way, and some copies of those files or their starts."""
    files = [[]]
    for run in window:
        files += [[]] if files[-1] and draw(st.booleans()) else []
        files[-1] += run
    copies = draw(st.lists(st.sampled_from(files), max_size=2))
    return files + [each[: draw(st.integers(1, len(each)) | st.none())] for each in copies]


def write(folder, files, names):
    for name, lines in zip(names, files, strict=True):
        data = "".join(lines).encode()
        Path(folder, f"{name}.jsonl").write_bytes(gzip.compress(data) if name % 3 else data)


def story(state):
    """The sessions, without the places in files."""

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items() if key not in ("line", "file")}
        return list(map(plain, value)) if isinstance(value, list) else value

    return {each["id"]: plain(each) for each in export(state)["sessions"]}


def story_of(files, names):
    with tempfile.TemporaryDirectory() as folder:
        write(folder, files, names)
        whole = story(replay(read(folder)))
        in_groups = [story(replay(group.events)) for group in Folder.at([folder]).groups()]
    assert sum(map(len, in_groups)) == len(whole)
    assert {name: session for group in in_groups for name, session in group.items()} == whole
    return whole


@given(runs(), st.data())
def test_a_folder_of_one_windows_runs_reads_as_one_file_of_them(window, data):
    files = data.draw(layouts(window))
    names = data.draw(st.permutations(range(len(files))))
    with tempfile.TemporaryDirectory() as folder:
        write(folder, [[line for run in window for line in run]], [0])
        expected = story(replay(read(Path(folder, "0.jsonl"))))
    assert story_of(files, names) == expected


@given(runs(), st.sampled_from(["s1", "s2"]), st.data())
def test_two_windows_read_the_same_under_any_names_and_with_any_copies(first, session, data):
    second = data.draw(runs(session, NOON + 2500))
    if session == "s1":  # The second window joins the first one's session.
        second[0][2:4] = []
    files = [run for window in (first, second) for run in window]
    more = files + data.draw(st.lists(st.sampled_from(files), max_size=2))
    names = data.draw(st.permutations(range(len(more))))
    assert story_of(more, names) == story_of(files, range(len(files)))
