"""Judges one chat of a chaos run, from what its person wrote and what reached their phone."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

UNKNOWN = "The outcome is unknown."
DELAYED = "An answer will follow."

_MARK = re.compile(r"(?:Got|End|Confirm|Refunded|Timer|Offer) m\d+")


def requests(text: str) -> list[tuple[str, str]]:
    """The verb and the name of each message in a turn."""
    return re.findall(r"^(\w+) (m\d+)$", text, re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Chat:
    wrote: Sequence[str]
    """Each refund among these was approved as soon as its card came."""
    got: Sequence[str]
    effects: Mapping[str, int]
    """How often each refund ran."""
    unconfirmed: Sequence[str]
    """The text of a part, once for each send of it that the bot left unconfirmed."""
    started: Sequence[str] = ()
    """What the app set for later, or put in a campaign."""

    @property
    def lost(self) -> list[str]:
        """What should have reached the person or been done, and wasn't."""
        marks = set(self._marks)
        cards = [f"Confirm {name}" for name in self._refunds]
        timers = [
            f"Timer {name}" for verb, name in requests("\n".join(self.wrote)) if verb == "remind"
        ]
        lost = [
            mark for mark in (*self._answers, *cards, *timers, *self.started) if mark not in marks
        ]
        lost += [f"outcome of {name}" for name in self._unsettled[self.got.count(UNKNOWN) :]]
        done = [name for name in self._refunds if f"Refunded {name}" in marks]
        return lost + [f"effect of {name}" for name in done if not self.effects.get(name)]

    @property
    def out_of_order(self) -> list[str]:
        """Answers that came after a later one, or again in anything but an immediate repeat."""
        places, latest, found = {mark: n for n, mark in enumerate(self._answers)}, -1, []
        for mark in self._marks:
            if mark.startswith(("Got", "End")):
                if places.get(mark, -1) <= latest:
                    found.append(mark)
                latest = max(latest, places.get(mark, -1))
        return found

    @property
    def run_twice(self) -> list[str]:
        return [name for name in self._refunds if self.effects.get(name, 0) > 1]

    @property
    def repeats(self) -> Counter[str]:
        """Extra copies. Whatever else the bot should not have said counts as one too."""
        copies = Counter(map(_identity, self.got))
        due = Counter({key: 1 for key in copies if _MARK.match(key)})
        return copies - due - Counter({UNKNOWN: len(self._unsettled), DELAYED: 1})

    @property
    def unexplained(self) -> list[str]:
        """Repeats of a part beyond that same part's unconfirmed sends."""
        return list((self.repeats - Counter(map(_identity, self.unconfirmed))).elements())

    @property
    def _marks(self) -> list[str]:
        return [mark for text, _ in groupby(self.got) for mark in _MARK.findall(text)]

    @property
    def _answers(self) -> Iterator[str]:
        for verb, name in requests("\n".join(self.wrote)):
            yield f"Got {name}"
            if verb == "long":
                yield f"End {name}"

    @property
    def _refunds(self) -> list[str]:
        return [name for verb, name in requests("\n".join(self.wrote)) if verb == "refund"]

    @property
    def _unsettled(self) -> list[str]:
        marks = set(self._marks)
        return [name for name in self._refunds if f"Refunded {name}" not in marks]


def _identity(text: str) -> str:
    return ", ".join(_MARK.findall(text)) or text
