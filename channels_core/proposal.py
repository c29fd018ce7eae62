"""An action that waits for a person's decision."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from channels_core.catalog import Capabilities
from channels_core.messages import Actor

State = Literal[
    "open",
    "expired",
    "superseded",
    "rejected",
    "approved",
    "running",
    "done",
    "failed",
    "unknown",
]


@dataclass(frozen=True, slots=True)
class Proposal:
    """A call to an action, stored with what the person was asked and what came of it."""

    id: str
    conversation: str
    tool: str
    arguments: Mapping[str, Any]
    text: str
    """What the person was asked, as mrkdwn."""
    actor: Actor
    expires_at: datetime
    key: str
    """A newer proposal with the same key supersedes this one."""
    call_id: str
    capabilities: Capabilities | None = None
    lender: str = ""
    """As on the tool."""
    state: State = "open"
    decided_by: str | None = None
    decided_via: str | None = None
    """A channel's name, "web", "desk" or "app"."""
    decided_at: datetime | None = None
    decider: Actor | None = None
    """The person who decided it. None if the app did."""
    asked: str | None = None
    """Whose decision it is: a chat's address, "staff", "staff:ID", or the action's "approvers".
    None is the requester's."""
    own: bool = False
    """Whether `ask` left it to the requester, so that `approvers` have no say."""
    thread: str | None = None
    """The reply thread that it was requested in, where its outcome goes too."""

    def bars(self, *ids: str | None) -> bool:
        """Whether the person with these ids may not approve it, whatever any policy says.

        A request that was put to someone else is never its requester's to approve.
        """
        return bool(self.asked) and self.actor.id in ids

    def asks_member(self, id: str) -> bool:
        """Whether it was asked of this member of staff, by their id or by their name."""
        kind, _, name = (self.asked or "").partition(":")
        return kind == "staff" and id in (name, " ".join(name.split()).lower())

    @property
    def withdrawn(self) -> bool:
        """Whether its requester took it back from whoever was asked."""
        return self.state == "rejected" and self.bars(self.decided_by)

    @property
    def timer_key(self) -> str:
        """That of the message which tells the requester if nobody decides in time."""
        return f"expiry of #{self.id}"
