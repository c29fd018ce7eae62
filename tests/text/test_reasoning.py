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
        ("Hello <think> offer less </think> there", "Hello  there"),
        ("Hello <think>offer less", "Hello "),
        ("Hello <think>\noffer less", "Hello "),
        ("Use a <think> tag.\n<think>offer less</think>Bye", "Use a <think> tag.\nBye"),
        ("1 < 2 <thin", "1 < 2 <thin"),
    ],
)
def test_reasoning_is_removed_except_inside_code(text, shown):
    assert strip_reasoning(text) == shown
    assert "".join(streamed(text)) == shown


@pytest.mark.parametrize(
    "text",
    [
        "It wraps its reasoning in <think> tags, then answers.",
        "It uses <think> and </think> to mark reasoning.",
        "The <think> tag opens it, and the </think> tag closes it.",
        "It writes <think>...</think> first.",
        "To close the block, write </think> at the end.",
        'Put "<thinking>" in your prompt.\n\nThen ask.',
        "O modelo usa a tag <think> para raciocinar.",
        "模型使用<think>标签。",
    ],
)
def test_a_tag_that_a_sentence_speaks_of_stays(text):
    assert strip_reasoning(text) == "".join(streamed(text)) == text


def test_all_before_a_lone_closing_tag_is_reasoning():
    assert strip_reasoning("Offer less first.</think>Sorry!") == "Sorry!"
    assert strip_reasoning("Offer **less**</think>**Sorry** now") == "**Sorry** now"


def test_a_stream_holds_back_only_what_may_be_a_tag():
    assert streamed(["a <", "b <th", "ink>c</th", "ink>d"]) == ["a ", "<b ", "", "d", ""]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from(["<think>", "<think>b</think>", "`", "```", "~", "\n", "a", " ", "<"])
    ),
    st.integers(1, 9),
)
def test_a_stream_reads_the_same_however_it_is_cut(pieces, size):
    text = "".join(pieces)
    deltas = [text[at : at + size] for at in range(0, len(text), size)]
    assert "".join(streamed(deltas)) == strip_reasoning(text)
