"""LaTeX as readable Unicode. Imported on first use, since most replies hold none."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from pylatexenc import latex2text, latexwalker, macrospec  # type: ignore[import-untyped]

from channels_core.text.characters import script

_TERM = re.compile(r"[$€£]?[\d.,]+%?|[^\W\d]+[²³]?|[∂Δ]?\w[₀-₉⁰-⁹²³]*|√?\([^()]*\)|√\w+")
_SCRIPT = re.compile(r"(\\(?:text|mathrm|operatorname)\{[^{}]*\}|\\.)|([\^_])\s*(\d+|\\[a-zA-Z]+)?")
_MACRO = re.compile(r"\\([a-zA-Z]+|.)")
_PRODUCT = re.compile(r"(?!d)[^\W\d]{2}[²³]?")
_ROOT_END = "\x04"


def _grouped(text: str) -> str:
    return text if _TERM.fullmatch(text.removesuffix(_ROOT_END)) else f"({text})"


def _fraction(top: str, bottom: str) -> str:
    # The marks let `_bracket_fractions` see what the fraction stands next to.
    below = f"({bottom})" if _PRODUCT.fullmatch(bottom) else _grouped(bottom)
    return f"\x02{_grouped(top)}/{below}\x03"


def _bracket_fractions(text: str) -> str:
    """Keep two and a half from reading as 21/2, half of x as 1/2x, and x times √2 as √2x."""
    text = re.sub(rf"{_ROOT_END}(?=\w)", "·", text).replace(_ROOT_END, "")
    text = re.sub(r"(?<=\d) ?\x02(\d+/\d+)\x03", r" \1", text)
    text = re.sub(r"\x02([^\x02\x03]*)\x03(?=[\w(\x02√^])", r"(\1)", text)
    text = re.sub(r"(?<=[/÷])( ?)\x02([^\x02\x03]*)\x03", r"\1(\2)", text)
    return text.replace("\x02", "").replace("\x03", "")


def _root(degree: str, text: str) -> str:
    return script(degree, raised=True).removeprefix("^") + "√" + _grouped(text) + _ROOT_END


# What the library drops, or writes in a way that changes the meaning: it has a+b/c for (a+b)/c.
_MACROS: dict[str, tuple[str, Callable[..., str]]] = {
    **dict.fromkeys(("frac", "dfrac", "tfrac", "cfrac"), ("{{", _fraction)),
    **dict.fromkeys(("boxed", "mathrm", "mathbf", "operatorname", "texttt"), ("{", str)),
    "sqrt": ("[{", _root),
    **dict.fromkeys(("binom", "dbinom", "tbinom"), ("{{", "C({}, {})".format)),
    **dict.fromkeys(
        ("boldsymbol", "bm", "mbox", "underbrace", "overbrace", "underline"), ("{", str)
    ),
    **dict.fromkeys(("overset", "stackrel"), ("{{", "{1}^({0})".format)),
    "underset": ("{{", "{1}_({0})".format),
    "xrightarrow": ("{", "→({})".format),
    "textcolor": ("{{", "{1}".format),
    "color": ("{", "".format),
    "tag": ("{", " ({})".format),
    "pmod": ("{", "(mod {})".format),
    "overline": ("{", lambda text: "".join(f"{character}\u0305" for character in text)),
    "superscript": ("{", partial(script, raised=True)),
    "subscript": ("{", partial(script, raised=False)),
}
_FUNCTIONS = ("gcd", "lcm", "det", "dim", "deg", "arg", "ker", "Pr", "lg", "sec", "csc", "cot")
_SYMBOLS = {
    **{"implies": "⇒", "impliedby": "⇐", "iff": "⇔", "ne": "≠", "neq": "≠", "|": "‖"},
    **{"land": "∧", "lor": "∨", "neg": "¬", "lt": "<", "gt": ">", "degree": "°", "bot": "⊥"},
    **{"lvert": "|", "rvert": "|", "lVert": "‖", "rVert": "‖", "checkmark": "✓", "colon": ":"},
    **dict.fromkeys(("mod", "bmod"), " mod "),
    **{name: f" {name} " for name in _FUNCTIONS},
}
_CHOOSE = re.compile(r"\{([^{}]*?)\\(choose|over)\b([^{}]*)\}")
_LAYOUT = re.compile(
    r"left|right|[bB]igg?[lr]?|displaystyle|limits|begin|end|text\w*|hline|nonumber|notag|choose|over"
)


def _spec(name: str, write: Callable[..., str]) -> Any:
    def replace(node: Any, l2tobj: Any) -> str:
        arguments = node.nodeargd.argnlist
        return write(*(l2tobj.nodelist_to_text(_inside(each)).strip() for each in arguments))

    return latex2text.MacroTextSpec(name, replace)


def _inside(argument: Any) -> list[Any]:
    return getattr(argument, "nodelist", [argument]) if argument else []


_SYNTAX = latexwalker.get_default_latex_context_db()
_SYNTAX.add_context_category(
    "chat",
    macros=[macrospec.MacroSpec(name, arguments) for name, (arguments, _) in _MACROS.items()],
    prepend=True,
)
_MEANINGS = latex2text.get_default_latex_context_db().filter_context(
    exclude_categories=["nonascii-specials"]
)
_MEANINGS.add_context_category(
    "chat",
    macros=[
        *(_spec(name, write) for name, (_, write) in _MACROS.items()),
        *(latex2text.MacroTextSpec(name, symbol) for name, symbol in _SYMBOLS.items()),
    ],
    specials=[latex2text.SpecialsTextSpec("~", " ")],
    prepend=True,
)
_WRITER = latex2text.LatexNodes2Text(
    _MEANINGS, strict_latex_spaces={"between-latex-constructs": True}
)


def to_unicode(formula: str) -> str | None:
    """The formula as text, or None if part of it would be lost."""
    for name in _MACRO.findall(formula):
        # One letter, as in \d+, is a regular expression far more often than an accent.
        one_letter = len(name) == 1 and name.isalpha()
        if one_letter or not (_MEANINGS.get_macro_spec(name) or _LAYOUT.fullmatch(name)):
            return None
    # Models write % and $ for themselves, not as a comment and the end of the formula.
    source = re.sub(r"(?<!\\)([%$#])", r"\\\1", " ".join(formula.split()))
    source = _CHOOSE.sub(_prefixed, source)
    if re.search(r"\\(?:choose|over)\b", source):
        return None
    source = re.sub(r"\\(?:left|right)\.", "", _SCRIPT.sub(_script_macro, source))
    if r"\begin{cases}" in source:
        source = re.sub(r",? ?(?<!\\)&(?! ?=)", ", ", source)
    try:
        text = _WRITER.latex_to_text(source, latex_context=_SYNTAX, tolerant_parsing=False)
    except Exception:  # the library fails on broken input in many ways
        return None
    # In TeX the space after a macro means nothing, so the source is no guide to it.
    text = re.sub(r"(?<= [±×÷·→←⇒⇔≤≥≈≠∈∉])(?=\S)", " ", _bracket_fractions(text))
    text = re.sub(r"(?<=[α-ωΔ]) (?=[a-zA-Z](?![a-zA-Z]))", "", text)
    text = re.sub(rf"\b({'|'.join(_FUNCTIONS)}) +\(", r"\1(", text)
    lines = (" ".join(line.split()) for line in text.splitlines())
    # With its space, a minus at the start of a line would be a bullet.
    return "\n".join(filter(None, lines)).replace("\n- ", "\n-") or None


def _prefixed(match: re.Match[str]) -> str:
    name = "binom" if match[2] == "choose" else "frac"
    return f"{{\\{name}{{{match[1]}}}{{{match[3]}}}}}"


def _script_macro(match: re.Match[str]) -> str:
    if match[1]:
        return match[1]
    name = r"\superscript" if match[2] == "^" else r"\subscript"
    return f"{name}{{{match[3]}}}" if match[3] else f"{name} "
