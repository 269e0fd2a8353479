"""Opens and labels finished runs, and aligns their predictions by example."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sumlab.base.errors import UserError
from sumlab.base.filenames import BASELINE, CONFIG
from sumlab.metrics.interface import Column
from sumlab.metrics.registry import list_columns
from sumlab.report.results import format_system_name
from sumlab.report.settings import find_differences, read_settings
from sumlab.runs.directory import RunDirectory

Prediction = dict[str, Any]
TABLE_RUNS_DIRECTORY = "table-runs"  # its runs are named by a digest


def open_runs(paths: Sequence[Path]) -> dict[str, RunDirectory]:
    """Runs by label.

    The label is the directory's name, or its path if the name is not unique. A run that is named by a digest is
    labeled with its method and the settings that distinguish it.
    """
    runs = [RunDirectory(path.resolve()) for path in paths]
    for path, run in zip(paths, runs, strict=True):
        if not run.finished:
            raise UserError(f"{path} is not the directory of a finished run")
        if runs.count(run) > 1:
            raise UserError(f"{path} is given twice")
    names = {run: run.path.name for run in map(get_parent_run, runs)}
    names |= _describe_runs([run for run in names if run.path.parent.name == TABLE_RUNS_DIRECTORY])
    name_counts = Counter(names.values())
    names |= {run: os.path.relpath(run.path) for run, name in names.items() if name_counts[name] > 1}
    return {
        names[run] if run in names else format_baseline_label(names[get_parent_run(run)], get_parent_run(run)): run
        for run in runs
    }


def get_parent_run(run: RunDirectory) -> RunDirectory:
    """RUN for RUN/baseline, and otherwise `run` itself."""
    is_baseline = run.path.name == BASELINE and not (run.path / CONFIG).exists()
    return RunDirectory(run.path.parent) if is_baseline else run


def format_baseline_label(label: str, run: RunDirectory) -> str:
    return f"{label} ({run.baseline_label})"


def list_stored_columns(runs: Iterable[RunDirectory]) -> dict[str, Column]:
    """The columns that any of `runs` has. A plug-in is not imported, so its heading is its name."""
    built_in = list_columns()
    return {name: built_in[name].column if name in built_in else Column(name) for run in runs for name in run.metrics}


def align_predictions(runs: Mapping[str, RunDirectory]) -> list[dict[str, Prediction]]:
    """For each example, the prediction of each run, by label."""
    predictions = {label: run.predictions for label, run in runs.items()}
    first_label, *other_labels = predictions
    for label in other_labels:
        if _get_example_keys(predictions[label]) != _get_example_keys(predictions[first_label]):
            raise UserError(f"{label} and {first_label} were evaluated on different examples and cannot be compared")
    return [dict(zip(predictions, example, strict=True)) for example in zip(*predictions.values(), strict=True)]


def _get_example_keys(predictions: Sequence[Prediction]) -> list[tuple[str, str, list[str]]]:
    return [(row["id"], row["source"], row["references"]) for row in predictions]


def _describe_runs(runs: Sequence[RunDirectory]) -> dict[RunDirectory, str]:
    differences = find_differences([*map(read_settings, runs)])
    names = {}
    for run, settings in zip(runs, differences, strict=True):
        redundant_keys = ("method", "data.limit.seed") if "seed" in settings else ("method",)
        shown = {key: value for key, value in settings.items() if key not in redundant_keys}
        names[run] = format_system_name(run.config["method"], shown)
    return names
