"""The shapes of Evolution's webhooks, as far as we read them."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

# "5511987654321:12@s.whatsapp.net" is one device of a person.
Jid = Annotated[str, AfterValidator(lambda jid: re.sub(r":\d+@", "@", jid))]


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel)


class Envelope(Shape):
    event: str
    instance: str = Field(min_length=1)
    sender: Jid | None = None
    """Our own number."""
    data: dict[str, Any] | list[Any]


class Key(Shape):
    id: str = Field(min_length=1)
    remote_jid: Jid
    remote_jid_alt: Jid | None = None
    participant: Jid | None = None
    participant_alt: Jid | None = None
    from_me: bool = False


class Context(Shape):
    stanza_id: str | None = None
    participant: Jid | None = None
    """The author of the quoted message."""
    quoted_message: dict[str, Any] | None = None
    mentioned_jid: tuple[Jid, ...] = ()
    is_forwarded: bool | None = None
    external_ad_reply: dict[str, Any] | None = None


class Upsert(Shape):
    key: Key
    message: dict[str, Any]
    message_timestamp: int
    push_name: str | None = None
    context_info: Context | None = None


class Content(Shape):
    """What any one kind of message may hold."""

    text: str | None = None
    caption: str | None = None
    mimetype: str | None = None
    file_name: str | None = None
    ptt: bool | None = None
    context_info: Context | None = None


class Chosen(Shape):
    """A reply to buttons or a list. Each generation of them has its own names for the same."""

    value: str | None = Field(
        None,
        validation_alias=AliasChoices(
            "selectedButtonId", "selectedId", AliasPath("singleSelectReply", "selectedRowId")
        ),
    )
    label: str | None = Field(
        None,
        validation_alias=AliasChoices("selectedDisplayText", "title", AliasPath("body", "text")),
    )
    answers: str | None = Field(
        None, validation_alias=AliasPath("nativeFlowResponseMessage", "paramsJson")
    )
    """JSON: the `id` of the choice, or the fields of a form."""


class StatusUpdate(Shape):
    key_id: str
    remote_jid: Jid
    from_me: bool = False
    status: str
