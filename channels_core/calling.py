"""Calling the app's functions, which may be sync or async, and our own slow ones."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from threading import Event
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread

T = TypeVar("T")

MOST_STUCK = 32
"""Calls of one sync function that may still hold threads after their callers gave up."""

_stuck: dict[int, list[Event]] = {}
"""By the function's id, each such call's sign that it has ended."""
_OURS = ThreadPoolExecutor(thread_name_prefix="agent-channels")


async def compute(function: Callable[..., T], /, *args: Any) -> T:
    """Run our own slow code in a thread. The app's tools can fill the loop's default pool."""
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_OURS, copy_context().run, function, *args)


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A sync function runs in a thread, so that it may block."""
    with stray_cancellation():
        if _is_async(function) or _is_async(type(function).__call__):
            result = function(*args, **kwargs)
        else:
            result = await _in_thread(function, args, kwargs)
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


async def _in_thread(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """No pool has a size that calls could use up. A function that hangs is refused instead."""
    key, idle = id(function), Event()
    if stuck := [each for each in _stuck.pop(key, ()) if not each.is_set()]:
        _stuck[key] = stuck
    if len(stuck) >= MOST_STUCK:
        raise TimeoutError(f"{len(stuck)} earlier calls have not returned.")

    def run() -> Any:
        idle.clear()
        try:
            return function(*args, **kwargs)
        finally:
            idle.set()

    idle.set()
    try:
        return await to_thread.run_sync(run, abandon_on_cancel=True, limiter=CapacityLimiter(1))
    except asyncio.CancelledError:
        _stuck.setdefault(key, []).append(idle)
        raise


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
