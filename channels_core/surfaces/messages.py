"""A page of a conversation as the JSON that web clients read."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from channels_core.api.pages import Page
from channels_core.history import Entry, Prompt
from channels_core.messages import Attachment
from channels_core.proposal import Proposal
from channels_core.store.inbox import Request
from channels_core.store.pages import Exchange
from channels_core.surfaces import frames
from channels_core.surfaces.frames import Json, without_nulls
from channels_core.views import text_html


def page_json(page: Page, *, html: bool) -> Json:
    """With `html`, each text and component comes with the HTML that draws it."""
    proposals = {each.id: each for each in page.proposals}
    return {
        "messages": [m for each in page.exchanges for m in _messages(each, proposals, html)],
        "proposals": [frames.proposal(each) for each in page.proposals],
        "runs": [_run(each) for each in page.pending],
        "after": page.after,
        "before": page.exchanges[0].position if page.more else None,
        "position": page.exchanges[-1].position if page.exchanges else page.after,
        "paused": bool(page.conversation and page.conversation.paused),
        "regenerable": page.regenerable,
        "now": datetime.now(UTC).isoformat(),
    }


def _run(request: Request) -> Json:
    names = [each.name for each in request.attachments if each.name]
    return without_nulls(
        {"id": request.run, "message": request.text, "key": request.key, "files": names or None}
    )


def _messages(exchange: Exchange, proposals: Mapping[str, Proposal], html: bool) -> Iterator[Json]:
    first, asking = exchange.entries[0], _asking(exchange, proposals)
    common = {
        "position": exchange.position,
        "at": datetime.fromtimestamp(exchange.at, UTC).isoformat(),
        "runId": first.run,
        "key": first.key,
    }
    for index, entry in enumerate(exchange.entries):
        if entry.role == "tool":
            # The reason of a failed tool is written for the model and stays here, as notes do.
            text = "" if entry.failed else entry.text
            result = {"text": text, "toolCallId": entry.id, "failed": entry.failed}
            yield without_nulls({"role": "tool", **result, **common})
        elif entry.text or entry.calls or entry.component or entry.files:
            yield without_nulls(_said(entry, asking.get(index, {}), html) | common)


def _said(entry: Entry, asks: Json, html: bool) -> Json:
    calls = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in entry.calls]
    said: Json = {"role": entry.role, "text": entry.text, "toolCalls": calls or None, **asks}
    if entry.files:
        said["files"] = [_file(each) for each in entry.files]
    if entry.role == "user":
        return said
    mrkdwn = entry.mrkdwn or entry.component or "proposalId" in asks
    said["format"] = "mrkdwn" if mrkdwn else "markdown"
    if entry.component and entry.drawn:
        said["ui"] = frames.component(entry.component, html=html)
    elif html:
        words = asks["question"]["text"] if "question" in asks else entry.text
        said["html"] = text_html(words, said["format"])
        if form := asks.get("question", {}).get("form"):
            form["html"] = text_html(form["text"])
    return said


def _file(kept: Attachment) -> Json:
    about = {"name": kept.file_name, "mediaType": kept.media_type, "size": kept.size}
    return without_nulls({"id": kept.id or None, **about})


def _asking(exchange: Exchange, proposals: Mapping[str, Proposal]) -> dict[int, Json]:
    """The entries that are a card or a question, by index. They end an answer, cards last."""
    entries, found = exchange.entries, dict[int, Json]()
    prompt, index = entries[-1].prompt or Prompt(actor=""), len(entries) - 1
    for id in reversed(prompt.proposals):
        if (
            index >= 0
            and id in proposals
            and (id in prompt.referred or entries[index].text == proposals[id].text)
        ):
            found[index] = {"proposalId": id}
            index -= 1
    if prompt.question and index >= 0 and entries[index].text.startswith(prompt.question.text):
        found[index] = {"question": frames.question(prompt.question)}
    return found
