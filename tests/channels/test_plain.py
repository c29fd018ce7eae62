"""Laying a reply out for a platform with no formatting, and with few files or none."""

from dataclasses import replace

from channels_core.catalog import Buttons
from channels_core.channel import Limits, PlainMarkup, Reply, compose
from channels_core.messages import File, Option
from channels_core.text import parse_markdown
from channels_core.texts import Texts

PAGER = Limits(text=160, caption=0, other_files="none")
CUT = "(The rest is too long to send here.)"
WORDS = [f"word{n}" for n in range(2000)]


def lay_out(*forms, limits=PAGER):
    forms = [parse_markdown(each) if isinstance(each, str) else each for each in forms]
    return compose(Reply(forms, Texts()), limits, PlainMarkup(limits))


def bodies(*forms, **options):
    return [each.body for each in lay_out(*forms, **options)]


def test_plain_text_keeps_what_the_formatting_meant():
    markdown = "**Now** ~~$10~~ $8, [pay](https://a.example/p)\n\n|Item|Qty|\n|-|-|\n|Tea|2|"
    assert bodies(markdown) == ["Now ~$10~ $8, pay (https://a.example/p)\n\nItem: Tea\nQty: 2"]


def test_a_limit_in_bytes_holds_in_every_script():
    limits = Limits(text=1000, text_bytes=1000, caption=0)
    parts = bodies("日本語 😀 " * 200, limits=limits)
    assert len(parts) == 4
    assert max(len(each.encode()) for each in parts) <= 1000
    assert " ".join(parts).split() == ["日本語", "😀"] * 200


def test_with_no_files_a_long_reply_is_cut_and_says_so():
    parts = bodies(" ".join(WORDS))
    kept = " ".join(parts).removesuffix(CUT).split()
    assert len(parts) == 10
    assert len(kept) > 150
    assert kept == WORDS[: len(kept)]


def test_a_cut_spares_the_question_or_the_choice_that_ends_the_reply():
    limits, long = replace(PAGER, segments=2), " ".join(WORDS)
    choice = Buttons("Refund?", [Option("Yes"), Option("No")], "Say yes or no.")
    for last, ending in (("Which day?", "Which day?"), (choice, "Refund? Say yes or no.")):
        parts = bodies(long, long, last, limits=limits)
        assert len(parts) == 2
        assert " ".join(" ".join(parts).split()).endswith(f"{CUT} {ending}")


def test_a_long_ending_is_cut_like_any_prose():
    said = " ".join(bodies("Hello.", " ".join(WORDS), limits=replace(PAGER, segments=2)))
    assert said.startswith("Hello.")
    assert "word9 " in said
    assert said.endswith(CUT)


def test_a_file_that_cannot_go_is_named_or_linked():
    file = File(b"%PDF", "bill.pdf", caption="March")
    assert bodies(file) == ["March\n\nI can't send the file bill.pdf here."]
    link, caption = lay_out(file, limits=replace(PAGER, other_files="link"))
    assert (link.file, link.kind, link.body, caption.body) == (file, "link", None, "March")


def test_a_typed_choice_is_not_parted_from_how_to_answer_it():
    choice = Buttons("Why? " * 27, [Option("Late"), Option("Broken")])
    *_, last = bodies(choice)
    assert last == "1. Late\n2. Broken\n\nReply with a number."
