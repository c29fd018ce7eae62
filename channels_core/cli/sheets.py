"""A list of recipients, from a CSV or Excel file as people save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import anydoc
import chardet
import phonenumbers
from phonenumbers import PhoneNumberType, ValidationResult

from channels_core import phones
from channels_core.errors import ConfigError
from channels_core.words import fold

LARGEST = 100 * 2**20
ADDRESSES = "phone, phone number, mobile, whatsapp, telefone, celular, telefono, movil, chat id, to"
"""The headings that are taken for the recipients' column, the likeliest first."""

_TITLE_ROWS = 20
_ROUNDED = re.compile(r"[-+]?\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_FORMULA_ERROR = re.compile(r"#(N/[AD]|[¡¿]?[A-ZÚ/0]{3,8}[!?])")
_LONGEST_NATIONAL = 11

Grid = list[list[str]]


@dataclass(frozen=True, slots=True)
class Row:
    """One line under the headings. `row[heading]` raises ValueError if it can't be trusted."""

    number: int
    headings: Sequence[str]
    cells: Sequence[str]

    def cell(self, heading: str) -> str:
        """Unchecked."""
        index = self.headings.index(fold(heading))
        return self.cells[index] if index < len(self.cells) else ""

    def __getitem__(self, heading: str) -> str:
        if any(self.cells[len(self.headings) :]):
            raise ValueError("It has more cells than there are headings.")
        if not (cell := self.cell(heading)):
            raise ValueError(f"Its {heading} is empty.")
        if _ROUNDED.fullmatch(cell):
            raise ValueError(f"Its {heading}, {cell}, was rounded. Format that column as text.")
        if _FORMULA_ERROR.fullmatch(cell):
            raise ValueError(f"Its {heading} is the error {cell}.")
        return cell


def read(path: Path, to: str | None, needed: Collection[str]) -> tuple[str, list[Row]]:
    """The recipients' heading, and the rows under the first one that has it."""
    names = [fold(to)] if to else ADDRESSES.split(", ")
    for grid in _grids(path):
        for above, cells in enumerate(grid[:_TITLE_ROWS]):
            headings = [fold(each) for each in cells]
            while headings and not headings[-1]:
                headings.pop()
            if not (found := [each for each in names if each in headings]):
                continue
            for name in (found[0], *needed):
                if (count := headings.count(fold(name))) != 1:
                    raise ConfigError(
                        f"{path} has {count or 'no'} columns named {name}. "
                        f"Its headings are: {', '.join(filter(None, cells))}."
                    )
            rows = enumerate(grid[above + 1 :], above + 2)
            return found[0], [Row(n, headings, cells) for n, cells in rows if any(cells)]
    raise ConfigError(
        f"{path} has no column named {to or 'phone'}. Name the recipients' with --to."
    )


def phone_number(cell: str, country: str | None) -> str:
    """With its country code. Raises ValueError where it might reach somebody else."""
    phones.refuse_decimal(cell)
    digits, international = re.sub(r"\D", "", cell), bool(re.match(r"\W*(\+|00)", cell))
    if re.search(r"[^\W\d]|[/;,]", cell) or digits.endswith("0" * 7):
        raise ValueError(f"{cell} is not one whole phone number.")
    if not (international or country or len(digits) > _LONGEST_NATIONAL):
        raise ValueError(f"{cell} may lack its country code. Begin it with +, or give --country.")
    try:
        text = digits if country and not international else f"+{digits.removeprefix('00')}"
        number = phonenumbers.parse(text, country)
    except phonenumbers.NumberParseException:
        raise ValueError(f"{cell} is not a phone number.") from None
    whole = f"{number.country_code}{phonenumbers.national_significant_number(number)}"
    valid = any(
        phonenumbers.is_valid_number(phonenumbers.parse(f"+{e}")) for e in phones.forms(whole)
    )
    # The library doesn't know the newest ranges, so after a + the right length is enough.
    length = phonenumbers.is_possible_number_for_type_with_reason(number, PhoneNumberType.MOBILE)
    if not (valid or (international and length == ValidationResult.IS_POSSIBLE)):
        raise ValueError(f"{cell} is not a phone number{f' in {country}' if country else ''}.")
    return f"+{whole}"


def _grids(path: Path) -> Iterator[Grid]:
    """Each sheet of a workbook, or a text with each separator that it may have."""
    try:
        if path.stat().st_size > LARGEST:
            raise ConfigError(f"{path} is over {LARGEST // 2**20} MB.")
        data = path.read_bytes()
        if anydoc.format_from_bytes(data):
            for table in filter(None, (each.table for each in anydoc.to_document(data).blocks)):
                yield [[_shown(slot.cell) for slot in row] for row in table.grid]
            return
        found = chardet.detect(
            data,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            prefer_superset=True,
            max_bytes=LARGEST,
        )
        text = data.decode(found["encoding"] or "utf-8")
        for separator in sorted(",;\t", key=text[:10_000].count, reverse=True):
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
            yield [[cell.strip() for cell in row] for row in rows]
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except (anydoc.ConvertError, csv.Error, UnicodeError) as error:
        raise ConfigError(f"{path} can't be read as a CSV or Excel file: {error}") from None


def _shown(cell: anydoc.Cell | None) -> str:
    lines = (_text(block.content or ()) for block in (cell.blocks if cell else ()))
    return "\n".join(lines).strip()


def _text(inlines: Sequence[anydoc.Inline]) -> str:
    return "".join(
        "\n" if each.kind == "line_break" else each.text or _text(each.content or ())
        for each in inlines
    )
