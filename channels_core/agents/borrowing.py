"""The tools of an MCP server or a pydantic-ai toolset, as tools of the bot's own."""

import hashlib
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError
from pydantic_ai import BinaryContent, ModelRetry, RunContext, RunUsage, ToolReturn
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models.test import TestModel
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

from channels_core.calling import call
from channels_core.catalog import explain
from channels_core.errors import ConfigError, ToolError, ToolRefused
from channels_core.messages import File
from channels_core.tools import Approval, Arguments, Context, Tool
from channels_core.tools.toolset import Toolset

logger = logging.getLogger(__name__)

_OPENINGS = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")
"""The ways in which a schema can name arguments besides its `properties`."""


class Lender:
    """One toolset. It connects for each use, so a server's restart leaves nothing to mend."""

    def __init__(self, terms: Toolset) -> None:
        self.terms = terms
        self._toolset = _mcp(terms.source) if isinstance(terms.source, str) else terms.source
        self.label = self._toolset.label
        """For the operator. It has the server's host, and nothing else of its URL."""
        name = terms.source.partition("?")[0] if isinstance(terms.source, str) else self.label
        self.id = hashlib.sha256(name.encode()).hexdigest()[:16]
        # A context must name a model, and here none is running the tool.
        self._context = partial(RunContext, model=TestModel())

    async def tools(self, context: Context) -> list[Tool]:
        """What it offers this actor now. Raises whatever its server's client does."""
        async with self._open(context) as (toolset, running):
            listed = await toolset.get_tools(running)
        tools = []
        for each in listed.values():
            try:
                tools.append(self._borrow(each))
            except ConfigError as error:
                logger.error("A tool of %s is left out. %s", self.label, error)
        return tools

    @asynccontextmanager
    async def _open(
        self, context: Context
    ) -> AsyncIterator[tuple[AbstractToolset[Any], RunContext[Any]]]:
        running = self._context(deps=context, usage=RunUsage())
        async with await self._toolset.for_run(running) as toolset:
            yield await toolset.for_run_step(running), running

    def _borrow(self, theirs: ToolsetTool[Any]) -> Tool:
        terms, name = self.terms, theirs.tool_def.name
        reads = name in terms.reads and theirs.tool_def.kind != "unapproved"
        schema = {"properties": {}, **theirs.tool_def.parameters_json_schema}

        def validate(arguments: Arguments) -> Arguments:
            _check_names(theirs.tool_def.parameters_json_schema, arguments)
            _values(theirs, arguments)
            return dict(arguments)

        async def run(context: Context, arguments: Arguments) -> Any:
            return await self._call(name, context, arguments, approved=not reads)

        tool = action(name, schema, run, lender=self.id)
        assert tool.approval
        confirm = terms.confirm.get(name, tool.approval.confirm)
        return replace(
            tool,
            description=theirs.tool_def.description or "",
            validate=validate,
            allow=terms.allow,
            timeout=terms.timeout,
            approval=None if reads else Approval(confirm, approvers=terms.approvers),
            present=None if reads else tool.present,
        )

    async def _call(
        self, name: str, context: Context, arguments: Arguments, *, approved: bool
    ) -> Any:
        async with self._open(context) as (toolset, running):
            if not (tool := (await toolset.get_tools(running)).get(name)):
                raise ToolRefused(f"The tool {name} is no longer offered.")
            running = replace(
                running,
                tool_name=name,
                tool_call_id=context.idempotency_key,
                tool_call_approved=approved,
            )
            values = _values(tool, arguments)
            try:
                if tool.args_validator_func:
                    await call(tool.args_validator_func, running, **values)
                return _plain(await toolset.call_tool(name, values, running, tool))
            except (ModelRetry, ToolFailed) as error:
                raise refusal(error) from None


def action(
    name: str,
    schema: dict[str, Any],
    run: Callable[[Context, Arguments], Awaitable[Any]],
    *,
    lender: str,
) -> Tool:
    """A borrowed tool that needs approval. Its output was written for a model, so isn't shown."""
    words = " ".join(re.findall(r"[^\W_]+", name))
    return Tool(
        name=re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64],  # MCP allows more than providers do.
        description="",
        schema=schema,
        run=run,
        approval=Approval(f"{words[:1].upper()}{words[1:]}?"),
        present=_nothing,
        lender=lender,
    )


def refusal(error: ModelRetry | ToolFailed) -> BaseException:
    """pydantic-ai words a timeout or a lost connection as it does a tool's own refusal.

    Only the refusal says that nothing happened.
    """
    cause = error.__cause__ or error.__context__
    in_transit = type(cause).__module__.partition(".")[0] in ("mcp", "mcp_types")
    if cause and (in_transit or isinstance(cause, TimeoutError | BaseExceptionGroup)):
        return cause
    return ToolRefused(error.message)


async def _nothing(output: object) -> None:
    return None


def _check_names(schema: dict[str, Any], arguments: Arguments) -> None:
    """An MCP server checks only after the approval, and may ignore what it doesn't know.

    So a card could show `dry_run: true` for a call that is real.
    """
    if missing := [each for each in schema.get("required", ()) if each not in arguments]:
        raise ToolError(f"Invalid arguments. These are missing: {', '.join(missing)}.")
    closed = "properties" in schema and all(schema.get(key, False) is False for key in _OPENINGS)
    if closed and (unknown := [each for each in arguments if each not in schema["properties"]]):
        raise ToolError(f"Invalid arguments. These are unknown: {', '.join(unknown)}.")


def _values(tool: ToolsetTool[Any], arguments: Arguments) -> dict[str, Any]:
    try:
        return dict(tool.args_validator.validate_python(dict(arguments)))
    except ValidationError as error:
        raise ToolError(f"Invalid arguments. {explain(error)}") from None


def _plain(output: Any) -> Any:
    """A picture or a document becomes a file, which a model doesn't have to read as base64."""
    if isinstance(output, ToolReturn):
        return _plain(output.return_value)
    if isinstance(output, BinaryContent):
        return File(output.data, f"file.{output.media_type.rpartition('/')[2]}")
    if isinstance(output, list) and any(isinstance(each, BinaryContent) for each in output):
        parts = [_plain(each) for each in output]
        if all(isinstance(each, File) for each in parts):
            return parts
        return ["[A file was left out.]" if isinstance(each, File) else each for each in parts]
    return output


def _mcp(url: str) -> AbstractToolset[Any]:
    try:
        from pydantic_ai.mcp import MCPToolset
    except ImportError:
        raise ConfigError("For an MCP server, install the extra agent-channels[mcp].") from None
    return MCPToolset(url)
