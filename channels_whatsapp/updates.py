"""The shapes of the Cloud API's webhooks, as far as we read them."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Shape(BaseModel):
    # Frozen, so that a default is shared and not copied for every message.
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Metadata(Shape):
    phone_number_id: str = Field(min_length=1)


class Profile(Shape):
    name: str | None = None
    username: str | None = None


class Contact(Shape):
    wa_id: str | None = None
    user_id: str | None = None
    profile: Profile = Profile()


class Text(Shape):
    body: str


class Media(Shape):
    id: str
    mime_type: str = "application/octet-stream"
    caption: str = ""
    filename: str | None = None
    voice: bool = False


class Context(Shape):
    id: str | None = None
    forwarded: bool = False
    frequently_forwarded: bool = False
    referred_product: dict[str, Any] | None = None


class Chosen(Shape):
    id: str
    title: str = ""


class FormReply(Shape):
    response_json: str


class Interactive(Shape):
    type: str = "interactive"
    button_reply: Chosen | None = None
    list_reply: Chosen | None = None
    nfm_reply: FormReply | None = None


class TemplateButton(Shape):
    payload: str = ""
    text: str = ""


class Unsupported(Shape):
    type: str = "unsupported"


class Content(Shape):
    type: str = "unknown"
    context: Context = Context()
    text: Text | None = None
    image: Media | None = None
    document: Media | None = None
    audio: Media | None = None
    video: Media | None = None
    sticker: Media | None = None
    interactive: Interactive | None = None
    button: TemplateButton | None = None
    location: dict[str, Any] | None = None
    contacts: tuple[dict[str, Any], ...] = ()
    order: dict[str, Any] | None = None
    referral: dict[str, Any] | None = None
    unsupported: Unsupported | None = None

    @property
    def kind(self) -> str:
        """The most exact name for what was sent."""
        return (self.unsupported or self.interactive or self).type


class Edit(Shape):
    original_message_id: str
    message: Content


class NumberChange(Shape):
    wa_id: str | None = None
    new_wa_id: str | None = None
    user_id: str | None = None
    previous_user_id: str | None = None


class Reaction(Shape):
    """With no `emoji`, it was removed."""

    message_id: str
    emoji: str = ""


class Revoke(Shape):
    original_message_id: str


class Received(Content):
    id: str = Field(min_length=1)
    timestamp: int
    phone: str | None = Field(None, alias="from")
    from_user_id: str | None = None
    group_id: str | None = None
    edit: Edit | None = None
    system: NumberChange | None = None
    reaction: Reaction | None = None
    revoke: Revoke | None = None


class Echoed(Content):
    id: str = Field(min_length=1)
    timestamp: int | None = None
    to: str | None = None
    to_user_id: str | None = None
    edit: Edit | None = None


class PreferenceUpdate(Shape):
    wa_id: str | None = None
    user_id: str | None = None
    category: str = "marketing_messages"
    value: str
    timestamp: int


class ErrorReport(Shape):
    code: int
    title: str = ""


class PricingReport(Shape):
    """What a status says of the message's price. It never has an amount."""

    category: str | None = None
    billable: bool | None = None
    type: str | None = None


class StatusUpdate(Shape):
    """A status."""

    id: str
    status: str
    recipient_id: str | None = None
    recipient_user_id: str | None = None
    recipient_type: str = "individual"
    pricing: PricingReport | None = None
    errors: tuple[ErrorReport, ...] = ()
