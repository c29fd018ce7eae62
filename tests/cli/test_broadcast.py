import asyncio
import os

import pytest

from benchmarks.harness import platform_settings, simulators
from channels_core.testing import serve
from tests.agents.documents import xlsx

TEXT = ("--name", "spring", "--channel", "whatsapp", "--text", "Olá, {nome}!")
TEMPLATE = (*TEXT[:4], "--template", "offer", "--language", "pt_BR", "--value", "{Nome}")
MESSY = """Pacientes de março;;
;;
Nome;Telefone;Notas
João;(31) 98765-4321;"uma; duas"
Conceição;5.5319E+12;
;31 98765 4322;
Bia;+55 31 8765-4321;
Caio;31 9876;
#N/D;31 98765 4323;
Eva;31 98765 4324;a;b
Inês;+351 912 345 678;
Ivo;5531900000000;
"""


@pytest.fixture(autouse=True)
def accounts(folder):
    os.environ.update(platform_settings("http://127.0.0.1:9", "http://127.0.0.1:9"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_each_row_that_cannot_be_trusted_is_listed_and_nothing_is_sent(app, cli, folder, encoding):
    (folder / "list.csv").write_text(MESSY, encoding)
    ran = cli("broadcast", "list.csv", *TEXT, "--country", "br", "--dry-run")
    assert ran.out.splitlines() == [
        "Row 5 (5.5319E+12): Its telefone, 5.5319E+12, was rounded. Format that column as text.",
        "Row 6 (31 98765 4322): Its nome is empty.",
        "Row 7 (+55 31 8765-4321): It has the same recipient as row 4.",
        "Row 8 (31 9876): 31 9876 is not a phone number in BR.",
        "Row 9 (31 98765 4323): Its nome is the error #N/D.",
        "Row 10 (31 98765 4324): It has more cells than there are headings.",
        "Row 12 (5531900000000): 5531900000000 is not one whole phone number.",
        "whatsapp:+5531987654321 would get: Olá, João!",
        "whatsapp:+351912345678 would get: Olá, Inês!",
    ]
    assert ran.error.startswith("Rows that can't be trusted: 7 of 9.")
    assert cli("broadcast", "list.csv", *TEXT, "--country", "BR").status == 1
    assert cli("campaigns", "list").out == "There are no campaigns.\n"


def test_a_national_number_is_not_taken_for_another_countrys(app, cli, folder):
    (folder / "list.csv").write_text("phone,nome\n51987654321,Ana\n5551987654321,Bia\n")
    ran = cli("broadcast", "list.csv", *TEXT, "--dry-run", "--skip-bad")
    assert "51987654321 may lack its country code" in ran.out
    assert ran.out.endswith("Recipients: 1. Nothing was sent.\n")


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", TEXT, "no column named phone"),
        (b"phone,name\n", TEXT, "no columns named nome"),
        (b"phone,nome\n", TEXT, "no recipients"),
        (b'phone,nome\n+15550100001,"Ana\n+15550100002,Bia\n', TEXT, "can't be read"),
        (b"phone,nome\n", TEXT[:4], "either --text or --template"),
        (b"phone,nome\n", (*TEXT, "--country", "Brazil"), "two letters"),
    ],
)
def test_a_file_that_cannot_be_used_gets_one_line(app, cli, folder, content, options, cause):
    (folder / "list.csv").write_bytes(content)
    assert cause in cli("broadcast", "list.csv", *options).error


async def test_a_workbook_is_sent_once_however_often_the_command_runs(app, cli, folder):
    rows = [["Lista"], ["Nome", "Celular"], ["Ana", "5531987654321"], ["Bia", "+1 555 010 0002"]]
    (folder / "list.xlsx").write_bytes(xlsx(*rows))
    platform = simulators()["whatsapp"]
    async with serve(platform) as url:
        os.environ["WHATSAPP_API_URL"] = url
        for _ in range(2):
            ran = await asyncio.to_thread(cli, "broadcast", "list.xlsx", *TEMPLATE)
            assert "Of 2: 0 waiting, 0 held, 2 sent" in ran.out

    values = [each.payload["template"]["components"][0]["parameters"] for each in platform.sent]
    assert sorted(each[0]["text"] for each in values) == ["Ana", "Bia"]
    cancelled = await asyncio.to_thread(cli, "campaigns", "cancel", "spring")
    assert cancelled.out.endswith("Cancelled.\n")


def test_a_number_saved_as_a_decimal_is_not_trusted(app, cli, folder):
    (folder / "list.csv").write_text("phone,nome\n+491712345678.0,Hans\n91987654321.0,Bia\n")
    assert cli("broadcast", "list.csv", *TEXT, "--dry-run").out.count("saved as a decimal") == 2


def test_the_command_fails_if_every_message_does(app, cli, folder):
    (folder / "list.csv").write_text("phone,nome\n+15550100001,Ana\n")
    ran = cli("broadcast", "list.csv", *TEXT)  # A text, outside the window.
    assert "1 failed" in ran.out
    assert ran.status == 1
