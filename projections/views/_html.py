"""The conversation as one page. It has no script, and its policy lets it load nothing."""

import base64
import functools
import hashlib
import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import jinja2
import pygments
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from .._export import Data
from .._references import is_web, refusal
from .._safe import one_line, printable
from . import _parts as parts

# Some lexers take quadratic time.
_MAX_HIGHLIGHTED = 20_000
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_FORMATTER = HtmlFormatter(nowrap=True)


def to_html(data: Data) -> str:
    """Exported data as a page that works offline."""
    style = (
        _templates()
        .get_template("page.css")
        .render(light=_code_colours("tango"), dark=_code_colours("github-dark"))
    )
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    sessions = parts.shown_sessions(data)
    page = _templates().get_template("page.html")
    return page.render(
        data=data, sessions=sessions, faults=_faults_by_turn(data), style=Markup(style), hash=style_hash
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
    environment.filters.update(markdown=_markdown, code=_code, one_line=one_line)
    environment.globals.update(parts=parts, image_source=_image_source, is_link=_is_link, bar=_bar)
    return environment


def _code_colours(style: str) -> str:
    return "\n".join(HtmlFormatter(style=style).get_token_style_defs("pre"))  # type: ignore[no-untyped-call]


def _faults_by_turn(data: Data) -> dict[int | None, list[Data]]:
    """Each diagnostic under the first line of the turn that it fell in, or under None."""
    starts = sorted(
        {turn["line"] for session in data["sessions"] for turn in session["turns"] if turn["line"]}
    )
    faults: dict[int | None, list[Data]] = {}
    for fault in data["diagnostics"]:
        place = bisect_right(starts, fault["line"] or 0)
        faults.setdefault(starts[place - 1] if place else None, []).append(fault)
    return faults


def _is_link(uri: str) -> bool:
    return is_web(uri) and refusal(uri) is None


def _image_source(holder: Data) -> str | None:
    data, mime_type = holder.get("data"), holder.get("mime_type")
    is_image = (
        mime_type in _IMAGE_TYPES and isinstance(data, str) and re.fullmatch(r"[A-Za-z0-9+/=\s]+", data)
    )
    return f"data:{mime_type};base64,{''.join(str(data).split())}" if is_image else None


def _bar(turn: Data, tool: Data) -> tuple[float, float] | None:
    """Where a tool call falls in its turn: its start and width, in percent."""
    if tool["duration"] is None or not turn["duration"]:
        return None
    start = min(max((tool["time"] - turn["started_at"]) / turn["duration"] * 100, 0), 98)
    return round(start, 1), round(min(max(tool["duration"] / turn["duration"] * 100, 2), 100 - start), 1)


@functools.lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _code(text: str, language: str = "", _attributes: str = "") -> Markup:
    text = printable(text)
    # The `raw` lexer would read the text as a token stream of its own.
    lexer = _lexer(language) if language not in ("", "raw") and len(text) <= _MAX_HIGHLIGHTED else None
    return Markup(pygments.highlight(text, lexer, _FORMATTER)) if lexer else escape(text)


class _Prose(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return _is_link(url)


def _image_as_link(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
    link = Markup('<a href="{}" rel="noreferrer">image: {}</a>')
    return str(link.format(tokens[place].attrGet("src") or "", tokens[place].content))


def _bare_tag(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
    """A cell without its inline style, which the policy forbids; a heading below the page's own."""
    token = tokens[place]
    tag = f"h{min(int(token.tag[1]) + 2, 6)}" if token.type.startswith("heading") else token.tag
    return f"<{tag}>" if token.nesting > 0 else f"</{tag}>"


_PROSE = _Prose("commonmark", {"html": False, "breaks": True, "highlight": lambda *given: str(_code(*given))})
_PROSE.enable(["table", "strikethrough"]).add_render_rule("image", _image_as_link)
for _rule in ("th_open", "td_open", "heading_open", "heading_close"):
    _PROSE.add_render_rule(_rule, _bare_tag)


def _markdown(text: str) -> Markup:
    return Markup(_PROSE.render(printable(text)))
