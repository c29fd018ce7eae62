"""Code, and changes to it."""

from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from pydantic import Field

from channels_core.catalog.builtins.base import Builtin
from channels_core.catalog.component import titled
from channels_core.text import Code, Document

_MOST_PAIRS = 40_000
"""Matching lines can take cubic time. Past this many pairs, they are shown as all replaced."""


class CodeBlock(Builtin):
    """A piece of code."""

    title: str | None = None
    language: str | None = Field(default=None, pattern=r"^[^`\n]{0,40}$")
    code: str

    def document(self) -> Document:
        return (*titled(self.title), Code(self.code, self.language or ""))


class Diff(Builtin):
    """A text before and after a change, compared line by line."""

    title: str | None = None
    language: str | None = None
    before: str
    after: str

    def lines(self) -> list[tuple[str, str]]:
        """Every line, after its mark: "+", "-" or a space."""
        old, new = self.before.splitlines(), self.after.splitlines()
        head = _shared(old, new)
        tail = _shared(old[head:][::-1], new[head:][::-1])
        changed = _compare(old[head : len(old) - tail], new[head : len(new) - tail])
        return [*_mark(" ", old[:head]), *changed, *_mark(" ", old[len(old) - tail :])]

    def document(self) -> Document:
        text = "\n".join(f"{mark} {line}" for mark, line in self.lines())
        return (*titled(self.title), Code(text, "diff"))


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _mark(mark: str, lines: list[str]) -> list[tuple[str, str]]:
    return [(mark, line) for line in lines]


def _compare(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    if len(old) * len(new) > _MOST_PAIRS:
        return _mark("-", old) + _mark("+", new)
    lines = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            lines += _mark(" ", old[start:end])
        else:
            lines += _mark("-", old[start:end]) + _mark("+", new[new_start:new_end])
    return lines
