"""What staff are shown, as the JSON that the desk's page reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pydantic_core import to_json

from channels_core.api.pages import Page
from channels_core.history import BY_STAFF, Entry, clip
from channels_core.proposal import Proposal
from channels_core.store.listing import Summary
from channels_core.store.notes import Note
from channels_core.store.pages import Exchange
from channels_core.store.progress import Reached
from channels_core.surfaces.frames import Json
from channels_core.surfaces.messages import page_json
from channels_core.text import parse_markdown, parse_mrkdwn, to_plain
from channels_core.views import text_html

_PREVIEW = 160
_LONGEST_STEP = 4000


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


def summary(line: Summary) -> Json:
    """A line of the list."""
    chat, holder = line.chat, line.taken_by
    number = f"+{chat.phone}" if chat and chat.phone else None
    unnamed = f"Group {chat.id}" if chat and chat.group else number or line.person
    if unnamed.startswith("browser:"):
        unnamed = f"Visitor {unnamed[-4:].upper()}"
    return {
        "id": line.id,
        "name": line.name or unnamed,
        "number": number,
        "person": line.person,
        "channel": chat.channel if chat else "web",
        "at": line.active_at,
        "last": line.last
        and {"role": line.last.role, "by": line.last.by, "text": _gist(line.last)},
        "paused": line.paused,
        "waitingSince": line.waiting_since,
        "reason": line.reason,
        "undelivered": line.undelivered,
        "takenBy": holder and {"id": holder.id, "name": holder.name or holder.id},
    }


def conversation(screen: Screen) -> Json:
    """The web chat's page of messages, with what only staff may see."""
    seen = [replace(each, entries=[*map(_seen, each.entries)]) for each in screen.exchanges]
    return {
        **page_json(Page(None, seen, screen.proposals, more=screen.more), html=True),
        "summary": summary(screen.summary),
        "exchanges": [
            _behind(each, screen.reached.get(each.position)) for each in screen.exchanges
        ],
        "notes": screen.notes,
        "closed": screen.closed,
        "closing": screen.closing,
        "templates": screen.templates,
    }


def approval(proposal: Proposal) -> Json:
    """The arguments are text, since a browser would round a long number."""
    actor = proposal.actor
    return {
        "id": proposal.id,
        "conversation": proposal.conversation,
        "action": proposal.tool,
        "html": text_html(proposal.text, "mrkdwn"),
        "arguments": [[name, _as_text(value)] for name, value in proposal.arguments.items()],
        "from": actor.name or (actor.phone and f"+{actor.phone.lstrip('+')}") or actor.id,
        "expiresAt": proposal.expires_at,
    }


def _is_outcome(entry: Entry) -> bool:
    """The note of how an action went is stored as the user's, for the model."""
    return entry.role == "user" and entry.note.startswith("[The action ") and not entry.id


def _remark(entry: Entry) -> str:
    return entry.note.removeprefix(BY_STAFF).strip()


def _seen(entry: Entry) -> Entry:
    """A message with no words, such as a location, is shown as what the model was told of it."""
    if entry.role == "tool" or _is_outcome(entry):
        return Entry("assistant", run=entry.run, key=entry.key, prompt=entry.prompt)
    text = entry.text or ("" if entry.files else _remark(entry).strip("[]"))
    return replace(entry, text=text, calls=(), drawn=bool(entry.component))


def _behind(exchange: Exchange, reached: Reached | None) -> Json:
    entries = exchange.entries
    told = [e for e in entries if e.role == "user" and e.text and not e.files]
    return {
        "position": exchange.position,
        "at": datetime.fromtimestamp(exchange.at, UTC),
        "key": entries[0].key,
        "by": next((each.by for each in entries if each.by), None),
        "remark": clip(" ".join(each.note for each in told).strip(), 300),
        "steps": [clip(each, _LONGEST_STEP) for each in _steps(entries)],
        "reached": reached,
    }


def _steps(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        for call in entry.calls:
            yield f"Used {call.name} with {_as_text(call.arguments)}"
        if entry.role == "tool":
            yield f"{'That failed' if entry.failed else 'Got'}: {entry.text}"
        elif _is_outcome(entry):
            yield entry.note.strip("[]")


def _gist(entry: Entry) -> str:
    text = entry.text[: 4 * _PREVIEW]
    if entry.role != "user":
        text = to_plain((parse_mrkdwn if entry.mrkdwn or entry.component else parse_markdown)(text))
    files = ", ".join(each.name or each.kind.capitalize() for each in entry.files)
    words = (text or files or _remark(entry).strip("[]")).split()
    return " ".join(each for each in words if each.strip("-") or len(each) < 3)[:_PREVIEW]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()
