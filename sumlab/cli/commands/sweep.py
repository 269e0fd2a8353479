"""`sumlab sweep`."""

from collections.abc import Sequence

from sumlab.cli.arguments import CONFIG_HELP, Subparsers, add_command, add_overrides
from sumlab.runtime import process
lazy from sumlab.experiments.sweeps import describe_estimate, execute_sweep, plan_sweep
lazy from sumlab.experiments.tables import format_jobs


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "sweep", print_sweep)
    parser.add_argument("config", metavar="CONFIG", help=CONFIG_HELP)
    add_overrides(parser, "likelihood.lr=1e-5,3e-5; a key with one value applies to every run")
    parser.add_argument("--seeds", metavar="N", type=int, default=1, help="runs per point; by default, 1")
    parser.add_argument("--columns", help="such as rouge1,bertscore; by default, ROUGE")
    parser.add_argument(
        "--dry-run", action="store_true", help="list the runs and estimate their time, without training"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace output files that were edited or added")


def print_sweep(
    config: str, overrides: Sequence[str], seeds: int, columns: str | None, dry_run: bool, overwrite: bool
) -> None:
    """Run a grid of settings, choose on validation, and score only the best on test."""
    plan = plan_sweep(config, overrides, seeds, [name.strip() for name in columns.split(",")] if columns else None)
    if dry_run or plan.table.dry_run:
        text = f"{format_jobs(plan)}{describe_estimate(plan)}"
    else:
        result = execute_sweep(plan, overwrite)
        if not process.is_main():
            return
        text = f"{result}\nBest runs, scored on test: {' '.join(str(run.path) for run in result.best_runs)}"
    if process.is_main():
        print(text)
