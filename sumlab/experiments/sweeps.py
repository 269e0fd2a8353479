"""A sweep: a one-row grid table that is built from command-line arguments."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sumlab.base.errors import UserError
from sumlab.base.files import compute_digest
from sumlab.config.loading import locate_config, parse_overrides
from sumlab.config.yaml_text import parse_yaml
from sumlab.experiments.kinds import select_best_entries
from sumlab.experiments.plan import Plan, build_table_config, get_config_stem
from sumlab.experiments.result import ExperimentResult
from sumlab.experiments.tables import check_plan, execute_plan
from sumlab.runs.directory import RunDirectory
lazy from sumlab.experiments.estimates import estimate_grid_seconds

logger = logging.getLogger("sumlab")


@dataclass(frozen=True)
class SweepResult(ExperimentResult):
    best_settings: dict[str, Any]
    best_runs: list[RunDirectory]  # scored on test, one per seed


def run_sweep(
    config: str | Path, *overrides: str, seeds: int = 1, columns: Sequence[str] | None = None, overwrite: bool = False
) -> SweepResult:
    """Do what `sumlab sweep CONFIG key=a,b ...` does."""
    plan = plan_sweep(config, overrides, seeds, columns)
    if plan.table.dry_run:
        raise UserError("dry_run applies only to the `sumlab sweep` command")
    return execute_sweep(plan, overwrite)


def plan_sweep(
    config: str | Path, arguments: Iterable[str], seeds: int = 1, columns: Sequence[str] | None = None
) -> Plan:
    grid, overrides = parse_grid(arguments)
    if not grid:
        raise UserError("a sweep needs a key with several values, such as likelihood.lr=1e-5,3e-5")
    path = locate_config(str(config))
    name = get_config_stem(str(config), path)
    values = {
        "title": f"Sweep of {name}",
        "kind": "grid",
        "columns": list(columns or ["rouge1", "rouge2", "rougeLsum", "rouge_mean"]),
        "seeds": seeds,
        "run": [str(path.resolve())],
        "rows": {name: {"sweep": grid}},
    }
    override_values = parse_overrides(overrides)
    table = build_table_config(values, override_values)
    directory_name = f"sweep-{name}-{compute_digest(str(path.resolve()), grid, table.seeds)[:6]}"
    return Plan(table, directory_name, override_values, Path())


def parse_grid(arguments: Iterable[str]) -> tuple[dict[str, list[Any]], list[str]]:
    """Separate the `key=a,b` arguments from plain overrides. A comma in brackets or quotes is part of a value."""
    grid: dict[str, list[Any]] = {}
    overrides, keys = [], set()
    for argument in arguments:
        key, _, text = argument.partition("=")
        if key in keys:
            raise UserError(f"{key} is given twice; list its values in one argument, as in {key}=a,b")
        keys.add(key)
        values = parse_yaml(f"[{text}]", argument) if "," in text else []
        if text.endswith(","):
            raise UserError(f"{argument} ends with a comma; remove the space after it, or quote the value")
        if any(value in values[:index] for index, value in enumerate(values)):
            raise UserError(f"{argument} repeats a value")
        if len(values) > 1:
            grid[key] = values
        else:
            overrides.append(argument)
    return grid, overrides


def execute_sweep(plan: Plan, overwrite: bool) -> SweepResult:
    check_plan(plan, overwrite)
    if any(not run.finished for entry in plan.entries for run in entry.runs):
        logger.warning(describe_estimate(plan))
    table = execute_plan(plan, overwrite)
    [best] = select_best_entries(plan)
    return SweepResult(table, best.settings, best.runs)


def describe_estimate(plan: Plan) -> str:
    pending_count = sum(not run.finished for entry in plan.entries for run in entry.runs)
    duration = format_duration(estimate_grid_seconds(plan))
    return f"estimated time for {pending_count} runs on validation, and the best on test: roughly {duration}"


def format_duration(seconds: float) -> str:
    units = [("days", 86400), ("hours", 3600), ("minutes", 60)]
    unit, size = next(((unit, size) for unit, size in units if seconds >= 2 * size), ("seconds", 1))
    return f"{max(round(seconds / size), 2):,} {unit}"
