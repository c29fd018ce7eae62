"""Replies as Cloud API messages. A payload is the request's body, less recipient and media id."""

from typing import Any

from pywa.types.callback import Button, SectionRow, URLButton

from channels_core.channel import Choice, Limits, Outgoing, Rate, Reply, compose
from channels_core.messages import File, Part
from channels_whatsapp.markup import WhatsAppMarkup

_MB = 1_000_000
LIMITS = Limits(
    text=4096,
    caption=1024,
    audio_caption=False,
    buttons=Choice(count=3, label=20, value=256, body=1024),
    # Meta's guide allows a list a body of 4096, and its API description 1024.
    menu=Choice(count=10, label=24, value=200, body=1024, description=72),
    link=Choice(count=1, label=20, value=2000, body=1024),
    media={
        "image/jpeg": 5 * _MB,
        "image/png": 5 * _MB,
        "audio/aac": 16 * _MB,
        "audio/amr": 16 * _MB,
        "audio/mp4": 16 * _MB,
        "audio/mpeg": 16 * _MB,
        "audio/ogg": 16 * _MB,
        "video/3gpp": 16 * _MB,
        "video/mp4": 16 * _MB,
    },
    typing_seconds=25,
    window=24 * 3600,
    media_lag=3,
    chat_rate=Rate(6, 45),
    account_rate=Rate(1 / 80, burst=40),
)
_DOCUMENTS = {
    "application/pdf",
    "application/msword",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}
_MARKUP = WhatsAppMarkup()


def render(reply: Reply, limits: Limits) -> list[Part]:
    """The messages that say `reply`."""
    return [_part(each) for each in compose(reply, limits, _MARKUP)]


def upload_type(file: File, kind: str) -> str:
    """Meta takes few types as documents. The phone opens a file by its name, which is kept."""
    known = kind != "document" or file.media_type in _DOCUMENTS
    return file.media_type.partition(";")[0] if known else "text/plain"


def _part(message: Outgoing[str]) -> Part:
    text = message.body or ""
    kind: str
    content: dict[str, Any]
    if file := message.file:
        kind = "document" if unusual_png(file) else message.kind
        content = {"caption": text} if text else {}
        if kind == "document":
            content["filename"] = file.name
        elif message.voice:
            content["voice"] = True
    elif message.options or message.link:
        kind, content = "interactive", {"body": {"text": text}, **_interactive(message)}
    else:
        kind, content = "text", {"body": text}
    return Part({"type": kind, kind: content}, text, file)


def _interactive(message: Outgoing[str]) -> dict[str, Any]:
    if link := message.link:
        return {"type": "cta_url", "action": URLButton(link.label, link.value).to_dict()}
    if message.opener:
        rows = [SectionRow(o.label, o.value, o.description).to_dict() for o in message.options]
        # pywa's Section always has a title, and a list with one section needs none.
        return {"type": "list", "action": {"button": message.opener, "sections": [{"rows": rows}]}}
    buttons = [Button(each.label, each.value).to_dict() for each in message.options]
    return {"type": "button", "action": {"buttons": buttons}}


def unusual_png(file: File) -> bool:
    """Meta accepts a PNG that isn't 8-bit RGB or RGBA, then fails to deliver it."""
    return file.data[12:16] == b"IHDR" and file.data[24:26] not in (b"\x08\x02", b"\x08\x06")
