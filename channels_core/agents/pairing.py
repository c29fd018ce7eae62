"""Providers refuse a tool call that has no result straight after it, so each is given its own."""

from collections.abc import Iterable

from channels_core.agents.decoding import encodable
from channels_core.history import Entry

Paired = tuple[Entry, str, list[Entry]]
"""Something that was said, its words, and the result of each of its calls, in their order."""

GO_ON = "[Go on.]"
"""Ends a history whose last word is the agent's own."""

_NO_RESULT = Entry("tool", "[No result.]")


def paired(told: Iterable[tuple[Entry, str]]) -> list[Paired]:
    """The briefed entries that say something. A result answers the latest call with its id."""
    said: list[Paired] = []
    waiting: dict[str | None, tuple[list[Entry], int]] = {}
    for entry, words in told:
        if entry.role == "tool":
            if place := waiting.pop(entry.id, None):
                results, position = place
                results[position] = entry
        elif entry.calls:
            said.append((entry, words, results := [_NO_RESULT] * len(entry.calls)))
            for position, call in enumerate(entry.calls):
                waiting[call.id] = results, position
        elif words.strip():
            said.append((entry, words, []))
    return said


def output(result: Entry) -> str:
    """A tool's result, which is never blank: Anthropic refuses that."""
    return encodable(result.text) if result.text.strip() else "[No output.]"


def is_shown(entry: Entry) -> bool:
    """Whether it is a component or a file that the person was given."""
    return entry.role == "assistant" and bool(entry.component or entry.note)
