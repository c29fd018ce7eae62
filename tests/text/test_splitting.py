import pytest

from channels_core.text import parse_markdown, utf16_length
from channels_telegram.markup import TelegramMarkup, to_telegram
from channels_whatsapp.markup import WhatsAppMarkup, to_whatsapp
from tests.text.telegram_parser import assert_accepted, covered


def both(markdown):
    telegram, whatsapp = to_telegram(markdown), to_whatsapp(markdown)
    for part in telegram:
        assert_accepted(part)
    assert max(map(utf16_length, whatsapp)) <= 4096
    return telegram, whatsapp


def texts(markdown, limit, first=None):
    parts = TelegramMarkup().split(parse_markdown(markdown), limit=limit, first=first)
    return [part.text for part in parts]


def test_a_code_block_is_reopened_with_its_language_and_indentation():
    code = "\n".join(f"    total_{n} = compute({n}) * 2" for n in range(300))
    telegram, whatsapp = both(f"Run this.\n\n```python\n{code}\n```\n\nThat is all.")
    assert "\n".join(text for part in telegram for text in covered(part, "pre")) == code
    assert [part.entities[0]["language"] for part in telegram] == ["python"] * 3
    assert [part.count("```") for part in whatsapp] == [2] * 3
    assert "\n".join(part.split("```")[1].strip("\n") for part in whatsapp) == code
    for first, *_, last in ([part.text for part in telegram], whatsapp):
        assert first.startswith("Run this.")
        assert last.endswith("That is all.")


def test_a_long_bold_span_is_bold_in_every_part():
    telegram, whatsapp = both(f"**{'word ' * 999}words**")
    assert [covered(part, "bold") for part in telegram] == [[part.text] for part in telegram]
    assert [part[:2] + part[-1] for part in whatsapp] == ["*w*", "*w*"]


def test_length_is_what_the_platform_counts():
    assert list(map(len, both("Done. " * 650))) == [1, 1]
    assert list(map(len, both("😀" * 4096))) == [1, 2]


@pytest.mark.parametrize("character", ["👨‍👩‍👧‍👦", "🇧🇷", "e\u0301\u0302", "👍🏽"])
def test_no_cut_falls_inside_a_visible_character(character):
    telegram, whatsapp = both("a" + character * 3000)
    for parts in [part.text for part in telegram], whatsapp:
        assert "".join(parts) == "a" + character * 3000
        assert {part.replace(character, "") for part in parts} == {"a", ""}


def test_telegrams_limits_on_entities_lose_no_formatting():
    words = [f"w{n}" for n in range(150)]
    telegram, whatsapp = both(" ".join(f"**{word}**" for word in words))
    assert [text for part in telegram for text in covered(part, "bold")] == words
    assert len(whatsapp) == 1

    assert len(both("**a *b* c ~~d~~ e** " * 30)[0]) == 2

    urls = [f"https://example.com/{n}/".ljust(300, "x") for n in range(60)]
    telegram, whatsapp = both(" ".join(f"[link]({url})" for url in urls))
    assert [entity["url"] for part in telegram for entity in part.entities] == urls
    assert all(any(url in part for part in whatsapp) for url in urls)


def test_a_tables_header_is_repeated_in_each_part():
    rows = [[f"A-{n}", f"${n}.50"] for n in range(400)]
    telegram, whatsapp = both("|Order|Total|\n|-|-|\n" + "\n".join(map("|".join, rows)))
    for parts in [part.text for part in telegram], [part.strip("`\n") for part in whatsapp]:
        grids = [[line.split() for line in part.splitlines()] for part in parts]
        assert [grid[0] for grid in grids] == [["Order", "Total"]] * 2
        assert [row for grid in grids for row in grid[2:]] == rows


@pytest.mark.parametrize(
    ("markdown", "parts"),
    [
        ("One two three.\n\nFour.\nFive six.", ["One two three.", "Four.\nFive six."]),
        ("One two three\nFour. Five six.", ["One two three", "Four. Five six."]),
        ("One two three. Four five six.", ["One two three.", "Four five six."]),
        ("one two three four five six", ["one two three four five", "six"]),
        (
            "一二三四五六七八九十一二三。四五六七八九十一二三四五六。",
            ["一二三四五六七八九十一二三。", "四五六七八九十一二三四五六。"],
        ),
        ("See https://example.com/ab", ["See", "https://example.com/ab"]),
        ("One two three.\n\n# Four\n\nfive six", ["One two three.", "Four\n\nfive six"]),
        ("7. one two three\n8. four five six", ["7. one two three", "8. four five six"]),
        ("7. one two three four five\n8. six", ["7. one two three four", "five\n8. six"]),
    ],
)
def test_the_cut_is_at_the_best_boundary(markdown, parts):
    assert texts(markdown, 24) == parts


def test_a_quote_carries_over():
    telegram, whatsapp = both("> " + "word " * 1000)
    assert [covered(part, "blockquote") for part in telegram] == [[part.text] for part in telegram]
    assert [part[:6] for part in whatsapp] == ["> word", "> word"]


def test_only_the_first_part_has_to_fit_a_caption():
    assert texts("one two three four five six", 24, first=8) == ["one two", "three four five six"]


def test_whatsapp_takes_a_worse_boundary_to_save_a_message():
    paragraph = ("This is a sentence. " * 130).strip()
    telegram, whatsapp = both("\n\n".join([paragraph] * 3))
    assert [part.text for part in telegram] == [paragraph] * 3
    assert [part[-9:] for part in whatsapp] == ["sentence."] * 2


def test_a_very_long_reply_goes_in_whole_paragraphs_and_well_filled_parts():
    paragraphs = [f"Part {n}." + " word" * (n * 37 % 90) for n in range(600)]
    telegram, whatsapp = both("\n\n".join(paragraphs))
    for parts in [part.text for part in telegram], whatsapp:
        assert [each for part in parts for each in part.split("\n\n")] == paragraphs
        assert min(map(len, parts[:-1])) > 3000


def test_a_row_too_big_for_any_message_goes_as_text():
    assert texts("|Name|Town|\n|-|-|\n|Ana|Porto|", 12) == ["Name: Ana", "Town: Porto"]


def test_a_limit_that_holds_no_character_is_an_error():
    with pytest.raises(ValueError, match="no room"):
        WhatsAppMarkup().split(parse_markdown("😀"), limit=1)


@pytest.mark.parametrize(
    ("markdown", "kept", "count"),
    [
        ("[" * 100_000, "[", 100_000),
        ("a" + "*" * 100_000, "*", 100_000),
        ("a" + "`" * 100_000, "`", 100_000),
        (">" * 100_000 + "a", "a", 1),
        ("> " * 1000 + "a", "a", 1),
        ("- " * 1000 + "a", "a", 1),
        ("- a\n" * 11_000, "a", 11_000),
        ("".join(f"{'  ' * depth}- a\n" for depth in range(200)), "a", 200),
        ("[" * 1000 + "z" + "](https://a.example)" * 1000, "z", 1),
        ("*a **a " * 500 + "a" + " a** a*" * 500, "a", 2001),
        ("$" + "\\sqrt{" * 70 + "z" + "}" * 70 + "$", "z", 1),
        ("z" + "\u0301" * 10_000, "\u0301", 10_000),
        ("|" + "z" * 5000 + "|b|\n|-|-|\n" + "|1|2|\n" * 1000, "z", 5000),
        ("<ul><li>z" * 5000 + "</ul>" * 5000, "z", 5000),
        ("<b>z</i>" * 10_000, "z", 10_000),
        ("# z\n\n" * 10_000 + "a = 1", "z", 10_000),
        ("** z " * 10_000, "z", 10_000),
        ("\\begin{align}z" * 5000, "z", 5000),
    ],
    ids=range(18),
)
def test_hostile_text_is_delivered_whole(markdown, kept, count):
    telegram, whatsapp = both(markdown)
    assert sum(part.text.count(kept) for part in telegram) == count
    assert sum(part.count(kept) for part in whatsapp) == count
