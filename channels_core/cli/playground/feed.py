"""What has happened so far, for every page that is open or opens later."""

import json
import secrets
import time
from contextlib import suppress
from typing import Any

from channels_core.messages import File


class Feed:
    """The playground's events. Pages poll: a browser holds only six requests open to one host."""

    def __init__(self) -> None:
        self._events: list[str] = []
        self._run = ""

    def begin(self, kind: str, **fields: Any) -> None:
        """Forget everything: this event starts the page afresh."""
        self._events, self._run = [], secrets.token_hex(8)
        self.publish(kind, **fields)

    def publish(self, kind: str, **fields: Any) -> None:
        """Keep an event."""
        self._events.append(json.dumps({"kind": kind, "at": time.time(), **fields}))

    def since(self, run: str, seen: int) -> str:
        """As JSON, the events after the first `seen` of `run`, or all if another run has begun."""
        events = ",".join(self._events[seen if run == self._run else 0 :])
        return f'{{"run": "{self._run}", "seen": {len(self._events)}, "events": [{events}]}}'


def pretty(value: object) -> str:
    """Indented JSON, if it is JSON. A page would round a long number that it parsed itself."""
    if not isinstance(value, str):
        return json.dumps(value, indent=2, ensure_ascii=False, default=_described)
    with suppress(ValueError, RecursionError):
        if value.startswith(("{", "[")):
            return pretty(json.loads(value))
    return value


def _described(value: object) -> str:
    return f"<{value.name}, {len(value.data)} bytes>" if isinstance(value, File) else str(value)
