"""Numbers and dates as a person writes them where they live. Babel is loaded on first use."""

import datetime
import re
import time
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo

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
_LEAD_IN = re.compile(r"(?:(?:on|the|em|na|no dia|dia|el|for|para) ){0,3}")
_WEEKDAY = re.compile(r"([^\W\d]+)(?:[- ]feira)?[., ]+(.*)")
_NEXT, _LAST = r"next|proxim[oa]|que viene|que vem", r"last|pass?ad[oa]"
_THIS = r"this|n?es[st][ae]"
_WHICH_WEEK = re.compile(rf"\b(?:(?P<next>{_NEXT})|(?P<last>{_LAST})|(?P<this>{_THIS}))\b")
_FURTHEST_ZONES = ("Pacific/Pago_Pago", "Pacific/Tongatapu")
_NAMED_FIELDS = {"%A": "EEEE", "%a": "EEE", "%B": "MMMM", "%b": "MMM"}
_YEARS_AHEAD = 15
"""A year of two figures that would be further ahead than this is of the century before."""


class Ambiguous(ValueError):
    """The text has two readings. `readings` writes each in a way that has only one."""

    def __init__(self, *readings: str) -> None:
        super().__init__(" or ".join(readings))
        self.readings = readings


class PastOrComing(Ambiguous):
    """Two dates, of which the first has gone by. What is asked for may rule that one out."""

    def __init__(self, *readings: str, dates: list[datetime.date]) -> None:
        super().__init__(*readings)
        self.past, self.coming = dates


@dataclass(frozen=True, slots=True)
class Habits:
    """What is known of how one person writes: a language tag such as "pt-BR", and a number."""

    language: str | None = None
    phone: str | None = None
    zone: str | None = None
    at: float = field(default_factory=time.time)
    """When they wrote."""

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
        """Read "31/03/2027", "31 March" or "tomorrow". Ambiguous is worded in `language`."""
        from babel.dates import format_date

        languages = (*_MONTH_LANGUAGES, self.language or language)
        text, todays = _LEAD_IN.sub("", fold(text), count=1), self._todays()
        dates = sorted({each for today in todays for each in self._dates(text, today, languages)})
        if len(dates) == 1:
            return dates[0]
        if len(dates) != 2:
            raise ValueError("Not a date.")
        readings = [format_date(each, "long", _locale(language) or "en") for each in dates]
        if dates[0] < min(todays) <= dates[1]:
            raise PastOrComing(*readings, dates=dates)
        raise Ambiguous(*readings)

    def _todays(self) -> set[datetime.date]:
        """Without a time zone, each date that it may be where the person is."""
        from babel.core import get_global

        national = get_global("territory_zones").get(phones.country(self.phone) or "")
        zones = [self.zone] if self.zone else national or _FURTHEST_ZONES
        return {datetime.datetime.fromtimestamp(self.at, ZoneInfo(each)).date() for each in zones}

    def _dates(
        self, text: str, today: datetime.date, languages: tuple[str, ...]
    ) -> set[datetime.date]:
        if offsets := _days_from(today, text, languages):
            return {today + datetime.timedelta(each) for each in offsets}
        weekdays = set[int]()
        # "Mar" is a Tuesday only if a whole date follows it.
        if (led := _WEEKDAY.fullmatch(text)) and (
            re.findall(r"\d+|[^\W\d]{3,}", led[2])[2:] or not _named(led[1], "months", languages)
        ):
            weekdays = _named(led[1], "days", languages)
            text = _LEAD_IN.sub("", led[2], count=1) if weekdays else text
        if not (dates := self._whole(text, languages)):
            in_leap_year = text + ("/2000" if re.fullmatch(r"\d\d? ?/ ?\d\d?", text) else ", 2000")
            for day in self._whole(in_leap_year, languages):
                coming = today.year + ((day.month, day.day) < (today.month, today.day))
                dates |= {day.replace(year=coming - 1), day.replace(year=coming)}
        return {each for each in dates if not weekdays or each.weekday() in weekdays}

    def _whole(self, text: str, languages: tuple[str, ...]) -> set[datetime.date]:
        found = _FIGURES.fullmatch(text)
        try:
            return self._in_figures(found) if found else {_spelt_date(text, languages)}
        except ValueError:
            return set()

    def _in_figures(self, found: re.Match[str]) -> set[datetime.date]:
        from babel.dates import get_date_format

        first, _, second, last = found.groups()
        if len(first) == 4:
            return {datetime.date(int(first), int(second), int(last))}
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
        return set(readings.values())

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
        part = _NAMED_FIELDS.get(code[0])
        return format_date(day, part, locale) if part and (locale := _locale(language)) else code[0]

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
    months = _named(" ".join(names), "months", languages)
    # In "31-Mar-27" the last figures are a year, but in "31 March 10" they may be an hour.
    short = re.fullmatch(r"\d\d?([/.-])[^\W\d]+\1\d\d", text)
    if len(months) != 1 or not (short or [len(each) for each in figures] in ([1, 4], [2, 4])):
        raise ValueError("Not a date.")
    return datetime.date(_year(figures[1]), months.pop(), int(figures[0]))


def _days_from(today: datetime.date, text: str, languages: tuple[str, ...]) -> set[int]:
    """How far off "tomorrow" or "next Friday" may be. Empty for other words."""
    from babel.dates import get_relative_name

    for locale in filter(None, map(_locale, languages)):
        for offset in range(-2, 3):
            if (name := get_relative_name("day", offset, locale=locale)) and fold(name) == text:
                return {offset}
    name = re.sub("[- ]feira", "", _WHICH_WEEK.sub("", text, count=1)).strip()
    if len(weekdays := _named(name, "days", languages)) != 1 or _named(name, "months", languages):
        return set()
    in_week = weekdays.pop() - today.weekday()
    ahead, back = in_week % 7 or 7, -(-in_week % 7 or 7)
    # Said on a Monday, "next Friday" is this week's to some people, and next week's to others.
    match (week := _WHICH_WEEK.search(text)) and week.lastgroup:
        case "next":
            return {ahead, ahead + 7} if in_week > 0 or ahead == 1 else {ahead}
        case "last":
            return {back, back - 7} if in_week < 0 else {back}
        case "this" if in_week >= 0:
            return {in_week}
    return {back, ahead} if in_week else {0, ahead}


def _year(figures: str) -> int:
    latest = datetime.date.today().year + _YEARS_AHEAD
    return latest - (latest - int(figures)) % 100 if len(figures) == 2 else int(figures)


def _named(name: str, unit: Literal["days", "months"], languages: tuple[str, ...]) -> set[int]:
    return {
        number
        for locale in filter(None, map(_locale, languages))
        for width in ("wide", "abbreviated")
        for number, each in getattr(locale, unit)["format"][width].items()
        if fold(each).removesuffix("-feira") == name
    }
