"""A page of the manual as a program, and what its checks need."""

import ast
import inspect
import re
from pathlib import Path
from types import ModuleType

from channels_core.surfaces.webhooks import webhook_router
from channels_core.testing import simulate
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(path, language="python"):
    """Each fenced block's text, by the number of its fence's line."""
    text = path.read_text()
    found = re.finditer(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return {text.count("\n", 0, each.start()) + 1: each[1] for each in found}


class Page:
    """A page's blocks of Python, which run in order and share one module."""

    def __init__(self, path):
        self.path = path
        self.module = ModuleType("page")
        self.uncalled = set()
        """The functions and lambdas that have been defined and have not run."""
        self.module.__called__ = self.uncalled.discard
        self._waiting = blocks(path)

    async def run(self, through=None, **given):
        """Run the blocks that are left, or those up to the next with the text `through`.

        `given` are the names that the page leaves to its reader. The module is returned.
        """
        vars(self.module).update(given)
        for line in list(self._waiting):
            source = self._waiting.pop(line)
            await self._run_block(ast.parse("\n" * line + source, self.path))
            if through and through in source:
                return self.module
        assert not through, f"{self.path.name} has no more code with {through!r}."
        return self.module

    def shows(self, text):
        """Whether the page has this as a block of plain text, such as a transcript."""
        return f"{text}\n" in blocks(self.path, "text").values()

    async def _run_block(self, tree):
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                self._watch(node)
        ast.fix_missing_locations(tree)
        code = compile(tree, self.path, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if inspect.iscoroutine(running := eval(code, vars(self.module))):
            await running

    def _watch(self, function):
        """Have a function report its call. A profiler would miss those in other threads."""
        name = f"{getattr(function, 'name', 'lambda')} at {function.lineno}:{function.col_offset}"
        self.uncalled.add(name)
        report = ast.Call(ast.Name("__called__", ast.Load()), [ast.Constant(name)], [])
        if isinstance(function, ast.Lambda):
            function.body = ast.BoolOp(ast.Or(), [report, function.body])
        else:
            function.body.insert(1 if ast.get_docstring(function) else 0, ast.Expr(report))


def on_phones(bot, **options):
    """`simulate` for a bot whose page leaves out the channels."""
    bot.runtime.configure(channels={"telegram": Telegram(), "whatsapp": WhatsApp()})
    bot.router = webhook_router(bot.runtime)
    return simulate(bot, **options)
