"""A vast table goes out whole, and no browser starts for it."""

import io
from xml.etree import ElementTree
from zipfile import ZipFile

import anydoc
import pytest

from channels_core import DataTable
from channels_core.catalog import Catalog, Renderers
from channels_core.errors import ConfigError
from channels_core.text import Span, Table
from renderers import Images


@pytest.fixture
async def images(tmp_path):
    """Their browser can't start."""
    images = Images(chromium=tmp_path / "absent")
    yield images
    await images.close()


def cells(file):
    sheet = ElementTree.fromstring(ZipFile(io.BytesIO(file.data)).read("xl/sheet.xml"))
    return [["".join(cell.itertext()) for cell in row] for row in sheet.iterfind(".//{*}row")]


async def test_ten_thousand_rows_are_one_spreadsheet_that_another_program_reads(images):
    rows = [{"order": f"A{n}", "name": "山田"} for n in range(10_000)]
    [file] = await images.draw(DataTable.from_rows(rows, title="Orders"))
    assert file.name == "Orders.xlsx"
    lines = anydoc.to_markdown_bytes(file.data).strip().splitlines()
    assert lines[-10_000:] == [f"| A{n} | 山田 |" for n in range(10_000)]


async def test_text_stays_text_and_a_link_keeps_its_address(images):
    texts = ["=1+1", " 007", "<b>&amp;", "a\x1bb", "_x0041_"]
    row = (*((Span(each),) for each in texts), (Span("Track", url="https://example.com/1"),))
    [file] = await images.draw(Table(header=row, rows=(row,) * 1000, align=("left",) * 6))
    written = [*texts[:3], "a_x001B_b", "_x005F_x0041_", "Track (https://example.com/1)"]
    assert cells(file) == [written] * 1001


async def test_a_cell_that_excel_would_cut_sends_the_table_as_text(images, caplog):
    table = DataTable.from_rows([{"note": "x" * 40_000}] * 6)
    forms = await Renderers(Catalog(), images).render(Catalog().present(table), ["telegram"])
    assert forms == [table.document()]
    assert "at most 32,767" in caplog.text


async def test_a_template_is_never_bypassed(tmp_path):
    images = Images(templates={DataTable: "{{ rows | length }} rows"}, chromium=tmp_path / "absent")
    with pytest.raises(ConfigError, match="absent"):
        await images.draw(DataTable.from_rows([{"secret": n} for n in range(6000)]))
    await images.close()
