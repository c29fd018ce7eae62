"""A table as an Excel workbook, the one kind of data file that every platform delivers."""

import io
import re
from html import escape
from zipfile import ZIP_DEFLATED, ZipFile

from channels_core.text import Spans, Table, utf16_length

_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
XLSX = f"{_TYPE}.sheet"

_LONGEST_CELL = 32_767
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
"""What XML can't hold is written as `_x001B_`, so text that looks like that is escaped too."""

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_ALIGNMENTS = ("left", "center", "right")


def spreadsheet(table: Table) -> bytes:
    """Every cell is text, so none is a formula. Raises ValueError for one that Excel would cut."""
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, xml in {**_frame(), "xl/sheet.xml": _sheet(table)}.items():
            archive.writestr(name, f'<?xml version="1.0" encoding="UTF-8"?>{xml}')
    return file.getvalue()


def _sheet(table: Table) -> str:
    texts = [[_text(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = (min(max(map(len, column)) + 4, 60) for column in zip(*texts, strict=True))
    columns = "".join(
        f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>'
        for number, width in enumerate(widths, 1)
    )
    plain = [1 + _ALIGNMENTS.index(each) for each in table.align]
    bold = [each + len(_ALIGNMENTS) for each in plain]
    letters = [_letters(index) for index in range(len(plain))]
    rows: list[str] = []
    for number, row in enumerate(texts, 1):
        cells = "".join(
            f'<c r="{letter}{number}" s="{style}" t="inlineStr">'
            f'<is><t xml:space="preserve">{_xml(text)}</t></is></c>'
            for letter, style, text in zip(letters, plain if rows else bold, row, strict=True)
        )
        rows.append(f'<row r="{number}">{cells}</row>')
    everything = f"A1:{letters[-1]}{len(rows)}"
    return f"""<worksheet {_MAIN}><dimension ref="{everything}"/>
        <sheetViews><sheetView workbookViewId="0">
            <pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>
        </sheetView></sheetViews>
        <cols>{columns}</cols><sheetData>{"".join(rows)}</sheetData>
        <ignoredErrors><ignoredError sqref="{everything}" numberStoredAsText="1"/></ignoredErrors>
    </worksheet>"""


def _text(cell: Spans) -> str:
    return "".join(
        f"{span.text} ({span.url})" if span.url and span.url != span.text else span.text
        for span in cell
    )


def _xml(text: str) -> str:
    if utf16_length(text) > _LONGEST_CELL:
        raise ValueError(f"A spreadsheet's cell holds at most {_LONGEST_CELL:,} characters.")
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(text, quote=False))


def _letters(index: int) -> str:
    """A, B, …, Z, AA, AB, …"""
    return "" if index < 0 else _letters(index // 26 - 1) + chr(ord("A") + index % 26)


def _frame() -> dict[str, str]:
    """The files around the sheet."""
    styles = "".join(
        f'<xf fontId="{font}" applyFont="1" applyAlignment="1">'
        f'<alignment horizontal="{alignment}" vertical="top" wrapText="1"/></xf>'
        for font in (0, 1)
        for alignment in _ALIGNMENTS
    )
    font = '<sz val="11"/><name val="Calibri"/>'
    return {
        "[Content_Types].xml": f"""<Types xmlns="{_SCHEMAS}/package/2006/content-types">
            <Default Extension="rels"
                ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
            <Override PartName="/xl/workbook.xml" ContentType="{XLSX}.main+xml"/>
            <Override PartName="/xl/sheet.xml" ContentType="{_TYPE}.worksheet+xml"/>
            <Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/>
        </Types>""",
        "_rels/.rels": _relations(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _relations(worksheet="sheet.xml", styles="styles.xml"),
        "xl/workbook.xml": f"""<workbook {_MAIN} xmlns:r="{_RELATIONS}">
            <bookViews><workbookView/></bookViews>
            <sheets><sheet name="1" sheetId="1" r:id="worksheet"/></sheets>
        </workbook>""",
        "xl/styles.xml": f"""<styleSheet {_MAIN}>
            <fonts><font>{font}</font><font><b/>{font}</font></fonts>
            <fills><fill><patternFill patternType="none"/></fill></fills>
            <borders><border/></borders>
            <cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/>{styles}</cellXfs>
        </styleSheet>""",
    }


def _relations(**targets: str) -> str:
    listed = "".join(
        f'<Relationship Id="{kind}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
