"""Keeping verified webhooks as fixtures: one JSON Lines file for each channel."""

import asyncio
import json
import logging
import os
import secrets
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from channels_core.background import Background
from channels_core.calling import call
from channels_core.channel import Webhook
from channels_core.messages import Inbound
from channels_core.recording.disguise import disguise

logger = logging.getLogger(__name__)

MOST_WAITING = 32 * 2**20
"""Bytes of bodies that may wait for a slow disk."""

_Line = tuple[Path, Webhook, Sequence[Inbound]]


class Recorder:
    """Writes in a thread, in order of arrival. No webhook waits for it, or fails with it."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._waiting: list[_Line] = []
        self._size = 0
        self._writer: asyncio.Task[None] | None = None

    def add(self, file: Path, request: Webhook, events: Sequence[Inbound]) -> None:
        """Queue a body for the end of `file`. `events` are what the channel read in it."""
        if self._size + len(request.body) > MOST_WAITING:
            logger.warning("A webhook was not recorded: %s is not keeping up", file)
            return
        self._size += len(request.body)
        self._waiting.append((file, request, events))
        if not self._writer or self._writer.done():
            self._writer = self._background.start(self._write())

    async def _write(self) -> None:
        while self._waiting:
            batch, self._waiting, self._size = self._waiting, [], 0
            await call(_append, batch)


def _append(batch: list[_Line]) -> None:
    for file, request, events in batch:
        try:
            disguised = disguise(request.data(), events, _key(file.parent))
            line = json.dumps(disguised, ensure_ascii=False)
            # One unbuffered append, so that the lines of several processes don't mix.
            with open(file, "ab", buffering=0, opener=_private) as out:
                out.write(f"{line}\n".encode())
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) else type(error).__name__
            logger.warning("A webhook was not recorded in %s: %s", file, cause)


def _key(folder: Path) -> bytes:
    """Keeps a person's made-up name the same across restarts, and their number unguessable."""
    path = folder / ".key"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / ".gitignore").open("a") as ignored:
            ignored.write(f"\n{path.name}\n")
        with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as fresh:
            fresh.write(secrets.token_bytes(32))
            with suppress(FileExistsError):  # Another process was first.
                path.hardlink_to(fresh.name)
    return path.read_bytes()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
