"""An answer as a voice note, and the parts of it that are no use by ear."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace

from channels_core.calling import call
from channels_core.catalog.builtins.base import WEB_URL
from channels_core.catalog.links import links
from channels_core.channel import Limits
from channels_core.messages import File
from channels_core.text import (
    Blockquote,
    Code,
    Document,
    Heading,
    Items,
    Paragraph,
    Span,
    Table,
    leaves,
    text_of,
)

logger = logging.getLogger(__name__)

_WORD = re.compile(r"[^\s,;:!?()\"“”]+")
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]+|(?:[a-z\d-]{2,}\.)+[a-z]{2,}(?:/\S*)?")
_CODE = re.compile(
    r"""(?=.*\d)(?=.*[A-Z])[A-Z\d][A-Za-z\d./-]{3,}
    | (?=.*[a-z]\d)(?!\d+h\d+$)[a-z\d]{4,}  # Not 10am, 20th or 14h30.
    | [A-Z]{5,} | [+]?(?!20\d\d$)\d{4,} | [#]\d+""",
    re.VERBOSE,
)
_GROUPS = re.compile(r"(?<![\w.,-])\+?\(?\d+\)?(?:[ -]\(?\d+\)?){1,8}(?![\w-])")
_FEWEST_DIGITS = 7
"""Of a number in groups, for it to be a phone's or a reference and not a range."""


@dataclass(frozen=True, slots=True)
class Voice:
    """The app's synthesizer, and how long it may take."""

    synthesize: Callable[[str], File | Awaitable[File]]
    seconds: float

    async def say(self, document: Document, limits: Limits) -> tuple[File, Document] | None:
        """A voice note and what must follow it as text. None if it can't be had."""
        if not (words := "\n".join(_spoken(document))):
            return None
        try:
            async with asyncio.timeout(self.seconds):
                note = _checked(await call(self.synthesize, words), limits)
        except Exception:
            logger.exception("Synthesizing failed; sending the text")
            return None
        blocks = tuple(each for each in leaves(document) if isinstance(each, Code | Table))
        prose = tuple(each for each in leaves(document) if isinstance(each, Paragraph | Heading))
        return note, (*links(prose), *_codes(prose), *blocks)


def _checked(note: object, limits: Limits) -> File:
    if not isinstance(note, File):
        raise TypeError(f"A synthesizer returns a File, not {type(note).__name__}.")
    media_type = "audio/ogg" if note.data.startswith(b"OggS") else note.media_type
    if not media_type.startswith("audio/") or len(note.data) > limits.media.get(media_type, 0):
        raise ValueError(f"The channel can't play {len(note.data)} bytes of {media_type}.")
    return replace(note, media_type=media_type, caption="")


def _spoken(document: Document) -> Iterator[str]:
    for block in document:
        match block:
            case Paragraph() | Heading():
                if (line := WEB_URL.sub("", text_of(block.spans))).strip():
                    yield line.strip()
            case Blockquote():
                yield from _spoken(block.blocks)
            case Items():
                for item in block.items:
                    if line := " ".join(_spoken(item.blocks)):
                        yield line if item.number is None else f"{item.number}. {line}"


def _codes(prose: tuple[Paragraph | Heading, ...]) -> Document:
    """What a person would copy. Each is spoken as well, so that its sentence is whole."""
    found: list[str] = []
    for span in (span for block in prose for span in block.spans if not span.url):
        if span.code:
            found.append(span.text)
            continue
        text = WEB_URL.sub("", span.text)
        for number in _GROUPS.findall(text):
            if sum(map(str.isdigit, number)) >= _FEWEST_DIGITS:
                found.append(number)
                text = text.replace(number, "")
        words = (each.rstrip(".") for each in _WORD.findall(text) if len(each) < 500)
        found += [each for each in words if _CODE.fullmatch(each) or _ADDRESS.fullmatch(each)]
    return (Paragraph((Span("\n".join(dict.fromkeys(found))),)),) if found else ()
