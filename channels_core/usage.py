"""What the bot has done and what that cost: for one turn, or summed over many."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Calls to models, with their tokens and their price in US dollars."""

    model_calls: int = 0
    input_tokens: int = 0
    """All that the model read, the cached tokens included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    known_cost: Decimal = Decimal(0)
    """The part of the cost that is known."""
    unpriced: int = 0
    """How many calls have a cost that isn't known."""

    @property
    def cost(self) -> Decimal | None:
        """None if any part of it is unknown."""
        return None if self.unpriced else self.known_cost

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            model_calls=self.model_calls + other.model_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            known_cost=self.known_cost + other.known_cost,
            unpriced=self.unpriced + other.unpriced,
        )


NOTHING = Usage()
_MOST = 10**9
"""Tokens or dollars. More is a mistake, and sums of it would overflow the database's integers."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals(Usage):
    """The usage of many turns, with how they went."""

    turns: int = 0
    failed_turns: int = 0
    conversations: int = 0
    """Those in which the agent had a turn, or staff were involved."""
    needed_staff: int = 0
    """Those of the conversations in which staff were called, were written to, or wrote."""
    handoffs: int = 0
    response_seconds: float | None = None
    """The median time from a message's arrival until the agent's answer was ready to send."""
    slow_response_seconds: float | None = None
    """The time within which 95% of the answers were ready."""
    staff_response_seconds: float | None = None
    """The median time for which a person waited until staff answered."""
    slow_staff_response_seconds: float | None = None
    """The time within which staff answered 95% of the waits."""
    messages: Mapping[str, int] = field(default_factory=dict)
    """Delivered messages, by the platform's pricing category."""
    billed_messages: Mapping[str, int] = field(default_factory=dict)
    """Those of them that the platform charges for."""

    @property
    def automated(self) -> float | None:
        """The share of the conversations that needed no person, or None if there were none."""
        return 1 - self.needed_staff / self.conversations if self.conversations else None


def dollars(amount: object) -> Decimal:
    """An amount of money that the app gave. Raises ValueError."""
    try:
        if 0 <= (exact := Decimal(str(amount))) <= _MOST:
            return exact
    except InvalidOperation:
        pass
    raise ValueError(f"An amount of US dollars is a number from 0 to {_MOST:,}, not {amount!r}.")


def one_call(
    input_tokens: int, output_tokens: int, cached_tokens: int, cost: Decimal | float | None
) -> Usage:
    """The usage of a call to a model. Raises ValueError."""
    for count in input_tokens, output_tokens, cached_tokens:
        if not (isinstance(count, int) and 0 <= count <= _MOST):
            raise ValueError(f"A count of tokens is an integer from 0 to {_MOST:,}, not {count!r}.")
    return Usage(
        model_calls=1,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cached_tokens=cached_tokens,
        known_cost=Decimal(0) if cost is None else dollars(cost),
        unpriced=int(cost is None),
    )
