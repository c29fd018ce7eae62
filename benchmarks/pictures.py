"""How fast a 20 × 5 table becomes a PNG, beside dataframe-image, and whether memory stays level.

Run `python benchmarks/pictures.py`. It reads /proc, so it needs Linux. dataframe-image is
installed into a temporary environment, and draws with the same Chromium.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from channels_core.catalog import DataTable
from renderers import Images, find_chromium

PEER = """
import io, json, statistics, sys, time
import dataframe_image, pandas

times = []
for rows in json.load(sys.stdin):
    start = time.perf_counter()
    dataframe_image.export(pandas.DataFrame(rows), io.BytesIO(), chrome_path=sys.argv[1])
    times.append(time.perf_counter() - start)
print(statistics.median(times[1:]))
"""

QUIET = "--disable-background-networking --disable-component-update --disable-sync --no-sandbox"


def rows(seed: int) -> list[dict[str, object]]:
    return [
        {
            "order": f"A-{1000 + seed + row}",
            "date": f"2027-01-{1 + (seed + row) % 28:02}",
            "item": ("Trail shoes", "Rain jacket", "Headlamp")[(seed + row) % 3],
            "status": ("Shipped", "Packed")[row % 2],
            "total": f"{(seed * 37 + row * 113) % 900 + 9.9:.2f}",
        }
        for row in range(20)
    ]


def family(pid: int) -> Iterator[Path]:
    process = Path(f"/proc/{pid}")
    yield process
    for children in process.glob("task/*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                yield from family(int(child))


def usage() -> tuple[float, float]:
    """CPU seconds and megabytes, of this process, Playwright's driver and the browser."""
    ticks = kilobytes = 0
    for process in family(os.getpid()):
        with suppress(OSError, IndexError):
            ticks += sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
            kilobytes += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return ticks / os.sysconf("SC_CLK_TCK"), kilobytes / 1024


async def ours(total: int) -> float:
    images = Images()

    async def draw(seed: int) -> float:
        start = time.perf_counter()
        await images.draw(DataTable.from_rows(rows(seed), title="Orders"))
        return time.perf_counter() - start

    async def draw_all(seeds: range) -> None:
        pending = iter(seeds)

        async def work() -> None:
            for seed in pending:
                await draw(seed)

        await asyncio.gather(*(work() for _ in range(8)))

    try:
        print(f"first picture     {await draw(0) * 1000:7.0f} ms")
        warm = statistics.median([await draw(seed) for seed in range(1, 50)])
        print(f"warm, median      {warm * 1000:7.1f} ms")
        await draw_all(range(50, 200))
        (cpu, early), start = usage(), time.perf_counter()
        await draw_all(range(200, total))
        seconds, (later_cpu, late) = time.perf_counter() - start, usage()
    finally:
        await images.close()
    print(f"8 at a time       {(total - 200) / seconds:7.1f} a second")
    print(f"CPU per picture   {(later_cpu - cpu) / (total - 200) * 1000:7.1f} ms")
    print(f"memory after 200  {early:7.0f} MB; after {total}, {late:.0f} ({late / early - 1:+.0%})")
    return warm


def peer(chromium: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        python, browser = Path(scratch, "bin", "python"), Path(scratch, "chromium")
        subprocess.run([sys.executable, "-m", "venv", scratch], check=True)
        install = ["-m", "pip", "install", "-q", "--disable-pip-version-check", "dataframe-image"]
        subprocess.run([python, *install], check=True)
        browser.write_text(f'#!/bin/sh\nexec "{chromium}" {QUIET} "$@"\n')
        browser.chmod(0o700)
        tables = json.dumps([rows(seed) for seed in range(8)])
        return float(
            subprocess.check_output([python, "-c", PEER, browser], input=tables, text=True)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=2000, help="more than 200")
    parser.add_argument("--no-peer", action="store_true", help="leave dataframe-image out")
    options = parser.parse_args()
    if options.pictures <= 200:
        parser.error("--pictures must be more than 200")
    warm = asyncio.run(ours(options.pictures))
    if not options.no_peer:
        theirs = peer(asyncio.run(find_chromium()))
        print(f"dataframe-image   {theirs * 1000:7.0f} ms, {theirs / warm:.0f} times as long")


if __name__ == "__main__":
    main()
