"""`sumlab evaluate`."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sumlab.base.errors import UserError
from sumlab.base.filenames import METRICS, PREDICTIONS
from sumlab.cli.arguments import Subparsers, add_command, add_overrides
from sumlab.runtime.process import is_main
lazy from sumlab.base.files import read_json
lazy from sumlab.metrics.predictions import evaluate_files
lazy from sumlab.runs.directory import RunDirectory
lazy from sumlab.runs.transfer import evaluate_run


class StoreOnce(argparse.Action):
    """Rejects a repeated option, whose earlier values argparse would discard."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, values: Any, option: str | None = None) -> None:
        if option and getattr(namespace, self.dest) is not None:
            parser.error(f"{option} may be given only once")
        setattr(namespace, self.dest, values)


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "evaluate", evaluate_predictions)
    parser.register("action", None, StoreOnce)
    add = parser.add_argument
    add("predictions", metavar="PREDICTIONS", type=Path, help="a run, a data file or a text file")
    add("--references", metavar="FILE", type=Path, action="append", help="a data or text file; repeat for several")
    add("--sources", metavar="FILE", type=Path, help="a data or text file, for metrics that read the source")
    add("--metrics", action="append", help="such as rouge,bleu,bertscore,module:name (default: rouge)")
    add("--baseline", metavar="OTHER", type=Path, help="predictions for a paired test")
    add("--prediction-column", metavar="COLUMN")
    add("--reference-column", metavar="COLUMN", dest="reference_columns", action="append", default=[])
    add("--source-column", metavar="COLUMN")
    add("--summary-list", choices=["references", "sentences"], help="what a list in a reference column contains")
    add("--on", metavar="CONFIG_OR_FILE", help="predict this test set with the run's model, and score that")
    add_overrides(parser, "decoding.beams=8; like --on, this predicts again")
    add("--json", dest="as_json", action="store_true", help="print JSON")


def evaluate_predictions(
    predictions: Path,
    metrics: Sequence[str] | None,
    on: str | None,
    overrides: Sequence[str],
    as_json: bool,
    **file_options: Any,
) -> None:
    """Score predictions, or a run's model on other data, with confidence intervals."""
    metric_names = [name.strip() for name in ",".join(metrics or ["rouge"]).split(",")]
    if on or overrides:
        if any(file_options.values()):
            raise UserError(
                "--on and key=value combine only with --metrics and --json; name columns as data.source=COLUMN"
            )
        metric_overrides = [f"metrics={json.dumps(metric_names)}"] if metrics else []
        result = evaluate_run(predictions, on, *overrides, *metric_overrides)
        if is_main():
            summary = read_json(result.path / METRICS) | {"output_dir": str(result.path)}
            print(json.dumps(summary, indent=2) if as_json else result)
        return
    evaluation = evaluate_files(predictions, metrics=metric_names, **file_options)
    evaluation = replace(evaluation, label=_get_label(predictions), baseline_label=_get_label(file_options["baseline"]))
    print(json.dumps(evaluation.to_json(), indent=2) if as_json else evaluation)


def _get_label(path: Path | None) -> str | None:
    """Return what a run's `baseline/` contains, such as "extractor", given that directory or its predictions file."""
    return RunDirectory(path.parent if path.name == PREDICTIONS else path).label if path else None
