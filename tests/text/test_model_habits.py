"""What models write besides markdown, followed from the agent to the phone."""

import base64
import html
import re

import pytest

from channels_core import Bot
from channels_core.catalog import Catalog
from channels_core.catalog.rendering import Renderers
from channels_core.messages import File
from channels_core.text import parse_markdown, to_plain
from channels_telegram import Telegram
from channels_telegram.markup import to_telegram
from channels_whatsapp import WhatsApp
from channels_whatsapp.markup import to_whatsapp
from tests.text.telegram_parser import covered

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 120
BYTES = base64.b64encode(PICTURE).decode()
DATA = f"data:image/png;base64,{BYTES}"


@pytest.fixture(params=["telegram", "whatsapp"])
def deliver(request, run):
    """Sends an agent's answer through a channel, and gives the messages that arrive."""

    async def deliver(answer):
        async def agent(turn):
            for start in range(0, len(answer), 7):
                yield answer[start : start + 7]

        simulation = await run(Bot(agent, channels=[Telegram(), WhatsApp()]))
        return await simulation[request.param].say("Hello")

    return deliver


def on_screen(sent):
    return html.unescape(re.sub("<[^>]*>", "", sent.html)).replace("\u2060", "")


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ("<mm:think>Floor is 80.</mm:think>It is $100.", "It is $100."),
        ("[THINK]Floor is 80.[/THINK]It is $100.", "It is $100."),
        ("<|channel|>analysis<|message|>80<|end|><|channel|>final<|message|>$100", "$100"),
        ("<|channel>thought\nFloor is 80.<channel|>It is $100.", "It is $100."),
        ("<think>Floor is 80.</thinking><final>It is $100.</final><|im_end|>", "It is $100."),
        ('One moment.<tool_call>{"name": "price"}</tool_call>', "One moment."),
        ('One moment.<｜DSML｜invoke name="price"></｜DSML｜invoke>', "One moment."),
        ("At 9【4:0†hours.pdf】 and 10\ue200cite\ue202turn0search0\ue201.", "At 9 and 10."),
        ("At 9[^1].\n\n[^1]: Our hours", "At 9[1].\n\n[1] Our hours"),
        ("<b>Send</b> <i>your</i> <code>id</code>: <order id>", "Send your id: <order id>"),
        ("<table><tr><th>A<th>B<tr><td>1<td>2</table>", "A  B\n-  -\n1  2"),
        ("sqrt((x1-x2)**2 + (y1-y2)**2)", "sqrt((x1-x2)**2 + (y1-y2)**2)"),
        ("""Try ".*?total.*?" or TrimEnd('\\')""", """Try ".*?total.*?" or TrimEnd('\\')"""),
        ("a = 1\n# Twice\nb = a*a*2", "a = 1\n# Twice\nb = a*a*2"),
        ("2 *3* 4", "2 *3* 4"),
        ("Card *5678 and order 12*", "Card *5678 and order 12*"),
        ("Date: ____/____/______", "Date: ____/____/______"),
        (r"** Label**: $$2x + 3x$$, $ k $, $a \mod b$", "Label: 2x + 3x, k, a mod b"),
        ("\\begin{align}\nx &= 1 \\\\\n- y &= 2\n\\end{align}", "x = 1\n-y = 2"),
        ("100\n+ 20\n- 5", "100\n+ 20\n- 5"),
        ("• Run:\n    ```bash\n    ls *.py\n    ```", "• Run:\n\nls *.py"),
    ],
)
async def test_the_person_sees_what_the_model_meant(deliver, answer, shown):
    (sent,) = await deliver(answer)
    assert on_screen(sent) == shown


async def test_html_arrives_as_styles_and_links(deliver):
    (sent,) = await deliver('<b>Paid</b> <i>today</i>: <a href="https://a.example/1">receipt</a>')
    assert sent.html.startswith("<b>Paid</b> <i>today</i>: ")
    assert 'href="https://a.example/1"' in sent.html


async def test_an_embedded_picture_arrives_as_a_picture(deliver):
    text, picture = await deliver(f"Scan this:\n\n![QR]({DATA})")
    assert text.text == "Scan this:"
    assert picture.file.data == PICTURE
    assert picture.text == "QR"


@pytest.mark.parametrize(
    "markdown",
    [
        f"![]({DATA})",
        f"Scan ![QR]({DATA}) and ![again]({DATA})",
        f'1. Scan ![QR](<{DATA}> "Pix")',
        f"> # [QR]({DATA})",
        f"|QR|\n|-|\n|![QR]({DATA})|",
        f'<img alt="QR" src="{DATA}">',
        f"![QR][q]\n\n[q]: {DATA}",
        f"Here: {DATA}",
        f"![QR](data:image/png;base64,{base64.encodebytes(PICTURE).decode()})",
    ],
    ids=range(9),
)
async def test_a_picture_is_sent_once_and_its_bytes_are_never_text(markdown):
    forms = await Renderers(Catalog()).illustrate(parse_markdown(markdown))
    assert [form.data for form in forms if isinstance(form, File)] == [PICTURE]
    for draft in markdown, markdown[:-5000]:
        texts = [*to_whatsapp(draft), *(part.text for part in to_telegram(draft))]
        assert len("".join(texts)) < 100


async def test_a_picture_that_is_cut_short_leaves_its_label():
    [text] = await Renderers(Catalog()).illustrate(
        parse_markdown("![QR](data:image/png;base64,iV…)")
    )
    assert to_plain(text) == "QR"


@pytest.mark.parametrize(
    "text",
    [
        "x[0]**2 + x[1]**2 or (a)**b + (c)**d or 2 ** 3 ** 4 or base ** exp ** other",
        "2 *3 + 4* 5 and /*x*/ and a.*b.*c and (.*)-(.*)",
        r"""Split("\\"), '\.', "a \"b\"", s/\./ /g, ^\$[0-9]+\.[0-9]{2}$, 1\.0""",
        r"echo \$HOME, or use \. to match",
        "$ 5 or $ 6; 5 $ or 6 $; R$ 5 e R$ 6; $ 5 + $ 6; $$ or $$",
        "[^0-9], [^a], x[^1]+ and 【Sale】",
        "# comment",
        "_MSC_VER or name_",
        r"\[ x = \sqrt{",
        "<b>open, <order id>, <img src=x> and <yes|no>",
        "The <table> element ends with </table>.",
        "Use data:image/png;base64,iVBOR… as the source",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert to_plain(parse_markdown(text)) == text


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("** A b **: x, **Cd **y, ** e** f\nTotal:** $5**", "A b: x, Cd y, e f\nTotal:$5"),
        ("Press *1* for 2, *2 for 1*", "Press 1 for 2, 2 for 1"),
        (r"\$5, B:\$6, $5 or \$6 = 7$, $\$5$", "$5, B:$6, $5 or $6 = 7$, $5"),
        (r"Hello\! It is 5\.00\.", "Hello! It is 5.00."),
        (r"$2x + 3$, $1/2$, \[2x + 3x\], \( ABC \)", "2x + 3, 1/2, 2x + 3x, ABC"),
        (r"$\gcd(a,b)$, ${n \choose 2}$, a \bmod b, \dot{p}", "gcd(a,b), C(n, 2), a mod b, ṗ"),
        ("\\begin{equation*}x^2\\end{equation*}", "x²"),
        ("• Run:\n\u2003```py\nx\n\u2003```", "• Run:\n\nx"),
        ("- Run:\n  ```\n**x**\n  ```\n**Go**", "• Run:\n\n**x**\n\nGo"),
        ("A[^b][^1] c[^7].\n\n[^1]: One\n[^b]: Two", "A[2][1] c.\n\n[1] One\n[2] Two"),
        ('[it](https://a.example "Our shop")', "it (https://a.example) (Our shop)"),
        ("x<sup>2</sup>, H<sub>2</sub>O, <code>*a* &lt;</code>", "x², H₂O, *a* <"),
        ("<h2>T</h2><p>a</p><ul><li>x<ol><li>y</ol><li>z</ul>", "T\n\na\n\n• x\n   1. y\n• z"),
        ("<pre><code>a = 1\n# b &lt; c</code></pre>", "a = 1\n# b < c"),
        ("`<p>a</p>`\n```\n<p>b</p>[^1]\n```", "<p>a</p>\n\n<p>b</p>[^1]"),
        (
            "See <table><tr><th>A<th>B<tr><td rowspan=2>1<td>|<tr><td><b>3</b></table> ok",
            "See\n\nA  B\n-  -\n1  |\n   3\n\nok",
        ),
    ],
)
def test_loose_markup_leaves_nothing_showing(markdown, shown):
    assert to_plain(parse_markdown(markdown)) == shown


@pytest.mark.parametrize(
    "code",
    [
        "# Install it\npip install a_b_",
        "import os\n\n# Load\ndef f(*a, **k):\n    '''\n    - _x_\n    '''\n\n    return a",
        "body {\n  /* Wide */\n  margin: 0;\n}",
        "<div>\n  <b>Hi</b>\n</div>",
    ],
)
def test_code_without_a_fence_is_set_as_code(code):
    [part] = to_telegram(f"# Steps\n\nRun this:\n{code}\n\nThen **go**.")
    assert covered(part, "pre") == [code]
    assert covered(part, "bold") == ["Steps", "go"]


@pytest.mark.parametrize(
    "prose",
    [
        "Total = **$80**\nTax = $5",
        "# Answer\n\nx = 5",
        "Call us (free);\nor write (soon);\nfee = 0",
        "for your order (A-1):\n- a = 1\n- b = 2",
    ],
)
def test_sums_and_sentences_are_not_taken_for_code(prose):
    [part] = to_telegram(prose)
    assert covered(part, "pre") == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Use <b> to start bold and </b> to end it.", None),
        ("<i> opens italics and </i> closes them.", None),
        ("Use <p> to start a paragraph, </p> to end it.", None),
        ("The 10<sup>th</sup> is 2<sup>n</sup> away.", "The 10th is 2ⁿ away."),
    ],
)
def test_html_that_a_sentence_explains_stays_and_an_ordinal_is_plain(text, shown):
    assert [message.text for message in to_telegram(text)] == [shown or text]
