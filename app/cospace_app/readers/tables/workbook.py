"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import IO, Any

import orjson
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from cospace_app.readers.columns import NUMERIC, kind_of
from cospace_app.readers.source import Reading, Source, listing, quoted
from cospace_app.readers.tables.grid import read_grid
from cospace_app.readers.tables.layout import find_layout
from cospace_app.readers.tables.lines import Dialect, Record
from cospace_app.readers.tables.numerals import decimal_mark

_HEAD_ROWS = 100
_SPARE_CELLS = 1 << 22
_STATED_CORNER = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,9})"[^<>/]*>')


def read_workbook(source: Source) -> Reading:
    _check_size(source)
    with source.open() as stream, CalamineWorkbook.from_filelike(stream) as workbook:
        sheet = _choose_sheet(source, workbook)
    source.check_shape(source.rows_wanted(sheet.height), sheet.width, 8)
    texts = [cell for cell in _head(sheet) if isinstance(cell, str)]
    mark = source.options.decimal or decimal_mark(source, texts)
    records = _records(sheet, source.options.skip_rows or 0, mark)
    layout = find_layout(source, Dialect(decimal=mark), records)
    body = list(_records(sheet, layout.line - 1, mark))
    return read_grid(source, layout, [(body, True)]).adding(sheet=sheet.name)


def _check_size(source: Source) -> None:
    if not zipfile.is_zipfile(source.path):
        return
    with zipfile.ZipFile(source.path) as archive:
        source.check_bytes(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            if member.filename.startswith("xl/worksheets/"):
                with archive.open(member) as sheet:
                    _check_extent(source, sheet, _SPARE_CELLS + member.file_size)


def _check_extent(source: Source, sheet: IO[bytes], most: int) -> None:
    """calamine lays out the whole rectangle, so two far-apart cells could take gigabytes."""
    start = sheet.read(1 << 12)
    stated = _STATED_CORNER.search(start)
    if stated and _area(*stated.groups()) <= most:
        return
    # The stated corner also counts cells that are merely formatted.
    letters, row = b"A", 0
    for piece in chain([start], iter(lambda: sheet.read(1 << 20), b"")):
        cells = _FILLED_CELL.findall(piece)
        letters = max([letters, *(cell[0] for cell in cells)], key=lambda name: (len(name), name))
        row = max([row, *(int(cell[1]) for cell in cells)])
    if _area(letters, row) > most:
        raise source.error(
            "too_large",
            f"has a sheet that is nearly empty, yet reaches column {letters.decode()} and row "
            f"{row:,}. Delete the stray cells.",
        )


def _area(letters: bytes, row: bytes | int) -> int:
    return reduce(lambda column, letter: 26 * column + letter - 64, letters, 0) * int(row)


def _choose_sheet(source: Source, workbook: CalamineWorkbook) -> CalamineSheet:
    def load(name: str) -> CalamineSheet:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)

    names = workbook.sheet_names
    if wanted := source.options.sheet:
        by_position = {str(position): name for position, name in enumerate(names)}
        by_name = {name.casefold(): name for name in names}
        if name := by_name.get(wanted.casefold()) or by_position.get(wanted):
            return load(name)
        complaint = f"has no sheet {quoted(wanted)}. Set `sheet` from {listing(names)}."
        raise source.error("bad_read_option", complaint)
    shown = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    filled = [sheet for sheet in map(load, shown) if sheet.height]
    tables = filled if len(filled) == 1 else [s for s in filled if _has_numbers(s)] or filled
    if not tables:
        raise source.error("empty_file", "is empty.")
    if len(tables) > 1:
        choices = listing(sheet.name for sheet in tables)
        raise source.error("ambiguous_file", f"has the sheets {choices}. Choose one with `sheet`.")
    return tables[0]


def _head(sheet: CalamineSheet) -> list[Any]:
    rows = sheet.to_python(nrows=_HEAD_ROWS)
    return [cell for row in rows for cell in row[:_HEAD_ROWS] if cell != ""]


def _has_numbers(sheet: CalamineSheet) -> bool:
    """Tells a table from a cover sheet, which may hold a number or two."""
    cells = _head(sheet)
    numbers = sum(kind_of(str(cell)) in NUMERIC for cell in cells)
    return numbers > 3 and 4 * numbers >= len(cells)


def _records(sheet: CalamineSheet, skip: int, mark: str) -> Iterator[Record]:
    """Numbers become the shortest text that reads back exactly, so that one reader serves all."""

    def text(cell: Any) -> str:
        if type(cell) is float:
            # A long id would get an exponent.
            whole = cell.is_integer() and abs(cell) < 1e18
            return str(int(cell)) if whole else orjson.dumps(cell).decode().replace(".", mark)
        return str(cell.value if isinstance(cell, CellError) else cell)

    # The rows come from the top of the sheet, but from its first filled column.
    rows: Iterable[list[Any]] = sheet.iter_rows(preserve_errors=True) if sheet.height else []
    for line, row in enumerate(rows, 1):
        if line > skip and row.count("") < len(row):
            yield line, list(map(text, row))
