"""`sumlab cache`."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from pathlib import Path

lazy from tqdm import tqdm

from sumlab.base import cache
from sumlab.cli.arguments import Subparsers, add_command, add_command_group


def add_commands(subparsers: Subparsers) -> None:
    group = add_command_group(subparsers, "cache", "List and prune the cache that runs share.")
    list_parser, prune_parser = add_command(group, "list", list_entries), add_command(group, "prune", prune_entries)
    for parser in (list_parser, prune_parser):
        parser.add_argument(
            "directory", metavar="CACHE", nargs="?", type=Path, default=cache.DEFAULT_CACHE, help="default: %(default)s"
        )
    prune_parser.add_argument(
        "--older-than", metavar="DAYS", type=float, default=cache.DEFAULT_AGE_DAYS, help="default: %(default)s"
    )
    prune_parser.add_argument("--dry-run", action="store_true", help="list the entries, and delete none")


def list_entries(directory: Path) -> None:
    """Print the number, size and last use of each kind of entry."""
    print(_format_entries(cache.list_cache(directory), "total"))


def prune_entries(directory: Path, older_than: float, dry_run: bool) -> None:
    """Delete the entries unused for DAYS. Entries that a live run may need are kept."""
    print(_format_entries(cache.prune_cache(directory, older_than, dry_run), "to delete" if dry_run else "deleted"))


def _format_entries(entries: Sequence[cache.CacheEntry], total_label: str) -> str:
    groups = {kind: [*group] for kind, group in groupby(entries, lambda entry: entry.kind)} | {total_label: [*entries]}
    lines = [f"{'kind':<14}{'entries':>8}{'size':>10}  last used"]
    for label, group in groups.items():
        size = tqdm.format_sizeof(sum(entry.byte_count for entry in group), "B")
        last_used = date.fromtimestamp(max(entry.last_used for entry in group)) if group else ""
        lines.append(f"{label:<14}{len(group):>8,}{size:>10}  {last_used}".rstrip())
    return "\n".join(lines)
