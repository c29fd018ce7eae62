"""What many tests need."""

import asyncio

from channels_core import Actor, Bot, File
from channels_telegram import Telegram
from channels_whatsapp import Evolution, WhatsApp

ANA = Actor("ana")
OTHER = "15550100002"
GROUP = "1001234567890"
PNG = File(
    bytes.fromhex(
        "89504e470d0a1a0a0000000d49484452000000010000000108020000009077"
        "53de0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
    ),
    "dot.png",
)


async def echo(turn):
    return f"You said {turn.text}"


def make_bot(agent=echo, **options):
    options.setdefault("channels", [Telegram(groups=True), WhatsApp(), Evolution(groups=True)])
    return Bot(agent, **options)


def texts(sent):
    return [each.text for each in sent]


def collect(register):
    """Register a hook that keeps its last argument."""
    seen = []

    async def hook(*arguments):
        seen.append(arguments[-1])

    register(hook)
    return seen


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.005)


class Recorder:
    """An agent that keeps its turns, and can be held in the middle of one."""

    def __init__(self, *, held=False):
        self.turns = []
        self.go = asyncio.Event()
        if not held:
            self.go.set()

    async def __call__(self, turn):
        self.turns.append(turn)
        await self.go.wait()
        return f"You said {turn.text}"

    @property
    def texts(self):
        return texts(self.turns)
