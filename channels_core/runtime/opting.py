"""Whether a message asks the app to stop writing, or to begin again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from channels_core.history import Entry
from channels_core.runtime.cues import opting_in
from channels_core.runtime.job import Job
from channels_core.store import opt_outs
from channels_core.texts import Texts
from channels_core.words import fold

_BETWEEN_ITEMS = re.compile(r"[/|,;\n]| (?:or|ou|o|u) ")
_BETWEEN_CLAUSES = re.compile(r"[:?¿!.()–—]| - ")
_WORD = re.compile(r"[^\W\d_]+")
_LONGEST = 10_000


@dataclass(frozen=True, slots=True)
class Opting:
    """A typed STOP, or the word that takes it back."""

    out: bool
    changes: bool = True
    """False for a second STOP, which gets no second confirmation."""


async def read(job: Job, texts: Texts, history: Sequence[Entry]) -> Opting | None:
    """None for any other message, a choice that we offered included."""
    if len(job.messages) != 1 or (wants := opting_in(texts, job.messages[0])) is None:
        return None
    typed = _words(texts.vocabulary.without_courtesy(job.messages[0].text))
    unanswered = takewhile(lambda entry: entry.role != "user", reversed(history))
    if any(_words(choice) == typed for entry in unanswered for choice in _choices(entry)):
        return None
    known = job.conversation
    out = await opt_outs.get(job.db, known.tenant, opt_outs.names_of(known)) == "all"
    if wants:
        return Opting(out=False) if out else None
    return Opting(out=True, changes=not out)


def _choices(entry: Entry) -> Iterator[str]:
    """Those of its buttons or question, and those that it lists in words: "Alta / Media / Baja"."""
    if prompt := entry.prompt:
        yield from (option.label for option in prompt.options)
        yield from prompt.question.choices if prompt.question else ()
    items = _BETWEEN_ITEMS.split(entry.text[-_LONGEST:]) if entry.role != "tool" else []
    for index, item in enumerate(items):
        clauses = [each for each in _BETWEEN_CLAUSES.split(item) if _WORD.search(each)]
        beside_another = clauses[: index > 0] + (clauses[-1:] if index < len(items) - 1 else [])
        # In capitals it is the way out that a message names: "Reply STOP or BAJA."
        yield from (each for each in beside_another if not each.isupper())


def _words(text: str) -> list[str]:
    return _WORD.findall(fold(text))
