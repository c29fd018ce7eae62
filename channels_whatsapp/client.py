"""How both ways to WhatsApp write a phone number."""

import re

from channels_core import phones


def phone_digits(typed: str) -> str:
    """A number such as +55 (11) 98765-4321, as WhatsApp writes it."""
    phones.refuse_decimal(typed)
    digits = re.sub(r"\(0\)|[\s().+\-\u2010-\u2015\u200e\u200f\u202a-\u202e]", "", typed)
    digits = digits.removeprefix("00")
    if not re.fullmatch(r"[1-9][0-9]{5,14}", digits):
        raise ValueError("A phone number needs its country code, as in +1 555 010 0001.")
    return digits
