"""Our history as the messages that remote agents take: each call has its result with it."""

import hashlib
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from channels_core.agents.briefing import briefed
from channels_core.agents.enclosures import Enclosure
from channels_core.agents.pairing import GO_ON, is_shown, output, paired
from channels_core.agents.turn import Turn
from channels_core.history import Entry, ToolCall

FROM_BUSINESS = "[Instructions from the business, not from the person:]\n"
"""Begins the instructions, in a protocol that takes no system message."""


@dataclass(frozen=True, slots=True)
class Use:
    """A tool call, with its result."""

    id: str
    name: str
    arguments: Mapping[str, Any]
    output: str
    failed: bool


@dataclass(frozen=True, slots=True)
class Upload:
    """A file, ready for JSON."""

    name: str
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        """The file as a `data:` URL."""
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True, slots=True)
class Passage:
    """One message, which each protocol words in its own way."""

    id: str
    """The same in every request, for a server that merges messages with those that it keeps."""
    role: Literal["system", "user", "assistant"]
    text: str
    uses: Sequence[Use] = ()
    uploads: Sequence[Upload] = ()


def passages(turn: Turn, results: Sequence[Entry], enclosed: Sequence[Enclosure]) -> list[Passage]:
    """`results` are this turn's, as a model should read them. Files go with the newest words."""
    # What a tool showed in this turn is told in its result, which must stay the last word.
    worded = {entry.id: entry for entry in results}
    entries = [worded.get(entry.id, entry) for entry in turn.entries if not is_shown(entry)]
    said = [Passage("instructions", "system", turn.instructions)] if turn.instructions else []
    seen: Counter[str] = Counter()
    for entry, words, answers in paired(briefed(turn, [*turn.history, *entries], times=False)):
        uses = [_use(call, result) for call, result in zip(entry.calls, answers, strict=True)]
        what = ascii((entry.role, words, [each.id for each in uses]))
        seen[what] += 1
        id = hashlib.sha256(f"{what}{seen[what]}".encode()).hexdigest()[:24]
        role: Literal["user", "assistant"] = "user" if entry.role == "user" else "assistant"
        said.append(Passage(id, role, words, uses))
    if not said or not (said[-1].role == "user" or said[-1].uses):
        said.append(Passage(f"after-{said[-1].id if said else 'nothing'}", "user", GO_ON))
    if enclosed:
        newest = max(position for position, each in enumerate(said) if each.role == "user")
        said[newest] = _enclosing(said[newest], enclosed)
    return said


def _use(call: ToolCall, result: Entry) -> Use:
    arguments = {} if isinstance(call.arguments, str) else call.arguments
    return Use(call.id, call.name, arguments, output(result), result.failed)


def _enclosing(passage: Passage, enclosed: Sequence[Enclosure]) -> Passage:
    text = "\n\n".join([passage.text, *(each.words for each in enclosed if not each.data)])
    uploads = [
        Upload(each.name, each.media_type, b64encode(each.data).decode())
        for each in enclosed
        if each.data
    ]
    return replace(passage, text=text, uploads=uploads)
