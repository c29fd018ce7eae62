"""What was done on the phones, kept so that it can be saved and replayed the same."""

import json
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path

from channels_core.agents import Turn
from channels_core.errors import BadRequest
from channels_core.messages import Message
from channels_core.testing import Body, Phone, Simulation, saved
from channels_core.testing.saved import Note


@dataclass(slots=True)
class _Said:
    note: Note
    body: Body
    turn: Turn | None = None
    """The one that answered it, if the agent was asked."""


class Tape:
    """Each body that was posted, and how it fell among the bot's turns."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._runs: list[list[_Said]] = []
        """In each, one person went on before the bot had finished."""
        self._latest: dict[tuple[str, str], list[_Said]] = {}
        self._by_key: dict[tuple[str, str], _Said] = {}
        self.ended: Note | None = None
        """When something happened that a fixture can't hold."""

    def note(self, channel: str = "") -> Note:
        """A note of this moment."""
        return Note(at=int(self._simulation.now.timestamp()), channel=channel)

    async def add(self, phone: Phone, user: str, note: Note, body: Body, *, early: bool) -> None:
        """Keep a body that is about to be posted. It is `early` if its chat has work under way."""
        if self.ended:
            return
        text, chat = json.dumps(body), (note.channel, user)
        note.ids = {k: id for k, id in saved.made_up(self._simulation.sent).items() if id in text}
        note.files = phone.platform.files_in(body)
        if not (early and chat in self._latest):
            self._latest[chat] = []
            self._runs.append(self._latest[chat])
        self._latest[chat].append(said := _Said(note, body))
        for event in await saved.read(phone.platform, phone.channel, body):
            if isinstance(event, Message):
                self._by_key[note.channel, event.key] = said

    async def turn_began(self, turn: Turn) -> None:
        """A `before_turn` hook."""
        for message in turn.messages:
            if said := self._by_key.get((turn.channel, message.key)):
                said.turn = turn

    def end(self) -> None:
        """Keep nothing more, since what follows would not replay the same."""
        self.ended = self.ended or self.note()

    def save(self) -> Path:
        """Write a new fixture."""
        if not self._runs:
            first = "Start over, and send" if self.ended else "Send"
            raise BadRequest(f"{first} a message on a phone first.")
        lines = []
        for run in self._runs:
            for before, said in pairwise(run):
                said.note.timing = "with" if said.turn is before.turn else "during"
            lines += [saved.line(said.note, said.body) for said in run]
        lines.append(saved.line(self.ended or self.note(), {}))
        folder = Path("tests/fixtures" if Path("tests").is_dir() else "fixtures")
        paths = (folder / f"conversation-{number}.jsonl" for number in count(1))
        path = next(each for each in paths if not each.exists())
        try:
            folder.mkdir(exist_ok=True)
            path.write_text("".join(lines), "utf-8")
        except OSError as error:
            raise BadRequest(f"Can't write {path}: {error.strerror}.") from None
        return path
