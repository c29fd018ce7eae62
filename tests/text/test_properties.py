"""What holds for any text, tried on seeded random input."""

import json
import random
import re
from itertools import count

import pytest

from channels_core.text import (
    Blockquote,
    Code,
    Heading,
    Item,
    Items,
    Paragraph,
    Span,
    Table,
    escape,
    parse_markdown,
    parse_mrkdwn,
    to_mrkdwn,
    to_plain,
    utf16_length,
)
from channels_telegram.markup import TelegramMarkup
from channels_telegram.rich import RichMarkup, unrich
from channels_whatsapp.markup import WhatsAppMarkup
from tests.text.telegram_parser import assert_accepted

SCRAPS = [
    *"*_~`\\[]()<>|#&$!-+=:;./1aB \t\n",
    *["**", "```", "\n\n", "  ", "1. ", "- ", "> ", "---", "[x] ", "&amp;", "<br>", "C:\\a", "|-|"],
    *["https://a.example/", "](", "<tel:1|", "é", "字", "「", "。", "😀"],
]
seeded = pytest.mark.parametrize("rng", [*map(random.Random, range(8))], ids=range(8))


def noise(rng, most, extra=()):
    return "".join(rng.choices([*SCRAPS, *extra], k=rng.randint(1, most)))


def answer(rng):
    """Markdown whose words are numbered in order: w1, w2 and so on."""
    numbers = count(1)

    def words(most=12):
        styles = ["{}"] * 6 + [
            "**{}**",
            "*{}*",
            "~~{}~~",
            "`{}`",
            "***{}***",
            "{}.",
            "😀{}",
            "{}字",
        ]
        styles += ["[{}](https://a.example)", "[`{}`](tel:5)", "**a *{}* `b`**", "{}.py"]
        chosen = rng.choices(styles, k=rng.randint(1, most))
        return " ".join(style.format(f"w{next(numbers)}") for style in chosen)

    def block(depth):
        lines = range(rng.randint(1, 4))
        match rng.randrange(7 if depth < 3 else 5):
            case 0 | 1:
                return "\n".join(words() for _ in lines)
            case 2:
                return f"## {words(3)}"
            case 3:
                return "```py\n" + "".join(f"\t{words()}\n" for _ in lines) + "```"
            case 4:
                return "|A|B|\n|-|-|" + "".join(f"\n|{words(1)}|{words(2)}|" for _ in lines)
            case 5:
                return "> " + blocks(depth + 1).replace("\n", "\n> ")
        marker = rng.choice(["-  ", "2. "])
        return "\n".join(marker + blocks(depth + 1).replace("\n", "\n   ") for _ in lines)

    def blocks(depth):
        return "\n\n".join(block(depth) for _ in range(rng.randint(1, 2 if depth else 8)))

    return blocks(0)


def sent(document, limit, first):
    """The text that each markup sends, once every part is shown to be within its limits."""
    telegram, whatsapp, rich = (
        markup.split(document, limit=limit, first=first)
        for markup in (TelegramMarkup(), WhatsAppMarkup(), RichMarkup())
    )
    for index, part in enumerate(telegram):
        assert_accepted(part, limit if index else first)
    for index, part in enumerate(whatsapp):
        assert 0 < utf16_length(part.strip()) <= utf16_length(part) <= (limit if index else first)
    json.dumps(rich, ensure_ascii=False).encode()
    return [part.text for part in telegram], whatsapp, [to_plain(unrich(part)) for part in rich]


@seeded
def test_no_word_is_lost_added_or_reordered(rng):
    for _ in range(10):
        markdown, limit = answer(rng), rng.choice([100, 300, 1024, 4096])
        for parts in sent(parse_markdown(markdown), limit, rng.choice([100, limit])):
            assert re.findall(r"w\d+", " ".join(parts)) == re.findall(r"w\d+", markdown)


@seeded
def test_splitting_any_text_changes_no_visible_character(rng):
    for _ in range(60):
        document = parse_markdown(noise(rng, 80, ["\0", "\ud800", "\r", "\u200d", "\u2028"]))
        whole, cut = sent(document, 4096, 4096), sent(document, 40, 20)
        if "Table(" in repr(document):
            continue  # a header is repeated
        for one, many in zip(whole[:2], cut[:2], strict=True):
            assert re.findall(r"\w", "".join(many).replace("_", "")) == re.findall(
                r"\w", "".join(one).replace("_", "")
            )


@seeded
def test_an_escaped_value_shows_as_it_is(rng):
    for _ in range(400):
        value = noise(rng, 6)
        if value.strip():
            assert parse_mrkdwn(escape(value)) == (Paragraph((Span(value),)),)
            assert parse_mrkdwn(f"*{escape(value)}*") == (Paragraph((Span(value, bold=True),)),)


@seeded
def test_mrkdwn_reads_back_to_the_same_content(rng):
    def spans():
        return tuple(
            Span(f"{noise(rng, 3)}z", *(rng.random() < 0.2 for _ in range(4)), rng.choice(urls))
            for _ in range(rng.randint(1, 3))
        )

    def content(document):
        """Its characters in order, whatever the blocks that hold them."""
        found = []
        for block in document:
            match block:
                case Items():
                    found += (content(item.blocks) for item in block.items)
                case Blockquote():
                    found.append(content(block.blocks))
                case Table():
                    found += (content(map(Paragraph, row)) for row in (block.header, *block.rows))
                case Code():
                    found.append(block.text)
                case _:
                    found += (span.text for span in block.spans)
        return "".join("".join(found).replace(" (https://a.example/a_b)", "").split())

    urls = [None] * 5 + ["https://a.example/a_b"]
    for _ in range(60):
        document = (
            Heading(spans()),
            Items((Item((Paragraph(spans()), Code(f"{noise(rng, 5)}z")), checked=True),)),
            Blockquote((Paragraph(spans()),)),
            Table((spans(),), ((spans(),),), ("left",)),
        )
        for block in document:
            assert content(parse_mrkdwn(to_mrkdwn((block,)))) == content((block,)), block
