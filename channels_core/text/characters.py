"""Counting characters, and keeping out those that no platform or database takes."""

import re

_UNSENDABLE = re.compile("[\0-\x08\x0b-\x1f\x7f\u2028\u2029\ud800-\udfff]")
_VISIBLE = re.compile(
    "[^\\s\0-\x1f\x7f\xad\u030a\u0333\u033f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u2800\ufe00-\ufe0f\ufeff\ufffc\U000e0000-\U000e007f]"
)
_SUPERSCRIPTS = dict(zip("0123456789+-=()nixT∘", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁿⁱˣᵀ°", strict=True))
_SUBSCRIPTS = dict(zip("0123456789+-=()aeijkmnoptx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑᵢⱼₖₘₙₒₚₜₓ", strict=True))


def utf16_length(text: str) -> int:
    """The length as Telegram's offsets and WhatsApp's limits count it: most emoji are two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def is_visible(text: str) -> bool:
    """Whether there is more than white space and zero-width characters."""
    return _VISIBLE.search(text) is not None


def sendable(text: str) -> str:
    """Replace control characters and lone surrogates one for one, so that offsets stay right."""
    return _UNSENDABLE.sub(_stand_in, text)


def _stand_in(match: re.Match[str]) -> str:
    if match[0] in "\u2028\u2029":
        return "\n"
    return "\ufffd" if match[0] >= "\ud800" else " "


def script(text: str, *, raised: bool) -> str:
    """The text raised or lowered, or after `^` or `_` where Unicode lacks a small letter."""
    sign, small = ("^", _SUPERSCRIPTS) if raised else ("_", _SUBSCRIPTS)
    if all(character in small for character in text):
        return "".join(small[character] for character in text)
    return sign + (text if len(text) == 1 or (not raised and text.isalnum()) else f"({text})")


def in_word(character: str) -> bool:
    """Whether this is a letter or digit of a script that puts spaces around its markers.

    Thai, Chinese, Japanese and Korean don't; they all come after U+0E00.
    """
    return character.isalnum() and (character < "\u0e00" or "\u1e00" <= character < "\u2e80")
