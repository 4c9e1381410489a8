import json
import re

import pytest
from helpers import IMAGE, link, output
from hostile import MARKUP, everywhere
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from acp_timeline import export
from acp_timeline.projections.safe_text import json_text
from acp_timeline.projections.views import to_html, to_markdown, to_text
from acp_timeline.testing.wire import prompt, say, stop, timeline, tool_call

VIEWS = [to_text, to_markdown, to_html, json_text]
PIECES = [
    "<img src=x>",
    "![a](x)",
    "![a][r]",
    "[r]: x",
    "[a](javascript:x)",
    "`",
    "```",
    "~~~",
    "\n",
    "\n\n",
    "\t",
    "    ",
    "> ",
    "- ",
    "|",
    "\n-|-\n",
    "\\",
    "# ",
    "\r",
]


def data(*messages):
    return export(timeline(*messages))


@pytest.mark.parametrize("view", VIEWS)
def test_no_control_character_reaches_any_output(view):
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e\ud800-\udfff]", view(data(everywhere(MARKUP))))


def test_json_keeps_every_whole_character():
    (item,) = json.loads(json_text(data(say(MARKUP))))["sessions"][0]["turns"][0]["items"]
    assert item["text"] == MARKUP.replace("\ud83c", "\ufffd")


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
@example(MARKUP)
def test_markdown_loads_nothing_and_keeps_its_structure(text):
    parser = MarkdownIt("commonmark").enable("table")
    parser.validateLink = lambda _: True
    blocks = parser.parse(to_markdown(data(everywhere(text))))
    tokens = [each for block in blocks for each in (block, *(block.children or ()))]
    assert not {"html_block", "html_inline", "image"} & {token.type for token in tokens}
    assert not any(
        token.attrGet("href").startswith("javascript") for token in tokens if token.type == "link_open"
    )
    assert [block.tag for block in blocks if block.type == "heading_open" and block.level == 0] == [
        "h1",
        "h2",
        "h2",
    ]


def test_harmless_markdown_stays_markdown():
    assert "> Use `<div>` and [docs](https://example.com)" in to_markdown(
        data(say("Use `<div>` and [docs](https://example.com)"))
    )


def test_text_folds_long_output_and_colours_diffs_only_on_request():
    edit = {"type": "diff", "path": "/a", "oldText": "old\n", "newText": "new\n"}
    chat = data(
        prompt("q"),
        tool_call(
            "c", "Edit", status="failed", rawInput={"k": "given"}, content=[output("line\n" * 50), edit]
        ),
        stop(),
    )
    folded, full = to_text(chat), to_text(chat, full=True, colour=True)
    assert (
        "✗ Edit (failed)" in folded
        and "… 44 lines …" in folded
        and "given" not in folded
        and "\x1b" not in folded
    )
    assert (
        full.partition("all of the output")[2].count("│ line") == 50
        and "given" in full
        and "\x1b[31m    │ -old" in full
        and "\x1b[32m    │ +new" in full
    )


@pytest.mark.parametrize("view", VIEWS[:3])
def test_files_follow_the_prose_and_a_restated_reply_shows_once(view):
    shown = view(
        data(
            prompt("q"),
            say(link("file:///w/report.pdf"), "f"),
            tool_call("c"),
            say("Prose"),
            say("Prose", "m"),
        )
    )
    assert shown.count("Prose") == 1 and shown.index("Prose") < shown.index("report.pdf")


def test_the_page_highlights_code_inlines_images_and_links_only_safe_files():
    page = to_html(
        data(
            say("```python\nimport a\n```"),
            say(IMAGE),
            say(link("https://example.com/a")),
            say(link("https://u:p@example.com/b")),
        )
    )
    assert '<span class="kn">import</span>' in page and 'src="data:image/png;base64,aGk="' in page
    assert re.findall(r'href="(http[^"]*)', page) == ["https://example.com/a"]


@pytest.mark.parametrize("function", VIEWS[:3])
def test_a_state_is_not_taken_for_its_export(function):
    with pytest.raises(TypeError, match="export"):
        function(timeline(say("a")))


def test_a_diff_with_no_changed_line_says_what_it_is():
    edits = [
        {"type": "diff", "path": "/a", "oldText": old, "newText": new}
        for old, new in (("x\n", "x"), (None, ""))
    ]
    shown = to_text(data(tool_call("c", content=edits)))
    assert "final newline was removed" in shown and "empty file" in shown
