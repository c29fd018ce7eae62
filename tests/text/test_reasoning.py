import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels_core.text import ReasoningFilter, strip_reasoning


def streamed(deltas):
    stream = ReasoningFilter()
    return [*map(stream.feed, deltas), stream.close()]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a<think>b</think>c<THINKING>d</thinking>e", "ace"),
        ("a<reasoning>b", "a"),
        ("<think>```\n`</think>a", "a"),
        ("`<think>` a", "`<think>` a"),
        ("- ```\n  <think>\n  ```\n<think>a", "- ```\n  <think>\n  ```\n"),
        ("~~~\n<think>a</think>\n~~~", "~~~\n<think>a</think>\n~~~"),
        ("a ` b <think>c</think> d\n`", "a ` b  d\n`"),
        ("1 < 2 <thin", "1 < 2 <thin"),
    ],
)
def test_reasoning_is_removed_except_inside_code(text, shown):
    assert strip_reasoning(text) == shown
    assert "".join(streamed(text)) == shown


def test_all_before_a_lone_closing_tag_is_reasoning():
    assert strip_reasoning("Offer less first.</think>Sorry!") == "Sorry!"


def test_a_stream_holds_back_only_what_may_be_a_tag():
    assert streamed(["a <", "b <th", "ink>c</th", "ink>d"]) == ["a ", "<b ", "", "d", ""]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["<think>", "<think>b</think>", "`", "```", "~", "\n", "a", "<"])),
    st.integers(1, 9),
)
def test_a_stream_reads_the_same_however_it_is_cut(pieces, size):
    text = "".join(pieces)
    deltas = [text[at : at + size] for at in range(0, len(text), size)]
    assert "".join(streamed(deltas)) == strip_reasoning(text)
