"""An entry of a history as staff read it: with no markup, and no note that is for the model."""

import re
from datetime import UTC, datetime

from channels_core.history import ATTACHED, Entry
from channels_core.surfaces.desk.words import Words
from channels_core.text import parse_markdown, parse_mrkdwn, to_plain

_END = r"\](?= \[|$)"
_REMARKS = {
    rf"^\[From (.*?){_END}": "{text}",
    r"\[Forwarded\]()": "Forwarded",
    r"\[An edit of an earlier message\]()": "Edited",
    r"\[Reacted with (\S+)\]": "Reacted with {text}",
    r"\[A kind of message that can't be read\]()": "A message that can't be shown",
    rf"\[(\w+: \{{.*?\}}){_END}": "{text}",
    rf'\[In reply to: "(.*?)"{_END}': "In reply to “{text}”",
    r"\[In reply to an earlier message\]()": "In reply to an earlier message",
}
_UNKEPT = {ATTACHED: "Sent a file: {text}"}
_LATE = re.compile(r"\[Sent earlier, at (\S+ \S+) UTC\]")
_LONGEST_NOTE = 5000


def plain(entry: Entry, limit: int | None = None) -> str:
    """Its words, or those in the first so many characters."""
    text = entry.text[:limit]
    if entry.role == "user":
        return text
    return to_plain((parse_mrkdwn if entry.mrkdwn or entry.component else parse_markdown)(text))


def remark(entry: Entry, words: Words) -> str:
    """What else there is to know of a person's message, such as what it quotes, or a location."""
    note = entry.note[:_LONGEST_NOTE] if entry.role == "user" else ""
    return " · ".join(
        words(english, text=text)
        for pattern, english in (_REMARKS if entry.files else _REMARKS | _UNKEPT).items()
        for text in re.findall(pattern, note, re.DOTALL)
    )


def file_names(entry: Entry) -> str:
    """As they are downloaded."""
    return ", ".join(each.file_name for each in entry.files)


def written_at(entry: Entry) -> datetime | None:
    """When a message was written, if it came much later."""
    found = _LATE.search(entry.note.partition("[In reply")[0])
    try:
        return datetime.fromisoformat(found[1]).replace(tzinfo=UTC) if found else None
    except ValueError:  # A name or a file's name only looked like that note.
        return None
