"""Conversations with a simulated bot, in the terminal."""

import asyncio
import sys
import tempfile
from contextlib import AsyncExitStack, suppress
from importlib import import_module
from pathlib import Path

from channels_core.cli.project import Project
from channels_core.errors import AgentError
from channels_core.testing import Sent, Simulated


def chat(project: Project, channel: str | None, user: str) -> None:
    simulated_first = sorted(project.channels(channel), key=lambda c: not isinstance(c, Simulated))
    name, stack = simulated_first[0].name, AsyncExitStack()
    if interactive := sys.stdin.isatty():
        with suppress(ImportError):
            import_module("readline")  # Gives input() editing and history.
        print(f"You are on a simulated {name}. Type a button's label to tap it. Ctrl-D ends.")
    # The loop stands still at the prompt, where Ctrl-C couldn't reach a thread.
    with asyncio.Runner() as runner:
        simulation = runner.run(stack.enter_async_context(project.simulate()))
        try:
            phone, labels = simulation[name], dict[str, str]()
            while True:
                if not (line := input("you > " if interactive else "").strip()):
                    continue
                label = labels.get(line.strip("[]").casefold())
                answer = runner.run(phone.tap(label) if label else phone.say(line, user=user))
                labels = {o.label.casefold(): o.label for sent in answer for o in sent.options}
                for sent in answer:
                    print(_shown(sent), flush=True)
        except (EOFError, KeyboardInterrupt):
            pass
        finally:
            runner.run(stack.aclose())


async def replay(project: Project, path: Path) -> None:
    failures: list[Exception] = []
    project.bot.on_error(lambda turn, error: failures.append(error))
    async with project.simulate() as simulation:
        await simulation.replay(path)
    print(simulation.transcript)
    if failures:
        raise AgentError(f"The agent failed in {len(failures)} of the turns; see the log above.")


def _shown(sent: Sent) -> str:
    lines = [sent.text] if sent.text else []
    if sent.file:
        path = Path(tempfile.mkdtemp(prefix="agent-channels-")) / Path(sent.file.name).name
        path.write_bytes(sent.file.data)
        lines.insert(0, f"({path})")
    if sent.options:
        lines.append(" ".join(f"[{each.label}]" for each in sent.options))
    if sent.form:
        lines.append(f"[{sent.form}] Type anything to answer it here.")
    if sent.link:
        lines.append(f"[{sent.link.label}] {sent.link.value}")
    return "bot > " + "\n".join(lines).replace("\n", "\n      ")
