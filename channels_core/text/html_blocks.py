"""HTML tables, lists and paragraphs in an answer, rewritten as markdown."""

import re
from dataclasses import dataclass, field
from html import unescape
from textwrap import indent

from channels_core.text.fences import CODE_SPAN
from channels_core.text.mentions import is_html_mentioned

_MOST_NESTING = 8
_MOST_SPAN = 20
_TAG = re.compile(
    rf"{CODE_SPAN}|<(?P<closing>/?)(?P<name>table|[uo]l|p|h[1-6]|pre|blockquote"
    r"|li|t[rdh]|thead|tbody|tfoot|caption|colgroup|col)(?: [\w-]++=[^<>]{0,500}+)?>",
    re.IGNORECASE,
)
_BLOCK = re.compile(r"table|[uo]l|p|h\d|pre|blockquote")
_CODE_TAG = re.compile(r"\A\s*<code[^<>]*>|</code>\s*\Z")


@dataclass(slots=True)
class _Element:
    """A block that is being read. Rows, cells and items need no closing tags, so they cut it."""

    tag: re.Match[str]
    parts: list[tuple[str, list[str]]] = field(default_factory=lambda: [("", [])])
    """Each opening tag of a row, cell or item, and the text after it."""

    def add(self, text: str) -> None:
        self.parts[-1][1].append(text)


def rewrite_html_blocks(text: str) -> str:
    """Rewrite the block elements that have both their tags. Any other tag stays."""
    tags = [tag for tag in _TAG.finditer(text) if tag["name"]]
    paired = _paired(text, tags)
    done: list[str] = []
    stack: list[_Element] = []
    position = 0
    for tag in tags:
        add = stack[-1].add if stack else done.append
        add(text[position : tag.start()])
        position = tag.end()
        if tag.start() in paired and not tag["closing"]:
            stack.append(_Element(tag))
        elif tag.start() in paired:
            written = _write(stack.pop())
            (stack[-1].add if stack else done.append)(written)
        elif _BLOCK.fullmatch(_name(tag)) or not (stack and _holds(stack[-1], tag)):
            add(tag[0])
        elif not tag["closing"]:
            stack[-1].parts.append((tag[0].lower(), []))
    return "".join([*done, text[position:]])


def _name(tag: re.Match[str]) -> str:
    return tag["name"].lower()


def _holds(element: _Element, tag: re.Match[str]) -> bool:
    return _name(element.tag) in (("ul", "ol") if _name(tag) == "li" else ("table",))


def _paired(text: str, tags: list[re.Match[str]]) -> set[int]:
    """Where the tags of each whole element start."""
    paired: set[int] = set()
    opened: list[re.Match[str]] = []
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        names = [_name(each) for each in opened]
        if not tag["closing"] and _BLOCK.fullmatch(_name(tag)):
            before = text[max(0, tag.start() - 16) : tag.start()]
            after = text[tag.end() : following.start() if following else None]
            if "pre" not in names and not is_html_mentioned(before, after):
                opened = [*opened, tag][-_MOST_NESTING:]
        elif tag["closing"] and _name(tag) in names:
            while _name(opener := opened.pop()) != _name(tag):
                pass
            paired |= {opener.start(), tag.start()}
    return paired


def _write(element: _Element) -> str:
    name = _name(element.tag)
    (_, lead), *parts = [(tag, "".join(texts)) for tag, texts in element.parts]
    if name == "pre":
        return f"\n\n~~~~\n{unescape(_CODE_TAG.sub('', lead))}\n~~~~\n\n"
    if name == "table":
        body = _table(lead, parts)
    elif name in ("ul", "ol"):
        body = "\n".join([lead.strip(), *_items(name, element.tag[0], parts)]).strip()
        return f"\n{body}\n\n"
    elif name == "blockquote":
        body = "> " + lead.strip().replace("\n", "\n> ")
    elif name == "p":
        body = "\n".join(line.strip() for line in lead.strip().split("\n"))
    else:
        body = f"{'#' * int(name[1])} {' '.join(lead.split())}"
    return f"\n\n{body}\n\n"


def _items(name: str, tag: str, parts: list[tuple[str, str]]) -> list[str]:
    items = []
    for number, (_, text) in enumerate(parts, _number(tag, "start")):
        marker = f"{number}. " if name == "ol" else "- "
        items.append(marker + indent(text.strip(), " " * len(marker)).lstrip())
    return items


def _table(caption: str, parts: list[tuple[str, str]]) -> str:
    rows: list[list[str]] = [[]]
    covered: dict[int, int] = {}  # for each column, the last row that a cell above reaches
    for tag, content in parts:
        text = " ".join(content.split())
        if not re.match(r"<t[dh]\b", tag):
            caption += f" {text}"
            rows += [[]] if tag.startswith("<tr") and rows[-1] else []
            continue
        row = rows[-1]
        while covered.get(len(row), 0) >= len(rows):
            row.append("")
        for column in range(min(_number(tag, "colspan"), _MOST_SPAN) or 1):
            covered[len(row)] = len(rows) + min(_number(tag, "rowspan"), _MOST_SPAN) - 1
            row.append("" if column else text.replace("|", "\\|"))
    lines = [f"| {' | '.join(row)} |" for row in rows if row]
    lines[1:1] = ["|" + "-|" * len(rows[0])] if lines else []
    return "\n".join([caption.strip(), "", *lines]).strip()


def _number(tag: str, attribute: str) -> int:
    match = re.search(rf"""{attribute}=["']?(\d{{1,6}})""", tag)
    return int(match[1]) if match else 1
