"""The conversation as one page. It has no script, and its policy lets it load nothing."""

import base64
import functools
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import count

import jinja2
from markupsafe import Markup

from ..document import types as doc
from ..document.export import exported
from ..document.types import Document
from ..safe_text import one_line, printable
from . import facts, markup, parts
from .entries import Job
from .names import elided
from .sections import fenced_parts
from .story import ToldSession, general_asides, story, tally, trouble, walk

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")


def to_html(data: Document) -> str:
    """Exported data as a page that works offline."""
    return page(exported(data))


def page(document: doc.Document, *, is_lone_turn: bool = False) -> str:
    """A lone turn knows neither its session nor its number, so it gets no outline and no headings."""
    sessions = story(document)
    style = _templates().get_template("page.css").render()
    return (
        _templates()
        .get_template("page.html")
        .render(
            sessions=sessions,
            asides=general_asides(document),
            faults=_unowned(document),
            anchor=_anchors(),
            place=_places(sessions),
            is_lone_turn=is_lone_turn,
            style=Markup(style),
            hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        )
        .lstrip()
    )


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", "."),
        autoescape=jinja2.select_autoescape(),
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(markdown=markup.markdown, code=markup.code, one_line=one_line, elided=elided)
    environment.globals.update(
        parts=parts,
        facts=facts,
        is_link=markup.is_link,
        fenced_parts=fenced_parts,
        tally=tally,
        has_failure=lambda entries: "failed" in map(trouble, walk(entries)),
        shape=lambda entry: type(entry).__name__,
        data_uri=_data_uri,
        image_source=_image_source,
        bar=_bar,
    )
    return environment


def _anchors() -> Callable[[Job, str], str]:
    """Names the place in the page where a step changes a file."""
    numbers: dict[tuple[int, str], int] = defaultdict(count(1).__next__)
    return lambda step, path: f"change-{numbers[id(step), path]}"


def _places(sessions: list[ToldSession]) -> Callable[[Job], str | None]:
    """Names the place of a step that the outline leads to."""
    steps = (step for session in sessions for told in session.turns for step in told.landmarks)
    names = {id(step): f"step-{number}" for number, step in enumerate(steps, 1)}
    return lambda step: names.get(id(step))


def _unowned(document: doc.Document) -> list[doc.Diagnostic]:
    """The diagnostics that belong to no turn, such as an unreadable line."""
    turns = (turn for session in document["sessions"] for turn in session["turns"])
    owned = {(each["code"], each["line"]) for turn in turns for each in turn["diagnostics"]}
    return [each for each in document["diagnostics"] if (each["code"], each["line"]) not in owned]


def _data_uri(data: object, mime_type: str = "application/octet-stream") -> str | None:
    is_encoded = isinstance(data, str) and _BASE64.fullmatch(data)
    return f"data:{mime_type};base64,{''.join(str(data).split())}" if is_encoded else None


def _image_source(data: object, mime_type: object) -> str | None:
    return _data_uri(data, str(mime_type)) if mime_type in _IMAGE_TYPES else None


def _bar(turn: doc.Turn, step: Job) -> tuple[float, float] | None:
    """Where a step falls in its turn: its start and width, in percent."""
    whole, began = turn["duration"], turn["started_at"]
    if step.duration is None or step.time is None or began is None or not whole:
        return None
    if step.time > began + whole:  # It came after the turn's end.
        return None
    start = min(max((step.time - began) / whole * 100, 0), 98)
    return round(start, 1), round(min(max(step.duration / whole * 100, 2), 100 - start), 1)
