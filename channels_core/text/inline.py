"""Reading the text of one paragraph or cell into spans, in one pass."""

import re
from dataclasses import dataclass, field
from html import unescape
from html.entities import html5

from markdown_it.common.utils import unescapeAll

from channels_core.text.characters import in_word, sendable
from channels_core.text.emphasis import Emphasis
from channels_core.text.links import address
from channels_core.text.tree import Span, Spans

# What is taken as it stands, but for markers at its end. A backslash before a letter shows that
# those in the rest of the word are no escapes either: it is a path or a pattern.
URL_TAIL = r"://(?:(?!&(?:amp|lt|gt|#\d+);|\*\*)[^\s\\<>\[\]`\"\u2e80-\uffff])*(?<![*_~.,:;!?)])"
PATH_TAIL = r"\\(?:\\|[_.$][\w.]{0,64}\\)?[a-zA-Z0-9](?:[\w.+?$%/-]|\\(?![)\]]))*(?<!_)"
ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});"
ANGLED = (
    r"<(?P<target>(?:[a-zA-Z][a-zA-Z0-9+.-]{1,31}://|mailto:|tel:)[^\s<>|]++)"
    r"(?:\|(?P<label>[^<>\n]*+))?>"
)

_TRIGGER = re.compile(r"\*\**|__*|~~*|``*|\\|\[|\]|<|&|\$|://")
# A phrase in stars whose edges leave no doubt. Most emphasis is this, and needs no pairing.
_PHRASE = re.compile(
    r"(?<![^\s(])(\*\*?)(?=[^\W_])([^*_~`\\\[\]<&$/]++)(?<=[\w:.!?])\1(?![^\s,.:;!?)])"
)
_URL_TAIL, _PATH_TAIL, _ENTITY, _ANGLED = map(re.compile, (URL_TAIL, PATH_TAIL, ENTITY, ANGLED))
# A dot needs no escape inside a word, so there it is a hidden folder or a pattern.
_ESCAPE = re.compile(r"(?<!¯)\\(?!\.[a-zA-Z\[(])([!-/:-@\[-`{-~])|(?<! )\\(\n)")
_AFTER_ROOT = re.compile(r"(?:(?<=\b[A-Z]:)|(?<=[A-Za-z]{2}%))(?!\\\\).*")
# Words whose stars are all text: a masked number, a dial code, a face.
_STARRED = re.compile(r"\*++(?:[./-](?:\d++|\*++)){3,9}|\*#\*[#*\d]++|\*_\*(?!\S)")
_BREAK = re.compile(r"<br ?/?>[ \n]?", re.IGNORECASE)
_TARGET = re.compile(
    r"""\(\s*+(?:<([^<>\n]*+)>|((?:\\.|[^\s()]|\((?:[^\s()]|\([^\s()]*+\))*+\)){0,8192}+))
    (?:\s++(?:"[^"]*+"|'[^']*+'|\([^()]*+\)))?\s*+\)""",
    re.VERBOSE,
)
_ADDRESS = re.compile(r"[:/.#@]|^$")
_REFERENCE = re.compile(r"\[([^\[\]]{0,200})\]")
_FORMULA = re.compile(
    r"""\\\((?P<round>(?:(?!\\[()]).){1,2000}+)\\\)
    | \\\[(?P<square>(?:(?!\\[\[\]]).){1,2000}+)\\\]
    | \$\$(?P<double>(?:\\.|[^$\\]){1,2000}+)\$\$
    | (?<![\w$])\$(?![\s,.;:)])(?P<single>(?:\\.|[^$\\\n`]){1,500}+)(?<![\s(/-])\$(?![a-zA-Z0-9${])
    | (?<=\s)(?P<symbol>\\(?:times|div|cdot|approx|pm|[lgn]eq|to|[rR]ightarrow))(?=\s)
    | (?<!\S)(?P<bare>\\(?:boxed|frac|sqrt|text)(?:\{(?:[^{}]|\{[^{}]{0,99}\}){1,99}+\}){1,2})""",
    re.VERBOSE | re.DOTALL,
)
_TEX = re.compile(r"\\[a-zA-Z%$,]|\^|(?<!\\)_(?:\{|\w(?![a-z]{2}))")
_PROSE = re.compile(r"(?<![{a-zA-Z])(?!sin|cos|tan|log|exp)[a-zA-Z]{3}")
_WORD = re.compile(r"\s+[a-z]{2}\s+")
_ALGEBRA = re.compile(r"(?!.*[a-zA-Z]{3})(?:[\w\s.,'|()+*/<>=!%:-])+", re.ASCII | re.DOTALL)

# Styles nest, so each is a count; the three counts share one integer.
_BOLD, _ITALIC, _STRIKE = 1, 1 << 32, 1 << 64
_COUNT = (1 << 32) - 1
_PLAIN: tuple[bool, bool, bool, bool, str | None] = False, False, False, False, None
_MARKDOWN = {"*": _ITALIC, "_": _ITALIC, "**": _BOLD, "__": _BOLD, "~~": _STRIKE}
_MRKDWN = {**_MARKDOWN, "*": _BOLD, "~": _STRIKE}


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
        if target is None or len(target) > self.budget:
            return None
        self.budget -= len(target)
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
        self.emphasis = Emphasis(source, mrkdwn=mrkdwn)
        self.pieces: list[str] = []
        self.style_changes: dict[int, int] = {}
        self.code: set[int] = set()
        self.urls: dict[int, str] = {}
        self.brackets: list[tuple[int, int]] = []
        self.unclosed_ticks: set[str] = set()
        self.path_end = 0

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
        for index, text in enumerate(self.pieces):
            if index in self.style_changes:
                counts += self.style_changes[index]
            if not text:
                continue
            bold, italic = counts & _COUNT > 0, counts >> 32 & _COUNT > 0
            new = bold, italic, counts >= _STRIKE, index in self.code, self.urls.get(index)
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
        if match := _PHRASE.match(self.source, start):
            self.pieces += match[2], ""
            self.style(self.styles[run], len(self.pieces) - 2)
            return match.end()
        if not self.mrkdwn and (match := _STARRED.match(self.source, start)):
            return self.add(match[0], match.end())
        self.pieces.append(run)
        for opener, marker in self.emphasis.pair(start, end, self.pieces):
            # In mrkdwn both * and ** are bold, and *** adds italics as it does in markdown.
            style = _ITALIC if run == "***" and marker == "*" else self.styles[marker]
            self.style(style, opener + 1)
        return end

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
        # A path from C: or %HOME% may have spaces, so it can go on to the end of the line.
        if start >= self.path_end and (match := _AFTER_ROOT.match(self.source, start)):
            self.path_end = match.end()
        if match := _PATH_TAIL.match(self.source, start):
            return self.add(match[0], match.end())
        if start < self.path_end and not (self.mrkdwn or self.source[start - 1].isspace()):
            return None
        match = _ESCAPE.match(self.source, start)
        return self.add(match[1] or match[2], match.end()) if match else None

    def formula(self, start: int, end: int) -> int | None:
        match = None if self.mrkdwn else _FORMULA.match(self.source, start)
        if not match or not match.lastgroup:
            return None
        kind, body = match.lastgroup, match[match.lastgroup]
        if kind == "single" and "\\" not in body and _PROSE.search(body):
            return None
        if _TEX.search(body):
            from channels_core.text.latex import to_unicode

            return self.add(to_unicode(body) or match[0], match.end())
        # With no TeX in it, this may as well be two prices, or a bracket with needless escapes.
        plain = _ALGEBRA.fullmatch(body) and any(map(str.isalnum, body))
        if kind == "single":
            plain = plain and (not body[0].isdigit() or "=" in body or body.isalnum())
        elif kind != "round":
            padded = body[0].isspace() and body[-1].isspace()
            plain = "=" in body or (plain and padded and not _WORD.fullmatch(body))
        return self.add(body.strip(), match.end()) if plain else None

    def entity(self, start: int, end: int) -> int | None:
        match = _ENTITY.match(self.source, start)
        return self.add(_decode(match), match.end()) if match else None

    def angle(self, start: int, end: int) -> int | None:
        if match := _ANGLED.match(self.source, start):
            target = _ENTITY.sub(_decode, match["target"])
            label = _ENTITY.sub(_decode, match["label"] or "")
            self.urls[len(self.pieces)] = target
            return self.add(label if label.strip() else address(target), match.end())
        match = _BREAK.match(self.source, start)
        # Between spaces, outside a table, it is a tag being talked about.
        if match and (self.cell or self.source[start - 1 : start] != " "):
            self.pieces[-1] = self.pieces[-1].rstrip(" ")
            return self.add("\n", match.end())
        return None

    def open_bracket(self, start: int, end: int) -> None:
        self.brackets.append((len(self.pieces), start))

    def close_bracket(self, start: int, end: int) -> int | None:
        if not self.brackets:
            return None
        piece, opened = self.brackets.pop()
        if match := _TARGET.match(self.source, end):
            target = unescapeAll(match[1] or match[2] or "")
            # handlers[name](event) is no link.
            if _ADDRESS.search(target):
                return self.link(piece, sendable(target), match.end())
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
