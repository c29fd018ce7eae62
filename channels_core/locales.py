"""Numbers and dates as a person writes them where they live. Babel is loaded on first use."""

import datetime
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from channels_core import phones
from channels_core.words import fold

if TYPE_CHECKING:
    from babel import Locale

_DIVIDED = {"en": ("US", "GB"), "es": ("ES", "MX")}
"""Languages whose speakers write figures in different ways, with a country for each."""
_NUMBER_STYLES = ("en_US", "en_IN", "de_DE", "de_CH")
_MONTH_LANGUAGES = ("en", "pt", "es", "es_UY")  # The last has "setiembre".
_CURRENCY_WORD = re.compile(r"dollars?|bucks|euros?|pounds?|reais|real|pesos?|dolar(es)?")
_AMOUNT = re.compile(r"([-+]?)([^\d.,+-]{0,5}?) ?([-+]?[\d.,'’ ]{0,40}\d) ?([^\d]{0,9})")
_FIGURES = re.compile(r"(\d{1,4}) ?([/.-]| ) ?(\d{1,2}) ?\2 ?(\d{1,4})")
_DATE_FILLER = {"de", "del", "of", "the", "st", "nd", "rd", "th", "o"}
_LEAD_IN = re.compile(r"(?:(?:on|the|em|na|no dia|dia|el) ){0,3}")
_WEEKDAY = re.compile(r"([^\W\d]+)(?:[- ]feira)?[., ]+(.*)")
_NAMED_FIELDS = {"%A": "EEEE", "%a": "EEE", "%B": "MMMM", "%b": "MMM"}
_YEARS_AHEAD = 15
"""A year of two figures that would be further ahead than this is of the century before."""


class Ambiguous(ValueError):
    """The text has two readings. `readings` writes each in a way that has only one."""

    def __init__(self, *readings: str) -> None:
        super().__init__(" or ".join(readings))
        self.readings = readings


@dataclass(frozen=True, slots=True)
class Habits:
    """What is known of how one person writes: a language tag such as "pt-BR", and a number."""

    language: str | None = None
    phone: str | None = None

    def number(self, text: str) -> int | float:
        """Read "1.234,56" or "R$ 50". Raises ValueError, or Ambiguous."""
        if re.fullmatch(r"[-+]?\d{1,30}", text):
            return int(text)
        from babel.numbers import get_decimal_symbol

        readings = _amounts(text)
        if len(readings) > 1:
            points = {get_decimal_symbol(each) for each in self._locales()}
            local = {point: readings[point] for point in points & readings.keys()}
            # Few prices have three decimals, so "$1,200" may well be written the foreign way.
            odd_price = re.search(r"[^\d.,+− -]", text) and min(readings.values(), key=abs)
            readings = local if local and odd_price not in local.values() else readings
        if not readings:
            raise ValueError("Not a number.")
        if len(readings) > 1:
            # With a fourth decimal, the point can't be taken for a mark of thousands again.
            small, large = sorted(readings.values(), key=abs)
            decimals = str(small).rstrip("0").rstrip(".")
            raise Ambiguous(str(large), decimals + "0" * (decimals == str(small)))
        (value,) = readings.values()
        return int(value) if value.as_tuple().exponent == 0 else float(value)

    def date(self, text: str, language: str) -> datetime.date:
        """Read "31/03/2027" or "31 March 2027". Ambiguous names its readings in `language`."""
        languages = (*_MONTH_LANGUAGES, self.language or language)
        text, weekdays = _LEAD_IN.sub("", fold(text), count=1), set()
        # "Mar" is a Tuesday only if a whole date follows it.
        if (led := _WEEKDAY.fullmatch(text)) and re.findall(r"\d+|[^\W\d]{3,}", led[2])[2:]:
            weekdays = {number for name, number in _names(languages, "days") if name == led[1]}
            text = _LEAD_IN.sub("", led[2], count=1) if weekdays else text
        found = _FIGURES.fullmatch(text)
        read = self._in_figures(found, language) if found else _spelt_date(text, languages)
        if weekdays and read.weekday() not in weekdays:
            raise ValueError("That date is on another day of the week.")
        return read

    def _in_figures(self, found: re.Match[str], language: str) -> datetime.date:
        from babel.dates import format_date, get_date_format

        first, _, second, last = found.groups()
        if len(first) == 4:
            return datetime.date(int(first), int(second), int(last))
        if len(last) not in (2, 4):
            raise ValueError("Not a year.")
        year, readings = _year(last), {}
        for day_first, day, month in ((True, first, second), (False, second, first)):
            with suppress(ValueError):
                readings[day_first] = datetime.date(year, int(month), int(day))
        if len(set(readings.values())) > 1:
            patterns = [get_date_format("short", each).pattern for each in self._locales()]
            # Where the year usually comes first, this isn't the local way, and says nothing.
            orders = {p.index("d") < p.index("M") for p in patterns if not p.startswith("y")}
            readings = {order: readings[order] for order in orders} or readings
        if not (dates := set(readings.values())):
            raise ValueError("Not a date.")
        if len(dates) > 1:
            spoken = _locale(language) or "en"
            raise Ambiguous(*(format_date(each, "long", spoken) for each in sorted(dates)))
        return dates.pop()

    def _locales(self) -> list["Locale"]:
        """Those that the person may follow. None at all if nothing is known."""
        tagged = _locale(self.language or "")
        if tagged and tagged.territory and re.search("[-_]", self.language or ""):
            return [tagged]
        if country := phones.country(self.phone):
            tags = [f"und_{country}"]
        elif tagged:
            countries = _DIVIDED.get(tagged.language, ())
            tags = [f"{tagged.language}_{each}" for each in countries] or [tagged.language]
        else:
            return []
        return [*filter(None, map(_locale, tags))]


def language_of(phone: str | None) -> str | None:
    """The main language of a number's country."""
    locale = _locale(f"und_{country}") if (country := phones.country(phone)) else None
    return locale.language if locale else None


def with_names(pattern: str, day: datetime.date, language: str) -> str:
    """A strftime pattern with the weekday and the month named: strftime follows the host."""
    from babel.dates import format_date

    def spelt(code: re.Match[str]) -> str:
        field = _NAMED_FIELDS.get(code[0])
        return (
            format_date(day, field, locale) if field and (locale := _locale(language)) else code[0]
        )

    return re.sub("%.", spelt, pattern)


@lru_cache(maxsize=512)
def _locale(tag: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(tag.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return None


def _amounts(text: str) -> dict[str, Decimal]:
    """Each different value that `text` may have, by the decimal sign that gives it."""
    from babel.numbers import (
        NumberFormatError,
        get_decimal_symbol,
        get_group_symbol,
        is_currency,
        parse_decimal,
    )

    def currency(unit: str) -> bool:
        signs = {each for each in unit if unicodedata.category(each) == "Sc"} - {"¢", "￠"}
        signed = len(unit) <= 4 and bool(signs)
        return signed or bool(_CURRENCY_WORD.fullmatch(fold(unit))) or is_currency(unit.upper())

    found = _AMOUNT.fullmatch(" ".join(text.replace("−", "-").split()))
    if not found or not all(currency(unit.strip()) for unit in (found[2], found[4]) if unit):
        return {}
    figures, values = found[1] + found[3].strip(), dict[Decimal, str]()
    for style in _NUMBER_STYLES:
        point, group = get_decimal_symbol(style), get_group_symbol(style)
        with suppress(NumberFormatError, ArithmeticError):
            values[parse_decimal(re.sub("['’ ]", group, figures), style, strict=True)] = point
    return {point: value for value, point in values.items()}


def _spelt_date(text: str, languages: tuple[str, ...]) -> datetime.date:
    words = [each for each in re.findall(r"\d+|[^\W\d]+", fold(text)) if each not in _DATE_FILLER]
    figures = sorted((each for each in words if each.isdecimal()), key=len)
    names = [each for each in words if not each.isdecimal()]
    months = {number for name, number in _names(languages, "months") if [name] == names}
    # In "31-Mar-27" the last figures are a year, but in "31 March 10" they may be an hour.
    short = re.fullmatch(r"\d\d?([/.-])[^\W\d]+\1\d\d", text)
    if len(months) != 1 or not (short or [len(each) for each in figures] in ([1, 4], [2, 4])):
        raise ValueError("Not a date.")
    return datetime.date(_year(figures[1]), months.pop(), int(figures[0]))


def _year(figures: str) -> int:
    latest = datetime.date.today().year + _YEARS_AHEAD
    return latest - (latest - int(figures)) % 100 if len(figures) == 2 else int(figures)


def _names(
    languages: tuple[str, ...], unit: Literal["days", "months"]
) -> Iterator[tuple[str, int]]:
    for locale in filter(None, map(_locale, languages)):
        for width in ("wide", "abbreviated"):
            for number, name in getattr(locale, unit)["format"][width].items():
                yield fold(name).removesuffix("-feira"), number
