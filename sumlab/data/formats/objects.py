"""JSON and JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sumlab.base.errors import UserError
from sumlab.data.formats.compression import open_text
from sumlab.data.formats.text import read_text, stream_lines
from sumlab.data.records import MAX_RECORD_CHARACTERS, Record

MAX_JSON_BYTES = 500_000_000


def read_json_lines(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    """One object per line."""
    for number, line in enumerate(stream_lines(path, MAX_RECORD_CHARACTERS, universal_newlines=True), 1):
        if line.strip():
            # Concatenated files can have a byte-order mark on any line.
            yield _build_record(f"{path}, line {number}", _parse_json(line.lstrip("\ufeff").rstrip(), path, number))


def read_json(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    """One JSON document, or JSON Lines, which `Dataset.to_json` writes under this suffix."""
    if _is_json_lines(path):
        yield from read_json_lines(path, columns)
        return
    if path.stat().st_size > MAX_JSON_BYTES:
        raise UserError(f"{path}: a JSON list is read whole, up to {MAX_JSON_BYTES:,} bytes; save it as JSON Lines")
    document = _parse_json(read_text(path, MAX_JSON_BYTES), path)
    items = _find_items(Record(str(path), document), columns) if isinstance(document, dict) else document
    if not isinstance(items, list):
        raise UserError(f"{path}: expected one list of objects, or an object that maps each id to an object")
    for number, item in enumerate(items, 1):
        yield _build_record(f"{path}, item {number}", item)


def _find_items(document: Record, columns: Sequence[str]) -> list[Any] | None:
    """The examples in a top-level object: itself, its values keyed by id, or its only list."""
    requested = [document.get_cell(column) for column in columns if document.find_column(column)]
    if len(requested) == len(columns) and any(isinstance(value, str) for value in requested):
        return [document]
    if document and all(isinstance(value, dict) for value in document.values()):
        if requested:  # The default layout of pandas maps each column to its cells by row label.
            labels = dict.fromkeys(label for cells in document.values() for label in cells)
            return [{column: cells.get(label) for column, cells in document.items()} for label in labels]
        return [
            item if Record(document.location, item).find_column("id") else {"id": key} | item
            for key, item in document.items()
        ]
    lists = [value for value in document.values() if isinstance(value, list)]
    return lists[0] if len(lists) == 1 else None


def _is_json_lines(path: Path) -> bool:
    with open_text(path, newline=None) as file:
        lines = iter(partial(file.readline, MAX_RECORD_CHARACTERS), "")
        first_lines = list(islice(filter(None, map(str.strip, lines)), 2))
    return (
        len(first_lines) == 2
        and first_lines[0].startswith("{")
        and first_lines[0].endswith("}")
        and first_lines[1].startswith("{")
    )


def _parse_json(text: str, path: Path, line: int | None = None) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_reject_duplicate_keys)
    except json.JSONDecodeError as error:
        location = f"{path}, line {line or error.lineno}, character {error.colno}"
        expected = "JSON Lines, which has a whole object on each line" if line else "JSON"
        raise UserError(f"{location}: not valid {expected} ({error.msg})") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}, line {line}: {error}" if line else f"{path}: {error}") from error


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {key!r} twice")
    return members


def _build_record(location: str, value: Any) -> Record:
    if not isinstance(value, dict):
        raise UserError(f'{location}: expected an object such as {{"source": "...", "summary": "..."}}')
    return Record(location, value)
