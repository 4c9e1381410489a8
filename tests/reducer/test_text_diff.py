import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_timeline.reducer.containers.text_diff import Span, compare


@given(st.text("abcx", max_size=12), st.text("abcy", max_size=12))
def test_spans_cover_both_sides_and_equal_ones_are_equal(a, b):
    spans = compare(a, b)
    assert "".join(a[n] for span in spans for n in span.a) == a
    assert "".join(b[n] for span in spans for n in span.b) == b
    assert all([a[n] for n in span.a] == [b[n] for n in span.b] for span in spans if span.equal)
    assert [span.equal for span in spans[1:]] == [not span.equal for span in spans[:-1]]


@pytest.mark.parametrize("size", [10, 60_000])
def test_two_edits_are_two_differences(size):
    old = [n % 7 for n in range(size)]
    differences = [span for span in compare(old, ["new", *old[:-1], "end"]) if not span.equal]
    assert differences == [
        Span(False, range(0), range(1)),
        Span(False, range(size - 1, size), range(size, size + 1)),
    ]
