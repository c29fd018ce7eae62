"""What a channel must do, and what it may."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol, runtime_checkable

from channels_core.catalog.forms import ReplyForm
from channels_core.catalog.sheet import Sheet
from channels_core.catalog.template import Template
from channels_core.channel.limits import Limits
from channels_core.channel.reading import read_form, read_json
from channels_core.messages import Attachment, Chat, Inbound, Message, Part
from channels_core.text import Document
from channels_core.texts import Texts


@dataclass(frozen=True, slots=True)
class Webhook:
    """A request as it came: nothing in it is trusted yet. Header names are in lower case."""

    headers: Mapping[str, str]
    body: bytes
    url: str = ""
    """As the app saw it. Behind a proxy, the scheme and host may not be those that were called."""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    """When it arrived, by the bot's clock: for a platform that doesn't date its messages."""

    @property
    def is_form(self) -> bool:
        """Whether the body says that it is a form, and not JSON."""
        kind = self.headers.get("content-type", "")
        return kind.lower().startswith("application/x-www-form-urlencoded")

    def fields(self) -> list[tuple[str, str]]:
        """The names and values of a form, in order and exactly as sent. Raises BadPayload."""
        return read_form(self.body)

    def data(self) -> dict[str, Any]:
        """The JSON object, or the form's fields by name, fit to be stored. Raises BadPayload."""
        if not self.is_form:
            return read_json(self.body)
        return {name: value.replace("\0", "\ufffd") for name, value in self.fields()}


class Answered(list[Inbound]):
    """What `receive` returns where the platform expects a body in the response.

    That is sent only once the events are stored.
    """

    def __init__(
        self, events: Iterable[Inbound] = (), *, body: str, media_type: str = "text/plain"
    ) -> None:
        super().__init__(events)
        self.body, self.media_type = body, media_type


@dataclass(frozen=True, slots=True)
class Reply:
    """What to say, in order, and the words for anything that the layout must add."""

    forms: Sequence[ReplyForm]
    texts: Texts


@dataclass(frozen=True, slots=True)
class Accepted:
    """The platform took a part."""

    id: str
    alias: str | None = None
    """The platform's own id for the recipient, where its answer has one."""


@dataclass(frozen=True, slots=True)
class Finding:
    """One result of checking an account. With no `fix`, all is well."""

    summary: str
    fix: str = ""


SET_WEBHOOK = "Run `agent-channels webhook set` with the app's public URL."
"""The `fix` for a webhook that is missing or wrong."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Listed:
    """A template as the platform has it. Only one whose `status` is "approved" can be sent."""

    name: str
    language: str
    status: str
    category: str
    header: str
    """Its text, or its kind of media."""
    text: str
    buttons: Sequence[str]


class Channel(Protocol):
    """Translates between one platform and plain data. The protocols below add what is optional."""

    name: str
    """Unique in a bot. The route is /webhooks/{name}."""
    platform: str
    """The app on the person's phone, such as "whatsapp". Renderers may be registered for it."""
    limits: Limits

    def connect(self) -> AbstractAsyncContextManager[object]:
        """Read the settings, raising ConfigError for a missing one, and hold the API client."""

    def chat(self, id: str) -> Chat:
        """The chat with this id or phone number, on the default account."""

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        """Verify and parse. Raises a WebhookError; logs and skips items that it can't use."""

    def render(self, reply: Reply) -> list[Part]:
        """Pure: the platform messages that say `reply`."""

    async def send(self, to: Chat, part: Part) -> Accepted:
        """One attempt. Raises a DeliveryError."""


@runtime_checkable
class Identifies(Protocol):
    """A channel that can say which account it is, so that bots on one database keep apart."""

    def account_id(self) -> str:
        """The default account's id, which is no secret and the same in every process."""

    def realm(self) -> str:
        """Where that id means one account: the platform, or a self-hosted server's address."""


@runtime_checkable
class Storable(Protocol):
    """A channel that a tenant can have."""

    def arguments(self) -> dict[str, Any]:
        """All that makes this channel, credentials too, as JSON data."""

    @classmethod
    def restore(cls, arguments: Mapping[str, Any]) -> Any:
        """The channel again. It must not take its account from the environment."""


@runtime_checkable
class Handshakes(Protocol):
    """A channel whose platform checks the webhook route before it delivers there."""

    def handshake(self, query: Mapping[str, str]) -> str:
        """Answer the platform's GET on the webhook route, or raise Unverified."""


@runtime_checkable
class Names(Protocol):
    """A channel whose webhooks leave the person's name out, but whose platform tells it."""

    async def name_of(self, chat: Chat) -> str | None:
        """Asked before a turn, until the conversation has a name. Raises a DeliveryError."""


@runtime_checkable
class Types(Protocol):
    """A channel that can show that an answer is being written."""

    async def typing(self, message: Message) -> None:
        """Mark `message` read and show typing, for `limits.typing_seconds`."""


@runtime_checkable
class Taps(Protocol):
    """A channel whose buttons need attention after a press."""

    async def acknowledge(self, message: Message) -> None:
        """Tell the person's app that their tap arrived."""

    async def retire_buttons(self, message: Message) -> None:
        """Remove the buttons from the message that was tapped."""


@runtime_checkable
class Downloads(Protocol):
    """A channel that can fetch the files that people send."""

    async def download(self, chat: Chat, attachment: Attachment, limit: int) -> bytes:
        """Raises TooLarge as soon as there are more than `limit` bytes, or a DeliveryError."""


@runtime_checkable
class Links(Protocol):
    """A channel whose platform fetches files from us. `send` finds the address in `Part.url`."""

    async def public_url(self) -> str:
        """The public address of the channel's webhook route. Raises a DeliveryError."""


@runtime_checkable
class Drafts(Protocol):
    """A channel that can show an answer while it is being written."""

    def draft_interval(self, chat: Chat) -> float | None:
        """Seconds between drafts, or None if this chat gets none."""

    async def draft(self, message: Message, document: Document) -> None:
        """Show the unfinished answer to `message`."""


@runtime_checkable
class Streams(Protocol):
    """A channel on which an answer grows in a real message, which its first part `replaces`."""

    def draft_interval(self, chat: Chat) -> float | None:
        """Seconds between edits, or None if this chat gets none."""

    async def stream(self, message: Message, document: Document, id: str | None) -> str | None:
        """Show the unfinished answer in the message `id`, or in a new one. Returns its id."""

    async def find_streamed(self, message: Message) -> str | None:
        """The id of such a message, after a crash or a fault hid whether it was posted."""

    async def discard(self, chat: Chat, id: str) -> None:
        """Delete such a message, when no part is to take its place."""


@runtime_checkable
class Polls(Protocol):
    """A channel that can fetch its updates, and does so if `polling` is set."""

    polling: bool

    def poll(self) -> AsyncIterator[Sequence[Inbound]]:
        """Batches of updates. Asking for the next batch confirms the last to the platform."""


@runtime_checkable
class Reopens(Protocol):
    """A channel that can still write to someone after its window has closed."""

    def template(self) -> Part | None:
        """What to send, if anything is configured, when `limits.window` has passed."""


@runtime_checkable
class Templates(Protocol):
    """A channel whose platform has approved templates. On any other, one goes as its text."""

    def render_template(self, template: Template) -> Part:
        """Pure: the message that sends it, with `Part.template` set."""

    async def templates(self) -> list[Listed]:
        """Ask the platform which ones the account has."""


@runtime_checkable
class Forms(Protocol):
    """A channel whose platform has forms of its own. On any other, one is asked field by field."""

    async def offer_form(self, to: Chat | None, sheet: Sheet, texts: Texts) -> Part | None:
        """The message that opens it, if it is published. Never raises for the platform's faults.

        The values come back as a `Detail` that has the sheet's name under `FORM_KEY`.
        """

    async def publish_form(self, sheet: Sheet) -> str:
        """Make it ready to be offered, and return the platform's name for it."""


@runtime_checkable
class Registers(Protocol):
    """A channel that can set its own webhook, for `webhook set`."""

    async def register_webhook(self, url: str) -> str | None:
        """Have the platform deliver to `url`, the route's whole public address.

        Returns what the operator must still do by hand, if anything.
        """


@runtime_checkable
class SharesWebhook(Protocol):
    """A channel whose app has one webhook for all its accounts, which may be many tenants'."""

    def shares_webhook(self, other: Channel) -> bool:
        """Whether both are accounts of one app."""


@runtime_checkable
class Diverts(Protocol):
    """A channel that shares a webhook, but whose account can also have one of its own."""

    async def divert(self, url: str) -> None:
        """Have this account alone deliver to `url`; or, if that is empty, where the app does."""


@runtime_checkable
class Diagnoses(Protocol):
    """A channel that can check its account, for `doctor`."""

    async def diagnose(self) -> list[Finding]:
        """Ask the platform about the token and the webhook. Changes nothing."""
