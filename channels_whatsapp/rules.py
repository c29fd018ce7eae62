"""What the Cloud API refuses, for the simulator. It shares no logic with the channel."""

from collections.abc import Mapping
from typing import Any

from channels_core.messages import File, Option
from channels_core.testing.graph import refusal
from channels_core.text import utf16_length

_MB = 1024 * 1024
_SIZES = {
    **dict.fromkeys(("image/jpeg", "image/png"), 5 * _MB),
    **dict.fromkeys(("audio/aac", "audio/amr", "audio/mp4", "audio/mpeg", "audio/ogg"), 16 * _MB),
    **dict.fromkeys(("video/3gpp", "video/mp4"), 16 * _MB),
    **dict.fromkeys(("text/plain", "application/pdf", "application/msword"), 100 * _MB),
    **dict.fromkeys(("application/vnd.ms-", "application/vnd.openxmlformats"), 100 * _MB),
}
_FIELDS = ("calls", "flows", "history", "messages", "smb_message_echoes", "user_preferences")


def require(condition: object, otherwise: str, code: int = 131009) -> None:
    """Refuse the request unless `condition` holds."""
    if not condition:
        raise refusal(code, otherwise)


def sized(text: str, most: int, name: str, *, least: int = 1) -> str:
    """`text`, which is refused unless its length is within these bounds."""
    fits = least <= len(text.strip()) and utf16_length(text) <= most
    require(fits, f"The length of {name} must be from {least} to {most}.")
    return text


def field(name: str) -> str:
    """A webhook field that an app may subscribe to."""
    known = name in _FIELDS or name.startswith(("account_", "message_template_", "phone_number_"))
    require(known, f"{name} is not a field that can be subscribed to.", 100)
    return name


def check_upload(file: File) -> None:
    """Refuse a file of a type that Meta doesn't take, or one too large for its type."""
    most = next((size for kind, size in _SIZES.items() if file.media_type.startswith(kind)), 0)
    require(most, f"A file of type {file.media_type} is not supported.", 100)
    require(len(file.data) <= most, "The file is too large.", 131053)


def read_interactive(content: Mapping[str, Any]) -> tuple[tuple[Option, ...], Option | None]:
    """The options and the link button."""
    action = content["action"]
    if content["type"] == "cta_url":
        url, label = action["parameters"]["url"], action["parameters"]["display_text"]
        require(url.startswith(("http://", "https://")), "The URL is not valid.")
        return (), Option(sized(label, 20, "display_text"), url)
    if content["type"] == "button":
        rows, (most, title, id) = [each["reply"] for each in action["buttons"]], (3, 20, 256)
        require(len({row["title"] for row in rows}) == len(rows), "Duplicate button title.")
    else:
        require(content["type"] == "list", "Unknown interactive type.")
        sized(action["button"], 20, "the list's button")
        rows = [row for section in action["sections"] for row in section["rows"]]
        most, title, id = 10, 24, 200
    require(1 <= len(rows) <= most, f"There must be from 1 to {most} choices.")
    require(len({row["id"] for row in rows}) == len(rows), "Duplicate id.")
    options = (
        Option(
            sized(row["title"], title, "a title"),
            sized(row["id"], id, "an id"),
            sized(row.get("description", ""), 72, "a description", least=0),
        )
        for row in rows
    )
    return tuple(options), None
