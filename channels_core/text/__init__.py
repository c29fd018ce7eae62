"""Text on its way to a chat: read into one tree, split, and written in each channel's markup."""

from channels_core.text.characters import is_visible, sendable, utf16_length
from channels_core.text.embedded import with_files
from channels_core.text.layout import Passage, adapt, lay_out, to_plain
from channels_core.text.links import spell_out_links
from channels_core.text.markers import lines_of, with_markers
from channels_core.text.markup import Markup
from channels_core.text.mrkdwn import escape, to_mrkdwn
from channels_core.text.parsing import parse_markdown, parse_mrkdwn
from channels_core.text.reasoning import (
    ReasoningFilter,
    strip_reasoning,
    unwrapped,
    writes_tool_call,
)
from channels_core.text.tables import fits_phone
from channels_core.text.tape import Tape
from channels_core.text.tree import (
    Align,
    Block,
    Blockquote,
    Code,
    Document,
    Heading,
    Item,
    Items,
    Paragraph,
    Rule,
    Span,
    Spans,
    Table,
    leaves,
    text_length,
    text_of,
)

__all__ = [
    "Align",
    "Block",
    "Blockquote",
    "Code",
    "Document",
    "Heading",
    "Item",
    "Items",
    "Markup",
    "Paragraph",
    "Passage",
    "ReasoningFilter",
    "Rule",
    "Span",
    "Spans",
    "Table",
    "Tape",
    "adapt",
    "escape",
    "fits_phone",
    "is_visible",
    "lay_out",
    "leaves",
    "lines_of",
    "parse_markdown",
    "parse_mrkdwn",
    "sendable",
    "spell_out_links",
    "strip_reasoning",
    "text_length",
    "text_of",
    "to_mrkdwn",
    "to_plain",
    "unwrapped",
    "utf16_length",
    "with_files",
    "with_markers",
    "writes_tool_call",
]
