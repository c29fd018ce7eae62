"""Which of a simulator's coming calls fail, and how."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Fault = Literal["drop", "blocked", "markup", "window", "refused"] | int


@dataclass(slots=True)
class Plan:
    """What `Simulator.fail` was given, counting down."""

    fault: Fault
    times: int
    skip: int
    chat: str | None
    after: float | None
    on: str


@dataclass(slots=True)
class Faults:
    """The faults that were planned come first, and then those that are left to chance."""

    plans: list[Plan] = field(default_factory=list)
    odds: Mapping[Fault, float] = field(default_factory=dict)
    dice: random.Random = field(default_factory=random.Random)

    def take(self, kind: str, method: str, chat: str | None) -> tuple[Fault | None, float | None]:
        """The fault of a call, if it has one, and the wait that it asks for."""
        for plan in self.plans:
            if plan.times and plan.on in (kind, method) and plan.chat in (None, chat):
                if not plan.skip:
                    plan.times -= 1
                    return plan.fault, plan.after
                plan.skip -= 1
        if self.odds and kind == "send":
            roll = self.dice.random()
            for fault, share in self.odds.items():
                if (roll := roll - share) < 0:
                    return fault, None
        return None, None
