"""Pictures from a real Chromium."""

import asyncio
import io
import os
import re
import shlex
import signal
from itertools import groupby

import pytest
import pytest_asyncio
from PIL import Image

from channels_core import catalog
from channels_core.catalog import Catalog, Component, DataTable, Renderers, Text
from channels_core.errors import ConfigError
from renderers import Images, Theme, find_chromium
from renderers.tab import Tab

pytestmark = pytest.mark.asyncio(loop_scope="module")

RED, GREEN = (255, 0, 0), (0, 255, 0)


class Raw(Component):
    html: str


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def images():
    images = Images(templates={Raw: "{{ html | safe }}"}, theme=Theme(accent="#f00"))
    yield images
    await images.close()


def table(rows, columns=2, cell="x"):
    return DataTable.from_rows([{f"c{n}": cell for n in range(columns)}] * rows, title="Orders")


def picture(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


def stripes(data, color, x=40):
    """The height of each run of `color`, down a line near the left edge."""
    page = picture(data)
    line = (page.getpixel((x, y)) for y in range(page.height))
    return [len(list(run)) for found, run in groupby(line) if found == color]


async def test_a_table_is_one_picture_for_a_phone(images):
    [file] = await images.draw(table(20, 5))
    assert (file.name, file.media_type) == ("Orders.png", "image/png")
    assert picture(file.data).width == 800


async def test_pages_repeat_the_header_and_hold_every_row_whole(images):
    heights = [20 + 7 * n % 40 for n in range(50)]
    rows = "".join(
        f'<tr><td><div style="height: {each}px; width: 50px; background: #0f0"></div>'
        for each in heights
    )
    html = f'<table class="data"><thead><tr><th>Header</thead><tbody>{rows}</table>'
    pages = [each.data for each in await images.draw(Raw(html=html))]
    assert len(pages) == 4
    assert [stripes(each, RED) for each in pages] == [[4]] * 4
    assert [run / 2 for each in pages for run in stripes(each, GREEN, x=60)] == heights
    assert all(picture(each).height <= 1.9 * 800 for each in pages)


async def test_a_long_table_is_one_document(images):
    rows = [{"n": n, "link": f"https://example.com/{n}"} for n in range(400)]
    link = catalog.Column(key="link", label="Link", format="link")
    [file] = await images.draw(DataTable.from_rows(rows, columns=["n", link], title="All: 2027/1"))
    assert (file.name, file.media_type) == ("All-2027-1.pdf", "application/pdf")
    found = re.findall(rb"/URI \(https://example.com/(\d+)\)", file.data)
    assert sorted(map(int, found)) == list(range(400))


@pytest.mark.parametrize("wide", [table(2, 14, "12,345.00"), table(1, 3, "x" * 900)])
async def test_a_wide_table_is_rearranged_and_not_shrunk(images, wide):
    assert all(picture(each).width <= 2 * 520 for each in await images.png(wide))


async def test_a_very_wide_template_stays_within_photo_limits(images):
    [page] = await images.png(Raw(html='<p style="width: 6000px">wide</p>'))
    width, height = picture(page).size
    assert width + height <= 10_000
    assert width / height <= 20


async def test_cjk_arabic_and_emoji_have_glyphs(images):
    # A missing glyph is the same box for every character.
    letters = ["山", "川", "한", "글", "ب", "ع", "📦", "🚚"]
    pictures = [(await images.png(Text(text=each)))[0] for each in letters]
    assert len(set(pictures)) == len(letters)


async def test_markup_in_props_stays_text(images):
    markup = '"><div style="height:50px;background:#0f0"></div>'
    [control] = await images.png(Raw(html=markup))
    assert stripes(control, GREEN) == [100]
    everything = catalog.Card(
        title=markup,
        children=[
            DataTable.from_rows([{markup: markup}], title=markup),
            catalog.Chart(
                type="line",
                x_key="x",
                unit=markup,
                series=[{"key": "y", "label": markup}],
                data=[{"x": markup, "y": 1}],
            ),
            catalog.KpiCards(items=[{"label": markup, "value": markup, "delta": markup}]),
            catalog.SourceCards(items=[{"title": markup, "snippet": markup, "source": markup}]),
            catalog.Checklist(items=[{"label": markup, "note": markup}]),
            catalog.Timeline(events=[{"title": markup, "date": markup, "description": markup}]),
            catalog.CodeBlock(code=markup, title=markup),
            catalog.Diff(before="", after=markup, language=markup),
            catalog.Callout(title=markup, text=markup),
            catalog.Link(text=markup, url='https://example.com/"style="background:#0f0'),
            catalog.Image(alt=markup, url='https://example.com/"style="background:#0f0'),
            *(kind(text=markup) for kind in (catalog.Heading, catalog.Badge, Text)),
        ],
    )
    for page in await images.png(everything):
        assert GREEN not in {color for _, color in picture(page).getcolors(1 << 24)}


async def test_the_page_runs_no_script_and_loads_nothing(images, tmp_path):
    connections = []

    def note(_, writer):
        connections.append(writer)
        writer.close()

    Image.new("RGB", (80, 80), GREEN).save(tmp_path / "own.png")
    async with await asyncio.start_server(note, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        html = f"""
            <img src="{(tmp_path / "own.png").as_uri()}" width=80 height=80>
            <img src="{url}" onerror="document.body.style.background = '#0f0'">
            <link rel=stylesheet href="{url}"><link rel=preconnect href="{url}">
            <iframe src="{url}"></iframe><p style="background: url({url})">text</p>
        """
        await images.png(catalog.Image(url=url))
        await images.png(Raw(html=html))
        [page] = await images.png(Raw(html=html))
        assert (await images.pdf(Raw(html=html))).startswith(b"%PDF")
    assert (connections, stripes(page, GREEN)) == ([], [])


async def test_pictures_drawn_at_once_do_not_mix(images):
    heights = range(10, 22)
    blocks = (Raw(html=f'<p style="height: {each}px; background: #0f0">') for each in heights)
    pictures = await asyncio.gather(*map(images.png, blocks))
    assert [stripes(page, GREEN) for [page] in pictures] == [[2 * each] for each in heights]


@pytest_asyncio.fixture(loop_scope="module")
async def watched(tmp_path):
    """The path of a Chromium that notes its process id at each start, and a way to read them."""
    log, path = tmp_path / "pids", tmp_path / "chromium"
    real = shlex.quote(str(await find_chromium()))
    path.write_text(f'#!/bin/sh\necho $$ >> {shlex.quote(str(log))}\nexec {real} "$@"\n')
    path.chmod(0o700)
    log.touch()
    return path, lambda: [int(each) for each in log.read_text().split()]


async def test_the_browser_starts_once_and_again_if_killed_mid_render(watched, monkeypatch):
    path, pids = watched
    images = Images(chromium=path)
    assert pids() == []
    try:
        first, _ = await asyncio.gather(images.png(table(3)), images.png(table(3)))
        [pid] = pids()

        async def killed_first(tab, *arguments, **options):
            monkeypatch.undo()
            os.kill(pid, signal.SIGKILL)
            return await tab.load(*arguments, **options)

        monkeypatch.setattr(Tab, "load", killed_first)
        assert await images.png(table(3)) == first
    finally:
        await images.close()
    assert len(pids()) == 2
    with pytest.raises(ProcessLookupError):
        os.kill(pids()[1], 0)


async def test_closing_kills_a_frozen_browser(watched):
    path, pids = watched
    images = Images(chromium=path)
    await images.png(table(3))
    os.kill(pids()[0], signal.SIGSTOP)
    await asyncio.wait_for(images.close(), 20)  # Left to itself, the driver waits for 30.
    with pytest.raises(ProcessLookupError):
        os.kill(pids()[0], 0)


async def test_the_text_goes_when_the_time_is_up(tmp_path):
    path, hold = tmp_path / "chromium", tmp_path / "hold"
    hold.touch()
    path.write_text(f"#!/bin/sh\nwhile [ -e {shlex.quote(str(hold))} ]; do sleep 0.05; done\n")
    path.chmod(0o700)
    images = Images(chromium=path, timeout=0.2)
    with pytest.raises(TimeoutError):
        await images.png(table(3))
    forms = await Renderers(Catalog(), images).render(Catalog().present(table(3)), ["telegram"])
    hold.unlink()
    await images.close()
    assert forms == [table(3).document()]


async def test_a_setting_wins_and_a_wrong_one_is_named(watched, monkeypatch):
    path, _ = watched
    monkeypatch.setenv("CHROMIUM_PATH", str(path.with_name("absent")))
    assert await find_chromium(path) == path
    images = Images()
    with pytest.raises(ConfigError, match=r"CHROMIUM_PATH is .*absent"):
        await images.png(table(1))
    await images.close()


async def test_with_no_chromium_the_error_says_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.delenv("CHROMIUM_PATH", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    with pytest.raises(ConfigError, match="playwright install chromium"):
        await find_chromium()
