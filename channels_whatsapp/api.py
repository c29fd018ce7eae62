"""The Graph API, as WhatsApp uses it."""

from yarl import URL

from channels_core.channel import download
from channels_core.channel.graph import Graph, at_meta
from channels_core.errors import DeliveryError
from channels_whatsapp import errors, inbound


class Api(Graph):
    """Calls the Cloud API with one token."""

    product, topic, fields = "WhatsApp", "whatsapp_business_account", inbound.FIELDS

    async def fetch(self, url: str, limit: int) -> bytes:
        """Download a file of at most `limit` bytes. Only Meta's hosts get the token."""
        return await download(
            self._session, url, limit, trusted=self._trusted, headers=self._bearer
        )

    def classify(self, code: int, subcode: int | None, status: int, reason: str) -> DeliveryError:
        """WhatsApp's own codes, then the Graph API's."""
        own = errors.classify(code, status, reason)
        return own or super().classify(code, subcode, status, reason)

    def _trusted(self, url: URL) -> bool:
        return at_meta(url) or url.origin() == URL(self._origin).origin()
