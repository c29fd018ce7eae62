"""A typed question, and the reading of its answer."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, get_args

from channels_core.texts import Texts, fold

Kind = Literal["text", "number", "boolean", "date", "email", "url", "choice", "choices"]

_SHAPES = {
    # Three digits after a separator mean thousands in some countries and decimals in others.
    "number": re.compile(r"[-+]?(?![1-9]\d{0,2}[.,]\d{3}$)\d{1,30}([.,]\d+)?"),
    "email": re.compile(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+"),
    "url": re.compile(r"https?://[^\s/.]+\.\S+", re.IGNORECASE),
}


@dataclass(frozen=True, slots=True)
class Question:
    """`choices` makes it a choice of one; add `kind="choices"` to allow several."""

    text: str
    kind: Kind = "text"
    choices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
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

    def read(self, answer: str, texts: Texts) -> Any:
        """The value that `answer` gives. Raises ValueError if it gives none."""
        answer = answer.strip()
        match self.kind:
            case "text":
                return answer
            case "boolean" if (verdict := texts.verdict(answer)) is not None:
                return verdict
            case "date":
                return date.fromisoformat(answer)
            case "choice":
                return self._choose(answer)
            case "choices":
                return self._choose_several(answer)
            case "number" if _SHAPES["number"].fullmatch(answer):
                return (
                    int(answer)
                    if answer.lstrip("+-").isdigit()
                    else float(answer.replace(",", "."))
                )
            case "email" | "url" if _SHAPES[self.kind].fullmatch(answer):
                return answer
        raise ValueError(f"Not a {self.kind}.")

    def _choose(self, answer: str) -> str:
        # A label wins over a position, so that "2" among the sizes 2, 4 and 6 is size 2.
        numbered = {str(number): each for number, each in enumerate(self.choices, 1)}
        known = numbered | {fold(each): each for each in self.choices}
        if answer in self.choices:
            return answer
        if fold(answer) not in known:
            raise ValueError("Not one of the choices.")
        return known[fold(answer)]

    def _choose_several(self, answer: str) -> list[str]:
        try:
            return [self._choose(answer)]
        except ValueError:
            picks = re.split(r"[,;\n]|(?<=\d) (?=\d)", answer)
            return list(dict.fromkeys(self._choose(each.strip()) for each in picks))
