"""Events, proposals and labels as the JSON that web clients read."""

from base64 import b64encode
from collections.abc import Callable
from typing import Any, Literal, TypeVar, assert_never

from pydantic_core import to_json

from channels_core import events
from channels_core.calling import call
from channels_core.catalog import Presentation
from channels_core.labels import LABELS
from channels_core.messages import File
from channels_core.proposal import Proposal
from channels_core.text import parse_mrkdwn, to_plain
from channels_core.text.commonmark import to_markdown
from channels_core.texts import Texts
from channels_core.tools import Question
from channels_core.views import component_html, text_html

Json = dict[str, Any]
T = TypeVar("T")

_SLICE = 3 * 2**18
"""A multiple of three, so that base64 pads only the last."""


async def in_thread_if_heavy(event: events.Event, encode: Callable[[], T]) -> T:
    """A file or a component may be megabytes. A token can't wait for a thread."""
    heavy = isinstance(event, events.FileSent | events.Shown)
    heavy |= isinstance(event, events.Said) and event.of == "component"
    encoded: T = await call(encode) if heavy else encode()
    return encoded


def sse(frame: Json, number: int | None = None) -> bytes:
    """A server-sent event, with `number` as its id."""
    id = b"" if number is None else b"id: %d\n" % number
    return b"".join((id, b"data: ", to_json(frame), b"\n\n"))


def base64(data: bytes) -> str:
    """In slices, since one call would keep the event loop waiting even from a thread."""
    return "".join(b64encode(data[at : at + _SLICE]).decode() for at in range(0, len(data), _SLICE))


def frame(event: events.Event, *, html: bool = False) -> Json:
    """With `html`, a component comes with the HTML that draws it, and a file without data."""
    match event:
        case events.Said(text, of):
            return without_nulls(
                {"type": "text", "text": text, "format": format_of(event), "of": of}
            )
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
            return {"type": "ui", **shown(event, html=html)}
        case events.FileSent(sent):
            return {"type": "file", **file(sent, data=not html)}
        case events.Asked(asked):
            return {"type": "question", **question(asked)}
        case events.Proposed(asked):
            return {"type": "proposal", **proposal(asked)}
        case events.Restarted():
            return {"type": "restart"}
        case events.Finished(status, error):
            return (
                {"type": "error", "message": error} if error else {"type": "done", "status": status}
            )
        case _:
            assert_never(event)


def shown(event: events.Shown, *, html: bool = False) -> Json:
    about = {"id": event.id, "toolCallId": event.call_id, "partial": event.partial or None}
    return without_nulls(about | component(event.component, html=html))


def component(shown: Presentation, *, html: bool = False) -> Json:
    return without_nulls(
        {
            "component": shown.name,
            "props": shown.props,
            "version": shown.version,
            "fallbackText": shown.fallback_text,
            "componentVersions": shown.component_versions,
            "html": component_html(shown) if html else None,
            "fallbackHtml": text_html(shown.fallback_text, "mrkdwn") if html else None,
        }
    )


def file(sent: File, *, data: bool = True) -> Json:
    about = {"name": sent.name, "mediaType": sent.media_type, "caption": sent.caption}
    return without_nulls(
        {"id": sent.id or None, **about, "data": base64(sent.data) if data else None}
    )


def question(asked: Question) -> Json:
    json: Json = {"text": asked.text, "kind": asked.kind, "choices": asked.choices}
    if sheet := asked.form:
        form = {"text": sheet.text, "schema": sheet.schema, "field": sheet.asking}
        json["form"] = {**form, "values": sheet.values, "problems": sheet.problems}
    return json


def format_of(said: events.Said) -> Literal["markdown", "mrkdwn"]:
    return "mrkdwn" if said.of in ("component", "proposal") else "markdown"


def markdown(said: events.Said) -> str:
    """For a client that reads nothing else. A text in mrkdwn is always whole."""
    if format_of(said) == "markdown":
        return said.text
    gap = "\n\n" if said.text.startswith("\n") else ""
    return gap + to_markdown(parse_mrkdwn(said.text))


def proposal(proposal: Proposal) -> Json:
    return {
        "id": proposal.id,
        "text": proposal.text,
        "tool": proposal.tool,
        "arguments": proposal.arguments,
        "toolCallId": proposal.call_id,
        "state": proposal.state,
        "expiresAt": proposal.expires_at.isoformat(),
        **({"referred": True} if proposal.asked else {}),
        **({"withdrawn": True} if proposal.withdrawn else {}),
        "byStaff": proposal.decided_via == "app"
        or proposal.decided_by not in (None, proposal.actor.id),
    }


def plain_words(proposal: Proposal) -> str:
    """For a client that asks the person in a dialog of its own."""
    return to_plain(parse_mrkdwn(proposal.text))


def labels(texts: Texts, *more: str) -> Json:
    """The words on the chat's controls, and the sentences named in `more`."""
    keys = (*LABELS, "approve", "reject", "yes", "no", *more)
    return {key.removeprefix("web_"): texts(key) for key in keys}


def without_nulls(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
