"""Arguments that several commands share."""

import argparse
from collections.abc import Callable

Subparsers = argparse._SubParsersAction
CONFIG_HELP = "a YAML file, or a shipped name such as gecsum/meqsum"


def add_command(subparsers: Subparsers, name: str, function: Callable[..., None]) -> argparse.ArgumentParser:
    """`function` receives the parsed arguments by keyword, and its docstring is the command's help."""
    parser = subparsers.add_parser(name, help=function.__doc__, description=function.__doc__)
    parser.set_defaults(command=function)
    return parser


def add_command_group(subparsers: Subparsers, name: str, description: str) -> Subparsers:
    parser = subparsers.add_parser(name, help=description, description=description)
    return parser.add_subparsers(required=True, metavar="COMMAND")


def add_overrides(parser: argparse.ArgumentParser, example: str) -> None:
    parser.add_argument("overrides", nargs="*", default=[], metavar="key=value", help=f"such as {example}")


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help=CONFIG_HELP)
    add_overrides(parser, "likelihood.lr=3e-5")
