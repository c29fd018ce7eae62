"""The job that every contender is given. The peers import this too, so it needs only Python."""

import zlib

INSTRUCTIONS = "You help Acme's customers with their orders."
END = "Goodbye."
MANAGER = "15559999999"


def question(number: int) -> str:
    return f"Where is my order ref{number}x"


def answer(text: str) -> str:
    """About 600 characters of markdown, in which each paragraph depends on the question."""
    order = text.split()[-1]
    n = zlib.crc32(order.encode())
    return f"""Your order **{order}** left our warehouse on day {n % 28 + 1} and is *on its way*. \
The carrier expects to deliver it within {n % 5 + 2} working days, and will write to you first.

- **{n % 7 + 1} desk lamps** in brushed steel, at ${n % 90 + 10}.50 each
- **{n % 3 + 1} spare bulbs**, warm white, at ${n % 9 + 1}.25 each
- Shipping by road, insured up to ${n % 900 + 100}

Your tracking code is `TRK{n}`, and you can [follow the parcel](https://example.com/track/{n}) \
at any time.

If nobody is home, the driver tries {n % 2 + 2} more times. Tell me if you would like to change \
the address or return anything."""


def essay(characters: int) -> str:
    """Markdown of about this length."""
    return "\n\n".join([*(answer(question(n)) for n in range(max(characters // 560, 1))), END])


async def find_order(order_id: str) -> dict[str, str]:
    """Look up one order."""
    return {"id": order_id, "status": "shipped"}


async def list_orders(status: str, limit: int = 10) -> list[str]:
    """List the customer's orders that have a status."""
    return [f"{status}-{number}" for number in range(limit)]


async def search_help(query: str) -> str:
    """Search the help pages."""
    return f"No page mentions {query}."


TOOLS = (find_order, list_orders, search_help)
