"""Tallies the sheets that raters return."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from sumlab.base.errors import UserError
from sumlab.base.files import read_json
from sumlab.config.loading import validate_values
from sumlab.data.reading import read_records
from sumlab.data.records import Record
from sumlab.metrics.interface import Column
from sumlab.report.results import Cell, ResultRow, ResultTable
from sumlab.report.sheets import ITEM_COLUMN, KEY_FILE, RETURNED_DIRECTORY, StudyKey

TRUE_VALUES, FALSE_VALUES = ("x", "1", "yes", "true", "✓"), ("0", "no", "false")
Answers = dict[tuple[str, str], int]  # by item and criterion


@dataclass(frozen=True)
class Tally:
    key: StudyKey
    sheet_count: int
    ratings: dict[tuple[str, str], list[int]]  # by system and criterion; a preference is 1 and a rejection 0

    @property
    def document_count(self) -> int:
        return len(self.key.items) // len(self.key.systems)

    def build_table(self) -> ResultTable:
        key, count = self.key, self.document_count
        rows = [ResultRow(name, self.compute_cells(name), remark=self.format_coverage(name)) for name in key.systems]
        caption = f"Mean rating from 1 to {key.scale}" if key.scale else f"Times preferred in {count} documents"
        return ResultTable(caption, [*map(Column, key.criteria)], rows, [f"Sheets: {self.sheet_count}."])

    def compute_cells(self, system: str) -> list[Cell]:
        """Mean ratings. For preferences, the win rate times `document_count`, as in GECSum's Table 8."""
        factor = 1 if self.key.scale else self.document_count
        rating_lists = [self.ratings.get((system, criterion)) for criterion in self.key.criteria]
        return [Cell(factor * fmean(ratings)) if ratings else Cell() for ratings in rating_lists]

    def format_coverage(self, system: str) -> str:
        rating_count = sum(len(self.ratings.get((system, criterion), [])) for criterion in self.key.criteria)
        expected_count = self.sheet_count * self.document_count * len(self.key.criteria)
        return f"{rating_count:,} of {expected_count:,} ratings" if self.sheet_count else "no ratings yet"


def list_returned_sheets(directory: Path) -> list[Path]:
    """Excludes hidden files and the lock files of spreadsheet programs."""
    return sorted(path for path in (directory / RETURNED_DIRECTORY).glob("*") if not path.name.startswith((".", "~$")))


def tally_sheets(directory: Path, sheets: Sequence[Path]) -> Tally:
    if not (directory / KEY_FILE).is_file():
        raise UserError(f"{directory} has no {KEY_FILE}; pass the directory that `sumlab ratings export` wrote")
    key = validate_values(StudyKey, read_json(directory / KEY_FILE))
    ratings = defaultdict(list)
    for index, sheet in enumerate(sheets):
        answers = _read_sheet(sheet, key)
        if any(sheet.samefile(other) for other in sheets[:index]):
            raise UserError(f"{sheet} is given twice")
        for (item, criterion), rating in answers.items():
            ratings[key.items[item].system, criterion].append(rating)
    return Tally(key, len(sheets), dict(ratings))


def _read_sheet(sheet: Path, key: StudyKey) -> Answers:
    answers: Answers = {}
    seen_items = set()
    for record in read_records(sheet, [ITEM_COLUMN, *key.criteria]):
        item = record.get_text(ITEM_COLUMN).lower()
        if item not in key.items:
            raise UserError(f"{record.location}: the item {item!r} is not in this study's key")
        if item in seen_items:
            raise UserError(f"{record.location}: the item {item} occurs twice; use one file per rater")
        seen_items.add(item)
        answers |= {(item, criterion): rating for criterion, rating in _parse_ratings(record, key)}
    if not any(answers.values()):
        raise UserError(f"{sheet} contains no ratings")
    return answers if key.scale else _expand_preferences(answers, key, sheet)


def _parse_ratings(record: Record, key: StudyKey) -> Iterator[tuple[str, int]]:
    for criterion in key.criteria:
        value = record.get_cell(criterion)
        raw_text = "" if value is None else str(value).strip()
        text = re.sub(r"(?<=\d)[.,]0+$", "", raw_text.lower())  # a numeric column stores 4 as 4.0 or 4,00
        if key.scale and text.isdecimal() and 1 <= int(text) <= key.scale:
            yield criterion, int(text)
        elif not key.scale and text in TRUE_VALUES + FALSE_VALUES:
            yield criterion, int(text in TRUE_VALUES)
        elif text:
            expected = f"an integer from 1 to {key.scale}" if key.scale else "an x"
            raise UserError(f"{record.location}: {criterion} is {raw_text!r}; expected {expected}, or an empty cell")


def _expand_preferences(answers: Answers, key: StudyKey, sheet: Path) -> Answers:
    """1 for a marked summary and 0 for the others of its document. Documents without a mark are omitted."""
    preferred_items: dict[tuple[int, str], str] = {}
    for (item, criterion), marked in answers.items():
        document = key.items[item].document
        if marked and preferred_items.setdefault((document, criterion), item) != item:
            raise UserError(f"{sheet}: document {document} has two summaries marked for {criterion}; mark one, or none")
    return {
        (item_id, criterion): int(preferred_items[item.document, criterion] == item_id)
        for item_id, item in key.items.items()
        for criterion in key.criteria
        if (item.document, criterion) in preferred_items
    }
