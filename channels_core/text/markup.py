"""The base of every channel's writer: splitting a document into messages that fit."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

from channels_core.text.layout import adapt, to_plain
from channels_core.text.links import spell_out_links
from channels_core.text.tape import Tape
from channels_core.text.tree import Document, Paragraph, Span, text_length

T = TypeVar("T")

# Past this, one message more or less is not worth writing any text twice.
_MANY_PARTS = 16


class Markup(ABC, Generic[T]):
    """Writes documents as one platform's messages, of type `T`.

    The tree is cut, never the markup, and each part is measured as it will be sent.
    """

    billed: ClassVar[bool] = False
    """Whether messages cost money, so that one fewer is worth a worse place to cut."""

    def prepare(self, document: Document) -> Document:
        """Rewrite what the platform can't show. By default, that is links and wide tables."""
        return adapt(document, spans=spell_out_links)

    @abstractmethod
    def write(self, document: Document) -> T:
        """A prepared document, or a piece of one, as one message of any length."""

    @abstractmethod
    def load(self, part: T, limit: int) -> float:
        """How full the message is, by its tightest limit: over 1 is too full, 0 is blank."""

    def cost(self, part: T) -> int:
        """How many segments the message is billed as."""
        return 1

    def split(self, document: Document, *, limit: int, first: int | None = None) -> list[T]:
        """The document as messages of up to `limit`; the first one, a caption, up to `first`."""
        first = limit if first is None else min(first, limit)
        document = self.prepare(document)
        if text_length(document) > _MANY_PARTS * limit:
            return self._pack(Tape(document), limit, first, fill=0.5)
        whole = self.write(document)
        load = self.load(whole, first)
        if load <= 1:
            return [whole] if load else []
        tape = Tape(document)
        parts = self._pack(tape, limit, first, fill=0.5)
        if self.billed and len(parts) <= _MANY_PARTS:
            fewest = math.ceil(self.load(whole, limit) + 1 - first / limit - 0.01)
            for fill in 0.9, 1:
                if len(parts) > max(fewest, 2):
                    parts = min(parts, self._pack(tape, limit, first, fill=fill), key=len)
        return parts

    def _pack(self, tape: Tape, limit: int, first: int, *, fill: float) -> list[T]:
        parts: list[T] = []
        start, stride = 0, limit
        while start < len(tape):
            room = limit if parts else first
            if len(tape) - start > _MANY_PARTS * limit:
                # Far from the end, what filled the last message will do, if it nearly fills this.
                cut = tape.boundary(start, start + min(stride, room), fill=fill, limit=limit)
                part = self.write(tape.between(start, cut))
                if 0.75 <= self.load(part, room) <= 1:
                    parts.append(part)
                    start = cut
                    continue
            end = self._reach(tape, start, room, guess=stride, full=1 if fill == 1 else 0.97)
            stride = end - start
            # A shorter piece is nearly always a shorter message, but markers come and go.
            while end > start:
                cut = tape.boundary(start, end, fill=fill, limit=limit)
                part = self.write(tape.between(start, cut))
                if (load := self.load(part, room)) <= 1:
                    parts += [part] if load else []
                    break
                end = min(end, cut) - 1
            else:
                cut = tape.leaf_end(start)
                parts += self._split_plainly(tape.between(start, cut), limit, room)
            start = cut
        return parts

    def _reach(self, tape: Tape, start: int, limit: int, *, guess: int, full: float) -> int:
        """The furthest position that fits, or one that loads the message to `full`."""
        low, high = start, len(tape) + 1
        attempts = 0
        while high - low > 1:
            end = min(max(start + guess, low + 1), high - 1)
            load = self.load(self.write(tape.between(start, end)), limit)
            if load > 1:
                high = end
            elif load >= full and (end == len(tape) or len(tape) - end > limit // 16):
                return end
            else:
                low = end
            # Load grows about in step with length. Where it doesn't, double or bisect.
            attempts += 1
            if attempts < 3 and load:
                guess = min(int((end - start) * 0.99 / load), limit)
            else:
                guess = min(2 * (end - start), (low + high) // 2 - start)
        return low

    def _split_plainly(self, document: Document, limit: int, first: int) -> list[T]:
        """For a row, a margin or a link target that leaves a message no room for anything."""
        records = adapt(document, spans=spell_out_links, keep_table=lambda _: False)
        if records != document:
            return self.split(records, limit=limit, first=first)
        plain = (Paragraph((Span(to_plain(document).strip()),)),)
        if plain == document:
            raise ValueError(f"A limit of {first} leaves no room for one character.")
        return self.split(plain, limit=limit, first=first)
