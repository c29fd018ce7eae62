"""An answer for a channel: collected as forms, then rendered as a whole into the fewest parts."""

import zlib
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeVar

from channels_core import telemetry
from channels_core.accounts import feature
from channels_core.background import Background
from channels_core.calling import call
from channels_core.catalog import (
    Buttons,
    Capabilities,
    Catalog,
    Presentation,
    Renderers,
    ReplyForm,
    Template,
)
from channels_core.catalog.sheet import Sheet
from channels_core.channel import (
    Channel,
    Forms,
    Reopens,
    Reply,
    Streams,
    Templates,
    marked_lines,
    marks_shown,
    verbatim,
)
from channels_core.errors import WindowClosed
from channels_core.events import Event, Finished
from channels_core.messages import OURS, File, Message, Option, Part
from channels_core.output.output import Output
from channels_core.output.presence import Presence, Streamed
from channels_core.proposal import Proposal
from channels_core.store import Session, conversations, jobs, outbox
from channels_core.store.conversations import Conversation
from channels_core.store.outbox import Head
from channels_core.text import Document, parse_markdown, to_plain
from channels_core.texts import Texts
from channels_core.tools import Question

if TYPE_CHECKING:
    from channels_core.output.speech import Voice

T = TypeVar("T")

PICK = f"{OURS}pick:"
"""Begins the value of a button that answers a question."""

_QUICK = 5_000
"""Characters that even the worst markdown gets through without holding up the event loop."""


class ChannelOutput(Output):
    """Nothing but typing and drafts reaches the person before the commit.

    `answers` is the message that is being answered. `hold` is for when the app writes first: the
    seconds that it may wait, if the platform's window has closed.
    """

    def __init__(
        self,
        channel: Channel,
        renderers: Renderers,
        background: Background,
        texts: Texts,
        *,
        answers: Message | None = None,
        hold: float | None = None,
        streamed: Streamed | None = None,
    ) -> None:
        super().__init__(texts)
        self.capabilities, self.streaming = Capabilities(), False
        self._channel, self._renderers, self._background = channel, renderers, background
        self._answers, self._hold, self._streamed = answers, hold, streamed
        self._names = (channel.name, channel.platform)
        self._forms: list[ReplyForm | Part] = []
        self._voice: Voice | None = None
        self._passages: list[Document] = []
        """Those of the forms that are prose."""

    def drawable(self, *, on_channels: bool) -> Capabilities | None:
        return (
            self._renderers.drawable(self._names, tables=self._channel.limits.tables)
            if on_channels
            else self.capabilities
        )

    def presence(self) -> AbstractAsyncContextManager[None]:
        if not self._answers:
            return nullcontext()
        presence = Presence(
            self._channel, self._answers, self._background, self._draft, self._streamed
        )
        self.streaming = bool(presence.draft_interval)
        return presence

    def speak(self, voice: "Voice | None") -> None:
        self._voice = voice
        self.streaming &= not voice

    def emit(self, event: Event) -> None:
        """Nobody follows a turn on a channel."""

    async def preview(self, call_id: str, arguments: str, catalog: Catalog) -> None:
        """A channel shows a component only when it is whole."""

    def withdraw(self) -> None:
        """What is left is which tools ran."""
        self._forms, self.parts, self.proposals = [], [], {}
        self._keep_only_tools()

    async def finish_writes(self) -> None:
        """It writes nothing of its own."""

    async def store(
        self,
        tx: Session,
        conversation: Conversation,
        finished: Finished | None,
        *,
        speaker: str | None,
        take: bool,
    ) -> jobs.Taken[Head] | None:
        if thread := self._answers.thread if self._answers else self.thread:
            self.parts = [replace(each, thread=thread) for each in self.parts]
        if self._answers:
            self._place(self._answers, waits=finished is None)
        if not self.parts:
            return None
        window = self._channel.limits.window_for(staff=self.parts[0].by_staff)
        hold = self.patience or self._hold
        closed = bool(hold) and window is not None and conversation.silence >= window
        # A template among the parts goes at once, and asks the person to write for the rest.
        reopens = any(part.template for part in self.parts)
        if closed and self._hold and not reopens:
            reopens = await knock(tx, self._channel, conversation.id, self.timer)
        if closed and not (reopens or self.patience):
            raise WindowClosed(_why_closed(self._channel, window or 0))
        stored: list[outbox.StoredPart] = []
        for held, parts in groupby(self.parts, lambda part: closed and not part.template):
            stored += await outbox.add(
                tx,
                conversation.id,
                list(parts),
                kind="reply" if self.entries else "notice",
                hold=hold if held else None,
                patience=self.patience,
                speaker=speaker,
                timer=self.timer,
                trace=telemetry.current_trace(),
            )
        lease = await jobs.want_send(tx, conversation.id, take=take and not closed)
        return (lease, Head(conversation, stored[0], more=bool(stored[1:]))) if lease else None

    def _place(self, answers: Message, *, waits: bool) -> None:
        """Put the first part over what was streamed."""
        if not (id := self._streamed and self._streamed.id):
            return
        # An edit notifies nobody, so an answer that comes after a wait is a message of its own.
        if self.parts and not (waits or self.parts[0].file):
            self.parts = [replace(self.parts[0], replaces=id), *self.parts[1:]]
        elif streams := feature(self._channel, Streams):
            self._background.start(streams.discard(answers.chat, id))

    async def _draft(self) -> Document:
        text = "" if self._voice else "".join(self._unfinished)
        return await _compute(len(text), parse_markdown, text)

    async def _prose(self, markdown: str) -> bool:
        document = await _compute(len(markdown), parse_markdown, markdown)
        if document:
            tables = self._channel.limits.tables
            self._forms += (forms := await self._renderers.illustrate(document, tables=tables))
            self._passages += [each for each in forms if isinstance(each, tuple)]
        return bool(document)

    async def _component(self, component: Presentation, drawn: bool, call_id: str | None) -> str:
        forms = await self._renderers.render(
            component, self._names, tables=self._channel.limits.tables
        )
        for form in forms:
            self._form(form, component.fallback_text)
        return " and ".join(dict.fromkeys(map(_described, forms))) or "nothing"

    def _file(self, file: File) -> None:
        self._forms.append(file)

    def _form(self, form: ReplyForm, text: str) -> None:
        self._forms.append(form)
        if isinstance(form, Buttons):
            self.prompt = replace(self.prompt, options=tuple(form.options))
            self._note_marks(form)

    def _template(self, template: Template) -> bool:
        if not (templates := feature(self._channel, Templates)):
            return False
        self._forms.append(templates.render_template(template))
        if template.options:
            self.prompt = replace(self.prompt, options=template.options, marks=())
        return True

    async def _offer_form(self, sheet: Sheet) -> bool:
        forms, chat = feature(self._channel, Forms), self._answers.chat if self._answers else None
        if part := await forms.offer_form(chat, sheet, self.texts) if forms else None:
            self._forms.append(part)
        return part is not None

    def _card(self, card: Buttons, proposal: Proposal) -> None:
        self._forms.append(card)

    def _question(self, question: Question, text: str) -> None:
        document = parse_markdown(question.text)
        if question.kind == "choices":
            marks = self.prompt.marks or ()
            key = "need_choices" if marks[0] == "1" else "need_letters"
            lines = marked_lines([*map(verbatim, question.choices)], marks)
            self._forms.append(
                (*document, lines, *verbatim(self.texts(key, marks=", ".join(marks[:2]))))
            )
        elif question.kind == "boolean":
            options = _options(question, self.texts("yes"), self.texts("no"))
            self._forms.append(Buttons(document, options, self.texts("need_boolean")))
        elif question.kind == "choice":
            self._forms.append(form := Buttons(document, _options(question, *question.choices)))
            self._note_marks(form)
        else:
            self._forms.append(document)

    def _note_marks(self, form: Buttons) -> None:
        marks = marks_shown(form, self._channel.limits, self.texts)
        self.prompt = replace(self.prompt, marks=marks)

    async def _finish(self) -> None:
        if self._forms:
            note, text = await self._voiced(self._voice) if self._voice else (None, "")
            size = sum(len(entry.text) for entry in self.entries if entry.role == "assistant")
            self.parts = await _compute(size, self._render, self._forms)
            if note:
                self.parts = [
                    replace(each, spoken=text) if each.file == note else each for each in self.parts
                ]

    async def _voiced(self, voice: "Voice") -> tuple[File | None, str]:
        """Put one voice note where the prose began. Returns it, and the text that it stands for."""
        places = [n for n, f in enumerate(self._forms) if any(f is p for p in self._passages)]
        passages: list[Any] = [self._forms[n] for n in places]
        prose = tuple(block for each in passages for block in each)
        if not (said := await voice.say(prose, self._channel.limits)):
            return None, ""
        self._forms = [each for n, each in enumerate(self._forms) if n not in places]
        self._forms[places[0] : places[0]] = filter(None, said)
        return said[0], to_plain(prose)

    def _render(self, forms: list[ReplyForm | Part]) -> list[Part]:
        parts: list[Part] = []
        for ready, group in groupby(forms, lambda each: isinstance(each, Part)):
            run: list[Any] = list(group)
            parts += run if ready else self._channel.render(Reply(run, self.texts))
        return parts


async def knock(tx: Session, channel: Channel | None, conversation: str, timer: int | None) -> bool:
    """Ask the person to write, so that what is held for them can go. False with no template."""
    reopens = feature(channel, Reopens)
    if not (channel and reopens and (template := reopens.template())):
        return False
    if await conversations.claim_template(tx, conversation, channel.limits.window or 0):
        await outbox.add(tx, conversation, [template], kind="template", timer=timer)
    return True


def has_templates(channel: Channel | None) -> bool:
    """Whether anything could reach a person after the window."""
    return bool(feature(channel, Templates) or feature(channel, Reopens))


def _why_closed(channel: Channel, window: float) -> str:
    silent = f"The person hasn't written in the last {window / 3600:g} hours, so"
    if not has_templates(channel):
        return f"{silent} {channel.name} can't reach them until they do."
    return f"{silent} only a template can reach them. Send one, or give {channel.name} a template=."


async def _compute(size: int, function: Callable[[Any], T], argument: object) -> T:
    result: T = function(argument) if size <= _QUICK else await call(function, argument)
    return result


def picked(question: Question, value: str) -> str | bool | None:
    """What a button of `question` stands for. None if `value` isn't one of its buttons'."""
    answers: tuple[str | bool, ...] = question.choices or (True, False)
    values = (_value(question, number) for number in range(1, len(answers) + 1))
    return dict(zip(values, answers, strict=True)).get(value)


def _options(question: Question, *labels: str) -> list[Option]:
    return [Option(label, _value(question, number)) for number, label in enumerate(labels, 1)]


def _value(question: Question, number: int) -> str:
    """It names the question too, since a button can be pressed long after others were sent."""
    name = f"{question.form.name}.{question.form.asking}" if question.form else question.text
    return f"{PICK}{number}:{zlib.crc32(ascii((name, question.choices)).encode()):x}"


def _described(form: ReplyForm) -> str:
    if isinstance(form, File):
        return "a picture" if form.media_type.startswith("image/") else "a file"
    return "a choice" if isinstance(form, Buttons) else "text"
