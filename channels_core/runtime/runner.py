"""Running one tool: the same way for a model, a plain function, an approval and MCP."""

import logging
import os
import re
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from channels_core import telemetry
from channels_core.calling import call
from channels_core.catalog import Catalog, Component, widget_kind, widgets
from channels_core.errors import ToolError
from channels_core.messages import Actor, File
from channels_core.runtime.app import App
from channels_core.texts import Texts
from channels_core.tools import Arguments, Context, Present, Tool

logger = logging.getLogger(__name__)

_URL = re.compile(r"\b[a-z][a-z0-9+]{1,20}://\S+")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str
    """For the model."""
    deliberate: bool
    """Whether it is a ToolError, whose words are fit for a person too."""


async def catalog_of(app: App, actor: Actor) -> Catalog:
    catalog = app.catalog.speaking(app.languages[actor.language])
    return catalog.only(await call(app.catalog_for, actor)) if app.catalog_for else catalog


async def may_use(tool: Tool, actor: Actor) -> bool:
    return not tool.allow or bool(await call(tool.allow, actor))


async def execute(tool: Tool, context: Context, arguments: Arguments, texts: Texts) -> Any:
    """Run a tool on validated arguments. What it shows is left in `context.effects`."""
    with telemetry.span("tool", tool=tool.name):
        output = await tool.run(context, arguments)
    return await present(output, context, texts, tool.present)


async def present(output: Any, context: Context, texts: Texts, how: Present | None = None) -> Any:
    """Show an output. Returns it, but with files as their names."""
    files = output if isinstance(output, list | tuple) else [output]
    if files and all(isinstance(each, File) for each in files):
        context.effects += files
        return {"files": [each.name for each in files]}
    try:
        if how:
            components = [await call(how, output)]
        elif isinstance(output, Component):
            components = [output]
        else:
            components = await call(widgets, output, texts) if widget_kind(output) else []
        for component in components:
            if component is not None:
                await context.emit_ui(component)
    except Exception:
        logger.exception("Presenting a tool's output failed")
    return output


def as_text(output: Any) -> str:
    """A tool's output as a model reads it."""
    if isinstance(output, str):
        return output
    try:
        return to_json(
            output, by_alias=True, bytes_mode="base64", inf_nan_mode="null", fallback=_unknown
        ).decode()
    except ValueError:  # It holds itself, or half a surrogate pair. The tool has run all the same.
        return repr(output)


def _unknown(value: object) -> str:
    # Its attributes aren't ours to hand to a model: a database row may hold a password's hash.
    if " object at 0x" not in (text := str(value)):
        return text
    name = type(value).__name__
    logger.warning("A model can't read a %s. Return a dict, dataclass or pydantic model.", name)
    return f"[An unreadable {name}. Say that you can't get this data.]"


def failure(tool: str, error: Exception) -> Failure:
    if isinstance(error, ToolError):
        return Failure(str(error), deliberate=True)
    logger.error("The tool %s failed", tool, exc_info=error)
    return Failure(f"{type(error).__name__}: {redact(str(error))}", deliberate=False)


def redact(message: str) -> str:
    """A model may repeat what it reads, and errors often quote a URL with a key in it."""
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            message = message.replace(value, "[secret]")
    return _URL.sub("[URL]", message)
