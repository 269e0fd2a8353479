"""Reading predictions, references and sources from a run directory, a data file or a text file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sumlab.base.errors import UserError
from sumlab.base.filenames import CONFIG, PREDICTIONS
from sumlab.data.config import SummaryList
from sumlab.data.formats.text import find_target_file
from sumlab.data.reading import READERS, can_have_summaries, get_format_suffix, read_lines, read_records
from sumlab.data.records import Record, normalize_column_name

DEFAULT_COLUMNS = {
    "prediction": ("prediction",),
    "reference": ("references", "reference", "summary", "summaries", "target", "highlights"),
    "source": ("source",),
}


class SummaryFile:
    """The rows of one input. A plain text has one unnamed column, which holds the texts of its `role`.

    `columns` maps each role of `DEFAULT_COLUMNS` to the column names that the user gave for it.
    """

    def __init__(self, path: Path, role: str, columns: dict[str, Sequence[str]]) -> None:
        self.path, self.role, self.columns = Path(path), role, columns
        self.is_line_aligned = False
        self.records = self._read_records()
        if not self.records:
            raise UserError(f"{path} is empty")

    def _read_records(self) -> list[Record]:
        path, default_column = self.path, DEFAULT_COLUMNS[self.role][0]
        if (path / PREDICTIONS).is_file():
            path /= PREDICTIONS
        elif (path / CONFIG).is_file():
            raise UserError(f"{path} has no {PREDICTIONS}; the run has not finished")
        if not path.is_dir() and get_format_suffix(path) in READERS.keys() - {".txt", ".source"}:
            names = [name for role, defaults in DEFAULT_COLUMNS.items() for name in self.columns.get(role) or defaults]
            return list(read_records(path, names))

        self.columns = {}
        has_summaries = (
            can_have_summaries(path) if path.is_dir() else bool((target := find_target_file(path)) and target.exists())
        )
        if self.role == "reference" and has_summaries:
            return list(read_records(path, ["source", "summary"]))
        if path.is_dir():
            return [
                Record(row.location, {"id": row["id"], default_column: row["source"]}) for row in read_records(path)
            ]
        lines = read_lines(path)
        if {line.lstrip()[:2] for line in lines if line.strip()} == {'{"'}:
            raise UserError(f"{path} contains JSON objects, not texts; end its name in .jsonl")
        self.is_line_aligned = True
        return [Record(f"{path}, line {number}", {default_column: line}) for number, line in enumerate(lines, 1)]

    def get_nonblank_indices(self) -> set[int]:
        return {index for index, row in enumerate(self.records) if not self.is_line_aligned or row.get_text(*row)}

    def get_ids(self) -> list[str] | None:
        ids = [record.get_text("id") if record.find_column("id") else "" for record in self.records]
        return ids if any(ids) else None

    def get_texts(self, role: str) -> list[str] | None:
        """Return each row's prediction or source, or None if the file has none."""
        names = self._find_columns(role)
        texts = [record.get_text(name) for record in self.records for name in names]
        return texts if role == self.role or any(texts) else None

    def get_references(self, summary_list: SummaryList | None) -> list[list[str]] | None:
        groups: list[list[str]] = [[] for _ in self.records]
        for name in self._find_columns("reference"):
            list_meaning = summary_list or ("references" if name == "references" else None)
            for group, record in zip(groups, self.records, strict=True):
                texts = record.get_texts(name)
                if len(texts) > 1 and list_meaning is None:
                    raise UserError(
                        f"{record.location}: {name!r} is a list; set --summary-list to references or sentences"
                    )
                group.extend(["\n".join(texts)] if texts and list_meaning == "sentences" else texts)
        return groups if any(groups) else None

    def _find_columns(self, role: str) -> Sequence[str]:
        """Return the requested columns that the file has, or else its default column for `role`, if any."""
        requested = self.columns.get(role, ())
        if any(map(self.has_column, requested)):
            return requested
        reserved = self.columns.get("prediction", ()) if self.role == "prediction" else ()
        names = [name for name in DEFAULT_COLUMNS[role] if name not in reserved and self.has_column(name)]
        if len(names) > 1 and names[0] != DEFAULT_COLUMNS[role][0]:
            raise UserError(f"{self.path} has the columns {names[0]!r} and {names[1]!r}; set --{role}-column")
        if not names and role == self.role:
            raise UserError(f"{self.describe_missing_column(DEFAULT_COLUMNS[role][0])}; set --{role}-column")
        return names[:1]

    def has_column(self, name: str) -> bool:
        return normalize_column_name(name) in map(normalize_column_name, set().union(*self.records))

    def describe_missing_column(self, name: str) -> str:
        available = "it is plain text" if self.is_line_aligned else f"it has {', '.join(map(repr, self.records[0]))}"
        return f"{self.path} has no column {name!r} ({available})"

    def match_order(self, other: SummaryFile) -> None:
        """Reorder the rows by the ids of `other`, if both files have ids."""
        ids, other_ids = self.get_ids(), other.get_ids()
        if ids is None or other_ids is None:
            return
        # Equal ids with equal sources identify the rows even if an id repeats, as in a run and its baseline.
        if ids == other_ids and (sources := self.get_texts("source")) and sources == other.get_texts("source"):
            return
        for file, file_ids in ((other, other_ids), (self, ids)):
            [(example_id, count)] = Counter(file_ids).most_common(1)
            if count > 1:
                raise UserError(f"{file.path} has the id {example_id!r} {count} times, so its rows cannot be paired")
        records_by_id = dict(zip(ids, self.records, strict=True))
        try:
            self.records = [records_by_id[example_id] for example_id in other_ids]
        except KeyError as missing_id:
            raise UserError(f"{self.path} is for other examples than {other.path}: it lacks id {missing_id}") from None
