"""The Instagram channel."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import aiohttp

from channels_core.channel import SET_WEBHOOK, Finding, Limits, Rate, Setting, url_setting
from channels_core.channel.graph import failed_check
from channels_core.errors import DeliveryError, Undeliverable
from channels_core.messages import Part
from channels_meta.api import Api
from channels_meta.channel import MetaChannel, settings
from channels_meta.outbound import DAY, QUICK_REPLIES

_MB = 1_000_000
_NO_URL = "Instagram fetches files from the bot, whose public address isn't known."
_SET_URL = "Set INSTAGRAM_WEBHOOK_URL, as in https://bot.example.com/webhooks/instagram."


class _Api(Api):
    product, topic, names = "Instagram", "instagram", "name,username"
    fields = ("messages", "message_reactions", "messaging_postbacks", "messaging_seen")


def _optional_url(given: str | None, variable: str) -> str:
    return url_setting(given, variable, path=True) if given or os.environ.get(variable) else ""


@dataclass(kw_only=True, eq=False, repr=False)
class Instagram(MetaChannel):
    """A professional account's direct messages, through the Instagram API with Instagram Login.

    The token, the secrets and the URLs default to INSTAGRAM_ and their name in capitals, read at
    start-up. `webhook_url` is the route's public address, which sending a file needs. `account` is
    the account's id, from INSTAGRAM_ACCOUNT_ID; only a tenant's channel needs it.
    """

    SETTINGS: ClassVar[Mapping[str, Setting]] = {
        **settings("INSTAGRAM", "ACCOUNT_ID", "https://graph.instagram.com"),
        "webhook_url": Setting("INSTAGRAM_WEBHOOK_URL", _optional_url, shared=True),
    }
    _API = _Api
    platform = "instagram"
    # It has buttons too, but on the web neither they nor their text would show.
    limits = Limits(
        text=1000,
        text_bytes=1000,
        caption=0,
        shortcuts=QUICK_REPLIES,
        media={
            **dict.fromkeys(("image/jpeg", "image/png"), 8 * _MB),
            **dict.fromkeys(("audio/aac", "audio/mp4", "audio/wav", "audio/x-wav"), 25 * _MB),
            **dict.fromkeys(("video/mp4", "video/quicktime", "video/webm"), 25 * _MB),
            "application/pdf": 25 * _MB,
        },
        other_files="link",
        typing_seconds=20,
        window=DAY,
        staff_window=7 * DAY,
        account_rate=Rate(1 / 40, burst=40),
    )

    name: str = "instagram"
    webhook_url: str | None = None

    async def public_url(self) -> str:
        """Where Instagram fetches the files that it is to send."""
        if not (url := self._setting("webhook_url")):
            raise Undeliverable(f"{_NO_URL} {_SET_URL}")
        return url

    async def register_webhook(self, url: str) -> str:
        """Subscribe the account. Returns the step that Meta leaves to its dashboard."""
        await self._live.subscribe()
        fields = ", ".join(_Api.fields)
        return f"Enter it as the callback URL in the app's dashboard, and subscribe to {fields}."

    async def diagnose(self) -> list[Finding]:
        """Check the token and the account's subscription. Meta doesn't tell the callback URL."""
        findings = [] if self._setting("webhook_url") else [Finding(_NO_URL, _SET_URL)]
        fix = "Make a new token in the app's dashboard, and put it in INSTAGRAM_ACCESS_TOKEN."
        try:
            me = await self._live.call("GET", "me", params={"fields": "user_id,username"})
            findings.append(self._whose(str(me["user_id"]), f"@{me['username']}"))
            if await self._live.subscribed_apps():
                findings.append(Finding("The account is subscribed."))
            else:
                findings.append(Finding("The account isn't subscribed.", SET_WEBHOOK))
        except DeliveryError as error:
            findings.append(failed_check(error, fix))
        return findings

    def _open(self, session: aiohttp.ClientSession) -> Api:
        self._setting("webhook_url")
        return super()._open(session)

    def _with_file(self, body: dict[str, Any], part: Part) -> dict[str, Any]:
        if attachment := part.payload.get("attachment"):
            message = {"attachment": {**attachment, "payload": {"url": part.url}}}
        else:
            message = {"text": part.payload["text"] + part.url}
        return {"json": {**body, "message": message}}
