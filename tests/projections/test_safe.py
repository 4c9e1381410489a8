import json

import pytest

from acp_timeline.projections.safe_text import json_text, printable


@pytest.mark.parametrize(
    "escape",
    [
        *("\x1b(B", "\x1b#8", "\x1b7", "\x1b=", "\x1bM"),
        *("\x1b[38:5:1m", "\x1b[>4;2m", "\x1b[2 q", "\x1b[200~", "\x9b1m"),
        *("\x1b]0;títle\x07", "\x1bP1$r0m\x1b\\", "\x1b_" + "G" * 5000 + "\x1b\\", "\x9d0;title\x9c"),
    ],
    ids=lambda escape: ascii(escape[:12]),
)
def test_an_escape_sequence_is_dropped(escape):
    assert printable(f"a{escape}b") == "ab"


def test_an_escape_that_does_not_end_hides_nothing():
    assert printable("\x1b]0;a\nb\x07 \x1b[1") == "\\x1b]0;a\nb\\x07 \\x1b[1"


@pytest.mark.parametrize("compact", [False, True])
def test_json_holds_only_whole_characters(compact):
    text = json_text({"\udc00": "a\ud83d\ud83d\ude00\x9b\ud83db"}, compact=compact)
    assert json.loads(text.encode()) == {"\ufffd": "a\ufffd😀\x9b\ufffdb"}


def test_compact_json_is_one_line():
    assert json_text({"a": [1, "é\n\x85\u2028"]}, compact=True) == '{"a":[1,"é\\n\\u0085\\u2028"]}'
