"""Exported data drawn as text, Markdown or a page."""

from typing import TYPE_CHECKING

from acp_timeline.on_demand import on_demand

if TYPE_CHECKING:
    from .html import to_html
    from .markdown import to_markdown
    from .text import to_text

__all__ = ["to_html", "to_markdown", "to_text"]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.
    __getattr__, __dir__ = on_demand(globals(), ".text .markdown .html")
