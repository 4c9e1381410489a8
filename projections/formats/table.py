"""The formats that `replay` can write."""

from collections.abc import Callable

from attrs import frozen

from .. import formats, views
from ..document.types import Document
from ..safe_text import json_text


@frozen
class Style:
    """With `full`, nothing is folded or left out. With `one_line`, JSON is written without indentation."""

    full: bool = False
    colour: bool = False
    one_line: bool = False


@frozen
class Format:
    """`endings` are the file extensions that select the format. A stream of patches has no `write`."""

    endings: tuple[str, ...]
    write: Callable[[Document, Style], str] | None


FORMATS = {
    "text": Format((), lambda data, style: views.to_text(data, colour=style.colour, full=style.full)),
    "json": Format(
        (".json", ".jsonl", ".ndjson"), lambda data, style: json_text(data, compact=style.one_line) + "\n"
    ),
    "markdown": Format((".md", ".markdown"), lambda data, style: views.to_markdown(data, full=style.full)),
    "html": Format((".html", ".htm"), lambda data, _: views.to_html(data)),
    "atif": Format((), lambda data, style: formats.to_atif(data, one_line=style.one_line)),
    "otlp": Format((), lambda data, style: formats.to_otlp(data, full=style.full, one_line=style.one_line)),
    "patches": Format((), None),
}
