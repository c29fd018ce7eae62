"""Replies as Bot API calls. A payload is a `method` and its parameters, less the chat."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from channels_core.catalog import Buttons, LinkButton
from channels_core.channel import Choice, Limits, Outgoing, Rate, Reply, compose, verbatim
from channels_core.messages import Option, Part
from channels_core.text import Document, Heading, Markup, Table, to_plain
from channels_telegram.entities import spell_out
from channels_telegram.markup import Formatted, TelegramMarkup
from channels_telegram.rich import RichMarkup, unrich

_MB = 1024 * 1024
# Telegram sets no limit on a label, but a phone cuts one that is wider than its screen.
_BUTTONS = Choice(count=100, label=40, value=64, body=4096)
LIMITS = Limits(
    text=4096,
    caption=1024,
    buttons=_BUTTONS,
    link=replace(_BUTTONS, value=2048),
    media={
        "image/jpeg": 10 * _MB,
        "image/png": 10 * _MB,
        "image/webp": 10 * _MB,
        "audio/mpeg": 50 * _MB,
        "audio/mp4": 50 * _MB,
        "audio/ogg": 50 * _MB,
        "video/mp4": 50 * _MB,
    },
    typing_seconds=5,
    typing_after=0.1,
    chat_rate=Rate(1, 5),
    group_rate=Rate(3, 5),
    account_rate=Rate(1 / 30, burst=30),
)
_RICH_TEXT = 32768
_FIELDS = {"image": "photo", "audio": "audio", "video": "video", "document": "document"}
_ENTITIES: Markup[Any] = TelegramMarkup()
_BLOCKS: Markup[Any] = RichMarkup()


def render(reply: Reply, limits: Limits, *, rich: bool) -> list[Part]:
    """The calls that say `reply`. With `rich`, one that has a table or a heading goes as blocks."""
    texts = (each.text if isinstance(each, Buttons | LinkButton) else each for each in reply.forms)
    if rich and _structured(each for each in texts if isinstance(each, tuple)):
        return [_part(each) for each in compose(reply, _rich(limits), _BLOCKS, captions=_ENTITIES)]
    return [_part(each) for each in compose(reply, limits, _ENTITIES)]


def draft(document: Document, limits: Limits, *, rich: bool) -> dict[str, Any]:
    """The call that shows the newest part of an unfinished answer."""
    if rich and _structured([document]):
        pieces = _BLOCKS.split(document, limit=_RICH_TEXT)
        return {"method": "sendRichMessageDraft", "rich_message": pieces[-1]}
    last = (_ENTITIES.split(document, limit=limits.text) or [Formatted("", [])])[-1]
    return {"method": "sendMessageDraft", "text": last.text, "entities": list(last.entities)}


def upload_field(method: str) -> str:
    """The parameter that holds a method's file: "photo" for sendPhoto."""
    return method.removeprefix("send").lower()


def as_document(part: Part) -> Part:
    """The same part, with its picture sent as a file."""
    return replace(part, payload={**part.payload, "method": "sendDocument"})


def plain(part: Part, limits: Limits) -> list[Part]:
    """What `part` says, with no formatting, and with its links spelt out."""
    payload = part.payload
    if "rich_message" in payload:
        text = to_plain(unrich(payload["rich_message"]))
    else:
        text = spell_out(part.text, payload.get("entities") or payload.get("caption_entities", ()))
    keyboard = payload.get("reply_markup")
    if keyboard and "url" in (button := keyboard["inline_keyboard"][0][0]):
        text, keyboard = f"{text}\n\n{button['text']}: {button['url']}", None
    first = limits.caption if part.file else None
    pieces = _ENTITIES.split(verbatim(text), limit=limits.text, first=first)
    parts = [_part(Outgoing(Formatted(each.text, []))) for each in pieces]
    if part.file:
        caption = parts[0].text if parts else ""
        parts[:1] = [Part({"method": payload["method"], "caption": caption}, caption, part.file)]
    if keyboard and parts:
        parts[-1] = replace(parts[-1], payload={**parts[-1].payload, "reply_markup": keyboard})
    return parts


def _rich(limits: Limits) -> Limits:
    """A rich message holds more text, with buttons or without."""
    buttons, link = (c and replace(c, body=_RICH_TEXT) for c in (limits.buttons, limits.link))
    return replace(limits, text=_RICH_TEXT, buttons=buttons, link=link)


def _structured(documents: Iterable[Document]) -> bool:
    """Old apps can't show a rich message, so one is sent only where it gains something."""
    return any(isinstance(block, Table | Heading) for each in documents for block in each)


def _part(message: Outgoing[Any]) -> Part:
    body = message.body
    payload: dict[str, Any]
    if isinstance(body, dict):
        payload = {"method": "sendRichMessage", "rich_message": body}
        text = to_plain(unrich(body))
    elif message.file:
        payload = {"method": f"send{'Voice' if message.voice else _FIELDS[message.kind].title()}"}
        text = body.text if body else ""
        if body:
            payload |= {"caption": text, "caption_entities": list(body.entities)}
    else:
        assert body is not None
        text = body.text
        payload = {"method": "sendMessage", "text": text, "entities": list(body.entities)}
        # A preview would have Telegram fetch any address that the model was talked into writing.
        payload["link_preview_options"] = {"is_disabled": True}
    if message.link:
        button = {"text": message.link.label, "url": message.link.value}
        payload["reply_markup"] = {"inline_keyboard": [[button]]}
    elif message.options:
        payload["reply_markup"] = {"inline_keyboard": _rows(message.options)}
    return Part(payload, text, message.file)


def _rows(options: Sequence[Option]) -> list[list[dict[str, str]]]:
    buttons = [{"text": each.label, "callback_data": each.value} for each in options]
    share = _BUTTONS.label // len(options) - 4
    side_by_side = len(options) <= 3 and all(len(each.label) <= share for each in options)
    return [buttons] if side_by_side else [[button] for button in buttons]
