"""What staff are shown, as the JSON that the desk's page reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from textwrap import shorten

from pydantic_core import to_json

from channels_core.api.pages import Page
from channels_core.history import Entry, clip
from channels_core.proposal import Proposal
from channels_core.store.listing import Summary
from channels_core.store.notes import Note
from channels_core.store.pages import Exchange
from channels_core.store.progress import Reached
from channels_core.surfaces.desk.reading import file_names, plain, remark, written_at
from channels_core.surfaces.desk.words import Words
from channels_core.surfaces.frames import Json
from channels_core.surfaces.messages import page_json
from channels_core.texts import Texts
from channels_core.views import text_html

_PREVIEW = 160
_LONGEST_STEP = 4000
_texts = cache(Texts)


@dataclass(frozen=True, slots=True)
class Screen:
    """All that a page of one conversation is drawn from. It is equal while nothing has changed."""

    summary: Summary
    exchanges: Sequence[Exchange]
    proposals: Sequence[Proposal]
    more: bool
    reached: Mapping[int, Reached]
    notes: Sequence[Note]
    closed: bool
    """Whether the platform's window has closed."""
    closing: bool
    """Whether it closes within the hour."""
    templates: bool
    """Whether a template can still reach the person then."""


def name_of(line: Summary, words: Words) -> str:
    """What staff call whoever a conversation is with."""
    chat = line.chat
    if chat and chat.group:
        return line.name or words("Group {id}", id=chat.id)
    return _called(line.name, chat.phone if chat else None, line.person, words)


def summary(line: Summary, words: Words) -> Json:
    """A line of the list."""
    chat, holder, last = line.chat, line.taken_by, line.last
    return {
        "id": line.id,
        "name": name_of(line, words),
        "number": f"+{chat.phone}" if chat and chat.phone else None,
        "person": line.person,
        "channel": chat.channel if chat else "web",
        "at": line.active_at,
        "last": last and {"role": last.role, "by": last.by, "text": _gist(last, words)},
        "paused": line.paused,
        "waitingSince": line.waiting_since,
        "reason": line.reason,
        "undelivered": line.undelivered,
        "takenBy": holder and {"id": holder.id, "name": holder.name or holder.id},
    }


def conversation(screen: Screen, words: Words) -> Json:
    """The web chat's page of messages, with what only staff may see."""
    seen = [replace(x, entries=[_seen(e, words) for e in x.entries]) for x in screen.exchanges]
    page = page_json(Page(None, seen, screen.proposals, more=screen.more), html=True)
    requests = {each.id: each.text for each in screen.proposals if each.asked}
    for message in page["messages"]:
        if request := requests.get(
            message.get("proposalId")
        ):  # The customer was told only to wait.
            message |= {"text": request, "html": text_html(request, "mrkdwn")}
    return {
        **page,
        "summary": summary(screen.summary, words),
        "exchanges": [_behind(x, screen.reached.get(x.position), words) for x in screen.exchanges],
        "notes": screen.notes,
        "closed": screen.closed,
        "closing": screen.closing,
        "templates": screen.templates,
    }


def approval(proposal: Proposal, words: Words) -> Json:
    """The arguments are text, since a browser would round a long number."""
    actor = proposal.actor
    return {
        "id": proposal.id,
        "conversation": proposal.conversation,
        "action": proposal.tool,
        "html": text_html(proposal.text, "mrkdwn"),
        "arguments": [[name, _as_text(value)] for name, value in proposal.arguments.items()],
        "from": _called(actor.name, actor.phone, actor.id, words),
        "expiresAt": proposal.expires_at,
    }


def _called(name: str | None, phone: str | None, id: str, words: Words) -> str:
    return name or (f"+{phone.lstrip('+')}" if phone else _texts(words.language).person(id))


def _is_ours(entry: Entry) -> bool:
    """How an action went, and what woke the agent, are stored as the user's, for the model."""
    ours = ("[The action ", "[The person hasn't written.")
    return entry.role == "user" and entry.note.startswith(ours) and not entry.id


def _seen(entry: Entry, words: Words) -> Entry:
    """A message with no words, such as a location, is shown as what is known of it."""
    if entry.role == "tool" or _is_ours(entry):
        return Entry("assistant", run=entry.run, key=entry.key, prompt=entry.prompt)
    text = entry.text or ("" if entry.files else remark(entry, words))
    return replace(entry, text=text, calls=(), drawn=bool(entry.component))


def _behind(exchange: Exchange, reached: Reached | None, words: Words) -> Json:
    entries = exchange.entries
    remarks = [remark(each, words) for each in entries if each.text or each.files]
    failure = reached and ("expired" if reached.status == "expired" else reached.failure)
    return {
        "position": exchange.position,
        "at": datetime.fromtimestamp(exchange.at, UTC),
        "writtenAt": written_at(entries[0]),
        "key": entries[0].key,
        "by": next((each.by for each in entries if each.by), None),
        "remark": shorten(" · ".join(dict.fromkeys(filter(None, remarks))), 300, placeholder="…"),
        "steps": [clip(each, _LONGEST_STEP) for each in _steps(entries, words)],
        "reached": reached
        and {
            "status": reached.status,
            "reason": words.failure(failure) if failure else "",
            "letters": reached.letters,
        },
    }


def _steps(entries: Sequence[Entry], words: Words) -> Iterator[str]:
    for entry in entries:
        for call in entry.calls:
            given = _as_text(call.arguments)
            yield words("Used {tool} with {arguments}", tool=call.name, arguments=given)
        if entry.role == "tool":
            yield f"{words('That failed') if entry.failed else words('Got')}: {entry.text}"
        elif _is_ours(entry):
            yield entry.note.strip("[]")


def _gist(entry: Entry, words: Words) -> str:
    said = (plain(entry, 4 * _PREVIEW) or file_names(entry) or remark(entry, words)).split()
    return " ".join(each for each in said if each.strip("-") or len(each) < 3)[:_PREVIEW]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()
