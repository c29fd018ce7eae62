"""The manual's code runs, and its links lead somewhere."""

import ast
import asyncio
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import channels_core
from channels_core import Bot, Bounds
from channels_core.cli import scaffold
from channels_core.testing import ScriptedModel, simulate, use_tool

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


async def run_blocks(sources, monkeypatch):
    """They share one namespace, which is returned."""
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    for block in sources:
        code = compile(block, "<page>", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if inspect.iscoroutine(running := eval(code, vars(module))):
            await running
    return module


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("TELEGRAM_API", "WHATSAPP_API", "EVOLUTION_API", "ANTHROPIC_BASE", "OPENAI_BASE"):
        monkeypatch.setenv(f"{name}_URL", "http://127.0.0.1:9")


@pytest.mark.parametrize("page", list(filter(blocks, PAGES[1:])), ids=lambda page: page.name)
async def test_the_code_runs(page, monkeypatch):
    module = await run_blocks(blocks(page), monkeypatch)
    assert [name for name in vars(module) if not name.startswith("__")]


async def test_the_testing_pages_test_passes(monkeypatch, replay):
    scaffold.write(Path())
    module = await run_blocks(blocks(ROOT / "docs/testing.md")[:1], monkeypatch)
    await asyncio.to_thread(module.test_the_answer_survives_a_rate_limit, replay)


async def test_the_readmes_bot_draws_and_asks_first_on_both_channels(monkeypatch):
    bot, _ = blocks(README)
    module = await run_blocks([bot], monkeypatch)
    script = (use_tool("my_orders"), "Here they are.", use_tool("refund", order_id="A-1001"))
    async with simulate(module.bot, app=module.app, agent=ScriptedModel(*script * 2)) as simulation:
        for phone in simulation["telegram"], simulation["whatsapp"]:
            (table,) = await phone.say("My orders?")
            assert (table.file.data[:4], table.text) == (b"\x89PNG", "Here they are.")
            (card,) = await phone.say("Refund it")
            assert card.text == "Refund order A-1001?"
            (outcome,) = await phone.tap("Approve")
            assert outcome.text == "Order A-1001 is refunded."


def test_the_readmes_steps_work_in_an_empty_folder():
    _, test = blocks(README)
    Path(test.splitlines()[0].removeprefix("# ")).write_text(test)
    init, check = re.findall(r"^(?:agent-channels init|pytest).*", README.read_text(), re.MULTILINE)
    for line in init, check:
        name, *arguments = shlex.split(line, comments=True)
        command = [Path(sys.executable).with_name(name), *arguments]
        ran = subprocess.run(command, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "test_orders.py ." in ran.stdout


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_option_and_public_name_is_in_the_manual():
    settings = (ROOT / "docs/settings.md").read_text()
    options = [*inspect.signature(Bot).parameters, *inspect.signature(Bounds).parameters]
    assert [name for name in options if f"`{name}`" not in settings] == []
    words = set(re.findall(r"\w+", "".join(page.read_text() for page in PAGES)))
    assert set(channels_core.__all__) - words == set()


def test_the_readme_lists_every_page():
    readme = README.read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
