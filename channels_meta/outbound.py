"""Replies as Send API messages. A payload is the request's `message`, less where its file is."""

from typing import Any

from channels_core.channel import Choice, Limits, Outgoing, PlainMarkup, Reply, compose
from channels_core.messages import Part

DAY = 24 * 3600
QUICK_REPLIES = Choice(count=13, label=20, value=1000, body=0)


def render(reply: Reply, limits: Limits) -> list[Part]:
    """The messages that say `reply`."""
    messages = compose(reply, limits, PlainMarkup(limits))
    return [Part(_payload(each), each.body or "", each.file) for each in messages]


def _payload(message: Outgoing[str]) -> dict[str, Any]:
    if message.file and message.kind == "link":  # A caption follows, or else this says what it is.
        return {"text": "" if message.file.caption else f"{message.file.name[:200]}\n"}
    if message.file:
        return _attachment("file" if message.kind == "document" else message.kind)
    options = [{"title": each.label, "payload": each.value} for each in message.options]
    if message.shortcuts:
        replies = [{"content_type": "text", **each} for each in options]
        return {"text": message.body, "quick_replies": replies}
    buttons = [{"type": "postback", **each} for each in options]
    if link := message.link:
        buttons = [{"type": "web_url", "title": link.label, "url": link.value}]
    if buttons:
        return _attachment("template", template_type="button", text=message.body, buttons=buttons)
    return {"text": message.body}


def _attachment(type: str, **payload: object) -> dict[str, Any]:
    return {"attachment": {"type": type, "payload": payload}}
