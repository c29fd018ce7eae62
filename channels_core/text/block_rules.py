"""markdown-it's block parser, set up for chat."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from channels_core.text.formulas import ENVIRONMENT
from channels_core.text.inline import ANGLED

BlockRule = Callable[[StateBlock, int, int, bool], bool]

# Past these, list and quote markers are text. markdown-it's own limit drops what lies deeper.
_MAX_LEVEL = 20
_MAX_TOKENS = 30_000
_MAX_COLUMNS = 64
LANGUAGE = re.compile(r"[\w+#.-]{0,32}", re.ASCII)

_MAY_START_BLOCK = re.compile(r"\n(?:[-+_#>~`$\\ \t]|\d++[.)]|\*++(?![^\W_]))")
_RULE = re.compile(r"[-*_][-*_ \t]{2,}+$", re.MULTILINE)
_LONE_MARKER = re.compile(r"[-+*]|\d+[.)]")
_SUM = re.compile(r"^ *[+=] +[$€£]?\d", re.MULTILINE)
_SIGNED = re.compile(r"[-+*] +[$€£]?\d")
_TASK = re.compile(r"\[([ xX])\][ \t]+")
_SCHEDULE = re.compile(r"\* \*[ /]")
_FENCE = re.compile(r"```[^`]*")
_ENVIRONMENT = re.compile(ENVIRONMENT)
# `# of items` is a number, and no title starts in lower case as a comment does.
_NO_HEADING = re.compile(r"# [a-z]++(?: |$)")
_COMPARISON = re.compile(r">(?:[=$€£\d]|>> |[_.]<)")
_SPACED_COMPARISON = re.compile(r"> [$€£]?\d")
_DIVIDER = re.compile(r"(?=.*\|)(?!- )\|?(?: *+:?-++:? *+(?:\||$))++\s*$")
_PIPE = re.compile(rf"{ANGLED}|(?<!\\)(?P<pipe>\|)")
_PIPE_OUTSIDE_CODE = re.compile(rf"`[^`]*`|\$[^\s\d$][^$]*(?<! )\$|{_PIPE.pattern}")


def read_blocks(source: str, *, mrkdwn: bool) -> list[Token]:
    """The block tokens. A paragraph is a lone `inline` token."""
    parser, lines = _PARSERS[mrkdwn], f"\n{source}"
    env = {
        "mrkdwn": mrkdwn,
        "pipes": "|" in source,
        "sum": ("+ " in source or "= " in source) and _SUM.search(source),
        "pros_and_cons": "\n+ " in lines and "\n- " in lines,
    }
    return parser.block.parse(source, parser, env, []) or []


def is_prose(source: str) -> bool:
    """Whether no line can start anything but a paragraph, as in most short answers."""
    return "|" not in source and not _MAY_START_BLOCK.search(f"\n{source}")


def _build_parser(*, mrkdwn: bool) -> MarkdownIt:
    parser = MarkdownIt("zero", {"maxNesting": 100})
    by_start: dict[str, tuple[BlockRule, ...]] = {
        **dict.fromkeys("0123456789+", (_list,)),
        **dict.fromkeys("-*", (_rule, _list)),
        "_": (_rule,),
        "#": (_heading,),
        ">": (_quote,),
        "~": (rules_block.fence,),
        "`": (_slack_fence, rules_block.fence) if mrkdwn else (rules_block.fence,),
        **dict.fromkeys("" if mrkdwn else "$\\", (_formula,)),
    }

    def marked(state: StateBlock, line: int, end: int, silent: bool) -> bool:
        """Try only the rules that the line's first character allows."""
        start = state.bMarks[line] + state.tShift[line]
        for rule in by_start.get(state.src[start : start + 1], ()):
            if rule(state, line, end, silent):
                return True
        return bool(state.env["pipes"]) and _table(state, line, end, silent)

    def paragraph(state: StateBlock, line: int, end: int, silent: bool) -> bool:
        outer, state.parentType = state.parentType, "paragraph"
        last = line + 1
        while last < state.lineMax and not state.isEmpty(last):
            may_end = 0 <= state.sCount[last] <= state.blkIndent + 3
            if may_end and marked(state, last, state.lineMax, True):
                break
            # Under a bullet that markdown doesn't know, such as •, a fence is indented too far.
            if not (may_end or mrkdwn) and _FENCE.fullmatch(_text(state, last)):
                break
            last += 1
        one_line = last == line + 1  # as most are, and the library walks over each indent
        text = (
            _text(state, line) if one_line else state.getLines(line, last, state.blkIndent, False)
        )
        text = text.strip()
        if (box := _TASK.match(text)) and _starts_item(state, line):
            state.tokens[-1].meta["checked"], text = box[1] != " ", text[box.end() :]
        state.tokens.append(Token("inline", "", 0, content=text))
        state.line, state.parentType = last, outer
        return True

    ruler = parser.block.ruler
    ruler.at("paragraph", paragraph)
    ruler.before("paragraph", "marked", marked)
    # These two come after the paragraph, which takes any line, so they only ever end a block.
    ruler.push("end_list", _ends_list, {"alt": ["list"]})
    # In a chat, a line without > is outside the quote.
    ruler.push("end_quote", lambda *_: True, {"alt": ["blockquote"]})
    if not mrkdwn:
        ruler.enable("code")
    ruler.getRules("")  # compiles the chains now, before any thread uses them
    return parser


def _text(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _is_full(state: StateBlock) -> bool:
    return state.level >= _MAX_LEVEL or len(state.tokens) >= _MAX_TOKENS


def _starts_item(state: StateBlock, line: int) -> bool:
    """Whether a list marker came just before, on this line."""
    last = state.tokens[-1] if state.tokens else None
    return bool(last and last.type == "list_item_open" and last.map and last.map[0] == line)


def _heading(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    if _NO_HEADING.match(_text(state, line)):
        return False
    return rules_block.heading(state, line, end, silent)


def _rule(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    start = state.bMarks[line] + state.tShift[line]
    return bool(_RULE.match(state.src, start)) and rules_block.hr(state, line, end, silent)


def _ends_list(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    return len(state.tokens) >= _MAX_TOKENS or _rule(state, line, end, silent)


def _list(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    text = _text(state, line)
    if _is_full(state) or (not silent and _LONE_MARKER.fullmatch(text)):
        return False
    # Where one line adds a number, the signs of the others are arithmetic too.
    if state.env["sum"] and _SIGNED.match(text):
        return False
    if state.env["pros_and_cons"] and text[0] in "+-" and not state.sCount[line]:
        return False
    # Models write one marker on a line. A second is a sign, or a field of a cron schedule.
    if not state.env["mrkdwn"] and (_starts_item(state, line) or _SCHEDULE.match(text)):
        return False
    return rules_block.list_block(state, line, end, silent)


def _quote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    text = _text(state, line)
    if _COMPARISON.match(text) or (_starts_item(state, line) and _SPACED_COMPARISON.match(text)):
        return False
    return not _is_full(state) and rules_block.blockquote(state, line, end, silent)


def _formula(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Keep a displayed formula in one paragraph, though its lines start with + or -."""
    closer = {"$$": "$$", "\\[": "\\]"}.get(_text(state, line).rstrip())
    if environment := _ENVIRONMENT.match(_text(state, line)):
        closer = f"\\end{{{environment[1]}}}"
    for last in range(line + 1, min(line + 40, end)) if closer else ():
        if state.isEmpty(last):
            break
        if _text(state, last).rstrip() == closer:
            if not silent:
                lines = (_text(state, each) for each in range(line, last + 1))
                state.push("inline", "", 0).content = "\n".join(lines)
                state.line = last + 1
            return True
    return False


def _slack_fence(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """In mrkdwn the backticks may share their lines with the code."""
    first = _text(state, line).rstrip()
    if not first.startswith("```") or "`" in first[3:].removesuffix("```"):
        return False
    if silent:
        return True
    last, text = line, first[3:]
    while not text.endswith("```"):
        last += 1
        if last >= end or (state.sCount[last] < state.blkIndent and not state.isEmpty(last)):
            return False
        text = _text(state, last).rstrip()
    if text == "```" and LANGUAGE.fullmatch(first[3:]):
        return False
    code = state.getLines(line, last + 1, state.blkIndent, False).strip()
    state.push("fence", "", 0).content = code[3:-3]
    state.line = last + 1
    return True


def _table(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Unlike GFM, keep the cells past the header's last, and end at a line with no pipe."""
    if line + 1 >= end or state.sCount[line + 1] < state.blkIndent:
        return False
    divider = _text(state, line + 1)
    if not divider.startswith(("|", "-", ":")) or not _DIVIDER.match(divider):
        return False
    dashes = _cells(divider, _PIPE)
    rows = []
    for each in range(line, line + 1 if silent else end):
        text = _text(state, each)
        if "|" not in text or state.sCount[each] < state.blkIndent:
            break
        cells = _cells(text, _PIPE)
        if len(cells) > len(dashes):
            cells = _cells(text, _PIPE_OUTSIDE_CODE)
        if len(cells) > _MAX_COLUMNS:
            break
        rows.append(cells)
    if not rows or len(dashes) > _MAX_COLUMNS:
        return False
    if not silent:
        state.push("table", "", 0).meta = {"rows": rows[:1] + rows[2:], "dashes": dashes}
        state.line = line + max(2, len(rows))
    return True


def _cells(row: str, pipes: re.Pattern[str]) -> list[str]:
    cells, start = [], 0
    row = row.strip()
    for match in pipes.finditer(row):
        if match["pipe"]:
            if match.start():
                cells.append(row[start : match.start()])
            start = match.end()
    if start < len(row):
        cells.append(row[start:])
    return [cell.strip().replace("\\|", "|") for cell in cells]


_PARSERS = {mrkdwn: _build_parser(mrkdwn=mrkdwn) for mrkdwn in (False, True)}
