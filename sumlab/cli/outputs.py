"""The file that a command writes a row per document to."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sumlab.base.errors import UserError
from sumlab.base.files import write_jsonl, write_text
from sumlab.data.examples import Example
from sumlab.data.reading import READERS, get_format_suffix, read_records
from sumlab.report.spreadsheet import format_csv


class OutputFile:
    """Checks `path` when it is created, before any model loads. A plain text file gets the last column only."""

    def __init__(
        self,
        path: Path,
        columns: Sequence[str],
        suffixes: Sequence[str],
        input_path: Path,
        examples: Sequence[Example],
        overwrite: bool,
    ) -> None:
        self.path, self.columns, self.suffix = path, columns, path.suffix.lower()
        is_plain_text = self.suffix == get_format_suffix(path) and self.suffix not in READERS
        if self.suffix not in suffixes and not (is_plain_text and ".txt" in suffixes):
            raise UserError(f"{path}: the output's name must end in {' or '.join(suffixes)}")
        if not path.exists():
            return
        if not path.is_file() or path.samefile(input_path):
            raise UserError(f"{path} is {'the input' if path.is_file() else 'not a file'}; choose another output")
        if path.stat().st_size and not overwrite and not self._is_earlier_output(examples):
            raise UserError(f"{path} exists and may hold other data; choose another output, or pass --overwrite")

    def write(self, rows: Sequence[Sequence[Any]]) -> None:
        path = self.path.resolve()
        if self.suffix == ".jsonl":
            write_jsonl(path, (dict(zip(self.columns, row, strict=True)) for row in rows))
        elif self.suffix == ".csv":
            write_text(path, format_csv([self.columns, *rows]))
        else:
            write_text(path, format_lines([row[-1] for row in rows]))

    def _is_earlier_output(self, examples: Sequence[Example]) -> bool:
        """Whether the file has exactly our columns, for the same documents. Plain text cannot be recognized."""
        if self.suffix not in (".csv", ".jsonl"):
            return False
        try:
            records = list(read_records(self.path, self.columns))
            # A CSV cell that would be a formula has a leading apostrophe.
            sources = [
                record.get_text("source").lstrip("'") for record in records if tuple(record) == tuple(self.columns)
            ]
        except UserError:
            return False
        return len(sources) == len(records) and sources == [example.source.lstrip("'") for example in examples]


def format_lines(summaries: Sequence[str]) -> str:
    return "".join(" ".join(summary.split()) + "\n" for summary in summaries)
