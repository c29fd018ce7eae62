"""Phone numbers: one person's two forms of theirs, and its country."""

import re

# WhatsApp knows many people by the first form, and they dial the second.
_FORMS = [
    # Brazil put a 9 before its mobiles, which began with 6 to 9. Landlines begin with 2 to 5.
    (re.compile(r"(55[1-9]{2})9?([6-9]\d{7})"), "9"),
    # In Mexico and Argentina ten digits name one line, with or without the mobile prefix.
    (re.compile(r"(52)1?([2-9]\d{9})"), "1"),
    (re.compile(r"(54)9?([1-8]\d{9})"), "9"),
]
_DECIMAL = re.compile(r"(\.\d|\d{7}\.\d+)\W*$")


def refuse_decimal(typed: str) -> None:
    """Raises ValueError for 5531987654321.0, whose digits are somebody else's number."""
    if _DECIMAL.search(typed):
        raise ValueError("The phone number was saved as a decimal. Keep it as text.")


def digits_in(typed: str) -> str:
    """A number such as +55 (11) 98765-4321, in digits alone. Raises ValueError."""
    refuse_decimal(typed)
    digits = re.sub(r"\(0\)|[\s().+\-\u2010-\u2015\u200e\u200f\u202a-\u202e]", "", typed)
    digits = digits.removeprefix("00")
    if not re.fullmatch(r"[1-9][0-9]{5,14}", digits):
        raise ValueError("A phone number needs its country code, as in +1 555 010 0001.")
    return digits


def forms(digits: str) -> tuple[str, ...]:
    """The number as it was given, then its other form if it has one."""
    for pattern, prefix in _FORMS:
        if found := pattern.fullmatch(digits):
            short, long = found[1] + found[2], found[1] + prefix + found[2]
            return digits, long if digits == short else short
    return (digits,)


def country(digits: str | None) -> str | None:
    """Its two-letter code, where the number shows it."""
    if not digits:
        return None
    import phonenumbers

    try:
        region = phonenumbers.region_code_for_number(phonenumbers.parse(f"+{digits.lstrip('+')}"))
    except phonenumbers.NumberParseException:
        return None
    return region if region and region.isalpha() else None
