"""Markdown and mrkdwn to the document tree."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from textwrap import dedent

from markdown_it.token import Token

from channels_core.text.block_rules import LANGUAGE, is_prose, read_blocks
from channels_core.text.characters import is_visible, sendable
from channels_core.text.fences import mend_fences, outside_fences
from channels_core.text.footnotes import number_footnotes
from channels_core.text.html_blocks import rewrite_html_blocks
from channels_core.text.inline import References, read_spans
from channels_core.text.reasoning import strip_reasoning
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
    Spans,
    Table,
)
from channels_core.text.unfenced import fence_code

_DEFINITION = re.compile(
    r"""^\[(?!\^)([^\[\]\n]{1,200})\]:[ ]*+<?((?:\w++:|/)[^\s<>]++)>?
    (?:[ ]++(?:"[^"\n]*"|'[^'\n]*'|\([^()\n]*\)))?[ ]*$\n?""",
    re.MULTILINE | re.VERBOSE,
)
_UNDERLINED = re.compile(r"(.+)\n={3,} *(?:\n|$)")
_ALERT = re.compile(r"\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]")
_INDENTED_PROSE = re.compile(
    r" *(?:[-*+] |\d+[.)] |```|\*\*\w|\\\[|\$\$|\\begin\{|[A-Z][a-z]+(?:,? [a-z]+){2})"
)


def parse_markdown(text: str) -> Document:
    """Read a model's answer, less its reasoning. Empty if that leaves nothing to see."""
    return _parse(strip_reasoning(text), mrkdwn=False)


def parse_mrkdwn(text: str) -> Document:
    """Read fallback text, where `*x*` is bold, `~x~` is struck out and `<url|label>` is a link."""
    return _parse(text, mrkdwn=True)


def _parse(text: str, *, mrkdwn: bool) -> Document:
    text = sendable(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    text = text if mrkdwn else _mended(text)
    definitions = _DEFINITION.findall(text) if "]:" in text and not mrkdwn else []
    targets = {label.casefold(): url for label, url in reversed(definitions)}
    references = References(targets)
    document = _Builder(text, mrkdwn, references, set()).build()
    if references.used:
        # Only now is it known which definitions went into links. The others stay, as text.
        document = _Builder(text, mrkdwn, References(targets), references.used).build()
    return document


def _mended(text: str) -> str:
    """What a model wrote, as the markdown that it meant. Code is found first, and left alone."""
    text = outside_fences(mend_fences(text), fence_code)
    text = outside_fences(text, rewrite_html_blocks) if "</" in text else text
    return number_footnotes(text)


class _Builder:
    """Turns markdown-it's flat tokens into blocks."""

    def __init__(self, source: str, mrkdwn: bool, references: References, used: set[str]) -> None:
        self.source = source
        self.lines = source.split("\n")
        self.mrkdwn = mrkdwn
        self.references = references
        self.used = used
        self.may_unindent = True

    def build(self) -> Document:
        if is_prose(self.source):
            paragraphs = self.source.split("\n\n")
            return tuple([block for text in paragraphs for block in self.prose(text.strip())])
        return self.blocks(iter(read_blocks(self.source, mrkdwn=self.mrkdwn)))

    def blocks(self, tokens: Iterator[Token]) -> Document:
        """Read up to the token that closes the enclosing block."""
        blocks: list[Block] = []
        for token in tokens:
            match token.type:
                case "inline":
                    blocks += self.prose(token.content)
                case "list_item_close" | "blockquote_close":
                    break
                case "bullet_list_open" | "ordered_list_open":
                    blocks.append(self.items(tokens))
                case "heading_open":
                    if spans := self.spans(next(tokens).content):
                        blocks.append(Heading(spans, len(token.markup)))
                case "blockquote_open":
                    if quoted := self.blocks(tokens):
                        blocks.append(Blockquote(quoted))
                case "fence":
                    blocks += _code(token.content, token.info.strip())
                case "code_block":
                    blocks += self.indented(token.content)
                case "table":
                    blocks += self.table(token.meta["rows"], token.meta["dashes"])
                case "hr":
                    blocks.append(Rule())
        return _count_steps(blocks) if Items in map(type, blocks) else tuple(blocks)

    def spans(self, text: str, *, cell: bool = False) -> Spans:
        spans = read_spans(text, mrkdwn=self.mrkdwn, references=self.references, cell=cell)
        for span in spans:
            if is_visible(span.text):
                return spans
        return ()

    def prose(self, text: str) -> Iterator[Block]:
        if "\n===" in text and (match := _UNDERLINED.match(text)):
            if spans := self.spans(match[1]):
                yield Heading(spans, 1)
            text = text[match.end() :]
        if match := _ALERT.match(text):
            text = f"**{match[1].title()}**{text[match.end() :]}"
        if self.references.targets:
            text = self.without_used_definitions(text)
        if spans := self.spans(text):
            yield Paragraph(spans)

    def without_used_definitions(self, text: str) -> str:
        """Those below other text stay: they may be what "Sources:" introduces."""
        kept, position = [], 0
        while match := _DEFINITION.match(text, position):
            label, position = match[1].casefold(), match.end()
            if label not in self.used or self.references.targets[label] != match[2]:
                kept.append(match[0])
        # The entity keeps a definition from being read as a use of itself.
        rest = "".join([*kept, text[position:]]).rstrip()
        return _DEFINITION.sub(lambda match: f"&#91;{match[0][1:]}", rest)

    def items(self, tokens: Iterator[Token]) -> Items:
        items = []
        for token in tokens:
            if token.type != "list_item_open":
                break
            number = int(token.info) if token.info else None
            label = token.info + token.markup
            line = token.map[0] if token.map else 0
            items.append(
                Item(
                    self.blocks(tokens),
                    number,
                    token.meta.get("checked"),
                    "" if number is None or label == f"{number}." else label,
                    gap=not self.lines[line - 1].strip("> \t"),
                )
            )
        return Items(tuple(items))

    def indented(self, text: str) -> Document:
        """Models indent a list or a sentence more often than they write code without a fence."""
        if not (self.may_unindent and _INDENTED_PROSE.match(text)):
            return _code(text, "")
        builder = _Builder(dedent(text), self.mrkdwn, self.references, self.used)
        builder.may_unindent = False
        return builder.build()

    def table(self, rows: list[list[str]], dashes: list[str]) -> Document:
        width = max(map(len, rows))
        cells = [
            (*(self.spans(cell, cell=True) for cell in row), *((),) * (width - len(row)))
            for row in rows
        ]
        align = tuple(map(_alignment, (dashes + ["-"] * width)[:width]))
        return (Table(cells[0], tuple(cells[1:]), align),) if any(map(any, cells)) else ()


def _alignment(dashes: str) -> Align:
    if dashes.endswith(":"):
        return "center" if dashes.startswith(":") else "right"
    return "left"


def _code(text: str, info: str) -> Document:
    language = re.split(r"[\s:{,]", info, maxsplit=1)[0]
    is_language = language and LANGUAGE.fullmatch(language) and (language == info or text.strip())
    if info and not is_language:  # the code began on the line of the fence
        text, language = f"{info}\n{text}", ""
    return (Code(text.strip("\n"), language),) if is_visible(text) else ()


def _count_steps(blocks: list[Block]) -> Document:
    """Count steps that are all written `1.`, across the bullets, code and quotes between them.

    Any other numbers stay as they are: they may be a ranking with ties, or years.
    """
    steps: list[tuple[int, Items]] = []
    for index, block in enumerate([*blocks, None]):
        if isinstance(block, Items) and block.items[0].number is not None:
            steps.append((index, block))
        elif steps and not isinstance(block, Items | Code | Blockquote | Table):
            if all(item.number == 1 for _, each in steps for item in each.items):
                numbers = count(1)
                for at, each in steps:
                    blocks[at] = Items(tuple(_numbered(item, next(numbers)) for item in each.items))
            steps = []
    return tuple(blocks)


def _numbered(item: Item, number: int) -> Item:
    return replace(item, number=number, label=f"{number})" if item.label.endswith(")") else "")
