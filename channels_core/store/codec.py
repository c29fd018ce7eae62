"""Dataclasses to and from the JSON that is stored."""

import json
from functools import cache
from typing import Any, Optional, get_args

from pydantic import ConfigDict, PydanticUserError, TypeAdapter
from pydantic_core import PydanticSerializationError, to_jsonable_python

_CONFIG = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # A dataclass takes no config of its own, but it inherits that of a union around it.
    return TypeAdapter(Optional[kind], config=_CONFIG)  # noqa: UP045


@cache
def _members(union: Any) -> dict[str, Any]:
    return {kind.__name__: kind for kind in get_args(union)}


def dump(value: Any, kind: Any = None, *, lean: bool = False) -> str:
    """`lean` leaves defaults out, which makes them part of the stored format."""
    kind = kind or type(value)
    adapter = _adapter(kind)
    try:
        return adapter.dump_json(value, exclude_defaults=lean).decode()
    except PydanticSerializationError:  # Half a surrogate pair, as in an emoji that was cut.
        text = json.dumps(adapter.dump_python(value, mode="json"), ensure_ascii=False)
        return text.encode(errors="replace").decode()


def load(text: str | bytes, kind: Any) -> Any:
    """The value of type `kind` that `dump` wrote."""
    return _adapter(kind).validate_json(text)


def dump_tagged(value: Any) -> str:
    """For a member of a union. The class names are part of the stored format."""
    return f"{type(value).__name__} {dump(value)}"


def load_tagged(text: str, union: Any) -> Any:
    """The member of `union` that `dump_tagged` wrote."""
    tag, _, body = text.partition(" ")
    return load(body, _members(union)[tag])


def load_plain(text: str) -> Any:
    """Stored JSON, tagged or not, as dicts, lists, numbers and text."""
    return json.loads(text.partition(" ")[2] if text[0].isupper() else text)


def plain(value: Any) -> Any:
    """`value` as dicts, lists, numbers and text."""
    return to_jsonable_python(value, bytes_mode="base64", serialize_unknown=True)


def dump_if_exact(value: Any, kind: Any) -> str | None:
    """JSON from which `load` rebuilds an equal value, if there is such a thing."""
    try:
        text = _adapter(kind).dump_json(value, warnings="error").decode()
        return text if load(text, kind) == value else None
    except (TypeError, ValueError, PydanticUserError):
        return None
