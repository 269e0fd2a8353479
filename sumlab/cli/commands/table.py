"""`sumlab table`."""

from collections.abc import Sequence

from sumlab.cli.arguments import Subparsers, add_command, add_overrides
lazy from sumlab.experiments.plan import load_plan
lazy from sumlab.experiments.tables import make_table


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "table", print_table)
    parser.add_argument("table", metavar="TABLE", help="a YAML file, or a shipped name such as tables/gecsum/table5")
    add_overrides(parser, "size=base, dry_run=true, or a key for every run")
    parser.add_argument("--overwrite", action="store_true", help="replace output files that were edited or added")


def print_table(table: str, overrides: Sequence[str], overwrite: bool) -> None:
    """Execute the missing runs of a table or figure, then print and write it."""
    print(make_table(load_plan(table, overrides), overwrite), end="")
