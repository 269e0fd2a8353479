"""`sumlab data`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sumlab.base.errors import UserError
from sumlab.cli.arguments import Subparsers, add_command, add_command_group, add_config
lazy from sumlab.config.loading import load_config
lazy from sumlab.data.reading import can_have_summaries, read_examples
lazy from sumlab.data.splits import load_splits
lazy from sumlab.data.stats import describe_splits
lazy from sumlab.models.truncation import measure_truncated_shares


def add_commands(subparsers: Subparsers) -> None:
    group = add_command_group(subparsers, "data", "Inspect data files and splits.")
    parser = add_command(group, "show", show_data)
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument("--source", metavar="COLUMN", help="the column of documents")
    parser.add_argument("--summary", metavar="COLUMN", help="the column of summaries; default: summary")
    parser.add_argument("--summary-list", choices=["references", "sentences"], help="what a list in that column holds")
    add_config(add_command(group, "stats", show_statistics))


def show_data(file: Path, source: str | None, summary: str | None, summary_list: Any) -> None:
    """Print a file's examples as they are read, as JSON Lines."""
    if summary is None and can_have_summaries(file):
        summary = "summary"
    example = None
    for example in read_examples(file, source, summary, summary_list=summary_list):
        row: dict[str, Any] = {"id": example.id, "source": example.source, "summary": example.summary}
        if len(example.references) > 1:
            row["references"] = example.references
        print(json.dumps(row, ensure_ascii=False))
    if example is None:
        raise UserError(f"{file} holds no examples")


def show_statistics(config: str, overrides: Sequence[str]) -> None:
    """Print a config's split sizes, lengths and overlap, and the share that its Transformer truncates."""
    run_config = load_config(config, overrides)
    splits = load_splits(run_config.data, run_config.cache)
    statistics = describe_splits(splits)
    if run_config.starting_model_name:
        statistics["truncated"] = measure_truncated_shares(run_config, splits)
    print(json.dumps(statistics, indent=2))
