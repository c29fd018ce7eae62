"""Our runs as one UI message. Each run is a step of it, so that a restart takes back only that."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import aclosing, suppress
from functools import partial

from channels_core import events
from channels_core.agents.decoding import decoded
from channels_core.api.pages import retold
from channels_core.api.proposals import Proposals
from channels_core.api.runs import Run
from channels_core.catalog import Capabilities
from channels_core.errors import NotFound
from channels_core.proposal import Proposal
from channels_core.runtime.runtime import Runtime
from channels_core.store.pages import Exchange
from channels_core.surfaces import frames
from channels_core.surfaces.ai_sdk.inbound import Part
from channels_core.surfaces.frames import Json
from channels_core.surfaces.routing import Caller

_UNDER_WAY = ("open", "approved", "running")


class Translator:
    """Writes the bot's events as the chunks of one message."""

    def __init__(self, runtime: Runtime, caller: Caller, draws: Capabilities | None) -> None:
        """A component comes with its text, unless the page has said that it `draws` it."""
        self._runtime, self._caller, self._draws = runtime, caller, draws or Capabilities()
        self._writing: tuple[str, events.TextOf] | None = None
        self._held: dict[str, Json] = {}
        """The results of calls to actions, which a card replaces: the action has not run."""
        self._finished = events.Finished("cancelled")  # Stands if the thread is erased meanwhile.
        self._calls: set[str] = set()
        self._spoke = False

    async def follow(
        self,
        start: Json,
        runs: Sequence[Run] = (),
        news: Sequence[Exchange] = (),
        cards: Sequence[Part] = (),
        continued: Sequence[Part] = (),
    ) -> AsyncIterator[bytes]:
        """The SSE frames: the `news`, the runs, and how the page's `cards` have ended.

        `start` has the fields of the first chunk, and `continued` the parts that they add to.
        """
        yield _sse([{"type": "start", **start}])
        for exchange in news:
            async for event in retold(self._runtime, exchange):
                yield await self._frame(str(exchange.position), event) + _sse(self._end_text())
        for run in runs:
            yield _sse([{"type": "start-step"}])
            async with aclosing(self._caller.runs.follow(run)) as stream:
                async for number, event in stream:
                    if frame := await self._frame(f"{run.id}-{number}", event):
                        yield frame
            yield _sse([*self._end_text(), *self._held.values(), {"type": "finish-step"}])
            self._held = {}
        actor = self._caller.actor
        for card in sorted(cards, key=lambda each: each not in continued):
            with suppress(NotFound):
                proposal = await Proposals(self._runtime, actor.tenant).get(card.proposal)
                if frame := _sse(self._ending(card, proposal, own=card in continued)):
                    yield frame
        if self._finished.status == "paused" and not self._spoke:  # Or the bubble would be empty.
            texts = self._runtime.config.languages.pick(actor.language, actor.phone)
            yield _sse([*self._text("paused", texts("web_paused"), None), *self._end_text()])
        yield _sse([self._end() if runs else {"type": "finish"}]) + b"data: [DONE]\n\n"

    async def _frame(self, id: str, event: events.Event) -> bytes:
        return await frames.in_thread_if_heavy(event, partial(_sse, self._chunks(id, event)))

    def _ending(self, card: Part, proposal: Proposal, *, own: bool) -> Iterator[Json]:
        call, state = card.tool_call_id, proposal.state
        if call in self._calls or (card.verdict is None and state in _UNDER_WAY):
            return
        self._calls.add(call)
        if not own:
            yield _call(call, proposal.tool, {})
        if state == "done":
            yield _result(call, "done")
        elif state == "rejected" and own:
            yield {"type": "tool-output-denied", "toolCallId": call}
        else:
            yield {"type": "tool-output-error", "toolCallId": call, "errorText": state}

    def _chunks(self, id: str, event: events.Event) -> Iterator[Json]:
        if isinstance(event, events.Said):
            yield from self._text(id, frames.markdown(event), event.of)
            return
        yield from self._end_text()
        match event:
            case events.ToolCalled(call, name, arguments):
                self._calls.add(call)
                yield _call(call, name, arguments)
            case events.ToolReturned(call, _, output, failed=True):
                yield {"type": "tool-output-error", "toolCallId": call, "errorText": output}
            case events.ToolReturned(call, name, output):
                if (tool := self._runtime.config.tools.get(name)) and tool.approval:
                    self._held[call] = _result(call, output)
                else:
                    yield _result(call, decoded(output))
            case events.Shown(partial=False):
                name = event.component.name
                yield {"type": f"data-{name}", "id": event.id, "data": frames.shown(event)}
                if not self._draws.draws(event.component):
                    text = events.Said(event.component.fallback_text, "component")
                    yield from self._chunks(id, text)
            case events.FileSent(file):
                url = f"data:{file.media_type};base64,{frames.base64(file.data)}"
                about = {"mediaType": file.media_type, "filename": file.name}
                yield {"type": "file", "url": url, **about}
                yield from self._text(id, file.caption, None)
                yield from self._end_text()
            case events.Asked(question):
                yield {"type": "data-question", "data": frames.question(question)}
            case events.Proposed(proposal) if not proposal.asked:
                self._held.pop(call := proposal.call_id, None)
                self._calls.add(call)
                yield _call(call, proposal.tool, proposal.arguments)  # A card may be shown again.
                card = {"approvalId": f"{proposal.id}-{id}", "reason": frames.plain_words(proposal)}
                yield {"type": "tool-approval-request", "toolCallId": call, **card}
            case events.Restarted():
                self._held = {}
                yield {"type": "reset-step"}
            case events.Finished():
                self._finished = event

    def _text(self, id: str, text: str, of: events.TextOf) -> Iterator[Json]:
        if self._writing and self._writing[1] != of:
            yield from self._end_text()
        if not self._writing and (text := text.lstrip("\n")):
            self._writing, self._spoke = (id, of), True
            yield {"type": "text-start", "id": id}
        if self._writing:
            yield {"type": "text-delta", "id": self._writing[0], "delta": text}

    def _end_text(self) -> Iterator[Json]:
        if writing := self._writing:
            self._writing = None
            yield {"type": "text-end", "id": writing[0]}

    def _end(self) -> Json:
        if self._finished.status == "failed":
            return {"type": "error", "errorText": self._finished.error}
        return {"type": "abort" if self._finished.status == "cancelled" else "finish"}


def _call(id: str, name: str, arguments: object) -> Json:
    call = {"toolCallId": id, "toolName": name, "input": arguments}
    # Without this mark, the client would take the tool for one of its own to run.
    return {"type": "tool-input-available", **call, "providerExecuted": True}


def _result(id: str, output: object) -> Json:
    return {"type": "tool-output-available", "toolCallId": id, "output": output}


def _sse(chunks: Iterable[Json]) -> bytes:
    return b"".join(map(frames.sse, chunks))
