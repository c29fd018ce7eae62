"""The people who may use the desk, where the app has no sign-in of its own."""

import builtins
from collections.abc import Iterable
from datetime import timedelta

from channels_core.errors import BadRequest, NotFound
from channels_core.messages import Actor
from channels_core.runtime.runtime import Runtime
from channels_core.store import handoffs, passes
from channels_core.store.passes import Member


class Staff:
    """`bot.staff`: who may sign in to the desk. A member's id is their name in lower case."""

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant

    async def invite(
        self,
        name: str,
        *,
        url: str = "http://127.0.0.1:8000",
        owner: bool = False,
        roles: Iterable[str] = (),
        address: str | None = None,
        expires_in: timedelta = timedelta(hours=24),
    ) -> str:
        """Make a link that signs one browser in to the desk, once.

        Inviting someone again adds a browser, and gives all of theirs the new rights.

        Args:
            name: The member's name, which colleagues see.
            url: The app's public address.
            owner: Let them see the owner's pages.
            roles: Roles for an action's `approvers` to check.
            address: Their own chat, such as "whatsapp:+15550100".
            expires_in: How long the link works.
        """
        if not url.startswith(("https://", "http://")):
            raise BadRequest(f"The app's URL begins with https:// or http://, unlike {url!r}.")
        if address is not None and not all(address.partition(":")):
            raise BadRequest(f"An address is 'channel:id', unlike {address!r}.")
        given = [roles] if isinstance(roles, str) else roles
        rights = dict.fromkeys(["staff", *(["owner"] if owner else []), *given])
        actor = Actor(_id(name), " ".join(name.split()), roles=tuple(rights), tenant=self._tenant)
        async with self._runtime.db.transaction() as tx:
            token = await passes.invite(tx, Member(actor, address), expires_in.total_seconds())
        # A fragment reaches no server's log, and no app that previews links.
        return f"{url.rstrip('/').removesuffix('/desk')}/desk/#join/{token}"

    async def revoke(self, name: str) -> None:
        """End a member's sessions and invitations, and free their chats. Raises NotFound."""
        async with self._runtime.db.transaction() as tx:
            if not await passes.revoke(tx, self._tenant, _id(name)):
                raise NotFound(f"There is no member of staff {name!r}.")
            await handoffs.release(tx, self._tenant, _id(name))

    async def list(self) -> builtins.list[Member]:
        """List the members who are signed in or invited."""
        return await passes.members(self._runtime.db, self._tenant)


def _id(name: str) -> str:
    if not (0 < len(id := " ".join(name.split()).lower()) <= 80 and id.isprintable()):
        raise BadRequest("A member of staff has a name of 1 to 80 characters.")
    return id
