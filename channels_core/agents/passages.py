"""Our history as the messages that remote agents take: each call has its result with it."""

import hashlib
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from channels_core.agents.turn import Turn
from channels_core.history import Entry


@dataclass(frozen=True, slots=True)
class Use:
    id: str
    name: str
    arguments: Mapping[str, Any]
    output: str
    failed: bool


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    media_type: str
    base64: str


@dataclass(frozen=True, slots=True)
class Passage:
    id: str
    """The same in every request, for a server that merges messages with those that it keeps."""
    role: Literal["system", "user", "assistant"]
    text: str
    uses: Sequence[Use] = ()
    uploads: Sequence[Upload] = ()


def passages(turn: Turn, results: Sequence[Entry]) -> list[Passage]:
    """`results` are this turn's, as a model should read them."""
    # What a tool showed in this turn is told in its result, which must stay the last word.
    worded = {entry.id: entry for entry in results}
    entries = [*turn.history]
    for entry in turn.entries:
        if entry.role != "assistant" or not (entry.component or entry.note):
            entries.append(worded.get(entry.id, entry))
    outputs = _outputs(entries)
    newest = next((entry for entry in reversed(turn.entries) if entry.role == "user"), None)
    uploads = [
        Upload(each.name or each.kind, each.media_type, b64encode(each.data).decode())
        for each in turn.attachments
        if each.kind not in ("voice", "audio")  # Their transcript is in the text.
    ]
    said = [Passage("instructions", "system", turn.instructions)] if turn.instructions else []
    seen: Counter[str] = Counter()
    for position, entry in enumerate(entries):
        if entry.role == "tool" or not (entry.content or entry.calls):
            continue
        uses = []
        for call in entry.calls:
            result = outputs.get((position, call.id), Entry("tool", "[No result.]"))
            arguments = {} if isinstance(call.arguments, str) else call.arguments
            uses.append(Use(call.id, call.name, arguments, result.text, result.failed))
        what = ascii((entry.role, entry.content, [each.id for each in uses]))
        seen[what] += 1
        id = hashlib.sha256(f"{what}{seen[what]}".encode()).hexdigest()[:24]
        role: Literal["user", "assistant"] = "user" if entry.role == "user" else "assistant"
        said.append(Passage(id, role, entry.content, uses, uploads if entry is newest else ()))
    if said and said[-1].role == "assistant" and not said[-1].uses:
        said.append(Passage(f"after-{said[-1].id}", "user", "[Go on.]"))
    return said


def _outputs(entries: Sequence[Entry]) -> dict[tuple[int, str | None], Entry]:
    """By the position of the call, since an agent may use the same id in every turn."""
    called: dict[str | None, int] = {}
    outputs = {}
    for position, entry in enumerate(entries):
        called |= {call.id: position for call in entry.calls}
        if entry.role == "tool" and entry.id in called:
            outputs[called.pop(entry.id), entry.id] = entry
    return outputs
