"""Our runs as one UI message. Each run is a step of it, so that a restart takes back only that."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import aclosing
from functools import partial

from pydantic_core import to_json

from channels_core import events
from channels_core.agents.decoding import decoded
from channels_core.api.proposals import Proposals
from channels_core.api.runs import Run
from channels_core.proposal import Proposal
from channels_core.runtime.runtime import Runtime
from channels_core.surfaces import frames
from channels_core.surfaces.frames import Json
from channels_core.surfaces.routing import Caller
from channels_core.text import parse_mrkdwn, to_plain


class Translator:
    """Writes the bot's events as the chunks of one message."""

    def __init__(self, runtime: Runtime, caller: Caller, *, declared: bool) -> None:
        """Unless the page has `declared` what it draws, a component comes with its text."""
        self._runtime, self._caller, self._declared = runtime, caller, declared
        self._writing: tuple[str, events.TextOf] | None = None
        self._held: dict[str, Json] = {}
        """The results of calls to actions, which a card replaces: the action has not run."""
        self._finished = events.Finished("cancelled")  # Stands if the thread is erased meanwhile.

    async def follow(
        self, runs: Sequence[Run], decided: Iterable[str] = ()
    ) -> AsyncIterator[bytes]:
        """The SSE frames. With `decided` proposals, they go on with the message that asked."""
        yield _sse([{"type": "start"} if decided else {"type": "start", "messageId": runs[-1].id}])
        for run in runs:
            yield _sse([{"type": "start-step"}])
            async with aclosing(self._caller.runs.follow(run)) as stream:
                async for number, event in stream:
                    chunks = self._chunks(f"{run.id}-{number}", event)
                    if frame := await frames.encode(event, partial(_sse, chunks)):
                        yield frame
            yield _sse([*self._end_text(), *self._held.values(), {"type": "finish-step"}])
            self._held = {}
        proposals = Proposals(self._runtime, self._caller.actor.tenant)
        outcomes = [_outcome(await proposals.get(id)) for id in decided]
        yield _sse([*outcomes, self._end()]) + b"data: [DONE]\n\n"

    def _chunks(self, id: str, event: events.Event) -> Iterator[Json]:
        if isinstance(event, events.Said):
            yield from self._text(id, frames.markdown(event), event.of)
            return
        yield from self._end_text()
        match event:
            case events.ToolCalled(call, name, arguments):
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
                if not self._declared:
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
                yield _call(call, proposal.tool, proposal.arguments)  # A card may be shown again.
                card = {"approvalId": proposal.id, "reason": to_plain(parse_mrkdwn(proposal.text))}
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
            self._writing = id, of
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


def _outcome(proposal: Proposal) -> Json:
    call = proposal.call_id
    if proposal.state == "done":
        return _result(call, "done")
    if proposal.state == "rejected":
        return {"type": "tool-output-denied", "toolCallId": call}
    return {"type": "tool-output-error", "toolCallId": call, "errorText": proposal.state}


def _sse(chunks: Iterable[Json]) -> bytes:
    return b"".join(b"data: %s\n\n" % to_json(each) for each in chunks)
