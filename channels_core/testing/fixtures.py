"""Reading recorded webhook bodies."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from channels_core.errors import ChannelsError
from channels_core.testing.simulator import Body

_SPACE = re.compile(r"\s*")


class BadFixture(ChannelsError):
    """A file holds no webhook bodies that this bot could have received."""


def read_bodies(path: Path) -> list[tuple[Path, Body]]:
    """One body, an array, JSON Lines, a getUpdates response, or a folder of such files."""
    files = sorted(filter(_is_fixture, path.iterdir()), key=_natural) if path.is_dir() else [path]
    bodies = [(file, body) for file in files for value in _values(file) for body in _bodies(value)]
    for file, body in bodies:
        if not isinstance(body, dict):
            raise BadFixture(f"{file}: a webhook body is a JSON object, not {body!r:.40}.")
    if not bodies:
        raise BadFixture(f"{path}: there are no webhook bodies in it.")
    return bodies


def _is_fixture(file: Path) -> bool:
    return file.suffix.lower() in (".json", ".jsonl", ".ndjson") and not file.name.startswith(".")


def _natural(file: Path) -> str:
    """2.json comes before 10.json."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), file.name)


def _values(file: Path) -> Iterator[Any]:
    try:
        text, at = file.read_text("utf-8-sig"), 0
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = json.JSONDecoder().raw_decode(text, at)
            yield value
    except OSError as error:
        raise BadFixture(f"{file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadFixture(f"{file}: it is not UTF-8. Save it again in that encoding.") from None
    except ValueError as error:
        raise BadFixture(f"{file}: it is not JSON. {error}.") from None
    except RecursionError:
        raise BadFixture(f"{file}: it is nested too deeply.") from None


def _bodies(value: Any) -> list[Any]:
    if isinstance(value, dict) and isinstance(value.get("result"), list):
        return list(value["result"])
    return value if isinstance(value, list) else [value]
