"""Reading a file of any supported format as lines, records or examples."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, zip_longest
from pathlib import Path

from sumlab.base.errors import UserError, suggest_name
from sumlab.data.config import SummaryList
from sumlab.data.examples import Example
from sumlab.data.formats.columnar import read_columnar
from sumlab.data.formats.compression import COMPRESSION_SUFFIXES, get_format_suffix
from sumlab.data.formats.delimited import read_delimited
from sumlab.data.formats.objects import read_json, read_json_lines
from sumlab.data.formats.text import read_aligned, read_documents, require_file, stream_lines
from sumlab.data.formats.workbook import read_workbook
from sumlab.data.records import Record

log = logging.getLogger("sumlab")

READERS: dict[str, Callable[[Path, Sequence[str]], Iterator[Record]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_workbook,
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": read_columnar,
    ".arrow": read_columnar,
    ".feather": read_columnar,
    ".source": read_aligned,
    ".txt": read_aligned,
}


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file, including blank lines, without line endings."""
    return [line.removesuffix("\n") for line in stream_lines(path)]


def read_records(path: Path, columns: Sequence[str] = ()) -> Iterator[Record]:
    """The rows of a file, or of a directory of `.txt` files. `columns` identifies a table's header row."""
    if path.is_dir():
        return read_documents(path, columns)
    require_file(path)
    reader = READERS.get(get_format_suffix(path))
    if reader is None:
        raise UserError(f"{path}: unknown format; the name must end in one of {', '.join(READERS)}")
    if reader in (read_workbook, read_columnar) and path.suffix.lower() in COMPRESSION_SUFFIXES:
        raise UserError(f"{path}: only text formats are read compressed; decompress it first")
    return reader(path, columns)


def can_have_summaries(path: Path) -> bool:
    """False for a `.txt` file, and for a directory that has no `summary` subdirectory."""
    return any(path.glob("summary/", case_sensitive=False)) if path.is_dir() else get_format_suffix(path) != ".txt"


def read_examples(
    path: Path,
    source: str | None,
    summary: str | list[str] | None,
    id: str | None = None,
    summary_list: SummaryList | None = None,
) -> Iterator[Example]:
    """The examples in a file. The arguments are as in `DataConfig`, but with no `summary` there are no references."""
    return Columns(source, summary, id, summary_list).read_examples([path])


@dataclass(frozen=True)
class Columns:
    """The mapping from the columns of a record to the fields of an example."""

    source: str | None
    summary: str | list[str] | None
    id: str | None = None
    summary_list: SummaryList | None = None
    markup: str | None = None
    """A regular expression whose matches are removed from the source."""
    summaries_optional: bool = False
    """Whether a record needs only one of the summary columns."""

    @property
    def summary_columns(self) -> list[str]:
        return [self.summary] if isinstance(self.summary, str) else self.summary or []

    def read_examples(self, files: Iterable[Path]) -> Iterator[Example]:
        """The examples of `files`, concatenated."""
        row_numbers = count(1)
        for path in files:
            columns = self._adapt_to_file(path)
            source = columns.source
            for record in read_records(path, [source or "source", *columns.summary_columns]):
                source = source or _infer_source_column(record)
                text = columns._remove_markup(record.get_text(source))
                yield Example(columns._get_id(record, next(row_numbers)), text, columns._get_references(record))

    def allow_per_split_summaries(self, split_files: Iterable[Iterable[Path]]) -> Columns:
        """A copy that skips a summary column in records that lack it. A column that no split has is rejected."""
        if len(self.summary_columns) < 2:
            return self
        missing, available = self.summary_columns, set[str]()
        streams = [self._read_named_records(files) for files in split_files]
        # Reading the splits in turn usually finds every column in their first records.
        for record in filter(None, chain.from_iterable(zip_longest(*streams))):
            available.update(record)
            if not (missing := [column for column in missing if not record.find_column(column)]):
                break
        if missing and available:
            raise UserError(f"no split has a column {missing[0]!r}; {suggest_name(missing[0], sorted(available))}")
        return replace(self, summaries_optional=True)

    def _read_named_records(self, files: Iterable[Path]) -> Iterator[Record]:
        for path in files:
            if self._adapt_to_file(path) is self:
                yield from read_records(path, [self.source or "source", *self.summary_columns])

    def _adapt_to_file(self, path: Path) -> Columns:
        """Line-aligned files have no header, so they ignore the configured column names."""
        is_line_aligned = READERS.get(get_format_suffix(path)) is read_aligned and not path.is_dir()
        return Columns("source", "summary" if self.summary else None) if is_line_aligned else self

    def _get_id(self, record: Record, row_number: int) -> str:
        column = self.id or record.find_column("id")
        return (column and record.get_text(column)) or str(row_number)

    def _remove_markup(self, text: str) -> str:
        return re.sub(self.markup, "", text).strip() if self.markup else text

    def _get_references(self, record: Record) -> tuple[str, ...]:
        if not self.summary_columns:
            return ()
        references = []
        present = list(filter(record.find_column, self.summary_columns)) if self.summaries_optional else []
        for column in present or self.summary_columns:
            texts = record.get_texts(column)
            if len(texts) > 1 and self.summary_list is None:
                raise UserError(
                    f"{record.location}: {column!r} holds a list; set summary_list to "
                    "'references' if each item is a summary, or to 'sentences' if together they are one"
                )
            references += ["\n".join(texts)] if texts and self.summary_list == "sentences" else texts
        # Metrics need at least one reference per example, even an empty one.
        return tuple(references) or ("",)


def _infer_source_column(record: Record) -> str:
    """The column named `source`, or else the only column."""
    if record.find_column("source"):
        return "source"
    if len(record) != 1:
        raise UserError(f"{record.location}: name the source column, one of {', '.join(map(repr, record))}")
    [column] = record
    # In a table without a header, this name is the first document.
    log.warning("%s: reading the only column, which is named %r", record.location, column)
    return column
