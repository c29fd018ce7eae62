"""What is new in a RunAgentInput. The rest of what it says of the past is not believed."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any, Literal

from ag_ui.core import DataSource, RunAgentInput, TextPart, ToolMessage, UserMessage
from pydantic_core import to_json

from channels_core.api.runs import Run, Thread
from channels_core.catalog import Capabilities
from channels_core.errors import BadRequest, NotFound
from channels_core.messages import Attachment
from channels_core.store.inbox import BURST_MESSAGES, ClientTool
from channels_core.surfaces.files import from_base64
from channels_core.surfaces.routing import Caller, Served


def forwarded(given: RunAgentInput) -> Mapping[str, Any]:
    return given.forwarded_props if isinstance(given.forwarded_props, dict) else {}


async def start(bot: Served, given: RunAgentInput, caller: Caller) -> list[Run]:
    """Queue the decisions, then the message. The same input again finds the same runs."""
    runs, actor, props = caller.runs, caller.actor, forwarded(given)
    declared = Capabilities.parse(props["uiCapabilities"]) if "uiCapabilities" in props else None
    tail = [*takewhile(lambda each: each.role != "assistant", reversed(given.messages))][::-1]
    said = [each for each in tail if isinstance(each, UserMessage)]
    returned = [each for each in tail if isinstance(each, ToolMessage)]
    if len(said) > BURST_MESSAGES:
        raise BadRequest(f"A run takes at most {BURST_MESSAGES} new messages.")

    thread = Thread(given.thread_id, [], [], [])
    if given.resume or returned or len(said) > 1:
        with suppress(NotFound):
            thread = await runs.thread(given.thread_id, actor=actor)
    decisions = _decisions(given, thread)
    results = _results(returned, thread, bot.runtime.config.tools)
    if not _up_to_date(given, thread):
        # With nothing else to go on, a message that we have is one to be answered again.
        said = _unheard(said, thread) or ([] if decisions or results else said[-1:])
    text = "\n".join(map(_text, said))
    attachments = [attachment for each in said for attachment in _attachments(each)]

    new = [given.thread_id, given.run_id, len(given.messages), tail, given.resume, props]
    key = hashlib.sha256(to_json(new)).hexdigest()
    common: dict[str, Any] = {"actor": actor, "thread": given.thread_id, "capabilities": declared}
    common |= {"client_key": given.run_id[:64], "previews": props.get("previews") is True}
    if props.get("regenerate") is True:
        return [await runs.start(regenerate=True, key=key, **common)]
    started = []
    if decisions:
        started.append(await runs.start(decisions=decisions, key=f"resume {key}", **common))
    if earlier := await runs.started(key, actor=actor):
        started.append(earlier)
    elif text.strip() or attachments or results:
        tools = [
            ClientTool(each.name, each.description, each.parameters or {"type": "object"})
            for each in given.tools or ()
        ]
        common["seen"] = None if props.get("live") is True else await _seen(given, caller)
        started.append(
            await runs.start(
                text, attachments=attachments, tools=tools, results=results, key=key, **common
            )
        )
    if not started:
        raise BadRequest("A run needs a user message, an awaited tool result or a resume entry.")
    return started


async def _seen(given: RunAgentInput, caller: Caller) -> tuple[str, ...]:
    """The cards that the client's last answer has. It doesn't keep interrupts, but their words."""
    last = next((each.content for each in reversed(given.messages) if each.role == "assistant"), "")
    page = await caller.page(given.thread_id, 1)
    return tuple(each.id for each in page.proposals if each.text.strip() in (last or ""))


def _decisions(given: RunAgentInput, thread: Thread) -> dict[str, bool]:
    decisions: dict[str, bool] = {}
    known = {each.id for each in thread.proposals}
    for entry in given.resume or ():
        approved = entry.payload.get("approved") if isinstance(entry.payload, dict) else None
        approved = False if entry.status == "cancelled" else approved
        if entry.interrupt_id not in known:
            raise BadRequest("This thread has no such interrupt.")
        if entry.interrupt_id in decisions:
            raise BadRequest("An interrupt is answered twice.")
        if not isinstance(approved, bool):
            raise BadRequest('A resolved interrupt needs the payload {"approved": true or false}.')
        decisions[entry.interrupt_id] = approved
    return decisions


def _results(
    returned: Sequence[ToolMessage], thread: Thread, ours: Collection[str]
) -> dict[str, str]:
    """Only for calls that wait for the client: it can't speak for one of our tools."""
    awaited = {call.id for e in thread.entries for call in e.calls if call.name not in ours}
    awaited -= {entry.id for entry in thread.entries if entry.role == "tool"}
    awaited -= {id for request in thread.pending for id in request.results}
    return {
        each.tool_call_id: f"Error: {each.error}" if each.error else _text(each)
        for each in returned
        if each.tool_call_id in awaited
    }


def _up_to_date(given: RunAgentInput, thread: Thread) -> bool:
    """Whether the client has the thread's last words, so that whatever follows them is new."""
    answers = [each.content for each in given.messages if each.role == "assistant"]
    if thread.pending or not (answers and thread.entries):
        return False
    return answers[-1] == thread.entries[-1].text


def _unheard(said: list[UserMessage], thread: Thread) -> list[UserMessage]:
    """A client sends a message again if it never saw an answer to it."""
    heard = [entry.text for entry in thread.entries if entry.role == "user"]
    heard += [request.text for request in thread.pending]
    ending = "".join(f"\n{text}" for text in heard[-BURST_MESSAGES:] if text)
    known, words = 0, ""
    for count, message in enumerate(said, 1):
        words += f"\n{_text(message)}"
        known = count if ending.endswith(words) else known
    return said[known:]


def _text(message: UserMessage | ToolMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    return "\n".join(part.text for part in message.content if isinstance(part, TextPart))


def _attachments(message: UserMessage) -> list[Attachment]:
    parts = [] if isinstance(message.content, str) else message.content
    return [
        _attachment(part.type, part.source, part.metadata)
        for part in parts
        if not isinstance(part, TextPart)
    ]


def _attachment(
    kind: Literal["image", "audio", "video", "document"], source: object, metadata: object
) -> Attachment:
    if kind == "audio":  # Nothing would transcribe it, and the agent would answer unheard words.
        raise BadRequest("Audio is not accepted here. Send its transcript.")
    if not isinstance(source, DataSource):
        raise BadRequest("Send a file's bytes as a `data` source. URLs are not fetched.")
    name = metadata.get("filename") if isinstance(metadata, dict) else None
    name = name[:255] if isinstance(name, str) else ""
    return replace(from_base64(source.value, source.mime_type, name), kind=kind)
