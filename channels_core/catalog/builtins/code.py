"""Code, and changes to it."""

from itertools import takewhile
from operator import eq

from pydantic import Field

from channels_core.catalog.builtins.base import Builtin
from channels_core.catalog.component import titled
from channels_core.text import Code, Document

_MOST_EDITS = 250
"""Finding n edits takes n² steps. Past this many, the changed stretch is shown as replaced."""

_Line = tuple[str, str]
_Trail = tuple["_Trail", _Line] | None


class CodeBlock(Builtin):
    """A piece of code."""

    title: str | None = None
    language: str | None = Field(default=None, pattern=r"^[^`\n]{0,40}$")
    code: str

    def document(self) -> Document:
        """Return the title, and the code as a monospace block."""
        return (*titled(self.title), Code(self.code, self.language or ""))


class Diff(Builtin):
    """A text before and after a change, compared line by line."""

    title: str | None = None
    language: str | None = None
    before: str
    after: str

    def lines(self) -> list[_Line]:
        """Return each line as a pair of its mark, which is "+", "-" or a space, and its text."""
        old, new = self.before.splitlines(), self.after.splitlines()
        head = _shared(old, new)
        tail = _shared(old[head:][::-1], new[head:][::-1])
        changed = _compare(old[head : len(old) - tail], new[head : len(new) - tail])
        return [*_mark(" ", old[:head]), *changed, *_mark(" ", old[len(old) - tail :])]

    def document(self) -> Document:
        """Return the title, and the marked lines as a monospace block."""
        text = "\n".join(f"{mark} {line}" for mark, line in self.lines())
        return (*titled(self.title), Code(text, "diff"))


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _mark(mark: str, lines: list[str]) -> list[_Line]:
    return [(mark, line) for line in lines]


def _compare(old: list[str], new: list[str]) -> list[_Line]:
    """The fewest edits, by Myers's method. difflib's can take cubic time."""
    # For each surplus of removals over additions: the most old lines consumed, and how.
    best: dict[int, tuple[int, _Trail]] = {0: (0, None)}
    for _ in range(_MOST_EDITS):
        reached: dict[int, tuple[int, _Trail]] = {}
        for surplus, (x, trail) in best.items():
            while x < len(old) and x - surplus < len(new) and old[x] == new[x - surplus]:
                x, trail = x + 1, (trail, (" ", old[x]))
            if x == len(old) and x - surplus == len(new):
                return _unwind(trail)
            if x - surplus < len(new) and x >= reached.get(surplus - 1, (-1,))[0]:
                reached[surplus - 1] = x, (trail, ("+", new[x - surplus]))
            if x < len(old):
                reached[surplus + 1] = x + 1, (trail, ("-", old[x]))
        best = reached
    return _mark("-", old) + _mark("+", new)


def _unwind(trail: _Trail) -> list[_Line]:
    lines = []
    while trail:
        trail, line = trail
        lines.append(line)
    return lines[::-1]
