"""`sumlab compare`."""

from collections.abc import Sequence
from pathlib import Path

from sumlab.cli.arguments import Subparsers, add_command
lazy from sumlab.experiments.comparisons import compare_runs
lazy from sumlab.report.formats import render_table_files
lazy from sumlab.report.outputs import write_outputs


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "compare", print_comparison)
    parser.add_argument("runs", metavar="RUN", type=Path, nargs="+", help="finished runs; the first is the baseline")
    parser.add_argument(
        "--columns", type=_split_names, help="such as rouge_mean,bertscore; by default, the runs' metrics"
    )
    parser.add_argument("--labels", type=_split_names, help="one name per group, such as BART,GECSum")
    parser.add_argument(
        "--format", choices=["text", "markdown", "csv", "latex"], default="text", help="what is printed"
    )
    parser.add_argument("-o", "--output", metavar="DIRECTORY", type=Path, help="also write all four formats there")
    parser.add_argument("--overwrite", action="store_true", help="replace output files that were edited or added")


def print_comparison(
    runs: Sequence[Path],
    columns: Sequence[str] | None,
    labels: Sequence[str] | None,
    format: str,
    output: Path | None,
    overwrite: bool,
) -> None:
    """Group runs by their settings, and test each group against the first."""
    result = compare_runs(*runs, columns=columns, labels=labels)
    if output:
        write_outputs(output, render_table_files(result.table), overwrite)
    print(result.format(format), end="")


def _split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
