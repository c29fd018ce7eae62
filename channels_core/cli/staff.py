"""Letting staff in to the desk, from the command line."""

from channels_core.cli.project import Project


async def invite(
    project: Project, name: str, url: str, *, owner: bool, roles: list[str], address: str | None
) -> None:
    """Print the link."""
    async with project.bot.runtime.store():
        link = await project.business.staff.invite(
            name, url=url, owner=owner, roles=roles, address=address
        )
    print(f"Give {name} this link. It works once, within 24 hours.\n{link}")


async def revoke(project: Project, name: str) -> None:
    """See `Staff.revoke`."""
    async with project.bot.runtime.store():
        await project.business.staff.revoke(name)
    print(f"{name} is signed out everywhere.")


async def list_all(project: Project) -> None:
    """Print each member's name, roles and address."""
    async with project.bot.runtime.store():
        found = await project.business.staff.list()
    for each in found:
        print(each.actor.name, ",".join(each.actor.roles), each.address or "", sep="\t")
    if not found:
        print("Nobody is invited.")
