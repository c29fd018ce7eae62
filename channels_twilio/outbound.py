"""Replies as Twilio messages. A payload is the request's form, less the addresses."""

from channels_core.channel import Limits, Rate, Reply, compose
from channels_core.messages import Part
from channels_core.text.whatsapp import WhatsAppMarkup
from channels_twilio.sms import SmsMarkup, segments

_MB = 1_000_000
_LARGE = (
    "application/pdf",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "audio/aac",
    "audio/amr",
    "audio/mpeg",
    "audio/ogg",
    "video/mp4",
)

# A caption leaves room for a link, and a picture for its caption.
SMS = Limits(
    text=1600,
    segments=10,
    caption=1024,
    media=dict.fromkeys(("image/gif", "image/jpeg", "image/png"), 5 * _MB - 10_000),
    other_files="link",
    media_lag=3,
)
WHATSAPP = Limits(
    text=1600,
    caption=1024,
    media={"image/jpeg": 5 * _MB, "image/png": 5 * _MB, **dict.fromkeys(_LARGE, 16 * _MB)},
    other_files="link",
    window=24 * 3600,
    media_lag=3,
    chat_rate=Rate(6, 45),
    account_rate=Rate(1 / 80, burst=40),
)


def sms_rate(per_second: float) -> Rate:
    """Twilio queues for hours what a sender can't yet send, so only campaigns need hold back."""
    return Rate(1 / per_second, burst=int(4 * 3600 * per_second), slots=segments)


def render(reply: Reply, limits: Limits, *, whatsapp: bool) -> list[Part]:
    """The messages that say `reply`."""
    markup = WhatsAppMarkup() if whatsapp else SmsMarkup(limits)
    parts = []
    for message in compose(reply, limits, markup):
        body, file = message.body or "", message.file
        if file and message.kind == "link":
            parts.append(Part({"Body": body or file.name, "link": True}, body, file))
            continue
        if file and message.kind != "image":  # Twilio drops the text that comes with any other.
            parts.append(Part({}, "", file))
            file = None
        if body or file:
            parts.append(Part({"Body": body}, body, file))
    return parts


def form(part: Part) -> dict[str, str]:
    """The fields that send a part, now that its file has an address."""
    fields = dict(part.payload)
    if fields.pop("link", False):
        fields["Body"] = f"{fields['Body']}\n{part.url}"
    elif part.file:
        fields["MediaUrl"] = part.url
    return {name: value for name, value in fields.items() if value}
