"""Having the app's `before_reply` hooks look at an answer before anyone else sees it."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager

from channels_core.agents import Turn
from channels_core.calling import call
from channels_core.config import Hook
from channels_core.output import Output
from channels_core.output.held import HeldOutput
from channels_core.text import parse_markdown, to_plain

_INLINE = re.compile(r"[*_~`\\&<\[$]|[^\s\w!-~]")
"""What may be markup within a line, or a character that isn't shown."""


@asynccontextmanager
async def guarding(hooks: Sequence[Hook], turn: Turn, output: Output) -> AsyncIterator[None]:
    """Check what the block writes to a held output, and release it. A failure releases no word."""
    if not isinstance(output, HeldOutput):
        yield
        return
    try:
        yield
        await output.flush()
        for hook in hooks:
            for text in _readings(output.text):
                if not isinstance(instead := await call(hook, turn, text), str | None):
                    kind = type(instead).__name__
                    raise TypeError(f"A before_reply hook returns text or None, not {kind}.")
                if instead not in (None, text):
                    await output.rewrite(instead or "")
                    break
    except BaseException:
        output.abandon()
        output.withdraw()
        raise
    finally:
        await output.release()


def _readings(markdown: str) -> Iterator[str]:
    """As written, and then as read if that differs: markup can break a phrase up."""
    if markdown:
        yield markdown
        if _INLINE.search(markdown) and (plain := to_plain(parse_markdown(markdown))) != markdown:
            yield plain
