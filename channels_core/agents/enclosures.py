"""What a model is given of a turn's files, and what it is given if its provider refuses that."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from channels_core.agents import files
from channels_core.agents.turn import Turn
from channels_core.calling import compute
from channels_core.history import crowded
from channels_core.locales import language_of
from channels_core.messages import Attachment

T = TypeVar("T")

logger = logging.getLogger(__name__)

MOST_TEXT = 5 * files.LONGEST_TEXT
"""How many characters a model reads of all a turn's files."""


@dataclass(frozen=True, slots=True)
class Enclosure:
    """One file for a model: `data` of a `media_type`, or else its `text`, or a `note` on it."""

    name: str
    data: bytes = b""
    media_type: str = ""
    text: str = ""
    note: str = ""

    @classmethod
    def unchanged(cls, attachment: Attachment) -> Self:
        """The file as it came."""
        return cls(_name(attachment), attachment.data, attachment.media_type)

    @property
    def words(self) -> str:
        """What a model reads in place of data."""
        return self.note or f"[The attached file {self.name} says:]\n{self.text}"


class Enclosures:
    """A turn's files, for each of its requests."""

    def __init__(self, enclosed: Sequence[Enclosure]) -> None:
        self._enclosed = enclosed

    @classmethod
    async def open(cls, turn: Turn, *, keep_unread: bool = False) -> Self:
        """Read each file. With `keep_unread`, one that we can't read is enclosed as it came."""
        # One at a time, so that a chat with many files doesn't hold up the files of the others.
        return cls([await enclose(each, turn, keep_unread) for each in turn.attachments])

    async def offer(
        self,
        request: Callable[[Sequence[Enclosure]], Awaitable[T]],
        refused: Callable[[Exception], bool],
    ) -> T:
        """Make the request, and while it is refused, make it again with less of the files.

        First the data goes, though a PDF's text stays. Then the text goes too.
        """
        while True:
            try:
                return await request(_sharing(self._enclosed))
            except Exception as error:
                has_data = any(each.data for each in self._enclosed)
                if not (has_data or any(each.text for each in self._enclosed)):
                    raise
                if not refused(error):
                    raise
                logger.warning("A request with files was refused (%s)", type(error).__name__)
            self._enclosed = [
                await _less(each) if (each.data if has_data else each.text) else each
                for each in self._enclosed
            ]


def _sharing(enclosed: Sequence[Enclosure]) -> list[Enclosure]:
    """Short texts stay whole, and the long ones share the rest of the room equally."""
    left = room = MOST_TEXT
    for done, size in enumerate(sorted(len(each.text) for each in enclosed)):
        room = left // (len(enclosed) - done)
        if size > room:
            break
        left -= size
    return [replace(each, text=crowded(each.text, room)) for each in enclosed]


def _name(attachment: Attachment) -> str:
    return (attachment.name or attachment.kind)[:255]


def _language(turn: Turn) -> str:
    """The person's, or nothing. English is the bot's default, and so says nothing of them."""
    spoken = turn.texts.language if turn.texts.language != "en" else ""
    return (turn.actor.language or language_of(turn.actor.phone) or spoken)[:2].lower()


async def enclose(attachment: Attachment, turn: Turn, keep_unread: bool = False) -> Enclosure:
    """Read one file."""
    name = _name(attachment)
    if attachment.kind in ("voice", "audio"):
        return Enclosure(name, note="[The words above are a transcript.]")
    try:
        content = await files.read(attachment, await compute(_language, turn))
    except files.Unreadable as reason:
        return Enclosure.unchanged(attachment) if keep_unread else _unread(name, reason)
    return Enclosure(name, text=content) if isinstance(content, str) else Enclosure(name, *content)


async def _less(enclosure: Enclosure) -> Enclosure:
    if enclosure.media_type == files.PDF:
        with suppress(files.Unreadable):
            return Enclosure(enclosure.name, text=await files.document(enclosure.data))
    return _unread(enclosure.name, "your provider refused the request that held it")


def _unread(name: str, reason: object) -> Enclosure:
    return Enclosure(name, note=f"[You can't open {name}: {reason}. Say so if it matters.]")
