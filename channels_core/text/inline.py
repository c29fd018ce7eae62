"""Reading the text of one paragraph or cell into spans, in one pass."""

import re
from dataclasses import dataclass, field
from html import unescape
from html.entities import html5

from markdown_it.common.utils import unescapeAll

from channels_core.text.characters import in_word, script, sendable
from channels_core.text.emphasis import Emphasis, keeps_stars
from channels_core.text.escapes import Escapes
from channels_core.text.formulas import read_formula
from channels_core.text.links import address
from channels_core.text.mentions import is_html_mentioned
from channels_core.text.tree import Span, Spans

# What is taken as it stands, but for markers at its end. A backslash before a letter shows that
# those in the rest of the word are no escapes either: it is a path or a pattern.
URL_TAIL = r"://(?:(?!&(?:amp|lt|gt|#\d+);|\*\*)[^\s\\<>\[\]`\"\u2e80-\uffff])*(?<![*_~.,:;!?)])"
PATH_TAIL = r"\\(?:\\|(?!\$\d)[_.$][\w.]{0,64}\\)?[a-zA-Z0-9](?:[\w.+?$%/-]|\\(?![)\]]))*(?<!_)"
ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});"
ANGLED = (
    r"<(?P<target>(?:[a-zA-Z][a-zA-Z0-9+.-]{1,31}://|mailto:|tel:)[^\s<>|]++)"
    r"(?:\|(?P<label>[^<>\n]*+))?>"
)

_TRIGGER = re.compile(r"\*\**|__*|~~*|``*|\\|\[|\]|<|&|\$|://|;base64,")
# A phrase in stars whose edges leave no doubt. Most emphasis is this, and needs no pairing.
_PHRASE = re.compile(
    r"(?<![^\s(])(\*\*?)(?=[^\W_])([^*_~`\\\[\]<&$/]++)(?<=[\w:.!?])\1(?![^\s,.:;!?)])"
)
_URL_TAIL, _PATH_TAIL, _ENTITY, _ANGLED = map(re.compile, (URL_TAIL, PATH_TAIL, ENTITY, ANGLED))
# Words whose stars are all text: a masked number, a dial code, a face.
_STARRED = re.compile(r"\*++(?:[./-](?:\d++|\*++)){3,9}|\*#\*[#*\d]++|\*_\*(?!\S)")
_BREAK = re.compile(r"<br ?/?>[ \n]?", re.IGNORECASE)
_TARGET = re.compile(
    r"""\(\s*+(?:<([^<>\n]*+)>|((?:\\.|[^\s()]|\((?:[^\s()]|\([^\s()]*+\))*+\)){0,8192}+))
    (?:\s++("[^"]*+"|'[^']*+'|\([^()]*+\)))?\s*+\)""",
    re.VERBOSE,
)
_ADDRESS = re.compile(r"[:/.#@]|^$")
_REFERENCE = re.compile(r"\[([^\[\]]{0,200})\]")
_HTML = re.compile(
    r"<(?P<closing>/?)(?P<name>b|strong|i|em|s|del|strike|u|ins|mark|small|span|a|code|kbd|su[bp]"
    r"|img)(?P<attributes> [\w-]++=[^<>]*+)?>",
    re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r""" ([\w-]++)=(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_HTML_CODE = re.compile(r"([^<]*+(?:<(?!/?(?:code|kbd)\b)[^<]*+)*+)</(?:code|kbd)>", re.IGNORECASE)
_SCRIPT = re.compile(r"([^<>]{1,40})</su[bp]>")
_ORDINAL = re.compile(r"(?<=[\dn])<sup>(?:st|nd|rd|th|er|[ºª])</sup>")
# In a link, a file's bytes may be wrapped over lines, or still be on their way.
_DATA_TARGET = re.compile(
    r"\(\s*+<?(data:[\w/+.;=-]{0,99}+,?[^()<>\"]*+)>?(?:\"[^\"]*+\")?(?:\)|\Z)"
)
_DATA_HEAD = re.compile(r"data:[\w/+.;=-]{1,99}\Z")
_BYTES = re.compile(r"[\w+/=%-]{64,}+", re.ASCII)

# Styles nest, so each is a count; the three counts share one integer.
_BOLD, _ITALIC, _STRIKE = 1, 1 << 32, 1 << 64
_COUNT = (1 << 32) - 1
_PLAIN: tuple[bool, bool, bool, bool, str | None] = False, False, False, False, None
_MARKDOWN = {"*": _ITALIC, "_": _ITALIC, "**": _BOLD, "__": _BOLD, "~~": _STRIKE}
_MRKDWN = {**_MARKDOWN, "*": _BOLD, "~": _STRIKE}
_HTML_STYLES = {
    **dict.fromkeys(("b", "strong"), _BOLD),
    **dict.fromkeys(("i", "em"), _ITALIC),
    **dict.fromkeys(("s", "del", "strike"), _STRIKE),
}


@dataclass(slots=True)
class References:
    """The targets of `[label]: url` lines, and which of them the text has used."""

    targets: dict[str, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    budget: int = 100_000
    """Characters of targets left to hand out: a long one used often multiplies the reply."""

    def use(self, label: str) -> str | None:
        """The label's target, if it has one."""
        target = self.targets.get(label.casefold())
        cost = 0 if target is None or target.startswith("data:") else len(target)
        if target is None or cost > self.budget:
            return None
        self.budget -= cost
        self.used.add(label.casefold())
        return target


def read_spans(
    source: str, *, mrkdwn: bool, references: References | None = None, cell: bool = False
) -> Spans:
    """The text of a paragraph, a heading or, with `cell`, a table's cell."""
    if " \n" in source:
        source = "\n".join(line.rstrip(" ") for line in source.split("\n"))
    if not _TRIGGER.search(source):
        return (Span(source),) if source else ()
    return _Reader(source, mrkdwn, references, cell).read()


class _Reader:
    """Cuts the source into pieces of text. Each rule adds some, and returns where to go on."""

    def __init__(
        self, source: str, mrkdwn: bool, references: References | None, cell: bool
    ) -> None:
        self.source = source
        self.mrkdwn = mrkdwn
        self.references = references
        self.cell = cell
        self.styles = _MRKDWN if mrkdwn else _MARKDOWN
        self.emphasis: Emphasis | None = None
        self.pieces: list[str] = []
        self.style_changes: dict[int, int] = {}
        self.code: set[int] = set()
        self.urls: dict[int, str] = {}
        self.brackets: list[tuple[int, int]] = []
        self.unclosed_ticks: set[str] = set()
        self.escapes: Escapes | None = None
        self.tags: dict[str, tuple[int, str]] = {}  # the piece and target of each open HTML tag

    def read(self) -> Spans:
        source, position = self.source, 0
        while match := _TRIGGER.search(source, position):
            start, end = match.span()
            self.pieces.append(source[position:start])
            position = _RULES[source[start]](self, start, end) or self.add(match[0], end)
        self.pieces.append(source[position:])
        return self.spans()

    def spans(self) -> Spans:
        spans: list[Span] = []
        texts: list[str] = []
        counts, look = 0, _PLAIN
        bold = italic = strike = False
        for index, text in enumerate(self.pieces):
            if index in self.style_changes:
                counts += self.style_changes[index]
                bold, italic = counts & _COUNT > 0, counts >> 32 & _COUNT > 0
                strike = counts >= _STRIKE
            if not text:
                continue
            new = bold, italic, strike, index in self.code, self.urls.get(index)
            if texts and new != look:
                spans.append(Span("".join(texts), *look))
                texts = []
            look = new
            texts.append(text)
        return (*spans, Span("".join(texts), *look)) if texts else ()

    def add(self, text: str, end: int) -> int:
        self.pieces.append(text)
        return end

    def marker(self, start: int, end: int) -> int | None:
        run = self.source[start:end]
        if run not in self.styles and run not in ("***", "___"):
            return None
        match = _PHRASE.match(self.source, start)
        if match and (run == "**" or self.mrkdwn or not keeps_stars(self.source, *match.span(2))):
            self.pieces += match[2], ""
            self.style(self.styles[run], len(self.pieces) - 2)
            return match.end()
        if not self.mrkdwn and (match := _STARRED.match(self.source, start)):
            return self.add(match[0], match.end())
        self.pieces.append(run)
        self.emphasis = self.emphasis or Emphasis(self.source, mrkdwn=self.mrkdwn)
        for opener, marker in self.emphasis.pair(start, end, self.pieces):
            # In mrkdwn both * and ** are bold, and *** adds italics as it does in markdown.
            style = _ITALIC if run == "***" and marker == "*" else self.styles[marker]
            self.style(style, opener + 1)
        return self.emphasis.resume(end)

    def style(self, style: int, first: int) -> None:
        """Style the pieces from `first` up to the last, which is the closing marker."""
        changes, last = self.style_changes, len(self.pieces) - 1
        changes[first] = changes.get(first, 0) + style
        changes[last] = changes.get(last, 0) - style

    def backticks(self, start: int, end: int) -> int | None:
        source, run = self.source, self.source[start:end]
        apostrophe = in_word(source[start - 1 : start]) and in_word(source[end : end + 1])
        if apostrophe or len(run) > 16 or run in self.unclosed_ticks:
            return None
        closer = re.compile(f"{run}(?<!`{run})(?!`)").search(source, end)
        if not closer:
            self.unclosed_ticks.add(run)
            return None
        text = source[end : closer.start()]
        self.code.add(len(self.pieces))
        padded = text[0] == text[-1] == " " and not text.isspace()
        return self.add(text[1:-1] if padded else text, closer.end())

    def url(self, start: int, end: int) -> int | None:
        match = _URL_TAIL.match(self.source, start)
        return self.add(match[0], match.end()) if match else None

    def backslash(self, start: int, end: int) -> int | None:
        if after := self.formula(start, end):
            return after
        self.escapes = self.escapes or Escapes(self.source, mrkdwn=self.mrkdwn)
        self.escapes.note_path(start)
        if match := _PATH_TAIL.match(self.source, start):
            return self.add(match[0], match.end())
        text = self.escapes.read(start)
        return self.add(text, start + 2) if text else None

    def formula(self, start: int, end: int) -> int | None:
        found = None if self.mrkdwn else read_formula(self.source, start)
        return self.add(*found) if found else None

    def data(self, start: int, end: int) -> int | None:
        """A file's bytes with no link around them."""
        head, match = _DATA_HEAD.search(self.pieces[-1][-104:]), _BYTES.match(self.source, end)
        if self.mrkdwn or not (head and match):
            return None
        target = head[0] + self.source[start : match.end()]
        self.pieces[-1] = self.pieces[-1].removesuffix(head[0])
        self.urls[len(self.pieces)] = target
        return self.add(address(target), match.end())

    def entity(self, start: int, end: int) -> int | None:
        match = _ENTITY.match(self.source, start)
        return self.add(_decode(match), match.end()) if match else None

    def angle(self, start: int, end: int) -> int | None:
        if match := _ANGLED.match(self.source, start):
            target = _ENTITY.sub(_decode, match["target"])
            label = _ENTITY.sub(_decode, match["label"] or "")
            self.urls[len(self.pieces)] = target
            return self.add(label if label.strip() else address(target), match.end())
        if not self.mrkdwn and (match := _HTML.match(self.source, start)):
            return self.html(match)
        match = _BREAK.match(self.source, start)
        # Between spaces, outside a table, it is a tag being talked about.
        if match and (self.cell or self.source[start - 1 : start] != " "):
            self.pieces[-1] = self.pieces[-1].rstrip(" ")
            return self.add("\n", match.end())
        return None

    def html(self, tag: re.Match[str]) -> int | None:
        """An opening tag is text until its closing one comes."""
        name, end = tag["name"].lower(), tag.end()
        if tag["closing"]:
            return self.close_tag(name, end)
        before, after = (
            self.source[max(0, tag.start() - 16) : tag.start()],
            self.source[end : end + 200],
        )
        if is_html_mentioned(before, after.partition("<")[0]) and name != "img":
            return None
        found = _ATTRIBUTE.findall(tag["attributes"] or "")
        attributes = {key.lower(): _ENTITY.sub(_decode, "".join(values)) for key, *values in found}
        target = attributes.get("src", "")
        if name == "img" and target.startswith(("data:", "http://", "https://")):
            self.urls[len(self.pieces)] = target
            return self.add(attributes.get("alt", "").strip() or address(target), end)
        if name in ("code", "kbd") and (match := _HTML_CODE.match(self.source, end)):
            self.code.add(len(self.pieces))
            return self.add(_ENTITY.sub(_decode, match[1]), match.end())
        if name in ("sub", "sup") and not _ORDINAL.match(self.source, tag.start()):
            match = _SCRIPT.match(self.source, end)
            return self.add(script(match[1], raised=name == "sup"), match.end()) if match else None
        self.tags[name] = len(self.pieces), attributes.get("href", "")
        return self.add(tag[0], end)

    def close_tag(self, name: str, end: int) -> int | None:
        if name not in self.tags:
            return None
        piece, target = self.tags.pop(name)
        if name == "a":
            return self.link(piece, target, end)
        self.pieces[piece] = ""
        self.pieces.append("")
        self.style(_HTML_STYLES.get(name, 0), piece)
        return end

    def open_bracket(self, start: int, end: int) -> None:
        self.brackets.append((len(self.pieces), start))

    def close_bracket(self, start: int, end: int) -> int | None:
        if not self.brackets:
            return None
        piece, opened = self.brackets.pop()
        if match := _DATA_TARGET.match(self.source, end):
            return self.link(piece, match[1].strip(), match.end())
        if match := _TARGET.match(self.source, end):
            target = unescapeAll(match[1] or match[2] or "")
            # handlers[name](event) is no link.
            if _ADDRESS.search(target):
                self.link(piece, sendable(target), end)
                title = (match[3] or "")[1:-1].strip()
                said = not title or title in self.source[opened:start]
                return self.add("" if said else f" ({title})", match.end())
        elif self.references and self.references.targets and start - opened < 200:
            label = self.source[opened + 1 : start]
            match = _REFERENCE.match(self.source, end)
            if match and not label.isdigit() and (url := self.references.use(match[1] or label)):
                return self.link(piece, url, match.end())
            if url := self.references.use(label):
                self.pieces.append("]")
                self.urls.update(dict.fromkeys(range(piece, len(self.pieces)), url))
                self.brackets.clear()
                return end
        return None

    def link(self, piece: int, target: str, end: int) -> int:
        pieces = self.pieces
        pieces[piece] = ""
        # Only a picture may be inside a link. Any other ! ends the sentence before it.
        before = pieces[piece - 1]
        picture = before.endswith("!") and not before[-2:-1].isalnum()
        if picture:
            pieces[piece - 1] = before[:-1]
        inside_link = picture and self.brackets and self.brackets[-1][0] == piece - 2
        self.brackets = self.brackets[-1:] if inside_link else []
        if not "".join(pieces[piece:]).strip():
            pieces.append(address(target))
        if target:
            self.urls.update(dict.fromkeys(range(piece, len(pieces)), target))
        return end


_RULES = {
    **dict.fromkeys("*_~", _Reader.marker),
    "`": _Reader.backticks,
    ":": _Reader.url,
    ";": _Reader.data,
    "\\": _Reader.backslash,
    "$": _Reader.formula,
    "&": _Reader.entity,
    "<": _Reader.angle,
    "[": _Reader.open_bracket,
    "]": _Reader.close_bracket,
}


def _decode(entity: re.Match[str]) -> str:
    known = entity[0][1] == "#" or entity[0][1:] in html5
    return sendable(unescape(entity[0])) if known else entity[0]
