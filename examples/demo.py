"""Play a conversation with the shop bot on simulated phones: `python -m examples.demo`."""

import argparse
import asyncio
import signal
import subprocess
import sys
from pathlib import Path

from channels_core.cli.console import console
from channels_core.cli.playground.options import Options
from channels_core.cli.playground.reloading import watch
from channels_core.cli.project import load
from channels_core.testing import simulate
from examples import desk

SHOP = "examples.shop:bot"
SCRIPT = ("Show my orders", "Where is A-1002?", "Refund A-1001")
OUTPUT = Path("demo-output")


async def play(model: str | None) -> None:
    shop = load(SHOP).rehearse(model)
    if isinstance(agent := shop.config.agent, str):
        print(f"The agent is the model {agent}.")
    else:
        print("No model is set, so a plain function is the agent. --model takes any model's name.")
    print("Each message goes through the bot's real webhook route; the platforms are simulated.")

    async with simulate(shop.bot) as simulation:
        for name, phone in simulation.phones.items():
            for text in SCRIPT:
                answer = await phone.say(text)
            if any(option.label == "Approve" for sent in answer for option in sent.options):
                await phone.tap("Approve")
            else:
                await phone.say("yes")
            print(f"\n{simulation.transcript}")
            simulation.log.clear()
            for file in filter(None, (sent.file for sent in phone.platform.sent)):
                OUTPUT.mkdir(exist_ok=True)
                (path := OUTPUT / f"{name}-{file.name}").write_bytes(file.data)
                print(f"Saved {path}")


async def show_desk() -> None:
    print("\nAt a clinic's desk, these people wait for a person:")
    async with desk.morning() as clinic:
        for each in await clinic.bot.conversations.list(waiting=True):
            print(f"{each.name}: {each.reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="any pydantic-ai model name, such as openai:gpt-6.1-sol")
    model = parser.parse_args().model
    with console():
        asyncio.run(play(model))
        asyncio.run(show_desk())
        if sys.stdin.isatty() and sys.stdout.isatty():
            print("\nNow try it yourself.")
            with subprocess.Popen([sys.executable, "-m", desk.__name__]) as clinic:
                try:
                    watch(Options(SHOP, port=0, model=model, suggestions=SCRIPT))
                finally:
                    clinic.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
