"""The Graph API, as Messenger and Instagram use it."""

from typing import Any, ClassVar

from yarl import URL

from channels_core.channel import api_call, download
from channels_core.channel.graph import Graph, at_meta
from channels_core.errors import AccountError, Blocked, DeliveryError, RetryLater, WindowClosed

# Meta's table has some of these as codes, and they also come as subcodes of "no permission".
_WINDOW_CLOSED = {2018065, 2018278, 2534022}
_UNREACHABLE = {551, 1545041, 2018001, 2018108, 2534014}
_ANOTHER_APP_HAS_THE_CHAT = {2018300, 2018321, 2534037}
_BARRED = 2534029
_PASSING = {1200, 80001, 80002, 80006}
"""A temporary failure, and the rate limits of a Page, of Instagram and of Messenger."""


class Api(Graph):
    """Calls the Send API for the one account that the token belongs to."""

    names: ClassVar[str]
    """The fields of a person's profile that say what to call them."""

    async def send(self, **request: Any) -> Any:
        """Post a message, or a sign of activity. `request` is httpx's."""
        return await self.call("POST", "me", "/messages", **request)

    async def subscribe(self) -> None:
        """Have the account's events go to the app."""
        form = {"subscribed_fields": ",".join(self.fields)}
        await self.call("POST", "me", "/subscribed_apps", data=form)

    async def subscribed_apps(self) -> list[str]:
        """The ids of the apps that get every event that is read."""
        apps = (await self.call("GET", "me", "/subscribed_apps"))["data"]
        return [each["id"] for each in apps if {*self.fields} <= {*each["subscribed_fields"]}]

    async def fetch(self, address: str, limit: int) -> bytes:
        """Download a file of at most `limit` bytes. Its address is all the credential it needs."""
        origin = URL(self._origin)
        with api_call(self.product):
            url = URL(address)
        if at_meta(origin):
            return await download(self._session, address, limit, trusted=at_meta)
        # What stands in for Meta's API stands in for its file hosts too.
        there = str(origin.join(url.relative())) if at_meta(url) else address
        return await download(
            self._session, there, limit, trusted=lambda u: u.absolute and u.origin() == origin
        )

    def classify(self, code: int, subcode: int | None, status: int, reason: str) -> DeliveryError:
        """The Send API's own codes, then the Graph API's."""
        codes = {code, subcode}
        if codes & _WINDOW_CLOSED:
            return WindowClosed(reason)
        if codes & (_UNREACHABLE | _ANOTHER_APP_HAS_THE_CHAT):
            return Blocked(reason)
        if _BARRED in codes:
            return AccountError(reason)
        if code in _PASSING:
            return RetryLater(reason)
        return super().classify(code, subcode, status, reason)
