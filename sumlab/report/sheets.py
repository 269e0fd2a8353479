"""Exports a blinded rating sheet and the key that maps its items to systems."""

import random
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from pydantic import Field, NonNegativeInt, PositiveInt

from sumlab.base.errors import UserError
from sumlab.base.files import compute_digest, read_json, write_atomically, write_json, write_text
from sumlab.base.section import Section
from sumlab.data.records import normalize_column_name
from sumlab.report.spreadsheet import format_csv
from sumlab.report.systems import align_predictions
from sumlab.runs.directory import RunDirectory

SHEET_FILE, INSTRUCTIONS_FILE, KEY_FILE = "sheet.csv", "instructions.txt", "key.json"
RETURNED_DIRECTORY, ITEM_COLUMN = "returned", "item"
RATER_NOTE = f"Give raters {SHEET_FILE} and {INSTRUCTIONS_FILE}, never {KEY_FILE}. Put their sheets in returned/."
PREFILLED_COLUMNS = (ITEM_COLUMN, "document", "source", "summary")
QUESTIONS = {
    "informativeness": "how much of what matters in the source does the summary give?",
    "coherence": "does the summary hold together and make sense?",
    "fluency": "is the summary free of grammatical faults?",
    **dict.fromkeys(["factuality", "faithfulness"], "does the source support all that the summary says?"),
}


class StudyConfig(Section):
    documents: PositiveInt = 50
    """The number of documents sampled for the sheet, or all if there are fewer."""
    scale: int | None = Field(5, ge=2)
    """The maximum rating; the minimum is 1. With `null`, raters mark their preferred summary."""
    seed: NonNegativeInt = 0
    """Seeds the document sample and the order of summaries."""


class SheetItem(Section):
    document: int
    example: str
    system: str


class StudyKey(Section):
    systems: list[str]
    criteria: list[str]
    scale: int | None
    items: dict[str, SheetItem]


def export_sheet(
    systems: Mapping[str, RunDirectory],
    criteria: Sequence[str],
    study: StudyConfig,
    directory: Path,
    overwrite: bool = False,
) -> None:
    """Create `directory`. If it already has an identical key, it is left unchanged.

    `overwrite` replaces the sheet, instructions and key in a non-empty directory, and keeps its other files.
    """
    check_criteria(criteria)
    if len(systems) < 2:
        raise UserError(
            "a rating sheet compares two or more runs; RUN/baseline is the starting model or extractor of RUN"
        )
    examples = align_predictions(systems)
    rng = random.Random(study.seed)
    items, rows = {}, []
    for document, example in enumerate(rng.sample(examples, min(study.documents, len(examples))), 1):
        for system, row in rng.sample(list(example.items()), len(example)):
            # Line breaks would identify an extractive system.
            summary = " ".join(row["prediction"].split())
            # The prefix prevents parsing as a number; the digest binds the sheet to its key.
            item_id = "s" + compute_digest(study.seed, document, row["id"], system, summary)[:10]
            items[item_id] = SheetItem(document=document, example=row["id"], system=system)
            rows.append([item_id, str(document), row["source"], summary, *[""] * len(criteria)])
    key = StudyKey(systems=list(systems), criteria=list(criteria), scale=study.scale, items=items).model_dump()

    if directory.is_file():
        raise UserError(f"{directory} is a file; choose another output directory")
    is_empty = not any(directory.glob("*"))
    if not (is_empty or overwrite):
        if (directory / KEY_FILE).is_file() and read_json(directory / KEY_FILE) == key:
            return
        raise UserError(f"{directory} is not empty and does not contain this study; move it, or choose another output")
    with write_atomically(directory.resolve()) if is_empty else nullcontext(directory) as target:
        (target / RETURNED_DIRECTORY).mkdir(parents=True, exist_ok=True)
        write_text(target / SHEET_FILE, format_csv([[*PREFILLED_COLUMNS, *criteria], *rows]))
        write_text(target / INSTRUCTIONS_FILE, _format_instructions(criteria, study.scale))
        write_json(target / KEY_FILE, key)


def check_criteria(criteria: Sequence[str]) -> None:
    names = [*PREFILLED_COLUMNS, *map(normalize_column_name, criteria)]
    for criterion in criteria:
        if not criterion[:1].isalnum() or names.count(normalize_column_name(criterion)) > 1:
            raise UserError(
                f"the criterion {criterion!r} must start with a letter and differ from the other column names"
            )


def _format_instructions(criteria: Sequence[str], scale: int | None) -> str:
    task = (
        f"For each summary, put a whole number from 1 (poor) to {scale} (outstanding) in each of these columns:"
        if scale
        else "For each document, put an x beside the one summary that you prefer, in each of these columns:"
    )
    questions = [f"- {name}: {QUESTIONS[name]}" if name in QUESTIONS else f"- {name}" for name in criteria]
    header = "Rows with the same document number are summaries of the same source, in a random order."
    footer = "Leave blank what you cannot judge. Keep the item column as it is, and save as .xlsx or UTF-8 CSV."
    return "\n".join([header, task, "", *questions, "", footer, ""])
