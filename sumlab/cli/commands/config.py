"""`sumlab config`."""

from collections.abc import Sequence
from pathlib import Path

from sumlab.base.errors import UserError
from sumlab.cli.arguments import CONFIG_HELP, Subparsers, add_command, add_command_group, add_config
lazy from sumlab.base.files import write_text
lazy from sumlab.config.loading import list_shipped_configs, resolve_config_values
lazy from sumlab.config.yaml_text import dump_yaml


def add_commands(subparsers: Subparsers) -> None:
    group = add_command_group(subparsers, "config", "List, show and copy configs.")
    add_command(group, "list", list_configs)
    add_config(add_command(group, "show", show_config))
    parser = add_command(group, "copy", copy_config)
    parser.add_argument("config", metavar="NAME", help=CONFIG_HELP)
    parser.add_argument("file", metavar="FILE", type=Path)


def list_configs() -> None:
    """List the shipped configs."""
    print(*list_shipped_configs(), sep="\n")


def show_config(config: str, overrides: Sequence[str]) -> None:
    """Print a config with its defaults filled in."""
    print(dump_yaml(resolve_config_values(config, overrides)), end="")


def copy_config(config: str, file: Path) -> None:
    """Write a config, with its defaults filled in, to a new file."""
    if file.exists():
        raise UserError(f"{file} exists already")
    values = resolve_config_values(config)
    values.pop("output_dir", None)  # The copy's default output_dir then follows its file name.
    write_text(file, dump_yaml(values))
