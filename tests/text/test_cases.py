"""Answers that garble other bots, and what the customer has to see."""

import json
from pathlib import Path

import pytest

from channels_core.text import parse_markdown, to_plain
from channels_telegram.markup import to_telegram
from channels_whatsapp.markup import to_whatsapp
from tests.text.telegram_parser import assert_accepted, covered

CASES = json.loads(Path(__file__).with_name("formatting.json").read_text(encoding="utf-8"))
ENTITIES = {
    "bold": ["bold"],
    "italic": ["italic"],
    "strike": ["strikethrough"],
    "mono": ["code", "pre"],
}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def assert_shows(text, has, lacks):
    assert [each for each in has if each not in text] == []
    assert [each for each in lacks if each in text] == []


@each_case
def test_on_telegram(case):
    parts = to_telegram(case["markdown"])
    assert_shows("\n".join(part.text for part in parts), case["shows"], case.get("hides", []))
    for part in parts:
        assert_accepted(part)
    for kind, expected in case.get("telegram", {}).items():
        [part] = parts
        if kind == "links":
            assert [entity["url"] for entity in part.entities if "url" in entity] == expected
        else:
            assert_shows("\0".join(covered(part, *ENTITIES[kind])), expected, [])


@each_case
def test_on_whatsapp(case):
    text, extra = "\n".join(to_whatsapp(case["markdown"])), case.get("whatsapp", {})
    assert_shows(text, case["shows"], case.get("hides", []))
    assert_shows(text, extra.get("has", []), extra.get("lacks", []))


@pytest.mark.parametrize(
    "text",
    [
        "(a+b)*(c+d)*(e+f) and 2*(3+4)*5 and a*b*c and $5*3*2",
        "x**2 + y**2 = 2**3**4",
        "总价=单价*数量*折扣",
        "100\n+ 20\n- 5\n= 115",
        "SELECT *, COUNT(*) FROM t",
        "Match src/**/*.py, *.js and *.* at a 5* hotel",
        "Dial *123# or *#06#, then 4*",
        "Sent to j***@g***.com, SSN ***-**-1234, expiry **/**, phone ***-***-1234",
        "def f(*args, **kwargs)",
        "The __init__ method, obj.__class__.__name__ and /tmp/_a_/b",
        "Write to _sales_@example.com or <help@example.com>",
        r"C:\Users\_me\.config and \\server\share\ and \d+\.\d+",
        r"¯\_(ツ)_/¯",
        "https://example.com/~a/(_b_)/*c*/d?e=$1$&copy=2",
        "US$5, R$ 10 or 20$; $HOME/$USER; $$ to $$$",
        "$10 for user_a or 12$",
        "About ~5 to ~10 days, 3~4 parcels",
        ">5 years: 10%\n>= 3",
        ">>> print(1)",
        "handlers[name](event) and a[0][1]",
        "don`t and won`t",
        "42.",
        "-",
        "1) one\n2) two",
        "007. Bond\n2024. Now",
        "1. Ana\n1. Bo\n3. Cy",
        "[1]: https://example.com/unused",
        "Use the <br> tag, or <b> and </b>",
        '{\n  "a": 1\n}',
        r"$\unknown{x}$ and \(\frac{1}\)",
        "CPF ***.456.789-** e CNPJ **.***.***/0001-**",
        "Card **5678, phone 555**12, card **1234, (11) 9****-**21",
        "Dial *#*#4636#*#*",
        "*_* ^_^ -_- :*",
        ">_< sorry",
        'Use "*" or "*", __DEV__ and #_tag_',
        r"C:\Program Files (x86)\My App\_data\*.log",
        r"%APPDATA%\.minecraft\[old\#1",
        r"^[a-z]+\.[a-z]*$ or \(\d+\) or .*foo.*",
        "* * * * * /usr/bin/backup.sh",
        "Subtotal: $100\n- $20 discount\n= $80",
        "+ Fast\n+ Cheap\n- Loud",
        "# of items: 3",
    ],
)
def test_what_is_not_markup_arrives_character_for_character(text):
    assert to_plain(parse_markdown(text)) == text


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("**Total: **$5, **Note:**text, un**believ**able", "Total: $5, Note:text, unbelievable"),
        ("**A**/**B**, **.env**, **/start**, **Price***, **-**", "A/B, .env, /start, Price*, -"),
        ("**Email: j***@g***.com**, **card ***1234**", "Email: j***@g***.com, card ***1234"),
        (r"a &amp; b &#8364; \*c\* \[1\] x\_y", "a & b € *c* [1] x_y"),
        ("one  \ntwo\\\nthree<br>four\r\nfive", "one\ntwo\nthree\nfour\nfive"),
        (r"$\frac{a+b}{c-d}$, $2\frac{1}{2}$, $\frac{1}{2}x$", "(a+b)/(c-d), 2 1/2, (1/2)x"),
        (r"$\pi r^2$, $90^\circ$, $H_2O$, $e^{a+b}$, $n$", "πr², 90°, H₂O, e^(a+b), n"),
        (r"$$\text{Fee} = \$5 \times 20%$$", "Fee = $5 × 20%"),
        (r"$5 \times 3 = $15", "$5 × 3 = $15"),
        ("\\[\n\\pm \\sqrt{b^2}\n- 3\n\\]", "±√b² - 3"),
        ("Steps:\n- a\n- b\n\n- c", "Steps:\n• a\n• b\n\n• c"),
        ("Here:\n\n    - a\n    - b", "Here:\n\n• a\n• b"),
        ("- > 5 kg: $10", "• > 5 kg: $10"),
        ("1. a\n\n# B\n\n1. c\n1. d", "1. a\n\nB\n\n1. c\n2. d"),
        ("> [!NOTE]\n> quoted\nreply", "> Note\n> quoted\n\nreply"),
        ("Title\n===\ntext", "Title\n\ntext"),
        ('```{"a": 1}\n```', '{"a": 1}'),
        ("See [it][a].\n\n[a]: https://a.example", "See it (https://a.example)."),
        ("[![logo](https://i.example/l.png)](https://a.example)", "logo (https://a.example)"),
        ("[+1 555 0100](tel:+15550100), [top](#top)", "+1 555 0100, top"),
        (
            "|a|b|\n|-|-|\n|`x | y`|2|\n|1|2|3|\nAfter",
            "a      b\n-----  -  -\nx | y  2\n1      2  3\n\nAfter",
        ),
        ("|名前|円|\n|-|-:|\n|梨🍐a|100|", "名前    円\n-----  ---\n梨🍐a  100"),
        ("|Plan|Fee|Note|\n|-|-|-|\n|Pro|~~$9~~ $8||", "Plan: Pro\nFee: $9 $8\nNote:"),
        ("1. - 3 degrees\n2. + VAT\n3. [x] paid", "1. - 3 degrees\n2. + VAT\n3. ☑ paid"),
        ("**123.456.789-00**, **-50%**, **1.**2", "123.456.789-00, -50%, 1.2"),
        ("Run: ```bash\nls *.py\n```\nThen **go**.", "Run:\n\nls *.py\n\nThen go."),
        ("Type ```\n\n```\nx\n```\n**Go**", "Type ```\n\nx\n\nGo"),
        ("```\nls```\nThen **go**.", "ls\n\nThen go."),
        ("```\n# ends with ```\n```\n**Go**", "# ends with ```\n\nGo"),
        ("```md\n# A\n```py\nx\n```\nB\n```\n**Go**", "# A\n```py\nx\n```\nB\n\nGo"),
        ("    Thanks for writing.\n    It is **$5**.", "Thanks for writing.\nIt is $5."),
        (r"$\frac{1}{ab}$, $\frac{dy}{dx}$, $\sqrt{2}x$, $x_{max}$", "1/(ab), dy/dx, √2·x, xₘₐₓ"),
        (r"$\begin{cases}1 & x>0\\0 & x<0\end{cases}$", "1, x>0\n0, x<0"),
        (r"So \boxed{42} or \frac{1}{2}", "So 42 or 1/2"),
        ("a\0b\ud800c", "a b\ufffdc"),
    ],
)
def test_markup_is_read_as_the_model_meant_it(markdown, shown):
    assert to_plain(parse_markdown(markdown)) == shown


@pytest.mark.parametrize("markdown", ["", " \n", "\u200b", "```\n```", "#", "> ", "&nbsp;"])
def test_nothing_visible_is_an_empty_document(markdown):
    assert parse_markdown(markdown) == ()
    assert to_telegram(markdown) == to_whatsapp(markdown) == []


@pytest.mark.parametrize(
    ("markdown", "body"),
    [
        ("**one\ntwo**", "*one*\n*two*"),
        ("**50%**off and `Order`s", "50%off and Orders"),
        ("**See https://a.example/x now**", "*See* https://a.example/x *now*"),
        ("[**https://a.example**](https://a.example)", "https://a.example"),
        (r"Edit __init__.py, type \*a b\*.", "Edit `__init__.py`, type `*a b*`."),
        ("x**2 + y**2", "`x**2 + y**2`"),
        ("x**2 alone", "x**2 alone"),
        (f"_MSC_VER {'and so ' * 40}name_", f"`_MSC_VER` {'and so ' * 40}name_"),
        ("````\n__a__\n```\n__b__\n```\n````", "`__a__`\n```\n__b__\n```"),
        ("*args and **kwargs** _too_", "*args and kwargs _too_"),
        ("运费~~¥10~~免费", "运费 ~¥10~ 免费"),
        ("In ~3 days, ~~$20~~ $15", "In `~3` days, ~$20~ $15"),
        ("> a\n> b", "> a\n> b"),
        ("* a\n  * b", "- a\n   ◦ b"),
    ],
)
def test_whatsapp_gets_markers_only_where_they_are_read(markdown, body):
    assert to_whatsapp(markdown) == [body]


@pytest.mark.parametrize(
    "target",
    [
        "http://localhost/a",
        "/a",
        "file.md",
        "ftp://a.example",
        "https://a.example:99999",
        "tg://user?id=5",
    ],
)
def test_a_target_that_telegram_would_refuse_or_change_is_spelled_out(target):
    [part] = to_telegram(f"[here]({target})")
    assert part.text == f"here ({target})"
    assert covered(part, "text_link") == []


def test_telegram_keeps_a_link_on_code_and_the_tabs_of_a_block():
    [part] = to_telegram("😀 [`x`](https://a.example)\n```go\n\ty\n```")
    assert part.text == "😀 x\n\n    y"
    assert part.entities == [
        {"type": "text_link", "offset": 3, "length": 1, "url": "https://a.example"},
        {"type": "pre", "offset": 6, "length": 5, "language": "go"},
    ]


def test_only_file_names_become_code_on_telegram():
    [part] = to_telegram("src/app.py, https://a.example/b.md, a@b.sh, shop.com.py, www.gov.rs")
    assert covered(part, "code") == ["src/app.py"]
