"""How a command reports an error."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from channels_core.errors import ChannelsError


@contextmanager
def console() -> Iterator[None]:
    """Our errors become one line and a status, and an emoji can't crash a narrow encoding."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except ChannelsError as error:
        complain(error)
        sys.exit(1)


def complain(error: Exception) -> None:
    """Print it as one line."""
    print("Error:", *str(error).split(), file=sys.stderr, flush=True)
