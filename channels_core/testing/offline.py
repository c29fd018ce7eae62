"""A stand-in for a channel that has no simulator."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from itertools import count

from channels_core.channel import Accepted, Channel, Reopens, Reply, Webhook
from channels_core.errors import Unverified
from channels_core.messages import Chat, Inbound, Part
from channels_core.testing.simulator import Call, Sent


class Offline:
    """Renders as the real channel does, but never connects. Each send goes to `record`."""

    def __init__(self, real: Channel, record: Callable[[Call], None]) -> None:
        self.name, self.platform = real.name, real.platform
        self.limits = replace(real.limits.unpaced(), media_lag=0)
        self._real, self._record, self._ids = real, record, count(1)

    def connect(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def chat(self, id: str) -> Chat:
        return self._real.chat(id)

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        raise Unverified(f"The channel {self.name} has no simulator.")

    def render(self, reply: Reply) -> list[Part]:
        return self._real.render(reply)

    def template(self) -> Part | None:
        return self._real.template() if isinstance(self._real, Reopens) else None

    async def send(self, to: Chat, part: Part) -> Accepted:
        sent = Sent(
            channel=self.name,
            chat=to.id,
            id=str(next(self._ids)),
            text=part.text,
            file=part.file,
            group=to.group,
            payload=part.payload,
        )
        self._record(Call("send", dict(part.payload), "send", to.id, sent=sent))
        return Accepted(sent.id)
