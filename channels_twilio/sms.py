"""What a text message costs, and how to write one that costs least."""

import re
import string

from wcwidth import iter_graphemes

from channels_core.channel import PlainMarkup
from channels_core.text import Document, utf16_length

STOP_WORDS = {"STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"}
"""A message that is one of these, and nothing more, has Twilio block all of ours."""
START_WORDS = {"START", "UNSTOP", "YES"}

_EVERYDAY = "(?:CANCEL|END|QUIT|REVOKE)"
"""The STOP words that a business may well ask for, meaning something else."""
_VERB = r"\b(?i:(?:reply|respond|answer|text|send|type|write|say)(?:ing)?)\b"
_REQUEST = re.compile(rf"{_VERB}[^.!?\n]*")
_KEYWORD = re.compile(
    rf"""(?:
        (?<=["“'‘]) (?i:{_EVERYDAY}) (?=,?["”'’]|$)                       # in quotes,
      | \b{_EVERYDAY}\b (?![-'’]|\ (?!(?:TO|OR|IF)\b)[A-Z]{{2}})          # alone in capitals,
      | ^{_VERB} (?:\ with)? \ (?i:{_EVERYDAY}) (?=\ (?:to|or|if)\b|,|$)  # or after the verb;
    ) (?i:(?!(?:(?!\ to\ ).)*\ to\ (?:opt|unsubscribe)))                  # but not to opt out
    """,
    re.VERBOSE,
)
_OPTION = re.compile(rf"^(?:\d+|[A-Z]+)\. (?i:{_EVERYDAY})$", re.MULTILINE)
_ADDRESS = re.compile(r"(https?://\S*[\w/])")

_ESCAPED = frozenset("^{}[]~|€\\\f")
_GSM = _ESCAPED | {
    *string.ascii_letters,
    *string.digits,
    *" \n\r!\"#$%&'()*+,-./:;<=>?@_¡£¤¥§¿ÄÅÆÇÉÑÖØÜßàäåæèéìñòöøùüΓΔΘΛΞΠΣΦΨΩ",
}
# Typography only: without its accent or its emoji, a message would say something else.
_PLAINER = str.maketrans(
    {
        **dict.fromkeys("‘’‚", "'"),
        **dict.fromkeys("“”„«»", '"'),
        **dict.fromkeys("‐‑‒–—−─•◦", "-"),
        **dict.fromkeys("\t\xa0\u2002\u2003\u2007\u2009\u200a\u202f", " "),
        **dict.fromkeys("\xad\u200b\u2060\ufeff", ""),
        "…": "...",
        "→": "->",
        "☑": "(x)",
        "☐": "( )",
    }
)


def segments(text: str) -> int:
    """How many segments an SMS is billed as. One character outside GSM-7 makes them all smaller."""
    if _GSM.issuperset(text):
        sizes, alone, joined = [1 + (each in _ESCAPED) for each in text], 160, 153
    else:
        sizes, alone, joined = [*map(utf16_length, iter_graphemes(text))], 70, 67
    if sum(sizes) <= alone:
        return 1
    count, used = 1, 0
    for size in sizes:  # A character is never split between two.
        if used + size > joined:
            count, used = count + 1, 0
        used += size
    return count


class SmsMarkup(PlainMarkup):
    """Plain text that asks for no STOP word by mistake, and is plainer if that saves a segment."""

    billed = True

    def write(self, document: Document) -> str:
        """The document as the body of an SMS."""
        text = _REQUEST.sub(_harmless, super().write(document))
        text = _OPTION.sub(_with_please, text)
        return min(text, _plainer(text), key=segments)

    def cost(self, part: str) -> int:
        """In segments."""
        return segments(part)


def _harmless(request: re.Match[str]) -> str:
    return _KEYWORD.sub(_with_please, request[0])


def _with_please(word: re.Match[str]) -> str:
    """Twilio passes "CANCEL PLEASE" on, and core reads it as it would the word alone."""
    return word[0] + (" PLEASE" if word[0][-1].isupper() else " please")


def _plainer(text: str) -> str:
    pieces = _ADDRESS.split(text.replace(" · ", " - "))
    return "".join(each if n % 2 else each.translate(_PLAINER) for n, each in enumerate(pieces))
