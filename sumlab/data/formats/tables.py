"""Logic shared by CSV and xlsx: finding the header, which need not be the first row, and building records."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from sumlab.base.errors import UserError
from sumlab.data.records import Record, normalize_column_name

log = logging.getLogger("sumlab")

HEADER_ROWS = 20

type Row = tuple[int, list[Any]]


@dataclass(frozen=True)
class Header:
    row_number: int
    names: list[str]
    match_count: int
    """The number of requested columns among `names`."""
    required_width: int
    """The number of cells up to the last requested column."""

    @property
    def sort_key(self) -> tuple[int, int, int]:
        """The best header has the most requested columns; ties go to the earliest row, then the widest."""
        return self.match_count, -self.row_number, len(self.names)


def find_header(rows: Iterable[Row], columns: Sequence[str]) -> Header | None:
    requested = set(map(normalize_column_name, columns))
    candidates = []
    for number, cells in rows:
        if any(names := _parse_names(cells)):
            positions = {normalize_column_name(name): position for position, name in enumerate(names, 1)}
            matches = [positions[name] for name in requested & positions.keys()]
            candidates.append(Header(number, names, len(matches), max(matches, default=0)))
    return max(candidates, key=lambda header: header.sort_key, default=None)


def select_data_rows(rows: Iterable[Row], header: Header, location: str) -> Iterator[Row]:
    """The rows after the header, except blank rows and repetitions of the header."""
    for number, cells in rows:
        if is_blank(cells) or number == header.row_number:
            continue
        if number < header.row_number:
            log.warning("%s, row %d: skipped, because it is above the header", location, number)
        elif _parse_names(cells) == header.names:
            log.warning("%s, row %d: skipped, because it repeats the header", location, number)
        else:
            yield number, cells


def build_record(location: str, header: Header, cells: list[Any]) -> Record:
    record = Record(location, {})
    for position, (name, cell) in enumerate(zip_longest(header.names, cells), 1):
        if name in record:
            raise UserError(
                f"{location}: two columns are named {name!r} in the header, row {header.row_number}; rename one"
            )
        if name or not is_blank([cell]):
            record[name or f"column {position}"] = cell
    return record


def is_blank(cells: list[Any]) -> bool:
    return not any(_parse_names(cells))


def _parse_names(cells: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell).lstrip("\ufeff").strip() for cell in cells]
