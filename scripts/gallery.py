"""Write docs/gallery.md: every builtin as Telegram text, as WhatsApp text and as a picture.

The texts are what the channels' markup writers produce, drawn the way that each app shows them.
"""

import asyncio
import base64
import io
import re
from datetime import date
from decimal import Decimal
from html import escape
from pathlib import Path

import PIL.Image

from channels_core.catalog import (
    Badge,
    Callout,
    Card,
    Chart,
    Checklist,
    CodeBlock,
    Column,
    Component,
    DataTable,
    Diff,
    Heading,
    Image,
    KpiCards,
    Link,
    SourceCards,
    Stack,
    Text,
    Timeline,
)
from channels_telegram.markup import Formatted, TelegramMarkup
from channels_whatsapp.markup import WhatsAppMarkup
from renderers import Images

DOCS = Path(__file__).parent.parent / "docs"
SHOP = "https://shop.example"


def chart(kind, title, x_key, labels, unit=None, **series):
    data = [
        {x_key: label, **{key: values[index] for key, values in series.items()}}
        for index, label in enumerate(labels)
    ]
    keys = [{"key": key} for key in series]
    return Chart(type=kind, title=title, x_key=x_key, series=keys, data=data, unit=unit)


MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun"]
ORDERS = [
    {"order": "A-1001", "placed": date(2027, 1, 4), "status": "Delivered", "total": Decimal("129")},
    {
        "order": "A-1002",
        "placed": date(2027, 1, 9),
        "status": "Shipped",
        "total": Decimal("1249.5"),
    },
    {"order": "A-1003", "placed": date(2027, 1, 12), "status": "Packed", "total": Decimal("18.9")},
]
TOTAL = Column(key="total", label="Total", format="currency", currency="$")

SAMPLES: dict[str, Component] = {
    "DataTable": DataTable.from_rows(
        ORDERS, title="Your orders", columns=["order", "placed", "status", TOTAL]
    ),
    "DataTable, any script": DataTable.from_rows(
        [
            {"customer": "山田 太郎", "city": "東京", "parcels": 12},
            {"customer": "ليلى حسن", "city": "القاهرة", "parcels": 7},
            {"customer": "Ana 🌻", "city": "São Paulo", "parcels": None},
        ]
    ),
    "Chart, bar": chart("bar", "Orders by month", "month", MONTHS, orders=[8, 13, 21, 17, 26, 30]),
    "Chart, long labels": chart(
        "bar",
        "Profit by product",
        "product",
        ["Waterproof trail running shoes", "Three-layer rain jacket", "Rechargeable headlamp"],
        unit="$",
        profit=[4200, 2650, -780],
    ),
    "Chart, line": chart(
        "line",
        "Days to deliver",
        "month",
        MONTHS,
        north=[4.1, 3.8, 3.9, 3.2, 2.9, 2.6],
        south=[5.2, 5.4, None, 4.4, 4.5, 3.7],
    ),
    "Chart, area": chart(
        "area", "Visits", "month", MONTHS, visits=[12400, 15100, 14200, 21800, 26300, 31900]
    ),
    "KpiCards": KpiCards(
        title="This week",
        items=[
            {"label": "Revenue", "value": "$48,210", "delta": "12%", "trend": "up"},
            {"label": "Orders", "value": 312, "delta": "4%", "trend": "up"},
            {"label": "Returns", "value": 9, "delta": "2", "trend": "down"},
            {"label": "Rating", "value": 4.8, "hint": "128 reviews"},
        ],
    ),
    "SourceCards": SourceCards(
        title="Sources",
        items=[
            {
                "title": "Returns policy",
                "url": f"{SHOP}/returns",
                "source": "Help centre",
                "snippet": "Unworn items can be returned within 30 days.",
            },
            {"title": "Shoe sizes", "url": f"{SHOP}/sizes", "source": "Guides"},
        ],
    ),
    "Checklist": Checklist(
        title="Your return",
        items=[
            {"label": "Request the return", "done": True},
            {"label": "Print the label", "done": True},
            {"label": "Drop off the parcel", "note": "By Friday"},
        ],
    ),
    "Timeline": Timeline(
        title="Order A-1002",
        events=[
            {"date": "9 Jan", "title": "Ordered"},
            {"date": "10 Jan", "title": "Shipped", "description": "Left the Leeds warehouse"},
            {"date": "12 Jan", "title": "Out for delivery"},
        ],
    ),
    "CodeBlock": CodeBlock(
        title="total.py",
        language="python",
        code="def total(order):\n    return sum(order.prices)",
    ),
    "Diff": Diff(
        title="Delivery address",
        before="Ana Souza\n12 Mill Lane\nLeeds",
        after="Ana Souza\n48 Park Road\nLeeds",
    ),
    "Callout": Callout(tone="warning", title="Running late", text="Snow has closed the depot."),
    "Card": Card(
        title="Order A-1002",
        subtitle="Placed on 9 January",
        children=[Badge(text="Shipped", tone="success"), Text(text="It arrives on Tuesday.")],
    ),
    "Stack": Stack(
        direction="row",
        children=[Badge(text="Paid", tone="success"), Badge(text="Gift", tone="info")],
    ),
    "Heading": Heading(text="Your week at a glance"),
    "Text": Text(text="Prices include VAT. Delivery is free from $50."),
    "Badge": Badge(text="Payment failed", tone="danger"),
    "Link": Link(text="Track your parcel", url=f"{SHOP}/track"),
    "Image": Image(alt="Trail shoes in blue", url=f"{SHOP}/shoes.jpg"),
}

PHONES = """
<style>
.sheet { padding: 0 }
.phones { display: grid; grid-template-columns: repeat(3, 400px); gap: 8px }
.phones > div { padding: 10px 14px 16px; background: #e4e8ee }
.phones > .telegram { background: #d3e3c4 }
.phones > .whatsapp { background: #efe7dc }
.phones h3 { margin-bottom: 8px; font-size: 12px; font-weight: 600; opacity: .6 }
.bubble { width: fit-content; max-width: 350px; padding: 8px 12px; border-radius: 14px;
  background: #fff; white-space: pre-wrap }
.bubble blockquote { padding-left: 8px; border-left: 3px solid var(--accent) }
.phones img { display: block; width: 100%; border-radius: 14px }
</style>
<div class="phones">
<div class="telegram"><h3>Telegram</h3><div class="bubble">{{ telegram | safe }}</div></div>
<div class="whatsapp"><h3>WhatsApp</h3><div class="bubble">{{ whatsapp | safe }}</div></div>
<div><h3>Picture</h3><img src="data:image/png;base64,{{ picture }}" height="{{ height }}"></div>
</div>
"""

INTRODUCTION = """# Gallery

Every builtin as Telegram text, as WhatsApp text and as a picture, each at a phone's width.
`python scripts/gallery.py` makes this page. The texts are the channels' real output, drawn in a
likeness of each app; they are not screenshots. Where a channel has link buttons, a `Link` is one.
"""


class Phones(Component):
    telegram: str
    whatsapp: str
    picture: str
    height: int


def as_telegram_shows(message: Formatted) -> str:
    tags = {"bold": "b", "italic": "i", "strikethrough": "s", "pre": "code", "text_link": "a"}
    marks: dict[int, str] = {}
    for entity in sorted(message.entities, key=lambda each: -each["length"]):
        tag, start = tags.get(entity["type"], entity["type"]), entity["offset"]
        end = start + entity["length"]
        marks[start] = marks.get(start, "") + f"<{tag}>"
        marks[end] = f"</{tag}>" + marks.get(end, "")
    html, offset = "", 0
    for character in message.text:
        html += marks.get(offset, "") + escape(character)
        offset += len(character.encode("utf-16-le")) // 2
    return html + marks.get(offset, "")


def as_whatsapp_shows(message: str) -> str:
    pieces = escape(message, quote=False).split("```")
    for index, piece in enumerate(pieces):
        if index % 2:
            pieces[index] = f"<code>{piece.strip(chr(10))}</code>"
            continue
        for pattern, html in (
            (r"\*(\S.*?)\*", r"<b>\1</b>"),
            (r"\b_(\S.*?)_\b", r"<i>\1</i>"),
            (r"https://[^\s)]+", r"<a>\g<0></a>"),
            (r"(?m)^- ", "• "),
            (r"(?m)^&gt; (.*)\n?", r"<blockquote>\1</blockquote>"),
        ):
            piece = re.sub(pattern, html, piece)
        pieces[index] = piece
    return "".join(pieces)


async def side_by_side(images: Images, component: Component) -> PIL.Image.Image:
    document = tuple(block for each in component.walk() for block in each.document())
    [telegram] = TelegramMarkup().split(document, limit=4096)
    [whatsapp] = WhatsAppMarkup().split(document, limit=4096)
    [picture] = await images.png(component)
    width, height = PIL.Image.open(io.BytesIO(picture)).size
    [sheet] = await images.png(
        Phones(
            telegram=as_telegram_shows(telegram),
            whatsapp=as_whatsapp_shows(whatsapp),
            picture=base64.b64encode(picture).decode(),
            height=round(372 * height / width),
        )
    )
    return PIL.Image.open(io.BytesIO(sheet)).convert("RGB")


async def main() -> None:
    images, page = Images(templates={Phones: PHONES}), [INTRODUCTION]
    (DOCS / "gallery").mkdir(exist_ok=True)
    try:
        for name, component in SAMPLES.items():
            path = f"gallery/{re.sub(r'[, ]+', '-', name.lower())}.webp"
            sheet = await side_by_side(images, component)
            sheet.thumbnail((1824, 4000), PIL.Image.Resampling.LANCZOS)
            sheet.save(DOCS / path, quality=80)
            page.append(f"## {name}\n\n![{name}: Telegram, WhatsApp and picture]({path})\n")
    finally:
        await images.close()
    (DOCS / "gallery.md").write_text("\n".join(page), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
