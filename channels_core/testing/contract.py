"""What core relies on in every channel, as tests that a channel's author can inherit."""

import asyncio
import json
import logging
import traceback
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from logging.handlers import BufferingHandler
from typing import Any, TypeVar

from channels_core.catalog.forms import Buttons, LinkButton, Menu, ReplyForm
from channels_core.channel import Channel, Downloads, Links, Reply, Taps, Types
from channels_core.errors import (
    BadPayload,
    Blocked,
    MarkupRejected,
    RetryLater,
    TooLarge,
    Undeliverable,
    Unverified,
)
from channels_core.messages import Deleted, File, Inbound, Message, Option
from channels_core.testing.server import serve
from channels_core.testing.simulator import PUBLIC_URL, USER, Body, Sent, Simulated, Simulator
from channels_core.text import parse_markdown
from channels_core.texts import Texts

E = TypeVar("E", bound=Exception)


@dataclass(frozen=True, slots=True)
class Line:
    """A connected channel and its simulator, with no bot between them."""

    channel: Channel
    sim: Simulator

    async def receive(self, body: Body | bytes) -> Sequence[Inbound]:
        """Sign `body` as the platform would, and return the events that the channel reads in it."""
        return await self.channel.receive(self.sim.signed(body))

    async def hear(self, body: Body) -> Message:
        """The one message in `body`."""
        (message,) = await self.receive(body)
        assert isinstance(message, Message)
        return message

    async def say(self, *forms: ReplyForm | str) -> list[Sent]:
        """Render and send to the default user. A `str` is markdown."""
        before = len(self.sim.sent)
        reply = Reply([parse_markdown(f) if isinstance(f, str) else f for f in forms], Texts())
        for part in self.channel.render(reply):
            # A part spends time in the outbox, as JSON.
            stored = replace(part, payload=json.loads(json.dumps(part.payload)))
            if part.file and isinstance(self.channel, Links):
                stored = replace(stored, url=self.sim.host(part.file))
            accepted = await self.channel.send(self.channel.chat(USER), stored)
            assert accepted.id == self.sim.sent[-1].id
        return self.sim.sent[before:]


def _check(test: Callable[[Any, Line], Awaitable[None]]) -> Callable[[Any], None]:
    """A plain test with its own loop, so that the suite needs no pytest plugin."""

    async def run(contract: "ChannelContract") -> None:
        sim = contract.make_channel().simulator()
        async with serve(sim) as url, (channel := sim.channel_at(url)).connect():
            await test(contract, Line(channel, sim))

    return lambda self: asyncio.run(run(self))


async def _raises(kind: type[E], call: Awaitable[object]) -> E:
    try:
        await call
    except kind as error:
        return error
    raise AssertionError(f"{kind.__name__} was not raised.")


class ChannelContract(ABC):
    """Subclass it as `TestSomething`, and pytest holds your channel to the contract."""

    @abstractmethod
    def make_channel(self) -> Simulated:
        """The channel, with no credentials."""

    @_check
    async def test_a_message_arrives_as_it_was_written(self, line: Line) -> None:
        when = datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC)
        if "times" in line.sim.lacks:
            line.sim.clock = when.timestamp
        body = line.sim.message("Olá 👋 <b>&", sent_at=when)
        message = await line.hear(body)
        assert line.sim.recognises(body)
        assert (message.text, message.sent_at) == ("Olá 👋 <b>&", when)
        assert (message.chat.channel, message.chat.group) == (line.channel.name, False)
        assert message.chat.account == line.channel.chat(USER).account

    @_check
    async def test_a_key_is_the_same_only_on_redelivery(self, line: Line) -> None:
        first, second = line.sim.message("hi"), line.sim.message("hi")
        keys = [(await line.hear(body)).key for body in (first, first, second)]
        assert keys[0] == keys[1] != keys[2]

    @_check
    async def test_a_deletion_names_its_message_which_it_may_overtake(self, line: Line) -> None:
        if type(line.sim).deletion is not Simulator.deletion:
            message = await line.hear(body := line.sim.message("oops"))
            (gone,) = await line.receive(line.sim.deletion(body))
            assert isinstance(gone, Deleted)
            assert (gone.id, gone.key or gone.id) == (message.id, message.key)

    @_check
    async def test_the_answer_goes_to_whoever_wrote(self, line: Line) -> None:
        (part,) = line.channel.render(Reply([parse_markdown("Hello")], Texts()))
        for user, hidden in (("15550100002", False), ("15550100003", True)):
            message = await line.hear(line.sim.message("hi", user=user, hide_phone=hidden))
            await line.channel.send(message.chat, part)
            assert (line.sim.sent[-1].chat, line.sim.sent[-1].text) == (user, "Hello")

    @_check
    async def test_a_request_without_the_secret_is_refused(self, line: Line) -> None:
        request = line.sim.signed(line.sim.message("hi"))
        await _raises(Unverified, line.channel.receive(replace(request, headers={})))
        for wrong in ("", "wrong", "sécret ☃", "\udcff"):
            headers = dict.fromkeys(request.headers, wrong)
            await _raises(Unverified, line.channel.receive(replace(request, headers=headers)))

    @_check
    async def test_a_body_that_cannot_be_parsed_is_refused(self, line: Line) -> None:
        bodies = [b"", b"hello", b"[" * 100_000 + b"]" * 100_000]
        if line.sim.signed(line.sim.message("hi")).is_form:
            bodies = [b"a=1&" * 100_000]
        for body in (*bodies, b"\xff\xfe"):
            await _raises(BadPayload, line.receive(body))

    @_check
    async def test_a_body_with_any_value_broken_raises_nothing(self, line: Line) -> None:
        (sent,) = await line.say("Earlier")
        body = line.sim.message("hi", file=File(b"%PDF", "a.pdf"), quote=sent)
        for broken in _variants(body):
            for event in await line.receive(broken):
                assert not isinstance(event, Message) or isinstance(event.text, str)
        assert not await line.receive({"something": "new"})

    @_check
    async def test_text_can_always_be_stored(self, line: Line) -> None:
        message = await line.hear(line.sim.message("a\0b\ud800c \\u0000 😀"))
        assert message.text == "a\ufffdb\ufffdc \\u0000 😀"

    @_check
    async def test_a_quote_has_the_id_that_the_send_returned(self, line: Line) -> None:
        if "quotes" in line.sim.lacks:
            return
        (sent,) = await line.say("Order A-1001")
        quote = (await line.hear(line.sim.message("this one", quote=sent))).quote
        assert quote is not None
        assert quote.id == sent.id

    @_check
    async def test_a_long_reply_loses_no_word_without_saying_so(self, line: Line) -> None:
        words = [f"word{n}" for n in range(line.channel.limits.text // 4)]
        sent = await line.say(" ".join(words))
        said, notice = " ".join(each.text for each in sent), Texts()("too_long")
        if line.channel.limits.segments and said.endswith(notice):
            kept = said.removesuffix(notice).split()
            assert kept
            assert kept == words[: len(kept)]
        else:
            assert len(sent) > 1
            assert said.split() == words

    @_check
    async def test_text_in_any_script_keeps_to_the_limits(self, line: Line) -> None:
        sent = await line.say("日本語 😀 ação " * (line.channel.limits.text // 10))
        assert sent
        if most := line.channel.limits.text_bytes:
            assert max(len(each.text.encode()) for each in sent) <= most

    @_check
    async def test_an_empty_reply_sends_nothing(self, line: Line) -> None:
        assert await line.say("", " \n") == []

    @_check
    async def test_a_file_arrives_with_all_of_its_caption(self, line: Line) -> None:
        limits = line.channel.limits
        caption = [f"[{n}](markdown)" for n in range(max(limits.caption // 8, 3))]
        for name in ("relatório.pdf", "rows.csv", "photo.jpg", "song.mp3"):
            sent = await line.say(file := File(b"content", name, caption=" ".join(caption)))
            words = " ".join(each.text for each in sent).split()
            if file.media_type in limits.media or limits.other_files == "document":
                assert sent[0].file is not None
                assert sent[0].file.data == b"content"
                assert words == caption
            elif limits.other_files == "link":
                assert f"{PUBLIC_URL}?file=" in sent[0].text
                assert [word for word in words if not word.startswith(PUBLIC_URL)] == caption
            else:
                assert words == [*caption, *Texts()("no_files", name=name).split()]

    @_check
    async def test_every_option_can_be_chosen(self, line: Line) -> None:
        for form, count, length in (
            (Buttons, 2, 5),
            (Buttons, 2, 26),
            (Menu, 7, 9),
            (Menu, 12, 90),
        ):
            options = [Option(f"{n}".rjust(length, "x"), f"value{n}") for n in range(count)]
            *_, sent = await line.say(form("Why? " * 300, options))
            message = await line.hear(line.sim.tap(sent, options[-1].label))
            if message.tap is None:
                assert message.text == str(count)
                continue
            assert (message.tap.value, message.tap.label) == (options[-1].value, options[-1].label)
            tapped = None if "tapped messages" in line.sim.lacks else sent.id
            assert message.tap.message_id == tapped
            if isinstance(line.channel, Taps):
                await line.channel.acknowledge(message)
                await line.channel.retire_buttons(message)
                await line.channel.retire_buttons(message)

    @_check
    async def test_a_link_button_keeps_its_address(self, line: Line) -> None:
        for url in ("https://example.com/pay?id=1", "http://localhost:8000/pay"):
            (sent,) = await line.say(LinkButton("Ready.", "Pay", url))
            assert url in f"{sent.text} {sent.link} {sent.entities}"

    @_check
    async def test_faults_are_told_apart(self, line: Line) -> None:
        for fault in (429, 500, "drop"):
            line.sim.fail(fault)
            error = await _raises(RetryLater, line.say("Hello"))
            assert error.uncertain == (fault == "drop")
        assert len(line.sim.sent) == 1
        line.sim.fail("blocked")
        await _raises(Blocked, line.say("Hello"))
        line.sim.fail("refused")
        assert type(await _raises(Undeliverable, line.say("Hello"))) is Undeliverable
        assert len(line.sim.requests) == 5, "A send is one attempt."

    @_check
    async def test_refused_markup_comes_back_plain_with_its_links(self, line: Line) -> None:
        if "markup" in line.sim.faults:
            line.sim.fail("markup")
            error = await _raises(MarkupRejected, line.say("**See** [it](https://example.com/a)"))
            for part in error.plain:
                await line.channel.send(line.channel.chat(USER), part)
            assert "https://example.com/a" in "".join(each.text for each in line.sim.sent)

    @_check
    async def test_a_download_stops_at_its_limit(self, line: Line) -> None:
        if isinstance(line.channel, Downloads):
            file = File(bytes(range(256)) * 1000, "scan.pdf")
            message = await line.hear(line.sim.message("Look", file=file))
            (found,) = message.attachments
            name = None if "file names" in line.sim.lacks else "scan.pdf"
            assert (message.text, found.kind, found.name) == ("Look", "document", name)
            assert await line.channel.download(message.chat, found, len(file.data)) == file.data
            unsized = replace(found, size=None)
            await _raises(
                TooLarge, line.channel.download(message.chat, unsized, len(file.data) - 1)
            )

    @_check
    async def test_logs_and_errors_hold_no_text_and_no_secret(self, line: Line) -> None:
        root, handler = logging.getLogger(), BufferingHandler(100_000)
        level = root.level
        root.addHandler(handler)
        root.setLevel(logging.DEBUG)
        words = "confidential".upper()  # Not written out, since a traceback quotes its source.
        try:
            async with serve(line.sim) as url, line.sim.channel_at(url).connect():
                pass  # Some clients log their settings as they start.
            message = await line.hear(body := line.sim.message(words))
            for broken in _variants(body):
                await line.receive(broken)
            if isinstance(line.channel, Types):
                await line.channel.typing(message)
            await line.say(words)
            line.sim.fail("drop")
            error = await _raises(RetryLater, line.say(words))
        finally:
            root.removeHandler(handler)
            root.setLevel(level)
        said = [*map(handler.format, handler.buffer), *traceback.format_exception(error)]
        for secret in (words, *line.sim.secrets):
            assert secret not in f"{said} {line.channel!r}"


def _variants(value: Any) -> list[Any]:
    """Copies of a JSON value, each with one thing inside it missing or of the wrong type."""
    wrong: list[Any] = [None, 10**30, "?", [], [[]], {}]
    if isinstance(value, dict):
        return [{k: v for k, v in value.items() if k != key} for key in value] + [
            {**value, key: other} for key, old in value.items() for other in wrong + _variants(old)
        ]
    if isinstance(value, list) and value:
        return [[other, *value[1:]] for other in wrong + _variants(value[0])]
    return []
