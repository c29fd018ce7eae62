"""A whole answer: what was written, the framework's own sentences, and what it asks at its end."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

from channels_core.catalog import (
    Buttons,
    LinkButton,
    ReplyForm,
    Template,
)
from channels_core.catalog.sheet import Sheet
from channels_core.events import Finished
from channels_core.history import Entry, Prompt, clip
from channels_core.messages import OURS, File, Option, Part
from channels_core.output.writer import Writer
from channels_core.proposal import Proposal
from channels_core.store import Session, jobs
from channels_core.store.conversations import Conversation
from channels_core.store.outbox import Head
from channels_core.text import (
    Document,
    Item,
    Items,
    Paragraph,
    Span,
    commonmark,
    escape,
    parse_mrkdwn,
    to_mrkdwn,
)
from channels_core.texts import Texts
from channels_core.tools import Question, next_question
from channels_core.words import marks_for

if TYPE_CHECKING:
    from channels_core.output.speech import Voice

VERDICT = re.compile(rf"{OURS}(yes|no):(\w+)")
"""The value of a card's button."""


class Output(Writer):
    """Collects an answer. It is written to, then closed, and then stored by the commit."""

    def __init__(self, texts: Texts) -> None:
        super().__init__(texts)
        self.prompt = Prompt(actor="")
        """What it asks, against which the person's next message is read."""
        self.parts: list[Part] = []
        """What a channel will send, once it is closed."""
        self.timer: int | None = None
        """For what the app started, the row that has its rules."""
        self.patience: float | None = None
        """Seconds for which it waits out a closed window, even where no template can reopen it."""
        self.thread: str | None = None
        """The reply thread that it goes to, if it answers no message."""

    async def say(self, key: str, **values: object) -> None:
        """One of the framework's own sentences."""
        await self.tell(self.texts(key, **values))

    async def aside(self, key: str, **values: object) -> None:
        """As `say`, but kept out of the history."""
        await self.flush()
        kept = len(self.entries)
        await self.say(key, **values)
        del self.entries[kept:]

    async def show(self, content: ReplyForm | Template) -> None:
        """Add a template, or something that a renderer may return."""
        await self.flush()
        if isinstance(content, File):
            await self.apply(content)
        elif not isinstance(content, Template):
            if text := to_mrkdwn(_in_words(content)):
                self._add(Entry("assistant", text, mrkdwn=True))
                self._form(content, text)
        elif self._template(content):
            self._add(Entry("assistant", content.wording, content.note))
        else:
            for form in content.as_message():
                await self.show(form)

    async def ask_again(self, question: Question, readings: Sequence[str]) -> None:
        """Name the `readings` of an answer that had two, or else the kind needed, and ask again."""
        if readings:
            await self.say("two_readings", one=readings[0], other=readings[1])
        elif question.kind not in ("boolean", "choices"):  # Those come with their own hint.
            await self.say(f"need_{question.kind}")
        self.question, self.prompt = question, replace(self.prompt, repeated=True)

    async def show_again(self, proposals: Sequence[Proposal], actor: str) -> None:
        """Say that nothing is decided and how to do so, and repeat the actor's own stored cards."""
        if (first := proposals[0]).actor.id != actor:
            await self.say("undecided", id=first.id)
            return
        await self.say("not_withdrawn" if first.asked else "how_to_decide")
        for proposal in proposals:
            self._propose(proposal)

    def refer(self, proposal: Proposal) -> None:
        """Show another person's request. It leaves no prompt, so a stray "ok" decides nothing."""
        actor, id = proposal.actor, proposal.id
        known_as = f"+{actor.phone.lstrip('+')}" if actor.phone else self.texts.person(actor.id)
        who = " ".join(f"{clip(actor.name, 80)} ({known_as})".split()) if actor.name else known_as
        text = f"{self.texts('asks', who=escape(who), id=id)}\n{proposal.text}"
        self._add(Entry("assistant", text, mrkdwn=True))
        self._card(Buttons(text, self._verdicts(id), self.texts("type_decision", id=id)), proposal)

    def retract(self) -> None:
        """Say nothing after all. What is left is which tools ran."""
        self.abandon()
        self.withdraw()
        self._keep_only_tools()

    async def close(self) -> None:
        """End the answer. What waits for the person comes last, for their next message."""
        await self.flush()
        if self.handoff:
            await self.say("handoff")
        elif self.question:
            await self._ask(self.question)
        for proposal in self.proposals.values():
            self._propose(proposal)
        await self._finish()

    async def _ask(self, question: Question) -> None:
        if (sheet := question.form) and sheet.asking is None:
            if await self._offer_form(sheet):
                self._add(Entry("assistant", question.text, "[Sent as a form to fill in.]"))
                self.prompt = replace(self.prompt, question=question)
                return
            question = next_question(sheet, self.texts)
        marks = marks_for(question.choices)
        labels = map(commonmark.escape, question.choices)
        lines = [f"{mark}. {label}" for mark, label in zip(marks, labels, strict=True)]
        self._add(Entry("assistant", "\n".join([question.text, *lines])))
        self.prompt = replace(self.prompt, question=question, marks=marks)
        self._question(question, self.entries[-1].text)

    def _propose(self, proposal: Proposal) -> None:
        texts, id, prompt = self.texts, proposal.id, self.prompt
        card = Buttons(proposal.text, self._verdicts(id), texts("type_verdict", id=id))
        if proposal.asked:  # Its words are for whoever decides.
            withdraw = Option(texts("withdraw"), f"{OURS}no:{id}")
            card = Buttons(texts("referred"), [withdraw], texts("type_withdrawal", id=id))
            prompt = replace(prompt, referred=(*prompt.referred, id))
        self._add(Entry("assistant", str(card.text), mrkdwn=True))
        self.prompt = replace(prompt, proposals=(*prompt.proposals, id))
        self._card(card, proposal)

    def _verdicts(self, id: str) -> list[Option]:
        labels = {"yes": self.texts("approve"), "no": self.texts("reject")}
        return [Option(label, f"{OURS}{verdict}:{id}") for verdict, label in labels.items()]

    def _keep_only_tools(self) -> None:
        super()._keep_only_tools()
        self.prompt = Prompt(actor="")

    # What each surface does in its own way.

    @abstractmethod
    def presence(self) -> AbstractAsyncContextManager[None]:
        """Show the person, during the block, that an answer is coming."""

    @abstractmethod
    def speak(self, voice: "Voice | None") -> None:
        """Have the prose go as a voice note where the surface has those. None undoes that."""

    @abstractmethod
    async def finish_writes(self) -> None:
        """Wait for any write of its own that is under way."""

    @abstractmethod
    async def store(
        self,
        tx: Session,
        conversation: Conversation,
        finished: Finished | None,
        *,
        speaker: str | None,
        take: bool,
    ) -> jobs.Taken[Head] | None:
        """Put the closed answer on its way. With `take`, the caller may get the job of sending.

        With no `finished`, the work isn't over: it waits, and will begin again.
        """

    @abstractmethod
    def _form(self, form: ReplyForm, text: str) -> None: ...

    @abstractmethod
    def _template(self, template: Template) -> bool:
        """Returns False if the surface has no templates."""

    @abstractmethod
    async def _offer_form(self, sheet: Sheet) -> bool:
        """Returns False if it has to be asked field by field."""

    @abstractmethod
    def _card(self, card: Buttons, proposal: Proposal) -> None: ...

    @abstractmethod
    def _question(self, question: Question, text: str) -> None: ...

    @abstractmethod
    async def _finish(self) -> None:
        """Do the slow part of storing, before the transaction begins."""


def _in_words(form: Document | Buttons | LinkButton) -> Document:
    if isinstance(form, tuple):
        return form
    body = parse_mrkdwn(form.text) if isinstance(form.text, str) else form.text
    if isinstance(form, LinkButton):
        return (*body, Paragraph((Span(form.label or form.url, url=form.url),)))
    lines = tuple(Item((Paragraph((Span(each.label),)),)) for each in form.options)
    return (*body, Items(lines)) if lines else body
