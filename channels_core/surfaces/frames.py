"""Events, proposals and threads as the JSON that web clients read."""

from base64 import b64encode
from collections.abc import Callable
from typing import Any, TypeVar, assert_never

from channels_core import events
from channels_core.api.runs import Thread
from channels_core.calling import call
from channels_core.catalog import Presentation
from channels_core.history import Entry
from channels_core.messages import File
from channels_core.proposal import Proposal

Json = dict[str, Any]
T = TypeVar("T")

_SLICE = 3 * 2**18
"""A multiple of three, so that base64 pads only the last."""


async def encode(event: events.Event, how: Callable[[], T]) -> T:
    """A file or a component may be megabytes. A token can't wait for a thread."""
    heavy = isinstance(event, events.FileSent | events.Shown)
    encoded: T = await call(how) if heavy else how()
    return encoded


def base64(data: bytes) -> str:
    """In slices, since one call would keep the event loop waiting even from a thread."""
    return "".join(b64encode(data[at : at + _SLICE]).decode() for at in range(0, len(data), _SLICE))


def frame(event: events.Event) -> Json:
    match event:
        case events.Said(text):
            return {"type": "text", "text": text}
        case events.ToolCalled(id, name, arguments):
            return {"type": "tool-call", "id": id, "name": name, "arguments": arguments}
        case events.ToolReturned(id, name, output, failed):
            return {
                "type": "tool-result",
                "id": id,
                "name": name,
                "output": output,
                "failed": failed,
            }
        case events.Shown():
            return {"type": "ui", **shown(event)}
        case events.FileSent(sent):
            return {"type": "file", **file(sent)}
        case events.Asked(asked):
            return {"type": "question", "kind": asked.kind, "choices": asked.choices}
        case events.Proposed(asked):
            return {"type": "proposal", **_proposal(asked)}
        case events.Restarted():
            return {"type": "restart"}
        case events.Finished(status, error):
            return (
                {"type": "error", "message": error} if error else {"type": "done", "status": status}
            )
        case _:
            assert_never(event)


def shown(event: events.Shown) -> Json:
    return _present({"id": event.id, **component(event.component), "toolCallId": event.call_id})


def component(shown: Presentation) -> Json:
    return _present(
        {
            "component": shown.name,
            "props": shown.props,
            "version": shown.version,
            "fallbackText": shown.fallback_text,
            "componentVersions": shown.component_versions,
        }
    )


def file(sent: File) -> Json:
    data = base64(sent.data)
    return {"name": sent.name, "mediaType": sent.media_type, "caption": sent.caption, "data": data}


def thread(found: Thread) -> Json:
    return {
        "id": found.id,
        "messages": [_message(each) for each in found.entries if _visible(each)],
        "proposals": [_proposal(each) for each in found.proposals],
        "runs": [{"id": each.run, "message": each.text} for each in found.pending],
    }


def _visible(entry: Entry) -> bool:
    return bool(entry.text or entry.calls or entry.component or entry.role == "tool")


def _message(entry: Entry) -> Json:
    """Notes, and the reasons of failed tools, are written for the model and stay here."""
    if entry.role == "tool":
        text = "" if entry.failed else entry.text
        return {"role": "tool", "text": text, "toolCallId": entry.id, "failed": entry.failed}
    calls = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in entry.calls]
    ui = component(entry.component) if entry.component and entry.drawn else None
    return _present({"role": entry.role, "text": entry.text, "toolCalls": calls or None, "ui": ui})


def _proposal(proposal: Proposal) -> Json:
    return {
        "id": proposal.id,
        "text": proposal.text,
        "tool": proposal.tool,
        "arguments": proposal.arguments,
        "toolCallId": proposal.call_id,
        "state": proposal.state,
        "expiresAt": proposal.expires_at.isoformat(),
    }


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
