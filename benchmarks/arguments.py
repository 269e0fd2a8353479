"""Command-line arguments that the benchmarks share."""

import argparse
import os
from pathlib import Path


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, default=os.environ.get("SUMLAB_DATA", "data"))
    parser.add_argument("--seed", type=int, default=0, help="the seed for sampling documents")


def parse_tasks(parser: argparse.ArgumentParser, benchmark_class: type) -> argparse.Namespace:
    """Parse the arguments. Each of `tasks` names a method `run_TASK` of `benchmark_class`; the default is all."""
    tasks = [name.removeprefix("run_") for name in vars(benchmark_class) if name.startswith("run_")]
    parser.add_argument("tasks", nargs="*", default=tasks, metavar="TASK", help=f"any of {', '.join(tasks)}")
    arguments = parser.parse_args()
    if unknown_tasks := set(arguments.tasks) - set(tasks):
        parser.error(f"unknown task: {', '.join(unknown_tasks)}")
    return arguments
