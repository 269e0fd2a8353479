"""`sumlab report` and `sumlab ratings`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sumlab.base.errors import UserError
from sumlab.cli.arguments import Subparsers, add_command, add_command_group
lazy from sumlab.config.loading import validate_values
lazy from sumlab.report.formats import format_text
lazy from sumlab.report.page import write_report
lazy from sumlab.report.ratings import list_returned_sheets, tally_sheets
lazy from sumlab.report.sheets import RATER_NOTE, RETURNED_DIRECTORY, StudyConfig, export_sheet
lazy from sumlab.report.systems import open_runs


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "report", report_runs)
    _add_run_arguments(parser, "report.html")
    parser.add_argument("--examples", metavar="N", type=int, default=20, help="examples shown; by default, 20")

    ratings = add_command_group(subparsers, "ratings", "Export sheets for human evaluation, and tally them.")
    parser = add_command(ratings, "export", export_ratings)
    _add_run_arguments(parser, "ratings")
    parser.add_argument("--criteria", default="informativeness,faithfulness,fluency", help="by default, %(default)s")
    parser.add_argument("--documents", metavar="N", type=int, default=50, help="sample size; by default, 50")
    parser.add_argument("--seed", type=int, default=0, help="seeds the sample and the order")
    answer_type = parser.add_mutually_exclusive_group()
    answer_type.add_argument("--scale", metavar="N", type=int, default=5, help="rate from 1 to N; by default, 5")
    answer_type.add_argument(
        "--prefer", dest="scale", action="store_const", const=None, help="mark the best summary instead"
    )
    parser = add_command(ratings, "tally", tally_ratings)
    parser.add_argument("directory", metavar="DIRECTORY", type=Path, help="the output of `export`")
    parser.add_argument("sheets", metavar="SHEET", type=Path, nargs="*", help="by default, DIRECTORY/returned/*")


def report_runs(runs: Sequence[Path], output: Path, examples: int, overwrite: bool) -> None:
    """Write one offline HTML page that compares finished runs."""
    outcome = "replaced" if output.exists() else "wrote"
    write_report(open_runs(runs), output, examples, overwrite)
    print(outcome, output)


def export_ratings(runs: Sequence[Path], output: Path, criteria: str, overwrite: bool, **study: Any) -> None:
    """Write a blinded, shuffled sheet for people to rate, and its key."""
    criterion_names = [name.strip() for name in criteria.split(",")]
    export_sheet(open_runs(runs), criterion_names, validate_values(StudyConfig, study), output, overwrite)
    print(f"Wrote {output}. {RATER_NOTE}")


def tally_ratings(directory: Path, sheets: Sequence[Path]) -> None:
    """Tally the sheets that raters returned."""
    tally = tally_sheets(directory, sheets or list_returned_sheets(directory))
    if not tally.sheet_count:
        raise UserError(f"{directory / RETURNED_DIRECTORY} contains no sheets; add them, or pass them as arguments")
    print(format_text(tally.build_table()), end="")


def _add_run_arguments(parser: argparse.ArgumentParser, output: str) -> None:
    parser.add_argument("runs", metavar="RUN", type=Path, nargs="+", help="finished runs on the same examples")
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, default=output, help=f"by default, {output}")
    parser.add_argument("--overwrite", action="store_true", help="replace files that are not an earlier output")
