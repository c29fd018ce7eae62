"""Whether real answers reach a phone whole. Run: python benchmarks/fidelity.py ANSWERS [-v]

ANSWERS is a folder of JSON Lines files, such as `model_answer` in lmarena/arena-hard-auto. The
check shares no code with the converters. It takes out of each line what is markup beyond doubt,
and looks for every other character, in order, in what the app would show.
"""

import argparse
import html
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from channels_core.testing.whatsapp import WhatsAppSent
from channels_telegram.markup import to_telegram
from channels_whatsapp.markup import to_whatsapp

CUT = "\0"
"""Stands where other text may come between two pieces, as a converted formula does."""

FENCE = re.compile(r"^[ \t>•*+\-\d.)]*(?:```+|~~~)[\w+#.-]*\s*$|```[\w+#-]*\s*$")
MARGIN = re.compile(
    r"\s*(?:>(?![\d=>]) ?|>(?=\d+:))*\s*(?:(?:[-*+•]|1[.)])\s+(?:\[[ xX]\] )?)?(?:#{2,6} )?"
)
RULE = re.compile(r"[-*_=|:\s]*")
CODE_LINE = re.compile(r"\s*(?:import \w|from \S+ import|def \w|[\w.\[\]]+ = \S|[\w.]+\(.*\)$)")
FORMULA = re.compile(
    r"\\\[.+?\\\]|\\\(.+?\\\)|\$\$.+?\$\$|\\begin\{([a-z]+\*?)\}.+?\\end\{\1\}"
    r"|(?<![\w\\])\$(?=[^$\n]*[\\^_=]|[^$\n]{1,24}\$)[^$\n`]+\$(?!\w)"
    r"|\\(?:boxed|[dt]?frac|sqrt|text|dot)(?:\{(?:[^{}]|\{[^{}]*\})*\})+"
    r"|(?<=\s)\\(?:times|div|cdot|approx|pm|[lgn]eq|to|[rR]ightarrow)(?=\s)",
    re.DOTALL,
)
CODE = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
EMPHASIS = re.compile(
    r"(?<![a-zA-Z0-9*)\]])(\*{1,3}|~~|(?<![_.])_{1,2}(?![a-z_]+__))(?![\s*_?,;)])(.+?)"
    r"(?<![\s*(])\1(?![*_?a-zA-Z0-9(])"
)
LOOSE_BOLD = re.compile(r"^\*\*|\*\*$|(?<=[:.])\*\*|(?<!\S)\*\*(?=[A-Z])")
LINK = re.compile(r"!?\[([^\[\]]*)\]\(((?:\w+:|[#/.])(?:[^\s()]|\([^\s()]*\))*)(?: \"[^\"]*\")?\)")
ANCHOR = re.compile(r'<a href="([^"]*)"[^<>]*>([^<>]*)</a>')
TAG = re.compile(
    r"<br ?/?>|</?(?:[bip]|em|strong|code|su[bp]|h\d|[uo]l|li)>|<(?=https?:)|(?<=\S)>(?=[\s.]|$)"
)
ESCAPE = re.compile(r"(?<![\\\"'])\\([*_$#|`~])")


def telegram(answer: str) -> tuple[str, str]:
    """What the app shows, and where its links lead."""
    parts = to_telegram(answer)
    targets = (entity.get("url", "") for part in parts for entity in part.entities)
    return "\n".join(part.text for part in parts), " ".join(targets)


def whatsapp(answer: str) -> tuple[str, str]:
    """The same, once the client has read the markers."""
    sent = (WhatsAppSent(channel="", chat="", id="", text=t) for t in to_whatsapp(answer))
    return html.unescape(re.sub("<[^>]*>", "", "\n".join(each.html for each in sent))), ""


def expected(answer: str) -> Iterator[tuple[str, bool]]:
    """The pieces of text that must be shown, each with whether its place is fixed."""
    prose: list[str] = []
    fenced = False
    for line in [*answer.splitlines(), "```"]:
        if fence := FENCE.search(line):
            yield from expected_of_prose("\n".join(prose))
            yield line[: fence.start()] if fenced else "", True
            prose, fenced = [], not fenced
        elif fenced:
            yield line.lstrip("> "), True
        else:
            prose.append(line)


def expected_of_prose(text: str) -> Iterator[tuple[str, bool]]:
    kept: list[str] = []

    def keep(literal: str) -> str:
        kept.append(literal)
        return chr(0xF0000 + len(kept) - 1)

    lines = FORMULA.sub(CUT, CODE.sub(lambda code: keep(code[2]), text)).split("\n")
    lines = [line for line in lines if not RULE.fullmatch(line)]
    for line, below in zip(lines, [*lines[1:], ""], strict=False):
        row = line.count("|") > 1
        if not CODE_LINE.match(below):
            line = re.sub(r"^\s*# ", "", line)
        line = re.sub(r"^(\s*#+ .*) #+\s*$", r"\1", line)
        line = ESCAPE.sub(lambda escape: keep(escape[1]), MARGIN.sub("", line, count=1))
        line = ANCHOR.sub(r"[\2](\1)", line)
        yield from ((link[2], False) for link in LINK.finditer(line) if "://" in link[2])
        line = TAG.sub(CUT, LINK.sub(rf"{CUT}\1{CUT}", line))
        line = LOOSE_BOLD.sub("", EMPHASIS.sub(r"\2", EMPHASIS.sub(r"\2", line)))
        line = re.sub(r"&#?\w+;", CUT, line.replace("|", CUT) if row else line)
        pieces = re.split(rf"{CUT}(?: *- )?", line)  # after <br>, a dash is a bullet
        literals = {0xF0000 + index: literal for index, literal in enumerate(kept)}
        yield from ((piece.translate(literals), not row) for piece in pieces)


def losses(answer: str, view: Callable[[str], tuple[str, str]]) -> Iterator[str]:
    """The pieces that lack a character. Markup that is left showing inside one is no loss."""
    text, targets = view(answer)
    shown, position = "".join(text.split()), 0
    for piece, fixed in expected(answer):
        wanted = "".join(piece.split())
        if not fixed and wanted in shown + targets:
            continue
        if (start := shown.find(wanted, position)) >= 0:
            position = start
        elif not re.search(r"[*_~`\\>]*?".join(map(re.escape, wanted)), shown[position:]):
            yield piece


def answers(folder: Path) -> Iterator[str]:
    for path in sorted(folder.glob("*.jsonl")):
        with path.open(encoding="utf-8") as lines:
            yield from (json.loads(line)["messages"][-1]["content"]["answer"] for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="print each damaged line")
    arguments = parser.parse_args()
    texts = list(answers(arguments.answers))
    if not texts:
        parser.error(f"{arguments.answers} holds no answers.")
    failed = False
    for view in telegram, whatsapp:
        damaged = {n: lost for n, text in enumerate(texts) if (lost := list(losses(text, view)))}
        for number, lost in damaged.items() if arguments.verbose else ():
            print(*(f"{view.__name__} {number}: {piece.strip()}" for piece in lost), sep="\n")
        lines = sum(map(len, damaged.values()))
        print(f"{view.__name__}: {len(damaged)} of {len(texts)} answers damaged, in {lines} places")
        failed = failed or bool(damaged)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
