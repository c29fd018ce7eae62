"""The Messenger channel."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from channels_core.channel import SET_WEBHOOK, Choice, Finding, Limits, Rate, Setting
from channels_core.channel.graph import ORIGIN, expiry, failed_check
from channels_core.errors import ConfigError, DeliveryError
from channels_core.messages import Part
from channels_meta.api import Api
from channels_meta.channel import MetaChannel, settings
from channels_meta.outbound import DAY, QUICK_REPLIES

_MB = 1_000_000
_TENANTS_ROUTE = re.compile(r"/webhooks/[^/]+/[^/]+$")
_NEW_TOKEN = "Set MESSENGER_ACCESS_TOKEN to a Page access token that never expires."


class _Api(Api):
    product, topic, names = "Messenger", "page", "name"
    fields = (
        "messages",
        "message_deliveries",
        "message_echoes",
        "message_edits",
        "message_reactions",
        "messaging_postbacks",
        "standby",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class Messenger(MetaChannel):
    """A Facebook Page's chats.

    The token, the secrets and `api_url` default to MESSENGER_ and their name in capitals, read at
    start-up. `account` is the Page's id, from MESSENGER_PAGE_ID; only a tenant's channel needs it.
    """

    SETTINGS: ClassVar[Mapping[str, Setting]] = settings("MESSENGER", "PAGE_ID", ORIGIN)
    _API = _Api
    platform = "messenger"
    limits = Limits(
        text=1999,  # Meta's reference says "less than 2000".
        caption=0,
        buttons=Choice(count=3, label=20, value=1000, body=640),
        link=Choice(count=1, label=20, value=2000, body=640),
        shortcuts=QUICK_REPLIES,
        media={
            **dict.fromkeys(("image/gif", "image/jpeg", "image/png"), 8 * _MB),
            **dict.fromkeys(("audio/aac", "audio/mp4", "audio/mpeg", "video/mp4"), 25 * _MB),
        },
        typing_seconds=20,
        window=DAY,
        staff_window=7 * DAY,
        account_rate=Rate(1 / 40, burst=40),
    )

    name: str = "messenger"

    async def register_webhook(self, url: str) -> None:
        """Have Meta deliver to `url`. The app must be up: Meta shakes hands during this call."""
        if _TENANTS_ROUTE.search(url) and not self.app_secret:
            raise ConfigError(
                "Your Meta app has one address for all its Pages, so it can't be a tenant's. "
                "Give the bot a Messenger() of its own, whose route then serves them all."
            )
        api = self._live
        await api.point_webhook((await api.describe_token())["app_id"], url)
        await api.subscribe()

    async def diagnose(self) -> list[Finding]:
        """Check the token, the app's webhook and the Page's subscription."""
        api, findings, fix = self._live, list[Finding](), _NEW_TOKEN
        try:
            token = await api.describe_token()
            if token["type"] != "PAGE":
                return [Finding("The token is not a Page's.", fix)]
            page = await api.call("GET", "me", params={"fields": "id,name"})
            findings += expiry(token, fix), self._whose(page["id"], page["name"])

            fix = "Set MESSENGER_APP_SECRET from the app's basic settings."
            findings.append(await api.check_webhook(token["app_id"]))

            fix = "Give the token the permission pages_manage_metadata."
            if token["app_id"] in await api.subscribed_apps():
                findings.append(Finding("The app is subscribed to the Page."))
            else:
                findings.append(Finding("The app isn't subscribed to the Page.", SET_WEBHOOK))
        except DeliveryError as error:
            findings.append(failed_check(error, fix))
        return findings

    def _with_file(self, body: dict[str, Any], part: Part) -> dict[str, Any]:
        assert part.file
        form = {k: v if isinstance(v, str) else json.dumps(v) for k, v in body.items()}
        upload = (part.file.name, io.BytesIO(part.file.data), part.file.media_type)
        return {"data": form, "files": {"filedata": upload}}
