"""What a text message costs, and how to write one that costs least."""

import string

from wcwidth import iter_graphemes

from channels_core.channel import Limits, PlainMarkup
from channels_core.text import Document, utf16_length
from channels_core.texts import Texts

STOP_WORDS = {"STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"}
"""A message that is one of these, and nothing more, has Twilio block all of ours."""
START_WORDS = {"START", "UNSTOP", "YES"}

_ESCAPED = frozenset("^{}[]~|€\\\f")
_GSM = _ESCAPED | {
    *string.ascii_letters,
    *string.digits,
    *" \n\r!\"#$%&'()*+,-./:;<=>?@_¡£¤¥§¿ÄÅÆÇÉÑÖØÜßàäåæèéìñòöøùüΓΔΘΛΞΠΣΦΨΩ",
}
# Typography only: without its accent or its emoji, a message would say something else.
_PLAINER = str.maketrans(
    {
        **dict.fromkeys("‘’‚`", "'"),
        **dict.fromkeys("“”„«»", '"'),
        **dict.fromkeys("‐‑‒–—−─•◦·", "-"),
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
    """Plain text, with plainer punctuation where that saves a segment."""

    billed = True

    def __init__(self, limits: Limits, texts: Texts) -> None:
        super().__init__(limits)
        self._way_out = texts("form_stop")

    def write(self, document: Document) -> str:
        """The document as the body of an SMS."""
        # "cancel" by itself would unsubscribe them.
        safe = self._way_out.replace('"cancel"', '"cancel it"')
        text = super().write(document).replace(self._way_out, safe)
        return min(text, text.translate(_PLAINER), key=segments)

    def cost(self, part: str) -> int:
        """In segments."""
        return segments(part)
