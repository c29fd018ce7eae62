"""The components that every catalog has."""

from channels_core.catalog.builtins.chart import Chart, Series
from channels_core.catalog.builtins.code import CodeBlock, Diff
from channels_core.catalog.builtins.layout import (
    Badge,
    Callout,
    Card,
    Heading,
    Image,
    Link,
    Stack,
    Text,
)
from channels_core.catalog.builtins.lists import (
    Checklist,
    Kpi,
    KpiCards,
    Source,
    SourceCards,
    Task,
    Timeline,
    TimelineEvent,
)
from channels_core.catalog.builtins.table import Column, DataTable
from channels_core.catalog.component import Component

BUILTINS: tuple[type[Component], ...] = (
    DataTable,
    Chart,
    KpiCards,
    SourceCards,
    Checklist,
    Timeline,
    CodeBlock,
    Diff,
    Callout,
    Stack,
    Card,
    Heading,
    Text,
    Badge,
    Link,
    Image,
)

__all__ = [
    "BUILTINS",
    "Badge",
    "Callout",
    "Card",
    "Chart",
    "Checklist",
    "CodeBlock",
    "Column",
    "DataTable",
    "Diff",
    "Heading",
    "Image",
    "Kpi",
    "KpiCards",
    "Link",
    "Series",
    "Source",
    "SourceCards",
    "Stack",
    "Task",
    "Text",
    "Timeline",
    "TimelineEvent",
]
