"""The Web API through slack-sdk, and what its refusals mean for a delivery."""

import io
from typing import Any

import aiohttp
from yarl import URL

from channels_core.channel import api_call, download, hush, passing_fault, redact
from channels_core.errors import AccountError, Blocked, ConfigError, DeliveryError, Undeliverable
from channels_core.messages import File

ORIGIN = "https://slack.com"

_OPERATOR = (
    *("invalid_auth", "not_authed", "token_", "account_inactive", "missing_scope", "no_permission"),
    *("not_allowed_token_type", "messages_tab_disabled", "message_limit_exceeded", "ekm_", "team_"),
)
_GONE = (
    *("channel_not_found", "not_in_channel", "is_archived", "restricted_action"),
    *("user_not_found", "user_disabled", "cannot_dm_bot"),
)
_PASSING = ("rate", "service_unavailable", "request_timeout", "org_login_required")
_HALF_DONE = ("internal_error", "fatal_error")
_LAYOUT = ("invalid_blocks", "invalid_attachments", "msg_blocks_too_long", "only_one_table")


class BadBlocks(Undeliverable):
    """Slack refuses the layout, so plain text may pass."""


class Api:
    """One workspace's Web API. Every call is one attempt."""

    def __init__(self, session: aiohttp.ClientSession, origin: str, token: str) -> None:
        try:
            from slack_sdk.web.async_client import AsyncWebClient
        except ImportError:
            raise ConfigError("Slack needs `pip install 'agent-channels[slack]'`.") from None
        self._client = AsyncWebClient(token, f"{origin}/api/", session=session, retry_handlers=[])
        self._client.proxy = None  # The session has the proxy, and unlike the SDK heeds NO_PROXY.
        hush(self._client.logger.name)  # At DEBUG it prints every message.
        self._session, self._origin, self._token = session, URL(origin), token

    async def call(self, method: str, **params: Any) -> Any:
        """A method's answer, which has `headers` and reads like a dict. `token` replaces ours."""
        from slack_sdk.errors import SlackApiError

        token = params.pop("token", self._token)
        given = {name: value for name, value in params.items() if value is not None}
        # Only the methods that write are sure to read JSON, and every one reads a form.
        nested = any(isinstance(value, list | bool) for value in given.values())
        body: dict[str, Any] = {"json" if nested else "data": given}
        headers = {"Authorization": f"Bearer {token}"}
        with api_call("Slack"):
            try:
                return await self._client.api_call(method, headers=headers, **body)
            except SlackApiError as error:
                raise self._explain(error.response) from None

    async def upload(self, file: File) -> str:
        """Hand a file's bytes over, and return its id. Nobody sees it until it is completed."""
        size = len(file.data)
        place = await self.call("files.getUploadURLExternal", filename=file.name, length=size)
        with api_call("Slack"):
            if not self._is_slacks(url := URL(place["upload_url"])):
                raise Undeliverable(f"The upload would go to {url.host}, which is not Slack's.")
            data = io.BytesIO(file.data)  # As a stream, a large file doesn't hold up the loop.
            async with self._session.post(url, data=data, allow_redirects=False) as answer:
                if answer.status != 200:
                    raise passing_fault(f"Slack answered an upload with {answer.status}.", 500)
            return str(place["file_id"])

    async def fetch(self, ref: str, limit: int) -> bytes:
        """Download a file by its private address, or by its id."""
        with api_call("Slack"):
            if "://" not in ref:
                ref = (await self.call("files.info", file=ref))["file"].get("url_private", "")
            url = URL(ref)
        if url.host == "files.slack.com" and not self._is_slacks(url):
            url = self._origin.join(url.relative())  # Another `api_url` stands for all of Slack.
        headers = {"Authorization": f"Bearer {self._token}"}
        return await download(
            self._session, str(url), limit, trusted=self._is_slacks, headers=headers
        )

    def _is_slacks(self, url: URL) -> bool:
        files = (url.scheme, url.host) == ("https", f"files.{self._origin.host}")
        return files or (url.absolute and url.origin() == self._origin)

    def _explain(self, answer: Any) -> DeliveryError:
        status = getattr(answer, "status_code", 502)  # An answer that isn't JSON has none.
        data = answer.data if isinstance(getattr(answer, "data", None), dict) else {}
        code = redact(data.get("error") or status, self._token)
        reason = f"Slack answered {code}."
        if code == "invalid_manifest":  # Other errors' details may quote a message.
            reason += "".join(f" {e['pointer']}: {e['message']}." for e in data.get("errors", ()))
        if code.startswith(_OPERATOR):
            return AccountError(f"{reason} Run `agent-channels doctor`.")
        if status != 200 or not data or code.startswith(_PASSING + _HALF_DONE):
            wait = answer.headers.get("retry-after", "")
            status = 502 if code in _HALF_DONE else status
            return passing_fault(reason, status, after=int(wait) if wait.isdecimal() else None)
        if code.startswith(_GONE):
            return Blocked(reason)
        return (BadBlocks if code.startswith(_LAYOUT) else Undeliverable)(reason)
