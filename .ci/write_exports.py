"""`write_exports.py FOLDER PATH...` writes each recording as ATIF and OTLP, for `validate_exports.py`."""

import json
import sys
from pathlib import Path

from acp_timeline import InputError, export, read, replay
from acp_timeline.projections.formats.common import Unfit
from acp_timeline.projections.formats.table import FORMATS, Style
from acp_timeline.reading.folder import find_recordings


def with_times(recording: str, copy: Path) -> str:
    """A copy with a second for each line, since the examples have no times of their own."""
    lines = Path(recording).read_text(encoding="utf-8").splitlines()
    stamped = (json.dumps({"ts": 1_800_000_000 + n, "msg": json.loads(line)}) for n, line in enumerate(lines))
    copy.write_text("\n".join(stamped), encoding="utf-8")
    return str(copy)


def main(folder: Path, examples: str, *others: str) -> None:
    folder.mkdir()
    own = [str(Path(examples, name)) for name in ("openclaw.jsonl", "opencode.jsonl")]
    timed = [with_times(each, folder / f"timed-{Path(each).name}") for each in own]
    for number, recording in enumerate([*own, *timed, *find_recordings(others)]):
        try:
            data = export(replay(read(recording)))
        except InputError as error:
            if recording in (*own, *timed):
                raise
            print(f"skipped: {error}")
            continue
        for form in ("atif", "otlp"):
            try:
                text = FORMATS[form].write(data, Style(full=True, one_line=True))
            except Unfit:
                if form == "atif" or recording in timed:
                    raise
            else:
                (folder / f"{number}-{Path(recording).name}.{form}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
