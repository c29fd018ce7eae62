"""Plain data: who is talking, where, and what arrived."""

import mimetypes
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

OURS = "ac:"
"""Begins the value of every button that the framework makes."""


@dataclass(frozen=True, slots=True)
class Actor:
    """The person for whom a turn runs.

    `id` is the same in all their conversations, so tools authorize by it. An id that is a number or
    a UUID becomes a string. Raises ValueError for an empty id or an unknown time zone.
    """

    id: str
    name: str | None = None
    language: str | None = None
    phone: str | None = None
    roles: tuple[str, ...] = ()
    tenant: str | None = None
    """The business that they are talking to. None is the bot's own."""
    timezone: str | None = None
    """Such as "America/Sao_Paulo". None is the bot's."""

    def __post_init__(self) -> None:
        if self.id in (None, ""):
            raise ValueError("An actor needs an id.")
        # Apps fill these from their own rows, where an id may be a number or a UUID.
        for key in ("id", "name", "language", "phone", "tenant", "timezone"):
            if not isinstance(value := getattr(self, key), str | None):
                object.__setattr__(self, key, str(value))
        if self.timezone:
            time_zone(self.timezone)
        if self.tenant == "":
            raise ValueError("An actor's tenant is an id, or None for the bot's own.")
        roles: Any = [self.roles] if isinstance(self.roles, str) else self.roles or ()
        object.__setattr__(self, "roles", tuple(r if isinstance(r, str) else str(r) for r in roles))


def time_zone(name: str) -> ZoneInfo:
    """Raises ValueError for a name that the time zone database lacks."""
    try:
        return ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError(f'{name!r} is not a time zone, such as "America/Sao_Paulo".') from None


@dataclass(frozen=True, slots=True)
class Chat:
    """A place on a channel where messages come from and go to."""

    channel: str
    account: str
    """Our side: the bot's id, or the business number's."""
    id: str
    """Their side, by the most lasting id that the platform gave.

    In a direct chat that is the person's own id, which is their `Sender.id` in a group too.
    """
    phone: str | None = None
    """The number, in digits, where the platform gave one. It may also be the `id`."""
    topic: str | None = None
    group: bool = False
    tenant: str | None = None
    """Whose account it is. The runtime fills this in, not the channel."""
    room: str | None = field(default=None, compare=False, kw_only=True)
    """A direct chat's own id, where that isn't the person's. None until they have written."""


@dataclass(frozen=True, slots=True)
class Sender:
    """The author of a message, as the platform knows them."""

    id: str
    name: str | None = None
    username: str | None = None
    language: str | None = None
    phone: str | None = None


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file that the person sent. It has its `data` by the time that an agent sees it."""

    kind: Literal["image", "document", "voice", "audio", "video", "sticker"]
    media_type: str
    ref: str = ""
    """What the channel needs to download it."""
    name: str | None = None
    size: int | None = None
    data: bytes = field(default=b"", repr=False)
    id: str = ""
    """What the bot keeps it under. Empty if it isn't kept."""

    @property
    def label(self) -> "Attachment":
        """The same attachment without its data or the means to download it."""
        return replace(self, data=b"", ref="")

    @property
    def file_name(self) -> str:
        """What it is saved as. One with no name is named for its kind."""
        suffix = mimetypes.guess_extension(self.media_type.partition(";")[0]) or ""
        return self.name or self.kind + suffix

    def as_file(self) -> "File":
        """Return it as a `File`, to send or to save. One with no name is named for its kind."""
        return File(self.data, self.file_name, self.media_type, id=self.id)


@dataclass(frozen=True, slots=True)
class Detail:
    """Structured content of a message: a location, a contact, an order, a form, an advert."""

    kind: str
    fields: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Quote:
    """The earlier message that a message answers. Some platforms give only its id."""

    id: str
    text: str | None = None
    attachments: tuple[Attachment, ...] = ()
    """Its files, where the platform says how to download them."""


@dataclass(frozen=True, slots=True)
class Tap:
    """A press on a button or a list row."""

    value: str
    label: str = ""
    ref: str | None = None
    """What the channel needs to acknowledge the press."""
    message_id: str | None = None
    """The message that holds the button."""


@dataclass(frozen=True, slots=True)
class Message:
    """One thing that a person sent on a channel.

    A message of a kind that the channel can't read has no content at all, and is `empty`.
    """

    key: str
    """The same on every redelivery, and unique within the account."""
    id: str
    chat: Chat
    sender: Sender
    sent_at: datetime
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    details: tuple[Detail, ...] = ()
    quote: Quote | None = None
    tap: Tap | None = None
    album: str | None = None
    overheard: bool = False
    """In a group, with no mention. It counts only if its album, or else its topic, had one."""
    forwarded: bool = False
    edited: bool = False
    reaction: str = ""
    """An emoji that was put on the message in `quote`. No agent is given one."""
    thread: str | None = field(default=None, kw_only=True)
    """Where in the chat its answer belongs. Unlike a topic, it is no conversation of its own."""
    subscribes: bool | None = None
    """False for a STOP on which the platform itself blocks our messages, and tells the person so.
    True for a word on which it would lift such a block."""

    @property
    def empty(self) -> bool:
        """Whether the message has no text, file, detail, tap or reaction."""
        return not (self.text or self.attachments or self.details or self.tap or self.reaction)


Status = Literal["sent", "delivered", "read", "failed"]


@dataclass(frozen=True, slots=True)
class Pricing:
    """How a platform classes a message for its bill."""

    category: str
    billed: bool


@dataclass(frozen=True, slots=True)
class Receipt:
    """The platform's later word on a message that it accepted."""

    id: str
    chat: Chat
    status: Status
    reason: str = ""
    window_closed: bool = False
    opted_out: bool = False
    """Whether it failed because the person has turned marketing messages off."""
    pricing: Pricing | None = None
    unsubscribed: bool = False
    """Whether it failed because the platform blocks all our messages since the person's STOP."""


@dataclass(frozen=True, slots=True)
class Echo:
    """A message that the business sent by hand, from the platform's own app."""

    key: str
    chat: Chat
    text: str
    sent_at: datetime | None = None
    """None is now."""
    id: str | None = None
    """Its `Accepted.id`, on a platform that echoes our own sends too. Core then drops those."""
    file: bool = False
    """Whether it is a file with no text, so that `text` only describes it."""


@dataclass(frozen=True, slots=True)
class Deleted:
    """The person took back the message with this id."""

    id: str
    chat: Chat
    key: str = ""
    """That message's `key`, where it isn't the id."""


@dataclass(frozen=True, slots=True)
class Moved:
    """The chat `old` goes on under a new id."""

    old: Chat
    new: Chat


@dataclass(frozen=True, slots=True)
class Preference:
    """The person turned the business's marketing messages off or on, in the platform's own app."""

    chat: Chat
    marketing: bool
    """Whether they want them."""
    sent_at: datetime


Inbound = Message | Receipt | Echo | Deleted | Moved | Preference


@dataclass(frozen=True, slots=True)
class File:
    """A picture, a document or audio to send to a person.

    Without a `media_type`, the ending of `name` gives it. Raises ValueError if `data` is empty.
    """

    data: bytes = field(repr=False)
    name: str
    media_type: str = ""
    caption: str = ""
    id: str = field(default="", compare=False, kw_only=True)
    """What the bot keeps it under. The bot fills this in."""

    def __post_init__(self) -> None:
        if not self.data:
            raise ValueError(f"The file {self.name!r} is empty.")
        if not self.media_type:
            guess = mimetypes.guess_type(self.name)[0] or "application/octet-stream"
            object.__setattr__(self, "media_type", guess)

    def as_attachment(self) -> Attachment:
        """Return it as an `Attachment`, which is how a conversation keeps a file."""
        kind: Any = self.media_type.partition("/")[0]
        kind = kind if kind in ("image", "audio", "video") else "document"
        return Attachment(kind, self.media_type, "", self.name, len(self.data), self.data, self.id)


@dataclass(frozen=True, slots=True)
class Option:
    """One thing that a person can choose, as a button or a row of a list.

    A press comes back with its `value`, which defaults to the label.
    """

    label: str
    value: str = ""
    description: str = ""

    def __post_init__(self) -> None:
        if not self.label.strip():
            raise ValueError("An option needs a label.")
        object.__setattr__(self, "value", self.label if self.value == "" else str(self.value))


@dataclass(frozen=True, slots=True)
class Part:
    """One platform message, ready to send and safe to store: `payload` is JSON."""

    payload: Mapping[str, Any]
    text: str = ""
    """What it says, for the operator and for when the person quotes it."""
    file: File | None = None
    spoken: str = field(default="", kw_only=True)
    """For a voice note: the text that goes in its place, if the platform won't take it."""
    template: bool = False
    """Whether it is a template, which needs no open window."""
    marketing: bool = False
    """Whether it is a marketing template."""
    thread: str | None = field(default=None, kw_only=True)
    """The `thread` of the message that it answers."""
    replaces: str | None = field(default=None, kw_only=True)
    """On a channel that `Streams`: the message that shows it unfinished."""
    by_staff: bool = field(default=False, kw_only=True)
    """Whether a member of staff wrote it. Core fills this in."""
    url: str = field(default="", kw_only=True, repr=False)
    """On a channel that `Links`: a public address of `file`, made for this attempt at sending."""
