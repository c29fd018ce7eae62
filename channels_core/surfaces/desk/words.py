"""The desk's own words. `words.json` gives each English text in the other languages."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fastapi import Request

from channels_core.sentences import LANGUAGES

_FAILURES = {
    "blocked": "This person has blocked the bot, or no longer has this account. "
    "Try to reach them another way.",
    "closed": "They last wrote too long ago. It can go once they write again.",
    "account": "The business's account has a problem. Tell the owner.",
    "unanswered": "The messaging service was down for hours. Try again.",
    "refused": "The messaging service refused it. Try again, or with other words or another file.",
    "expired": "They didn't write again in time.",
    "opted_out": "The person has opted out of such messages.",
}


@dataclass(frozen=True, slots=True)
class Words:
    """`words("Group {id}", id=7)` is that text in one language."""

    language: str

    @classmethod
    def of(cls, request: Request) -> "Words":
        """In the first of the browser's languages that the desk speaks."""
        asked = re.findall(r"(?:^|,) *([a-z]+)", request.headers.get("accept-language", "").lower())
        return cls(next((each for each in asked if each in LANGUAGES), "en"))

    def __call__(self, english: str, **values: object) -> str:
        return self.table.get(english, english).format(**values)

    @property
    def table(self) -> dict[str, str]:
        """Each text by its English. That of English is empty."""
        return _table(self.language)

    def number(self, value: float, decimals: int = 0) -> str:
        """With the language's separators."""
        english = f"{value:,.{decimals}f}"
        return english if self.language == "en" else english.translate(str.maketrans(",.", ".,"))

    def failure(self, cause: str) -> str:
        """Why a message didn't go, and what to do, for someone who is no programmer."""
        return self(_FAILURES.get(cause, "It was no longer needed."))


@cache
def _table(language: str) -> dict[str, str]:
    rows = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
    column = LANGUAGES.index(language)
    return {english: others[column - 1] for english, others in rows.items() if column}
