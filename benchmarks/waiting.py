"""The two waits that people feel: for a lone message's answer, and for a process to start."""

import argparse
import time
from statistics import median

import uvloop

from benchmarks.harness import CHANNELS, Server, cpu_seconds, new_store, print_table, scratch
from benchmarks.load import connect, mock_platforms


async def lone_message(channel: str, head_start: bool, rounds: int) -> dict[str, object]:
    """With the default burst window, and a model that takes a second."""
    with new_store("sqlite") as store, scratch() as folder:
        async with mock_platforms() as mock:
            settings = {**mock.settings, "JOB": "whole", "DATABASE": store.url}
            settings |= {"MODEL_SECONDS": "1", "WINDOW": "1", "HEAD_START": "1" * head_start}
            probes = mock.prepare(channel, rounds, chats=rounds)
            async with (
                Server("ours", settings, folder) as server,
                connect([server.port], f"/webhooks/{channel}", 1) as load,
            ):
                await load.keep(1, probes, 600)
    for probe in probes:
        probe.check()
    seconds = median(probe.answered - probe.posted for probe in probes)
    return {"Channel": channel, "head_start": str(head_start), "Seconds": seconds}


async def start(channel: str, job: str, rounds: int) -> dict[str, object]:
    """From the process's start until its first answer. The first round only makes the store."""
    clock, cpu = [], []
    with new_store("sqlite") as store, scratch() as folder:
        async with mock_platforms() as mock:
            settings = {**mock.settings, "JOB": job, "DATABASE": store.url, "CHANNEL": channel}
            for probe in mock.prepare(channel, rounds + 1, chats=1):
                began = time.perf_counter()
                async with (
                    Server("ours", settings, folder) as server,
                    connect([server.port], f"/webhooks/{channel}", 1) as load,
                ):
                    await load.keep(1, [probe], 60)
                    cpu.append(cpu_seconds(server.pid))
                probe.check()
                clock.append(probe.answered - began)
    agent = "A model" if job == "whole" else "A function"
    return {
        "Channel": channel,
        "Agent": agent,
        "Seconds": median(clock[1:]),
        "CPU": median(cpu[1:]),
    }


async def main(options: argparse.Namespace) -> None:
    if options.only != "start":
        cases = [(channel, early) for channel in CHANNELS for early in (True, False)]
        rows = [await lone_message(*case, options.rounds) for case in cases]
        print_table("A lone message", rows)
    if options.only != "lone":
        jobs = [(channel, job) for channel in CHANNELS for job in ("whole", "fixed")]
        rows = [await start(*job, options.rounds) for job in jobs]
        print_table("From start to the first answer", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=("lone", "start"))
    uvloop.run(main(parser.parse_args()))
