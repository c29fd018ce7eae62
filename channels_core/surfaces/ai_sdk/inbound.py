"""What is new in a request of `useChat`. The rest of what it says of the past is not believed."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from channels_core.api.pages import Page
from channels_core.api.runs import Run
from channels_core.catalog import Capabilities
from channels_core.errors import BadRequest, NotFound
from channels_core.messages import Attachment
from channels_core.store.inbox import BURST_MESSAGES
from channels_core.surfaces.ai_sdk.old_files import LEFT_OUT, NEWEST
from channels_core.surfaces.files import from_base64
from channels_core.surfaces.routing import Caller


class _Model(BaseModel):
    model_config = ConfigDict(strict=True, alias_generator=to_camel)


class _Approval(_Model):
    id: str
    approved: bool | None = None


class Part(_Model):
    """A part of a message."""

    type: str
    text: str = ""
    url: str = ""
    media_type: str = ""
    filename: str | None = None
    tool_call_id: str = ""
    state: str = ""
    approval: _Approval | None = None

    @property
    def is_card(self) -> bool:
        """Whether it asks for an approval, and has not been told the outcome."""
        return self.state.startswith("approval-")

    @property
    def proposal(self) -> str:
        """The id of a card's proposal. Each showing adds to it, as a press goes to the first."""
        return self.approval.id.partition("-")[0] if self.approval else ""

    @property
    def verdict(self) -> bool | None:
        """The press that a card holds, until it is told the outcome."""
        pressed = self.state == "approval-responded" and self.approval
        return pressed.approved if pressed else None


class _Message(_Model):
    id: str
    role: str
    parts: list[Part]
    metadata: Any = None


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

    def cards(self, proposals: Collection[str]) -> list[Part]:
        """The page's cards of these proposals that it takes for undecided.

        A response can't change an earlier message, so it ends a card there with a later part.
        """
        parts = [p for each in self.messages if each.role == "assistant" for p in each.parts]
        latest = {each.tool_call_id: each for each in parts}
        own = self.continued.parts if self.continued else []
        cards = [each for each in parts if each.is_card and each.proposal in proposals]
        return [each for each in cards if latest[each.tool_call_id].is_card or each in own]


async def start(given: ChatRequest, caller: Caller, page: Page, cards: list[Part]) -> list[Run]:
    """Queue the presses, then each new message. The same request again finds the same runs."""
    decisions = {each.proposal: each.verdict for each in cards if each.verdict is not None}
    if given.continued and not decisions:
        if any(each.verdict is not None for each in given.continued.parts):
            raise BadRequest("This chat has no such approval.")
        raise BadRequest("A request needs a user's message, or the answer to an approval.")
    answered = max((n for n, e in enumerate(given.messages) if e.role == "assistant"), default=-1)
    if not given.continued and given.messages[-1].role != "user":
        raise BadRequest("The last message is not the user's.")
    if len(given.messages) - answered > BURST_MESSAGES + 2:
        raise BadRequest(f"A request takes at most {BURST_MESSAGES} new messages.")
    above = given.messages[answered].parts if answered >= 0 else ()
    queue = partial(
        caller.runs.start,
        actor=caller.actor,
        thread=given.id,
        capabilities=given.capabilities,
        seen=tuple(each.proposal for each in above if each.approval),
    )

    async def hear(message: _Message, *, again: bool) -> list[Run]:
        """A message keeps its id when it is edited, perhaps back to what it was."""
        name = _digest(given.id, message.id)
        key = name + _digest(message.parts)
        versions = [each for each in page.keys if each[0].startswith(name)]
        was, run = versions[-1] if versions else ("", "")
        if was == key or (not again and await caller.runs.started(key, actor=caller.actor)):
            if not again:
                return []
            with suppress(NotFound):
                return [await regenerated(run) or await caller.runs.find(run, actor=caller.actor)]
        text = "\n".join(part.text for part in message.parts if part.type == "text")
        files = [_attachment(part) for part in message.parts if part.type == "file"]
        return [await queue(text, attachments=files, key=key + run, client_key=key)]

    async def regenerated(run: str) -> Run | None:
        """It is also how a client tries again, so the message may be under way."""
        wanted = given.trigger == "regenerate-message" and page.regenerable and not decisions
        if wanted and (said := page.exchanges[-1].entries[0]).run == run:
            return await queue(regenerate=True, client_key=said.key)
        return None

    runs = [await queue(decisions=decisions, key=_digest(given.id, decisions))] if decisions else []
    if not given.continued:
        *earlier, last = [each for each in given.messages[answered + 1 :] if each.role == "user"]
        for each in earlier:  # The page shows these as sent, though their requests may have failed.
            with suppress(BadRequest, NotFound):  # One that is refused must not block the chat.
                runs += await hear(each, again=False)
        runs += await hear(last, again=True)
    return runs


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(("ai-sdk", *values)).encode()).hexdigest()[:32]


def _attachment(part: Part) -> Attachment:
    head, _, data = part.url.partition(",")
    if not (head.startswith("data:") and head.endswith(";base64")):
        raise BadRequest("Send a file as a base64 `data:` URL. Other URLs are not fetched.")
    if data.startswith(LEFT_OUT):
        raise BadRequest(f"The files of one message may take {NEWEST * 3 // 4 // 10**6} MB in all.")
    return from_base64(data, part.media_type, part.filename or "")
