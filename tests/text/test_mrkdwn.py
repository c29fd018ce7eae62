import pytest

from channels_core.text import (
    Code,
    Paragraph,
    Span,
    escape,
    parse_markdown,
    parse_mrkdwn,
    to_mrkdwn,
)


def test_slack_and_markdown_markers_both_work():
    [paragraph] = parse_mrkdwn("*a* **b** _c_ ~d~ <https://e.example|e> [f](https://f.example)")
    assert [span for span in paragraph.spans if span.text != " "] == [
        Span("a", bold=True),
        Span("b", bold=True),
        Span("c", italic=True),
        Span("d", strike=True),
        Span("e", url="https://e.example"),
        Span("f", url="https://f.example"),
    ]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("```a *b*```", Code("a *b*")),
        ("```one\ntwo```", Code("one\ntwo")),
        ("```json\n{}\n```", Code("{}", "json")),
    ],
)
def test_a_fence_may_share_its_line_with_the_code(text, code):
    assert parse_mrkdwn(f"{text}\nafter") == (code, Paragraph((Span("after"),)))


@pytest.mark.parametrize(
    "value",
    [
        "A-1001",
        "$4.99",
        "a_b",
        "-",
        "#12",
        "2 * 3",
        "R&D <a@b.example>",
        "[x1]",
        r"C:\tmp\a",
        "https://a.example/_b_?c=1&d",
    ],
)
def test_a_value_that_would_not_be_misread_is_not_escaped(value):
    assert escape(value) == value


def test_a_tree_is_written_as_readable_mrkdwn():
    document = parse_markdown(
        "# Order\n\n- [x] **Paid** `A-1`\n\n|a|b|\n|-|-:|\n|[c](https://c.example)|1\\|2|"
    )
    assert to_mrkdwn(document) == (
        "*Order*\n\n- [x] *Paid* `A-1`\n\n"
        "| a | b |\n| --- | --: |\n| <https://c.example|c> | 1\\|2 |"
    )
    assert parse_mrkdwn(to_mrkdwn(document))[1:] == document[1:]
