"""The manual's code does what its page says, and its links lead somewhere.

The check of `docs/some-page.md` is `async def check(page)` in `pages/some_page.py`. It runs the
page's code and plays what the page promises. Its other parameters are fixtures, which can't be
async. A page needs no check if each of its blocks has an `assert` and calls what it defines.
"""

import ast
import importlib
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

import channels_core
from channels_core import Bot, Bounds
from channels_core.sentences import SENTENCES
from tests.docs.support import PAGES, README, ROOT, Page, blocks

CHECKS = {path.stem for path in Path(__file__).with_name("pages").glob("*.py")}
WITH_CODE = {path.stem.lower().replace("-", "_"): path for path in PAGES if blocks(path)}
PUBLIC = [
    *(package.parent.name for package in sorted(ROOT.glob("channels_*/__init__.py"))),
    *(f"channels_core.{name}" for name in ("agents", "surfaces", "testing")),
    "renderers",
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def asserts(source):
    return any(isinstance(node, ast.Assert) for node in ast.walk(ast.parse(source)))


@pytest.mark.parametrize("name", sorted({*WITH_CODE, *CHECKS}))
async def test_the_code_does_what_its_page_says(name, monkeypatch, request):
    assert name in WITH_CODE, f"pages/{name}.py checks no page with code."
    page = Page(WITH_CODE[name])
    monkeypatch.setitem(sys.modules, "page", page.module)
    if name in CHECKS:
        check = importlib.import_module(f"tests.docs.pages.{name}").check
        _, *fixtures = inspect.signature(check).parameters
        await check(page, *map(request.getfixturevalue, fixtures))
    else:
        unchecked = [line for line, source in blocks(page.path).items() if not asserts(source)]
        assert not unchecked, f"Write pages/{name}.py: nothing checks the code at these lines."
    await page.run()
    assert not page.uncalled, f"Have pages/{name}.py exercise these functions."


def test_the_readmes_steps_work_in_an_empty_folder():
    init, check = re.findall(r"^(?:agent-channels init|pytest).*", README.read_text(), re.MULTILINE)
    for line in init, check:
        name, *arguments = shlex.split(line, comments=True)
        command = [Path(sys.executable).with_name(name), *arguments]
        ran = subprocess.run(command, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "test_app.py .." in ran.stdout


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


def test_troubleshooting_quotes_the_bots_own_sentences():
    page = (ROOT / "docs/troubleshooting.md").read_text()
    quoted = re.findall(r'^\| "(.*?)" \|', page, re.MULTILINE)
    sentences = "\n".join(english for english, *_ in SENTENCES.values())
    assert quoted
    assert [each for each in quoted if each not in sentences] == []


def test_the_readme_lists_every_page():
    readme = README.read_text()
    pages = [*ROOT.glob("docs/*.md"), ROOT / "docs/reference/index.md"]
    assert [page.name for page in pages if f"({page.relative_to(ROOT)})" not in readme] == []


@pytest.mark.parametrize("package", PUBLIC)
def test_the_api_reference_has_every_public_name(package):
    text = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    documented = [resolve_name(each) for each in re.findall(r"^::: (\S+)", text, re.MULTILINE)]
    module = importlib.import_module(package)
    public = [getattr(module, name) for name in module.__all__]
    unlisted = [each for each in public if each not in documented]
    assert [each for each in unlisted if inspect.getmodule(each) not in documented] == []
