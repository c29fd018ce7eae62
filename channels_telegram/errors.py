"""What the Bot API's refusals mean for a delivery."""

import re
from collections.abc import Mapping
from typing import Any

from telegram.error import TelegramError

from channels_core.channel import passing_fault
from channels_core.errors import AccountError, Blocked, DeliveryError, Undeliverable

_QUOTED = re.compile(r"""(?<=\s)(['"]).*\1""", re.DOTALL)
_GONE = re.compile(r"chat not found|user not found|peer_id_invalid|chat was deactivated", re.I)
_MARKUP = re.compile(r"entit|rich|wrong http url|url_invalid|unsupported url|utf-16|too long", re.I)
_PICTURE = re.compile(r"photo_|image_process|too big for a photo", re.I)


class Refused(TelegramError):
    """An answer with `ok: false`. It is a TelegramError so that PTB lets it through."""

    def __init__(self, status: int, description: str, parameters: Mapping[str, Any]) -> None:
        # What Telegram quotes is the message's own text.
        super().__init__(f"Telegram answered {status}: {_QUOTED.sub('…', description)}")
        self.status = status
        self.retry_after: float | None = parameters.get("retry_after")
        self.moved_to: int | None = parameters.get("migrate_to_chat_id")

    @property
    def of_markup(self) -> bool:
        """Whether the formatting was the cause, so that plain text may pass."""
        return self.status == 400 and bool(_MARKUP.search(self.message))

    @property
    def of_picture(self) -> bool:
        """Whether the file won't do as a photo, so that it may pass as a document."""
        return self.status == 400 and bool(_PICTURE.search(self.message))

    def error(self) -> DeliveryError:
        """What the refusal means for a delivery."""
        reason = self.message
        if self.status in (401, 404):
            return AccountError(f"{reason}. Check TELEGRAM_BOT_TOKEN and TELEGRAM_API_URL.")
        if self.status == 409:
            return AccountError(f"{reason}. To poll, remove the webhook and stop other pollers.")
        if self.status == 403 or _GONE.search(reason):
            return Blocked(reason)
        if self.status in (400, 413):
            return Undeliverable(reason)
        return passing_fault(reason, self.status, after=self.retry_after)
