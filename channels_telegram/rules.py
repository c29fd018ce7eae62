"""What the Bot API refuses in a send, for the simulator. It shares no logic with the channel."""

import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any

from channels_core.messages import File
from channels_core.testing import Refusal
from channels_telegram.entities import Entity

_MB = 1024 * 1024
_URL = re.compile(
    r"tg://\S+|(https?://)?([^\s/]*@)?[\w-]+(\.[\w-]+)+\.?(:\d{1,5})?([/?#].*)?", re.I
)


def refusal(status: int, description: str, **parameters: float) -> Refusal:
    """An error in the Bot API's shape."""
    body = {"ok": False, "error_code": status, "description": description}
    return Refusal(status, body | {"parameters": parameters} if parameters else body)


def require(condition: object, otherwise: str) -> None:
    """Refuse the request with a 400 unless `condition` holds."""
    if not condition:
        raise refusal(400, f"Bad Request: {otherwise}")


def check_text(text: str, entities: Sequence[Entity], *, caption: bool = False) -> None:
    """Refuse a text or a caption of the wrong length, or with entities that don't fit it."""
    if caption:
        require(len(text) <= 1024, "message caption is too long")
    else:
        require(text.strip(" \n\t\r\u200b\u200c\u200d\u2060\ufeff"), "message text is empty")
        require(len(text) <= 4096, "message is too long")
    units = text.encode("utf-16-le")
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        require(0 <= start < end <= len(units) // 2, "entity ends after the end of the text")
        for edge in (start, end):
            inside = b"\xdc" <= units[2 * edge + 1 : 2 * edge + 2] <= b"\xdf"
            require(not inside, "entity begins or ends in a middle of a UTF-16 symbol")
        if entity["type"] == "text_link":
            url = entity["url"]
            require(_URL.fullmatch(url), f"entity URL '{url}' is invalid: Wrong HTTP URL")
    targets = sum(len(each.get("url", "")) for each in entities)
    require(len(text) + targets <= 9500, "ENTITIES_TOO_LONG")


def check_keyboard(rows: Sequence[Sequence[Mapping[str, str]]]) -> None:
    """Refuse an inline keyboard that is too large, or has a button that isn't valid."""
    require(sum(map(len, rows)) <= 100, "reply markup is too long")
    for row in rows:
        require(len(row) <= 8, "reply markup is too long")
        for button in row:
            if url := button.get("url"):
                require(_URL.fullmatch(url), f"inline keyboard button URL '{url}' is invalid")
            else:
                require(0 < len(button["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID")


def check_file(file: File, *, photo: bool) -> None:
    """Refuse a file that is too large, or a photo that Telegram wouldn't show."""
    if len(file.data) > 50 * _MB:
        raise refusal(413, "Request Entity Too Large")
    if photo:
        require(len(file.data) <= 10 * _MB, "file is too big for a photo")
        if file.data[12:16] == b"IHDR":
            short, long = sorted(struct.unpack(">II", file.data[16:24]))
            require(short + long <= 10_000 and long <= 20 * short, "PHOTO_INVALID_DIMENSIONS")


def check_rich(message: Mapping[str, Any], text: str) -> None:
    """Refuse a rich message that is empty, or past its limits."""
    require(len({"blocks", "html", "markdown"} & set(message)) == 1, "RICH_MESSAGE_INVALID")
    require(text.strip(), "RICH_MESSAGE_EMPTY")
    require(_blocks(message) <= 500, "RICH_MESSAGE_TOO_LONG")


def _blocks(node: Mapping[str, Any]) -> int:
    """List items and table rows count as blocks."""
    require(all(len(row) <= 20 for row in node.get("cells", ())), "RICH_MESSAGE_TABLE_TOO_WIDE")
    inside = [*node.get("blocks", ()), *node.get("items", ())]
    return len(node.get("cells", ())) + sum(1 + _blocks(each) for each in inside)
