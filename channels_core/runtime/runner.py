"""Running one tool: the same way for a model, a plain function, an approval and MCP."""

import logging
import os
import re
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from channels_core import telemetry
from channels_core.calling import call
from channels_core.catalog import Catalog, Component, widgets
from channels_core.errors import ToolError
from channels_core.messages import Actor, File
from channels_core.runtime.app import App
from channels_core.texts import Texts
from channels_core.tools import Arguments, Context, Tool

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
    return app.catalog.only(await call(app.catalog_for, actor)) if app.catalog_for else app.catalog


async def may_use(tool: Tool, actor: Actor) -> bool:
    return not tool.allow or bool(await call(tool.allow, actor))


async def execute(tool: Tool, context: Context, arguments: Arguments, texts: Texts) -> Any:
    """Run a tool on validated arguments. What it shows is left in `context.effects`."""
    with telemetry.span("tool", tool=tool.name):
        output = await tool.run(context, arguments)
    if isinstance(output, File):
        await context.send_file(output)
        return {"file": output.name}
    try:
        for component in await _components(tool, output, texts):
            await context.emit_ui(component)
    except Exception:
        logger.exception("Presenting the output of %s failed", tool.name)
    return output


def as_text(output: Any) -> str:
    """A tool's output as a model reads it."""
    if isinstance(output, str):
        return output
    try:
        return to_json(output, by_alias=True, bytes_mode="base64", serialize_unknown=True).decode()
    except ValueError:  # It holds itself, or half a surrogate pair. The tool has run all the same.
        return repr(output)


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


async def _components(tool: Tool, output: Any, texts: Texts) -> list[Component]:
    if tool.present:
        component = await call(tool.present, output)
        return [] if component is None else [component]
    return [output] if isinstance(output, Component) else widgets(output, texts)
