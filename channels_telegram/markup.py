"""Documents as Telegram text with entities. No parse mode is used, so nothing needs escaping."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, product
from typing import Any

from channels_core.text import (
    Code,
    Document,
    Markup,
    Span,
    Spans,
    adapt,
    is_visible,
    lay_out,
    parse_markdown,
    sendable,
    spell_out_links,
    utf16_length,
)

# Telegram ignores entities past the hundredth, and refuses about 9,500 characters of text, link
# targets and markup together.
_MOST_ENTITIES = 100
_MOST_MARKED_UP = 9000
_MARKUP_PER_ENTITY = 16

_LINKABLE = re.compile(
    r"""(?: https?://(?:(?:[^\W_]|-){1,63}\.)+(?:[^\W_]|-){1,63}(?::(?P<port>[1-9][0-9]{0,4}))?
          | tg://(?!user\b)[a-z_]+
    ) (?:[/?\#]\S*)?""",
    re.VERBOSE | re.IGNORECASE,
)
# File extensions that are also top-level domains, which Telegram would turn into links.
_EXTENSION = re.compile(r"\.(?:py|md|sh|rs|tf|pm|zip|mov|java)(?![\w/@-]|\.\w)")
_FILE_NAME = re.compile(
    r"(?<![\w@:/.~\\=-])(?!www\.)(?:[A-Z]:\\)?[a-zA-Z0-9_./~\\-]{1,255}"
    rf"(?<!\.com)(?<!\.co)(?<!\.org)(?<!\.gov){_EXTENSION.pattern}",
    re.ASCII,
)
_LANGUAGE = re.compile(r"[\w+#.-]{1,32}", re.ASCII)
_STYLES = {
    chosen: tuple(compress(("bold", "italic", "strikethrough"), chosen))
    for chosen in product((False, True), repeat=3)
}

Entity = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Formatted:
    """The `text` and `entities` of one message, as the Bot API takes them."""

    text: str
    entities: list[Entity]


def to_telegram(markdown: str) -> list[Formatted]:
    """A model's markdown as messages that Telegram accepts. Send them with no `parse_mode`."""
    return TelegramMarkup().split(parse_markdown(markdown), limit=4096)


class TelegramMarkup(Markup[Formatted]):
    """Writes messages as text with entities, which every Telegram client shows."""

    def prepare(self, document: Document) -> Document:
        """Keep the links that Telegram accepts, and turn wide tables into records."""
        return adapt(document, spans=prepare_spans)

    def write(self, document: Document) -> Formatted:
        """The document's text, with an entity for each style, link and block."""
        message = _Message()
        for passage in lay_out(document):
            message.add(passage.gap, ("blockquote",) if passage.quoted and message.quoted else ())
            outer = ("blockquote",) if passage.quoted else ()
            message.add(passage.margin, outer)
            if isinstance(code := passage.content, Code):
                # Telegram would turn each tab into a single space.
                language = code.language if _LANGUAGE.fullmatch(code.language) else ""
                message.add(code.text.expandtabs(4), (*outer, f"pre {language}"))
            else:
                for span in code:
                    message.add(span.text, outer + _looks(span))
        return message.finish()

    def load(self, part: Formatted, limit: int) -> float:
        """By the tightest of length, the number of entities, and length with markup."""
        if not is_visible(part.text):
            return 0
        targets = "".join([entity.get("url", "") for entity in part.entities])
        marked_up = len(part.text) + _MARKUP_PER_ENTITY * len(part.entities) + len(targets.encode())
        return max(
            len(part.text) / limit,
            _count(part.entities) / _MOST_ENTITIES,
            marked_up / _MOST_MARKED_UP,
        )


def prepare_spans(spans: Spans) -> Spans:
    """Spell out the links that Telegram would refuse, and keep file names from becoming links."""
    spans = spell_out_links(spans, keep=_is_linkable)
    if _EXTENSION.search(" ".join([span.text for span in spans])):
        return tuple(piece for span in spans for piece in _file_names_as_code(span))
    return spans


def _count(entities: list[Entity]) -> int:
    """How many there may be once Telegram has cut each style wherever another starts in it."""
    count = len(entities)
    around: list[Entity] = []
    for entity in entities:
        start = entity["offset"]
        while around and around[-1]["offset"] + around[-1]["length"] <= start:
            around.pop()
        for each in around:
            count += each["offset"] < start
        if entity["type"] in ("bold", "italic"):
            around.append(entity)
    return count


def _is_linkable(url: str) -> bool:
    match = _LINKABLE.fullmatch(url) if len(url) <= 2048 and url.isprintable() else None
    return match is not None and int(match["port"] or 1) < 65536


def _file_names_as_code(span: Span) -> Iterator[Span]:
    position = 0
    for match in () if span.code or span.url or span.strike else _FILE_NAME.finditer(span.text):
        yield span.with_text(span.text[position : match.start()])
        yield span._replace(text=match[0], code=True)
        position = match.end()
    yield span.with_text(span.text[position:])


def _looks(span: Span) -> tuple[str, ...]:
    """The span's entities, outermost first.

    Code can't be combined with anything. It gives way to a link or a line through it, which carry
    meaning, and wins over bold and italics.
    """
    if span.code and not (span.url or span.strike):
        return ("code",)
    styles = _STYLES[span.bold, span.italic, span.strike]
    return (f"text_link {span.url}", *styles) if span.url else styles


class _Message:
    """Collects text, and entities that nest and never cross."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._entities: list[Entity] = []
        self._offset = 0
        self._looks: tuple[str, ...] = ()
        self._open: list[Entity] = []

    @property
    def quoted(self) -> bool:
        return "blockquote" in self._looks

    def add(self, text: str, looks: tuple[str, ...]) -> None:
        if not text:
            return
        if looks != self._looks:
            self._change(looks)
        self._texts.append(text)
        self._offset += utf16_length(text)

    def finish(self) -> Formatted:
        self._change(())
        return Formatted(sendable("".join(self._texts)), self._entities)

    def _change(self, looks: tuple[str, ...]) -> None:
        kept = 0
        while kept < len(self._looks) and looks[kept : kept + 1] == self._looks[kept : kept + 1]:
            kept += 1
        while len(self._open) > kept:
            entity = self._open.pop()
            entity["length"] = self._offset - entity["offset"]
        for look in looks[kept:]:
            kind, _, detail = look.partition(" ")
            entity = {"type": kind, "offset": self._offset, "length": 0}
            if detail:
                entity["language" if kind == "pre" else "url"] = detail
            self._open.append(entity)
            self._entities.append(entity)
        self._looks = looks
