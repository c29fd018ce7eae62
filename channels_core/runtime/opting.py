"""Whether a message asks the app to stop writing, or to begin again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from channels_core.history import Entry
from channels_core.runtime.cues import opting_in
from channels_core.runtime.job import Job
from channels_core.store import opt_outs
from channels_core.texts import Texts
from channels_core.words import fold

_PLAIN = re.compile(r"\b(stop|unsubscribe)")
"""These mean nothing else, so only a button or a question's choice can."""
_TELLS = re.compile(
    r"\b(reply|answer|text|send|type|write|say|diga|(respond|contest|envi|mand|digit|escr[ie][bv])\w*)\b"
)
_LIST = re.compile(
    r"\b\w+(?:(?: ?/ ?|, | (?:o|ou|or) )\w+){2,}|(?:^\d+[.)] .*\n?){2,}", re.MULTILINE
)
_WORD = re.compile(r"[^\W\d_]+")
_LONGEST = 10_000


@dataclass(frozen=True, slots=True)
class Opting:
    """A typed STOP, or the word that takes it back."""

    out: bool
    changes: bool = True
    """False for a second STOP, or one that the platform handled: neither gets a confirmation."""


async def read(job: Job, texts: Texts, history: Sequence[Entry]) -> Opting | None:
    """None for any other message, a choice that we offered included."""
    if len(job.messages) != 1 or (wants := opting_in(texts, job.messages[0])) is None:
        return None
    if job.messages[0].subscribes is not None:
        return Opting(out=not wants, changes=False)
    state = await opt_outs.state(job.db, job.conversation)
    if state == "unconfirmed":  # It was judged as it came, by what they had seen by then.
        return None if wants else Opting(out=True)
    if is_choice(texts, job.messages[0].text, history):
        return None
    if wants:
        return Opting(out=False) if state else None
    return Opting(out=True, changes=not state)


def is_choice(texts: Texts, text: str, history: Sequence[Entry]) -> bool:
    """Whether a word such as "baja" only picks from what our last message offered."""
    typed = _words(texts.vocabulary.without_courtesy(text))
    turn = history[max((n for n, entry in enumerate(history) if entry.at), default=0) :]
    said = [entry for entry in turn if entry.role in ("assistant", "staff")]
    if any(_words(choice) == typed for entry in said for choice in _choices(entry)):
        return True
    converses = any(entry.id if entry.role == "user" else entry.role == "staff" for entry in turn)
    last = next((entry.text[-_LONGEST:] for entry in reversed(said) if entry.text), "")
    # In what the app starts, the word names the way out, unless it stands in a list.
    listed = any(f" {typed} " in f" {_words(each)} " for each in _LIST.findall(last))
    if (
        not (converses or listed)
        or _PLAIN.search(typed)
        or _words(last) == _words(texts("opted_out"))
    ):
        return False
    sentences = [f" {_words(each)} " for each in re.split("[.!?]", last)]
    leads = [each.rpartition(f" {typed} ")[0] for each in sentences if f" {typed} " in each]
    return bool(leads) and not any(map(_TELLS.search, leads))


def _choices(entry: Entry) -> Iterator[str]:
    if prompt := entry.prompt:
        yield from (option.label for option in prompt.options)
        yield from prompt.question.choices if prompt.question else ()


def _words(text: str) -> str:
    return " ".join(_WORD.findall(fold(text)))
