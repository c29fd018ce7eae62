"""Times each feature at a usual size and at ten times that, with the bot's longest loop stall.

The bot has a process of its own, so a stall is never the simulators' work. Times include theirs.
"""

import argparse
import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from statistics import median

import uvloop

from benchmarks.harness import CHANNELS, DATABASES, new_store, print_table, progress
from benchmarks.scenarios import Client
from benchmarks.stage import PATIENCE, stage_for

LONGEST_STALL = 0.05
WITH_FILES = (*CHANNELS, "slack", "messenger")
PLAIN = ("messenger", "instagram", "twilio")


@dataclass(frozen=True, slots=True)
class Feature:
    title: str
    scenario: Callable[[Client, str, int], Awaitable[None]]
    usual: int
    unit: str
    channels: tuple[str, ...] = ("",)
    watched: bool = True
    """Whether it runs in the bot whose loop is watched."""


FEATURES = {
    feature.scenario.__name__: feature
    for feature in (
        Feature("Long reply", Client.long_reply, 4000, "characters", (*CHANNELS, "slack")),
        Feature("Plain reply", Client.plain_reply, 600, "characters", PLAIN),
        Feature("Long history", Client.long_history, 30, "turns", ("telegram",)),
        Feature("Album, with its 1 s wait", Client.album, 3, "photos", ("telegram",)),
        Feature("File in", Client.file_in, 2, "MB", WITH_FILES),
        Feature("File out", Client.file_out, 2, "MB", WITH_FILES),
        Feature("Sheet in", Client.sheet_in, 1000, "rows", ("telegram",)),
        Feature("Table picture", Client.picture, 20, "rows", ("telegram",)),
        Feature("Approval", Client.approvals, 10, "chats at once", WITH_FILES),
        Feature("Manager's approval", Client.referrals, 10, "chats at once", ("telegram",)),
        Feature("Staff's reply", Client.staff_reply, 4000, "characters", ("telegram",)),
        Feature("Export from the desk", Client.export, 30, "turns", ("telegram",)),
        Feature("In-process call", Client.ask, 10, "at once"),
        Feature("SSE", Client.sse, 4000, "characters"),
        Feature("AG-UI", Client.ag_ui, 4000, "characters"),
        Feature("Web upload", Client.upload, 1, "MB"),
        Feature("AI SDK", Client.ai_sdk, 4000, "characters"),
        Feature("A2A", Client.a2a, 4000, "characters"),
        Feature("MCP", Client.mcp, 100, "rows"),
        Feature("Start-up", Client.start_up, 10, "tools", watched=False),
        Feature("Test kit", Client.test_kit, 5, "messages", ("telegram",), watched=False),
    )
}


async def measure(
    client: Client, feature: Feature, channel: str, size: int, rounds: int
) -> dict[str, object]:
    """The first run pays for whatever is loaded on demand, so it is shown apart."""
    times, stalls = [], []
    for _ in range(1 + rounds):
        await client.post("/stalls")
        start = time.perf_counter()
        async with asyncio.timeout(PATIENCE):
            await feature.scenario(client, channel, size)
        times.append(time.perf_counter() - start)
        await asyncio.sleep(0.05)  # The bot has yet to record its last send.
        stalls.append(json.loads(await client.post("/stalls")))
    row: dict[str, object] = {
        "Feature": f"{feature.title}, {channel}" if feature.channels[1:] else feature.title,
        "Size": f"{size:,} {feature.unit}",
        "First ms": 1000 * times[0],
        "Then ms": 1000 * median(times[1:]),
    }
    if feature.watched:
        row["First stall ms"] = 1000 * stalls[0]["stall"]
        row["Later stall ms"] = 1000 * max(each["stall"] for each in stalls[1:])
        row["Stall by CPU ms"] = 1000 * max(each["busy"] for each in stalls)
        row["Garbage collection ms"] = 1000 * max(each["collection"] for each in stalls)
        row["Over 50 ms"] = "yes" if any(each["stall"] > LONGEST_STALL for each in stalls) else ""
    return row


async def run(database: str, features: list[Feature], rounds: int) -> None:
    rows = []
    async with stage_for("featured", database, channels=(*CHANNELS, "slack", *PLAIN)) as stage:
        client = Client(stage, await stage.start())
        for feature in features:
            for channel in feature.channels:
                progress(f"{feature.title} {channel}")
                for size in (feature.usual, 10 * feature.usual):
                    rows.append(await measure(client, feature, channel, size, rounds))
    print_table(f"Features on {database.partition(':')[0]}", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--row", choices=FEATURES, action="append", help="default: all")
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--rounds", type=int, default=3, help="after the first")
    options = parser.parse_args()
    features = [FEATURES[name] for name in options.row or FEATURES]
    with new_store(options.database) as store:
        uvloop.run(run(store.url, features, options.rounds))


if __name__ == "__main__":
    main()
