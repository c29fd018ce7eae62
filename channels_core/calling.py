"""Calling the app's functions, which may be sync or async."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

# The loop's own pool has a handful of threads: a few slow tools would hold up every other chat.
_THREADS = ThreadPoolExecutor(256, thread_name_prefix="agent-channels")


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A sync function runs in a thread, so that it may block."""
    with stray_cancellation():
        if _is_async(function) or _is_async(type(function).__call__):
            result = function(*args, **kwargs)
        else:
            bound = partial(contextvars.copy_context().run, function, *args, **kwargs)
            result = await asyncio.get_running_loop().run_in_executor(_THREADS, bound)
        return await result if inspect.isawaitable(result) else result


@contextmanager
def stray_cancellation() -> Iterator[None]:
    """Code that awaits a cancelled task has failed. It must not pass for our own shutdown."""
    try:
        yield
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and not task.cancelling():
            raise RuntimeError("It awaited something that was cancelled.") from error
        raise


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
