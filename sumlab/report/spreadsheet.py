"""CSV that spreadsheet programs decode as UTF-8 and never evaluate as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel decodes the file with the local code page
FORMULA_PREFIXES = ("=", "+", "-", "@")


def format_csv(rows: Iterable[Sequence[str | float | None]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_escape_formula, row) for row in rows)
    return BYTE_ORDER_MARK + buffer.getvalue()


def _escape_formula(cell: str | float | None) -> str | float | None:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_PREFIXES) else cell
