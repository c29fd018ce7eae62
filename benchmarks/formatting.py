"""CPU time to parse, convert and split a reply. Run: python benchmarks/formatting.py"""

import time
from collections.abc import Callable

from channels_telegram.markup import to_telegram
from channels_whatsapp.markup import to_whatsapp

ANSWER = """\
Thanks for waiting! Your order **A-1001** left our warehouse this morning and should reach you on
*Tuesday*. Here is what it holds:

- **Standing desk frame**, $249.00
- Oak top, 140 x 70 cm, $129.50
- Cable tray (`CT-20`), free with the desk

To change the delivery:

1. Open [your order](https://example.com/orders/A-1001).
2. Choose **Change delivery** and pick a day.
3. Confirm with the code that we send you.

If nobody is at home, the courier leaves a card and tries again on the next working day. You can
return anything within 30 days. Is there anything else that I can help you with?

"""

HOSTILE = {
    "100,000 [": "[" * 100_000,
    "100,000 *": "a" + "*" * 100_000,
    "100,000 >": ">" * 100_000,
    "100,000 backticks": "a" + "`" * 100_000,
    "quotes 1,000 deep": "> " * 1000 + "a",
    "lists 1,000 deep": "".join(f"{'  ' * depth}- a\n" for depth in range(1000)),
    "links 1,000 deep": "[" * 1000 + "a" + "](https://example.com)" * 1000,
    "emphasis 1,000 deep": "*a **b " * 500 + "c" + " b** a*" * 500,
    "25,000 italic words": "*a* " * 25_000,
    "25,000 list items": "- a\n" * 25_000,
    "12,500 HTML paragraphs": "<p>a</p>" * 12_500,
    "10,000 doubtful tags": "a <think> " * 10_000,
    "12,500 formulas": "$\\pi^2$ " * 12_500,
}


def milliseconds(convert: Callable[[str], object], text: str, repeats: int) -> float:
    """The best of three rounds."""
    rounds = []
    for _ in range(3):
        start = time.process_time()
        for _ in range(repeats):
            convert(text)
        rounds.append((time.process_time() - start) / repeats * 1000)
    return min(rounds)


def main() -> None:
    sizes = {f"{size:,} characters": (ANSWER * 700)[:size] for size in (600, 4000, 400_000)}
    print(f"{'CPU ms':<24}{'Telegram':>10}{'WhatsApp':>10}")
    for name, text in (sizes | HOSTILE).items():
        repeats = max(1, 200_000 // len(text)) if name in sizes else 1
        times = (milliseconds(convert, text, repeats) for convert in (to_telegram, to_whatsapp))
        print(f"{name:<24}" + "".join(f"{each:>10.2f}" for each in times))


if __name__ == "__main__":
    main()
