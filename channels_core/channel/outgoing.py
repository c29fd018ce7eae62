"""Laying a reply out as the fewest messages that a platform's limits allow."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeVar, assert_never

from channels_core.catalog.forms import Buttons, LinkButton, Menu, ReplyForm
from channels_core.channel.limits import Choice, Limits
from channels_core.channel.protocol import Reply
from channels_core.messages import File, Option
from channels_core.text import (
    Document,
    Item,
    Items,
    Markup,
    Paragraph,
    Span,
    Tape,
    parse_mrkdwn,
    text_length,
    to_plain,
    utf16_length,
)
from channels_core.texts import Texts
from channels_core.words import marks_for

T = TypeVar("T")
FileKind = Literal["image", "audio", "video", "document", "link"]

MOST_MESSAGES = 10
"""Text that needs more messages than this goes as one document, or failing that is cut."""

_SHOWN: dict[str, FileKind] = {"image": "image", "audio": "audio", "video": "video"}
_WEB_URL = re.compile(r"https?://[\w-]+(?:\.[\w-]+)+(?::(\d{1,5}))?(?:[/?#]\S*)?")


@dataclass(frozen=True, slots=True)
class Outgoing(Generic[T]):
    """One message: text, a file, or text with one of `options` and `link`."""

    body: T | None
    """The text, or the file's caption. Only a file can have none."""
    file: File | None = None
    kind: FileKind = "document"
    """How to send the file. For "link", the channel writes `Part.url` under the caption."""
    options: Sequence[Option] = ()
    opener: str = ""
    """If set, the options are a list, which a button with this label opens."""
    shortcuts: bool = field(default=False, kw_only=True)
    """Whether the options are `Limits.shortcuts`, and the text says how to answer without them."""
    link: Option | None = None
    """A button that opens its `value`."""

    @property
    def voice(self) -> bool:
        """Whether the file goes as a voice note, which Ogg audio does."""
        ogg = self.file is not None and self.file.media_type.startswith("audio/ogg")
        return ogg and self.kind == "audio"


def compose(
    reply: Reply, limits: Limits, markup: Markup[T], *, captions: Markup[T] | None = None
) -> list[Outgoing[T]]:
    """The messages that say `reply`. `captions` is for a platform that writes them differently."""

    def laid_out(forms: Sequence[ReplyForm]) -> list[Outgoing[T]]:
        layout = _Layout(limits, markup, captions or markup, reply.texts)
        for form in forms:
            layout.add(form)
        layout.flush()
        return layout.done

    def fits(forms: Sequence[ReplyForm]) -> bool:
        return sum(markup.cost(m.body) for m in laid_out(forms) if m.body is not None) <= most

    if not (most := _most_cost(limits)):
        return laid_out(reply.forms)
    return laid_out(_cut_to_fit(reply, fits, longest=2 * most * limits.text))


def _most_cost(limits: Limits) -> int:
    """What a reply is cut to. 0 where long text goes as a file instead."""
    return limits.segments or (MOST_MESSAGES if limits.other_files == "none" else 0)


def _cut_to_fit(
    reply: Reply, fits: Callable[[Sequence[ReplyForm]], bool], *, longest: int
) -> Sequence[ReplyForm]:
    """The reply with as much of its prose as fits. Files, links and choices are never cut."""
    forms, notice = reply.forms, verbatim(reply.texts("too_long"))
    prose = {n: Tape(form) for n, form in enumerate(forms) if isinstance(form, tuple) and form}
    length = sum(map(len, prose.values()))
    if not prose or (length <= longest and fits(forms)):
        return forms

    def cut(room: int) -> list[ReplyForm]:
        kept: list[ReplyForm] = []
        for n, form in enumerate(forms):
            tape = prose.get(n)
            if not tape or len(tape) <= room:
                kept.append(form)
            elif room >= 0:
                end = room and tape.boundary(0, room, fill=0.8, limit=room)
                kept.append(tape.between(0, end) + notice)
            room -= len(tape or ())
        return kept

    # What comes last may be a question, so it stays whole if it can.
    last = prose.pop(len(forms) - 1, None)
    if last and (not prose or len(last) > longest or not fits(cut(0))):
        prose[len(forms) - 1] = last
    rooms = range(1, min(sum(map(len, prose.values())), longest))
    return cut(bisect_left(rooms, True, key=lambda room: not fits(cut(room))))


def verbatim(text: str) -> Document:
    """A document that shows `text` as it is."""
    return (Paragraph((Span(text),)),) if text.strip() else ()


def marks_shown(form: Buttons, limits: Limits, texts: Texts) -> tuple[str, ...]:
    """What `compose` begins each option's line with. Nothing, if they aren't lines."""
    lines = not form.hint and _control(form, limits, texts) is None
    return marks_for([each.label for each in form.options]) if lines else ()


def marked_lines(lines: Sequence[Document], marks: Sequence[str]) -> Items:
    """A list whose items begin with `marks`."""
    numbered = enumerate(zip(lines, marks, strict=True), 1)
    return Items(
        tuple(
            Item(line, n, label="" if mark == str(n) else f"{mark}.")
            for n, (line, mark) in numbered
        )
    )


def _control(form: Buttons, limits: Limits, texts: Texts) -> Choice | None:
    """The list or the buttons that hold a choice, if either does."""
    options, buttons, menu = form.options, limits.buttons, limits.menu
    if menu and utf16_length(texts("choose")) > (buttons or menu).label:
        menu = None
    prefer_menu = isinstance(form, Menu) or not (buttons and _fit(options, buttons))
    if menu and prefer_menu and _fit(options, menu):
        return menu
    return buttons if buttons and _fit(_bare(options), buttons) else None


def _bare(options: Sequence[Option]) -> list[Option]:
    return [replace(each, description="") for each in options]


class _Layout(Generic[T]):
    """Holds back the last file and the text since, which may yet share a message."""

    def __init__(self, limits: Limits, markup: Markup[T], captions: Markup[T], texts: Texts):
        self.limits, self.markup, self.captions, self.texts = limits, markup, captions, texts
        self.done: list[Outgoing[T]] = []
        self.file: File | None = None
        self.text: Document = ()

    def add(self, form: ReplyForm) -> None:
        match form:
            case tuple():
                self.text += form
            case File() if self.limits.other_files == "none" and not self._shows(form):
                self.text += verbatim(form.caption)
                self.text += verbatim(self.texts("no_files", name=form.name))
            case File():
                self.flush()
                self.file = form
            case Buttons():
                self._choice(form)
            case LinkButton():
                self._link(form)
            case _:
                assert_never(form)

    def flush(self) -> None:
        file, text, self.file, self.text = self.file, self.text, None, ()
        pieces = self._pieces(text)
        if pieces is None:
            if file:
                self._file(file, (), [])
            whole = File(to_plain(text).encode(errors="replace"), "reply.txt")
            self._file(replace(whole, caption=self.texts("attached")), (), [])
        elif file:
            self._file(file, text, pieces)
        else:
            self.done += map(Outgoing, pieces)

    def _pieces(self, text: Document) -> list[T] | None:
        """The text as messages, or None if they would be too many."""
        if not text:
            return []
        if _most_cost(self.limits):
            return self.markup.split(text, limit=self.limits.text)
        if text_length(text) > 2 * MOST_MESSAGES * self.limits.text:
            return None  # Far too long to be worth splitting.
        pieces = self.markup.split(text, limit=self.limits.text)
        return pieces if len(pieces) <= MOST_MESSAGES else None

    def _shows(self, file: File) -> bool:
        return len(file.data) <= self.limits.media.get(file.media_type.partition(";")[0], 0)

    def _file(self, file: File, text: Document, pieces: list[T]) -> None:
        limits = self.limits
        kind: FileKind = "link" if limits.other_files == "link" else "document"
        if self._shows(file):
            kind = _SHOWN.get(file.media_type.partition("/")[0], "document")
        caption = verbatim(file.caption)
        bodies: list[T | None]
        if not limits.caption or (kind == "audio" and not limits.audio_caption):
            bodies = [None, *self.markup.split(caption + text, limit=limits.text)]
        else:
            bodies = [*self._captioned(caption), *pieces]
            # Text is cut to fit a caption only where that saves a message. Above a link, it would
            # seem to say what the link is.
            joins = text and kind != "link"
            if joins and len(joined := self._captioned(caption + text)) < len(bodies):
                bodies = joined
        self.done.append(Outgoing(bodies[0], file, kind))
        self.done += map(Outgoing, bodies[1:])

    def _captioned(self, text: Document) -> list[T | None]:
        """A caption, then the messages that take what it can't."""
        limit = self.limits.text if self.captions is self.markup else self.limits.caption
        return [*self.captions.split(text, limit=limit, first=self.limits.caption)] or [None]

    def _choice(self, form: Buttons) -> None:
        body, options = _document(form.text), form.options
        room, choose = _control(form, self.limits, self.texts), self.texts("choose")
        if not options:
            self.text += body
        elif room and room is self.limits.menu:
            self._with_body(body, room, choose, Outgoing(None, options=options, opener=choose))
        elif room:
            # Buttons have no place for descriptions, so the text takes them.
            if notes := tuple(Item(_line(each)) for each in options if each.description):
                body += (Items(notes),)
            self._with_body(body, room, choose, Outgoing(None, options=_bare(options)))
        else:
            self.text += body
            if not (choice := verbatim(form.hint)):
                marks = marks_shown(form, self.limits, self.texts)
                how = self.texts("type_number" if marks[0] == "1" else "type_letter", mark=marks[0])
                choice = (marked_lines([*map(_line, options)], marks), *verbatim(how))
            # The choice stays in the chat, not in an attached document; and whole, if it can.
            before, after = self._pieces(self.text), self._pieces(self.text + choice)
            if before is None or after is None or len(after) > len(before):
                self.flush()
            self.text += choice
            if self.limits.shortcuts and _fit(bare := _bare(options), self.limits.shortcuts):
                self.flush()
                self.done[-1] = replace(self.done[-1], options=bare, shortcuts=True)

    def _link(self, form: LinkButton) -> None:
        body, room = _document(form.text), self.limits.link
        label = form.label.strip() or form.url
        web = _WEB_URL.fullmatch(form.url)
        if room and web and 0 < int(web[1] or 80) < 65536 and _fit([Option(label, form.url)], room):
            self._with_body(body, room, label, Outgoing(None, link=Option(label, form.url)))
        else:
            self.text += (*body, Paragraph((Span(label, url=form.url),)))

    def _with_body(self, body: Document, room: Choice, filler: str, choice: Outgoing[T]) -> None:
        """Send `choice` with as much of the text before it as it can carry whole."""
        pieces = self._pieces(self.text + body) or []
        if room.body >= self.limits.text and pieces:
            carried, self.text = pieces, ()
        elif len(pieces) == 1 and (carried := self._whole(self.text + body, room)):
            self.text = ()
        elif not (carried := self._whole(body, room)):
            self.text += body
            carried = self.markup.split(verbatim(filler), limit=room.body)
        self.flush()
        self.done += map(Outgoing, carried[:-1])
        self.done.append(replace(choice, body=carried[-1]))

    def _whole(self, text: Document, room: Choice) -> list[T]:
        """The text as one body, or nothing."""
        pieces = self.markup.split(text, limit=room.body)
        return pieces if len(pieces) == 1 else []


def _document(text: str | Document) -> Document:
    return parse_mrkdwn(text) if isinstance(text, str) else text


def _line(option: Option) -> Document:
    return verbatim(f"{option.label}: {option.description}" if option.description else option.label)


def _fit(options: Sequence[Option], room: Choice) -> bool:
    """Whether the options fit uncut, and can be told apart."""
    distinct = min(len({each.label for each in options}), len({each.value for each in options}))
    return distinct == len(options) <= room.count and all(
        utf16_length(each.label) <= room.label
        and utf16_length(each.description) <= room.description
        and len(each.value.encode(errors="replace")) <= room.value
        for each in options
    )
