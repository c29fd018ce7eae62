"""Editing text by its entities, whose offsets count UTF-16 units."""

from collections.abc import Iterable, Mapping
from typing import Any

Entity = Mapping[str, Any]
Edit = tuple[int, int, str]
"""Start, end, and what to put there."""


def covered(units: bytes, entity: Entity) -> str:
    """The part of UTF-16-LE text that lies in `entity`."""
    start = 2 * entity["offset"]
    return units[start : start + 2 * entity["length"]].decode("utf-16-le", "replace")


def spell_out(text: str, entities: Iterable[Entity], edits: Iterable[Edit] = ()) -> str:
    """The text with each hidden link's target after its label, and with `edits` made."""
    units, changes = text.encode("utf-16-le"), list(edits)
    for entity in entities:
        if entity["type"] == "text_link" and covered(units, entity) != entity["url"]:
            end = entity["offset"] + entity["length"]
            changes.append((end, end, f" ({entity['url']})"))
    pieces, at = [], 0
    for start, end, replacement in sorted(changes):
        pieces += [units[2 * at : 2 * start], replacement.encode("utf-16-le")]
        at = max(at, end)
    return b"".join([*pieces, units[2 * at :]]).decode("utf-16-le", "replace")
