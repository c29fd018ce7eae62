"""The Turn that an agent is given: its tools, its journal and its output."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, TypeVar

from channels_core.agents.briefing import OPEN_FILE
from channels_core.calling import call
from channels_core.catalog import Catalog, Component
from channels_core.errors import ToolError, UnknownTool
from channels_core.events import ToolCalled, ToolReturned
from channels_core.history import Entry, ToolCall, clip, crowded
from channels_core.messages import Actor, Attachment, File, Message, time_zone
from channels_core.output import Writer
from channels_core.proposal import Proposal
from channels_core.runtime import approvals, kept_files, media, own_tools, tools, toolsets
from channels_core.runtime.composing import Composer, ToolSchedule
from channels_core.runtime.incoming import ForAgent
from channels_core.runtime.job import Job
from channels_core.runtime.silence import Silence
from channels_core.store import codec, facts
from channels_core.store.inbox import ClientTool
from channels_core.store.timers import Timer, Unsend
from channels_core.tools import Context, Effect, Form, Question, Tool
from channels_core.tools.ui import RENDER, ui_tools
from channels_core.usage import Usage, one_call

T = TypeVar("T")

PROPOSED = "The person is being asked to approve this. It has not run."
REFERRED = "Staff are being asked to approve this, and the person is told so. It has not run."
OUTPUTS = 10
"""How many of the longest tool outputs fit in one turn's prompt."""
SHORT = 500
"""The characters of an output that are kept even when that room is used up."""


@dataclass(frozen=True, slots=True)
class Result:
    """A finished tool call, as it is journaled."""

    text: str
    failure: tools.Failure | None = None
    effects: tuple[Effect, ...] = ()
    proposal: Proposal | None = None
    output: str | None = None
    """For a plain function: the output as JSON, if it can be rebuilt from that exactly."""
    orders: tuple[Timer | Unsend, ...] = ()


class AgentTurn:
    """The one implementation of `Turn`. Its members are documented there."""

    def __init__(
        self,
        job: Job,
        actor: Actor,
        opened: media.Opened,
        words: ForAgent,
        catalog: Catalog,
        output: Writer,
        silence: Silence,
        held: AsyncExitStack,
    ) -> None:
        self._job, self._heard, self._catalog, self._output = job, opened.heard, catalog, output
        self._calls: Counter[str] = Counter()
        self._client_tools: set[str] = set()
        self._awaits_client = False
        self._silence = silence
        self._room = OUTPUTS * job.config.bounds.tool_output
        said = [entry for entry in opened.heard if entry.role == "user"]
        self.prompt = "\n".join(entry.content for entry in said)
        self.text = "\n".join(entry.text for entry in said if entry.text) or self.prompt
        self._shelf = own_tools.Shelf(job, opened.attachments, held)
        self.actor = actor
        self.attachments: Sequence[Attachment] = self._shelf.attachments
        self.memory: Mapping[str, str] = {}
        self.history, self.command, self.answer = words.history, words.command, words.answer
        self.messages: Sequence[Message] = job.messages
        self.conversation, self.channel, self.texts = job.conversation.id, job.via, output.texts
        self.instructions, self.steps = "", job.config.bounds.steps
        self.tools: Mapping[str, Tool] = {}

    async def equip(self) -> None:
        """Ask the app which instructions and tools this actor gets."""
        config, request = self._job.config, self._job.request
        text = config.instructions
        self.instructions = text if isinstance(text, str) else await call(text, self.actor)
        borrowed = await toolsets.offered(self._job, self.actor) if config.toolsets else ()
        known = (*config.tools.values(), *borrowed)
        usable = [each for each in known if not (each.approval and self._job.actions == "off")]
        offered = [each for each in usable if await tools.may_use(each, self.actor)]
        if config.ui_tools:
            drawable = self._catalog.negotiate(self._output.drawable(on_channels=config.channel_ui))
            offered += ui_tools(drawable, config.ui_tools, self.texts)
        taken = {each.name for each in known}
        offered += [each for each in await self._own_tools() if each.name not in taken]
        ours = {tool.name: tool for tool in offered}
        theirs = {
            each.name: _declared(each)
            for each in (request.tools if request else ())
            if each.name not in ours and each.name not in config.tools
        }
        self.tools, self._client_tools = ours | theirs, set(theirs)

    async def _own_tools(self) -> list[Tool]:
        job, own = self._job, []
        if job.config.memory and not job.conversation.group:
            self.memory = await facts.of(job.db, self.actor.tenant, self.actor.id)
            own += own_tools.for_memory(job)
        if job.config.keep_files and any(map(own_tools.can_open, self.history)):
            own.append(self._shelf.tool())
        return own

    @property
    def now(self) -> datetime:
        zone = self.actor.timezone or self._job.config.timezone
        seconds = time.time() + self._job.db.skew
        return datetime.fromtimestamp(seconds, time_zone(zone) if zone else UTC)

    async def file(self, id: str) -> File:
        return await kept_files.file(self._job, id)

    @property
    def entries(self) -> Sequence[Entry]:
        return [*self._heard, *self._output.entries]

    @property
    def streaming(self) -> bool:
        return self._output.streaming

    @property
    def ended(self) -> bool:
        return self._output.ended or self._awaits_client

    @property
    def usage(self) -> Usage:
        return self._job.journal.recorded + self._job.journal.used

    def report_usage(
        self,
        *,
        input_tokens: int = 0,
        output_tokens: int = 0,
        cached_tokens: int = 0,
        cost: Decimal | float | None = None,
    ) -> None:
        self._job.journal.used += one_call(input_tokens, output_tokens, cached_tokens, cost)

    def write(self, text: str) -> None:
        self._output.write(text)

    async def preview(self, call_id: str, arguments: str) -> None:
        if RENDER in self.tools:
            await self._output.preview(call_id, arguments, self._catalog)

    def recall(self, step: str, kind: type[T]) -> T | None:
        return self._job.journal.recall(step, kind)

    async def remember(self, step: str, value: Any) -> None:
        await self._job.window.closed()  # A model's step is journaled before it is acted on.
        await self._job.journal.remember(step, value)

    async def emit_ui(self, component: Component) -> None:
        await self._apply(Context.emit_ui, component)

    async def send_file(self, file: File) -> None:
        await self._apply(Context.send_file, file)

    async def ask(self, question: Question | Form) -> None:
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
            # A function may pass these words on to the person. A crash's are in the log.
            words = result.text if result.failure.deliberate else self.texts("action_failed")
            raise (ToolError if name in self.tools else UnknownTool)(words)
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

    async def propose(self, call: ToolCall, action: Tool) -> Entry:
        await self._announce([call])
        key = self._key(call.name, call.arguments)
        result, _ = await self._attempt(call, key, call.arguments, action)
        return await self._record(call, result)

    async def report_tool(self, call: ToolCall, output: Any, *, failed: bool = False) -> None:
        context = self._context(call.id)
        output = await tools.present(output, context, self.texts)
        text = clip(tools.as_text(output), self._job.config.bounds.tool_output)
        failure = tools.Failure(text, deliberate=False) if failed else None
        await self._announce([call])
        await self._record(call, Result(text, failure, tuple(context.effects)))

    async def _apply(self, method: Callable[[Context, T], Awaitable[None]], argument: T) -> None:
        await method(context := self._context(""), argument)
        await self._output.apply(context.effects[0])

    def _context(self, key: str) -> Context:
        return Context(self.actor, key, self._catalog, self.conversation, files=self.file)

    def _key(self, name: str, arguments: object) -> str:
        """Names a call by what it is, so that it is found again if calls come in another order."""
        self._calls[what := f"{name} {tools.as_text(arguments)}"] += 1
        unique = ascii((self._job.id, what, self._calls[what]))
        return hashlib.sha256(unique.encode()).hexdigest()[:32]

    async def _announce(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """Returns the calls that are ours to run."""
        await self._output.flush(tuple(calls))
        for made in calls:
            self._output.emit(
                ToolCalled(made.id, made.name, made.arguments, made.name in self._client_tools)
            )
        ours = [made for made in calls if made.name not in self._client_tools]
        self._awaits_client |= len(ours) < len(calls)
        return ours

    async def _run(
        self, made: ToolCall, key: str, arguments: Mapping[str, Any] | str
    ) -> tuple[Result, Any]:
        with self._job.waiting(), self._silence.excused():
            return await self._attempt(made, key, arguments)

    async def _attempt(
        self, made: ToolCall, key: str, arguments: Mapping[str, Any] | str, tool: Tool | None = None
    ) -> tuple[Result, Any]:
        context, output = self._context(key), None
        composer = Composer(self._job.runtime, self._job.channel, self.texts)
        context.schedule = schedule = ToolSchedule(composer)
        failure: tools.Failure | None
        try:
            if (tool := tool or self.tools.get(made.name)) is None:
                raise UnknownTool(f"Unknown tool: {made.name}.")
            if isinstance(arguments, str):
                raise ToolError("The arguments must be a JSON object, nested at most 64 deep.")
            if tool.approval:
                drawn = self._output.capabilities
                asked = await approvals.propose(
                    self._job, tool, context, arguments, call_id=made.id, capabilities=drawn
                )
                said = REFERRED if asked.asked else PROPOSED
                return Result(said, proposal=asked), said
        except Exception as error:
            failure = tools.failure(made.name, error)
        else:
            ran = await tools.attempt(
                tool,
                context,
                arguments,
                self.texts,
                seconds=tool.timeout or self._job.config.bounds.tool_seconds,
            )
            output, failure = ran.output, ran.failure
        text = failure.reason if failure else tools.as_text(output)
        limit = self._job.config.bounds.tool_output
        orders = () if failure else tuple(schedule.orders)
        return Result(clip(text, limit), failure, tuple(context.effects), orders=orders), output

    async def _record(self, made: ToolCall, result: Result) -> Entry:
        """Enter a result in the history and show its effects. Returns it as the model reads it."""
        output, failed = self._output, result.failure is not None
        output.entries.append(entry := Entry("tool", result.text, id=made.id, failed=failed))
        hidden = result.failure and not result.failure.deliberate
        shown = self.texts("action_failed") if hidden else result.text
        output.emit(ToolReturned(made.id, made.name, shown, failed))
        if made.name == OPEN_FILE and not failed and not isinstance(made.arguments, str):
            await self._shelf.add(made.arguments)
        output.orders += result.orders
        if result.proposal:
            output.proposals[result.proposal.key] = result.proposal
        notes = [await output.apply(effect, made.id) for effect in result.effects]
        text = crowded(entry.text, max(self._room, SHORT))
        self._room -= len(text)
        return replace(entry, text="\n\n".join([text, *filter(None, notes)]))


def _declared(tool: ClientTool) -> Tool:
    async def elsewhere(context: Context, arguments: object) -> None:
        raise ToolError(f"{tool.name} runs in the client.")

    return Tool(name=tool.name, description=tool.description, schema=tool.schema, run=elsewhere)
