"""The Turn that an agent is given, and the journal under its tool calls."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from channels_core.agents import Command
from channels_core.calling import call
from channels_core.catalog import Catalog, Component
from channels_core.errors import ToolError, UnknownTool
from channels_core.events import ToolCalled, ToolReturned
from channels_core.history import Entry, ToolCall, clip
from channels_core.messages import Attachment, File, Message
from channels_core.proposal import Proposal
from channels_core.runtime import approvals, runner
from channels_core.runtime.channel_outlet import ChannelOutlet
from channels_core.runtime.exchange import Exchange
from channels_core.store import codec
from channels_core.store.inbox import ClientTool
from channels_core.tools import Context, Effect, Question, Tool
from channels_core.tools.ui import ui_tools

T = TypeVar("T")

PROPOSED = "The person is being asked to approve this. It has not run."


@dataclass(frozen=True, slots=True)
class Result:
    """A finished tool call, as it is journaled."""

    text: str
    failure: runner.Failure | None = None
    effects: tuple[Effect, ...] = ()
    proposal: Proposal | None = None
    output: str | None = None
    """For a plain function: the output as JSON, if it can be rebuilt from that exactly."""


class AgentTurn:
    """See `Turn` for what each member means."""

    def __init__(self, x: Exchange, history: Sequence[Entry], catalog: Catalog) -> None:
        self._x = x
        self._catalog = catalog
        self._calls: Counter[str] = Counter()
        self._client_tools: set[str] = set()
        self._awaits_client = False
        said = [entry for entry in x.outlet.entries if entry.role == "user"]
        self.text = "\n".join(entry.text for entry in said if entry.text)
        self.prompt = "\n".join(entry.content for entry in said)
        self.text = self.text or self.prompt
        self.actor, self.history = x.actor, history
        self.messages: Sequence[Message] = x.messages
        self.conversation, self.channel, self.texts = x.conversation.id, x.via, x.outlet.texts
        self.attachments: Sequence[Attachment] = ()
        self.command: Command | None = None
        self.answer: Any = None
        self.instructions, self.steps = "", x.app.bounds.steps
        self.tools: Mapping[str, Tool] = {}

    @classmethod
    async def open(cls, x: Exchange, history: Sequence[Entry]) -> Self:
        app, outlet = x.app, x.outlet
        turn = cls(x, history, catalog := await runner.catalog_of(app, x.actor))
        text = app.instructions
        turn.instructions = text if isinstance(text, str) else await call(text, x.actor)
        tools = [tool for tool in app.tools.values() if await runner.may_use(tool, x.actor)]
        if app.ui_tools:
            capabilities = outlet.capabilities
            if app.channel_ui and isinstance(outlet, ChannelOutlet):
                capabilities = app.renderers.drawable(outlet.names)
            tools += ui_tools(catalog.negotiate(capabilities), app.ui_tools, outlet.texts)
        ours = {tool.name: tool for tool in tools}
        theirs = {
            each.name: _declared(each)
            for each in (x.request.tools if x.request else ())
            if each.name not in ours and each.name not in app.tools
        }
        turn.tools, turn._client_tools = ours | theirs, set(theirs)
        return turn

    @property
    def entries(self) -> Sequence[Entry]:
        return self._x.outlet.entries

    @property
    def streaming(self) -> bool:
        return self._x.outlet.streaming

    @property
    def ended(self) -> bool:
        x = self._x
        return bool(x.proposals or x.question or x.handovers or self._awaits_client)

    def write(self, text: str) -> None:
        self._x.outlet.write(text)

    def recall(self, step: str, kind: type[T]) -> T | None:
        return self._x.journal.recall(step, kind)

    async def remember(self, step: str, value: Any) -> None:
        await self._x.journal.remember(step, value)

    async def emit_ui(self, component: Component) -> None:
        await self._apply(Context.emit_ui, component)

    async def send_file(self, file: File) -> None:
        await self._apply(Context.send_file, file)

    async def ask(self, question: Question) -> None:
        await self._apply(Context.ask, question)

    async def handoff(self, reason: str = "") -> None:
        await self._apply(Context.handoff, reason)

    async def call_tool(self, name: str, /, **arguments: Any) -> Any:
        key = self._key(name, arguments)
        made = ToolCall(f"call_{key}", name, codec.plain(arguments))
        if not await self._announce([made]):
            return None
        returns = self.tools[name].returns if name in self.tools else Any
        result = self.recall(f"tool {key}", Result)
        if result and (result.failure or result.proposal):
            output = result.text
        elif result and result.output is not None:
            output = codec.load(result.output, returns)
        else:  # A read may run again, and only that gives back an object that JSON can't hold.
            result, output = await self._run(made, key, arguments)
            result = replace(result, output=codec.dump_if_exact(output, returns))
            await self.remember(f"tool {key}", result)
        await self._record(made, result)
        if result.failure:
            raise (ToolError if name in self.tools else UnknownTool)(result.text)
        return output

    async def run_tools(self, calls: Sequence[ToolCall]) -> list[Entry]:
        async def run(made: ToolCall, key: str) -> Result:
            if not (result := self.recall(f"tool {key}", Result)):
                result, _ = await self._run(made, key, made.arguments)
                await self.remember(f"tool {key}", result)
            return result

        ours = await self._announce(calls)
        results = await asyncio.gather(*[run(c, self._key(c.name, c.arguments)) for c in ours])
        entries = [await self._record(made, each) for made, each in zip(ours, results, strict=True)]
        return [
            Entry("tool", id=made.id) if made.name in self._client_tools else entries.pop(0)
            for made in calls
        ]

    async def report_tool(self, call: ToolCall, output: Any, *, failed: bool = False) -> None:
        context = self._context(call.id)
        output = await runner.present(output, context, self.texts)
        text = clip(runner.as_text(output), self._x.app.bounds.tool_output)
        failure = runner.Failure(text, deliberate=False) if failed else None
        await self._announce([call])
        await self._record(call, Result(text, failure, tuple(context.effects)))

    async def _apply(self, method: Callable[[Context, T], Awaitable[None]], argument: T) -> None:
        await method(context := self._context(""), argument)
        await self._x.apply(context.effects[0])

    def _context(self, key: str) -> Context:
        return Context(self.actor, key, self._catalog, self.conversation)

    def _key(self, name: str, arguments: object) -> str:
        """Names a call by what it is, so that it is found again if calls come in another order."""
        self._calls[what := f"{name} {runner.as_text(arguments)}"] += 1
        unique = ascii((self._x.id, what, self._calls[what]))
        return hashlib.sha256(unique.encode()).hexdigest()[:32]

    async def _announce(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """Returns the calls that are ours to run."""
        await self._x.outlet.flush(tuple(calls))
        for made in calls:
            self._x.outlet.emit(ToolCalled(made.id, made.name, made.arguments))
        ours = [made for made in calls if made.name not in self._client_tools]
        self._awaits_client |= len(ours) < len(calls)
        return ours

    async def _run(
        self, made: ToolCall, key: str, arguments: Mapping[str, Any] | str
    ) -> tuple[Result, Any]:
        x, limit = self._x, self._x.app.bounds.tool_output
        context = self._context(key)
        try:
            if (tool := self.tools.get(made.name)) is None:
                raise UnknownTool(f"Unknown tool: {made.name}.")
            if isinstance(arguments, str):
                raise ToolError("The arguments must be a JSON object.")
            if tool.approval:
                asked = await approvals.propose(x, tool, tool.approval, context, made.id, arguments)
                return Result(PROPOSED, proposal=asked), PROPOSED
            output = await runner.execute(tool, context, tool.validate(arguments), self.texts)
        except Exception as error:
            failure = runner.failure(made.name, error)
            return Result(clip(failure.reason, limit), failure, tuple(context.effects)), None
        return Result(clip(runner.as_text(output), limit), effects=tuple(context.effects)), output

    async def _record(self, made: ToolCall, result: Result) -> Entry:
        """Enter a result in the history and show its effects. Returns it as the model reads it."""
        x, failed = self._x, result.failure is not None
        x.outlet.entries.append(entry := Entry("tool", result.text, id=made.id, failed=failed))
        hidden = result.failure and not result.failure.deliberate
        shown = self.texts("action_failed") if hidden else result.text
        x.outlet.emit(ToolReturned(made.id, made.name, shown, failed))
        if result.proposal:
            x.proposals[result.proposal.key] = result.proposal
        notes = [await x.apply(effect, made.id) for effect in result.effects]
        return replace(entry, text="\n\n".join([entry.text, *filter(None, notes)]))


def _declared(tool: ClientTool) -> Tool:
    async def elsewhere(context: Context, arguments: object) -> None:
        raise ToolError(f"{tool.name} runs in the client.")

    return Tool(name=tool.name, description=tool.description, schema=tool.schema, run=elsewhere)
