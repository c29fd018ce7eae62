"""What becomes of a part that the platform will not take, whether it says so now or later."""

from channels_core.channel import Channel, Reopens, Reply
from channels_core.errors import Blocked, DeliveryError, Undeliverable, WindowClosed
from channels_core.messages import Part, Receipt
from channels_core.runtime.app import Alert, App, feature
from channels_core.store import Session, conversations, dead_letters, jobs, outbox
from channels_core.store.conversations import Conversation
from channels_core.store.outbox import Outgoing
from channels_core.text import parse_markdown

_CONTENT = ("reply", "plain")


def template_of(channel: Channel) -> Part | None:
    reopens = feature(channel, Reopens)
    return reopens.template() if reopens else None


async def knock(tx: Session, channel: Channel, conversation: str, template: Part) -> None:
    """Ask the person to write, so that what is held for them can go."""
    if await conversations.claim_template(tx, conversation, channel.limits.window or 0):
        await outbox.add(tx, conversation, [template], kind="template")


async def refuse(
    tx: Session, app: App, conversation: Conversation, outgoing: Outgoing, error: DeliveryError
) -> list[Alert]:
    id = conversation.id
    channel = app.channels.get(conversation.chat.channel) if conversation.chat else None
    closed = isinstance(error, WindowClosed) and outgoing.kind in _CONTENT
    if closed and channel and (template := template_of(channel)):
        await outbox.mark(tx, outgoing.id, "held")
        await knock(tx, channel, id, template)
        return []
    alert = Alert(
        "dead_letter", id, str(error), await dead_letters.add(tx, id, outgoing, str(error))
    )
    if isinstance(error, Blocked):
        for rest in await outbox.listed(tx, id):
            if rest.state == "pending":
                await dead_letters.add(tx, id, rest, str(error))
    elif channel and type(error) is Undeliverable and outgoing.kind in _CONTENT:
        texts = app.languages[conversation.language]
        notice = channel.render(Reply([parse_markdown(texts("part_missing"))], texts))
        await outbox.add(tx, id, notice, kind="notice", place=outgoing.place)
    return [alert]


async def failed_late(app: App, conversation: Conversation, receipt: Receipt) -> list[Alert]:
    """The platform accepted a part, and now reports that it failed."""

    async def settle(tx: Session) -> list[Alert]:
        await conversations.get(tx, conversation.id, lock=True)
        if (outgoing := await outbox.sent_as(tx, conversation.id, receipt.id)) is None:
            return [Alert("delivery_failed", conversation.id, receipt.reason)]
        await jobs.want_send(tx, conversation.id)
        if receipt.window_closed and conversation.silence < outgoing.age:
            await outbox.mark(tx, outgoing.id, "pending")  # The person has written since.
            return []
        error = (WindowClosed if receipt.window_closed else DeliveryError)(receipt.reason)
        return await refuse(tx, app, conversation, outgoing, error)

    return await app.db.insist(settle)
