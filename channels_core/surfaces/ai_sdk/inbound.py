"""What is new in a request of `useChat`. The rest of what it says of the past is not believed."""

import hashlib
from base64 import b64decode
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from channels_core.api.runs import Run
from channels_core.catalog import Capabilities
from channels_core.errors import BadRequest, NotFound
from channels_core.messages import Attachment
from channels_core.store.inbox import BURST_MESSAGES
from channels_core.surfaces.files import attachment
from channels_core.surfaces.routing import Caller


class _Model(BaseModel):
    model_config = ConfigDict(strict=True, alias_generator=to_camel)


class _Approval(_Model):
    id: str
    approved: bool | None = None


class _Part(_Model):
    type: str
    text: str = ""
    url: str = ""
    media_type: str = ""
    filename: str | None = None
    state: str = ""
    approval: _Approval | None = None


class _Message(_Model):
    id: str
    role: str
    parts: list[_Part]

    @property
    def decisions(self) -> dict[str, bool]:
        answered = [each.approval for each in self.parts if each.state == "approval-responded"]
        answered = answered if self.role == "assistant" else []
        return {each.id: each.approved for each in answered if each and each.approved is not None}


class ChatRequest(_Model):
    """What the AI SDK's default transport posts."""

    id: str
    messages: list[_Message] = Field(min_length=1)
    trigger: Literal["submit-message", "regenerate-message"] = "submit-message"
    message_id: str | None = None
    ui_capabilities: Any = None

    @property
    def capabilities(self) -> Capabilities | None:
        """None if the page doesn't say what it draws."""
        return None if self.ui_capabilities is None else Capabilities.parse(self.ui_capabilities)

    @property
    def continued(self) -> _Message | None:
        """The assistant's message to which the client will add the answer."""
        named = next((each for each in self.messages if each.id == self.message_id), None)
        message = named or self.messages[-1]
        return message if message.role == "assistant" and self.trigger == "submit-message" else None


async def start(given: ChatRequest, caller: Caller) -> list[Run]:
    """Queue each message that is new. The same request again finds the same run."""
    if given.continued:
        return [await _start(given, given.continued, caller)]
    if (last := given.messages[-1]).role != "user":
        raise BadRequest("The last message is not the user's.")
    if given.trigger == "regenerate-message" and (run := await _regenerate(given, last, caller)):
        return [run]
    answered = max((n for n, e in enumerate(given.messages) if e.role == "assistant"), default=0)
    if len(earlier := given.messages[answered:-1]) > BURST_MESSAGES:
        raise BadRequest(f"A request takes at most {BURST_MESSAGES} new messages.")
    runs = []
    for each in earlier:  # The page shows these as sent, though their own requests may have failed.
        with suppress(BadRequest, NotFound):  # One that is refused must not block the chat.
            if not await caller.runs.started(_key(given, each), actor=caller.actor):
                runs.append(await _start(given, each, caller))
    return [*runs, await _start(given, last, caller)]


async def _start(given: ChatRequest, message: _Message, caller: Caller) -> Run:
    said = message.parts if message.role == "user" else []
    if not (said or message.decisions):
        raise BadRequest("A request needs a user's message, or the answer to an approval.")
    if not said:
        thread = await caller.runs.thread(given.id, actor=caller.actor)
        if message.decisions.keys() - {each.id for each in thread.proposals}:
            raise BadRequest("This chat has no such approval.")
    return await caller.runs.start(
        "\n".join(part.text for part in said if part.type == "text"),
        actor=caller.actor,
        thread=given.id,
        capabilities=given.capabilities,
        attachments=[_attachment(part) for part in said if part.type == "file"],
        decisions=message.decisions,
        key=_key(given, message),
        client_key=_key(given, message),
    )


async def _regenerate(given: ChatRequest, message: _Message, caller: Caller) -> Run | None:
    """It is also how a client tries again, so the message may be under way, or not have come."""
    runs, actor, key = caller.runs, caller.actor, _key(given, message)
    with suppress(NotFound):
        page = await runs.page(given.id, 1, actor=actor)
        if under_way := next((each for each in page.pending if each.key == key), None):
            return await runs.find(under_way.run, actor=actor)
        if page.regenerable and page.exchanges[-1].entries[0].key == key:
            drawn = given.capabilities
            return await runs.start(
                actor=actor, thread=given.id, capabilities=drawn, regenerate=True, client_key=key
            )
    return None


def _key(given: ChatRequest, message: _Message) -> str:
    """A message keeps its id when it is edited."""
    content = message.parts if message.role == "user" else message.decisions
    return hashlib.sha256(ascii(("ai-sdk", given.id, message.id, content)).encode()).hexdigest()


def _attachment(part: _Part) -> Attachment:
    head, _, data = part.url.partition(",")
    if not (head.startswith("data:") and head.endswith(";base64")):
        raise BadRequest("Send a file as a base64 `data:` URL. Other URLs are not fetched.")
    try:
        content = b64decode(data, validate=True)
    except ValueError:
        raise BadRequest("A file's `data:` URL is not valid base64.") from None
    return attachment(content, part.media_type, part.filename or "")
