"""Running one tool: the same way for a model, a plain function, an approval and MCP."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Literal

from pydantic_core import to_json

from channels_core import telemetry
from channels_core.calling import call
from channels_core.catalog import Catalog, Component, widget_kind, widgets
from channels_core.config import Config
from channels_core.errors import Denied, ToolError, ToolRefused
from channels_core.messages import Actor, File
from channels_core.store.jobs import LeaseLost
from channels_core.texts import Texts
from channels_core.tools import Approval, Arguments, Context, Present, Tool
from channels_core.tools.signature import Signature

logger = logging.getLogger(__name__)

NOT_POSSIBLE = "This action isn't possible now."

_URL = re.compile(r"\b[a-z][a-z0-9+]{1,20}://\S+")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a tool call gave no output."""

    reason: str
    """For the model."""
    deliberate: bool
    """Whether it is a ToolError, whose words are fit for a person too."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """How a tool call went. "unknown" is for an action that may or may not have taken effect."""

    state: Literal["done", "failed", "unknown"]
    output: Any = None
    failure: Failure | None = None


async def attempt(
    tool: Tool,
    context: Context,
    arguments: Arguments,
    texts: Texts,
    *,
    seconds: float | None = None,
    begin: Callable[[], Awaitable[bool]] | None = None,
    begun: bool = False,
) -> Attempt:
    """Validate the arguments and run the tool. What it shows is left in `context.effects`.

    An action is checked again first, and then `begin` may record its start, or return False to
    prevent it. With `begun`, an earlier attempt has done both.
    """
    try:
        async with limited(seconds):
            values = tool.validate(arguments)
            if tool.approval and not begun:
                if not await may_use(tool, context.actor):
                    raise Denied(NOT_POSSIBLE)
                await preflight(tool.approval, context, values)
                if not (begun := not begin or await begin()):
                    return Attempt("unknown", failure=Failure("It had begun.", deliberate=False))
            with telemetry.span("tool", tool=tool.name):
                output = await tool.run(context, values)
            return Attempt("done", await present(output, context, texts, tool.present))
    except LeaseLost:
        raise
    except Exception as error:
        # Only a ToolError says that nothing happened: a call that timed out may have arrived.
        unknown = begun and not isinstance(error, ToolError)
        return Attempt("unknown" if unknown else "failed", failure=failure(tool.name, error))


@asynccontextmanager
async def limited(seconds: float | None) -> AsyncIterator[None]:
    """Give the app's code so long, and then raise a TimeoutError that is worded for a model."""
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            yield
    except Exception as error:
        if not limit.expired():
            raise
        late = f"It gave no answer within {seconds} seconds. Don't call it again now."
        raise TimeoutError(late) from error


async def catalog_of(config: Config, actor: Actor, texts: Texts) -> Catalog:
    """The components that this actor may be shown, in their language."""
    catalog = config.catalog.speaking(texts)
    return catalog.only(await call(config.catalog_for, actor)) if config.catalog_for else catalog


async def may_use(tool: Tool, actor: Actor) -> bool:
    """Ask the tool's `allow`."""
    return not tool.allow or bool(await call(tool.allow, actor))


async def preflight(approval: Approval, context: Context, values: Arguments) -> None:
    """Raise Denied if the action's own check refuses."""
    if approval.preflight and await call_with(approval.preflight, context, values) is False:
        raise Denied(NOT_POSSIBLE)


async def call_with(function: Callable[..., Any], context: Context, values: Arguments) -> Any:
    """Pass a function those of the action's arguments that it names, and `ctx`."""
    signature = Signature(function)
    names = {each.name for each in signature.parameters}
    takes_all = any(each.kind is each.VAR_KEYWORD for each in signature.parameters)
    arguments = {name: value for name, value in values.items() if takes_all or name in names}
    return await call(function, **dict.fromkeys(signature.contexts, context), **arguments)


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
    """What a model may read of an exception. Any but a ToolError is logged."""
    if isinstance(error, ToolError):
        return Failure(str(error), deliberate=not isinstance(error, ToolRefused))
    logger.error("The tool %s failed", tool, exc_info=error)
    return Failure(f"{type(error).__name__}: {_without_secrets(str(error))}", deliberate=False)


def _without_secrets(message: str) -> str:
    """A model may repeat what it reads, and errors often quote a URL with a key in it."""
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            message = message.replace(value, "[secret]")
    return _URL.sub("[URL]", message)
