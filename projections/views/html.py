"""The conversation as one page, and a turn as a fragment of HTML. Neither has a script or loads anything."""

import base64
import functools
import hashlib
import re

import jinja2
from markupsafe import Markup

from acp_timeline.reducer import State

from ..document import types as doc
from ..document.export import exported
from ..document.types import Document
from ..safe_text import json_text, one_line, printable
from . import facts, phrases, safe_html
from .conversation import TurnView, conversation, general_asides
from .entries import Job
from .names import elided
from .sections import fenced_parts, numbered
from .summaries import tally, trouble, walk
from .updates import excerpt

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")


def to_html(data: Document) -> str:
    """Exported data as a page that works offline."""
    return page(exported(data))


def turn_html(state: State, session_id: str, turn_id: str) -> str:
    """One turn with its subagents' work, as the page draws it: an `<article>` for `stylesheet()` to style.

    Recorded text is escaped. Each fold has an id that stays the same while the turn grows.
    """
    if not isinstance(state, State):
        raise TypeError(f"expected a State, got {type(state).__name__}; replay(read(path)) makes one")
    if not ((session := state.session(session_id)) and (turn := session.turn(turn_id))):
        raise KeyError(f"no turn {turn_id!r} in session {session_id!r}")
    return fragment(conversation(excerpt(state, session, [turn]))[0].turns[0])


def stylesheet() -> str:
    """The CSS for `turn_html`. It styles nothing outside the fragments."""
    return templates().get_template("turn.css").render()


def fragment(view: TurnView) -> str:
    return templates().get_template("fragment.html").render(view=view)


def page(document: Document, *, index: str | None = None) -> str:
    """`index` is the address of a list of conversations, to which the page links back."""
    sessions, asides, faults = conversation(document), general_asides(document), _unowned(document)
    return render_page("page.html", sessions=sessions, asides=asides, faults=faults, index=index)


def render_page(template: str, *more_styles: str, **values: object) -> str:
    """Render a template that extends `layout.html`, whose Content Security Policy allows only this style."""
    style = "\n".join(
        templates().get_template(name).render() for name in ("turn.css", "page.css", *more_styles)
    )
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return templates().get_template(template).render(values, style=Markup(style), style_hash=digest).lstrip()


@functools.cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", "."),
        autoescape=jinja2.select_autoescape(),
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        markdown=safe_html.markdown, code=safe_html.code, one_line=one_line, elided=elided, json=json_text
    )
    environment.globals.update(
        phrases=phrases,
        facts=facts,
        is_link=safe_html.is_link,
        fenced_parts=fenced_parts,
        numbered=numbered,
        tally=tally,
        has_failure=lambda entries: "failed" in map(trouble, walk(entries)),
        shape=lambda entry: type(entry).__name__,
        data_uri=_data_uri,
        image_source=_image_source,
        bar=_bar,
    )
    return environment


def _unowned(document: Document) -> list[doc.Diagnostic]:
    """The diagnostics that belong to no turn, such as an unreadable line."""
    turns = (turn for session in document["sessions"] for turn in session["turns"])
    owned = {(each["code"], each.get("file"), each["line"]) for turn in turns for each in turn["diagnostics"]}
    return [
        each
        for each in document["diagnostics"]
        if (each["code"], each.get("file"), each["line"]) not in owned
    ]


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
