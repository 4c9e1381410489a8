"""Recorded Markdown, code and diffs as HTML that runs and loads nothing."""

import functools
from collections.abc import Sequence
from typing import Any

import pygments
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from ..document.references import is_web, refusal
from ..safe_text import printable

# Some lexers take quadratic time.
_MAX_HIGHLIGHTED = 20_000
_MAX_NESTING = 50
_FORMATTER = HtmlFormatter(nowrap=True)
_DIFF_CLASSES = {"+": "gi", "-": "gd", "@": "gu", "\\": "gu"}


def is_link(uri: str) -> bool:
    return is_web(uri) and refusal(uri) is None


def diff(text: str) -> Markup:
    """Colour each line by its first character. Unlike a lexer, this is fast at any length."""
    lines = [
        f'<span class="{name}">{escape(line)}</span>'
        if (name := _DIFF_CLASSES.get(line[:1]))
        else escape(line)
        for line in printable(text).split("\n")
    ]
    return Markup("\n".join(lines))


@functools.lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def code(text: str, language: str = "", _attributes: str = "") -> Markup:
    if language == "diff":
        return diff(text)
    text = printable(text)
    # The `raw` lexer would read the text as a token stream of its own.
    lexer = _lexer(language) if language not in ("", "raw") and len(text) <= _MAX_HIGHLIGHTED else None
    return Markup(pygments.highlight(text, lexer, _FORMATTER)) if lexer else escape(text)


class _Prose(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_link(url)


def _image_as_link(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
    link = Markup('<a href="{}" rel="noreferrer">image: {}</a>')
    return str(link.format(tokens[place].attrGet("src") or "", tokens[place].content))


def _bare_tag(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
    """Turn a cell's inline style into a class, and demote headings below the page's own.

    The page's Content Security Policy forbids inline styles.
    """
    token = tokens[place]
    tag = f"h{min(int(token.tag[1]) + 2, 6)}" if token.type.startswith("heading") else token.tag
    side = str(token.attrGet("style") or "").removeprefix("text-align:")
    return f"</{tag}>" if token.nesting < 0 else f'<{tag} class="{side}">' if side else f"<{tag}>"


_PROSE = _Prose(
    "commonmark",
    {
        "html": False,
        "breaks": True,
        "maxNesting": _MAX_NESTING,
        "highlight": lambda *given: str(code(*given)),
    },
)
_PROSE.enable(["table", "strikethrough"]).add_render_rule("image", _image_as_link)
for _rule in ("th_open", "td_open", "heading_open", "heading_close"):
    _PROSE.add_render_rule(_rule, _bare_tag)


def markdown(text: str) -> Markup:
    found: dict[str, Any] = {}
    tokens = _PROSE.parse(printable(text), found)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):  # The parser drops deeper text.
        return Markup('<pre tabindex="0">{}</pre>').format(printable(text))
    return Markup(_PROSE.renderer.render(tokens, _PROSE.options, found))
