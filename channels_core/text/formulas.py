"""Finding formulas in running text, where a dollar sign is more often money."""

import re

ENVIRONMENT = (
    r"\\begin\{(?P<environment>(?:align(?:ed|at)?|equation|eqnarray|gather(?:ed)?|multline|split"
    r"|cases|array|[pbv]?matrix)\*?)\}"
)
_ARGUMENT = r"\{(?:[^{}]|\{[^{}]{0,99}\}){1,99}+\}"
_FORMULA = re.compile(
    r"""\\\((?P<round>(?:(?!\\[()]).){1,2000}+)\\\)
    | \\\[(?P<square>(?:\\\\|(?!\\[\[\]]).){1,2000}+)\\\]
    | \$\$(?P<double>(?:\\.|[^$\\]){1,2000}+)\$\$
    | (?<![\w$])\$(?![\s,.;:)])(?P<single>(?:\\.|[^$\\\n`]){1,500}+)(?<![\s(/-])\$(?![a-zA-Z0-9${])
    | (?<![\w$])(?<!\d\ )\$(?P<padded>\ (?:\\.|[^$\\\n`]){2,500}+)(?<=\ )\$(?![\w${]|\ \d)
    | (?<=\s)(?P<symbol>\\(?:times|div|cdot|approx|pm|[lgn]eq|to|[rR]ightarrow|b?mod|equiv))
      (?=\s)
    """
    r"| (?<!\S)(?P<bare>\\(?:boxed|[dt]?frac|sqrt|text|d?dot|hat|bar|vec|pmod)"
    rf"(?:{_ARGUMENT}){{1,2}})"
    rf"| (?P<block>{ENVIRONMENT}(?:(?!\\(?:begin|end)\{{(?P=environment)\}}).){{1,2000}}+"
    r"\\end\{(?P=environment)\})",
    re.VERBOSE | re.DOTALL,
)
_TEX = re.compile(r"\\[a-zA-Z%$,{]|\^|(?<!\\)_(?:\{|\w(?![a-z]{2}))")
_PROSE = re.compile(r"(?<![{a-zA-Z])(?!sin|cos|tan|log|exp|max|min|mod|gcd)[a-zA-Z]{3}")
_WORD = re.compile(r"\s(?:[a-z]{2}|[eoyu])\s++(?![-+*/=<>])")
_ALGEBRA = re.compile(r"[\w\s.,'|()\[\]+*/<>=!%:-]+", re.ASCII)
_OPERATION = re.compile(r"=|\d[a-z]\b.*[-+]|\d [+*] \w|^[\d.,]++(?:/\d++)?$")


def read_formula(source: str, start: int) -> tuple[str, int] | None:
    """The formula that starts here, as text, and where it ends."""
    match = _FORMULA.match(source, start)
    if not match or not match.lastgroup:
        return None
    kind, body = match.lastgroup, match[match.lastgroup]
    if kind in ("single", "padded") and _is_between_prices(body):
        return None
    if _TEX.search(body):
        from channels_core.text.latex import to_unicode

        return to_unicode(body) or match[0], match.end()
    # With no TeX in it, this may as well be two prices, or a bracket with needless escapes.
    plain = bool(_ALGEBRA.fullmatch(body) and not _PROSE.search(body) and re.search(r"\w", body))
    padded = body[0].isspace() and body[-1].isspace()
    if (kind == "round" and padded) or (kind != "single" and body[0] == body[-1] == "\n"):
        return body.strip(), match.end()
    if kind == "single" and body[0].isdigit():
        plain = plain and bool(body.isalnum() or _OPERATION.search(body))
    elif kind == "square":
        plain = plain and (padded or bool(_OPERATION.search(body) and " " in body))
    if kind in ("square", "double", "padded"):
        priced = source[match.end() : match.end() + 1].isdigit()
        plain = "=" in body or (plain and not (priced or _WORD.search(body)))
    return (body.strip(), match.end()) if plain else None


def _is_between_prices(body: str) -> bool:
    """Whether words stand here with no TeX. An escaped dollar is a price, and proves nothing."""
    words = _PROSE.search(body) or (body[0].isdigit() and _WORD.search(body))
    return bool(words) and not re.search(r"\\[a-zA-Z]", body)
