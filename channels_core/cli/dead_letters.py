"""Dead letters from the command line. Only the database is opened, so no secret is needed."""

import json

from channels_core.bot import Bot
from channels_core.store import codec


async def list_all(bot: Bot) -> None:
    last = 0
    async with bot.runtime.store():
        while page := await bot.dead_letters.list(after=last):
            last = page[-1].id
            for each in page:
                reason = " ".join(each.reason.split())
                print(each.id, f"{each.at:%Y-%m-%dT%H:%M:%SZ}", each.conversation, reason, sep="\t")
    if not last:
        print("There are no dead letters.")


async def show(bot: Bot, id: int) -> None:
    async with bot.runtime.store():
        letter = await bot.dead_letters.get(id)
    print(json.dumps(codec.plain(letter), indent=2, ensure_ascii=False))


async def retry(bot: Bot, id: int) -> None:
    async with bot.runtime.store():
        await bot.dead_letters.retry(id)
    print(f"Dead letter {id} is queued. A running worker will take it.")


async def discard(bot: Bot, id: int) -> None:
    async with bot.runtime.store():
        await bot.dead_letters.discard(id)
    print(f"Dead letter {id} is deleted.")
