"""The commands and their options. Each imports its work when it runs, so that --help is quick."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from channels_core.cli.console import console

DEFAULT = "app:bot"
_WHERE = "The bot, as module:name."

Target = Annotated[str, typer.Argument(metavar="BOT", help=_WHERE)]
# Only a list can be optional in front of another argument.
Leading = Annotated[
    list[str] | None, typer.Argument(metavar="BOT", help=f"{_WHERE}  [default: {DEFAULT}]")
]
Channel = Annotated[str | None, typer.Option(help="The name of one channel.")]
Model = Annotated[str | None, typer.Option(help="A model to use in place of the bot's agent.")]
User = Annotated[str | None, typer.Option(help="Your simulated phone number and id, in digits.")]
Tenant = Annotated[str | None, typer.Option(help="The id of a tenant, in place of the bot's own.")]
Polling = Annotated[bool, typer.Option("--polling", help="Telegram fetches its updates.")]

app = typer.Typer(
    help="Put an AI agent on WhatsApp, Telegram, Messenger, Instagram, Slack, SMS and the web.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _group(name: str, help: str) -> typer.Typer:
    app.add_typer(group := typer.Typer(no_args_is_help=True), name=name, help=help)
    return group


forms = _group("forms", "Publish a form as a WhatsApp Flow.")
campaigns = _group("campaigns", "See and cancel campaigns.")
tenants = _group("tenants", "List, add and remove the businesses in this bot.")
staff = _group("staff", "Let people in to the desk, and shut them out.")
webhook = _group("webhook", "Tell the platforms where the bot is.")
letters = _group("dead-letters", "See and retry what could not be delivered.")


def main() -> None:
    with console():
        app(prog_name="agent-channels")


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path()) -> None:
    """Write a working bot, with a test."""
    from channels_core.cli import scaffold

    scaffold.write(folder)


@app.command()
def dev(
    bot: Target = DEFAULT,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8400,
    model: Model = None,
    user: User = None,
    tenant: Tenant = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if this is a terminal.")] = True,
) -> None:
    """Try the bot on simulated phones, in a browser."""
    from channels_core.cli.playground.options import Options
    from channels_core.cli.playground.reloading import watch

    watch(Options(bot, port=port, model=model, user=user, tenant=tenant), browser=browser)


@app.command()
def chat(
    bot: Target = DEFAULT,
    channel: Channel = None,
    model: Model = None,
    user: User = None,
    tenant: Tenant = None,
) -> None:
    """Talk to the bot in the terminal, on a simulated channel."""
    from channels_core.cli import project, terminal

    terminal.chat(
        project.load(bot, tenant=tenant).rehearse(model), channel, project.user_or_default(user)
    )


@app.command()
def replay(
    *,
    bot: Leading = None,
    path: Annotated[Path, typer.Argument(help="A file of webhook bodies, or a folder of them.")],
    model: Model = None,
    tenant: Tenant = None,
) -> None:
    """Play recorded webhooks to the bot, and print its answers."""
    from channels_core.cli import project, terminal

    asyncio.run(terminal.replay(project.load(_one(bot), tenant=tenant).rehearse(model), path))


@app.command()
def doctor(bot: Target = DEFAULT, polling: Polling = False, tenant: Tenant = None) -> None:
    """Check the settings, database, browser and accounts."""
    from channels_core.cli import checks, project

    if not asyncio.run(checks.report(project.load(bot, polling=polling, tenant=tenant))):
        raise typer.Exit(1)


@app.command()
def serve(
    bot: Target = DEFAULT,
    host: Annotated[str, typer.Option(help="0.0.0.0 in a container.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, envvar="PORT")] = 8000,
    polling: Polling = False,
    record: Annotated[Path | None, typer.Option(help="Keep fixtures in this folder.")] = None,
    desk: Annotated[bool, typer.Option("--desk", help="Serve the staff's page at /desk.")] = False,
) -> None:
    """Run the bot on the real platforms."""
    from channels_core.cli import processes, project

    loaded = project.load(bot, polling=polling)
    if desk:
        loaded.add_desk()
    processes.serve(loaded, host=host, port=port, record=record)


@app.command()
def worker(bot: Target = DEFAULT) -> None:
    """Run turns and send replies, with no web server."""
    from channels_core.cli import processes, project

    asyncio.run(processes.work(project.load(bot)))


@app.command()
def templates(bot: Target = DEFAULT, channel: Channel = None, tenant: Tenant = None) -> None:
    """List the WhatsApp account's templates, and their state."""
    from channels_core.cli import project, templates

    asyncio.run(templates.list_all(project.load(bot, tenant=tenant), channel))


@forms.command()
def publish(
    *,
    bot: Leading = None,
    form: Annotated[str, typer.Argument(help="A pydantic model or a Form, as module:name.")],
    channel: Channel = None,
    tenant: Tenant = None,
) -> None:
    """Build the form's Flow and publish it, unless that is done."""
    from channels_core.cli import forms, project

    asyncio.run(forms.publish(project.load(_one(bot), tenant=tenant), form, channel))


@app.command()
def broadcast(
    *,
    bot: Leading = None,
    file: Annotated[Path, typer.Argument(help="A CSV or Excel file, with headings.")],
    name: Annotated[str, typer.Option(help="The campaign's name. Nobody gets one twice.")],
    text: Annotated[str | None, typer.Option(help="Markdown. {name} is that column.")] = None,
    template: Annotated[str | None, typer.Option(help="An approved template's name.")] = None,
    language: Annotated[str | None, typer.Option(help="The template's, such as pt_BR.")] = None,
    value: Annotated[list[str] | None, typer.Option(help="{name}, or blank={name}.")] = None,
    button: Annotated[list[str] | None, typer.Option(help="Label=value. Repeat it.")] = None,
    header: Annotated[str | None, typer.Option(help="The web address of its media.")] = None,
    to: Annotated[str | None, typer.Option(help="The heading of the recipients' column.")] = None,
    country: Annotated[str | None, typer.Option(help="Of numbers with no +, such as BR.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check the file.")] = False,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Leave bad rows out.")] = False,
    channel: Channel = None,
    tenant: Tenant = None,
) -> None:
    """Send a campaign to the people in a file."""
    from channels_core.cli import campaigns, project

    wording = campaigns.Wording(text, template, language, value or [], button or [], header)
    loaded = project.load(_one(bot), tenant=tenant)
    audience = campaigns.check(loaded, file, wording, channel=channel, to=to, country=country)
    asyncio.run(campaigns.broadcast(loaded, name, audience, dry_run=dry_run, skip_bad=skip_bad))


@campaigns.command("list")
def list_campaigns(bot: Target = DEFAULT, tenant: Tenant = None) -> None:
    """Each campaign's name, time and counts."""
    from channels_core.cli import campaigns, project

    asyncio.run(campaigns.list_all(project.load(bot, tenant=tenant)))


@campaigns.command()
def cancel(*, bot: Leading = None, name: str, tenant: Tenant = None) -> None:
    """Send no more of a campaign."""
    from channels_core.cli import campaigns, project

    asyncio.run(campaigns.cancel(project.load(_one(bot), tenant=tenant), name))


@webhook.command("set")
def set_webhook(
    *,
    bot: Leading = None,
    url: Annotated[str, typer.Argument(help="The app's public URL, without the route.")],
    channel: Channel = None,
    tenant: Tenant = None,
) -> None:
    """Have each platform deliver to the bot's route at URL."""
    from channels_core.cli import project, webhooks

    asyncio.run(webhooks.register(project.load(_one(bot), tenant=tenant), url, channel))


@webhook.command("delete")
def delete_webhook(bot: Target = DEFAULT, channel: Channel = None) -> None:
    """Remove Telegram's webhook, which polling needs."""
    from channels_core.cli import project, webhooks

    asyncio.run(webhooks.remove(project.load(bot, polling=True), channel))


Id = Annotated[int, typer.Argument(min=1, max=2**63 - 1, help="The number that `list` shows.")]


@letters.command("list")
def list_letters(bot: Target = DEFAULT) -> None:
    """Each dead letter's number, time, conversation and reason."""
    from channels_core.cli import dead_letters, project

    asyncio.run(dead_letters.list_all(project.load(bot).bot))


@letters.command()
def show(*, bot: Leading = None, id: Id) -> None:
    """One dead letter as JSON, with what it says."""
    from channels_core.cli import dead_letters, project

    asyncio.run(dead_letters.show(project.load(_one(bot)).bot, id))


@letters.command()
def retry(*, bot: Leading = None, id: Id) -> None:
    """Put a dead letter back in its queue."""
    from channels_core.cli import dead_letters, project

    asyncio.run(dead_letters.retry(project.load(_one(bot)).bot, id))


@letters.command()
def discard(*, bot: Leading = None, id: Id) -> None:
    """Delete a dead letter."""
    from channels_core.cli import dead_letters, project

    asyncio.run(dead_letters.discard(project.load(_one(bot)).bot, id))


TenantId = Annotated[str, typer.Argument(metavar="ID", help="The tenant's id, such as shop42.")]


@tenants.command("list")
def list_tenants(bot: Target = DEFAULT) -> None:
    """Each tenant's id, channels and settings."""
    from channels_core.cli import project, tenants

    asyncio.run(tenants.list_all(project.load(bot).bot))


@tenants.command("add")
def add_tenant(
    *,
    bot: Leading = None,
    id: TenantId,
    env: Annotated[Path | None, typer.Option(help="A file with its channels' variables.")] = None,
    setting: Annotated[list[str] | None, typer.Option(help="NAME=value. Repeat it.")] = None,
) -> None:
    """Add a tenant, or change some of its channels and settings."""
    from channels_core.cli import project, tenants

    asyncio.run(tenants.add(project.load(_one(bot)).bot, id, env, setting or []))


@tenants.command("remove")
def remove_tenant(
    *,
    bot: Leading = None,
    id: TenantId,
    erase: Annotated[bool, typer.Option("--erase", help="Delete its conversations too.")] = False,
) -> None:
    """Delete a tenant's credentials, and stop answering for it."""
    from channels_core.cli import project, tenants

    asyncio.run(tenants.remove(project.load(_one(bot)).bot, id, erase=erase))


@tenants.command()
def rotate_key(bot: Target = DEFAULT) -> None:
    """Encrypt every tenant again with AGENT_CHANNELS_KEY."""
    from channels_core.cli import project, tenants

    asyncio.run(tenants.rotate_key(project.load(bot).bot))


Name = Annotated[str, typer.Argument(help="The member of staff, as their colleagues know them.")]


@staff.command()
def invite(
    *,
    bot: Leading = None,
    name: Name,
    url: Annotated[str, typer.Option(help="The app's public URL.")] = "http://127.0.0.1:8000",
    owner: Annotated[bool, typer.Option("--owner", help="With the owner's pages.")] = False,
    role: Annotated[list[str] | None, typer.Option(help="For approvers=. Repeat it.")] = None,
    address: Annotated[str | None, typer.Option(help="Their own chat, for approvals.")] = None,
    tenant: Tenant = None,
) -> None:
    """Print a link that signs someone in to the desk, once."""
    from channels_core.cli import project, staff

    loaded = project.load(_one(bot), tenant=tenant)
    asyncio.run(staff.invite(loaded, name, url, owner=owner, roles=role or [], address=address))


@staff.command()
def revoke(*, bot: Leading = None, name: Name, tenant: Tenant = None) -> None:
    """End someone's sessions and invitations."""
    from channels_core.cli import project, staff

    asyncio.run(staff.revoke(project.load(_one(bot), tenant=tenant), name))


@staff.command("list")
def list_staff(bot: Target = DEFAULT, tenant: Tenant = None) -> None:
    """Who is signed in or invited, with their roles."""
    from channels_core.cli import project, staff

    asyncio.run(staff.list_all(project.load(bot, tenant=tenant)))


def _one(targets: list[str] | None) -> str:
    if targets and targets[1:]:
        raise typer.BadParameter("there is one argument too many.")
    return targets[0] if targets else DEFAULT
