"""CSV and TSV."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final

from sumlab.base.errors import UserError
from sumlab.data.formats.compression import get_format_suffix
from sumlab.data.formats.tables import HEADER_ROWS, Header, Row, build_record, find_header, is_blank, select_data_rows
from sumlab.data.formats.text import stream_lines
from sumlab.data.records import MAX_CHARACTERS, MAX_RECORD_CHARACTERS, Record

_QUOTING_HINT = 'put "quotes" around a cell with a delimiter, a line break or a quote, and double the quotes in it'


def read_delimited(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    """Cells separated by whichever of comma, semicolon, tab and bar gives the best header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    headers = {
        delimiter: header
        for delimiter in ("\t,;|" if get_format_suffix(path) == ".tsv" else ",;\t|")
        if (header := find_header(_read_first_rows(path, delimiter), columns))
    }
    if not headers:
        return
    delimiter = max(headers, key=lambda delimiter: headers[delimiter].sort_key)
    header = headers[delimiter]
    quoted = delimiter != "\t" or _is_quoted_tsv(path, header)
    for number, cells in select_data_rows(_read_rows(path, delimiter, quoted=quoted), header, str(path)):
        if not _fits_header(cells, header):
            raise UserError(
                f"{path}, row {number}: {len(cells)} cells, "
                f"but the header in row {header.row_number} has {len(header.names)}; {_QUOTING_HINT}"
            )
        yield build_record(f"{path}, row {number}", header, cells)


def _is_quoted_tsv(path: Path, header: Header) -> bool:
    """Whether quotes delimit cells, as spreadsheets and pandas write TSV, or are text, as the IANA format has it."""
    if not _is_well_formed(path, header, quoted=False):
        return True
    if not _is_well_formed(path, header, quoted=True):
        return False
    if len(header.names) > 1:
        for number, cells in _read_rows(path, "\t"):
            if any("\n" in cell and "\t" in cell for cell in cells):
                raise UserError(
                    f"{path}, row {number}: ambiguous quote, which either is text or opens a cell that includes "
                    f"the next lines; {_QUOTING_HINT}, or save the file as JSON Lines"
                )
    return True


def _is_well_formed(path: Path, header: Header, *, quoted: bool) -> bool:
    rows = islice(_read_rows(path, "\t", quoted=quoted), header.row_number, None)
    try:
        return all(_fits_header(cells, header) or is_blank(cells) for _, cells in rows)
    except UserError:
        return False


def _fits_header(cells: list[str], header: Header) -> bool:
    return len(cells) >= header.required_width and is_blank(cells[len(header.names) :])


def _read_first_rows(path: Path, delimiter: str) -> Iterator[Row]:
    """The rows that may contain the header, parsed leniently because `delimiter` may be wrong."""
    with suppress(csv.Error):
        lines = stream_lines(path, MAX_RECORD_CHARACTERS, universal_newlines=True)
        yield from enumerate(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), HEADER_ROWS), 1)


def _read_rows(path: Path, delimiter: str, *, quoted: bool = True) -> Iterator[Row]:
    lines = stream_lines(path, MAX_RECORD_CHARACTERS, universal_newlines=True)
    quoting: Final = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    number = 0
    try:
        rows = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
        for number, cells in enumerate(rows, 1):
            yield number, cells
    except csv.Error as error:
        raise UserError(f"{path}, row {number + 1}: {error}; {_QUOTING_HINT}") from error
