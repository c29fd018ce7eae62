"""The finished steps of the work that is under way, so that a resumed turn skips them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from channels_core.messages import File
from channels_core.store import Database, Session, codec, inbox, jobs
from channels_core.store.inbox import Backlog, Waiting

T = TypeVar("T")

_TAKEN = "taken"
"""The step that lists the inbox rows which the journal is about."""


def interrupted(backlog: Backlog) -> list[Waiting]:
    """The work that an earlier attempt began. It must be resumed as it was, with no additions."""
    ids = codec.load(backlog.journal[_TAKEN], list[int]) if backlog.journal else ()
    return [each for each in backlog.waiting if each.id in ids]


class Journal:
    def __init__(
        self, db: Database, lease: jobs.Lease, taken: list[Waiting], steps: dict[str, bytes]
    ) -> None:
        self._db, self._lease, self._taken = db, lease, taken
        self.steps = steps

    def recall(self, step: str, kind: type[T]) -> T | None:
        if step not in self.steps:
            return None
        value: T = codec.load(self.steps[step], kind)
        return _with_files(value, lambda name: self.steps[name.decode()])

    async def remember(self, step: str, value: object) -> None:
        new: dict[str, bytes] = {}

        def set_apart(data: bytes) -> bytes:
            """A file is stored as it is, since JSON would take a tenth of a second over 20 MB."""
            new[name := f"{step} file {len(new)}"] = data
            return name.encode()

        new[step] = codec.dump(_with_files(value, set_apart)).encode()
        new[_TAKEN] = codec.dump([each.id for each in self._taken], list[int]).encode()
        self.steps |= new

        async def record(tx: Session) -> None:
            await jobs.check(tx, self._lease)
            await inbox.record(tx, self._lease.conversation, new)

        await self._db.insist(record)


def _with_files(value: T, swap: Callable[[bytes], bytes]) -> T:
    """Swap the data of each file among a tool's effects."""
    holder: Any = value
    if not (effects := getattr(holder, "effects", None)):
        return value
    swapped = [replace(e, data=swap(e.data)) if isinstance(e, File) else e for e in effects]
    return cast(T, replace(holder, effects=tuple(swapped)))
