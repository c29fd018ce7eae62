"""Calling the app's functions, which may be sync or async."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

# The loop's own pool has a handful of threads: a few slow tools would hold up every other chat.
_THREADS = ThreadPoolExecutor(256, thread_name_prefix="agent-channels")


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A sync function runs in a thread, so that it may block."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    bound = partial(contextvars.copy_context().run, function, *args, **kwargs)
    result = await asyncio.get_running_loop().run_in_executor(_THREADS, bound)
    return await result if inspect.isawaitable(result) else result
