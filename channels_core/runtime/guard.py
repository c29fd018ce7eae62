"""Having the app's `before_reply` hooks look at an answer before anyone else sees it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from channels_core.agents import Turn
from channels_core.calling import call
from channels_core.config import Hook
from channels_core.output import Output
from channels_core.output.held import HeldOutput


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
            if (text := output.text) and (instead := await call(hook, turn, text)) is not None:
                if not isinstance(instead, str):
                    kind = type(instead).__name__
                    raise TypeError(f"A before_reply hook returns text or None, not {kind}.")
                if instead != text:
                    await output.rewrite(instead)
    except BaseException:
        output.abandon()
        output.withdraw()
        raise
    finally:
        await output.release()
