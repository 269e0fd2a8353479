"""Listing and pruning the cache, whose entries are `KIND/KEY`. An entry's modification time is its last use."""

import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from sumlab.base.errors import UserError
from sumlab.base.files import remove_path

LOCK = ".lock"  # in the cache it excludes pruning; in a directory of USERS it marks a live process
USERS = ".users"
ENTRY_PATTERN = re.compile(r"[0-9a-f]{32}(\.arrow)?")
UNTRACKED_KINDS = ("examples", "downloads", "releases")  # their modification time is that of their creation
DEFAULT_CACHE = Path("runs/.cache")
DEFAULT_AGE_DAYS = 30


class CacheEntry(NamedTuple):
    path: Path
    kind: str
    byte_count: int
    last_used: float  # a POSIX timestamp


def locate_cache_entry(cache: Path, kind: str, key: str) -> Path:
    """The path of an entry, which `prune_cache` then keeps for as long as this run lives."""
    path = cache / kind / key
    if path.exists():
        with suppress(FileNotFoundError, PermissionError), FileLock(cache / LOCK):
            os.utime(path)
    return path


@contextmanager
def register_cache_user(cache: Path) -> Iterator[None]:
    """Inside the block, `prune_cache` keeps every entry that was used since the block began."""
    directory = cache / USERS / secrets.token_hex(8)
    with FileLock(cache / LOCK):
        lock = FileLock(directory / LOCK).acquire()
    try:
        with lock:
            yield
    finally:
        with FileLock(cache / LOCK):
            remove_path(directory)


def list_cache(cache: str | Path = DEFAULT_CACHE) -> list[CacheEntry]:
    cache = Path(cache).expanduser()
    paths = sorted(path for path in cache.glob("[!.]*/*") if ENTRY_PATTERN.fullmatch(path.name))
    if not (cache / USERS).is_dir() and not any(path.match("examples/*.arrow") for path in paths):
        raise UserError(f"{cache} is not a sumlab cache; give the .cache beside your runs, or your cache_dir")
    return [CacheEntry(path, path.parent.name, _count_bytes(path), _get_modification_time(path)) for path in paths]


def prune_cache(
    cache: str | Path = DEFAULT_CACHE, older_than_days: float = DEFAULT_AGE_DAYS, dry_run: bool = False
) -> list[CacheEntry]:
    """Delete and return the entries unused for `older_than_days`, except those that a live run may need."""
    if not older_than_days >= 0:
        raise UserError(f"older_than_days must be >= 0, got {older_than_days}")
    cache = Path(cache).expanduser()
    entries, pruned_entries = list_cache(cache), []
    with FileLock(cache / LOCK):
        start_times = [*map(_get_modification_time, filter(_is_live, cache.glob(f"{USERS}/*")))]
        cutoff = min([time.time() - older_than_days * 86_400, *start_times])
        for entry in entries:
            if _get_modification_time(entry.path) < cutoff and not (start_times and entry.kind in UNTRACKED_KINDS):
                pruned_entries.append(entry)
        for entry in () if dry_run else pruned_entries:
            for path in (entry.path, *entry.path.parent.glob(f".{entry.path.name}.*")):
                remove_path(path)
    return pruned_entries


def _is_live(user_directory: Path) -> bool:
    try:
        with FileLock(user_directory / LOCK).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _count_bytes(path: Path) -> int:
    byte_count = 0
    for file in (path, *path.rglob("*")):
        with suppress(FileNotFoundError):  # a live run renames its temporary files
            byte_count += file.stat().st_size if file.is_file() else 0
    return byte_count


def _get_modification_time(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # a live run is replacing it
        return time.time()
