"""The values in tables and charts: how they are stored, and how they are written."""

import math
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from enum import Enum
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema
from pydantic_core import to_json, to_jsonable_python

MISSING = "–"

Scalar = str | bool | int | float | None

_LARGEST_IN_JAVASCRIPT = 2**53 - 1
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")


def scalar(value: object) -> Scalar:
    """The value as JSON. A Decimal or a long integer becomes a string, which keeps every digit."""
    match value:
        case Enum():
            return scalar(value.value)
        case float() | Decimal() if Decimal(value).is_nan():
            return None
        case float() if math.isinf(value):
            return str(value)
        case int() if abs(value) > _LARGEST_IN_JAVASCRIPT:
            return str(value)
        case str() if not value.isascii():
            return value.encode(errors="replace").decode()  # An emoji may have been cut in half.
        case str() | int() | float() | None:
            return value
        case Decimal():
            return format(value, "f")
        case datetime():
            return value.isoformat(" ")
        case timedelta():
            hours, rest = divmod(abs(value), timedelta(hours=1))
            return f"{'-' if value.days < 0 else ''}{hours}{str(rest).removeprefix('0')}"
        case list() | tuple():
            return ", ".join(write(scalar(each)) for each in value)
    plain = to_jsonable_python(value, bytes_mode="hex", fallback=str)
    return to_json(plain).decode() if isinstance(plain, dict) else scalar(plain)


Cell = Annotated[
    Scalar,
    BeforeValidator(scalar),
    WithJsonSchema({"anyOf": [{"type": kind} for kind in ("string", "number", "boolean", "null")]}),
]


def number(value: Scalar) -> Decimal | None:
    """The number that a value holds, if it holds one."""
    match value:
        case bool():
            return None
        case float():
            # 0.1 + 0.2 is 0.3, give or take the last bit. Any other float keeps every digit.
            short = f"{value:.12g}"
            noise = abs(float(short) - value) <= min(4 * math.ulp(value), 1e-6)
            return Decimal(short if noise else repr(value))
        case int():
            return Decimal(value)
        case str() if _NUMBER.fullmatch(value):
            return Decimal(value)
    return None


def write(value: Scalar) -> str:
    """A value that has no format, as it was given."""
    match value:
        case None:
            return MISSING
        case bool():
            return "✓" if value else "✗"
        case float() if 1e-9 < abs(value) < 1e21 or not value:
            return f"{number(value):zf}"
    return str(value)


def grouped(amount: Decimal, decimals: int | None = None, kind: str = "f") -> str:
    """With thousands separators. It is rounded only if `decimals` is given."""
    with localcontext(rounding=ROUND_HALF_UP):
        return format(amount, f"z,{'' if decimals is None else f'.{decimals}'}{kind}")
