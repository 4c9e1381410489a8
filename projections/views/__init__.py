"""Exported data drawn as text, Markdown or a page."""

from ._html import to_html
from ._markdown import to_markdown
from ._text import to_text

__all__ = ["to_html", "to_markdown", "to_text"]
