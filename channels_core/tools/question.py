"""A typed question, and the reading of its answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from channels_core.catalog.sheet import Sheet
from channels_core.locales import Habits
from channels_core.texts import Texts
from channels_core.words import doubts, fold

Kind = Literal["text", "number", "boolean", "date", "email", "url", "choice", "choices"]

_SHAPES = {
    "email": re.compile(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+"),
    "url": re.compile(r"https?://[^\s/.]+\.\S+", re.IGNORECASE),
}
_MARKED = re.compile(
    r"(?:option|opcao|opcion|number|numero|letter|letra)? ?[#(]?(\w+)[.):, -]*(.*)"
)
_AND = re.compile(r" (?:and|e|y) ")


@dataclass(frozen=True, slots=True)
class Question:
    """A question for the person, whose answer is read as a value of the given `kind`.

    With `choices`, they pick one of those, or several if `kind` is "choices". The value is the next
    turn's `answer`. Raises ValueError if there is no text, or no choices for a choice.
    """

    text: str
    kind: Kind = "text"
    choices: tuple[str, ...] = ()
    form: Sheet | None = None
    """The form that it is a step of."""

    def __post_init__(self) -> None:
        if self.choices and isinstance(self.choices, str):  # Each letter would be a choice.
            raise ValueError('A question\'s `choices` are a list of labels, such as ["S", "M"].')
        object.__setattr__(self, "choices", tuple(map(str, self.choices)))
        if (
            self.kind not in get_args(Kind)
            or not isinstance(self.text, str)
            or not self.text.strip()
        ):
            raise ValueError(f"A question needs text, and a kind from {', '.join(get_args(Kind))}.")
        if self.choices and self.kind != "choices":
            object.__setattr__(self, "kind", "choice")
        if self.kind in ("choice", "choices") and not self.choices:
            raise ValueError("A question with a choice needs `choices`.")

    def read(self, answer: str, texts: Texts, habits: Habits, marks: Sequence[str]) -> Any:
        """Return the value that the words in `answer` give. Raises ValueError if they give none.

        `marks` are what the choices' lines began with, if they were shown as lines.
        """
        answer = answer.strip()
        if self.kind == "text":
            return answer
        if self.kind == "choices" and set(lines := answer.split("\n")).issubset(self.choices):
            return list(dict.fromkeys(lines))
        if answer in self.choices:
            return [answer] if self.kind == "choices" else answer
        if self.kind != "url" and self._doubts(answer):
            raise ValueError("A question is no answer.")
        plain = texts.vocabulary.without_courtesy(answer)
        match self.kind:
            case "boolean" if (verdict := texts.verdict(answer)) is not None:
                return verdict
            case "number":
                return habits.number(answer if answer[:1] in ".," else plain)
            case "date":
                return habits.date(plain, texts.language)
            case "choice":
                chosen = self._choose(fold(answer), marks) or self._choose(plain, marks)
                return _one(chosen or self._by_verdict(answer, texts))
            case "choices":
                return self._choose_several(plain if "\n" not in answer else answer, marks)
            case "email" | "url" if _SHAPES[self.kind].fullmatch(answer):
                return answer
        raise ValueError(f"Not a {self.kind}.")

    def attempted_by(self, answer: str) -> bool:
        """Say whether words that give no value were a try at answering, and not a new subject."""
        shape = {"email": r"\S*@\S*", "url": r"\S+\.\w\S*"}.get(self.kind, r"[\d\W]*\d[\d\W]*")
        lone_letter = bool(self.choices) and len(fold(answer)) == 1 and fold(answer).isalpha()
        return not doubts(answer) and (lone_letter or bool(re.fullmatch(shape, answer[:200])))

    def _doubts(self, answer: str) -> bool:
        """Whether it asks or hesitates, other than by naming a label such as "Other…"."""
        own = (each for each in self.choices if doubts(each))
        return doubts(answer) and not any(fold(each) in fold(answer) for each in own)

    def _by_verdict(self, answer: str, texts: Texts) -> str | None:
        """Where one choice is a yes and one is a no, any plain yes or no picks it."""
        # "S" and "N" may be points of the compass.
        labels = (each.partition(",")[0] for each in self.choices)
        verdicts = [None if re.fullmatch(r"\w", each) else texts.verdict(each) for each in labels]
        if (said := texts.verdict(answer)) is None:
            return None
        paired = verdicts.count(True) == verdicts.count(False) == 1
        return self.choices[verdicts.index(said)] if paired else None

    def _choose(self, answer: str, marks: Sequence[str]) -> str | None:
        """By its label, its mark, or both, as in "2. Medium"."""
        labelled = [each for each in self.choices if _unpadded(fold(each)) == _unpadded(answer)]
        if len(labelled) == 1:
            return labelled[0]
        by_mark = dict(zip(map(fold, marks), self.choices, strict=False))
        found = _MARKED.fullmatch(answer)
        chosen = by_mark.get(found[1]) if found else None
        return chosen if found and chosen and found[2] in ("", fold(chosen)) else None

    def _choose_several(self, answer: str, marks: Sequence[str]) -> list[str]:
        if whole := self._choose(fold(answer), marks):
            return [whole]
        picks: list[str] = []
        for piece in filter(None, map(fold, re.split(r"[,;&\n]", answer))):
            if chosen := self._choose(piece, marks):
                picks.append(chosen)
                continue
            if any(word.strip().upper() in marks for word in _AND.findall(piece)):
                raise ValueError('An "e" or a "y" could be a line, or "and".')
            for part in _AND.split(piece):
                words = [part] if self._choose(part, marks) else part.split()
                # All marks, or all labels: "2. Large" is a mark with another line's label.
                by_mark = marks if len(words) == 1 or not self._choose(fold(words[-1]), ()) else ()
                picks += [_one(self._choose(fold(word), by_mark)) for word in words]
        return list(dict.fromkeys(picks or [_one(None)]))


def _unpadded(text: str) -> str:
    return re.sub(r"(?<![\d:])0(?=\d[:h])", "", text)  # "08:00"


def _one(chosen: str | None) -> str:
    if chosen is None:
        raise ValueError("Not one of the choices.")
    return chosen
