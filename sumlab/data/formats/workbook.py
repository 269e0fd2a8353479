"""xlsx workbooks."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

lazy from openpyxl import load_workbook
lazy from openpyxl.utils.escape import unescape

from sumlab.base.errors import UserError
from sumlab.data.formats.compression import check_expanded_size, check_zip_size, get_expansion_limit
from sumlab.data.formats.tables import HEADER_ROWS, Row, build_record, find_header, select_data_rows
from sumlab.data.records import Record

_CELL_BYTES = 16  # The approximate size of an empty cell's XML.


@dataclass(frozen=True)
class _NonTextCell:
    """A cell whose stored value differs from what it displays. `Record.get_text` rejects it."""

    description: str

    def __str__(self) -> str:
        return self.description


def read_workbook(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    """The rows of the one sheet that has `columns`."""
    try:
        with ZipFile(path) as archive:
            check_zip_size(path, archive)
        # openpyxl gives either saved values or formulas, and only both together show a formula that was never computed.
        with (
            closing(load_workbook(path, read_only=True, data_only=True)) as values,
            closing(load_workbook(path, read_only=True)) as formulas,
        ):
            sheets = {sheet.title: _read_rows(path, sheet, formulas[sheet.title]) for sheet in values.worksheets}
            yield from _read_matching_sheet(path, sheets, columns)
    except (BadZipFile, KeyError, OSError, SyntaxError, zlib.error) as error:  # XML parsers raise SyntaxError.
        raise UserError(f"{path}: damaged, protected by a password, or not an xlsx workbook") from error


def _read_matching_sheet(path: Path, sheets: dict[str, Iterator[Row]], columns: Sequence[str]) -> Iterator[Record]:
    first_rows = {title: list(islice(rows, HEADER_ROWS)) for title, rows in sheets.items()}
    headers = {title: header for title, rows in first_rows.items() if (header := find_header(rows, columns))}
    if not headers:
        return
    max_match_count = max(header.match_count for header in headers.values())
    title, *other_titles = (title for title, header in headers.items() if header.match_count == max_match_count)
    if other_titles:
        raise UserError(
            f"{path}: the examples could be on sheet {title!r} or {other_titles[0]!r}; "
            f"only one sheet may have the columns {', '.join(map(repr, columns))}"
        )
    location = f"{path}, sheet {title!r}"
    for number, cells in select_data_rows(chain(first_rows[title], sheets[title]), headers[title], location):
        yield build_record(f"{location}, row {number}", headers[title], cells)


def _read_rows(path: Path, value_sheet: Any, formula_sheet: Any) -> Iterator[Row]:
    for sheet in (value_sheet, formula_sheet):
        sheet.reset_dimensions()  # Some writers store dimensions that are too small, which would drop rows.
    byte_count, limit = 0, get_expansion_limit(path)
    for number, rows in enumerate(zip(value_sheet.iter_rows(), formula_sheet.iter_rows(), strict=True), 1):
        cells = list(map(_get_cell_value, *rows, strict=True))
        # Shared strings and omitted cells expand beyond the size of the XML.
        byte_count += _CELL_BYTES * (len(cells) + 1) + sum(len(cell) for cell in cells if isinstance(cell, str))
        check_expanded_size(path, byte_count, limit)
        yield number, cells


def _get_cell_value(cell: Any, formula_cell: Any) -> Any:
    if cell.data_type == "e":
        return _NonTextCell(f"the error {cell.value} in cell {cell.coordinate}")
    # For a formula that it does not compute, openpyxl saves no value and XlsxWriter saves 0.
    if formula_cell.data_type == "f" and cell.data_type == "n" and not cell.value:
        return _NonTextCell(f"a formula with no computed value in cell {formula_cell.coordinate}")
    if type(cell.value) is int and cell.number_format not in ("General", "0", "@"):
        return _NonTextCell(f"the number {cell.value} in the format {cell.number_format!r}")
    return unescape(cell.value) if isinstance(cell.value, str) else cell.value
