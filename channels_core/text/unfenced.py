"""Finding code that a model wrote without a fence, where `#`, `*` and `\\` are no markup."""

import re
from collections.abc import Iterator
from textwrap import dedent

# A line's kind is one letter, so that a pattern over the letters can find a listing.
_KINDS = {
    "_": r"$",
    "=": r"(?:[-─=_*] ?){3,}+$|```|~~~",  # a rule or a fence, which no listing crosses
    "#": r"#(?: |$)|##+ *[-=#]{3}|//|/\*|\*/|<!--",
    "p": r"[-*+•] |\d++[.)] |#{2,6} |> |\||\*\*|!?\[[^\]]*+\]\(|\\[a-z\[(]|\$\$",
    "u": r"[A-Z][a-z]*+,? [a-z]++ [a-z]",  # most lines, which need none of the slow tests below
    "C": r"""(?:from [\w.]++ )?import [\w.{*"'(][^ ,]*+(?:, ?\w++)*+(?: as \w++| .*["';])?$"""
    r"|#(?:!/|include\b|define\b|if(?:n?def)? |endif\b|pragma\b)|@[\w.]++\(.*\)$"
    r"|(?:async )?(?:def|class|function|fn|func) [\w.]++ ?(?:\(.*|:|.*\{)$"
    r"|(?:if|elif|elseif|for|while|with|except)\b(?=.*(?:[(\[=<>_]| in \w++:)).*(?::|; do|then)$"
    r"|(?:else|try|finally):$|(?:const|let|var|local|export) \w++ ?="
    r"|[a-z_$][\w.$:>-]*+\(.*\);?(?: ++(?:#|//).*)?$|(?:.*[\w)\]>] ?)?\{$|[})\]]++[;,]?$"
    r"|(?=.*(?:=|\w\())(?!.*(?: [^\W\d_]++){4}).*;(?: ++(?://|/\*).*)?$"
    r"|(?:\$ |sudo |(?:pip3?|npm|npx|yarn|apt|apt-get|brew|git|docker|kubectl|cd|ls|curl|echo"
    r"|mkdir|chmod|rm|python3?) )(?=[a-z\-./~\"'$]).*(?<![a-z][.?!:])$"
    r"|(?:SELECT .* FROM|INSERT INTO|CREATE TABLE|DELETE FROM) "
    r"|</?(?:!DOCTYPE|\?xml|\?php|html|head|body|script|style|div|form|meta|svg|input|button)\b",
    "c": r"(?:[^\W\dA-Z][\w.\[\]\"'$]*+|[A-Z][A-Z\d_]++)(?:, \w++)*+ ?(?:[-+*/:]?=|<-) ?[^\s=]"
    r"""(?!.*(?:\*\*[$\w]++\*\*|\\(?:[a-z]++\{|times|cdot)))"""
    r'|[a-z][\w-]*+:(?: \S++)?$|"[^"]*+":|return\b'
    r"|</?(?:label|span|link|title|option|select|section|nav|header|footer|main)\b",
}
_KIND = re.compile("|".join(f"({pattern})" for pattern in _KINDS.values()))
_LETTERS = ["u", *_KINDS]
# Code goes on over blank lines, indented lines (i), and a few unknown ones (u) amid more code.
_LISTING = re.compile(
    r"(?:#[#_]*+)?[Cc](?:_*+i|[Cc#]|_++[#_]*+u?+[Cc]|u{1,3}+[Cci#]|_++#++(?=u))*+|#[#_]*+"
)
# Few answers hold any of these, and hardly a listing lacks them all.
_SIGNS = ("=", ";\n", "{", "# ", "\n//", ")\n ", "):\n", "()", "import ", "</")


def fence_code(text: str) -> str:
    """Put a fence around each listing in text that has no fences."""
    if "\n" not in text or not any(map(text.__contains__, _SIGNS)):
        return text
    lines = text.split("\n")
    for start, end in _listings("".join(_kinds(lines))):
        # Up to three spaces keep the listing in its list item. More would make the fence code.
        margin = " " * min(3, *(_depth(line) for line in lines[start:end] if line.strip()))
        code = dedent("\n".join(lines[start:end])).split("\n")
        lines[start:end] = [margin + line for line in code]
        lines[start] = f"{margin}~~~\n{lines[start]}"
        lines[end - 1] += f"\n{margin}~~~"
    return "\n".join(lines)


def _kinds(lines: list[str]) -> Iterator[str]:
    outer: int | None = None  # the least depth of the code since the last line of prose
    in_html = False  # a <pre> element is a fence
    for line in lines:
        text, depth = line.strip(), _depth(line)
        match = _KIND.match(text) if len(text) < 500 else None
        kind = _LETTERS[match.lastindex or 0] if match else "u"
        if in_html or (text.startswith("<pre") and (outer is None or depth <= outer)):
            kind, in_html = "=", "</pre>" not in text
        if kind in "Cc#":
            outer = depth if outer is None else min(outer, depth)
        elif kind in "up" and outer is not None and depth > outer:
            kind = "i"
        elif kind in "p=":
            outer = None
        yield kind


def _listings(kinds: str) -> Iterator[tuple[int, int]]:
    """The runs of lines that are code beyond doubt. `x = 5` alone may be a sum in a sentence."""
    for match in _LISTING.finditer(kinds):
        run = match[0]
        statements = run.count("C") + run.count("c")
        commented = "#c" in run.lower() or "c#" in run.lower()
        if commented or ("C" in run and statements + run.count("i") > 1):
            # Above a blank line and a line or two of code, `# Title` is a heading.
            title = run.startswith("#_") and statements < 3
            yield match.start() + (len(run) - len(run[1:].lstrip("_"))) * title, match.end()


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
