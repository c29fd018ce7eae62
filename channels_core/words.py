"""Short messages that mean one thing: a yes, a no, or the mark of a line in a list."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, islice, product
from string import ascii_uppercase

COURTESY = "courtesy"

_LONGEST = 80
_DOUBT = re.compile(r"[?¿？؟❓❔‽⁉…]|\. ?\.|[:;]['’-]?\((?!\w)|\)['’-]?:\s*$")
_TOKEN = re.compile(r"\w+(?:'\w+)?|[^\w\s.,;:!¡。…*\"'()-]")
_DRAWN_OUT = re.compile(r"([^\W\d])(?:\1{2,}|\1\b)")
_DECORATION = re.compile("[\ufe0e\ufe0f\u200b-\u200f\u20e3\U0001f3fb-\U0001f3ff]")


def fold(text: str) -> str:
    """The text without case, accents, emoji variants, or punctuation at its ends."""
    bare = text.casefold()
    if not bare.isascii():
        letters = unicodedata.normalize("NFKD", _DECORATION.sub("", bare))
        bare = "".join(each for each in letters if not unicodedata.combining(each))
    return " ".join(bare.replace("’", "'").split()).strip(" .,;:!?¡¿。")


def doubts(text: str) -> bool:
    """Whether it asks or hesitates, by the marks that `fold` drops: "ok?", "ok...", "ok :("."""
    return _DOUBT.search(text) is not None


class Vocabulary:
    """Phrases, each of a kind such as "yes". Where two kinds list a phrase, the later has it."""

    def __init__(self, phrases: Mapping[str, str]) -> None:
        """`phrases` has those of each kind, between commas."""
        self._kinds = {
            tokens: kind
            for kind, listed in phrases.items()
            for tokens in map(_tokens, listed.split(","))
            if tokens
        }
        # Each message is looked at for a verdict, an opt-out and a loop.
        self._all_kinds = lru_cache(maxsize=64)(self._read)
        self._most = max(map(len, self._kinds), default=0)
        polite = (re.escape(" ".join(key)) for key, kind in self._kinds.items() if kind == COURTESY)
        self._ending = re.compile(rf"(?:[ ,.!]+(?:{'|'.join(polite)}))+$")

    def kinds(self, message: str) -> set[str]:
        """What a message consists of, courtesy aside. Nothing, if it doubts or has other words."""
        return self._all_kinds(message) - {COURTESY}

    def is_courtesy(self, message: str) -> bool:
        """Whether it is a "please" or a "thanks", and no more."""
        return self._all_kinds(message) == {COURTESY}

    def _read(self, message: str) -> set[str]:
        if len(message) > _LONGEST or doubts(message):
            return set()
        tokens, found = _tokens(message), set()
        while tokens:
            sizes = range(min(self._most, len(tokens)), 0, -1)
            if not (size := next((n for n in sizes if tokens[:n] in self._kinds), 0)):
                return set()
            found.add(self._kinds[tokens[:size]])
            tokens = tokens[size:]
        return found

    def without_courtesy(self, message: str) -> str:
        """The folded message, less a "please" or a "thanks" at its end."""
        folded = fold(message)
        return self._ending.sub("", folded) if len(folded) <= 4 * _LONGEST else folded


def _tokens(text: str) -> tuple[str, ...]:
    # "siiim" and "yess" are drawn out, but "valle" is not "vale".
    return tuple(_TOKEN.findall(_DRAWN_OUT.sub(r"\1", fold(text))))


def marks_for(labels: Sequence[str]) -> tuple[str, ...]:
    """What starts each line of a choice: numbers, or letters if a label has another's number."""
    numbers = tuple(str(number) for number in range(1, len(labels) + 1))
    taken = set(numbers)
    if not any(
        found != own and found in taken
        for own, label in zip(numbers, labels, strict=True)
        for found in re.findall(r"(?<![\w.,:])0*(\d+)", label)
    ):
        return numbers
    folded = {fold(label) for label in labels}
    return tuple(islice((each for each in _letters() if each.lower() not in folded), len(labels)))


def _letters() -> Iterator[str]:
    for length in count(1):
        yield from map("".join, product(ascii_uppercase, repeat=length))
