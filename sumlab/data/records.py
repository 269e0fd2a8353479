"""A row of an input file, and the conversion of its cells to text."""

import reprlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sumlab.base.errors import UserError, suggest_name

MAX_CHARACTERS = 5_000_000
MAX_RECORD_CHARACTERS = 10 * MAX_CHARACTERS  # One line of CSV or JSON Lines, with all its cells and escapes.


@lru_cache
def normalize_column_name(column: str) -> str:
    """`column` with case, whitespace, hyphens and underscores normalized."""
    return " ".join(column.replace("_", " ").replace("-", " ").split()).casefold()


def is_unicode(text: str) -> bool:
    """False for text with lone surrogates, which come from undecodable bytes or a truncated UTF-16 pair."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


class Record(dict[str, Any]):
    """A row's cells by column. `location` names the file and the row, for messages."""

    def __init__(self, location: str, cells: Mapping[str, Any]) -> None:
        super().__init__(cells)
        self.location = location

    def find_column(self, column: str) -> str | None:
        """The key that matches `column` after normalization, or None."""
        if column in self:
            return column
        matches = [name for name in self if normalize_column_name(name) == normalize_column_name(column)]
        if len(matches) > 1:
            raise UserError(
                f"{self.location}: {column!r} could be {matches[0]!r} or {matches[1]!r}; give the exact name"
            )
        return matches[0] if matches else None

    def get_cell(self, column: str) -> Any:
        """A cell's unconverted value."""
        name = self.find_column(column)
        if name is None:
            raise UserError(f"{self.location}: no column {column!r}; {suggest_name(column, self)}")
        return self[name]

    def get_texts(self, column: str) -> list[str]:
        """The non-empty texts of a cell: one, or one per list item. An inner list of tokens is joined by spaces."""
        value = self.get_cell(column)
        texts = [
            " ".join(filter(None, (self._convert_to_text(token, column) for token in item)))
            if isinstance(item, list)
            else self._convert_to_text(item, column)
            for item in _ensure_list(value)
        ]
        if (length := sum(map(len, texts))) > MAX_CHARACTERS:
            raise UserError(f"{self.location}: {column!r} has {length:,} characters; the limit is {MAX_CHARACTERS:,}")
        return [text for text in texts if text]

    def get_text(self, column: str) -> str:
        """The text of a cell, stripped, with LF line endings. A list is joined by newlines."""
        return "\n".join(self.get_texts(column))

    def _convert_to_text(self, value: Any, column: str) -> str:
        if value is None:
            return ""
        # Only integers convert to text losslessly: 1.50, TRUE and dates lose their original formatting when parsed.
        if type(value) is int:
            return str(value)
        if not isinstance(value, str):
            description = reprlib.repr(value) if isinstance(value, dict | list | bytes) else value
            raise UserError(
                f"{self.location}: {column!r} holds {description}, which is not text; store that column as text"
            )
        if not is_unicode(value):
            raise UserError(f"{self.location}: {column!r} holds half of a surrogate pair, such as an emoji cut in two")
        return value.replace("\r\n", "\n").replace("\r", "\n").strip()


def _ensure_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
