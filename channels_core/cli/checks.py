"""The doctor: each check says what it found and, where something is wrong, the fix."""

import shutil
import subprocess
import sys
from collections.abc import AsyncIterator

import typer

from channels_core.agents import retirement
from channels_core.catalog import DataTable, Pictures
from channels_core.channel import Channel, Diagnoses, Finding
from channels_core.cli.project import Project
from channels_core.errors import ChannelsError, ConfigError

Findings = AsyncIterator[Finding]

# One character of each, and the Debian package that has it.
_SCRIPTS = {
    "emoji": ("📦", "fonts-noto-color-emoji"),
    "Arabic": ("ع", "fonts-noto-core"),
    "Devanagari": ("क", "fonts-noto-core"),
    "Chinese, Japanese and Korean": ("中", "fonts-noto-cjk"),
}


async def report(project: Project) -> bool:
    """Print every finding. True if there is nothing to fix."""
    config = project.config
    checks = [("agent", _agent(project)), ("database", _database(project))]
    if config.pictures:
        checks += [("browser", _browser(config.pictures)), ("fonts", _fonts())]
    channels = project.tenant.channels if project.tenant else config.channels.values()
    checks += [(channel.name, _account(channel)) for channel in channels]
    width, problems = max(len(name) for name, _ in checks), 0
    for name, findings in checks:
        async for each in findings:
            mark = typer.style("FAIL", fg="red") if each.fix else typer.style("ok  ", fg="green")
            typer.echo(f"{mark}  {name:{width}}  {' '.join(each.summary.split())}")
            if each.fix:
                problems += 1
                typer.echo(f"{'':{width + 8}}Fix: {each.fix}")
    typer.echo(f"\n{problems} to fix." if problems else "\nAll is well.")
    return not problems


async def _agent(project: Project) -> Findings:
    try:
        project.check_agent()
    except ConfigError as error:
        fix = "Check the model's name, install its provider's extra, and put its key in .env."
        yield Finding(str(error), fix)
    else:
        agent = project.config.agent
        if retired := retirement(agent):
            yield Finding(retired, "Give the bot a current model.")
            return
        yield Finding(
            f"{agent} is set up; it was not called." if isinstance(agent, str) else "It is set up."
        )


async def _database(project: Project) -> Findings:
    try:
        async with project.bot.runtime.store():
            health = await project.bot.health()
            tenants = await project.bot.tenants.list()  # Fails if the key is missing or wrong.
    except ChannelsError as error:
        yield Finding(
            str(error),
            "Check the bot's database= URL, that it can be written, and any tenants' key.",
        )
        return
    if not (backlog := health.backlog):
        yield Finding("It doesn't answer.", "Check that the database is up.")
        return
    yield Finding(f"It is up to date, with {backlog.turns} turns and {backlog.sends} sends queued.")
    if tenants and not project.tenant:
        yield Finding(f"Tenants: {len(tenants)}. Only --tenant ID checks one's accounts.")
    if not health.ok:
        summary = f"A job has waited {backlog.overdue / 60:.0f} minutes."
        yield Finding(summary, "Start `agent-channels serve` or `agent-channels worker`.")
    if backlog.dead_letters:
        fix = "See `agent-channels dead-letters list`, then retry or discard each."
        yield Finding(f"Dead letters: {backlog.dead_letters}.", fix)


async def _browser(pictures: Pictures) -> Findings:
    try:
        await pictures.draw(DataTable.from_rows([{"check": "ok"}]))
    except Exception as error:
        fix = "Run `playwright install --with-deps chromium`, or point CHROMIUM_PATH at a browser."
        yield Finding(str(error).partition("\n")[0] or type(error).__name__, fix)
    else:
        yield Finding("It drew a table.")
    finally:
        await pictures.close()


async def _fonts() -> Findings:
    if sys.platform != "linux" or not shutil.which("fc-list"):
        yield Finding("Not checked: that takes Linux, with fontconfig.")
    elif not _has_font("a"):
        yield Finding("There are none.", "Install fonts-inter and fonts-noto-core.")
    elif gaps := {name: pack for name, (sign, pack) in _SCRIPTS.items() if not _has_font(sign)}:
        packages = " ".join(dict.fromkeys(gaps.values()))
        yield Finding(f"Pictures can't show {'; '.join(gaps)}.", f"Install {packages}.")
    else:
        yield Finding(f"There are fonts for Latin, {', '.join(_SCRIPTS)}.")


def _has_font(character: str) -> bool:
    return subprocess.run(["fc-list", "--quiet", f":charset={ord(character):x}"]).returncode == 0


async def _account(channel: Channel) -> Findings:
    try:
        async with channel.connect():
            findings = await channel.diagnose() if isinstance(channel, Diagnoses) else []
    except ConfigError as error:
        findings = [Finding(str(error), f"Edit .env, or take {channel.name} out of channels=.")]
    except ChannelsError as error:
        findings = [Finding(str(error), "Check the network, then retry.")]
    for each in findings or [Finding("Its settings are complete.")]:
        yield each
