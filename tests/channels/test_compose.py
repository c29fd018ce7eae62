from dataclasses import replace

import pytest

from channels_core.catalog import Buttons, LinkButton, Menu
from channels_core.channel import Reply, compose
from channels_core.messages import File, Option
from channels_core.text import parse_markdown
from channels_core.texts import Texts
from channels_whatsapp import WhatsApp
from channels_whatsapp.markup import WhatsAppMarkup

LIMITS = WhatsApp().limits
YES_NO = [Option("Yes"), Option("No")]
CHART = File(b"png", "chart.png")


def lay_out(*forms, limits=LIMITS):
    forms = [parse_markdown(each) if isinstance(each, str) else each for each in forms]
    return compose(Reply(forms, Texts()), limits, WhatsAppMarkup())


def words(length, word="word"):
    return " ".join([word] * (length // (len(word) + 1)))


def bodies(*forms, **options):
    return [each.body for each in lay_out(*forms, **options)]


def test_adjacent_text_is_one_message():
    assert bodies("One.", "Two.") == ["One.\n\nTwo."]


def test_text_after_a_file_is_its_caption_and_text_before_it_stays_before():
    before, picture = lay_out("Here:", replace(CHART, caption="Sales"), "As it shows.")
    assert (before.body, before.file) == ("Here:", None)
    assert (picture.body, picture.kind) == ("Sales\n\nAs it shows.", "image")


def test_text_is_not_cut_for_a_caption_unless_that_saves_a_message():
    assert bodies(CHART, words(2000)) == [None, words(2000)]
    caption, rest = bodies(CHART, words(4500))
    assert f"{caption} {rest}" == words(4500)


def test_audio_without_captions_is_followed_by_its_text():
    assert bodies(File(b"mp3", "a.mp3", caption="Listen"), "Good?") == [None, "Listen\n\nGood?"]


@pytest.mark.parametrize("file", [File(b"x" * 6_000_000, "big.png"), File(b"x", "a.gif")])
def test_a_file_that_would_not_be_shown_goes_as_a_document(file):
    assert [each.kind for each in lay_out(file)] == ["document"]


def test_text_before_a_choice_joins_its_body():
    picture, choice = lay_out(CHART, "It is late.", Buttons("Refund?", YES_NO))
    assert picture.body is None
    assert (choice.body, choice.options, choice.opener) == ("It is late.\n\nRefund?", YES_NO, "")


def test_text_too_long_to_join_leaves_the_question_with_its_buttons():
    assert bodies(words(1020), Buttons("Refund it?", YES_NO)) == [words(1020), "Refund it?"]


def test_a_long_body_goes_first_whole_and_a_long_label_takes_a_list():
    options = [Option("x" * 24), Option("No")]
    text, choice = lay_out(Buttons(words(1500), options))
    assert (text.body, text.options) == (words(1500), ())
    assert (choice.body, choice.opener, choice.options) == ("Choose", "Choose", options)


@pytest.mark.parametrize(
    "form",
    [
        Menu("Pick", YES_NO),
        Buttons("Pick", [Option(str(n)) for n in range(4)]),
        Buttons("Pick", [Option("Fast", description="Tomorrow")]),
        Buttons("Pick", [Option("😀" * 11)]),
    ],
)
def test_a_list_is_used_where_asked_or_where_buttons_do_not_fit(form):
    (choice,) = lay_out(form)
    assert (choice.opener, choice.options) == ("Choose", form.options)


@pytest.mark.parametrize(
    "options",
    [
        [Option("x" * 26), Option("No")],
        [Option("Same", "a"), Option("Same", "b")],
        [Option("Yes", "é" * 129)],
        [Option(f"n{n}") for n in range(11)],
    ],
)
def test_what_fits_nothing_is_numbered_uncut(options):
    lines = "\n".join(f"{n}. {each.label}" for n, each in enumerate(options, 1))
    assert bodies(Buttons("Pick", options)) == [f"Pick\n\n{lines}\n\nReply with a number."]


def test_a_hint_replaces_the_numbers():
    limits = replace(LIMITS, buttons=None, menu=None)
    assert bodies(Buttons("Sure?", YES_NO, "Say yes."), limits=limits) == ["Sure?\n\nSay yes."]


def test_descriptions_move_to_the_text_where_there_is_no_list():
    form = Menu("Pick", [Option("Fast", description="Tomorrow")])
    (choice,) = lay_out(form, limits=replace(LIMITS, menu=None))
    assert "Fast: Tomorrow" in choice.body
    assert choice.options == [Option("Fast")]


@pytest.mark.parametrize(
    ("label", "url"),
    [
        ("A label too long for a button", "https://example.com/a"),
        ("Pay", "http://localhost/a"),
        ("Pay", "https://example.com:99999/a"),
        ("Call", "tel:+15550100001"),
    ],
)
def test_a_link_button_that_would_be_refused_is_a_link(label, url):
    (message,) = lay_out(LinkButton("Ready.", label, url))
    assert message.link is None
    assert label in message.body
    assert url.removeprefix("tel:") in message.body


def test_more_than_ten_messages_of_text_go_as_one_document():
    assert len(lay_out(words(40_000))) == 10
    for length in (42_000, 100_000):
        (message,) = lay_out(words(length))
        assert message.body == "The full reply is in this file."
        assert message.file.data.decode() == words(length)


@pytest.mark.parametrize("options", [YES_NO, [Option("x" * 30)]])
def test_a_choice_is_never_hidden_in_the_document(options):
    document, choice = lay_out(words(50_000), Buttons("Sure?", options))
    assert document.file.data.startswith(b"word")
    assert choice.options == options or options[0].label in choice.body
