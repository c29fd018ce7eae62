"""The manual's code runs, and its links lead somewhere."""

import ast
import inspect
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

import channels_core
from channels_core import Bot, Bounds

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


async def run_page(page, monkeypatch):
    """The blocks of a page share one namespace, which is returned."""
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    for block in blocks(page):
        code = compile(block, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if inspect.iscoroutine(running := eval(code, vars(module))):
            await running
    return module


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("TELEGRAM_API", "WHATSAPP_API", "EVOLUTION_API", "ANTHROPIC_BASE", "OPENAI_BASE"):
        monkeypatch.setenv(f"{name}_URL", "http://127.0.0.1:9")


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
async def test_the_code_runs(page, monkeypatch):
    module = await run_page(page, monkeypatch)
    assert [name for name in vars(module) if not name.startswith("__")]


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
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
