"""Start-up, a turn and memory with 5,000 tenants in one process, against one tenant.

Messages are dealt to the tenants in turn, so that each finds its tenant as cold as it can be. A
first round, which is measured apart, has every tenant read and connected.
"""

import argparse
import os
import statistics
from itertools import cycle

import psutil
import uvloop

from benchmarks.harness import (
    DATABASES,
    Server,
    Store,
    allow_many_sockets,
    cpu_seconds,
    new_store,
    print_table,
    progress,
    scratch,
)
from benchmarks.load import PATIENCE, connect, mock_platforms
from channels_core import Bot
from channels_telegram import Telegram

IN_FLIGHT = 100


async def measure(store: Store, count: int, messages: int) -> dict[str, float]:
    ids = [f"shop{number}" for number in range(count)]
    with scratch() as folder:
        async with mock_platforms() as mock:
            os.environ.update(mock.settings, AGENT_CHANNELS_KEY="the key of this benchmark")
            async with Bot(None, database=store.url, worker=False) as bot:
                for number, id in enumerate(ids, 1):
                    secret = mock.settings["TELEGRAM_WEBHOOK_SECRET"]
                    channel = Telegram(token=f"{number}:token", webhook_secret=secret, pace=False)
                    await bot.tenants.put(id, channels=[channel], settings={"name": id})
            probes = mock.prepare("telegram", 2 * messages, chats=messages)
            for rounds in (probes[:messages], probes[messages:]):
                for probe, id in zip(rounds, cycle(ids)):
                    probe.path = f"/webhooks/{id}/telegram"
            async with (
                Server("ours", {"JOB": "whole", "DATABASE": store.url}, folder) as server,
                connect([server.port], "", IN_FLIGHT) as load,
            ):
                figures = {"Start-up CPU s": cpu_seconds(server.pid)}
                for name, part in (("First", probes[:messages]), ("Later", probes[messages:])):
                    before = cpu_seconds(server.pid, store.pid)
                    await load.keep(IN_FLIGHT, part, PATIENCE)
                    used = cpu_seconds(server.pid, store.pid) - before
                    figures[f"{name} turn CPU ms"] = 1000 * used / messages
                process = psutil.Process(server.pid)
                figures["Peak MB"] = server.peak_megabytes
                figures |= {"Threads": process.num_threads(), "Descriptors": process.num_fds()}
    for probe in probes:
        probe.check()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, action="append", help="default: both")
    parser.add_argument("--tenants", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=3, help="the median of so many is given")
    options = parser.parse_args()
    allow_many_sockets()
    table = []
    for kind in options.database or DATABASES:
        runs: dict[int, list[dict[str, float]]] = {1: [], options.tenants: []}
        for count in [*runs] * options.runs:
            progress(f"{kind}: {count:,} tenants")
            with new_store(kind) as store:
                runs[count].append(uvloop.run(measure(store, count, options.tenants)))
        for count, found in runs.items():
            medians = {name: statistics.median(run[name] for run in found) for name in found[0]}
            table.append({"Database": kind, "Tenants": count, **medians})
    print_table("Many tenants in one process", table)


if __name__ == "__main__":
    main()
