"""Campaigns from the command line. A file is checked whole before anything is sent."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import phonenumbers
import typer

from channels_core import phones
from channels_core.api.campaigns import Campaign
from channels_core.catalog import Buttons, Template
from channels_core.channel import Channel, Templates
from channels_core.cli import sheets
from channels_core.cli.project import Project
from channels_core.errors import BadRequest, ConfigError
from channels_core.messages import Option
from channels_core.store.campaigns import Progress
from channels_core.text import escape, parse_markdown, to_mrkdwn
from channels_core.tools import Content

_COLUMN = re.compile(r"\{([^{}]+)\}")
_NAMED = re.compile(r"([a-z_][a-z0-9_]*)=(.*)", re.DOTALL)
_SAMPLES = 3
_A_NUMBER = "15550100001"
"""A channel that takes this for a phone number knows people by theirs."""


@dataclass(frozen=True, slots=True)
class Wording:
    """What each recipient gets. In each of these, "{name}" stands for their cell in that column."""

    text: str | None
    template: str | None
    language: str | None
    values: Sequence[str]
    buttons: Sequence[str]
    header: str | None

    def __post_init__(self) -> None:
        if bool(self.text) == bool(self.template):
            raise ConfigError("Give either --text or --template.")
        if bool(self.template) != bool(self.language):
            raise ConfigError("--template and --language go together.")
        if self.text and (self.values or self.header):
            raise ConfigError("--value and --header are for a --template.")

    @property
    def columns(self) -> list[str]:
        """The headings that it names."""
        given = [self.text or "", self.header or "", *self.values, *self.buttons]
        return [name for each in given for name in _COLUMN.findall(each)]

    def for_row(self, row: sheets.Row) -> Content:
        """Raises ValueError."""

        def fill(text: str, how: Callable[[str], str] = str) -> str:
            return _COLUMN.sub(lambda found: how(row[found[1]]), text)

        options = [Option(*map(fill, each.split("=", 1))) for each in self.buttons]
        if self.text:
            text = fill(self.text, escape)
            return Buttons(parse_markdown(text), options) if options else text
        named = {found[1]: fill(found[2]) for found in map(_NAMED.fullmatch, self.values) if found}
        return Template(
            str(self.template),
            str(self.language),
            named if len(named) == len(self.values) else [*map(fill, self.values)],
            buttons=options,
            header=self.header and fill(self.header),
            marketing=True,
        )


@dataclass(frozen=True, slots=True)
class Audience:
    """The rows of a file, as recipients or as the reasons why they aren't."""

    recipients: list[tuple[str, Content]]
    problems: list[str]


def check(
    project: Project,
    path: Path,
    wording: Wording,
    *,
    channel: str | None,
    to: str | None,
    country: str | None,
) -> Audience:
    """Read the file, and print each row that can't be trusted."""
    one, *others = project.channels(channel)
    if others:
        raise ConfigError("The bot has several channels. Choose one with --channel.")
    if wording.template and not isinstance(one, Templates):
        raise ConfigError(f"The channel {one.name} has no templates. Give --text.")
    if country and (country := country.upper()) not in phonenumbers.SUPPORTED_REGIONS:
        raise ConfigError(f"--country is a code of two letters, such as BR, not {country}.")
    heading, rows = sheets.read(path, to, wording.columns)
    audience, first = Audience([], []), dict[str, int]()
    for row in rows:
        try:
            id, content = _id(one, row[heading], country), wording.for_row(row)
            person = min(phones.forms(id[1:])) if id[0] == "+" else id
            if (earlier := first.setdefault(person, row.number)) != row.number:
                raise ValueError(f"It has the same recipient as row {earlier}.")
            audience.recipients.append((f"{one.name}:{id}", content))
        except ValueError as error:
            audience.problems.append(f"Row {row.number} ({row.cell(heading)}): {error}")
    for problem in audience.problems:
        print(problem)
    return audience


def _id(channel: Channel, cell: str, country: str | None) -> str:
    if channel.chat(_A_NUMBER).phone:
        return sheets.phone_number(cell, country)
    return channel.chat(cell).id


async def broadcast(
    project: Project, name: str, audience: Audience, *, dry_run: bool, skip_bad: bool
) -> None:
    """Queue the campaign, and work on it until nobody waits."""
    recipients, bad = audience.recipients, len(audience.problems)
    if dry_run:
        for to, content in recipients[:_SAMPLES]:
            print(f"{to} would get: {_sample(content)}")
    if bad and not skip_bad:
        raise BadRequest(
            f"Rows that can't be trusted: {bad} of {bad + len(recipients)}. Nothing was sent. "
            "Mend them, or leave them out with --skip-bad."
        )
    if not recipients:
        raise BadRequest("The file has no recipients.")
    if dry_run:
        print(f"Recipients: {len(recipients)}. Nothing was sent.")
        return
    project.check_agent()
    async with project.bot:
        campaign = await project.business.broadcast(name, recipients)
        print("Queued. If you stop this, any running worker of the bot goes on with it.")
        progress = await campaign.progress()
        with typer.progressbar(length=progress.total, label=name, show_pos=True) as bar:
            while progress.waiting:
                await asyncio.sleep(0.2 + progress.total / 20_000)  # Counting takes a while.
                progress = await campaign.progress()
                bar.update(progress.total - progress.waiting - bar.pos)
    print(_counts(progress))
    if progress.failed and not (progress.sent or progress.held):
        raise BadRequest("Every message failed. The log has why.")


async def list_all(project: Project) -> None:
    """Print each campaign, with its counts."""
    async with project.bot.runtime.store():
        for each in (found := await project.business.campaigns.list()):
            print(await _described(each))
    if not found:
        print("There are no campaigns.")


async def cancel(project: Project, name: str) -> None:
    """See `Campaign.cancel`."""
    async with project.bot.runtime.store():
        await (campaign := await project.business.campaigns.get(name)).cancel()
        print(await _described(campaign))


def _sample(content: Content) -> str:
    if isinstance(content, Template):
        return content.note.replace("Sent the template", "The template", 1)
    if isinstance(content, Buttons) and not isinstance(content.text, str):
        return to_mrkdwn(content.text) + "".join(f" [{each.label}]" for each in content.options)
    return str(content)


async def _described(campaign: Campaign) -> str:
    name = f"{campaign.tenant}/{campaign.name}" if campaign.tenant else campaign.name
    return f"{name}\t{campaign.created_at:%Y-%m-%d %H:%M}\t{_counts(await campaign.progress())}"


def _counts(progress: Progress) -> str:
    names = ("waiting", "held", "sent", "delivered", "read", "replied", "failed", "skipped")
    counts = ", ".join(f"{getattr(progress, name)} {name}" for name in names)
    return f"Of {progress.total}: {counts}.{' Cancelled.' * progress.cancelled}"
