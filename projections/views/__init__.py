"""A timeline drawn as text, Markdown or a page, and one turn drawn as a fragment of HTML."""

from typing import TYPE_CHECKING

from acp_timeline.on_demand import on_demand

if TYPE_CHECKING:
    from .html import stylesheet, to_html, turn_html
    from .markdown import to_markdown
    from .text import to_text
    from .updates import changed_turns

__all__ = ["changed_turns", "stylesheet", "to_html", "to_markdown", "to_text", "turn_html"]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.
    __getattr__, __dir__ = on_demand(globals(), ".text .updates .markdown .html")
