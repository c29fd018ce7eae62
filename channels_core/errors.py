"""Every error that the framework raises."""

from collections.abc import Sequence

from channels_core.messages import Chat, Part


class ChannelsError(Exception):
    """The base class of the framework's errors."""


class ConfigError(ChannelsError):
    """A setting is missing or wrong."""


class StoreUnavailable(ChannelsError):
    """The database can't be reached or written."""


class NotFound(ChannelsError):
    """There is no such conversation, run, proposal or dead letter, or it is someone else's."""


class BadRequest(ChannelsError):
    """A call's arguments can't be used."""


class Taken(BadRequest):
    """Another member of staff is answering the conversation."""


class RateLimited(ChannelsError):
    """A web caller has had their share for now. They may try again in `after` seconds."""

    def __init__(self, after: float) -> None:
        super().__init__("That is a lot of messages. Please try again later.")
        self.after = after


class AgentError(ChannelsError):
    """The agent gave no answer."""


class ModelUnavailable(AgentError):
    """The model can't answer now, and may later. The message holds no secret and nobody's words.

    `after` is how many seconds its provider asked us to wait, if it said.
    """

    def __init__(self, reason: str, *, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after


class ToolError(ChannelsError):
    """A tool call failed. Raise it in a tool to tell the model why, in your own words."""


class UnknownTool(ToolError):
    """No tool of that name is offered in this turn."""


class ToolRefused(ToolError):
    """A borrowed tool reported an error. Its words are for the model, and not for the person."""


class Denied(ToolError):
    """Raise it in an action's preflight to refuse the action. The person reads its message."""


class CatalogError(ChannelsError):
    """A component can't be shown."""


class UnknownComponent(CatalogError):
    """The catalog has no component of that name and version."""


class InvalidProps(CatalogError):
    """The props don't fit the component."""


class InvalidCapabilities(CatalogError):
    """A client's list of components is malformed."""


class WebhookError(ChannelsError):
    """A webhook request is refused, with this HTTP status."""

    status = 400


class BadPayload(WebhookError):
    """The body is not JSON."""


class Unverified(WebhookError):
    """The secret or signature is missing or wrong."""

    status = 403


class TooLarge(WebhookError):
    """A body or a download is over its limit."""

    status = 413


class DeliveryError(ChannelsError):
    """A call to the platform failed. The message never holds a secret."""


class RetryLater(DeliveryError):
    """A passing fault. `uncertain` means that the platform may have taken the message."""

    def __init__(self, reason: str, *, after: float | None = None, uncertain: bool = False) -> None:
        super().__init__(reason)
        self.after = after
        self.uncertain = uncertain


class AccountError(RetryLater):
    """The account needs its operator: a bad token, a missing permission, an unpaid bill."""


class MarkupRejected(DeliveryError):
    """The platform refused the formatting. `plain` says the same without any."""

    def __init__(self, reason: str, *, plain: Sequence[Part]) -> None:
        super().__init__(reason)
        self.plain = plain


class ChatMoved(DeliveryError):
    """The chat has a new id; send there."""

    def __init__(self, to: Chat) -> None:
        super().__init__("The chat has moved.")
        self.to = to


class Undeliverable(DeliveryError):
    """The platform will never take this part."""


class Blocked(Undeliverable):
    """The platform will take nothing for this chat: the person blocked the bot, or is gone."""


class OptedOut(Undeliverable):
    """The person has turned marketing messages off, in the platform's own app."""


class Unsubscribed(OptedOut):
    """The person wrote STOP, and the platform blocks all our messages until they take it back."""


class WindowClosed(Undeliverable):
    """The person last wrote too long ago for the platform to take free-form messages."""
