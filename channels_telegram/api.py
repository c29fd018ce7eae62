"""The Bot API client: python-telegram-bot's Bot, over aiohttp."""

import io
import re
from collections.abc import Callable, Mapping
from typing import Any

import aiohttp
from pydantic_core import from_json, to_json
from telegram import Bot, InputFile
from telegram.request import BaseRequest, RequestData
from yarl import URL

from channels_core.channel import api_call, download, hush, read_json, redact
from channels_core.errors import BadPayload, ChannelsError
from channels_core.messages import File
from channels_telegram.errors import Refused

_JSON = {"Content-Type": "application/json"}


class Api:
    """Calls by name with plain data. Building PTB's objects would cost more than the request."""

    def __init__(self, session: aiohttp.ClientSession, origin: str, token: str) -> None:
        hush("telegram.Bot")  # At DEBUG it prints the token and every message.
        transport = _Transport(session, token)
        with api_call("Telegram"):
            self._bot = Bot(token, f"{origin}/bot", f"{origin}/file/bot", transport, transport)
        self._session = session

    async def call(
        self,
        method: str,
        params: Mapping[str, Any],
        *,
        explain: Callable[[Refused], ChannelsError] = Refused.error,
    ) -> Any:
        """The method's result. A refusal is raised as whatever `explain` makes of it."""
        with api_call("Telegram"):
            try:
                # PTB warns when the name is also that of one of its typed methods. With an
                # underscore it isn't, and PTB drops that as it turns the name into camel case.
                return await self._bot.do_api_request(f"{method}_", dict(params))
            except Refused as refused:
                raise explain(refused) from None

    async def fetch(self, path: str, limit: int) -> bytes:
        """Download the file at a `file_path`, if it has at most `limit` bytes."""
        url = f"{self._bot.base_file_url}/{path}"
        home = URL(url).origin()
        return await download(self._session, url, limit, trusted=lambda to: to.origin() == home)


def upload(file: File) -> InputFile:
    """A file as the parameter of a call."""
    result = InputFile(file.data, re.sub(r"[\x00-\x1f\x7f]", " ", file.name))
    result.mimetype = file.media_type
    return result


class _Transport(BaseRequest):
    """PTB's own httpx pool costs ten times as much, and has a cap."""

    read_timeout = None

    def __init__(self, session: aiohttp.ClientSession, token: str) -> None:
        self._session, self._token = session, token

    async def initialize(self) -> None:
        """The session's owner opens it."""

    async def shutdown(self) -> None:
        """The session's owner closes it."""

    @staticmethod
    def parse_json_payload(payload: bytes) -> dict[str, Any]:
        """Read an answer as a webhook is read, since polled updates come this way."""
        try:
            return read_json(payload)
        except BadPayload:
            raise ValueError("The answer is not JSON.") from None

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        """Post one call, and raise Refused unless it succeeds."""
        assert request_data is not None  # Only PTB's downloads have none, and we don't use them.
        multipart = request_data.contains_files
        body, headers = (_form(request_data), None) if multipart else (_json(request_data), _JSON)
        async with self._session.post(
            url, data=body, headers=headers, allow_redirects=False
        ) as response:
            answer = await response.read()
        if response.status == 200:
            return 200, answer
        # PTB's own errors lose the status, log the body, and warn about `retry_after`.
        try:
            error = dict(from_json(answer))
        except (ValueError, TypeError):
            error = {}
        description = redact(error.get("description", response.reason), self._token)
        raise Refused(response.status, description, error.get("parameters") or {})


def _json(data: RequestData) -> bytes:
    try:
        return to_json(data.parameters)
    except ValueError:
        raise Refused(400, "The message is not valid Unicode", {}) from None


def _form(data: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(data.json_parameters, quote_fields=False)
    for field, (name, content, media_type) in data.multipart_data.items():
        # As a stream, a large file is written in pieces and doesn't hold up the loop.
        stream = io.BytesIO(content) if isinstance(content, bytes) else content
        form.add_field(field, stream, filename=name, content_type=media_type)
    return form
