"""Round ticks for an axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

_SUFFIXES = ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k"))


@dataclass(frozen=True, slots=True)
class Scale:
    ticks: tuple[Decimal, ...]

    @classmethod
    def around(cls, values: Sequence[Decimal], *, from_zero: bool) -> Self:
        """Steps of 1, 2 or 5 times a power of ten. Whole numbers get whole steps."""
        low, high = min(values, default=Decimal()), max(values, default=Decimal())
        # A line that comes near zero reads better with zero in sight.
        if from_zero or low == high or 0 < low < high / 3:
            low, high = min(low, Decimal()), max(high, Decimal())
        if low == high:
            high = Decimal(1)
        rough = (high - low) / 5
        step = next(s for n in (1, 2, 5, 10) if (s := Decimal(n).scaleb(rough.adjusted())) >= rough)
        if all(each == each.to_integral_value() for each in values):
            step = max(step, Decimal(1))
        steps = range(math.floor(low / step), math.ceil(high / step) + 1)
        return cls(tuple(step * each for each in steps))

    def share(self, value: Decimal) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return float((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]))

    def labels(self) -> list[str]:
        top, step = max(map(abs, self.ticks)), self.ticks[1] - self.ticks[0]
        if not Decimal("1e-6") < top < Decimal("1e15"):
            return [f"{each.normalize():e}" if each else "0" for each in self.ticks]
        size, suffix = next(
            (each for each in _SUFFIXES if top >= max(each[0], 10_000) and step * 10 >= each[0]),
            (1, ""),
        )
        places = max(0, -(step / size).adjusted())
        return [f"{each / size:,.{places}f}{suffix}" if each else "0" for each in self.ticks]
