"""What `to_markdown` writes, as a CommonMark parser reads it."""

from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from channels_core.text import Paragraph, Span, parse_mrkdwn
from channels_core.text.commonmark import to_markdown

render = MarkdownIt().enable(["table", "strikethrough"]).render


@pytest.mark.parametrize(
    ("mrkdwn", "html"),
    [
        ("*a _b_* ~c~", "<p><strong>a</strong> <em><strong>b</strong></em> <s>c</s></p>"),
        ("a\nb", "<p>a<br />b</p>"),
        ("<https://example.com/a_(b)|x]>", '<p><a href="https://example.com/a_%28b%29">x]</a></p>'),
        ("Sale!<https://example.com|x>", '<p>Sale!\u2060<a href="https://example.com">x</a></p>'),
        ("> a\n> b", "<blockquote><p>a<br />b</p></blockquote>"),
        ("2. a\n   - b", '<ol start="2"><li><p>a</p><ul><li>b</li></ul></li></ol>'),
        ("```\n*a*\n```", "<pre><code>*a*</code></pre>"),
        (
            "| a |\n| --- |\n| b\\|c `d\\|e` |",
            "<table><thead><tr><th>a</th></tr></thead>"
            "<tbody><tr><td>b|c <code>d|e</code></td></tr></tbody></table>",
        ),
    ],
)
def test_each_style_survives(mrkdwn, html):
    assert render(to_markdown(parse_mrkdwn(mrkdwn))).replace("\n", "") == html


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.text("a1 *_~`\\[]()<>&#;|!-+=.:", min_size=1, max_size=8), min_size=1, max_size=3)
)
def test_text_stays_text(lines):
    lines = [each.strip() or "a" for each in lines]
    html = render(to_markdown((Paragraph((Span("\n".join(lines)),)),)))
    assert [*map(unescape, html[3:-5].split("<br />\n"))] == lines
