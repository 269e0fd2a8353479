"""Renders a self-contained HTML page: scores, training curves, and the predictions for each example."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sumlab.base.errors import UserError
from sumlab.base.filenames import CANDIDATES
from sumlab.base.files import read_jsonl, write_text
from sumlab.report.changes import find_largest_changes
from sumlab.report.curves import plot_stages
from sumlab.report.systems import Prediction, align_predictions, format_baseline_label, list_stored_columns
from sumlab.runs.directory import RunDirectory

# The start of every report, by which a file is recognized as one.
PREAMBLE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="sumlab report">"""
MAX_CHANGED_EXAMPLES = 5  # per run and direction


def write_report(
    runs: Mapping[str, RunDirectory], output: Path, example_count: int = 20, overwrite: bool = False
) -> None:
    if output.is_dir():
        raise UserError(f"{output} is a directory; choose another output")
    if output.exists() and not overwrite:
        with output.open(encoding="utf-8", errors="replace") as file:
            if file.read(len(PREAMBLE)) != PREAMBLE:
                raise UserError(
                    f"{output} exists and is not an earlier report; choose another output, or pass --overwrite"
                )
    write_text(output, render_report(runs, example_count))


def render_report(runs: Mapping[str, RunDirectory], example_count: int = 20, title: str = "sumlab report") -> str:
    if example_count < 0:
        raise UserError(f"--examples must be >= 0, got {example_count}")
    systems = dict(_insert_baselines(runs))
    examples = align_predictions(systems)
    change_count = min(example_count, MAX_CHANGED_EXAMPLES)
    changes = {
        label: find_largest_changes(run, run.baseline, change_count) for label, run in runs.items() if run.baseline
    }
    environment = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
    return environment.get_template("page.html").render(
        preamble=PREAMBLE,
        title=title,
        runs=systems,
        evaluations={label: run.evaluation for label, run in systems.items()},
        columns=list_stored_columns(runs.values()),
        plots=list(plot_stages(runs)),
        changes={label: change for label, change in changes.items() if change},
        examples=examples[:example_count],
        total_count=len(examples),
        candidates={label: read_jsonl(run.path / CANDIDATES) for label, run in systems.items()},
        split_by_selection=split_by_selection,
    )


def split_by_selection(row: Prediction) -> Iterator[tuple[str, bool]]:
    """Yield `(text, is_selected)` segments that concatenate to the source."""
    source, position = row["source"], 0
    for start, end in sorted(row["sentences"][index] for index in row["selected"]):
        yield from [(source[position:start], False), (source[start:end], True)]
        position = end
    yield source[position:], False


def _insert_baselines(runs: Mapping[str, RunDirectory]) -> Iterator[tuple[str, RunDirectory]]:
    """Yield each run, preceded by its baseline unless another system has identical predictions."""
    included_predictions = [run.predictions for run in runs.values() if not run.baseline]
    for label, run in runs.items():
        if run.baseline and (predictions := run.baseline.predictions) not in included_predictions:
            included_predictions.append(predictions)
            yield format_baseline_label(label, run), run.baseline
        yield label, run
